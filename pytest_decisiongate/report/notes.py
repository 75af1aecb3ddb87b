"""The sentences under a scorecard's table: what to deploy, where it fails and who answered."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.core.text import counted, dollars, excerpt
from pytest_decisiongate.report.result import Reused, ScorecardRecord, ThresholdRecord

MOST_QUESTIONS = 6
"""Past this many, the terminal leaves each question's details to the reports."""
_MOST_WITHOUT_A_THRESHOLD = 4
_LISTED = 3
_OF_A_QUESTION = {"instructions": "instructions", "descriptions": "option descriptions"}


def is_brief(cards: Sequence[ScorecardRecord]) -> bool:
    """Whether to leave each question's details to the reports."""
    found = any(each.acts for card in cards for each in card.thresholds)
    return len(cards[0].questions) > (MOST_QUESTIONS if found else _MOST_WITHOUT_A_THRESHOLD)


def weighting(worth: int | None) -> Iterator[str]:
    """To follow the number of decisions."""
    if worth is not None:
        yield f"weighted and worth {worth:,}"


def any_balanced(cards: Sequence[ScorecardRecord]) -> bool:
    """Whether a threshold is for traffic with every label equally common."""
    return any(each.balanced and each.acts for c in cards for each in c.thresholds)


def threshold_notes(card: ScorecardRecord) -> Iterator[str]:
    yield from _exposure(card)
    thresholds = card.thresholds
    if is_brief([card]):
        found = sum(each.acts for each in thresholds)
        yield f"{found} of {len(thresholds)} questions have a threshold; the report has each one"
        yield from blind_spot_notes(card)
    else:
        for threshold in thresholds:
            yield from _threshold_notes(threshold, several=len(thresholds) > 1)


def notes(card: ScorecardRecord) -> Iterator[str]:
    yield from _uninformative(card)
    yield from card.warnings[:MOST_QUESTIONS]
    yield from _decode_notes(card)
    # Where code made the labels, none is suspect, and a summary says where the model fails.
    if not card.computed_gold:
        yield from _failure_notes(card)
    yield from _provenance_notes(card)
    yield from _gaps(card)
    yield from _reasons(card.unanswered_reasons)


def doubts(card: ScorecardRecord) -> Iterator[str]:
    """The notes without which the figures would mislead. None quotes a state."""
    yield from _exposure(card)
    yield from _uninformative(card)
    if len(card.versions) > 1:
        yield _versions(card)
    yield from _gaps(card)


def essential_notes(card: ScorecardRecord, *, blind: bool = True) -> Iterator[str]:
    """Without the `blind` spots where a threshold's statement has told them."""
    yield from doubts(card)
    yield from blind_spot_notes(card) if blind else ()
    yield from _reasons(card.unanswered_reasons)


def blind_spot_notes(card: ScorecardRecord, most: int | None = _LISTED) -> Iterator[str]:
    """For where a threshold is shown without its statement, which has them."""
    found = [each for each in card.thresholds if each.blind_spots]
    for each in found[:most]:
        of = f" for {excerpt(each.question, 30)}" if len(card.thresholds) > 1 else ""
        yield f"at its threshold{of}, {each.blind_spots}"
    if more := len(found) - len(found[:most]):
        yield f"the report names such labels for {counted(more, 'more question')}"


def notes_under_stress(cards: Sequence[ScorecardRecord]) -> Iterator[str]:
    """What cannot be dropped, added up over one model's conditions that have no table."""
    yield from _exposure(cards[0])
    if unverified := sum(card.unverified for card in cards):
        yield _unverified(unverified)
    if truncated := sum(card.truncated.decisions for card in cards):
        yield f"it saw only part of the request in {counted(truncated, 'decision')}"
    if reused := [card.reused for card in cards if card.reused]:
        answers, cost = sum(e.answers for e in reused), sum(e.cost or 0 for e in reused)
        yield _reuse(Reused(answers=answers, cost=cost, oldest=min(e.oldest for e in reused)))
    reasons = sum((Counter(card.unanswered_reasons) for card in cards), Counter[str]())
    yield from _reasons(dict(reasons.most_common()))


def _exposure(card: ScorecardRecord) -> Iterator[str]:
    if card.exposed:
        yield "it is declared to have been trained on this data, so these figures may flatter it"


def _uninformative(card: ScorecardRecord) -> Iterator[str]:
    if (auroc := card.measures["confidence_auroc"]) and auroc.low <= 0.5:
        yield "there is no evidence that its confidence predicts whether it is right"


def _decode_notes(card: ScorecardRecord) -> Iterator[str]:
    for question, part in card.questions.items():
        if decode := part.decode:
            otherwise = "none" if decode.if_none == "empty" else "the likeliest"
            yield f"{excerpt(question, 30)} selects the labels of 0.5 or more, or else {otherwise}"


def _failure_notes(card: ScorecardRecord) -> Iterator[str]:
    def named(question: str, label: Any) -> str:
        prefix = f"{excerpt(question, 20)} " if len(card.questions) > 1 else ""
        return prefix + _short(label)

    labels = sorted(
        (each.f1, -each.support, named(question, label))
        for question, part in card.questions.items()
        for label, each in part.labels.items()
        if each.support and each.f1 < 1
    )
    if labels:
        yield "lowest F1: " + ", ".join(f"{name} {f1:.2f}" for f1, _, name in labels[:_LISTED])
    mistakes = [
        f"{named(each.question, each.gold)} as {_short(each.predicted)} ({each.decisions})"
        for each in card.confusions[:_LISTED]
    ]
    if mistakes:
        yield f"commonest mistakes: {', '.join(mistakes)}"
    for each in card.suspects[:_LISTED]:
        gold, state = named(each.question, each.gold), excerpt(each.state, 60)
        state = state and f', "{state}"'
        yield (
            f"check the label of row {excerpt(each.id, 30)}{state}: it is labelled {gold}, "
            f"and the model says {_short(each.predicted)} at {each.confidence:.2f}"
        )


def _short(label: Any) -> str:
    return excerpt(label_text(label), 30)


def _provenance_notes(card: ScorecardRecord) -> Iterator[str]:
    basis = card.cost_basis  # A scorecard that is shown outside a run has no provenance.
    if card.versions:
        yield _versions(card)
    if card.cross_fitted:
        yield "it was trained and scored by cross-validation, as the suite has no training rows"
    if repeats := card.training_rows_left_out:
        yield f"left out {counted(repeats, 'training row')} with the text of an item"
    if cost := card.usage.cost:
        yield f"its answers cost {dollars(cost)}" + (f", from {basis}" if basis else "")
    if (escalated := card.escalated) is not None:
        yield f"escalated {escalated:.1%} of the decisions"
    if adjusted := card.adjusted_sums:
        yield f"renormalised {counted(adjusted, 'rounded probability vector')}"


def _gaps(card: ScorecardRecord) -> Iterator[str]:
    """What the model was not shown, did not answer, or answered some other time."""
    yield from card.reading
    if unverified := card.unverified:
        yield _unverified(unverified)
    if unknown := list(card.unknown_picks.items())[:_LISTED]:
        listed = ", ".join(f"{_short(label)} ({count:,})" for label, count in unknown)
        yield f"answers that are not among the options count as wrong: {listed}"
    if unmatched := card.unmatched:
        yield f"ignored {counted(unmatched, 'recorded line')} whose id is not in the suite"
    yield from _unseen(card)
    if reused := card.reused:
        yield _reuse(reused)
    if card.unanswered and card.measures["ece"]:
        answered = counted(card.decisions - card.unanswered, "answered decision")
        yield f"ECE, Brier and log loss are over {answered} of {card.decisions:,}"


def _unseen(card: ScorecardRecord) -> Iterator[str]:
    for part, times in card.truncated.parts.items():
        what = "input" if part == "state" else excerpt(part, 30)
        yield f"it saw only part of the {what} in {counted(times, 'decision')}, for lack of room"
    parts = card.dropped.parts
    if unread := [name for part, name in _OF_A_QUESTION.items() if part in parts]:
        yield f"the model does not read {' or '.join(unread)}"
    for part in (each for each in parts if each not in _OF_A_QUESTION):
        what = excerpt(part, 60)
        said = f"had {what}" if "," in what else f"were answered without the {what}"
        yield f"{counted(parts[part], 'decision')} {said}"


def _versions(card: ScorecardRecord) -> str:
    return f"answered by {' and '.join(card.versions)}"


def _unverified(count: int) -> str:
    return (
        f"the log does not say what was asked for {counted(count, 'recorded answer')}, so an "
        "edited question would go unnoticed"
    )


def _reuse(reused: Reused) -> str:
    answers = counted(reused.answers, "stored answer")
    once = f", which once cost {dollars(reused.cost)}" if reused.cost else ""
    # A date, since an age would change each time that a report's pages are written.
    oldest = datetime.fromtimestamp(reused.oldest, UTC)
    return f"{answers} reused, the oldest from {oldest:%Y-%m-%d %H:%M} UTC{once}"


def _reasons(counts: Mapping[str, int]) -> Iterator[str]:
    for reason, count in list(counts.items())[:_LISTED]:
        yield f"{count:,} unanswered: {excerpt(reason, 200)}"


def _threshold_notes(threshold: ThresholdRecord, several: bool) -> Iterator[str]:
    about = f"for {excerpt(threshold.question, 30)}, " if several else ""
    yield about + threshold.statement
    measures, inside = threshold.measures, threshold.in_scope_only
    if (let_in := measures["false_acceptance"]) and (risk := measures["in_scope_risk"]):
        yield (
            f"{about}that lets in {let_in.value:.0%} of the out-of-scope items (false "
            f"acceptance), and {risk.value:.1%} of the in-scope ones that it accepts are wrong"
        )
    if inside and inside.threshold is not None:
        yield f"{about}with no out-of-scope traffic, coverage would be {inside.coverage:.0%}"


def age(stored_at: float) -> str:
    seconds = time.time() - stored_at
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(round(seconds), "second")
