"""Reads named columns from a file of rows, as people and spreadsheets save it."""

from collections.abc import Callable, Iterator
from itertools import islice

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.data.tables import grids, objects
from pytest_decisiongate.data.tables.rows import MAX_ROWS, Row, Table

_READERS: dict[str, Callable[[Table], Iterator[Row]]] = {
    ".csv": grids.separated,
    ".tsv": grids.separated,
    ".txt": grids.separated,
    ".xlsx": grids.workbook,
    ".xlsm": grids.workbook,
    ".jsonl": objects.json_lines,
    ".ndjson": objects.json_lines,
    ".json": objects.json_array,
    ".parquet": objects.parquet,
}


def read_table(table: Table) -> list[Row]:
    """The rows that are not empty."""
    suffix = table.path.suffix.lower()
    if suffix not in _READERS:
        raise DecisionGateError(
            f"cannot read {shown(table.path)}: save it as one of {', '.join(_READERS)}."
        )
    rows = list(islice(_READERS[suffix](table), MAX_ROWS + 1))
    table.check_length(len(rows))
    if not rows:
        raise DecisionGateError(f"{shown(table.path)} has no rows.")
    return rows
