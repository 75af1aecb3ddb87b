"""The decisions that a report lists one by one: its errors, and what flipped since a baseline."""

import heapq
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.core.question import Label
from pytest_decisiongate.core.text import as_text, excerpt, printable_lines, shortened
from pytest_decisiongate.report.result import Earlier, Listed, Listing, ThresholdRecord
from pytest_decisiongate.scoring.baseline import label_digest
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.pairs import Pairs
from pytest_decisiongate.scoring.question_fit import QuestionFit
from pytest_decisiongate.stats.resampling import Ints

MOST, MOST_UNDER_STRESS = 2000, 25
SHORT_STATE = 240
_LONGEST_STATE, _ROOM_FOR_STATES = 20_000, 1_500_000
_REASON_WIDTH, _TOP = 160, 3
Keys = Collection[tuple[str, str]]


def errors_of(
    table: Decisions,
    thresholds: Sequence[ThresholdRecord],
    fits: Mapping[str, QuestionFit | str],
    suspects: Keys,
    most: int,
) -> tuple[Listing, Listing]:
    """The misses, and the other decisions that a risk or a false acceptance counts."""
    accepted = np.zeros(len(table), dtype=bool)
    for each in thresholds:
        rows, fit = table.question.equals(each.question), fits.get(each.question)
        by_threshold = table.accepted(each.threshold)[rows]
        accepted[rows] = fit.accepted if isinstance(fit, QuestionFit) else by_threshold
    outside = table.is_out_of_scope & ~table.missed & ~table.correct
    misses, others = _listing(table[table.missed], most), _listing(table[outside], most)
    acted_on = set(table[accepted & ~table.correct].keys)
    for fit in (each for each in fits.values() if isinstance(each, QuestionFit)):
        spoilt = fit.judged[fit.accepted & fit.shipped.correct & ~fit.judged.correct]
        others.listed += _listing(spoilt, most).listed
        others.count += len(spoilt)
        # Its costs may also turn a miss into the right answer.
        acted_on = (acted_on | {*spoilt.keys}) - {*fit.judged[fit.judged.correct].keys}
    for listed in (*misses.listed, *others.listed):
        if (key := (listed.id, listed.question)) in acted_on:
            listed.accepted = True
        if key in suspects:
            listed.is_suspect = True
    return misses, others


def turned(pairs: Pairs, *, right: bool) -> Listing:
    """With each one's answer in the baseline."""
    now, then = pairs.after.correct, pairs.before.correct
    pairs = pairs[(now != then) & (now == right)]
    found, before = _listing(pairs.table, MOST), pairs.before
    for each, row in zip(found.listed, _order(pairs.table).tolist(), strict=False):
        confidence = float(before.confidence[row])
        each.before = Earlier(
            predicted=_pick_before(pairs, row),
            confidence=None if np.isnan(confidence) else confidence,
            answered=bool(before.answered[row]),
        )
    return found


def state_text(state: Any) -> str:
    """A generated state is slow to make, and begins with filler."""
    if isinstance(state, LazyItem):
        return "generated: " + ", ".join(f"{name} {each}" for name, each in state.segments.items())
    return "" if state is None else as_text(state)


def _pick_before(pairs: Pairs, row: int) -> Label | None:
    """A baseline has digests, which are known again among today's options."""
    form, digests = pairs.table.form.at(row), pairs.before.pick.at(row)
    if form is None or digests is None:
        return pairs.table.gold.at(row) if pairs.before.correct[row] else None
    known = {label_digest(label): label for label in form.labels}
    labels = tuple(known[each] for each in digests.split() if each in known)
    if len(labels) < len(digests.split()):
        return None
    return labels if form.type == "multi" else labels[0]


def _order(table: Decisions) -> Ints:
    """The most confident are the ones that a threshold lets through. The unanswered come last."""
    return np.argsort(-table.confidence.clip(min=0), kind="stable")


def _listing(table: Decisions, most: int) -> Listing:
    rows, listed, room = table[_order(table)[:most]], [], _ROOM_FOR_STATES
    for row, ((id_, question), form) in enumerate(zip(rows.keys, rows.form.tolist(), strict=True)):
        values, reason = rows.probabilities.at(row), rows.reason.at(row)
        options = zip(form.labels, () if values is None else values.tolist(), strict=False)
        state = shortened(
            state_text(rows.state.at(row)), _LONGEST_STATE if room > 0 else SHORT_STATE
        )
        room -= len(state)
        listed.append(
            Listed(
                id=id_,
                question=question,
                state=printable_lines(state.replace("\r\n", "\n").replace("\t", " ")),
                gold=rows.gold.at(row),
                predicted=rows.pick.at(row),
                confidence=float(rows.confidence[row]) if rows.confidence[row] >= 0 else None,
                top=heapq.nlargest(_TOP, options, key=lambda option: option[1]),
                unanswered=reason and excerpt(reason.partition("\n")[0], _REASON_WIDTH),
            )
        )
    return Listing(count=len(table), listed=listed)
