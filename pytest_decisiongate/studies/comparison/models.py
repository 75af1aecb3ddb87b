"""The comparison of all the models that answered one condition, and which of them to pay for."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.core.errors import DecisionGateError, UnknownModel, suggest
from pytest_decisiongate.scoring.decisions import Decisions, differ
from pytest_decisiongate.scoring.figures import NoVerdict
from pytest_decisiongate.scoring.redefined import with_never_empty
from pytest_decisiongate.stats.cascade import Goal
from pytest_decisiongate.stats.contrast import holm
from pytest_decisiongate.stats.paired import accuracy_loss_bound
from pytest_decisiongate.stats.resampling import Bools
from pytest_decisiongate.studies.comparison.cascade import (
    DEFAULT_MARGIN,
    Cascade,
    Per,
    Unit,
    amounts,
    unit_of,
)
from pytest_decisiongate.studies.comparison.pair import Pair

LEVEL = 0.05
"""For differences between models, and for the claim that a cheaper one is good enough."""


class Candidate(NamedTuple):
    name: str
    accuracy: float
    cost: float
    """For one decision."""
    worst_loss: float
    """Against every other model, since the one that leads here may only have been lucky."""
    level: float
    """Of that bound, which allows for all the candidates."""
    cascade: Cascade | None = None


class Comparison(NoVerdict):
    """Models on the decisions that all of them have, with the same gold label.

    Attributes
    ----------
    models : list of str
        Their names, the most accurate first.
    """

    _instead = 'comparison.pair("new", "old").not_worse(0.02)'

    def __init__(self, tables: Mapping[str, Decisions]) -> None:
        shared = next(iter(tables.values()))
        for table in list(tables.values())[1:]:
            shared, theirs = shared.joined(table)
            shared = shared[~differ(shared.gold, theirs.gold)]
        if not shared.labelled:
            raise DecisionGateError(f"{' and '.join(tables)} have no scored decision in common.")
        # Reports may differ in weights, or in whether a multi can be empty. The last one counts.
        joined = {name: shared.joined(table)[1] for name, table in tables.items()}
        *_, last = joined.values()
        self.whole = {
            name: with_never_empty(replace(table, weight=last.weight), last.never_empty)
            for name, table in joined.items()
        }
        """With the out-of-scope decisions, which only thresholds count."""
        self.tables = {name: table.labelled for name, table in self.whole.items()}
        accuracy = {name: round(t.mean(t.correct), 12) for name, t in self.tables.items()}
        self.models = sorted(tables, key=lambda name: (-accuracy[name], name))
        self._pairs: dict[tuple[str, str], Pair] = {}

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.models)}>"

    @cached_property
    def answered_by_all(self) -> Bools:
        return np.asarray(np.all([each.is_answered for each in self.tables.values()], axis=0))

    @cached_property
    def valid(self) -> "Comparison":
        """The same on the decisions that every model answered."""
        if not (rows := self.answered_by_all).any():
            raise DecisionGateError("no decision was answered by every model.")
        return self if rows.all() else Comparison({n: t[rows] for n, t in self.tables.items()})

    def pair(self, first: str, second: str) -> Pair:
        """The model named `first` against the one named `second`."""
        pair = self._pair(first, second)
        pair.adjusted_p_value = self._adjusted[frozenset((first, second))]
        return pair

    def cascade(
        self,
        first: str,
        second: str,
        *,
        goal: Goal = "cheapest",
        margin: float = DEFAULT_MARGIN,
        per: Per = "decision",
    ) -> Cascade:
        """Ask `first`, and `second` where it is unsure.

        The `goal` is the "cheapest" threshold that stays within `margin` of the better model's
        accuracy, or the most "accurate". `per` says whether single decisions are escalated, or
        whole requests.
        """
        stages = self._two(first, second)
        return Cascade(stages, unit_of(stages.values()), goal, margin, per)

    def candidates(self, unit: Unit, live: Collection[str]) -> list[Candidate]:
        """Every model, and every cascade from a cheaper to a dearer one, the cheapest first.

        The models in `live` are cascades already. Ours escalate whole requests, since what a part
        of one would cost is not known.
        """
        costs = {name: _cost_each(table, unit) for name, table in self.tables.items()}
        cascades = [
            Cascade(self._two(first, second), unit, "cheapest", DEFAULT_MARGIN, "request")
            for first, second in permutations([name for name in costs if name not in live], 2)
            if costs[first] < costs[second]
        ]
        level = LEVEL / (len(costs) + len(cascades))

        found = [self._candidate(n, t.correct, costs[n], level) for n, t in self.tables.items()]
        found += filter(None, (self._of_cascade(each, level) for each in cascades))
        return sorted(found, key=lambda each: (each.cost, -each.accuracy, each.name))

    def most_accurate(self, candidate: Candidate) -> Candidate | None:
        """A candidate's cascade at the threshold that is most accurate, whatever it costs."""
        assert candidate.cascade is not None
        names = candidate.cascade.first, candidate.cascade.second
        cascade = self.cascade(*names, goal="accurate", per="request")
        return self._of_cascade(cascade, candidate.level)

    def _of_cascade(self, cascade: Cascade, level: float) -> Candidate | None:
        if not (0 < cascade.escalated < 1 and 0 < cascade.threshold <= 1):
            return None  # It is one of its stages.
        found = self._candidate(cascade.name, cascade.correct, cascade.cost_each, level)
        return found._replace(cascade=cascade)

    def _candidate(self, name: str, correct: Bools, cost: float, level: float) -> Candidate:
        rivals = [table for other, table in self.tables.items() if other != name]
        losses = (
            accuracy_loss_bound(t.correct, correct, t.clusters, level=level, weights=t.weight)
            for t in rivals
        )
        return Candidate(name, rivals[0].mean(correct), cost, max(0.0, *losses), level)

    @cached_property
    def _adjusted(self) -> dict[frozenset[str], float]:
        family = list(combinations(self.models, 2))
        adjusted = holm([self._pair(*names).p_value for names in family])
        return dict(zip(map(frozenset, family), adjusted, strict=True))

    def _pair(self, first: str, second: str) -> Pair:
        if (first, second) not in self._pairs:
            self._pairs[first, second] = Pair(first, second, *self._two(first, second).values())
        return self._pairs[first, second]

    def _two(self, first: str, second: str) -> dict[str, Decisions]:
        for name in (first, second):
            if name not in self.tables:
                known = suggest(name, self.models)
                raise UnknownModel(f"no model named {name!r} is in this run. {known}")
        if first == second:
            raise DecisionGateError(f"name two models, and not {first!r} twice.")
        return {name: self.tables[name] for name in (first, second)}


def _cost_each(table: Decisions, unit: Unit) -> float:
    """Rounded, so that the order of a sum cannot make one of two equal prices the lower."""
    return float(f"{table.mean(amounts(table, unit)):.12g}")
