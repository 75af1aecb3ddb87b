"""Two models on the same decisions."""

from functools import cached_property

import numpy as np

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Figure, Measure, NoVerdict, Undefined
from pytest_decisiongate.stats.contrast import Contrast, contrast, mcnemar
from pytest_decisiongate.stats.paired import accuracy_loss_bound
from pytest_decisiongate.stats.resampling import codes, relative


class Pair(NoVerdict):
    """Two models on the same decisions. Differences are `first` minus `second`.

    Attributes
    ----------
    decisions, both_right, first_only, second_only : int
        All the decisions, and those that both models, or only one, got right.
    adjusted_p_value : float
        By Holm's method, over every pair of the comparison.
    """

    _instead = "pair.not_worse(0.02)"

    def __init__(self, first: str, second: str, ours: Decisions, theirs: Decisions) -> None:
        self.first, self.second, self._ours, self._theirs = first, second, ours, theirs
        self.decisions = len(ours)
        self.both_right = int((ours.correct & theirs.correct).sum())
        self.first_only = int(ours.correct.sum()) - self.both_right
        self.second_only = int(theirs.correct.sum()) - self.both_right
        is_independent = bool(ours.clusters.max() + 1 == len(ours))
        self.counts_alike = is_independent and (ours.weight is None or not np.ptp(ours.weight))
        """Whether each decision is one equal piece of evidence, as McNemar's test assumes."""
        self.adjusted_p_value = 1.0

    def __repr__(self) -> str:
        return (
            f"<{self.first} against {self.second}: {self.difference:+.3f}, and could be worse by "
            f"{self.worst_loss:.3f}>"
        )

    @property
    def difference(self) -> Measure:
        """In accuracy."""
        return Measure(*self._accuracy.difference)

    @cached_property
    def p_value(self) -> float:
        """Of the two being equally accurate."""
        if self.counts_alike:
            return mcnemar(self.first_only, self.second_only)
        return self._accuracy.p_value

    @cached_property
    def brier_difference(self) -> Figure:
        """Over the decisions for which both models gave probabilities."""
        gaps = self._ours.brier - self._theirs.brier
        if not (rows := ~np.isnan(gaps)).any():
            return Undefined("brier_difference", "no decision has probabilities from both models")
        both = self._ours[rows]
        found = contrast(gaps[rows], both.clusters, largest=2, weights=both.weight)
        return Measure(*found.difference)

    @cached_property
    def worst_loss(self) -> float:
        """How far the first model's accuracy may lie below the second's, one-sided at 95%."""
        ours, theirs = self._ours, self._theirs
        return accuracy_loss_bound(theirs.correct, ours.correct, ours.clusters, weights=ours.weight)

    def not_worse(self, margin: float) -> bool:
        """Whether the data rule out that the first is worse than the second by `margin`."""
        check_margin(margin)
        return self.worst_loss <= margin

    @cached_property
    def leads(self) -> tuple[int, int, int]:
        """The questions on which the first has more right, the second has, and neither."""
        gaps = self._ours.correct.astype(int) - self._theirs.correct
        weights = relative(self._ours.weight, len(gaps))
        ahead = np.bincount(codes(self._ours.question.codes), weights * gaps).round(9)
        return int((ahead > 0).sum()), int((ahead < 0).sum()), int((ahead == 0).sum())

    @cached_property
    def _accuracy(self) -> Contrast:
        gaps = 1.0 * self._ours.correct - self._theirs.correct
        return contrast(gaps, self._ours.clusters, weights=self._ours.weight)


def check_margin(margin: float) -> None:
    if not 0 <= margin < 1:
        raise DecisionGateError(f"a margin is an accuracy, such as 0.02, and not {margin!r}.")
