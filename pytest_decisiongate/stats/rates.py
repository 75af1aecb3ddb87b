"""Exact tests of one rate, for what a swap test cannot judge: few rows, or rows with no pair."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from pytest_decisiongate.stats.resampling import TAIL, Bools, Floats, Ints, codes, relative, sums_by

_Z = NormalDist().inv_cdf(1 - TAIL)
# Between honest retrains, a small label often loses this share of its right answers.
_DRIFT_SHARE, _MOST_DRIFT = 0.25, 10


def worth(clusters: Ints, weights: Floats | None = None) -> float:
    """How many independent rows these are worth, were each cluster all alike (Kish)."""
    sizes = sums_by(codes(clusters), relative(weights, len(clusters)))
    return float(sizes.sum() ** 2 / (sizes @ sizes))


class Rate(NamedTuple):
    share: float
    trials: int
    """The independent rows that it rests on."""

    @classmethod
    def of(cls, events: Bools, clusters: Ints, weights: Floats | None = None) -> Self:
        return cls(float(np.average(events, weights=weights)), round(worth(clusters, weights)))

    @property
    def events(self) -> int:
        return round(self.share * self.trials)


def chance_of_rise(before: Rate, after: Rate) -> float:
    """Fisher's one-sided test, for two sets of different rows."""
    events, trials = before.events + after.events, before.trials + after.trials
    counts = np.arange(max(events - before.trials, 0), min(events, after.trials) + 1)
    ways = _log_ways(events, counts) + _log_ways(trials - events, after.trials - counts)
    chances = np.exp(ways - ways.max())
    return float(chances[counts >= after.events].sum() / chances.sum())


def rise_interval(before: Rate, after: Rate) -> tuple[float, float]:
    """Agresti and Caffo's 95% interval of after - before."""
    old, new = ((each.events + 1) / (each.trials + 2) for each in (before, after))
    variance = old * (1 - old) / (before.trials + 2) + new * (1 - new) / (after.trials + 2)
    return _around(new - old, variance, after.share - before.share)


class Recall(NamedTuple):
    """One label's rows in two runs, as the independent ones that they are worth."""

    rows: int
    right: int
    """In the first run."""
    lost: int
    gained: int

    @classmethod
    def of(cls, before: Bools, after: Bools, clusters: Ints, weights: Floats | None) -> Self:
        rows = worth(clusters, weights)
        shares = np.average([before, before & ~after, after & ~before], axis=1, weights=weights)
        return cls(round(rows), *(round(rows * share) for share in shares.tolist()))

    @property
    def churn(self) -> float:
        """The share of the right answers that was traded for others."""
        return min(self.lost, self.gained) / max(self.right, 1)

    def chance_of_loss(self, net: int, margin: float, churn: float) -> float:
        """Of losing `net` right answers on balance, if the label has lost no more than it may.

        It may lose `margin` of them, or what a small label drifts by. Equally good models also
        trade right answers for others: the `churn` of the other labels, and in this one at most
        the share that it had wrong. Such losses are matched by gains.
        """
        from scipy.special import bdtrc  # Its import takes longer than a gate.

        wrong = self.rows - self.right
        allowed = max(margin, min(_DRIFT_SHARE, _MOST_DRIFT / self.right))
        lose = min(max(allowed, churn, wrong / self.rows), 1)
        gain = min((lose - allowed) * self.right / max(wrong, 1), 1)
        gains = np.arange(wrong + 1)
        chance_of_gains = -np.diff(bdtrc(gains, wrong, gain), prepend=1)
        return float(
            chance_of_gains @ bdtrc(np.minimum(net + gains - 1, self.right), self.right, lose)
        )

    def interval(self) -> tuple[float, float]:
        """Bonett and Price's 95% interval of the change."""
        rows = self.rows + 2
        change, turned = (self.gained - self.lost) / rows, (self.gained + self.lost + 2) / rows
        return _around(change, (turned - change**2) / rows, (self.gained - self.lost) / self.rows)


def tests_that_count(least_p_values: Sequence[float], level: float) -> int:
    """Tarone's number to multiply p-values by. A test too small ever to reach its level is free."""
    ranked = [*sorted(least_p_values), math.inf, math.inf]
    return next(count for count in range(1, len(ranked)) if ranked[count] > level / count)


def _around(centre: float, variance: float, observed: float) -> tuple[float, float]:
    reach = _Z * math.sqrt(variance)
    return max(min(centre - reach, observed), -1), min(max(centre + reach, observed), 1)


def _log_ways(of: int, chosen: Ints) -> Floats:
    """The logarithm of a binomial coefficient, less a term that depends on `of` alone."""
    return -np.array([math.lgamma(k + 1) + math.lgamma(of - k + 1) for k in chosen.tolist()])
