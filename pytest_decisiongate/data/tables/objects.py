"""Tables whose rows are objects: JSON Lines, JSON and Parquet. Cells keep their types."""

import io
import json
import math
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic_core import from_json

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes, shown
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.data.tables.paths import inside, same_name, splits
from pytest_decisiongate.data.tables.rows import (
    CONFLICT,
    CONFLICT_MARKER,
    MAX_DEPTH,
    MAX_ROWS,
    MAX_UNPACKED_BYTES,
    Row,
    Table,
    row_list,
)
from pytest_decisiongate.data.tables.source import BadLine, count_line_ends, lines

_TOO_DEEP = f"JSON is nested more than {MAX_DEPTH} deep, the limit. Flatten it."
_UNWRITABLE = "it holds half a surrogate pair or an infinite number. Remove that."
_NO_OBJECT = "expected an object with a member for each column."
_OBJECTS_SAMPLED = 1000

Numbered = Iterator[tuple[int, Any]]


def json_lines(table: Table) -> Numbered:
    if not table.damage and count_line_ends(table) >= MAX_ROWS:
        with suppress(BadLine):
            table.check_count(map(str.strip, lines(table)))
    number = 0
    try:
        for number, line in enumerate(lines(table), start=1):
            try:
                table.check_size(number, line)
                if not line.isspace():
                    # Files that were joined each bring their byte-order mark.
                    yield number, _parse(table, line.removeprefix("\ufeff"), number)
            except DecisionGateError as error:
                table.reject(number, error)
    except BadLine as problem:
        raise table.error(number + 1, str(problem)) from None


def json_array(table: Table) -> Numbered:
    count_line_ends(table)
    read: list[str] = []
    try:
        for line in lines(table, limit=MAX_UNPACKED_BYTES):
            read.append(line)
    except BadLine as problem:
        raise DecisionGateError(f"{shown(table.path)}, line {len(read) + 1}: {problem}") from None
    text = "".join(read)
    _check_beginnings(table, text)
    objects = _unwrapped(_parse(table, text, None))
    if not isinstance(objects, list):
        raise DecisionGateError(
            f"{shown(table.path)} must hold one list, of an object for each row. From pandas, "
            'save it with to_json(orient="records").'
        )
    table.check_length(len(objects))
    return _measured(table, enumerate(objects, start=1))


def _unwrapped(document: Any) -> Any:
    """An API's export wraps its rows, as in {"data": [...]}."""
    if not isinstance(document, dict):
        return document
    lists = [each for each in document.values() if isinstance(each, list) and each]
    return lists[0] if len(lists) == 1 else None


def _check_beginnings(table: Table, text: str) -> None:
    """Parsing ten times too many rows, only to refuse them, would take gigabytes."""
    if (braces := text.count("{")) <= 2 * MAX_ROWS:
        return
    end = len(text) // braces * 2 * MAX_ROWS
    with suppress(ValueError):
        while end < len(text) // 2:
            if isinstance(rows := _unwrapped(from_json(text[:end], allow_partial=True)), list):
                table.check_length(len(rows))
            end *= 2


def parquet(table: Table) -> Numbered:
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
            wanted = list({names[place] for place, _ in table.places(names).values()})
            # Every name, for `members` and for the advice on a column that is missing.
            unread = dict.fromkeys(names)
            for batch in file.iter_batches(batch_size=8192, columns=wanted):
                # Through JSON, so that dates and decimals become text and NaN is missing.
                text = json.dumps(batch.to_pylist(maps_as_pydicts="lossy"), default=_as_text)
                yield from (unread | each for each in _parse(table, text, None))
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DecisionGateError(
                f"{shown(table.path)} cannot be read as Parquet: {error}"
            ) from None

    return _measured(table, enumerate(objects(), start=1))


def _measured(table: Table, objects: Numbered) -> Numbered:
    for number, record in objects:
        table.check_size(number, json.dumps(record, ensure_ascii=False))
        yield number, record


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
        if marker := CONFLICT_MARKER.search(text):
            line = text.count("\n", 0, marker.start()) + 1
            where += "" if number else f", line {line}"
            raise DecisionGateError(f"{where}: {CONFLICT}") from None
        hint = " A file with one object a line must end in .jsonl, and one with a list in .json."
        raise DecisionGateError(f"{where}: not valid JSON ({error}).{hint}") from None


def members(objects: Numbered) -> list[str]:
    top = (each for _, each in islice(objects, _OBJECTS_SAMPLED) if isinstance(each, dict))
    return list(dict.fromkeys(name for record in top for name in record))


def rows(table: Table, objects: Numbered) -> Iterator[Row]:
    seen, present, blank = dict[str, Any](), set[str](), dict.fromkeys(table.columns)
    others = array("I")

    @lru_cache(maxsize=256)
    def places(*members: str) -> list[tuple[str, str, str]]:
        """Each column that these members could hold, with its member and its path in that."""
        names = {same_name(name): name for name in members}
        found = []
        for column in (*table.columns, *table.optional):
            for name, path in splits(column):
                if same_name(name) in names:
                    found.append(
                        (column, name if name in members else names[same_name(name)], path)
                    )
                    break
        present.update(column for column, _, path in found if not path)
        seen.update({name: record[name] for name in members if seen.get(name) is None})
        return found

    for number, record in objects:
        if not isinstance(record, dict):
            table.reject(number, table.error(number, _NO_OBJECT))
            continue
        # Of a log, only the few lines that are drawn into a sample are written again.
        if not table.damage and (problem := _problem(record, MAX_DEPTH)):
            raise table.error(number, problem)
        row = Row(table, number, blank.copy())
        for column, member, path in (found := places(*record)):
            if path:
                row.follow(column, inside(record[member], path))
            else:
                row.cells[column] = record[member]
        if any(cells := row.cells.values()) or any(cell not in (None, "") for cell in cells):
            yield row
        elif record and (not found or any(path and record[member] for _, member, path in found)):
            others.append(number)
    if seen and (missing := [each for each in table.columns if each not in present | table.nested]):
        raise table.no_column(missing[0], list(_paths(seen, missing[0].count(".") + 1)))
    if others:
        table.notes.append(
            f"skipped {counted(len(others), 'row')} with none of the expected keys, such as "
            f"{next(iter(table.columns or table.optional))!r}: {row_list(others)}"
        )


def _paths(record: dict[str, Any], depth: int) -> Iterator[str]:
    for name, value in record.items():
        yield name
        if depth and isinstance(value, dict):
            yield from (f"{name}.{path}" for path in _paths(value, depth - 1))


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
