"""Tables whose rows are objects: JSON Lines, JSON and Parquet. Cells keep their types."""

import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes, shown
from pytest_decisiongate.data.tables.rows import MAX_DEPTH, Row, Table, same_name

_TOO_DEEP = f"JSON is nested more than {MAX_DEPTH} deep, the limit. Flatten it."


def json_lines(table: Table) -> Iterator[Row]:
    lines = io.StringIO(table.text(), newline=None).readlines()
    table.check_length(sum(not line.isspace() for line in lines))

    def objects() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(lines, start=1):
            table.check_size(number, line)
            if not line.isspace():
                yield number, _parse(table, line, number)

    return _rows(table, objects())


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


def _rows(table: Table, objects: Iterable[tuple[int, Any]]) -> Iterator[Row]:
    seen: dict[str, str] = {}
    for number, record in objects:
        if not isinstance(record, dict):
            raise table.error(number, "expected an object with a member for each column.")
        if _deeper_than(record, MAX_DEPTH):
            raise table.error(number, _TOO_DEEP)
        try:
            table.check_size(
                number, (text := json.dumps(record, ensure_ascii=False, allow_nan=False))
            )
            text.encode()
        except ValueError:
            problem = "it holds half a surrogate pair or an infinite number. Remove that."
            raise table.error(number, problem) from None
        names = {same_name(name): name for name in record}
        seen |= names
        cells = {
            column: record.get(column if column in record else names.get(same_name(column)))
            for column in (*table.columns, *table.optional)
        }
        if any(cell not in (None, "") for cell in cells.values()):
            yield Row(table, number, cells)
    if seen:
        table.places(list(seen.values()))


def _deeper_than(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    members = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_deeper_than(member, depth - 1) for member in members)
