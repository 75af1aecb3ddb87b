"""Parametrizes evals from manifests, and loads the suites that end up selected."""

import gc
import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.memory import no_collection
from pytest_decisiongate.core.text import digest, slug
from pytest_decisiongate.plugin.case import CASE, Case, case_of, parameter_of
from pytest_decisiongate.plugin.markers import condition_markers, could_select, register_markers
from pytest_decisiongate.plugin.own_backends import Override
from pytest_decisiongate.plugin.state import State
from pytest_decisiongate.run.project import ADAPTER, CONDITION_KINDS, Project

if TYPE_CHECKING:
    from pytest_decisiongate.run.spec import ModelSpec

_UNSELECTED, _UNFROZEN = object(), object()


class Collection:
    def __init__(self, state: State) -> None:
        self._state = state
        self._names_taken = register_markers(state.config, state.project.suites)
        self._until_collected = ExitStack()

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        with self._until_collected:
            collected = yield
            # The modules, tests and items stay until the end. Other tests may want theirs freed.
            if self._state.results.has_evals and all(map(case_of, session.items)):
                gc.freeze()
                session.config.add_cleanup(gc.unfreeze)  # Or no finalizer of theirs would ever run.
        return collected

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if CASE not in metafunc.fixturenames:
            return
        self._until_collected.enter_context(no_collection())
        try:
            if "conformance" in metafunc.fixturenames:
                cases = list(self._adapter_cases(metafunc))
            elif metafunc.definition.get_closest_marker("suite"):
                cases = list(self._cases(metafunc, *_read_marker(metafunc)))
            else:
                return
        except DecisionGateError as error:
            self._state.results.problem = self._state.results.problem or str(error)
            cases = [pytest.param(None, id="error")]
        # pytest would report a test with no parameters as skipped, so it gets one to deselect.
        metafunc.parametrize(CASE, cases or [pytest.param(_UNSELECTED, id="unselected")])

    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        if unselected := [test for test in items if parameter_of(test) is _UNSELECTED]:
            items[:] = [test for test in items if parameter_of(test) is not _UNSELECTED]
            config.hook.pytest_deselected(items=unselected)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        results = self._state.results
        functions = [test for test in session.items if isinstance(test, pytest.Function)]
        evals = [(case, test) for test in functions if (case := case_of(test))]
        results.has_evals = any(parameter_of(test) is _UNFROZEN for test in functions)
        if evals and not results.problem and not session.config.option.collectonly:
            results.has_evals = True
            try:
                self._state.evaluation.prepare(evals)
            except DecisionGateError as error:
                results.problem = str(error)
        if results.problem:
            session.items.clear()
            # A worker that raised would bury the message; its controller raises instead.
            if not hasattr(session.config, "workerinput"):
                raise pytest.UsageError(results.problem)

    def _cases(self, metafunc: pytest.Metafunc, suite: str, only: str | None) -> Iterator[Any]:
        project = self._state.project
        gate = ["gate"] if {"scorecard", "comparison"} & set(metafunc.fixturenames) else []
        present = {mark.name for mark in metafunc.definition.iter_markers()} | set(gate)
        expression, suites = metafunc.config.option.markexpr, {suite, *project.suites}
        markers = {kind: condition_markers(suite, kind) for kind in ("base", *CONDITION_KINDS)}
        if (
            "latency" in metafunc.fixturenames
        ):  # It costs requests, so a suite's name leaves it out.
            markers = {"base": ["latency"]}
        wanted = [k for k in markers if could_select(expression, {*present, *markers[k]}, suites)]

        if not wanted:
            return
        self._check_project(metafunc.definition.path)
        if self._state.evaluation.run.suite(suite).awaits_first_freeze:
            skip = pytest.mark.skip(f"{suite} is not frozen yet. Run: decisiongate freeze {suite}")
            marks = [getattr(pytest.mark, name) for name in (suite, *gate)]
            yield pytest.param(_UNFROZEN, id=suite, marks=[*marks, skip])
            return
        for condition, kind in self._conditions(suite, only, wanted).items():
            marks = [getattr(pytest.mark, name) for name in (*markers[kind], *gate)]
            for case in self._cases_of_condition(metafunc, suite, condition):
                yield pytest.param(case, id=_test_id(case), marks=marks)

    def _adapter_cases(self, metafunc: pytest.Metafunc) -> Iterator[Any]:
        present = {mark.name for mark in metafunc.definition.iter_markers()} | {ADAPTER}
        if could_select(metafunc.config.option.markexpr, present, self._state.project.suites):
            from pytest_decisiongate.conformance import CHECKS

            for (spec, override), check in product(self._models(metafunc), CHECKS):
                case = Case(ADAPTER, "base", spec, override, check=check)
                yield pytest.param(case, id=f"{case.model_name}-{check}", marks=pytest.mark.adapter)

    def _check_project(self, test_file: Path) -> None:
        ours, theirs = self._state.project, Project.find([test_file.resolve().parent])
        if theirs and theirs.root != ours.root.resolve():
            raise DecisionGateError(
                f"{shown(test_file)} belongs to the suites in {theirs.root}, and this run uses "
                f"those in {ours.root}. Run the evals of each folder by themselves."
            )

    def _conditions(self, suite: str, only: str | None, kinds: list[str]) -> dict[str, str]:
        if suite in self._names_taken:
            raise DecisionGateError(
                f"{suite!r} is a marker already, and a suite's name becomes a marker. Rename "
                f"fixtures/{suite}, or remove the marker from pytest's settings."
            )
        frozen = self._state.evaluation.run.suite(suite).manifest.conditions
        if only is not None and only not in frozen:
            raise DecisionGateError(
                f"suite {suite!r} has no condition {only!r}. {suggest(only, frozen)}"
            )
        return {
            name: condition.kind
            for name, condition in frozen.items()
            if condition.kind in kinds and only in (None, name)
        }

    def _cases_of_condition(
        self, metafunc: pytest.Metafunc, suite: str, condition: str
    ) -> Iterator[Case]:
        run = self._state.evaluation.run
        per_item = "item" in metafunc.fixturenames
        ids = run.suite(suite).sample(condition, run.options.limit) if per_item else [None]
        pairs = product(self._models(metafunc), ids)
        return (Case(suite, condition, *model, id_) for model, id_ in pairs)

    def _models(
        self, metafunc: pytest.Metafunc
    ) -> list[tuple["ModelSpec | None", Override | None]]:
        override = Override.find(metafunc, self._state.project.root)
        takes_specs = "backend" in metafunc.fixturenames and (not override or override.wraps_ours)
        specs = self._state.evaluation.run.specs if takes_specs else [None]
        return [(spec, override) for spec in specs]


def _read_marker(metafunc: pytest.Metafunc) -> tuple[str, str | None]:
    (nearest, marker), *others = metafunc.definition.iter_markers_with_node("suite")
    if any(node is nearest for node, _ in others):
        raise DecisionGateError(f"{nearest.nodeid} has two suite markers. Give each its own test.")
    if (
        len(marker.args) != 1
        or not isinstance(marker.args[0], str)
        or marker.kwargs.keys() - {"condition"}
    ):
        raise DecisionGateError(
            'the suite marker takes one name, as in pytest.mark.suite("tickets"), and optionally '
            'condition="base".'
        )
    return marker.args[0], marker.kwargs.get("condition")


def _test_id(case: Case) -> str:
    item = case.item_id
    if item is not None and not re.fullmatch(r"[\w.-]{1,60}", item, re.ASCII):
        item = f"{slug(item)[:40]}-{digest(item, 8)}"
    condition = None if case.condition == "base" else case.condition
    return "-".join(filter(None, (condition, case.model_name, item))) or case.suite
