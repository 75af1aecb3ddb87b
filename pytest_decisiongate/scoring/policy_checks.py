"""Holds a stored policy against today's answers."""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.policy import Policy, Promise, QuestionPolicy
from pytest_decisiongate.data.terms import Terms
from pytest_decisiongate.scoring.applying import Applied, cost_of_one, costs_of, has_label
from pytest_decisiongate.scoring.blind_spots import LabelErrors, surely_blind
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Measure
from pytest_decisiongate.scoring.policies import answers_digest
from pytest_decisiongate.scoring.redefined import redefined
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.scoring.threshold import check_out_of_scope
from pytest_decisiongate.stats.promises import Limit, Outcome, surely, tolerated
from pytest_decisiongate.stats.resampling import Bools
from pytest_decisiongate.stats.thresholds import upper_bound
from pytest_decisiongate.stats.traffic import Traffic

Rate = Literal["risk", "false acceptance", "misses", "risk of a label"]


class RateCheck(NamedTuple):
    """One promised rate of one question, on today's rows."""

    figure: Rate
    label: str | None
    """The one that it is promised of, if any."""
    limit: Limit
    outcome: Outcome
    events: int
    rows: int
    trials: int
    """How many independent decisions the rows are worth."""
    rate: float
    low: float
    high: float
    """Each of the two bounds is one-sided at 95%."""
    labels_needed: int | None
    """In all, for a verdict. None if none of today's rows counts towards this rate."""


class CostCheck(NamedTuple):
    """What a decision costs on today's rows, and what it did on held-out rows at the fit."""

    now: Measure
    then: Measure
    tolerated: float
    """What today's rows must rule out, where no promise is there to judge them by."""
    outcome: Outcome


class QuestionCheck(NamedTuple):
    question: str
    part: QuestionPolicy
    rates: list[RateCheck]
    decisions: int
    coverage: float
    coverage_fell: bool
    blind: list[LabelErrors]
    """Labels with no promise, most of whose rows are now accepted as something else."""
    unchanged: bool
    """Whether these are the very labels and answers that the threshold was certified on."""
    cost: CostCheck | None = None

    @property
    def outcomes(self) -> set[Outcome]:
        found: set[Outcome] = {each.outcome for each in self.rates}
        if self.cost and not self.unchanged:
            found.add(self.cost.outcome)
        if self.unchanged:
            # They met the guarantee that the user asked for, and nothing new has been learnt.
            return {"holds" if each == "holds" else "tolerated" for each in found}
        return found | {"broken"} if self.coverage_fell or self.blind else found


class PolicyCheck(NamedTuple):
    promise: Promise
    questions: list[QuestionCheck]
    """Those that it acts on."""
    other_suite: bool
    upgrade: bool

    @property
    def outcome(self) -> Outcome:
        """The worst of any question."""
        found = {outcome for each in self.questions for outcome in each.outcomes}
        worst_first: tuple[Outcome, ...] = ("broken", "inconclusive", "tolerated")
        return next((each for each in worst_first if each in found), "holds")

    @property
    def passed(self) -> bool:
        return self.outcome in ("holds", "tolerated")


def check_policy(
    policy: Policy, card: Scorecard, settings: Settings, *, may_be_upgrade: bool = False
) -> PolicyCheck:
    """Raises `PolicyMismatch` wherever production would, but for the version of an upgrade."""
    promise = policy.promise
    for version in () if may_be_upgrade else card.versions:
        policy.check_version(version)
    for name, rows in card.table.question.groups():
        for form in card.table.form[rows].distinct():
            policy.check_wording(name, form.wire())
    as_fitted = {name: part.never_empty for name, part in policy.questions.items()}
    card, checks = Scorecard(card.subject, redefined(card.variants, as_fitted)), []
    for name, part in policy.questions.items():
        shipped = table = card.question(name).table
        _require_terms(name, part, card.subject.terms.get(name, Terms()))
        if not part.can_act:
            continue
        if not table.has_confidence:
            raise DecisionGateError(
                f"the answers to {name!r} have no confidence, so the policy's threshold cannot be "
                "applied to them. Log each pick's probability."
            )
        check_out_of_scope(table, part.out_of_scope_share, promise.max_false_acceptance)
        if table.has_picks and part.needs_probabilities:
            raise DecisionGateError(
                f"the policy needs a probability for every label of {name!r}, and these answers "
                "are picks. Log the probabilities."
            )
        applied = Applied(part, shipped)
        table, accepted = applied.table, applied.accepted(part)
        traffic = table.traffic(part.out_of_scope_share)
        promised = list(promised_rates(policy, name, table, accepted))
        # Coverage is another test, and so is the cost or else blindness.
        level = settings.false_alarm_rate / ((len(promised) + 2) * len(policy.questions))
        coverage, fell = _coverage(part, traffic, accepted, level, settings.margin("coverage"))
        rates = [_judged(each, level, settings.max_undetected) for each in promised]
        unchanged = part.evidence.answers == answers_digest(shipped, accepted, part, promise)
        blind = [
            each
            for each in surely_blind(table, accepted, level)
            if each.label not in part.max_miss and not part.costs and promised
        ]
        cost = _cost(part, table, accepted, level, is_alone=not promised)
        checks.append(
            QuestionCheck(name, part, rates, len(table), coverage, fell, blind, unchanged, cost)
        )
    if checks and not any(each.rates or each.cost or each.unchanged for each in checks):
        raise DecisionGateError(
            "the policy has no promise and no costs, so there is nothing to hold new answers to. "
            "Fit it with a risk, or gate the scorecard with a baseline instead."
        )
    is_new = card.model != promise.model or not all(map(policy.is_for_version, card.versions))
    return PolicyCheck(promise, checks, card.suite != promise.suite, may_be_upgrade and is_new)


def _require_terms(name: str, part: QuestionPolicy, terms: Terms) -> None:
    """A promise that was added to the suite must not pass for kept by a file that lacks it."""
    lacking = [
        f"{key} of {most:g} for {label!r}"
        for key in ("max_miss", "max_risk")
        for label, most in getattr(terms, key).items()
        if getattr(part, key).get(label, 1) > most
    ]
    lacking += ["costs"] * (terms.costs not in (None, part.costs))
    if lacking and part.can_act:
        raise DecisionGateError(
            f"the policy was not fitted for the {lacking[0]} that suite.toml gives question "
            f"{name!r}. Run `decisiongate policy` again."
        )


class Promised(NamedTuple):
    """At `most` this share of the rows `among` the traffic may have the event."""

    figure: Rate
    most: float
    traffic: Traffic
    events: Bools
    among: Bools
    exposed: Bools
    """The rows that some gold label would make an event."""
    label: str | None = None


def promised_rates(
    policy: Policy, question: str, table: Decisions, accepted: Bools
) -> Iterator[Promised]:
    """`table` has the picks that the policy acts on."""
    part = policy.questions[question]
    traffic = table.traffic(part.out_of_scope_share)
    if (most := policy.risk_of(question)) is not None:
        yield Promised("risk", most, traffic, traffic.wrong, accepted, accepted)
    if (most := policy.promise.max_false_acceptance) is not None:
        outside = traffic.out_of_scope
        yield Promised("false acceptance", most, table.traffic(), accepted, outside, accepted)
    for label, most in part.max_miss.items():
        if most < 1:
            rows, others = has_label(table.gold, label), accepted & ~has_label(table.pick, label)
            yield Promised("misses", most, table.traffic(), others, rows, others, label)
    for label, most in part.max_risk.items():
        # No number of rows would say more of an answer that is never acted on.
        if 0 < most < 1 and part.label_thresholds.get(label, 0) is not None:
            rows, wrong = accepted & has_label(table.pick, label), ~has_label(table.gold, label)
            yield Promised("risk of a label", most, traffic, wrong, rows, rows, label)


def _judged(promised: Promised, level: float, max_undetected: float) -> RateCheck:
    figure, most, traffic, events, among, _, label = promised
    limit = Limit(most, tolerated(most, max_undetected), level)
    among = among & (traffic.weights > 0)
    rate, (happened, trials) = _share(traffic, events, among), traffic.evidence(events, among)
    if label:  # As when it was certified, a label's rows are weighed among themselves.
        happened, trials = traffic.among(among).evidence(events[among], among[among])
    outcome, needed = limit.outcome(rate, happened, trials), None
    if outcome == "inconclusive" and among.any():
        growth = max(limit.trials_needed(rate) / max(trials, 1), 1.1)
        step = 10 ** max(int(math.log10(growth * len(among))) - 1, 0)
        needed = math.ceil(growth * len(among) / step) * step
    return RateCheck(
        figure,
        label,
        limit,
        outcome,
        events=int((events & among).sum()),
        rows=int(among.sum()),
        trials=trials,
        rate=rate,
        low=1 - upper_bound(trials - surely(rate, trials), trials),
        high=upper_bound(happened, trials),
        labels_needed=needed,
    )


def _cost(
    part: QuestionPolicy, table: Decisions, accepted: Bools, level: float, *, is_alone: bool
) -> CostCheck | None:
    if not (part.costs and "policy" in part.evidence.costs):
        return None
    traffic, each = table.traffic(part.out_of_scope_share), costs_of(table, accepted, part.costs)
    now, then = (
        cost_of_one(table, traffic, each, part.costs),
        Measure(*part.evidence.costs["policy"]),
    )
    # The two intervals are skewed, so each gives the side that faces the other (Zou and Donner).
    error = math.hypot(now - now.low, then.high - then) / NormalDist().inv_cdf(0.975)
    tolerated = 2 * then.high
    if now - then > NormalDist().inv_cdf(1 - level) * error:
        return CostCheck(now, then, tolerated, "broken")
    is_unsure = is_alone and now.high > tolerated
    return CostCheck(now, then, tolerated, "inconclusive" if is_unsure else "holds")


def _coverage(
    part: QuestionPolicy, traffic: Traffic, accepted: Bools, level: float, margin: float
) -> tuple[float, bool]:
    """Today's, and whether it is under the certified one by more than chance and the margin."""
    everything = np.ones_like(accepted)
    now, then = _share(traffic, accepted, everything), part.evidence.sample_coverage
    sizes = traffic.evidence(accepted, everything)[1], part.evidence.independent_decisions
    pooled = float(np.average([now, then], weights=sizes))
    error = math.sqrt(pooled * (1 - pooled) * sum(1 / max(size, 1) for size in sizes))
    return now, then - now > max(NormalDist().inv_cdf(1 - level) * error, margin)


def _share(traffic: Traffic, events: Bools, among: Bools) -> float:
    return float(traffic.weights[among & events].sum() / (traffic.weights[among].sum() or 1))
