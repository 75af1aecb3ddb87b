"""Fits a temperature by maximum likelihood, without giving a made-up value to rounded zeros.

The temperature is fitted among the options that got a probability above 0, on the decisions whose
gold is one of them. That conditional likelihood has the same true temperature and no zero in it.
What a zero stands for is then fitted from how often gold falls on one.

An out-of-scope answer has no gold option. Traffic that has some is fitted on whether each pick is
right, by the likelihood of its confidence.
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
_POWERS = np.geomspace(1 / HIGHEST, 1 / LOWEST, 61)
# The values that a zero may stand for, as powers of the largest.
_ZERO_EXPONENTS = np.geomspace(1, 6, 10)
_AS_GOOD = 1.005
_SUREST = 1 - 1e-12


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


class Picks:
    """Answers that are right or wrong, prepared once for fits on several sets of their rows."""

    def __init__(
        self,
        probabilities: Floats,
        picked: Ints,
        right: Bools,
        largest_zero: float,
        weights: Floats,
    ) -> None:
        """`probabilities` is rows by choices by options, padded with NaN.

        `picked` is rows by choices. A row's confidence is the product over its choices.
        """
        self._right, self._weights = right, weights
        is_pick = np.arange(probabilities.shape[2]) == picked[..., None]
        of_pick = np.where(is_pick, probabilities, 0).sum(axis=2)
        self._of_pick = np.log(np.where(of_pick > 0, of_pick, largest_zero))
        rivals = (probabilities > 0) & ~is_pick
        logs = np.log(probabilities, out=np.full(rivals.shape, -np.inf), where=rivals)
        self._gaps = logs - self._of_pick[..., None]
        self._zeros = ((probabilities == 0) & ~is_pick).sum(axis=2)
        self._zero_values = largest_zero**_ZERO_EXPONENTS if self._zeros.any() else np.zeros(1)

    def confidence(self, temperature: float, zero: float, rows: Bools) -> Floats:
        power = 1 / temperature
        return self._confidence(self._odds(power, rows), power, zero, rows)

    def fit(self, rows: Bools) -> Fit:
        """The loss need not be convex, so the best point of a grid is refined by a parabola."""
        losses = self._losses @ (self._weights * rows)
        if not np.ptp(losses):  # Uniform answers ignore the temperature.
            return Fit(1.0, 0.0)
        # One-hot answers fit as well at any value of a zero. The largest needs the mildest power.
        zero = (losses.min(axis=0) <= _AS_GOOD * losses.min()).argmax()
        best = losses[:, zero].argmin()
        power = _POWERS[best]
        if 0 < best < len(_POWERS) - 1:
            before, at, after = losses[best - 1 : best + 2, zero]
            steps = (before - after) / (2 * (before - 2 * at + after))
            power *= (_POWERS[1] / _POWERS[0]) ** steps
        return Fit(float(1 / power), float(self._zero_values[zero]))

    @cached_property
    def _losses(self) -> Floats:
        """By power, value of a zero and row."""
        rows = np.ones(len(self._right), dtype=bool)
        losses = np.empty((len(_POWERS), len(self._zero_values), len(rows)))
        for at_power, power in zip(losses, _POWERS, strict=True):
            odds = self._odds(power, rows)
            for at_zero, zero in zip(at_power, self._zero_values, strict=True):
                sure = self._confidence(odds, power, zero, rows).clip(1 - _SUREST, _SUREST)
                at_zero[:] = -np.log(np.where(self._right, sure, 1 - sure))
        return losses

    def _odds(self, power: float, rows: Bools) -> Floats:
        """Against each pick, from the options above 0."""
        return np.asarray(np.exp(np.minimum(power * self._gaps[rows], 100)).sum(axis=2))

    def _confidence(self, odds: Floats, power: float, zero: float, rows: Bools) -> Floats:
        if zero:
            each = np.exp(power * np.minimum(math.log(zero) - self._of_pick[rows], 0))
            odds = odds + self._zeros[rows] * each
        return np.asarray((1 / (1 + odds)).prod(axis=1))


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
