"""The scorecard tables of the terminal summary, in 80 columns."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import groupby, zip_longest
from operator import getitem

from pytest_decisiongate.core.text import counted, dollars, shown_cut, title
from pytest_decisiongate.report.lines import (
    MOST_MODELS,
    WIDTH,
    Record,
    clipped,
    padded,
    width,
    wrapped,
)
from pytest_decisiongate.report.merging import said_once
from pytest_decisiongate.report.notes import essential_notes, is_brief, notes, notes_under_stress
from pytest_decisiongate.report.summaries import summaries_lines
from pytest_decisiongate.report.tables import table_lines

_LABEL, _COLUMN = 14, 22
# Each row's label and its path in a record.
_ROWS = {
    "accuracy": "measures.accuracy",
    "soft accuracy": "measures.soft_accuracy",
    "macro-F1": "measures.macro_f1",
    "ECE": "measures.ece",
    "  noise floor": "measures.ece_floor",
    "  scaled": "scaled.measures.ece",
    "  raw": "raw.measures.ece",
    "Brier": "measures.brier",
    "soft Brier": "measures.soft_brier",
    "log loss": "measures.log_loss",
    "soft KL": "measures.soft_kl",
    "RPS": "measures.rps",
    "soft RPS": "measures.soft_rps",
    "AURC": "measures.aurc",
    "AUROC": "measures.confidence_auroc",
    "OOS AUROC": "measures.out_of_scope_auroc",
    "false accept": "measures.false_acceptance",
    "false reject": "measures.false_rejection",
    "unanswered": "measures.unanswered_share",
}
_OF_MANY = {
    "accuracy": "accuracy",
    "ECE": "ece",
    "Brier": "brier",
    "false acc.": "false_acceptance",
}
_QUESTION_ROWS = ("accuracy", "ECE", "Brier")
_SEGMENTS_SHOWN = 8
_LEGEND = (
    "In brackets: 95% intervals. ECE: the gap between confidence and accuracy, beside a calibrated "
    "model's (noise floor) and after a held-out temperature (scaled). Brier, log loss, AURC: lower "
    "is better. AUROC: how well confidence tells right from wrong (OOS: in scope from out of "
    "scope); 0.5 is not at all."
)
_Row = tuple[str, Sequence[str]]
"""A label and a cell for each model. A heading has no cells."""


def result_lines(scorecards: Sequence[Record], summaries: Sequence[Record]) -> Iterator[str]:
    """A stress condition whose kind has a summary gets no table of its own."""
    covered = {(each["suite"], each["kind"], each["model"]) for each in summaries}
    tabled: list[Record] = []
    summarised: dict[str, dict[str, list[Record]]] = {}
    for card in scorecards:
        if (card["suite"], card["kind"], card["model"]) in covered:
            summarised.setdefault(card["suite"], {}).setdefault(card["model"], []).append(card)
        else:
            tabled.append(card)
    yield from scorecard_lines(tabled)
    for suite, by_model in summarised.items():
        noted = [(name, note) for name, of in by_model.items() for note in notes_under_stress(of)]
        if noted:
            yield from wrapped(f"{suite}, over its stress conditions")
            yield from _note_lines(noted)
            yield ""
    yield from summaries_lines(summaries)


def scorecard_lines(records: Sequence[Record]) -> Iterator[str]:
    """A table for each condition. `records` are sorted."""
    for _, group in groupby(records, key=lambda each: (each["suite"], each["condition"])):
        cards = list(group)
        yield from wrapped(_heading(cards[0]))
        if len(cards) > MOST_MODELS:
            yield from table_lines(_row_for_each_model(cards))
            yield from _note_lines((c["model"], n) for c in cards for n in essential_notes(c))
        else:
            yield from _column_for_each_model(cards)
            for card in cards:
                for note in notes(card):
                    yield from wrapped(f"{card['model']}: {note}")
        yield ""
    if records:
        yield from textwrap.wrap(_LEGEND, WIDTH)
        yield ""


def _note_lines(noted: Iterable[tuple[str, str]]) -> Iterator[str]:
    for sentence in said_once(noted):
        yield from wrapped(sentence)


def _heading(card: Record) -> str:
    parts = [counted(card["decisions"], "decision")]
    if card["out_of_scope"]:
        parts.append(f"{card['out_of_scope']:,} out of scope")
    if card["sampled_from"]:
        parts.append(f"a sample of {card['items']:,} of {card['sampled_from']:,} items")
    if majority := card["measures"]["majority_accuracy"]:
        parts.append(f"majority class {majority['value']:.3f}")
    return f"{title(card['suite'], card['condition'])}: {', '.join(parts)}"


def _row_for_each_model(cards: Sequence[Record]) -> Record:
    def cells(card: Record) -> Iterator[object]:
        yield from (card["model"], *(card["measures"][name] for name in _OF_MANY.values()))
        # A threshold is of one question.
        only = card["thresholds"][0] if len(card["thresholds"]) == 1 else None
        yield only and shown_cut(only["threshold"])
        yield only and only["measures"]["coverage"]

    columns = ["model", *_OF_MANY, "threshold", "coverage"]
    rows = [list(cells(card)) for card in cards]
    return {"columns": columns, "rows": rows, "decimals": 3, "heatmap": False}


def _column_for_each_model(cards: Sequence[Record]) -> Iterator[str]:
    """With one model there is room for the parts to stand beside the whole."""
    names = [textwrap.wrap(card["model"], _COLUMN - 1) for card in cards]
    heads = [("", cells) for cells in zip_longest(*names, fillvalue="")]
    whole = list(_lines([*heads, *_of_the_whole(cards)], _LABEL))
    rest = [*_of_the_parts(cards), *_usage(cards)]
    if len(cards) > 1:
        yield from (*whole, *_lines(rest, _LABEL))
        return
    left = _LABEL + _COLUMN + 2
    parts = _lines(rest, WIDTH - left - _COLUMN)
    for first, second in zip_longest(whole, parts, fillvalue=""):
        yield (padded(first, left) + second).rstrip()


def _lines(rows: Iterable[_Row], label_width: int) -> Iterator[str]:
    """A row that no model has a figure for is left out."""
    for label, cells in rows:
        indent = label[: len(label) - len(label.lstrip(" "))]
        room = label_width + _COLUMN * max(len(cells), 1)
        if set(cells) == {"-"}:
            continue
        # A long label gets a line of its own, as two of them may begin alike.
        if width(label := indent + clipped(label, room - len(indent))) >= label_width or not cells:
            yield label
            label = ""
        if cells:
            yield (
                padded(label, label_width) + "".join(padded(f"{c} ", _COLUMN) for c in cells)
            ).rstrip()


def _of_the_whole(cards: Sequence[Record]) -> Iterator[_Row]:
    for label, path in _ROWS.items():
        yield label, [_interval(card, path) for card in cards]


def _usage(cards: Sequence[Record]) -> Iterator[_Row]:
    for label, cell in (("p50, p95", _latency), ("tokens in/out", _tokens), ("per 1,000", _cost)):
        yield label, list(map(cell, cards))


def _of_the_parts(cards: Sequence[Record]) -> Iterator[_Row]:
    several = len(cards[0]["questions"]) > 1
    indent = "  " if several else ""
    if many := is_brief(cards):
        yield "accuracy by question", ()
        for question in cards[0]["questions"]:
            parts = [card["questions"][question] for card in cards]
            yield f"  {question}", [_interval(part, _ROWS["accuracy"]) for part in parts]
    for number, question in enumerate(() if many else cards[0]["questions"]):
        parts = [card["questions"][question] for card in cards]
        thresholds = [card["thresholds"][number] for card in cards]
        if several:
            yield f"question {question}", ()
            for label in _QUESTION_ROWS:
                yield f"  {label}", [_interval(part, _ROWS[label]) for part in parts]
        yield f"{indent}temperature", [_temperature(part) for part in parts]
        yield f"{indent}threshold", [shown_cut(each["threshold"]) for each in thresholds]
        yield f"{indent}coverage", [_interval(each, "measures.coverage") for each in thresholds]

    # A generated suite's segments are its factors, which its own summary is about.
    for column, values in () if cards[0]["computed_gold"] else cards[0]["segments"].items():
        yield f"accuracy by {column}", ()
        for value in list(values)[:_SEGMENTS_SHOWN]:
            parts = [card["segments"][column][value] for card in cards]
            yield f"  {value or '(empty)'}", [_interval(part, _ROWS["accuracy"]) for part in parts]


def _temperature(part: Record) -> str:
    return "-" if part["temperature"] is None else f"{part['temperature']:.2f}"


def _interval(record: Record, path: str) -> str:
    figure = reduce(getitem, path.split("."), record)
    if figure is None or (path.startswith("raw") and figure == record["measures"]["ece"]):
        return "-"
    value, low, high = (f"{figure[end]:.3f}"[:5] for end in ("value", "low", "high"))
    return f"{value} [{low}, {high}]"


def _latency(card: Record) -> str:
    p50, p95 = card["usage"]["latency_p50"], card["usage"]["latency_p95"]
    if p50 is None:
        return "-"
    if p95 >= 10:
        return f"{p50:,.1f}, {p95:,.1f} s"
    decimals = 1 if p50 < 0.01 else 0
    return f"{p50 * 1000:,.{decimals}f}, {p95 * 1000:,.{decimals}f} ms"


def _tokens(card: Record) -> str:
    counts = [card["usage"][name] for name in ("input_tokens", "output_tokens")]
    if counts[0] is None:
        return "-"
    return " / ".join("-" if count is None else f"{count:,.0f}" for count in counts)


def _cost(card: Record) -> str:
    cost = card["usage"]["cost_per_thousand"]
    return dollars(cost) if cost else "-"
