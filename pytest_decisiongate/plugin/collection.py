"""Parametrizes evals from manifests, and loads the suites that end up selected."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import digest, slug
from pytest_decisiongate.plugin.case import CASE, Case, case_of, parameter_of
from pytest_decisiongate.plugin.markers import condition_markers, could_select, is_taken
from pytest_decisiongate.plugin.own_backends import Override
from pytest_decisiongate.plugin.preparation import prepare
from pytest_decisiongate.plugin.state import State, States, no_suite, state_of
from pytest_decisiongate.run.project import ADAPTER, CONDITION_KINDS, Project

if TYPE_CHECKING:
    from pytest_decisiongate.run.spec import ModelSpec

_UNSELECTED, _UNFROZEN, _MISTAKEN = object(), object(), object()


class _Mistake(NamedTuple):
    """One that matters only if `-m` selects a test with one of these sets of markers."""

    state: State
    message: str
    marker_sets: list[set[str]]


class Collection:
    def __init__(self, states: States) -> None:
        self._states = states
        self._mistakes: list[_Mistake] = []

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        test, is_adapter = metafunc.definition, "conformance" in metafunc.fixturenames
        marker = test.get_closest_marker("suite")
        if CASE not in metafunc.fixturenames or not (marker or is_adapter):
            return
        if not (state := self._states.of_file(test.path)):
            name = marker.args[0] if marker and marker.args else "NAME"
            pytest.fail(no_suite(name, test.path), pytrace=False)
        cases = _Cases(state, metafunc, self._suites)
        try:
            parameters = list(cases.of_an_adapter() if is_adapter else cases.of_a_suite())
        except DecisionGateError as error:
            self._mistakes.append(_Mistake(state, str(error), cases.marker_sets))
            parameters = [pytest.param(_MISTAKEN, id="error")]
        # pytest would report a test with no parameters as skipped, so it gets one to deselect.
        metafunc.parametrize(CASE, parameters or [pytest.param(_UNSELECTED, id="unselected")])

    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        # The suites of every project are known only now, and `-m` may name another project's.
        for state, message, marker_sets in self._mistakes:
            if not marker_sets or any(
                could_select(config.option.markexpr, each, self._suites) for each in marker_sets
            ):
                state.unwritten.problem = state.problem or message
        dropped = [_UNSELECTED] if self._states.problem else [_UNSELECTED, _MISTAKEN]
        if unselected := [test for test in items if parameter_of(test) in dropped]:
            items[:] = [test for test in items if parameter_of(test) not in dropped]
            config.hook.pytest_deselected(items=unselected)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._prepare(session)
        if problem := self._states.problem:
            session.items.clear()
            # A worker that raised would bury the message; its controller raises instead.
            if not hasattr(session.config, "workerinput"):
                raise pytest.UsageError(problem)

    def _prepare(self, session: pytest.Session) -> None:
        evals: dict[State, list[tuple[Case, pytest.Function]]] = defaultdict(list)
        for test in session.items:
            if parameter_of(test) is _UNFROZEN:
                state_of(test).unwritten.has_evals = True
            elif (case := case_of(test)) and isinstance(test, pytest.Function):
                evals[state_of(test)].append((case, test))
        if evals and not self._states.problem and not session.config.option.collectonly:
            for state in evals:
                state.unwritten.has_evals = True
            prepare(self._states, evals)

    @property
    def _suites(self) -> set[str]:
        return {suite for state in self._states for suite in state.project.suites}


class _Cases:
    """The parameters of one test function."""

    def __init__(self, state: State, metafunc: pytest.Metafunc, suites: set[str]) -> None:
        self._state, self._metafunc, self._suites = state, metafunc, suites
        self.marker_sets: list[set[str]] = []
        """Those that its tests would have, once they are known."""

    def of_a_suite(self) -> Iterator[Any]:
        suite, only = _read_marker(self._metafunc)
        fixtures = set(self._metafunc.fixturenames)
        gate = ["gate"] if {"scorecard", "comparison"} & fixtures else []
        markers = {kind: condition_markers(suite, kind) for kind in ("base", *CONDITION_KINDS)}
        if "latency" in fixtures:  # It costs requests, so a suite's name leaves it out.
            markers = {"base": ["latency"]}
        self._suites.add(suite)
        wanted = [kind for kind in markers if self._is_wanted(*markers[kind], *gate)]
        if not wanted:
            return
        if self._state.evaluation.run.suite(suite).awaits_first_freeze:
            marks = [getattr(pytest.mark, name) for name in (suite, *gate)]
            yield pytest.param(_UNFROZEN, id=suite, marks=[*marks, self._unfrozen(suite)])
            return
        for condition, kind in self._conditions(suite, only, wanted).items():
            marks = [getattr(pytest.mark, name) for name in (*markers[kind], *gate)]
            for case in self._of_condition(suite, condition):
                yield pytest.param(case, id=_test_id(case), marks=marks)

    def of_an_adapter(self) -> Iterator[Any]:
        if self._is_wanted(ADAPTER):
            from pytest_decisiongate.conformance import CHECKS

            for (spec, override), check in product(self._models(), CHECKS):
                case = Case(ADAPTER, "base", spec, override, check=check)
                yield pytest.param(case, id=f"{case.model_name}-{check}", marks=pytest.mark.adapter)

    def _is_wanted(self, *markers: str) -> bool:
        present = {*markers, *(mark.name for mark in self._metafunc.definition.iter_markers())}
        self.marker_sets.append(present)
        return could_select(self._state.config.option.markexpr, present, self._suites)

    def _unfrozen(self, suite: str) -> pytest.MarkDecorator:
        root = self._state.project.root
        is_here = Project.find([self._state.config.invocation_params.dir]) == self._state.project
        run = "Run" if is_here else f"In {shown(root)}, run"
        return pytest.mark.skip(f"{suite} is not frozen yet. {run}: decisiongate freeze {suite}")

    def _conditions(self, suite: str, only: str | None, kinds: list[str]) -> dict[str, str]:
        if is_taken(self._state.config, suite):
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

    def _of_condition(self, suite: str, condition: str) -> Iterator[Case]:
        run = self._state.evaluation.run
        per_item = "item" in self._metafunc.fixturenames
        ids = run.suite(suite).sample(condition, run.options.limit) if per_item else [None]
        return (Case(suite, condition, *model, id_) for model, id_ in product(self._models(), ids))

    def _models(self) -> list[tuple["ModelSpec | None", Override | None]]:
        override = Override.find(self._metafunc, self._state.project.root)
        has_backend = "backend" in self._metafunc.fixturenames
        takes_specs = has_backend and (not override or override.wraps_ours)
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
