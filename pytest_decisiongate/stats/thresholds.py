"""Rules that choose a confidence threshold from labelled traffic."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pytest_decisiongate.stats.boundary import allowed_errors
from pytest_decisiongate.stats.resampling import SEED, Bools, Floats, Ints, codes
from pytest_decisiongate.stats.traffic import Sweep, Traffic, cautious

Method = Literal["boundary", "bonferroni", "empirical"]

# The fifty candidates of Rafe and Das's Learn-then-Test.
GRID = np.concatenate([np.arange(50, 100, 2) / 100, 1 - 10 ** -np.arange(2, 8.25, 0.25)])
MOST_LABELS = 20_000
"""Estimates of the labels needed stop here."""
USEFUL_COVERAGE = 0.1
# Many folds, so that each fit sees nearly as many labels as the deployed one.
_FOLDS = 20


@dataclass(frozen=True)
class Rule:
    risk: float | None
    false_acceptance: float | None
    failure: float
    """The chance that the chosen threshold breaks either limit."""
    method: Method

    def choose(self, traffic: Traffic) -> float | None:
        """The lowest threshold that passes, or None."""
        return self._lowest(traffic, growth=1, size=traffic.sweep.most_trials)

    def held_out(self, traffic: Traffic) -> Bools:
        """Whether each decision is accepted by a threshold chosen without its cluster."""
        clusters = codes(traffic.clusters)
        folds = (np.random.default_rng(SEED).permutation(clusters.max() + 1) % _FOLDS)[clusters]
        accepted = np.zeros(len(folds), dtype=bool)
        order = np.argsort(-traffic.score, kind="stable")  # Each fold's sort then finds it done.
        ranked, ranked_folds = traffic.rows(order), folds[order]
        for fold in np.unique(folds):
            # The rest counts for the whole, or its cut would be stricter than the deployed one.
            rest = folds != fold
            growth = 1 / (np.average(rest, weights=traffic.sampling_weights) or 1)
            cut = self._lowest(ranked.rows(ranked_folds != fold), growth, traffic.sweep.most_trials)
            if cut is not None:
                accepted |= ~rest & (traffic.score >= cut)
        return accepted

    def growth_needed(self, traffic: Traffic) -> float | None:
        """How many times the labels would yield a useful threshold, if they looked like these.

        None if no number up to `MOST_LABELS` would.
        """
        sweep, cuts = traffic.sweep, self._candidates(traffic)
        # A handful of lucky decisions at the top would promise any risk.
        useful = _at(sweep, sweep.coverage, cuts, 0.0) >= USEFUL_COVERAGE
        useful &= _at(sweep, sweep.risk, cuts, 1.0) < (self.risk or math.inf)

        def passes(growth: float) -> bool:
            size = math.ceil(growth * sweep.most_trials)
            return bool(self._passes(traffic, cuts[useful], growth, size).any())

        too_few, enough = 1.0, 2.0
        while not passes(enough):
            if enough * sweep.most_trials > MOST_LABELS or not useful.any():
                return None
            too_few, enough = enough, 2 * enough
        while enough > 1.03 * too_few:
            middle = math.sqrt(too_few * enough)
            too_few, enough = (too_few, middle) if passes(middle) else (middle, enough)
        return enough

    def _candidates(self, traffic: Traffic) -> Floats:
        return GRID if self.method == "bonferroni" else np.unique(traffic.score[traffic.score >= 0])

    def _lowest(self, traffic: Traffic, growth: float, size: int) -> float | None:
        cuts = self._candidates(traffic)
        passes = self._passes(traffic, cuts, growth, size)
        return float(cuts[passes].min()) if passes.any() else None

    def _passes(self, traffic: Traffic, cuts: Floats, growth: float, size: int) -> Bools:
        """On `growth` times the traffic, which is then worth at most `size` trials."""
        passes = np.ones(len(cuts), dtype=bool)
        failure = self.failure / sum(
            each is not None for each in (self.risk, self.false_acceptance)
        )
        if self.risk is not None:
            sweep = traffic.sweep
            counts = (_at(sweep, column, cuts, 0.0) for column in (sweep.errors, sweep.trials))
            errors, trials = _grown(next(counts), next(counts), growth)
            if self.method == "empirical":
                passes &= _at(sweep, sweep.risk, cuts, 1.0) <= self.risk + 1e-12
            elif self.method == "bonferroni":
                passes &= p_values(errors, trials, self.risk) <= failure / len(GRID)
            else:
                passes &= (
                    errors <= allowed_errors(size, self.risk, failure)[np.minimum(trials, size)]
                )
        if self.false_acceptance is not None:
            # False acceptance only grows as the cut falls, so the cuts need no correction.
            rows = np.flatnonzero(traffic.out_of_scope)
            rows = rows[np.argsort(traffic.score[rows])]
            weights = traffic.sampling_weights[rows]
            below = np.append(0, (weights / weights.max(initial=1)).cumsum())
            total = below[-1]
            share = (total - below[np.searchsorted(traffic.score[rows], cuts)]) / max(total, 1)
            outside = np.full(len(cuts), total / traffic.redundancy(traffic.out_of_scope))
            if self.method == "empirical":
                passes &= share <= self.false_acceptance + 1e-12
            else:
                passes &= (
                    p_values(*_grown(share * outside, outside, growth), self.false_acceptance)
                    <= failure
                )
        return passes


def _grown(events: Floats, trials: Floats, growth: float) -> tuple[Ints, Ints]:
    return cautious(np.round(growth * cautious(events, trials)[0]), growth * trials)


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
