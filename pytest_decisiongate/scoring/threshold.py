"""What a confidence threshold accepts, and the threshold that a risk allows."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np

from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.scoring.blind_spots import BlindSpots
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import (
    Figure,
    Finding,
    Measure,
    NoVerdict,
    Undefined,
    share,
)
from pytest_decisiongate.scoring.miss_limits import MissLimits
from pytest_decisiongate.stats.resampling import Bools
from pytest_decisiongate.stats.thresholds import (
    GRID,
    MOST_LABELS,
    USEFUL_COVERAGE,
    Z_90,
    Method,
    Rule,
    upper_bound,
)
from pytest_decisiongate.stats.traffic import Traffic, cautious


class CurvePoint(NamedTuple):
    threshold: float
    coverage: float
    risk: float


class Acceptance(NoVerdict):
    """The traffic that a threshold lets through. `value` is the threshold."""

    _instead = "scorecard.at(0.9).risk_bound <= 0.05"

    def __init__(self, value: float | None, table: Decisions, traffic: Traffic) -> None:
        self.value, self.traffic = value, traffic
        self._accepted = table.accepted(value)
        self._counted = traffic.weights > 0

    @staticmethod
    def at(threshold: float, table: Decisions, out_of_scope_share: float | None) -> "Acceptance":
        if not 0 <= threshold <= 1:
            raise DecisionGateError(f"a threshold is a confidence from 0 to 1, not {threshold!r}.")
        check_out_of_scope(table, out_of_scope_share, None)
        return Acceptance(threshold, table, table.traffic(out_of_scope_share))

    def __repr__(self) -> str:
        return f"<Acceptance at {self.value}>"

    @property
    def out_of_scope_share(self) -> float:
        """Of the traffic that the figures are for."""
        weights = self.traffic.weights
        return float(weights[self.traffic.out_of_scope].sum() / (weights.sum() or 1))

    @cached_property
    def coverage(self) -> Figure:
        """The share of all traffic that is accepted."""
        return self._share("coverage", self._accepted, self._counted, "there is no traffic")

    @cached_property
    def realised_risk(self) -> Figure:
        """The share of what is accepted that is wrong."""
        among = self._accepted & self._counted
        return self._share("realised_risk", self.traffic.wrong, among, "nothing is accepted")

    @cached_property
    def risk_bound(self) -> float | Undefined:
        """The highest risk that these decisions leave plausible, one-sided at 95%."""
        if not (self._accepted & self._counted).any():
            return Undefined("risk_bound", "nothing is accepted")
        return upper_bound(*self.traffic.evidence(self.traffic.wrong, self._accepted))

    @cached_property
    def in_scope_coverage(self) -> Figure:
        """The share of the in-scope traffic that is accepted."""
        inside = ~self.traffic.out_of_scope
        return self._share("in_scope_coverage", self._accepted, inside, "nothing is in scope")

    @cached_property
    def in_scope_risk(self) -> Figure:
        """The share of the accepted in-scope decisions that is wrong."""
        among, if_none = self._accepted & ~self.traffic.out_of_scope, "nothing in scope is accepted"
        return self._share("in_scope_risk", self.traffic.wrong, among, if_none)

    @cached_property
    def false_acceptance(self) -> Figure:
        """The share of the out-of-scope traffic that is accepted."""
        outside = self.traffic.out_of_scope
        return self._share("false_acceptance", self._accepted, outside, "nothing is out of scope")

    def _share(self, name: str, events: Bools, among: Bools, if_none: str) -> Figure:
        # A declared share of 0 gives the out-of-scope rows no weight, except among themselves.
        traffic = self.traffic
        weights = traffic.weights if self._counted[among].all() else traffic.sampling_weights
        found = share(events, traffic.clusters, among, weights)
        return Undefined(name, if_none) if found is None else found


class Threshold(Acceptance):
    """A threshold that was chosen on labelled decisions. It is false if there is none.

    Its shares are counted on those decisions, and printing it gives its promise in a sentence.

    Attributes
    ----------
    value : float or None
        Act on an answer whose confidence is at least this.
    question, risk, guarantee, max_false_acceptance, max_miss, method
        What it was chosen for. `guarantee` is None for the empirical method.
    blind_spots : BlindSpots
        The labels that it gets wrong, which the one risk would hide.
    is_balanced : bool
        Whether it is for traffic with every label equally common, as its rows have no weights.
    temperature : float
        The one after which it applies.
    decisions, accepted, errors : int
        The decisions that it was chosen on, those that it accepts, and the wrong ones among them.
    """

    def __init__(
        self,
        question: str,
        table: Decisions,
        rule: Rule,
        share: float | None,
        scaling: Scaling,
        max_miss: Mapping[str, float],
    ) -> None:
        traffic = table.traffic(share)
        self.max_miss, self._misses = max_miss, MissLimits(max_miss, table, rule)
        super().__init__(self._misses.rule.choose(traffic), table, traffic)
        self._rule, self.scaling, self.declared_share = self._misses.rule, scaling, share
        self.blind_spots = BlindSpots.of(table, traffic, table.accepted(self.value), rule.risk)
        self._has_confidence, self.is_balanced = table.has_confidence, table.is_balanced
        self.question, self.method = question, rule.method
        self.risk, self.max_false_acceptance = rule.risk, rule.false_acceptance
        self.guarantee = None if rule.method == "empirical" else round(1 - rule.failure, 12)
        self._promised = self.risk if self.guarantee and self.value is not None else None
        self.temperature = scaling.temperature
        self.decisions = int(self._counted.sum())
        self.accepted = int((self._accepted & self._counted).sum())
        self.errors = int((self._accepted & self._counted & traffic.wrong).sum())

    def __repr__(self) -> str:
        return f"<Threshold: {self}>"

    def __bool__(self) -> bool:  # type: ignore[override]
        return self.value is not None

    def __str__(self) -> str:
        from pytest_decisiongate.report.findings import threshold_statement
        from pytest_decisiongate.report.policy_text import REAL_MIX

        return threshold_statement(self) + f". {REAL_MIX}" * self.is_balanced

    @property
    def sample_coverage(self) -> Figure:
        """Another name for `coverage`."""
        return self.coverage

    @cached_property
    def realised_risk(self) -> Figure:
        """The share of what is accepted that is wrong, in this sample."""
        return self._within_promise(super().realised_risk)

    @cached_property
    def in_scope_risk(self) -> Figure:
        """The share of the accepted in-scope decisions that is wrong, in this sample."""
        return self._within_promise(super().in_scope_risk)

    @cached_property
    def risk_bound(self) -> float | Undefined:
        """The most that the true risk can be, at the certainty of the guarantee.

        That is the promised risk, which the threshold was lowered to meet. It can be less where
        every answer is accepted. With no promise of a risk, it is as for `scorecard.at`.
        """
        if self._promised is None:
            return super().risk_bound
        if (self._counted & (self.traffic.score >= 0) & ~self._accepted).any():
            return self._promised
        bound = super().risk_bound
        return bound if isinstance(bound, Undefined) else min(bound, self._promised)

    @cached_property
    def labels_needed(self) -> int | None:
        """About how many more labelled decisions yield a threshold, nine times in ten."""
        if self.value is not None:
            return 0
        if self._misses.obstacle(self.traffic):
            return None
        growth = self._rule.growth_needed(self.traffic) if self.guarantee else None
        if growth is None:
            return None
        more = (growth - 1) * max(self.decisions, 1)
        step = 10 ** max(int(math.log10(max(more, 1))) - 1, 0)
        return int(math.ceil(more / step) * step)

    def _within_promise(self, risk: Figure) -> Figure:
        """The guarantee rules out the part of a risk's interval that is over the promise."""
        if self._promised is None or isinstance(risk, Undefined):
            return risk
        return Measure(risk, risk.low, max(min(risk.high, self._promised), risk))

    @property
    def obstacle(self) -> Finding:
        """Why there is no threshold."""
        if not self._has_confidence:
            return Finding.of("no_confidence")
        if of_a_label := self._misses.obstacle(self.traffic):
            return of_a_label
        clusters = len(np.unique(self.traffic.clusters[self._counted]))
        kind = "too_few_clusters" if clusters < self.decisions else "too_few_labels"
        verb = "is" if self.decisions == 1 else "are"
        too_few = Finding.of(kind, labels=self.decisions, clusters=clusters, verb=verb)
        if self.labels_needed:
            return Finding.of("more_labels_would_do", too_few=too_few, more=self.labels_needed)
        sweep = self.traffic.sweep
        if not (useful := sweep.coverage >= USEFUL_COVERAGE).any():
            return Finding.of("too_few_answers" if self.decisions else "nothing_to_certify")
        if self.risk and (lowest := sweep.risk[useful].min()) >= self.risk:
            errors, trials = cautious(sweep.errors[useful], sweep.trials[useful])
            spread = np.sqrt(trials * self.risk * (1 - self.risk))
            surely_over = (errors - 0.5 > trials * self.risk + Z_90 * spread) & (errors > 1)
            kind = "too_many_wrong" if surely_over.all() else "perhaps_too_many_wrong"
            return Finding.of(kind, coverage=USEFUL_COVERAGE, risk=lowest, too_few=too_few)
        if self.max_false_acceptance:
            return Finding.of("out_of_scope_too_sure")
        if self.method == "bonferroni" and sweep.cuts[useful][0] < GRID[0]:
            return Finding.of("under_the_grid", lowest=float(GRID[0]))
        return Finding.of("no_number_of_labels", most=MOST_LABELS)


def curve(table: Decisions, out_of_scope_share: float | None) -> list[CurvePoint]:
    check_out_of_scope(table, out_of_scope_share, None)
    sweep = table.traffic(out_of_scope_share).sweep
    columns = sweep.cuts.tolist(), sweep.coverage.tolist(), sweep.risk.tolist()
    return [CurvePoint(*point) for point in zip(*columns, strict=True)]


def checked_rule(
    risk: float | None, guarantee: float, method: Method, max_false_acceptance: float | None
) -> Rule:
    if method not in get_args(Method):
        raise DecisionGateError(
            f"there is no method {method!r}. {suggest(method, get_args(Method))}"
        )
    shares = {"risk": risk, "guarantee": guarantee, "max_false_acceptance": max_false_acceptance}
    for name, value in shares.items():
        if value is not None and (isinstance(value, str) or not 0 < value < 1):
            raise DecisionGateError(
                f"{name} is a share between 0 and 1, not {value!r}: 5% is 0.05."
            )
    return Rule(risk, max_false_acceptance, 1 - guarantee, method)


def check_out_of_scope(table: Decisions, share: float | None, limit: float | None) -> None:
    if share is not None and not 0 <= share < 1:
        raise DecisionGateError(f"out_of_scope_share is from 0 to below 1, not {share!r}.")
    if (share or limit) and not table.is_out_of_scope.any():
        raise DecisionGateError(
            f"{'out_of_scope_share' if share else 'max_false_acceptance'} needs out-of-scope rows "
            "to certify on, and there are none. Add some, and name their label as `out_of_scope`."
        )
