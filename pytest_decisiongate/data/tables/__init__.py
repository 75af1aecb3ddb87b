"""Reads named columns from a file of rows, as people and spreadsheets save it."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.data.tables import grids, objects
from pytest_decisiongate.data.tables.rows import MAX_ROWS, Row, Table
from pytest_decisiongate.data.tables.separated import separated
from pytest_decisiongate.data.tables.workbooks import workbook

_GRIDS = {
    ".csv": separated,
    ".tsv": separated,
    ".txt": separated,
    ".xlsx": workbook,
    ".xlsm": workbook,
}
_OBJECTS = {
    ".jsonl": objects.json_lines,
    ".ndjson": objects.json_lines,
    ".json": objects.json_array,
    ".parquet": objects.parquet,
}
_PACKED_ALREADY = (".xlsx", ".xlsm", ".parquet")


def read_table(table: Table) -> list[Row]:
    return list(stream_rows(table))


def stream_rows(table: Table) -> Iterator[Row]:
    """The rows that are not empty, one at a time. The table's notes are whole after the last."""
    if (suffix := _suffix(table)) in _GRIDS:
        rows = grids.rows(table, _GRIDS[suffix](table))
    else:
        rows = objects.rows(table, _OBJECTS[suffix](table))
    if (first := next(rows, None)) is None:
        why = table.damage and table.damage.first_error
        raise DecisionGateError(why or f"{shown(table.path)} has no rows.")
    yield first
    yield from rows if table.damage else islice(rows, MAX_ROWS - 1)
    if next(rows, None):
        table.check_length(MAX_ROWS + 1)


def column_names(table: Table) -> list[str]:
    """As the file spells them. The table's own columns, if it has any, help to find the header."""
    if (suffix := _suffix(table)) in _GRIDS:
        names = grids.header(table, _GRIDS[suffix](table))[0]
    else:
        names = objects.members(_OBJECTS[suffix](table))
    return [name.strip() for name in names if name.strip()]


def is_a_table(path: Path) -> bool:
    """By its name. A text file beside some sheets is more likely a note."""
    return Table(path, ()).suffix in (_GRIDS | _OBJECTS).keys() - {".txt"}


def _suffix(table: Table) -> str:
    if table.suffix not in _GRIDS | _OBJECTS or (table.is_gzip and table.suffix in _PACKED_ALREADY):
        raise DecisionGateError(
            f"cannot read {shown(table.path)}: save it as one of {', '.join(_GRIDS | _OBJECTS)}. "
            "A text file may also end in .gz."
        )
    return table.suffix
