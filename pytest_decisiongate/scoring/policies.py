"""Fits a policy from a scorecard."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.policy import (
    Evidence,
    Policy,
    Promise,
    QuestionPolicy,
    question_digest,
)
from pytest_decisiongate.core.text import counted, to_json
from pytest_decisiongate.core.validation import TIE
from pytest_decisiongate.scoring import probabilities as matrix
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.threshold import Threshold

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.scorecard import Scorecard

EXAMPLE_MISS = 0.2
_NEGLIGIBLE = 0.1
"""Of the promised risk."""


class NothingAccepted(DecisionGateError):
    """No question has a threshold, so a policy would escalate everything."""


def promises_needed(card: "Scorecard", thresholds: Sequence[Threshold]) -> list[str]:
    """The keys that `max_miss` must have before these thresholds may be deployed."""
    needed = []
    for each in thresholds:
        spots = each.blind_spots.unpromised(each.max_miss)
        labels = [missed.label for missed in spots.missed]
        if spots.as_good and not labels:
            table = card.question(each.question).table
            options = [label for form in table.form.distinct() for label in form.labels]
            gold = [label for label, _ in table.gold.counts().most_common()]
            others = (n for n in (*gold, *options) if n in options and n != spots.as_good.answer)
            labels = list(islice(others, 1))
        needed += [f"{each.question}:{n}" if len(thresholds) > 1 else n for n in labels]
    return needed


def fit_policy(card: "Scorecard", thresholds: Sequence[Threshold]) -> Policy:
    """The thresholds are the scorecard's, one for each question, all under the same rule."""
    first = thresholds[0]
    if first.guarantee is None:
        raise DecisionGateError('a policy makes a guarantee, so its method cannot be "empirical".')
    if not any(thresholds):
        reasons = " ".join(f"For {each.question!r}, {each}." for each in thresholds)
        raise NothingAccepted(f"a policy would accept nothing. {reasons}")
    if needed := promises_needed(card, thresholds):
        unfit = [each for each in thresholds if any(each.blind_spots.unpromised(each.max_miss))]
        reasons = " ".join(f"For {each.question!r}, {each}." for each in unfit)
        example = dict.fromkeys(map(card.as_given, needed), EXAMPLE_MISS)
        raise DecisionGateError(
            f"no policy was made, as its promise would hide the labels that it misses. {reasons} "
            "Improve the model, or say what share of a label's rows may be accepted as something "
            f"else, as in max_miss={example}. A share of 1 allows any."
        )
    for each in thresholds:
        _require_likeliest_picks(card.table[card.table.question.equals(each.question)], each)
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
    return Policy(promise, {each.question: _part(card, each, promise) for each in thresholds})


def _require_likeliest_picks(table: Decisions, threshold: Threshold) -> None:
    """A policy acts on the likeliest label, so evidence on a log's other picks is not about it."""
    # A pick that is not the likeliest has a half at most.
    table = table[table.probabilities.present & (table.confidence <= 0.5 + TIE)]
    if threshold.value is None or not len(table):
        return
    values = np.nan_to_num(table.matrix())
    if table.is_type("multi")[0]:
        likely, top = values >= 0.5 - TIE, np.maximum(values, 1 - values).prod(axis=1)
        falls_back = table.form.map(lambda form: form.if_none == "top", False) & ~likely.any(axis=1)
        differs = (table.marks(table.pick) != likely).any(axis=1) & ~falls_back
    else:
        differs, top = table.places(table.pick) != matrix.top(values), values.max(axis=1)
    count = int((differs & (top >= threshold.value - TIE)).sum())
    promised = min(filter(None, (threshold.risk, threshold.max_false_acceptance)))
    if count > _NEGLIGIBLE * promised * threshold.accepted:
        raise DecisionGateError(
            f"no policy was made. For {threshold.question!r}, it would accept the likeliest label "
            f"in {counted(count, 'decision')} where the log has another pick, so its promise was "
            "not tested. Score the probabilities without the logged picks."
        )


def _part(card: "Scorecard", threshold: Threshold, promise: Promise) -> QuestionPolicy:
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
    temperatures = card.variants.deployed(threshold.declared_share)
    scaling = threshold.scaling if scaled else temperatures.scaling(name)
    traffic, given = threshold.traffic, card.subject.array_input
    part = QuestionPolicy(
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
        max_miss=dict(threshold.max_miss) or None,
    )
    shipped = card.subject.kept(card.variants.shipped)
    answers = answers_digest(shipped[shipped.question.equals(name)], part, promise)
    return replace(part, evidence=replace(part.evidence, answers=answers))


def answers_digest(shipped: Decisions, part: QuestionPolicy, promise: Promise) -> str:
    """Identifies one question's labels and answers, with the threshold and promise made on them.

    It takes in every confidence, so another model does not match by getting the same rows right.
    """
    made = part.threshold, part.scaled, part.temperature, part.out_of_scope_share, part.max_miss
    total = hashlib.sha256(to_json([*made, promise.risk, promise.max_false_acceptance]).encode())
    for labels in (shipped.gold, shipped.pick):
        named = labels.map(lambda each: crc32(to_json(each).encode()), -1)
        total.update(named.astype("<i8").tobytes())
    # Another machine's arithmetic may differ in the last digits.
    confidence = np.round(1e5 * shipped.confidence)
    for column in (confidence, shipped.clusters, shipped.weight):
        total.update(b"" if column is None else column.astype("<f8").tobytes())
    return total.hexdigest()[:32]
