"""Rules that choose a confidence threshold from labelled traffic."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pytest_decisiongate.stats.boundary import boundary, certified
from pytest_decisiongate.stats.resampling import Bools, Floats, Ints
from pytest_decisiongate.stats.traffic import Sweep, Traffic, cautious

Method = Literal["boundary", "bonferroni", "empirical"]

# The fifty candidates of Rafe and Das's Learn-then-Test.
GRID = np.concatenate([np.arange(50, 100, 2) / 100, 1 - 10 ** -np.arange(2, 8.25, 0.25)])
MOST_LABELS = 20_000
"""Estimates of the labels needed stop here."""
USEFUL_COVERAGE = 0.1
Z_90 = 1.2816
# The best cut of a small sample is a lucky one, so its rate is drawn up to halfway to the limit, as
# if by the trials that hold three errors at the limit. Set by simulation on Banking77.
_DRAWN_SHARE, _DRAWING_ERRORS = 0.5, 3


class _Tally(NamedTuple):
    """At each cut: how often what a limit is about happened, as independent trials."""

    share: Floats
    events: Ints
    trials: Ints

    def grown(self, growth: float, limit: float) -> "_Tally":
        """With `growth` times the trials, if the new ones are as bad as in one sample of ten."""
        worth = _DRAWING_ERRORS / limit
        weight = worth / (worth + self.trials)
        rate = self.events / np.maximum(self.trials, 1)
        rate += weight * _DRAWN_SHARE * np.maximum(limit - rate, 0)
        more = (growth - 1) * self.trials
        expected = more * rate + Z_90 * np.sqrt(more * rate * (1 - rate))
        trials = growth * self.trials.astype(np.float64)
        return _Tally(self.share, *cautious(self.events + np.round(expected), trials))


@dataclass(frozen=True)
class Rule:
    risk: float | None
    false_acceptance: float | None
    failure: float
    """The chance that the chosen threshold breaks either limit."""
    method: Method
    above: float = -1
    """What a threshold must exceed, for a promise that is certified elsewhere."""

    def choose(self, traffic: Traffic) -> float | None:
        """The lowest threshold that passes, or None."""
        return float(cuts[-1]) if len(cuts := self.passing(traffic)) else None

    def passing(self, traffic: Traffic, scores: Floats | None = None) -> Floats:
        """From the highest down. They are sought among the traffic's scores, or more `scores`."""
        cuts = self._candidates(traffic.score if scores is None else scores)
        passes = cuts > self.above
        if self.risk is not None:
            wrong, size = _errors(traffic.sweep, cuts), traffic.sweep.most_trials
            if self.method == "boundary":
                passes &= certified(wrong.events, wrong.trials, size, self.risk, self._failure_each)
            else:
                passes &= self._within(wrong, self.risk, tests=len(GRID))
        if self.false_acceptance is not None:
            # False acceptance only grows as the cut falls, so the cuts need no correction.
            passes &= self._within(_let_in(traffic, cuts), self.false_acceptance, tests=1)
        return cuts[passes]

    def growth_needed(self, traffic: Traffic) -> float | None:
        """How many times the labels would yield a useful threshold, about nine times in ten.

        None if no number up to `MOST_LABELS` would.
        """
        sweep, cuts = traffic.sweep, self._candidates(traffic.score)
        # A handful of lucky decisions at the top would promise any risk.
        useful = _at(sweep, sweep.coverage, cuts, 0.0) >= USEFUL_COVERAGE
        cuts = cuts[useful & (_at(sweep, sweep.risk, cuts, 1.0) < (self.risk or math.inf))]

        too_few, enough = 1.0, 2.0
        while not self._would_pass(traffic, cuts, enough):
            if enough * sweep.most_trials > MOST_LABELS or not len(cuts):
                return None
            too_few, enough = enough, 2 * enough
        while enough > 1.1 * too_few:
            middle = math.sqrt(too_few * enough)
            passes = self._would_pass(traffic, cuts, middle)
            too_few, enough = (too_few, middle) if passes else (middle, enough)
        return enough

    @property
    def _failure_each(self) -> float:
        return self.failure / sum(each is not None for each in (self.risk, self.false_acceptance))

    def _candidates(self, scores: Floats) -> Floats:
        """From the highest down."""
        scores = GRID if self.method == "bonferroni" else np.unique(scores)
        return scores[scores >= 0][::-1]

    def _within(self, tally: _Tally, limit: float, tests: int) -> Bools:
        if self.method == "empirical":
            return tally.share <= limit + 1e-12
        return p_values(tally.events, tally.trials, limit) <= self._failure_each / tests

    def _would_pass(self, traffic: Traffic, cuts: Floats, growth: float) -> bool:
        passes = cuts > self.above
        if self.risk is not None:
            wrong = _errors(traffic.sweep, cuts).grown(growth, self.risk)
            if self.method == "boundary":
                size = math.ceil(growth * traffic.sweep.most_trials)
                allowed = boundary(size, self.risk, self._failure_each)
                passes &= wrong.events <= allowed[np.minimum(wrong.trials, size)]
            else:
                passes &= self._within(wrong, self.risk, tests=len(GRID))
        if (limit := self.false_acceptance) is not None:
            passes &= self._within(_let_in(traffic, cuts).grown(growth, limit), limit, tests=1)
        return bool(passes.any())


def _errors(sweep: Sweep, cuts: Floats) -> _Tally:
    errors, trials = (_at(sweep, column, cuts, 0.0) for column in (sweep.errors, sweep.trials))
    return _Tally(_at(sweep, sweep.risk, cuts, 1.0), *cautious(errors, trials))


def _let_in(traffic: Traffic, cuts: Floats) -> _Tally:
    """Of the out-of-scope rows."""
    rows = np.flatnonzero(traffic.out_of_scope)
    rows = rows[np.argsort(traffic.score[rows])]
    weights = traffic.sampling_weights[rows]
    below = np.append(0, (weights / weights.max(initial=1)).cumsum())
    total = below[-1]
    share = (total - below[np.searchsorted(traffic.score[rows], cuts)]) / max(total, 1)
    outside = np.full(len(cuts), total / traffic.redundancy(traffic.out_of_scope))
    return _Tally(share, *cautious(share * outside, outside))


def p_values(errors: Ints, trials: Ints, risk: float) -> Floats:
    """The chance of so few errors, were the true rate `risk`."""
    from scipy.special import bdtr  # Its import takes as long as a scorecard, which needs none.

    return np.asarray(bdtr(errors, trials, risk))


def upper_bound(errors: int, trials: int, confidence: float = 0.95) -> float:
    """Clopper and Pearson's one-sided bound on a rate."""
    from scipy.special import betaincinv

    return 1.0 if errors >= trials else float(betaincinv(errors + 1, trials - errors, confidence))


def _at(sweep: Sweep, column: Floats, cuts: Floats, empty: float) -> Floats:
    """A column of the sweep at any cuts. `empty` stands for a cut that accepts nothing."""
    return np.append(empty, column)[np.searchsorted(-sweep.cuts, -cuts, side="right")]
