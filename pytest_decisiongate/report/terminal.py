"""The scorecards and the adapter checks of the terminal summary, in 80 columns."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, zip_longest

from pytest_decisiongate.core.text import counted, dollars, excerpt, printable, title
from pytest_decisiongate.report.findings import BALANCED
from pytest_decisiongate.report.lines import (
    MOST_MODELS,
    WIDTH,
    clipped,
    in_columns,
    said_once,
    width,
    wrapped,
)
from pytest_decisiongate.report.notes import (
    any_balanced,
    essential_notes,
    is_brief,
    notes,
    notes_under_stress,
    threshold_notes,
    weighting,
)
from pytest_decisiongate.report.policy_text import REAL_MIX
from pytest_decisiongate.report.result import (
    AdapterCheck,
    Cell,
    Interval,
    Measured,
    QuestionRecord,
    ScorecardRecord,
    SummaryRecord,
    TableRecord,
)
from pytest_decisiongate.report.summaries import summaries_lines
from pytest_decisiongate.report.tables import table_lines
from pytest_decisiongate.scoring.measures import MEASURES

_LABEL, _COLUMN = 14, 22
_CHECK, _STATUS = 21, 10
_OF_QUESTIONS = ("accuracy", "ece", "brier")
_OF_MANY = (*_OF_QUESTIONS, "false_acceptance")
_SEGMENTS_SHOWN = 8
_LEGEND = (
    "In brackets: 95% intervals. ECE: the gap between confidence and accuracy, beside a calibrated "
    "model's (noise floor) and after a held-out temperature (scaled). Brier, log loss, AURC: lower "
    "is better. AUROC: how well confidence tells right from wrong (OOS: in scope from out of "
    "scope); 0.5 is not at all."
)
PROOFS = ("choice_keys", "neutral_keys", "noul_keys", "native")
NOT_PROVEN = (
    "NOT PROVEN: no check shows that the state reaches the model, or that each probability "
    "is under the right key. Try an abler model, or give the backend a native(request)."
)
_Row = tuple[str, Sequence[str]]
"""A label and a cell for each model. A heading has no cells."""


def result_lines(
    scorecards: Sequence[ScorecardRecord], summaries: Sequence[SummaryRecord]
) -> Iterator[str]:
    tabled, summarised = split_by_summaries(scorecards, summaries)
    yield from scorecard_lines(tabled)
    yield from stress_notes(summarised)
    yield from summaries_lines(summaries)


def split_by_summaries(
    scorecards: Sequence[ScorecardRecord], summaries: Sequence[SummaryRecord]
) -> tuple[list[ScorecardRecord], list[ScorecardRecord]]:
    """Those that get a table, and the stress conditions that a summary stands for."""
    covered = {(each.suite, each.kind, each.model) for each in summaries}
    tabled = [n for n in scorecards if (n.suite, n.kind, n.model) not in covered]
    return tabled, [n for n in scorecards if (n.suite, n.kind, n.model) in covered]


def stress_notes(cards: Sequence[ScorecardRecord]) -> Iterator[str]:
    by_suite: dict[str, dict[str, list[ScorecardRecord]]] = {}
    for card in cards:
        by_suite.setdefault(card.suite, {}).setdefault(card.model, []).append(card)
    for suite, by_model in by_suite.items():
        noted = [(name, note) for name, of in by_model.items() for note in notes_under_stress(of)]
        if noted:
            yield from wrapped(f"{suite}, over its stress conditions")
            yield from _note_lines(noted)
            yield ""


def scorecard_lines(records: Sequence[ScorecardRecord]) -> Iterator[str]:
    """A table for each condition. `records` are sorted."""
    unexplained = False
    for _, group in groupby(records, key=lambda each: (each.suite, each.condition)):
        cards = list(group)
        has_no_statements = len(cards) > MOST_MODELS or any(is_brief([card]) for card in cards)
        unexplained |= has_no_statements and any_balanced(cards)
        yield from wrapped(heading(cards[0]))
        if len(cards) > MOST_MODELS:
            yield from table_lines(_row_for_each_model(cards))
            yield from _note_lines((c.model, n) for c in cards for n in essential_notes(c))
        else:
            for card in cards:
                for note in threshold_notes(card):
                    yield from wrapped(f"{card.model}: {note}")
            yield from _column_for_each_model(cards)
            for card in cards:
                for note in notes(card):
                    yield from wrapped(f"{card.model}: {note}")
        yield ""
    if records:
        mix = f" {BALANCED}." * unexplained + f" {REAL_MIX}." * any_balanced(records)
        yield from textwrap.wrap(_LEGEND + mix, WIDTH)
        yield ""


def conformance_lines(checks: Mapping[tuple[str, int], AdapterCheck]) -> Iterator[str]:
    for model, keys in groupby(sorted(checks), key=lambda key: key[0]):
        yield from wrapped(f"the adapter of {model}")
        found, rows = [checks[key] for key in keys], []
        for check, status, text in found:
            lines = textwrap.wrap(excerpt(text, 300), WIDTH - 2 - _CHECK - _STATUS)
            rows += list(zip_longest([""], [check], [str(status)], lines, fillvalue=""))
        yield from in_columns(rows, (2, _CHECK, _STATUS, 0))
        if {each.status for each in found if each.check in PROOFS} == {"unproven"}:
            yield from wrapped(f"  {NOT_PROVEN}")
        yield ""


def _note_lines(noted: Iterable[tuple[str, str]]) -> Iterator[str]:
    for sentence in said_once(noted):
        yield from wrapped(sentence)


def heading(card: ScorecardRecord) -> str:
    parts = [counted(card.decisions, "decision"), *weighting(card.effective_decisions)]
    if card.out_of_scope:
        parts.append(f"{card.out_of_scope:,} out of scope")
    if card.sampled_from:
        parts.append(f"a sample of {card.items:,} of {card.sampled_from:,} items")
    if majority := card.measures["majority_accuracy"]:
        parts.append(f"majority class {majority.value:.3f}")
    return f"{title(card.suite, card.condition)}: {', '.join(parts)}"


def _row_for_each_model(cards: Sequence[ScorecardRecord]) -> TableRecord:
    def cells(card: ScorecardRecord) -> Iterator[Cell]:
        yield from (card.model, *(card.measures[name] for name in _OF_MANY))
        # A threshold is of one question.
        only = card.thresholds[0] if len(card.thresholds) == 1 else None
        yield only.shown if only else None
        yield only.measures["coverage"] if only else None

    columns = ["model", *(str(MEASURES[name].short) for name in _OF_MANY), "threshold", "coverage"]
    return TableRecord(title="", columns=columns, rows=[list(cells(card)) for card in cards])


def _column_for_each_model(cards: Sequence[ScorecardRecord]) -> Iterator[str]:
    """With one model there is room for the parts to stand beside the whole."""
    names = [textwrap.wrap(printable(card.model), _COLUMN - 1) for card in cards]
    heads = [("", cells) for cells in zip_longest(*names, fillvalue="")]
    whole = _lines([*heads, *_of_the_whole(cards)], _LABEL)
    rest = [*_of_the_parts(cards), *_usage(cards)]
    if len(cards) > 1:
        yield from (*whole, *_lines(rest, _LABEL))
        return
    left = _LABEL + _COLUMN + 2
    parts = _lines(rest, WIDTH - left - _COLUMN)
    yield from in_columns(list(zip_longest(whole, parts, fillvalue="")), (left, 0))


def _lines(rows: Iterable[_Row], label_width: int) -> Iterator[str]:
    """A row that no model has a figure for is left out."""
    entries: list[str | tuple[str, ...]] = []
    for label, cells in (row for row in rows if set(row[1]) != {"-"}):
        indent = label[: len(label) - len(label.lstrip(" "))]
        room = label_width + _COLUMN * max(len(cells), 1)
        # A long label gets a line of its own, as two of them may begin alike.
        if width(label := indent + clipped(label, room - len(indent))) >= label_width or not cells:
            entries.append(label)
            label = ""
        entries += [(label, *cells)] if cells else []
    table = [each for each in entries if isinstance(each, tuple)]
    models = len(table[0]) - 1 if table else 0
    lines = iter(in_columns(table, (label_width, *[_COLUMN] * models)))
    return (each if isinstance(each, str) else next(lines) for each in entries)


def _of_the_whole(cards: Sequence[ScorecardRecord]) -> Iterator[_Row]:
    for name, measure in MEASURES.items():
        if measure.short:
            yield measure.short, _cells(cards, name)
        if name == "ece_floor":
            yield "  scaled", _cells((card.scaled for card in cards), "ece")
            raw = ((card.raw.measures["ece"], card.measures["ece"]) for card in cards)
            yield "  raw", [_interval(None if ece == shipped else ece) for ece, shipped in raw]
        if name == "traffic_ece":
            yield "  scaled", _cells((card.scaled for card in cards), name)


def _usage(cards: Sequence[ScorecardRecord]) -> Iterator[_Row]:
    for label, cell in (("p50, p95", _latency), ("tokens in/out", _tokens), ("per 1,000", _cost)):
        yield label, list(map(cell, cards))


def _of_the_parts(cards: Sequence[ScorecardRecord]) -> Iterator[_Row]:
    several = len(cards[0].questions) > 1
    indent = "  " if several else ""
    if many := is_brief(cards):
        yield "accuracy by question", ()
        for question in cards[0].questions:
            parts = [card.questions[question] for card in cards]
            yield f"  {question}", _cells(parts, "accuracy")
    for number, question in enumerate(() if many else cards[0].questions):
        parts = [card.questions[question] for card in cards]
        thresholds = [card.thresholds[number] for card in cards]
        if several:
            yield f"question {question}", ()
            for name in _OF_QUESTIONS:
                yield f"  {MEASURES[name].short}", _cells(parts, name)
        yield f"{indent}temperature", [_temperature(part) for part in parts]
        yield f"{indent}threshold", [each.shown for each in thresholds]
        yield f"{indent}coverage", _cells(thresholds, "coverage")

    # A generated suite's segments are its factors, which its own summary is about.
    for column, values in () if cards[0].computed_gold else cards[0].segments.items():
        yield f"accuracy by {column}", ()
        for value in list(values)[:_SEGMENTS_SHOWN]:
            segments = (card.segments[column][value] for card in cards)
            yield f"  {value or '(empty)'}", _cells(segments, "accuracy")


def _temperature(part: QuestionRecord) -> str:
    return "-" if part.temperature is None else f"{part.temperature:.2f}"


def _cells(owners: Iterable[Measured], measure: str) -> list[str]:
    return [_interval(each.measures.get(measure)) for each in owners]


def _interval(figure: Interval | None) -> str:
    if figure is None:
        return "-"
    value, low, high = (f"{end:.3f}"[:5] for end in (figure.value, figure.low, figure.high))
    return f"{value} [{low}, {high}]"


def _latency(card: ScorecardRecord) -> str:
    p50, p95 = card.usage.latency_p50, card.usage.latency_p95
    if p50 is None or p95 is None:
        return "-"
    if p95 >= 10:
        return f"{p50:,.1f}, {p95:,.1f} s"
    decimals = 1 if p50 < 0.01 else 0
    return f"{p50 * 1000:,.{decimals}f}, {p95 * 1000:,.{decimals}f} ms"


def _tokens(card: ScorecardRecord) -> str:
    counts = card.usage.input_tokens, card.usage.output_tokens
    if counts[0] is None:
        return "-"
    return " / ".join("-" if count is None else f"{count:,.0f}" for count in counts)


def _cost(card: ScorecardRecord) -> str:
    cost = card.usage.cost_per_thousand
    return dollars(cost) if cost else "-"
