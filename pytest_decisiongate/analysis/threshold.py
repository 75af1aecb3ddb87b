"""What a confidence threshold accepts, and the threshold that a risk allows."""

import math
from functools import cached_property
from typing import get_args

import numpy as np

from pytest_decisiongate.analysis.decisions import Decisions
from pytest_decisiongate.analysis.measure import Figure, Measure, NoVerdict, Undefined
from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.text import counted, shown_cut
from pytest_decisiongate.stats.measures import rate
from pytest_decisiongate.stats.resampling import Bools
from pytest_decisiongate.stats.thresholds import (
    GRID,
    MOST_LABELS,
    USEFUL_COVERAGE,
    Method,
    Rule,
    upper_bound,
)
from pytest_decisiongate.stats.traffic import Traffic, cautious

_Z_90 = 1.2816


class Acceptance(NoVerdict):
    """The traffic that a threshold lets through. docs/thresholds.md defines the members."""

    _instead = "scorecard.at(0.9).risk_bound <= 0.05"

    def __init__(self, value: float | None, traffic: Traffic) -> None:
        self.value = value
        self._traffic = traffic
        self._in_sample = traffic.score >= (math.inf if value is None else max(value, 0))

    def __repr__(self) -> str:
        return f"<Acceptance at {self.value}>"

    @property
    def out_of_scope_share(self) -> float:
        traffic = self._traffic
        return float(traffic.weights[traffic.out_of_scope].sum() / (traffic.weights.sum() or 1))

    @cached_property
    def coverage(self) -> Figure:
        return self._share("coverage", self._accepted, self._counted, "there is no traffic")

    @cached_property
    def realised_risk(self) -> Figure:
        among = self._accepted & self._counted
        return self._share("realised_risk", self._traffic.wrong, among, "nothing is accepted")

    @cached_property
    def risk_bound(self) -> float | Undefined:
        if not (self._accepted & self._counted).any():
            return Undefined("risk_bound", "nothing is accepted")
        return upper_bound(*self._traffic.evidence(self._traffic.wrong, self._accepted))

    @cached_property
    def in_scope_coverage(self) -> Figure:
        inside = ~self._traffic.out_of_scope
        return self._share("in_scope_coverage", self._accepted, inside, "nothing is in scope")

    @cached_property
    def in_scope_risk(self) -> Figure:
        among = self._accepted & ~self._traffic.out_of_scope
        return self._share(
            "in_scope_risk", self._traffic.wrong, among, "nothing in scope is accepted"
        )

    @cached_property
    def false_acceptance(self) -> Figure:
        outside = self._traffic.out_of_scope
        return self._share("false_acceptance", self._accepted, outside, "nothing is out of scope")

    @property
    def _accepted(self) -> Bools:
        return self._in_sample

    @property
    def _counted(self) -> Bools:
        return self._traffic.weights > 0

    def _share(self, name: str, events: Bools, among: Bools, if_none: str) -> Figure:
        if not among.any():
            return Undefined(name, if_none)
        weights = self._traffic.weights[among]
        return Measure.of(
            rate(events[among], self._traffic.clusters[among], weights if np.ptp(weights) else None)
        )


class Threshold(Acceptance):
    """A threshold chosen on labelled decisions. Its measures are held-out estimates."""

    def __init__(
        self, question: str, decisions: Decisions, rule: Rule, share: float | None, scaling: Scaling
    ) -> None:
        traffic = decisions.traffic(share)
        super().__init__(rule.choose(traffic), traffic)
        self._rule, self._scaling, self._declared_share = rule, scaling, share
        self.question, self.method = question, rule.method
        self.risk, self.max_false_acceptance = rule.risk, rule.false_acceptance
        self.guarantee = None if rule.method == "empirical" else round(1 - rule.failure, 12)
        self.temperature = scaling.temperature
        self.decisions = int(self._counted.sum())
        self.accepted = int((self._in_sample & self._counted).sum())
        self.errors = int((self._in_sample & self._counted & traffic.wrong).sum())

    def __repr__(self) -> str:
        return f"<Threshold: {self}>"

    def __bool__(self) -> bool:  # type: ignore[override]
        """Whether there is a threshold."""
        return self.value is not None

    def __str__(self) -> str:
        limits = []
        if self.risk:
            limits.append(f"at most {_percent(self.risk)} of accepted decisions are wrong")
        if limit := self.max_false_acceptance:
            limits.append(f"at most {_percent(limit)} of out-of-scope ones are accepted")
        promise = " and ".join(limits)
        if self.value is None:
            verb = "can guarantee" if self.guarantee else "shows"
            return f"no threshold {verb} that {promise}: {self._obstacle}"
        cut = f"act at a confidence of {shown_cut(self.value)} or more"
        if self.temperature != 1:
            cut += f" after a temperature of {self.temperature:.3g}"
        share = f"about {self.coverage:.0%} of the traffic"
        # A threshold that only just passed fails in some of the folds.
        if self.coverage < 0.8 * self.sample_coverage:
            share = f"{self.sample_coverage:.0%} of this sample ({self.coverage:.0%} held out)"
        assurance = (
            f"with {_percent(self.guarantee)} certainty" if self.guarantee else "in this sample"
        )
        return f"{cut}, which is {share}; {assurance}, {promise}"

    @cached_property
    def sample_coverage(self) -> Figure:
        return self._share("sample_coverage", self._in_sample, self._counted, "there is no traffic")

    @cached_property
    def coverage(self) -> Figure:
        """Resampling holds the folds' cuts fixed, so the interval spans the deployed cut's too."""
        held_out = self._share("coverage", self._accepted, self._counted, "there is no traffic")
        if isinstance(held_out, Undefined) or isinstance(self.sample_coverage, Undefined):
            return held_out
        both = held_out, self.sample_coverage
        return Measure(held_out, min(each.low for each in both), max(each.high for each in both))

    @cached_property
    def labels_needed(self) -> int | None:
        """About how many more labelled decisions would yield a threshold, if any number would."""
        if self.value is not None:
            return 0
        growth = self._rule.growth_needed(self._traffic) if self.guarantee else None
        if growth is None:
            return None
        more = (growth - 1) * max(self.decisions, 1)
        step = 10 ** max(int(math.log10(max(more, 1))) - 1, 0)
        return int(math.ceil(more / step) * step)

    @cached_property
    def _accepted(self) -> Bools:
        return self._in_sample if self.value is None else self._rule.held_out(self._traffic)

    @property
    def _obstacle(self) -> str:
        clusters = len(np.unique(self._traffic.clusters[self._counted]))
        have = counted(self.decisions, "label")
        have += f" in {counted(clusters, 'cluster')}" if clusters < self.decisions else ""
        too_few = f"{have} {'is' if self.decisions == 1 else 'are'} too few"
        if self.labels_needed:
            return f"{too_few}; about {self.labels_needed:,} more like them would do"
        sweep = self._traffic.sweep
        useful = sweep.coverage >= USEFUL_COVERAGE
        if not useful.any():
            return (
                "too few decisions were answered" if self.decisions else "no row is left to certify"
            )
        if self.risk and (lowest := sweep.risk[useful].min()) >= self.risk:
            errors, trials = cautious(sweep.errors[useful], sweep.trials[useful])
            spread = np.sqrt(trials * self.risk * (1 - self.risk))
            surely_over = errors - 0.5 > trials * self.risk + _Z_90 * spread
            outlook = f"{too_few} to tell if more would help"
            if (surely_over & (errors > 1)).all():
                outlook = "more labels are unlikely to help"
            return (
                f"at any threshold that accepts {USEFUL_COVERAGE:.0%} of the traffic, "
                f"{lowest:.1%} or more are wrong, and {outlook}"
            )
        if self.max_false_acceptance:
            return "too few out-of-scope rows are less confident than the others"
        if self.method == "bonferroni" and sweep.cuts[useful][0] < GRID[0]:
            return f"this method has no threshold under {GRID[0]}"
        return f"even {MOST_LABELS:,} labels like these would not show it"


def checked_rule(
    risk: float | None, guarantee: float, method: Method, max_false_acceptance: float | None
) -> Rule:
    if method not in get_args(Method):
        raise DecisionGateError(
            f"there is no method {method!r}. {suggest(method, get_args(Method))}"
        )
    if risk is None and max_false_acceptance is None:
        raise DecisionGateError("a threshold needs a risk, a max_false_acceptance or both.")
    shares = {"risk": risk, "guarantee": guarantee, "max_false_acceptance": max_false_acceptance}
    for name, share in shares.items():
        if share is not None and not 0 < share < 1:
            raise DecisionGateError(
                f"{name} is a share between 0 and 1, not {share!r}: 5% is 0.05."
            )
    return Rule(risk, max_false_acceptance, 1 - guarantee, method)


def check_out_of_scope(decisions: Decisions, share: float | None, limit: float | None) -> None:
    if share is not None and not 0 <= share < 1:
        raise DecisionGateError(f"out_of_scope_share is from 0 to below 1, not {share!r}.")
    if (share or limit) and not decisions.out_of_scope:
        raise DecisionGateError(
            f"{'out_of_scope_share' if share else 'max_false_acceptance'} needs out-of-scope rows "
            "to certify on, and there are none. Add some, and set `out_of_scope` in suite.toml."
        )


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
