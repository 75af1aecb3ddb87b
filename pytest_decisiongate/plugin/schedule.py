"""What the selected tests will ask of each model, worked out before any of them runs."""

from collections import defaultdict
from collections.abc import Iterable

import pytest

from pytest_decisiongate.core.tokens import tokens_of
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.plugin.case import Case
from pytest_decisiongate.run.forecast import Forecast, Forecaster
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.session import Run


class Schedule:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._recipes: dict[str, int] = {}
        self._selected: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
        """The ids that the run needs, by suite, condition and slot."""
        self._planned: dict[str, dict[str, Model]] = defaultdict(dict)
        """By slot and name, but for those that fixtures make."""
        self._uncounted: set[str] = set()
        self._named: set[tuple[str, str, str, str | None]] = set()

    def add(self, case: Case, test: pytest.Function) -> None:
        run = self._run
        slot = self.slot(case, test)  # Makes the model, which checks its settings.
        if case.check or "latency" in test.fixturenames:
            self._uncounted.add(f"the adapter and latency tests of {case.model_name}")
            return
        self._named.add((_function_of(test), case.suite, case.condition, case.model_name))
        conditions = [case.condition]
        if case.item_id is not None:
            self._selected[case.suite, case.condition, slot][case.item_id] = None
        if "scorecard" in test.fixturenames or "comparison" in test.fixturenames:
            conditions += run.suite(case.suite).conditions_needed(case.condition)
            for name in conditions:
                ids, items = self._selected[case.suite, name, slot], run.items(case.suite, name)
                ids |= dict.fromkeys(items if len(ids) < len(items) else ())
            sample = run.items(case.suite, case.condition)
            whole = run.suite(case.suite).items(case.condition)
            if any(item.required and item.id not in sample for item in whole):
                self._uncounted.add(f"the required rows of {case.suite} outside the sample")
        if BASE in conditions:
            run.suite(case.suite).rules()  # Loading them tries them out.
        model = run.model(case.spec) if case.spec and not case.override else None
        if model:
            self._planned[slot][model.name] = model
        for condition in conditions:
            run.plan(case.suite, condition, slot, model)

    def slot(self, case: Case, test: pytest.Function) -> str:
        """Recipes are numbered in the order of the tests, which every process shares."""
        slot = self._run.model(case.spec).slot if case.spec else ""
        if case.override:
            number = self._recipes.setdefault(case.override.recipe(test), len(self._recipes))
            slot += f"{case.override.origin}#{number}"
        return slot

    def ids(self, case: Case, model: Model) -> Iterable[str]:
        return self._selected.get((case.suite, case.condition, model.slot), {})

    def selects(self, test: pytest.Function, suite: str, condition: str, model: str) -> bool:
        """Whether the same test function also runs on that case."""
        return (_function_of(test), suite, condition, model) in self._named

    def is_compared(self, suite: str, condition: str) -> bool:
        """Whether its answers are held against another model's, or the out-of-scope option's."""
        slots = [key[2] for key in self._selected if key[:2] == (suite, condition)]
        has_rivals = len(slots) > 1 or any(len(self._planned[slot]) > 1 for slot in slots)
        pair = {BASE, "oos_option"}
        conditions = {key[1] for key in self._selected if key[0] == suite}
        return has_rivals or (condition in pair and pair <= conditions)

    def forecasts(self) -> list[Forecast]:
        forecaster = Forecaster(self._run)
        found: list[Forecast] = []
        for (suite, condition, slot), ids in self._selected.items():
            for model in self._planned[slot].values():
                found += forecaster.of(suite, condition, model, list(ids))
            if not self._planned[slot]:
                subject = f"a fixture's backend on {suite}"
                tokens = sum(tokens_of(self._run.items(suite, condition)[i].request) for i in ids)
                found.append(Forecast(subject, len(ids), tokens=tokens, cost=None))
        return found + [Forecast(what, remark="not counted") for what in self._uncounted]


def _function_of(test: pytest.Function) -> str:
    return test.nodeid.partition("[")[0]
