"""What a count of events says of a promise that their rate is at most some limit."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from pytest_decisiongate.stats.thresholds import upper_bound

Outcome = Literal["broken", "holds", "tolerated", "inconclusive"]
"""The last two are not shown either way. Only the first of them rules out the tolerated rate."""

_Z = NormalDist().inv_cdf


@dataclass(frozen=True)
class Limit:
    promised: float
    tolerated: float
    """A true rate of this or more passes in at most 5% of samples."""
    level: float
    """The chance that a rate of `promised` is called broken."""

    def outcome(self, rate: float, events: int, trials: int) -> Outcome:
        """`events` and `trials` are the independent ones that a sample with this rate is worth."""
        if chance_of_at_least(surely(rate, trials), trials, self.promised) <= self.level:
            return "broken"
        bound = upper_bound(events, trials)
        if bound <= self.promised:
            return "holds"
        return "tolerated" if bound < self.tolerated else "inconclusive"

    def trials_needed(self, rate: float) -> int:
        """About how many would end an inconclusive outcome at this observed `rate`.

        They let a kept promise pass nine times in ten. Where the sample is over the promise, they
        are so many that every count either passes or is broken.
        """
        ours, theirs = (math.sqrt(p * (1 - p)) for p in (self.promised, self.tolerated))
        gap, z = (
            self.tolerated - self.promised,
            _Z(1 - (self.level if rate > self.promised else 0.1)),
        )
        # The last term allows for counts being whole numbers, and skewed.
        return math.ceil(((_Z(0.95) * theirs + z * ours) / gap) ** 2 + 3 / gap)


def tolerated(promised: float, max_undetected: float) -> float:
    """The rate that a pass must rule out. Twice a lax promise would rule out next to nothing."""
    return min(2 * promised, promised + max_undetected, 1)


def surely(rate: float, trials: int) -> int:
    """The events rounded down, since rounding must not be what shows a rate to be high."""
    return math.floor(rate * trials + 1e-9)


def chance_of_at_least(events: int, trials: int, rate: float) -> float:
    """The binomial tail, without scipy, whose import takes as long as a scorecard."""
    if events <= 0 or rate >= 1:
        return 1.0
    counts = np.arange(1, trials + 1)
    steps = np.log((trials - counts + 1) / counts * (rate / (1 - rate)))
    return float(np.exp(trials * math.log1p(-rate) + steps.cumsum())[events - 1 :].sum())
