"""A sheet of a workbook, as lists of cells with the text that a person sees."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any
from zipfile import ZipFile

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import read_bytes, shown
from pytest_decisiongate.data.tables.grids import ROWS_ABOVE_HEADER, UNCALCULATED, Percent, likeness
from pytest_decisiongate.data.tables.paths import same_name
from pytest_decisiongate.data.tables.rows import Table

_LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].')


def workbook(table: Table) -> Iterator[list[str]]:
    content = read_bytes(table.path)
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            table.check_unpacked(sum(part.file_size for part in archive.infolist()))
        with closing(_load(content, values=True)) as book:
            sheet = _choose_sheet(book.worksheets, table)
            formulas = _formulas(content, sheet.title)
            for number, cells in enumerate(_cells(sheet), start=1):
                texts = list(map(_text, cells))
                # A formula that gave empty text has the type "str". One never run looks unused.
                if unsure := [n for n, cell in enumerate(cells) if _may_be_formula(cell)]:
                    places = next(places for row, places in formulas if row == number)
                    for place in places.intersection(unsure):
                        texts[place] = UNCALCULATED
                table.check_size(number, "".join(texts))
                yield texts
    except DecisionGateError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise DecisionGateError(
            f"{shown(table.path)} cannot be read as a workbook ({type(error).__name__}). "
            "Save it again as .xlsx, with no password."
        ) from None


def _load(content: bytes, *, values: bool) -> Any:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values)


def _may_be_formula(cell: Any) -> bool:
    return cell.value is None and cell.data_type != "str" and hasattr(cell, "coordinate")


def _formulas(content: bytes, title: str) -> Iterator[tuple[int, set[int]]]:
    """Their places in each row. openpyxl gives values or formulas, so this is a second reading."""
    with closing(_load(content, values=False)) as book:
        for number, cells in enumerate(_cells(book[title]), start=1):
            yield number, {place for place, cell in enumerate(cells) if cell.data_type == "f"}


def _choose_sheet(sheets: Sequence[Any], table: Table) -> Any:
    titles = [sheet.title for sheet in sheets]
    if table.sheet is not None:
        if named := [each for each in sheets if same_name(each.title) == same_name(table.sheet)]:
            return named[0]
        known = suggest(table.sheet, titles)
        raise DecisionGateError(f"{shown(table.path)} has no sheet {table.sheet!r}. {known}")

    def best_header(sheet: Any) -> tuple[int, int, int]:
        top = islice(_cells(sheet), ROWS_ABOVE_HEADER)
        rows = (list(map(_text, cells)) for cells in top)
        return max((likeness(cells, table) for cells in rows), default=(0, 0, 0))

    headers = dict(zip(titles, map(best_header, sheets), strict=True))
    best = max(headers, key=headers.__getitem__)
    if table.columns:
        fitting = [title for title in titles if headers[title][0] == len(table.columns)]
    else:
        fitting = [title for title in titles if headers[title][1] == headers[best][1] > 0]
    if len(fitting) > 1:
        raise DecisionGateError(
            f"{shown(table.path)} has these columns on several sheets: {fitting}. "
            "Name one as `sheet` in suite.toml, or with --sheet."
        )
    return sheets[titles.index(best)]


def _cells(sheet: Any) -> Iterator[Sequence[Any]]:
    # Some programs write a wrong size into the file, which would cut rows off.
    sheet.reset_dimensions()
    yield from sheet.iter_rows()


def _text(cell: Any) -> str:
    """What a person sees in the cell, as far as a label or a state depends on it."""
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) not in (int, float):
        return "" if value is None else str(value).upper() if type(value) is bool else str(value)
    text = str(int(value) if value == int(value) else value)
    if "%" in cell.number_format and "%" in _LITERAL_TEXT.sub("", cell.number_format):
        return Percent(text)
    is_padded = set(cell.number_format) == {"0"} and value == int(value)
    return text.zfill(len(cell.number_format)) if is_padded else text
