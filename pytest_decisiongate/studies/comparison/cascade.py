"""What a cascade of two models would have done, from the answers that each gave alone."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Figure, Measure, NoVerdict, Undefined
from pytest_decisiongate.stats import measures
from pytest_decisiongate.stats.cascade import Goal, Stages
from pytest_decisiongate.stats.resampling import TAIL, Bools, Floats, Resamples
from pytest_decisiongate.studies.comparison.pair import check_margin
from pytest_decisiongate.studies.summary import difference

Per = Literal["decision", "request"]
Unit = Literal["cost", "seconds"]
DEFAULT_MARGIN = 0.005


class CascadePoint(NamedTuple):
    threshold: float
    escalated: float
    accuracy: float
    cost_fraction: float | None


def unit_of(tables: Collection[Decisions]) -> Unit | None:
    """Money if any costs something, or else time. None if one of them lacks that figure."""
    for unit in get_args(Unit):
        if any(amounts := [table.total(unit) for table in tables]):
            return None if None in amounts else unit
    return None


class Cascade(NoVerdict):
    """Ask `first`, and `second` where its confidence is under `threshold`.

    Every figure but the threshold is held out.
    """

    _instead = "cascade.accuracy >= 0.9"

    def __init__(
        self,
        stages: Mapping[str, Decisions],
        unit: Unit | None,
        goal: Goal,
        margin: float,
        per: Per,
    ) -> None:
        for value, known in ((goal, get_args(Goal)), (per, get_args(Per))):
            if value not in known:
                raise DecisionGateError(f"a cascade has no {value!r}. {suggest(value, known)}")
        check_margin(margin)
        (self.first, self.second), (first, second) = stages, stages.values()
        self.name = f"{self.first} then {self.second}"
        self.has_several_questions = len({id_ for id_, _ in first.keys}) < len(first)
        self._per, costs = per, [amounts(each, unit) for each in (first, second)]
        self._clusters, self._weights = first.clusters, first.weight
        right = first.correct, second.correct
        self._stages = Stages(
            _confidence(first, per), right[0], right[1], costs[0], costs[1], self._weights
        )
        self._escalated = self._stages.held_out(first.folds("cascade"), goal, margin)
        self.correct = self._stages.right(self._escalated)
        self.cost_each = first.mean(self._stages.cost(self._escalated))
        self.threshold = self._stages.shortest(self._stages.threshold(goal, margin))
        self._better = max(right, key=first.mean)

    def __repr__(self) -> str:
        return f"<Cascade of {self.name}, below a confidence of {self.threshold:.12g}>"

    @cached_property
    def accuracy(self) -> Measure:
        """Of the two together."""
        return Measure(*measures.rate(self.correct, self._clusters, self._weights))

    @cached_property
    def escalated(self) -> Measure:
        """The share of the decisions that go to the second stage."""
        return Measure(*measures.rate(self._escalated, self._clusters, self._weights))

    @cached_property
    def gain(self) -> Measure:
        """In accuracy, over the more accurate of the two stages."""
        return difference(self.correct, self._better, self._clusters, self._weights)[0]

    @cached_property
    def cost_fraction(self) -> Figure:
        """Of what the second stage costs alone."""
        ours, alone = self._stages.cost(self._escalated), self._stages.second_cost
        if not alone.any():
            return Undefined(
                "cost_fraction", f"the cost of a stage is not known, or {self.second} has none"
            )
        resamples = Resamples(self._clusters, self._weights)
        shares = resamples.total(ours) / np.maximum(resamples.total(alone), 1e-300)
        return Measure(float(shares[0]), *np.quantile(shares[1:], [TAIL, 1 - TAIL]))

    def escalates(self, first: Decisions) -> Bools:
        """Which of these answers of the first stage go on to the second."""
        return _confidence(first, self._per) < self.threshold

    def sweep(self) -> list[CascadePoint]:
        """What each threshold does to these very decisions."""
        alone = float(np.average(self._stages.second_cost, weights=self._weights))
        return [
            CascadePoint(threshold, escalated, accuracy, cost / alone if alone else None)
            for threshold, escalated, accuracy, cost in np.transpose(self._stages.sweep).tolist()
        ]


def _confidence(table: Decisions, per: Per) -> Floats:
    """What the threshold is held against. No answer, or one with no confidence, is below any."""
    confidence = np.nan_to_num(table.confidence, nan=-1)
    if per == "decision":
        return confidence
    items = Column.of(id_ for id_, _ in table.keys)
    lowest = np.ones(len(items.values))
    np.minimum.at(lowest, items.codes, confidence)
    return np.asarray(lowest[items.codes])


def amounts(table: Decisions, unit: Unit | None) -> Floats:
    return np.nan_to_num(table.shares(unit)) if unit else np.zeros(len(table))
