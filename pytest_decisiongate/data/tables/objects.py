"""Tables whose rows are objects: JSON Lines, JSON and Parquet. Cells keep their types."""

import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes, shown
from pytest_decisiongate.data.tables.rows import MAX_DEPTH, Row, Table, same_name

_TOO_DEEP = f"JSON is nested more than {MAX_DEPTH} deep, the limit. Flatten it."
_UNWRITABLE = "it holds half a surrogate pair or an infinite number. Remove that."


def json_lines(table: Table) -> Iterator[Row]:
    lines = re.findall(r".*\n|.+", table.text().replace("\r\n", "\n").replace("\r", "\n"))
    table.check_length(len(lines) - sum(map(str.isspace, lines)))

    def objects() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(lines, start=1):
            table.check_size(number, line)
            if not line.isspace():
                yield number, _parse(table, line, number)

    return _rows(table, objects(), measured=True)


def json_array(table: Table) -> Iterator[Row]:
    objects = _parse(table, table.text(), None)
    if isinstance(objects, dict):  # An API's export wraps its rows, as in {"data": [...]}.
        lists = [each for each in objects.values() if isinstance(each, list) and each]
        objects = lists[0] if len(lists) == 1 else None
    if not isinstance(objects, list):
        raise DecisionGateError(
            f"{shown(table.path)} must hold one list, of an object for each row."
        )
    table.check_length(len(objects))
    return _rows(table, enumerate(objects, start=1))


def parquet(table: Table) -> Iterator[Row]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise DecisionGateError(
            f"reading {shown(table.path)} needs pyarrow. Run: python -m pip install pyarrow"
        ) from None

    def objects() -> Iterator[Any]:
        try:
            file = ParquetFile(io.BytesIO(read_bytes(table.path)))
            table.check_length(file.metadata.num_rows)
            names = file.schema_arrow.names
            wanted = list({names[place] for place in table.places(names).values()})
            for batch in file.iter_batches(columns=wanted):
                # Through JSON, so that dates and decimals become text and NaN is missing.
                text = json.dumps(batch.to_pylist(maps_as_pydicts="lossy"), default=_as_text)
                yield from _parse(table, text, None)
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DecisionGateError(
                f"{shown(table.path)} cannot be read as Parquet: {error}"
            ) from None

    return _rows(table, enumerate(objects(), start=1))


def _as_text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _parse(table: Table, text: str, number: int | None) -> Any:
    try:  # Several times quicker, but it refuses NaN, deep nesting and broken Unicode.
        return from_json(text, allow_inf_nan=False, cache_strings="keys")
    except (ValueError, TypeError):
        where = shown(table.path) + (f", row {number}" if number else "")

    def missing(constant: str) -> None:
        """Data frames write a missing value as NaN, and JSON has no way to send an infinity."""
        if (note := f"read {constant} as a missing value") not in table.notes:
            table.notes.append(note)

    try:
        return json.loads(text, parse_constant=missing)
    except RecursionError:
        raise DecisionGateError(f"{where}: {_TOO_DEEP}") from None
    except ValueError as error:
        hint = " A file with one object a line must end in .jsonl, and one with a list in .json."
        raise DecisionGateError(f"{where}: not valid JSON ({error}).{hint}") from None


def _rows(
    table: Table, objects: Iterable[tuple[int, Any]], measured: bool = False
) -> Iterator[Row]:
    seen, blank = dict[str, str](), dict.fromkeys(table.columns)

    @lru_cache(maxsize=256)
    def members_of_columns(*members: str) -> list[tuple[str, str]]:
        names = {same_name(name): name for name in members}
        seen.update(names)
        return [
            (column, column if column in members else names[same_name(column)])
            for column in (*table.columns, *table.optional)
            if same_name(column) in names
        ]

    for number, record in objects:
        if not isinstance(record, dict):
            raise table.error(number, "expected an object with a member for each column.")
        if problem := _problem(record, MAX_DEPTH):
            raise table.error(number, problem)
        if not measured:  # As a line is, before it is parsed.
            table.check_size(number, json.dumps(record, ensure_ascii=False))
        cells = {column: record[member] for column, member in members_of_columns(*record)}
        if any(cell not in (None, "") for cell in cells.values()):
            yield Row(table, number, blank | cells)
    if seen:
        table.places(list(seen.values()))


def _problem(value: Any, depth: int) -> str | None:
    """Why a parsed list or object could not be written as JSON again, if it could not."""
    if not depth:
        return _TOO_DEEP
    for member in ("".join(value), *value.values()) if type(value) is dict else value:
        if type(member) is float:
            if math.isinf(member):
                return _UNWRITABLE
        elif type(member) is str:
            if not member.isascii() and re.search("[\ud800-\udfff]", member):
                return _UNWRITABLE
        elif type(member) in (dict, list) and (problem := _problem(member, depth - 1)):
            return problem
    return None
