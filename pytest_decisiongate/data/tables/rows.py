"""What every reader of a table shares: the request, the rows, the limits and the errors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import read_bytes, shown
from pytest_decisiongate.core.text import excerpt

MAX_ROWS = 1_000_000
MAX_ROW_BYTES = 4 * 2**20
MAX_DEPTH = 64
_USUAL_ENCODINGS = ["utf-8", "windows-1252"]


@dataclass(frozen=True)
class Table:
    """A file, and the columns to read from it. Their names match in any case or spacing."""

    path: Path
    columns: Sequence[str]
    optional: Sequence[str] = ()
    encoding: str | None = None
    sheet: str | None = None
    notes: list[str] = field(default_factory=list)
    """What reading found that the user should know."""

    def text(self) -> str:
        # It tries a BOM and then these in order. A statistical guess can take UTF-8 for another.
        from bs4 import UnicodeDammit

        named = [self.encoding.lower().removesuffix("-sig")] if self.encoding else []
        decoded = UnicodeDammit(read_bytes(self.path), named, user_encodings=_USUAL_ENCODINGS)
        found = (decoded.original_encoding or "utf-8").lower()
        if not found.startswith(tuple(named or [*_USUAL_ENCODINGS, "utf-16"])):
            raise DecisionGateError(
                f"{shown(self.path)} is not text in {self.encoding or 'UTF-8 or Windows-1252'}. "
                "Save it as UTF-8, or name its `encoding`."
            )
        if found == "windows-1252" and not named:
            self.notes.append("not UTF-8, so read as Windows-1252; `encoding` names another")
        return (decoded.unicode_markup or "").removeprefix("\ufeff")

    def places(self, header: Sequence[str]) -> dict[str, int]:
        """Where each column is in the header. An optional one that is absent is left out."""
        found = {}
        for column in (*self.columns, *self.optional):
            places = [n for n, name in enumerate(header) if same_name(name) == same_name(column)]
            if len(places) > 1:
                problem = f"has two columns named {column!r}. Rename one."
                raise DecisionGateError(f"{shown(self.path)} {problem}")
            if places:
                found[column] = places[0]
            elif column in self.columns:
                known = suggest(column, [excerpt(name, 40) for name in header if name.strip()])
                raise DecisionGateError(f"{shown(self.path)} has no column {column!r}. {known}")
        return found

    def check_length(self, rows: int) -> None:
        if rows > MAX_ROWS:
            raise DecisionGateError(
                f"{shown(self.path)} has more than {MAX_ROWS:,} rows, the limit. Use a sample."
            )

    def check_size(self, number: int, row: str) -> None:
        if len(row) > MAX_ROW_BYTES // 4 and len(row.encode()) > MAX_ROW_BYTES:
            raise self.error(number, "it is over 4 MB, the limit for a row. Shorten or remove it.")

    def error(self, number: int, problem: str, column: str | None = None) -> DecisionGateError:
        where = f"{shown(self.path)}, row {number}" + (f", column {column!r}" if column else "")
        return DecisionGateError(f"{where}: {problem}")


@dataclass(slots=True)
class Row:
    table: Table
    number: int
    cells: dict[str, Any]
    """An optional column that the row lacks is left out."""

    def is_blank(self, column: str) -> bool:
        cell = self.cells.get(column)
        return cell is None or (isinstance(cell, str) and not cell.strip())

    def text(self, column: str) -> str:
        """A cell as text without stray spaces. An empty cell gives an empty string."""
        cell = self.cells.get(column, "")
        if isinstance(cell, str):
            return " ".join(cell.split())
        if isinstance(cell, dict | list):
            raise self.error(column, "expected one value, not a list or an object.")
        if isinstance(cell, bool):
            return str(cell).lower()
        return "" if cell is None else str(cell)

    def probability(self, column: str, cell: Any = ...) -> float:
        """The column's cell, or a part of it, spelt as 0.75, 0,75 or 75%."""
        text = self.text(column) if cell is ... else str(cell).strip()
        match = re.fullmatch(r"(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)? ?(%?)", text)
        if match:
            value = float(match[1].replace(",", ".") + (match[2] or "")) / (100 if match[3] else 1)
            if value <= 1 + 1e-6:
                return min(round(value, 15), 1.0)
        problem = f"{excerpt(text, 40)!r} is not a probability. Write it as 0.75, 0,75 or 75%."
        raise self.error(column, problem)

    def error(self, column: str, problem: str) -> DecisionGateError:
        return self.table.error(self.number, problem, column)


def same_name(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").split()).casefold()


def row_list(numbers: Sequence[int]) -> str:
    listed = ", ".join(map(str, numbers[:6])) + (", ..." if len(numbers) > 6 else "")
    return f"{'row' if len(numbers) == 1 else 'rows'} {listed}"
