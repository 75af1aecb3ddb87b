"""Fits a policy from a scorecard, and checks a stored policy against today's answers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.analysis.decisions import Decisions
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.threshold import Threshold, check_out_of_scope
from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.policy import (
    Evidence,
    Policy,
    Promise,
    QuestionPolicy,
    question_digest,
)
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.run.settings import Settings
from pytest_decisiongate.stats.resampling import Bools
from pytest_decisiongate.stats.thresholds import p_values, upper_bound
from pytest_decisiongate.stats.traffic import Traffic


def fit_policy(scorecard: Scorecard, thresholds: Sequence[Threshold]) -> Policy:
    """The thresholds are the scorecard's, one for each question, all under the same rule."""
    first = thresholds[0]
    assert first.guarantee
    promise = Promise(
        suite=scorecard.suite,
        condition=scorecard.condition,
        model=scorecard.model,
        versions=scorecard.versions,
        risk=first.risk,
        max_false_acceptance=first.max_false_acceptance,
        guarantee=first.guarantee,
        method=first.method,
    )
    return Policy(promise, {each.question: _part(scorecard, each) for each in thresholds})


def _part(scorecard: Scorecard, threshold: Threshold) -> QuestionPolicy:
    name, scaled = threshold.question, scorecard._subject.arm == "scaled"
    forms = _forms(scorecard._question(name)._decisions)
    ordered = len(forms) == 1
    digests = {question_digest(each.wire(), ordered=ordered) for each in forms}
    if len(digests) > 1:
        raise DecisionGateError(
            f"question {name!r} is worded differently from item to item, so no policy can tell "
            "whether production asks the same."
        )
    # A temperature that the threshold does not depend on may use all the rows.
    scaling = threshold._scaling if scaled else scorecard._arms.scaling(name)
    traffic = threshold._traffic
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
        out_of_scope_share=threshold._declared_share,
        evidence=Evidence(
            decisions=threshold.decisions,
            accepted=threshold.accepted,
            errors=threshold.errors,
            independent_decisions=traffic.evidence(traffic.wrong, traffic.weights > 0)[1],
            out_of_scope_share=round(threshold.out_of_scope_share, 6),
            sample_coverage=round(float(threshold.sample_coverage), 6),
            coverage=round(float(threshold.coverage), 6),
        ),
    )


def _forms(decisions: Decisions) -> list[Question]:
    return list(dict.fromkeys(each.item.questions[each.question] for each in decisions))


class Finding(NamedTuple):
    """One figure of one question, today and as the policy has it."""

    question: str
    figure: str
    now: float | None
    promised: float
    broken: bool
    inconclusive: bool = False


def check_policy(policy: Policy, scorecard: Scorecard, settings: Settings) -> list[Finding]:
    """Raises `PolicyMismatch` wherever production would."""
    for version in scorecard.versions:
        policy._check_version(version)
    for name in scorecard._decisions.questions:
        policy._question(name)
    promise = policy._promise
    findings: list[Finding] = []
    tests = 1 + sum(limit is not None for limit in (promise.risk, promise.max_false_acceptance))
    level = settings.false_alarm_rate / (tests * len(policy._questions))
    for name, part in policy._questions.items():
        decisions = scorecard.question(name)._decisions
        for form in _forms(decisions):
            policy._check_wording(name, form.wire())
        if part.threshold is None:
            continue
        check_out_of_scope(decisions, part.out_of_scope_share, promise.max_false_acceptance)
        if part.scaled:
            scorecard.scaled._require_arm()
            scaling = Scaling(part.temperature, part.zero)
            decisions = Decisions(each.scaled(scaling) for each in decisions)
        traffic = decisions.traffic(part.out_of_scope_share)
        findings += _findings(name, part, promise, traffic, level, settings)
    return findings


def _findings(
    name: str,
    part: QuestionPolicy,
    promise: Promise,
    traffic: Traffic,
    level: float,
    settings: Settings,
) -> Iterator[Finding]:
    assert part.threshold is not None
    accepted = traffic.score >= part.threshold

    def limit(figure: str, most: float, of: Traffic, events: Bools, among: Bools) -> Finding:
        happened, trials = of.evidence(events, among)
        # The count was rounded up, which must not be what breaks the promise.
        surely = math.floor((_share(of, events, among) or 0) * trials + 1e-9)
        chance = 1 - p_values(np.array(surely - 1), np.array(trials), most) if surely else 1
        unproven = upper_bound(happened, trials) > most + settings.max_undetected
        return Finding(
            name, figure, _share(of, events, among), most, bool(chance <= level), unproven
        )

    if promise.risk is not None:
        share = part.out_of_scope_share
        at = "" if share is None else f" at {100 * share:g}% out of scope"
        yield limit(f"risk{at}", promise.risk, traffic, traffic.wrong, accepted)
    if promise.max_false_acceptance is not None:
        unweighted = replace(traffic, weights=np.ones(len(accepted)))
        most = promise.max_false_acceptance
        yield limit("false acceptance", most, unweighted, accepted, traffic.out_of_scope)

    everything = np.ones_like(accepted)
    now, then = _share(traffic, accepted, everything) or 0.0, part.evidence.sample_coverage
    sizes = traffic.evidence(accepted, everything)[1], part.evidence.independent_decisions
    pooled = float(np.average([now, then], weights=sizes))
    error = math.sqrt(pooled * (1 - pooled) * sum(1 / max(size, 1) for size in sizes))
    fell = then - now > NormalDist().inv_cdf(1 - level) * error
    yield Finding(name, "coverage", now, then, fell and then - now > settings.margins.coverage)


def _share(traffic: Traffic, events: Bools, among: Bools) -> float | None:
    total = traffic.weights[among].sum()
    return float(traffic.weights[among & events].sum() / total) if total else None
