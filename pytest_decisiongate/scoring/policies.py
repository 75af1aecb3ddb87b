"""Makes a policy from a scorecard, unless its promise would mislead."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Literal
from zlib import crc32

import numpy as np

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.policy import Policy, Promise, QuestionPolicy
from pytest_decisiongate.core.text import counted, to_json
from pytest_decisiongate.core.validation import TIE
from pytest_decisiongate.data.terms import Terms
from pytest_decisiongate.scoring import probabilities as matrix
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.question_fit import USUAL_RISK, QuestionFit
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.scoring.threshold import checked_rule
from pytest_decisiongate.stats.resampling import Bools
from pytest_decisiongate.stats.thresholds import Method

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.scorecard import Scorecard

EXAMPLE_MISS = 0.2
_DEPLOYED = ("shipped", "scaled", "tuned")
_NEGLIGIBLE = 0.1
"""Of the promised risk."""


@dataclass(frozen=True)
class Limits:
    """What is promised of every question, beside the terms that each has of its own."""

    risk: float | Literal["auto"] | None = "auto"
    """With "auto", the usual risk for the questions that have no costs."""
    guarantee: float = 0.9
    method: Method = "boundary"
    out_of_scope_share: float | None = None
    max_false_acceptance: float | None = None

    def risk_for(self, terms: Terms) -> float | None:
        return (None if terms.costs else USUAL_RISK) if self.risk == "auto" else self.risk

    def fit(self, card: "Scorecard", terms: Terms) -> QuestionFit:
        """`card` has one question."""
        risk = self.risk_for(terms)
        rule = checked_rule(risk, self.guarantee, self.method, self.max_false_acceptance)
        return QuestionFit(card, terms, rule, self.out_of_scope_share)


def fit_questions(
    card: "Scorecard", limits: Limits, given: Mapping[str, Terms]
) -> list[QuestionFit]:
    """The `given` terms go before those of the suite."""
    if card.subject.composed or card.subject.variant == "raw":
        raise DecisionGateError(
            "a policy judges the probabilities that the model returns, so it cannot be fitted "
            "on .raw or .composed. Fit it on the scorecard itself, or on .scaled."
        )
    if card.subject.variant == "scaled_in_scope":
        raise DecisionGateError(
            "a policy's temperature must suit all traffic, so it cannot be fitted on "
            ".scaled_in_scope. Fit it on .scaled."
        )
    if limits.method == "empirical":
        raise DecisionGateError('a policy makes a guarantee, so its method cannot be "empirical".')
    card.require_variant()
    terms = {n: given[n].over(card.subject.terms.get(n, Terms())) for n in card.table.questions}
    has_a_goal = limits.risk, limits.max_false_acceptance, card.subject.variant == "tuned"
    if limits.risk is None and not any((*has_a_goal, *terms.values())):
        raise DecisionGateError(
            "a policy needs a risk, a max_false_acceptance, a max_miss, a max_risk or costs."
        )
    return [limits.fit(card.question(name), each) for name, each in terms.items()]


def declared_fits(card: "Scorecard", settings: Settings) -> dict[str, QuestionFit | str]:
    """For each question that its suite has terms for: their fit, or why it cannot be tried."""
    subject, limits = card.subject, Limits(settings.policy_risk, settings.guarantee)
    if subject.kind not in ("base", "oos_option") or subject.composed or card.unavailable:
        return {}
    fits: dict[str, QuestionFit | str] = {}
    for name in card.table.questions if subject.variant in _DEPLOYED else ():
        try:
            if name in subject.terms:
                fits[name] = limits.fit(card.question(name), subject.terms[name])
        except DecisionGateError as error:
            fits[name] = str(error).removesuffix(".")
    return fits


def uncertified(fits: Sequence[QuestionFit]) -> list[QuestionFit]:
    """Those that stand in the way: all if none can act, or else those with promises by label."""
    failed = [each for each in fits if each.obstacle]
    if len(failed) == len(fits):
        return failed
    return [each for each in failed if each.terms.max_miss or each.terms.max_risk]


def promises_needed(fits: Sequence[QuestionFit]) -> list[str]:
    """The keys that `max_miss` must have before these rules may be deployed."""
    needed = []
    for each in fits:
        spots = each.hidden_harm
        labels = [missed.label for missed in spots.missed]
        if spots.as_good and not labels:
            options = each.rule.labels
            gold = [label for label, _ in each.shipped.gold.counts().most_common()]
            others = (n for n in (*gold, *options) if n in options and n != spots.as_good.answer)
            labels = list(islice(others, 1))
        needed += [f"{each.question}:{n}" if len(fits) > 1 else n for n in labels]
    return needed


def policy_of(card: "Scorecard", fits: Sequence[QuestionFit]) -> Policy:
    """The `fits` are the scorecard's, one for each question."""
    if failed := uncertified(fits):
        what = "a policy would accept nothing" if failed == fits else "no policy was made"
        raise DecisionGateError(f"{what}. {_reasons(failed)}")
    if needed := promises_needed(fits):
        reasons = _reasons([each for each in fits if any(each.hidden_harm)])
        example = dict.fromkeys(map(card.as_given, needed), EXAMPLE_MISS)
        raise DecisionGateError(
            f"no policy was made, as its promise would hide the labels that it misses. {reasons} "
            "Improve the model, or say what share of a label's rows may be accepted as something "
            f"else, as in max_miss={example}. A share of 1 allows any."
        )
    limits = fits[0].limits
    promise = Promise(
        suite=card.suite,
        condition=card.condition,
        model=card.model,
        versions=card.versions,
        risk=next((each.limits.risk for each in fits if each.limits.risk), None),
        max_false_acceptance=limits.false_acceptance,
        guarantee=fits[0].guarantee,
        method=limits.method,
    )
    parts = {}
    for each in fits:
        _require_likeliest_picks(each)
        part = replace(each.part, without_risk=bool(each.limits.risk != promise.risk))
        answers = answers_digest(each.shipped, each.accepted, part, promise)
        parts[each.question] = replace(part, evidence=replace(part.evidence, answers=answers))
    return Policy(promise, parts)


def _reasons(fits: Sequence[QuestionFit]) -> str:
    return " ".join(f"For {each.question!r}, {each}." for each in fits)


def _require_likeliest_picks(fit: QuestionFit) -> None:
    """A policy acts on the likeliest label, so evidence on a log's other picks is not about it."""
    table = fit.shipped
    # A pick that is not the likeliest has a half at most.
    table = table[table.probabilities.present & (table.confidence <= 0.5 + TIE)]
    if fit.obstacle or fit.rule.cuts or not len(table):
        return
    table = table.scaled_by(fit.rule.scaling) if fit.rule.scaled else table
    values = np.nan_to_num(table.matrix())
    if table.is_type("multi")[0]:
        likely, top = values >= 0.5 - TIE, np.maximum(values, 1 - values).prod(axis=1)
        falls_back = table.form.map(lambda form: form.if_none == "top", False) & ~likely.any(axis=1)
        differs = (table.marks(table.pick) != likely).any(axis=1) & ~falls_back
    else:
        differs, top = table.places(table.pick) != matrix.top(values), values.max(axis=1)
    count = int((differs & (top >= min(fit.rule.thresholds) - TIE)).sum())
    if count > _NEGLIGIBLE * min(fit.promised, default=USUAL_RISK) * fit.accepted.sum():
        raise DecisionGateError(
            f"no policy was made. For {fit.question!r}, it would accept the likeliest label "
            f"in {counted(count, 'decision')} where the log has another pick, so its promise was "
            "not tested. Score the probabilities without the logged picks."
        )


def answers_digest(
    shipped: Decisions, accepted: Bools, part: QuestionPolicy, promise: Promise
) -> str:
    """Identifies one question's labels and answers, with the rule and the promise made on them.

    It takes in every confidence, so another model does not match by getting the same rows right.
    """
    made = asdict(part) | {"evidence": None, "shortlist": None}
    total = hashlib.sha256(to_json([made, promise.risk, promise.max_false_acceptance]).encode())
    for labels in (shipped.gold, shipped.pick):
        named = labels.map(lambda each: crc32(to_json(each).encode()), -1)
        total.update(named.astype("<i8").tobytes())
    # Another machine's arithmetic may differ in the last digits.
    confidence = np.round(1e5 * shipped.confidence)
    for column in (confidence, accepted, shipped.clusters, shipped.weight):
        total.update(b"" if column is None else column.astype("<f8").tobytes())
    return total.hexdigest()[:32]
