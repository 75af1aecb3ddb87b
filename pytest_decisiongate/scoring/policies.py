"""Fits a policy from a scorecard, and checks a stored policy against today's answers."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.policy import (
    Evidence,
    Policy,
    Promise,
    QuestionPolicy,
    question_digest,
)
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.scoring.threshold import Threshold, check_out_of_scope
from pytest_decisiongate.stats.resampling import Bools
from pytest_decisiongate.stats.thresholds import p_values, upper_bound
from pytest_decisiongate.stats.traffic import Traffic

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.scorecard import Scorecard


@dataclass(frozen=True)
class ArrayInput:
    """How `score` was called, so that results and a policy can speak in the same terms."""

    labels: Mapping[str, Any]
    """Each label as it was given, by its name."""
    by_position: bool
    """Whether the probabilities came without names."""
    frame_library: str | None
    positions: Any
    """Where each row of the table was in the input."""

    def as_given(self, label: Any) -> Any:
        if isinstance(label, tuple):
            return tuple(map(self.as_given, label))
        return self.labels.get(label, label)

    def stored(self, names: Sequence[str]) -> list[Any] | None:
        """The labels for a policy file. Those of a type that JSON lacks go by their names."""
        values = [self.labels[name] for name in names]
        has_numbers = any(isinstance(each, int | float) for each in values)
        return (
            values
            if has_numbers and all(isinstance(v, int | float | str) for v in values)
            else None
        )


class NothingAccepted(DecisionGateError):
    """No question has a threshold, so a policy would escalate everything."""


def fit_policy(card: "Scorecard", thresholds: Sequence[Threshold]) -> Policy:
    """The thresholds are the scorecard's, one for each question, all under the same rule."""
    first = thresholds[0]
    if first.guarantee is None:
        raise DecisionGateError('a policy makes a guarantee, so its method cannot be "empirical".')
    if not any(thresholds):
        reasons = " ".join(f"For {each.question!r}, {each}." for each in thresholds)
        raise NothingAccepted(f"a policy would accept nothing. {reasons}")
    promise = Promise(
        suite=card.suite,
        condition=card.condition,
        model=card.model,
        versions=card.versions,
        risk=first.risk,
        max_false_acceptance=first.max_false_acceptance,
        guarantee=first.guarantee,
        method=first.method,
    )
    return Policy(promise, {each.question: _part(card, each) for each in thresholds})


def _part(card: "Scorecard", threshold: Threshold) -> QuestionPolicy:
    name, scaled = threshold.question, card.subject.variant == "scaled"
    forms = card.table.form[card.table.question.equals(name)].distinct()
    ordered = len(forms) == 1
    digests = {question_digest(each.wire(), ordered=ordered) for each in forms}
    if len(digests) > 1:
        raise DecisionGateError(
            f"question {name!r} is worded differently from item to item, so no policy can tell "
            "whether production asks the same."
        )
    # A temperature that the threshold does not depend on may use all the rows.
    scaling = threshold.scaling if scaled else card.variants.scaling(name)
    traffic, given = threshold.traffic, card.subject.array_input
    return QuestionPolicy(
        type=forms[0].type,
        labels=list(forms[0].labels) if ordered else sorted(forms[0].labels),
        digest=digests.pop(),
        ordered=ordered,
        reject=forms[0].reject,
        if_none=forms[0].if_none,
        threshold=threshold.value,
        scaled=scaled,
        temperature=scaling.temperature,
        zero=scaling.zero,
        out_of_scope_share=threshold.declared_share,
        evidence=Evidence(
            decisions=threshold.decisions,
            accepted=threshold.accepted,
            errors=threshold.errors,
            independent_decisions=traffic.evidence(traffic.wrong, traffic.weights > 0)[1],
            out_of_scope_share=round(threshold.out_of_scope_share, 6),
            sample_coverage=round(float(threshold.sample_coverage), 6),
            coverage=round(float(threshold.coverage), 6),
        ),
        by_position=bool(given and given.by_position),
        values=given.stored(forms[0].labels) if given else None,
    )


class PromiseCheck(NamedTuple):
    """One figure of one question, today and as the policy has it."""

    question: str
    figure: Literal["risk", "false acceptance", "coverage"]
    now: float | None
    promised: float
    broken: bool
    inconclusive: bool = False
    out_of_scope_share: float | None = None


def check_policy(policy: Policy, card: "Scorecard", settings: Settings) -> list[PromiseCheck]:
    """Raises `PolicyMismatch` wherever production would."""
    for version in card.versions:
        policy.check_version(version)
    for name, rows in card.table.question.groups():
        for form in card.table.form[rows].distinct():
            policy.check_wording(name, form.wire())
    promise = policy.promise
    checks: list[PromiseCheck] = []
    tests = 1 + sum(limit is not None for limit in (promise.risk, promise.max_false_acceptance))
    level = settings.false_alarm_rate / (tests * len(policy.questions))
    for name, part in policy.questions.items():
        table = card.question(name).table
        if part.threshold is None:
            continue
        check_out_of_scope(table, part.out_of_scope_share, promise.max_false_acceptance)
        if part.scaled:
            card.scaled.require_variant()
            table = table.scaled(Column.filled(Scaling(part.temperature, part.zero), len(table)))
        checks += _checks(name, part, promise, table, level, settings)
    return checks


def _checks(
    name: str,
    part: QuestionPolicy,
    promise: Promise,
    table: Decisions,
    level: float,
    settings: Settings,
) -> Iterator[PromiseCheck]:
    traffic, accepted = table.traffic(part.out_of_scope_share), table.accepted(part.threshold)

    def limit(most: float, of: Traffic, events: Bools, among: Bools) -> tuple[Any, ...]:
        now, (happened, trials) = _share(of, events, among), of.evidence(events, among)
        # The count was rounded up, which must not be what breaks the promise.
        surely = math.floor((now or 0) * trials + 1e-9)
        chance = 1 - p_values(np.array(surely - 1), np.array(trials), most) if surely else 1
        unproven = upper_bound(happened, trials) > most + settings.max_undetected
        return now, most, bool(chance <= level), unproven

    if promise.risk is not None:
        found = limit(promise.risk, traffic, traffic.wrong, accepted)
        yield PromiseCheck(name, "risk", *found)._replace(
            out_of_scope_share=part.out_of_scope_share
        )
    if (most := promise.max_false_acceptance) is not None:
        found = limit(most, table.traffic(), accepted, traffic.out_of_scope)
        yield PromiseCheck(name, "false acceptance", *found)

    everything = np.ones_like(accepted)
    now, then = _share(traffic, accepted, everything) or 0.0, part.evidence.sample_coverage
    sizes = traffic.evidence(accepted, everything)[1], part.evidence.independent_decisions
    pooled = float(np.average([now, then], weights=sizes))
    error = math.sqrt(pooled * (1 - pooled) * sum(1 / max(size, 1) for size in sizes))
    fell = then - now > max(NormalDist().inv_cdf(1 - level) * error, settings.margin("coverage"))
    yield PromiseCheck(name, "coverage", now, then, fell)


def _share(traffic: Traffic, events: Bools, among: Bools) -> float | None:
    total = traffic.weights[among].sum()
    return float(traffic.weights[among & events].sum() / total) if total else None
