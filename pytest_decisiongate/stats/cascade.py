"""Two models in a row: the second answers what the first is unsure of."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pytest_decisiongate.stats.resampling import Bools, Floats, Ints, relative

Goal = Literal["cheapest", "accurate"]
ALWAYS = 1.000000001
"""A threshold above every confidence."""


class Sweep(NamedTuple):
    """What each distinct threshold does, from escalating least to escalating all."""

    thresholds: Floats
    escalated: Floats
    accuracy: Floats
    cost: Floats
    """For one decision."""


@dataclass(frozen=True)
class Stages:
    """One entry for each decision."""

    confidence: Floats
    """What the threshold is held against. -1, for no answer, is always escalated."""
    first_right: Bools
    second_right: Bools
    first_cost: Floats
    second_cost: Floats
    weights: Floats | None = None

    def where(self, keep: Bools) -> "Stages":
        right, cost = (self.first_right, self.second_right), (self.first_cost, self.second_cost)
        weights = None if self.weights is None else self.weights[keep]
        return Stages(
            self.confidence[keep],
            right[0][keep],
            right[1][keep],
            cost[0][keep],
            cost[1][keep],
            weights,
        )

    def right(self, escalated: Bools) -> Bools:
        return np.where(escalated, self.second_right, self.first_right)

    def cost(self, escalated: Bools) -> Floats:
        """The first stage is paid for whether its answer is kept or not."""
        return np.asarray(self.first_cost + escalated * self.second_cost)

    @cached_property
    def sweep(self) -> Sweep:
        order = np.argsort(self.confidence, kind="stable")
        rising = self.confidence[order]
        # The lowest confidence that was seen escalates no answer, and so does 0.
        thresholds = np.concatenate([[0], np.unique(rising[rising >= 0])[1:], [ALWAYS]])
        below, weights = np.searchsorted(rising, thresholds), relative(self.weights, len(order))

        def mean_with(always: Floats | Bools, if_escalated: Floats) -> Floats:
            extra = np.append(0, (weights * if_escalated)[order].cumsum())[below]
            return np.asarray(((weights * always).sum() + extra) / weights.sum())

        gain = self.second_right.astype(np.float64) - self.first_right
        accuracy = mean_with(self.first_right, gain)
        escalated = mean_with(np.zeros(len(order)), np.ones(len(order)))
        return Sweep(thresholds, escalated, accuracy, mean_with(self.first_cost, self.second_cost))

    def threshold(self, goal: Goal, margin: float) -> float:
        """The lowest one that reaches the goal on these decisions."""
        accuracy = self.sweep.accuracy
        alone = np.average(self.second_right, weights=self.weights)
        wanted = accuracy.max() if goal == "accurate" else alone - margin
        return float(self.sweep.thresholds[np.argmax(accuracy >= wanted - 1e-12)])

    def shortest(self, threshold: float) -> float:
        """The number with the fewest digits that escalates the same decisions."""
        lower = self.confidence[self.confidence < threshold].max(initial=-1)
        cuts = (math.floor(threshold * 10**digits) / 10**digits for digits in range(2, 13))
        return next((cut for cut in cuts if lower < cut <= threshold <= 1), threshold)

    def held_out(self, folds: Ints, goal: Goal, margin: float) -> Bools:
        """Whether each decision is escalated by a threshold that was chosen without its fold."""
        escalated = np.ones(len(folds), dtype=bool)
        for fold in np.unique(folds):
            if (others := folds != fold).any():
                cut = self.where(others).threshold(goal, margin)
                escalated[~others] = self.confidence[~others] < cut
        return escalated
