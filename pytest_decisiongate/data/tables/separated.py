"""CSV and its kin, as lists of cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, dropwhile, islice
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.data.tables.grids import ROWS_ABOVE_HEADER
from pytest_decisiongate.data.tables.paths import same_name, splits
from pytest_decisiongate.data.tables.rows import (
    CONFLICT,
    CONFLICT_MARKER,
    MAX_ROW_BYTES,
    MAX_ROWS,
    TOO_LONG,
    Table,
    row_list,
)
from pytest_decisiongate.data.tables.source import UNREADABLE, BadLine, count_line_ends, lines

# Ties go to the earlier: a column's name holds a comma far more often than any of the others.
_DELIMITERS = "\t;|,"
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_HEADER_SAMPLED = 5000
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_LINE_END = re.compile(r"\r\n?|\n")
_STRAY_QUOTE = 'Quote the cell, and write " inside it as "".'


def separated(table: Table) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))
    line_ends, delimiter = 0 if table.damage else count_line_ends(table), _delimiter(table)
    is_plain = delimiter == "\t" and _quotes_are_text(table)

    def records() -> Iterator[list[str]]:
        if is_plain:
            return csv.reader(lines(table), delimiter=delimiter, quoting=csv.QUOTE_NONE)
        return csv.reader(lines(table), delimiter=delimiter, skipinitialspace=True, strict=True)

    if line_ends > MAX_ROWS + ROWS_ABOVE_HEADER:
        # Counting is many times quicker than building the rows, only to refuse them.
        with suppress(csv.Error, BadLine):
            table.check_count(map(any, records()), spare=ROWS_ABOVE_HEADER)
    return _checked(table, records(), delimiter)


def _checked(table: Table, records: Any, delimiter: str) -> Iterator[list[str]]:
    swallowing: dict[int, int] = {}
    for number in count(1):
        lines_before = records.line_num
        try:
            if (cells := _next_record(table, records, number)) is None:
                break
        except DecisionGateError as error:
            # A line that was cut inside quotes takes those up to the next quote with it.
            table.reject(number, error, max(records.line_num - lines_before, 1))
            cells = []
        joined = "".join(cells)
        if ("\n" in joined or "\r" in joined) and (rows := _rows_within(cells, delimiter)):
            swallowing[number] = rows
        yield cells
    if swallowing:
        table.notes.append(
            f"stray quotes may have joined {counted(sum(swallowing.values()), 'line')} into one "
            f"cell, in {row_list(list(swallowing))}. {_STRAY_QUOTE}"
        )


def _next_record(table: Table, records: Iterator[list[str]], number: int) -> list[str] | None:
    try:
        cells = next(records, None)
    except BadLine as problem:
        raise table.error(number, str(problem)) from None
    except csv.Error as error:
        open_quote = f"a quote is open or stray. {_STRAY_QUOTE}"
        raise table.error(number, TOO_LONG if "limit" in str(error) else open_quote) from None
    if UNREADABLE[0] in (joined := "".join(cells or ())):
        raise table.error(number, "it is too long, or cut off.")
    table.check_size(number, joined)
    if cells and len(cells) == 1 and CONFLICT_MARKER.fullmatch(joined):
        raise table.error(number, CONFLICT)
    return cells


def _rows_within(cells: list[str], delimiter: str) -> int:
    """The lines of a cell, if each would be a whole row but for the quotes around them."""
    for place, cell in enumerate(cells):
        found = [line.count(delimiter) for line in _LINE_END.split(cell) if line.strip()]
        whole = [len(cells) - 1 - place, *[len(cells) - 1] * (len(found) - 2), place]
        # In prose, a space or a line break follows each comma.
        if found == whole and re.search(rf"{re.escape(delimiter)}\S", cell):
            return len(found)
    return 0


def _delimiter(table: Table) -> str:
    if table.delimiter is not None:
        named = _DELIMITER_NAMES.get(table.delimiter.lower(), table.delimiter)
        if len(named) != 1 or named in '"\r\n':
            raise DecisionGateError(
                f"the `delimiter` cannot be {named!r}. Give one character, or comma, semicolon, "
                "space or tab."
            )
        return named
    header = _header_line(table)
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(_DELIMITERS, key=header.count, reverse=True)
    try:
        return sniffer.sniff(header, _DELIMITERS).delimiter
    except csv.Error:  # It has one column.
        return ","


def _header_line(table: Table) -> str:
    """The sniffer's sample. Free text, decimal commas and a title would all mislead it."""

    def fields(text: str) -> str:
        return "|" + "|".join(map(same_name, re.split(f'[{_DELIMITERS}"]', text))) + "|"

    def likeness(line: str) -> tuple[int, bool]:
        found = fields(line)
        named = sum(any(name in found for name in spellings) for spellings in columns)
        return named, any(each in line for each in _DELIMITERS)

    columns = [[fields(name) for name, _ in splits(c)] for c in (*table.columns, *table.optional)]
    top: list[str] = []
    with suppress(BadLine):  # Reading the rows reports it, with its number.
        for line in islice(lines(table), ROWS_ABOVE_HEADER):
            top.append(line[:_HEADER_SAMPLED].rstrip("\r\n"))
    return max(top, key=likeness, default="")


def _quotes_are_text(table: Table) -> bool:
    """Many programs write tab-separated rows with no quoting, and a quote then ends no cell."""
    widths, is_stray = set(), False
    with suppress(BadLine):
        top = islice(lines(table), 2 * MAX_ROWS)
        for line in filter(str.strip, dropwhile(lambda line: "\t" not in line, top)):
            widths.add(line.count("\t"))
            if '"' in line and not is_stray:
                cells = (cell.strip() for cell in line.split("\t"))
                is_stray = any(each[:1] == '"' and not _QUOTED.fullmatch(each) for each in cells)
    return is_stray and len(widths) == 1
