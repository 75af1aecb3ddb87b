"""Joins a run to pytest: cases become items, models and answers, and errors become outcomes.

It imports no statistics, so that the first requests are under way while those load.
"""

import os
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Backend
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported, suggest
from pytest_decisiongate.core.files import NewerFormat, shown
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.plugin.case import NOTHING_TO_JUDGE, Case, cannot_judge, skip_for
from pytest_decisiongate.plugin.context import WORKERS_GRACE, Context
from pytest_decisiongate.plugin.handles import EvalItem, EvalModel, fail
from pytest_decisiongate.plugin.own_backends import portable
from pytest_decisiongate.plugin.schedule import Schedule
from pytest_decisiongate.plugin.stored import BaselineFolder, policies_named_in
from pytest_decisiongate.run.board import Board
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.replay import recording_of
from pytest_decisiongate.run.session import Run, RunOptions
from pytest_decisiongate.run.source import Source
from pytest_decisiongate.run.spec import checked_name

if TYPE_CHECKING:
    from pytest_decisiongate.conformance.adapter import Adapter
    from pytest_decisiongate.plugin.judging import Judging
    from pytest_decisiongate.scoring.scorecard import Scorecard

_GRACE_SECONDS = 15.0


class Evaluation:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.run = Run(context.project, _run_options(context), Board(context.board, context.key))
        self.schedule = Schedule(self.run)
        self.adapters: dict[str, Adapter] = {}
        """By the model's name. Its checks share what they have asked."""
        self.baselines = BaselineFolder(context.project.root)
        self._with_policy: set[tuple[str, str, str]] = set()
        """The suite, condition and model of each policy that the selected gates name."""
        self._option = context.config.option

    @cached_property
    def judging(self) -> "Judging":
        from pytest_decisiongate.plugin.judging import Judging

        return Judging(self.context, self.run, self.schedule)

    def prepare(self, evals: Sequence[tuple[Case, pytest.Function]]) -> None:
        """Find every mistake that can be found before a request is paid for."""
        _check_options(self.context, [case for case, _ in evals])
        self.run.settings  # noqa: B018 (reading them checks them)
        for case, test in evals:
            if not case.check:
                self.run.items(case.suite, case.condition)
            if "comparison" in test.fixturenames and len(self.run.specs) > 1:
                for spec in self.run.specs:
                    self.schedule.add(Case(case.suite, case.condition, spec), test)
            if case.model_name is not None:
                self.schedule.add(case, test)
        gates = [(case, test) for case, test in evals if case.item_id is None]
        self._check_baselines([each for each in gates if "baseline" in each[1].fixturenames])
        for module, suite in {(t.path, c.suite) for c, t in gates if "policy" in t.fixturenames}:
            named = [each.promise for each in policies_named_in(module, self.run.project.root)]
            # A suite with no policy of its own is there to judge another suite's.
            promises = [each for each in named if each.suite == suite] or named
            self._with_policy |= {(suite, each.condition, each.model) for each in promises}

    def item(self, case: Case) -> EvalItem:
        if case.item_id is None:
            fail("name `item` among the test's arguments, so that the test runs for each item.")
        item = self.run.items(case.suite, case.condition)[case.item_id]
        return EvalItem.of(item, misses_fail=self._option.runxfail)

    def model(self, case: Case, backend: Backend, test: pytest.Function) -> Model:
        chosen = self.run.model(case.spec) if case.spec else None
        if case.override is None:
            assert chosen
            if backend is not chosen.backend:
                fail("`backend` cannot be a test's parameter. Make it a fixture with params.")
            return chosen
        if chosen and not chosen.is_asked:
            if backend is not chosen.backend:
                fail(
                    f"the fixture {case.override.origin} cannot wrap {chosen.name}: a recording is "
                    "looked up by item id, and a cascade is asked through its stages."
                )
            return chosen
        recipe = portable(case.override.recipe(test))
        try:
            return Model.from_object(backend, recipe, self.schedule.slot(case, test), chosen)
        except DecisionGateError as error:
            fail(f"the fixture {case.override.origin}: {error}")

    def askable(self, case: Case, backend: Backend, test: pytest.Function) -> Model:
        model = self.model(case, backend, test)
        if not model.is_asked or self.run.options.answers == "offline":
            skip_for(
                model.name,
                "this test must call a model, and cannot use recorded answers or a cascade",
            )
        return model

    def handle(self, case: Case, model: Model) -> EvalModel:
        def answer(item: Item) -> Answer:
            with self.context.outcomes(model.name):
                return self._source(case, model).wait_for([item])[0]

        return EvalModel(model.name, answer)

    def scorecard(self, case: Case, model: Model, gate: pytest.Function) -> "Scorecard":
        with self.context.outcomes(model.name, is_gate=True):
            try:
                source = self._source(case, model)
                # This starts the asking. Another condition must wait for those it is held against.
                if case.condition == BASE:
                    source.wait_for(source.selected[:1])
                return self.judging.scorecard(case.suite, case.condition, model)
            except Unsupported:
                if self._never_took(case, model):
                    gate.stash[NOTHING_TO_JUDGE] = True
                raise

    def every_scorecard(self, case: Case, test: pytest.Function) -> list["Scorecard"]:
        if len(self.run.specs) < 2:
            cannot_judge("a comparison needs two models. Give --model for each.")
        return [self.scorecard(case, self.run.model(spec), test) for spec in self.run.specs]

    def release(self, backend: object) -> None:
        """Stop using a user's backend, which its fixture is about to tear down."""
        self.run.pause(self._grace, backend)

    def finish(self) -> None:
        """Stop asking, and add what was found to the result."""
        result = self.context.result
        try:
            with closing(self.run):
                if self._option.dg_dry_run:
                    return
                self.run.finish(self._grace)
                result.unwritten.spent[os.getpid()] = self.run.budget.spent
                if self.run.sources and not self.context.interrupted:
                    self.judging.record()
        except DecisionGateError as error:
            if str(error) not in (each.reason for each in result.stopped):
                result.stop("the run", str(error))

    @property
    def _grace(self) -> float:
        if not self.context.interrupted:
            return _GRACE_SECONDS
        # Ctrl-C is to return within two seconds, and workers take a while to close down.
        return WORKERS_GRACE if hasattr(self.context.config, "workerinput") else 2 * WORKERS_GRACE

    def _check_baselines(self, gates: Sequence[tuple[Case, pytest.Function]]) -> None:
        other, paths = self._option.dg_baseline, set[Path]()
        for case, test in gates:
            model = other or (None if case.override else case.model_name)
            names = self.baselines.names(case.suite, case.condition, model)
            if other and case.condition == BASE and not names:
                known = suggest(other, self.baselines.models(case.suite, BASE))
                raise DecisionGateError(
                    f"--dg-baseline: {shown(self.baselines.path)} has no baseline of {other!r} "
                    f"for {case.suite}. {known}"
                )
            for name in names:
                paths.update(self.baselines.candidates(name, test.path.stem))
        for path in sorted(paths):
            try:
                self.baselines.read(path)
            except DecisionGateError as error:  # An update mends a damaged one.
                if isinstance(error, NewerFormat) or not self._option.update_snapshots:
                    raise

    def _never_took(self, case: Case, model: Model) -> bool:
        """Whether a model that cannot take a condition leaves nothing unchecked by that."""
        names = list(filter(None, (model.name, self._option.dg_baseline)))
        if any(self.baselines.names(case.suite, case.condition, name) for name in names):
            return False
        if any((case.suite, case.condition, name) in self._with_policy for name in names):
            return False
        if any(item.required for item in self.run.suite(case.suite).items(case.condition)):
            return False
        # A recording could take any suite. One that lacks this suite is the wrong file, or stale.
        try:
            for each in model.stages or [model]:
                if not each.is_asked:
                    recording_of(each.backend, self.run.suite(case.suite), BASE)
        except Unsupported:
            return False
        return True

    def _source(self, case: Case, model: Model) -> Source:
        return self.run.source(case.suite, case.condition, model, self.schedule.ids(case, model))


def _run_options(context: Context) -> RunOptions:
    option = context.config.option
    return RunOptions(
        id=context.run_id,
        started_at=context.started_at,
        store=context.store,
        models=[*(getattr(option, "dg_plain_model", None) or ()), *option.dg_model],
        answers=option.dg_answers,
        limit=option.dg_limit,
        concurrency=option.dg_concurrency,
        max_cost=option.dg_max_cost,
    )


def _check_options(context: Context, cases: Sequence[Case]) -> None:
    option = context.config.option
    overrides = [case.override for case in cases if case.override and not case.spec]
    if len(overrides) < len(cases):
        if context.foreign_model_option and not option.dg_model:
            raise DecisionGateError(
                "--model belongs to a conftest or another plugin in this project, so it does not "
                "choose the model of the evals. Use --dg-model for that."
            )
    elif _run_options(context).models:
        raise DecisionGateError(
            f"the fixture {overrides[0].origin} supplies the backend of these evals, so the model "
            "on the command line would not run. Leave one of the two out."
        )

    if option.dg_baseline is not None:
        checked_name(option.dg_baseline)
    flags = "update_snapshots", "update_new_snapshots_only"
    updating = any(getattr(option, name, False) for name in flags)
    for flag, value in (("--dg-limit", option.dg_limit), ("--dg-baseline", option.dg_baseline)):
        if updating and value:
            raise DecisionGateError(
                f"a run with {flag} cannot write a baseline. Leave out {flag} or --snapshot-update."
            )
