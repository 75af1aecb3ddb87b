"""Two models on the same decisions."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pytest_decisiongate.analysis.measure import Figure, Measure, NoVerdict, Undefined
from pytest_decisiongate.analysis.rows import Row, clusters_of
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.stats.contrast import Contrast, contrast, mcnemar
from pytest_decisiongate.stats.paired import accuracy_loss_bound


class Pair(NoVerdict):
    """Members without a leading underscore are public. Differences are first minus second."""

    _instead = "pair.not_worse(0.02)"

    def __init__(self, first: str, second: str, rows: Sequence[tuple[Row, Row]]) -> None:
        self.first, self.second = first, second
        self._rows = rows
        self._right = [np.array([pair[n].correct for pair in rows], dtype=bool) for n in (0, 1)]
        self._clusters = clusters_of([ours for ours, _ in rows])
        counts = Counter((ours.correct, theirs.correct) for ours, theirs in rows)
        self.decisions = len(rows)
        self.both_right = counts[True, True]
        self.first_only, self.second_only = counts[True, False], counts[False, True]
        self.adjusted_p_value = 1.0
        """By Holm's method, over every pair of the comparison, which sets it."""

    def __repr__(self) -> str:
        return (
            f"<{self.first} against {self.second}: {self.difference:+.3f}, and could be worse by "
            f"{self.worst_loss:.3f}>"
        )

    @property
    def difference(self) -> Measure:
        return Measure.of(self._accuracy.difference)

    @cached_property
    def p_value(self) -> float:
        if self._is_independent:
            return mcnemar(self.first_only, self.second_only)
        return self._accuracy.p_value

    @property
    def brier_difference(self) -> Figure:
        if self._brier is None:
            return Undefined("brier_difference", "no decision has probabilities from both models")
        return Measure.of(self._brier.difference)

    @cached_property
    def worst_loss(self) -> float:
        """How far the first model's accuracy may lie below the second's, one-sided at 95%."""
        return self._loss_bound(0.05)

    def not_worse(self, margin: float) -> bool:
        """Whether the data rule out that the first is worse than the second by `margin`."""
        if not 0 <= margin < 1:
            raise DecisionGateError(f"a margin is an accuracy, such as 0.02, and not {margin!r}.")
        return self.worst_loss <= margin

    @cached_property
    def _leads(self) -> tuple[int, int, int]:
        """The questions on which the first has more right, the second has, and neither."""
        ahead = Counter[str]()
        for ours, theirs in self._rows:
            ahead[ours.question] += ours.correct - theirs.correct
        signs = Counter(int(np.sign(lead)) for lead in ahead.values())
        return signs[1], signs[-1], signs[0]

    @property
    def _is_independent(self) -> bool:
        return len(set(self._clusters.tolist())) == self.decisions

    @cached_property
    def _accuracy(self) -> Contrast:
        return contrast(self._right[0].astype(np.float64) - self._right[1], self._clusters)

    @cached_property
    def _brier(self) -> Contrast | None:
        both = [
            (a, a.brier - b.brier)
            for a, b in self._rows
            if a.brier is not None and b.brier is not None
        ]
        if not both:
            return None
        rows, differences = zip(*both, strict=True)
        return contrast(np.array(differences), clusters_of(rows), largest=2)

    def _loss_bound(self, level: float) -> float:
        return accuracy_loss_bound(self._right[1], self._right[0], self._clusters, level=level)
