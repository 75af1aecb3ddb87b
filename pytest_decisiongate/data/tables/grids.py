"""Tables with a header row somewhere near the top: separated text and workbooks. Cells are text."""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import dropwhile, islice
from operator import eq
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import read_bytes, shown
from pytest_decisiongate.data.tables.rows import MAX_ROWS, Row, Table, row_list, same_name

_ROWS_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_FORMULA_ERRORS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"}


def separated(table: Table) -> Iterator[Row]:
    text = table.text()
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="")

    def records(separator: str, *, strict: bool) -> Iterator[list[str]]:
        lines.seek(0)
        if strict and separator == "\t" and _quotes_are_text(text):
            return csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE)
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    def checked(separator: str) -> Iterator[list[str]]:
        count = 0
        try:
            for cells in records(separator, strict=True):
                count += 1
                yield cells
        except csv.Error:
            problem = 'a quote is open or stray. Quote the cell, and write " inside it as "".'
            raise table.error(count + 1, problem) from None

    separator = max(_SEPARATORS, key=lambda each: _best_header(records(each, strict=False), table))
    if text.count("\n") > MAX_ROWS + _ROWS_ABOVE_HEADER:
        # Counting is many times quicker than building the rows, only to refuse them.
        table.check_length(sum(map(any, checked(separator))) - _ROWS_ABOVE_HEADER)
    return _below_header(table, checked(separator))


def _quotes_are_text(text: str) -> bool:
    """Many programs write tab-separated rows with no quoting, and a quote then ends no cell."""
    lines = [line for line in re.split(r"\r\n?|\n", text) if line.strip()]
    rows = [line.split("\t") for line in dropwhile(lambda line: "\t" not in line, lines)]
    quoted = (cell.strip() for cells in rows for cell in cells if cell.lstrip().startswith('"'))
    return len(set(map(len, rows))) == 1 and not all(map(_QUOTED.fullmatch, quoted))


def workbook(table: Table) -> Iterator[Row]:
    import openpyxl

    content = io.BytesIO(read_bytes(table.path))
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
        with closing(book):
            yield from _below_header(table, _sheet_records(_choose_sheet(book.worksheets, table)))
    except DecisionGateError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise DecisionGateError(
            f"{shown(table.path)} cannot be read as a workbook ({type(error).__name__}). "
            "Save it again as .xlsx, with no password."
        ) from None


def _choose_sheet(sheets: Sequence[Any], table: Table) -> Any:
    titles = [sheet.title for sheet in sheets]
    if table.sheet is not None:
        if named := [each for each in sheets if same_name(each.title) == same_name(table.sheet)]:
            return named[0]
        known = suggest(table.sheet, titles)
        raise DecisionGateError(f"{shown(table.path)} has no sheet {table.sheet!r}. {known}")
    likeness = [_best_header(_sheet_records(sheet), table) for sheet in sheets]
    fitting = [
        title for title, (n, _) in zip(titles, likeness, strict=True) if n == len(table.columns)
    ]
    if len(fitting) > 1:
        raise DecisionGateError(
            f"{shown(table.path)} has these columns on several sheets: {fitting}. "
            "Name one as `sheet` in suite.toml, or with --sheet."
        )
    return sheets[likeness.index(max(likeness))]


def _sheet_records(sheet: Any) -> Iterator[list[str]]:
    # Some programs write a wrong size into the file, which would cut rows off.
    sheet.reset_dimensions()
    return ([_cell_text(cell) for cell in row] for row in sheet.iter_rows())


def _cell_text(cell: Any) -> str:
    """What a person sees in the cell, as far as a label or a state depends on it."""
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) in (int, float) and value == int(value):
        padded = set(cell.number_format) == {"0"}
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    return "" if value is None else str(value).upper() if isinstance(value, bool) else str(value)


def _best_header(records: Iterator[list[str]], table: Table) -> tuple[int, int]:
    top = islice(records, _ROWS_ABOVE_HEADER)
    return max((_likeness(cells, table) for cells in top), default=(0, 0))


def _likeness(cells: Sequence[str], table: Table) -> tuple[int, int]:
    """How much a row looks like the header: the columns that it names, then its width."""
    names = {same_name(cell) for cell in cells} - {""}
    return sum(same_name(column) in names for column in table.columns), len(names)


def _below_header(table: Table, records: Iterator[list[str]]) -> Iterator[Row]:
    above: list[list[str]] = []
    for header in islice(records, _ROWS_ABOVE_HEADER):
        above.append(header)
        if _likeness(header, table)[0] == len(table.columns):
            break
    if not any(map(any, above)):
        return
    header = max(above, key=lambda cells: _likeness(cells, table))
    places = table.places(header).items()
    # An index column has no name and comes first; unnamed columns at the end must stay empty.
    width = max(n + 1 for n, name in enumerate(header) if name.strip())
    is_text = table.path.suffix.lower() not in (".xlsx", ".xlsm")
    names, short = list(map(same_name, header)), []
    for number, cells in enumerate(records, start=len(above) + 1):
        joined = "".join(cells)
        is_header = len(cells) == len(names) and all(map(eq, map(same_name, cells), names))
        if is_header or not joined.strip():
            continue
        if is_text and len(cells) > width and any(map(str.strip, cells[width:])):
            problem = (
                f"it has more cells than the header's {width}. "
                "Put a cell that holds the separator in quotes, or name the extra column."
            )
            raise table.error(number, problem)
        table.check_size(number, joined)
        if len(cells) < width:
            short += [number] if is_text else []
            cells += [""] * (width - len(cells))
        row = Row(table, number, {column: cells[place] for column, place in places})
        for column in table.columns:
            if row.cells[column] in _FORMULA_ERRORS:
                raise row.error(column, f"{row.cells[column]} is a formula's error. Mend the cell.")
        yield row
    if short:
        cause = "as after a line break that is not in quotes"
        table.notes.append(f"fewer cells than the header, {cause}: {row_list(short)}")
