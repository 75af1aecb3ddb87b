"""What a model already said: an export, a log of System One answers, or a table of picks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat

from pytest_decisiongate.backends.recorded_lines import LineReader
from pytest_decisiongate.backends.wire import amount
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply, Request, is_list_of_parts
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.files import check_format, shown
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.memory import no_collection
from pytest_decisiongate.core.secrets import redacted_excerpt, redacted_version
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data.definition import Definition
from pytest_decisiongate.data.labels import tidy
from pytest_decisiongate.data.tables import read_table
from pytest_decisiongate.data.tables.rows import Row, Table

FORMAT = 1
_DETAILS = ("version", "model", "usage", "seconds", "latency_ms", "truncated", "dropped")
_MEMBERS = (
    *("format", "suite", "condition", "request", "question", "answers", "answer", "unanswered"),
    *("error", *_DETAILS),
)


@dataclass
class Recording:
    """One condition's answers, by item id."""

    answers: dict[str, Answer]
    unverified: int
    """The items whose lines have no request digest."""
    unmatched: int
    """The lines whose ids are no item's."""


@dataclass(kw_only=True)
class Recorded:
    """What a model already said, from a file.

    The settings after `model`, the file, name its columns.
    """

    model: str
    id: str = "id"
    predicted: str = "predicted"
    confidence: str = "confidence"
    encoding: str | None = None
    sheet: str | None = None
    price: NonNegativeFloat | None = None
    served_temperature: PositiveFloat | None = None

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        raise Outage("a recording is looked up by item id, so a fixture cannot wrap it.")

    @no_collection()
    def recording(
        self, suite: str, condition: str, items: Sequence[Item], definition: Definition
    ) -> Recording:
        file = shown(Path(self.model))
        rows = [
            row
            for row in self._rows
            if row.text("suite") in ("", suite) and (row.text("condition") or "base") == condition
        ]
        if not rows:
            raise Unsupported(
                f"no line of {file} has the `suite` and `condition` {suite}/{condition}"
            )
        by_id: dict[str, list[Row]] = {item.id: [] for item in items}
        strays: list[Row] = []
        for row in rows:
            by_id.get(tidy(row.text(self.id)), strays).append(row)
        _check_digests(items, by_id, strays)
        if len(strays) == len(rows):
            raise DecisionGateError(
                f"no id in {file}, such as {excerpt(rows[0].text(self.id), 40)!r}, is an id of "
                f"suite {suite!r}, such as {excerpt(items[0].id, 40)!r}. Set `id` in suite.toml to "
                "the column that the log uses, and freeze the suite again."
            )
        lines = LineReader(items, rows, definition, self.predicted, self.confidence)
        return Recording(
            answers={item.id: self._answer(item, by_id[item.id], lines) for item in items},
            unverified=sum(not all(map(_digest, each)) for each in by_id.values()),
            unmatched=len(strays),
        )

    def close(self) -> None:
        vars(self).pop("_rows", None)

    @cached_property
    def _rows(self) -> list[Row]:
        optional = (*_MEMBERS, self.predicted, self.confidence)
        rows = read_table(Table(Path(self.model), [self.id], optional, self.encoding, self.sheet))
        for row in rows:
            if isinstance(number := row.cells.get("format"), int):
                check_format(Path(self.model), number, FORMAT)
        said = ("answers", "answer", "unanswered", self.predicted)
        if all(row.is_blank(column) for row in rows for column in said):
            raise DecisionGateError(
                f"{shown(Path(self.model))} has neither `answers` nor a column {self.predicted!r}. "
                "Name its columns in the spec: recorded:FILE,predicted=COLUMN,confidence=COLUMN"
            )
        return rows

    def _answer(self, item: Item, rows: Sequence[Row], lines: LineReader) -> Answer:
        said: dict[str, Any] = {}
        for row in rows:
            for name, value in lines.said(row, item).items():
                if said.setdefault(name, value) != value:
                    raise row.error(
                        self.id,
                        f"an earlier row has another answer to question {name!r} of item "
                        f"{excerpt(item.id, 40)!r}. Keep one of them.",
                    )
        unanswered = {
            name: said[name] if name in said else _why_missing(rows)
            for name in item.questions
            if isinstance(said.get(name, ""), str)
        }
        details = {} if all(r.cells.keys().isdisjoint(_DETAILS) for r in rows) else _details(rows)
        return Answer.read(Reply(said, unanswered, **details).priced(self.price), item.questions)


def _why_missing(rows: Sequence[Row]) -> str:
    if reasons := [each for row in rows if (each := row.cells.get("error"))]:
        return f"refused: {redacted_excerpt(str(reasons[0]), 300)}"
    return "no answer in its line" if rows else "not in the recording"


def _details(rows: Sequence[Row]) -> dict[str, Any]:
    """Lines that repeat the same figures were one request. Those that differ are added up."""
    requests = dict.fromkeys(map(_usage, rows))
    tokens_in, tokens_out, cost, seconds = map(_total, zip(*requests, strict=True))
    version = redacted_version(rows[-1].text("version") or rows[-1].text("model"))
    return {
        "version": excerpt(version, 200) or None,
        "input_tokens": None if tokens_in is None else round(tokens_in),
        "output_tokens": None if tokens_out is None else round(tokens_out),
        "cost": cost,
        "seconds": seconds,
        "truncated": _parts(rows, "truncated"),
        "dropped": _parts(rows, "dropped"),
    }


def _usage(row: Row) -> tuple[float | None, ...]:
    usage = each if isinstance(each := row.cells.get("usage"), dict) else {}
    billed = (amount(usage.get(name)) for name in ("input_tokens", "output_tokens", "cost"))
    seconds, milliseconds = (amount(row.cells.get(name)) for name in ("seconds", "latency_ms"))
    return *billed, seconds if milliseconds is None else milliseconds / 1000


def _total(amounts: Sequence[float | None]) -> float | None:
    known = [each for each in amounts if each is not None]
    return amount(sum(known)) if known else None


def _parts(rows: Sequence[Row], member: str) -> dict[str, Sequence[str]]:
    """A log may have a column of this name for something else."""
    cells = [cell for row in rows if isinstance(cell := row.cells.get(member), dict)]
    return {q: parts for cell in cells for q, parts in cell.items() if is_list_of_parts(parts)}


def _digest(row: Row) -> str | None:
    """A log may have a column named `request` for something else."""
    cell = row.cells.get("request")
    return cell if isinstance(cell, str) and re.fullmatch("[0-9a-f]{32}", cell) else None


def _check_digests(
    items: Sequence[Item], by_id: Mapping[str, Sequence[Row]], strays: Sequence[Row]
) -> None:
    stale = [
        row
        for item in items
        for row in by_id[item.id]
        if (digest := _digest(row)) and digest != item.request.digest()
    ]
    # Where ids come from the state, an edited state shows as a line with no item and the reverse.
    if not all(by_id.values()):
        stale += filter(_digest, strays)
    if stale:
        raise stale[0].error(
            "request",
            f"this answers another request than the suite now makes ({counted(len(stale), 'line')} "
            "in all): a state, a question or which questions a row has was edited. Ask the model "
            "again, then run `decisiongate export`.",
        )
