"""What every reader of a table shares: the request, the rows, the limits and the errors."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.tables.paths import ABSENT, same_name, splits

MAX_ROWS = 1_000_000
MAX_ROW_BYTES = 4 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_DEPTH = 64
TOO_LONG = "it is over 4 MB, the limit for a row. Shorten or remove it."
CONFLICT = (
    "it is the marker of a git merge conflict. Keep the rows you want, and remove the markers."
)
CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7}) .*$", re.MULTILINE)
_ROWS_LISTED = 6
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s?(%?)")


@dataclass
class Damage:
    """The rows of a production log that could not be read, and were skipped."""

    count: int = 0
    first_rows: list[int] = field(default_factory=list)
    first_error: str = ""

    def add(self, number: int, error: DecisionGateError, lines: int) -> None:
        self.count += lines
        self.first_error = self.first_error or str(error)
        self.first_rows = sorted([*self.first_rows, number])[: _ROWS_LISTED + 1]


@dataclass(frozen=True)
class Table:
    """A file, and the columns to read from it.

    Their names match in any case or spacing, and may be dotted paths into a cell.
    """

    path: Path
    columns: Sequence[str]
    optional: Sequence[str] = ()
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    damage: Damage | None = None
    """Given for a production log, which has no limit on its rows and may have damaged ones."""
    replaces_bad_bytes: bool = False
    """For a file whose free text is only carried along."""
    notes: list[str] = field(default_factory=list)
    """What reading found that the user should know."""
    nested: set[str] = field(default_factory=set)
    """The columns that reading found inside another."""
    percentages: dict[str, list[int]] = field(default_factory=dict)
    """By column, the rows in which a workbook shows 0.15 as 15%."""

    @property
    def is_gzip(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def suffix(self) -> str:
        return (Path(self.path.stem) if self.is_gzip else self.path).suffix.lower()

    def places(self, header: Sequence[str]) -> dict[str, tuple[int, str]]:
        """Where each column is in the header, and its path in that cell, if it is there."""
        by_name: dict[str, list[int]] = {}
        for place, name in enumerate(header):
            by_name.setdefault(same_name(name), []).append(place)
        found = {}
        for column in (*self.columns, *self.optional):
            for name, path in splits(column):
                if places := by_name.get(same_name(name)):
                    if len(places) > 1:
                        problem = f"has two columns named {name!r}. Rename one."
                        raise DecisionGateError(f"{shown(self.path)} {problem}")
                    found[column] = places[0], path
                    break
        return found

    def no_column(self, column: str, names: Sequence[str], hint: str = "") -> DecisionGateError:
        known = suggest(column, [excerpt(name, 60) for name in names if name.strip()])
        return DecisionGateError(f"{shown(self.path)} has no column {column!r}. {known}{hint}")

    def check_unpacked(self, size: int) -> None:
        if size > MAX_UNPACKED_BYTES:
            raise DecisionGateError(
                f"{shown(self.path)} unpacks to more than 1 GB, the limit. Use a sample."
            )

    def check_length(self, rows: int) -> None:
        if rows > MAX_ROWS and not self.damage:
            raise DecisionGateError(
                f"{shown(self.path)} has more than {MAX_ROWS:,} rows, the limit. Use a sample."
            )

    def check_count(self, are_filled: Iterable[object], spare: int = 0) -> None:
        """Reads no further than it must. Empty lines may be twice as many as the rows."""
        lines = iter(are_filled)
        filled = islice(filter(None, islice(lines, 3 * MAX_ROWS + spare)), MAX_ROWS + spare + 1)
        self.check_length(sum(1 for _ in filled) - spare)
        for _ in lines:
            self.check_length(MAX_ROWS + 1)

    def check_size(self, number: int, row: str) -> None:
        if len(row) > MAX_ROW_BYTES // 4 and len(row.encode()) > MAX_ROW_BYTES:
            raise self.error(number, TOO_LONG)

    def reject(self, number: int, error: DecisionGateError, lines: int = 1) -> None:
        """Raises the `error`, unless this is a log, whose row the caller then skips."""
        if not self.damage:
            raise error from None
        self.damage.add(number, error, lines)

    def error(self, number: int, problem: str, column: str | None = None) -> DecisionGateError:
        where = f"{shown(self.path)}, row {number}" + (f", column {column!r}" if column else "")
        return DecisionGateError(f"{where}: {problem}")


@dataclass(slots=True)
class Row:
    table: Table
    number: int
    cells: dict[str, Any]
    """An optional column that the row lacks is left out."""

    def follow(self, column: str, value: Any) -> None:
        """Take what a dotted path led to."""
        if value is not ABSENT:
            self.cells[column] = value
            self.table.nested.add(column)
        elif column in self.table.columns:
            self.cells[column] = None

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
        if (value := as_number(text)) is not None and 0 <= value <= 1 + 1e-6:
            return min(abs(round(value, 15)), 1.0)
        problem = f"{excerpt(text, 40)!r} is not a probability. Write it as 0.75, 0,75 or 75%."
        raise self.error(column, problem)

    def error(self, column: str, problem: str) -> DecisionGateError:
        return self.table.error(self.number, problem, column)


def as_number(cell: Any) -> float | None:
    """A finite number, spelt as 0.75, 0,75 or 75%."""
    if not (match := _NUMBER.fullmatch(str(cell).strip())):
        return None
    value = float(match[1].replace(",", ".")) / (100 if match[2] else 1)
    return value if math.isfinite(value) else None


def row_list(numbers: Sequence[int]) -> str:
    listed = ", ".join(map(str, numbers[:_ROWS_LISTED])) + ", ..." * (len(numbers) > _ROWS_LISTED)
    return f"{'row' if len(numbers) == 1 else 'rows'} {listed}"
