"""What a cascade of two models would have done, from the answers that each gave alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from pytest_decisiongate.analysis.comparison.entrant import Entrant
from pytest_decisiongate.analysis.comparison.pair import Pair
from pytest_decisiongate.analysis.measure import Figure, Measure, NoVerdict, Undefined
from pytest_decisiongate.analysis.rows import Row, clusters_of
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.stats import measures
from pytest_decisiongate.stats.cascade import Goal, Stages
from pytest_decisiongate.stats.resampling import TAIL, Resamples

Per = Literal["decision", "request"]
Unit = Literal["cost", "seconds"]
DEFAULT_MARGIN = 0.005
_FOLDS = 5


class CascadePoint(NamedTuple):
    threshold: float
    escalated: float
    accuracy: float
    cost_fraction: float | None


def unit_of(entrants: Sequence[Entrant]) -> Unit | None:
    """Money if any costs something, or else time. None if one of them lacks that figure."""
    for unit in get_args(Unit):
        if any(amounts := [entrant.each(unit) for entrant in entrants]):
            return None if None in amounts else unit
    return None


class Cascade(NoVerdict):
    """Members without a leading underscore are public. All but `threshold` are held out."""

    _instead = "cascade.accuracy >= 0.9"

    def __init__(
        self,
        stages: tuple[Entrant, Entrant],
        unit: Unit | None,
        goal: Goal,
        margin: float,
        per: Per,
    ) -> None:
        for value, known in ((goal, get_args(Goal)), (per, get_args(Per))):
            if value not in known:
                raise DecisionGateError(f"a cascade has no {value!r}. {suggest(value, known)}")
        if not 0 <= margin < 1:
            raise DecisionGateError(f"a margin is an accuracy, such as 0.01, and not {margin!r}.")
        self._entrants, self._unit = stages, unit
        self.first, self.second = (entrant.name for entrant in stages)
        self._goal, self._per = goal, per
        rows = stages[0].rows
        right = [np.array([row.correct for row in each.rows], dtype=bool) for each in stages]
        cost = [np.array([_amount(row, unit) for row in each.rows]) for each in stages]
        self._stages = Stages(np.array(_confidences(rows, per)), right[0], right[1], *cost)
        self._clusters = clusters_of(rows)
        folds = np.array([int(digest(f"cascade:{row.cluster}", 8), 16) % _FOLDS for row in rows])
        self._escalated = self._stages.held_out(folds, goal, margin)
        self.threshold = self._stages.shortest(self._stages.threshold(goal, margin))

    def __repr__(self) -> str:
        return f"<Cascade of {self._name}, below a confidence of {self.threshold:.12g}>"

    @cached_property
    def accuracy(self) -> Measure:
        return Measure.of(measures.rate(self._stages.right(self._escalated), self._clusters))

    @cached_property
    def escalated(self) -> Measure:
        return Measure.of(measures.rate(self._escalated, self._clusters))

    @cached_property
    def gain(self) -> Measure:
        """Over the more accurate of the two stages."""
        return self._against(max(self._entrants, key=lambda each: each.accuracy)).difference

    @cached_property
    def cost_fraction(self) -> Figure:
        """Of what the second stage costs alone."""
        ours, alone = self._stages.cost(self._escalated), self._stages.second_cost
        if not alone.any():
            return Undefined(
                "cost_fraction", f"the cost of a stage is not known, or {self.second} has none"
            )
        resamples = Resamples(self._clusters)
        shares = resamples.total(ours) / np.maximum(resamples.total(alone), 1e-300)
        return Measure(float(shares[0]), *np.quantile(shares[1:], [TAIL, 1 - TAIL]))

    def sweep(self) -> list[CascadePoint]:
        """What each threshold does to these very decisions."""
        alone = float(self._stages.second_cost.mean())
        return [
            CascadePoint(threshold, escalated, accuracy, cost / alone if alone else None)
            for threshold, escalated, accuracy, cost in np.transpose(self._stages.sweep).tolist()
        ]

    @property
    def _name(self) -> str:
        return f"{self.first} then {self.second}"

    @property
    def _cost_each(self) -> float:
        return float(self._stages.cost(self._escalated).mean())

    def _against(self, other: Entrant) -> Pair:
        stages = zip(*(each.rows for each in self._entrants), self._escalated, strict=True)
        rows = [second if escalated else first for first, second, escalated in stages]
        return Pair(self._name, other.name, list(zip(rows, other.rows, strict=True)))


def _amount(row: Row, unit: Unit | None) -> float:
    return float(getattr(row, unit) or 0) if unit else 0.0


def _confidences(rows: Sequence[Row], per: Per) -> list[float]:
    """An unanswered decision is below any threshold, so it is always escalated."""
    own = [-1.0 if row.confidence is None else row.confidence for row in rows]
    if per == "decision":
        return own
    lowest: dict[str, float] = {}
    for row, confidence in zip(rows, own, strict=True):
        lowest[row.id] = min(confidence, lowest.get(row.id, 1))
    return [lowest[row.id] for row in rows]
