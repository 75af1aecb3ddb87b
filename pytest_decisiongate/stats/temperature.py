"""Fits a temperature by maximum likelihood, without giving a made-up value to rounded zeros.

The temperature is fitted among the options that got a probability above 0, on the decisions whose
gold is one of them. That conditional likelihood has the same true temperature and no zero in it.
What a zero stands for is then fitted from how often gold falls on one.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.stats.resampling import Bools, Floats, Ints, relative

LOWEST, HIGHEST = 0.05, 20.0
_SMALLEST_ZERO = 1e-300
# A log probability that has no weight at any temperature. Minus infinity would make NaN.
_IMPOSSIBLE = -1e6
_CELLS_IN_CACHE = 30_000


class Fit(NamedTuple):
    temperature: float
    zero: float
    """The probability that a 0 stands for."""


class Choices:
    """Answers with their gold options, prepared once for fits on several sets of their rows."""

    def __init__(
        self, probabilities: Floats, gold: Ints, largest_zero: float, weights: Floats | None = None
    ) -> None:
        """`probabilities` has a row for each, padded with NaN. A 0 is under `largest_zero`."""
        self._gold, self._largest_zero = gold, largest_zero
        self._zeros, self._weights = probabilities == 0, relative(weights, len(gold))
        known = probabilities > 0
        self._logs = np.log(probabilities, out=np.full(known.shape, _IMPOSSIBLE), where=known)
        self._gold_known = known[np.arange(len(gold)), gold]
        self._among_known = _Likelihood(self._logs, gold, self._gold_known, self._weights)

    def fit(self, rows: Bools) -> Fit:
        power = self._among_known.best_power(rows)
        zeros = self._zeros.sum(axis=1) * rows
        if not zeros.any():
            return Fit(1 / power, 0.0)

        known_mass = np.exp(power * self._logs[zeros > 0]).sum(axis=1)
        offsets = np.log(zeros[zeros > 0]) - np.log(known_mass)
        on_a_zero = self._weights[rows & ~self._gold_known].sum()
        weights = self._weights[zeros > 0]
        # Half an imagined case keeps a zero possible when gold never fell on one.
        cases = on_a_zero + weights.mean() / 2

        def surplus(log_zero: float) -> tuple[float, float]:
            chance = (1 + np.tanh((offsets + power * log_zero) / 2)) / 2
            expected = weights * chance
            return float(expected.sum() - cases), float(power * (expected * (1 - chance)).sum())

        largest = math.log(self._largest_zero)
        log_zero = _root(surplus, math.log(_SMALLEST_ZERO), largest, start=largest - 1)
        if log_zero < largest or not on_a_zero:
            return Fit(1 / power, math.exp(log_zero))
        # Gold is on the zeros more often than their largest value explains, so the model is surer
        # than its other options showed. The temperature must account for that.
        return Fit(1 / self._with_largest_zeros.best_power(rows), self._largest_zero)

    @cached_property
    def _with_largest_zeros(self) -> "_Likelihood":
        logs = np.where(self._zeros, math.log(self._largest_zero), self._logs)
        return _Likelihood(logs, self._gold, np.ones(len(logs), dtype=bool), self._weights)


class _Likelihood:
    """The loss is convex in the power, which is 1 / temperature, so its slope has one root."""

    def __init__(self, logs: Floats, gold: Ints, usable: Bools, weights: Floats) -> None:
        self._gaps = logs - logs.max(axis=1, keepdims=True, initial=_IMPOSSIBLE)
        self._of_gold = self._gaps[np.arange(len(gold)), gold]
        self._usable, self._weights = usable, weights
        self._uneven = ((self._gaps < 0) & (logs > _IMPOSSIBLE)).any(axis=1)
        self._slopes_at: dict[float, Floats] = {}
        # From the best power of all the rows, that of any large part is two or three steps away.
        self._start = 1.0
        self._start = self.best_power(usable)

    def best_power(self, rows: Bools) -> float:
        rows = rows & self._usable
        if not self._uneven[rows].any():  # One-hot or uniform answers ignore the temperature.
            return 1.0

        def slope(power: float) -> tuple[float, float]:
            first, second = self._slopes(power)[:, rows].sum(axis=1)
            return float(first), float(second)

        return _root(slope, 1 / HIGHEST, 1 / LOWEST, self._start)

    def _slopes(self, power: float) -> Floats:
        """The first and second derivative of each row's weighted loss."""
        if power not in self._slopes_at:
            parts = []
            for gaps in np.array_split(self._gaps, 1 + self._gaps.size // _CELLS_IN_CACHE):
                odds = np.exp(power * gaps)
                totals, weighted = odds.sum(axis=1), odds * gaps
                parts.append((weighted.sum(axis=1) / totals, np.vecdot(weighted, gaps) / totals))
            means, squares = np.concatenate(parts, axis=1)
            slopes = np.stack([means - self._of_gold, squares - means**2])
            self._slopes_at[power] = self._weights * slopes
        return self._slopes_at[power]


def _root(
    rising: Callable[[float], tuple[float, float]], low: float, high: float, start: float
) -> float:
    """Newton's method kept inside a bracket, or the end past which the root lies.

    scipy.optimize would take longer to import than a whole scorecard takes to compute.
    """
    if rising(high)[0] <= 0:
        return high
    if rising(low)[0] >= 0:
        return low
    point = start
    for _ in range(100):
        value, slope = rising(point)
        low, high = (point, high) if value < 0 else (low, point)
        newton = point - value / slope if slope > 0 else math.nan
        if abs(newton - point) < 1e-7:
            return newton
        point = newton if low < newton < high else (low + high) / 2
    return point
