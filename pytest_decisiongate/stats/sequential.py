"""Evidence on a promised rate that stays valid however often it is read.

Each labelled row is a bet on the promise. Where the side that is bet against is true, the winnings
are a martingale, which reaches 1 / level with a chance of at most that level (Ville, 1939). A new
bet starts in each period, so good weeks cannot hide a bad one (Shin, Ramdas and Rinaldo, 2023).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_decisiongate.stats.resampling import Bools, Floats

PERIODS_A_YEAR, FALSE_ALARMS_A_YEAR = 52, 0.02
# The best stake depends on the true rate and on how the rows were drawn, so several are averaged.
# Of those on a breach, 1 is the best for twice the promised rate, and so has the most weight.
_STAKES_ON_A_BREACH, _THEIR_WEIGHTS = np.array([0.4, 1, 2, 4]), np.array([0.15, 0.65, 0.15, 0.05])
_STAKES_ON_THE_PROMISE = np.array([0.5, 0.95])
_MOST_AT_STAKE = 0.9


@dataclass(frozen=True)
class Sampled:
    """One random sample's rows, as they bear on a promise."""

    weights: Floats
    """How much traffic each stands for, with a mean of 1."""
    among: Bools
    """Whether the promise is about the row. False for one that has no label."""
    events: Bools
    """Of those."""
    exposed: Bools
    """Whether some label would make the row an event."""
    may_count: Bools
    """Whether some label would put the row `among` the others."""
    blank: Bools

    def at_its_worst(self) -> "Sampled":
        """Every blank row that could be an event is one."""
        hidden = self.blank & self.exposed
        flags = self.among | hidden, self.events | hidden, self.exposed, self.may_count
        return Sampled(self.weights, *flags, self.blank & ~hidden)


def for_a_breach(sample: Sampled, promised: float) -> Floats:
    """The log of the winnings at each stake, for a bet that the rate is over the promise."""
    if not sample.exposed.any():
        return np.zeros(len(_STAKES_ON_A_BREACH))
    most = _MOST_AT_STAKE / (promised * sample.weights[sample.may_count].max())
    stakes = np.minimum(_STAKES_ON_A_BREACH / sample.weights[sample.exposed].mean(), most)
    return _winnings(stakes, sample, promised)


def for_the_promise(sample: Sampled, promised: float) -> Floats:
    """The same, for a bet that it is under."""
    if not sample.among.any():
        return np.zeros(len(_STAKES_ON_THE_PROMISE))
    heaviest = sample.weights[sample.exposed if sample.exposed.any() else sample.among].max()
    return _winnings(-_STAKES_ON_THE_PROMISE / ((1 - promised) * heaviest), sample, promised)


def _winnings(stakes: Floats, sample: Sampled, promised: float) -> Floats:
    excess = (sample.weights * (sample.events - promised))[sample.among]
    return np.asarray(np.log1p(np.outer(stakes, excess)).sum(axis=1))


def breach_since_each_period(winnings: Sequence[Floats]) -> Floats:
    return _since_each_period(winnings, _THEIR_WEIGHTS)


def _since_each_period(winnings: Sequence[Floats], weights: Floats) -> Floats:
    """For a bet from each period to the last, the log of its winnings as averaged over stakes."""
    totals = np.cumsum(winnings[::-1], axis=0)[::-1]
    return np.asarray(np.logaddexp.reduce(totals + np.log(weights), axis=1))


def short_of_a_breach(since: Floats, level: float) -> float:
    """The log winnings that are still lacking. A kept promise gets to 0 in `level` of years."""
    return math.log(PERIODS_A_YEAR / level) - float(np.logaddexp.reduce(since))


def short_of_the_promise(winnings: Sequence[Floats], level: float) -> float:
    """The same. Half of the stake is on the first period, so that one good sample can do."""
    since = _since_each_period(winnings, np.full(2, 0.5))
    shares = np.append(0.5, np.full(len(since) - 1, 0.5 / (PERIODS_A_YEAR - 1)))
    return -math.log(level) - float(np.logaddexp.reduce(since + np.log(shares)))
