"""Writes a new CSV or xlsx sheet for a person to fill in. Every cell is text, and no formula."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.data.tables.formulas import guarded

_LONGEST_CELL = 32_767
"""Excel's limit. It breaks a longer cell of a CSV file across rows."""
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Heading(NamedTuple):
    name: str
    width: int = 16
    choices: Sequence[str] = ()
    """A workbook offers them as a drop-down, and takes anything else that is typed."""


def require_new(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise DecisionGateError(f"cannot write {shown(path)}: name a .csv or an .xlsx file.")
    if os.path.lexists(path):
        raise DecisionGateError(
            f"{shown(path)} exists already, and may hold somebody's work. Name a new file."
        )


def write_sheet(path: Path, headings: Sequence[Heading], rows: Iterable[Sequence[str]]) -> None:
    require_new(path)
    cells = [[each.name for each in headings], *([_fitting(n) for n in row] for row in rows)]
    content = _csv(cells) if path.suffix.lower() == ".csv" else _workbook(headings, cells)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise DecisionGateError(f"cannot write {shown(path)}: {error.strerror}.") from None


def _fitting(text: str) -> str:
    text = text.encode(errors="backslashreplace").decode()  # A log may have half a surrogate pair.
    return text if len(text) < _LONGEST_CELL else f"{text[: _LONGEST_CELL - 10]} [cut]"


def _csv(rows: Iterable[Sequence[str]]) -> bytes:
    """Every cell is quoted, or an Excel that splits at semicolons would start a cell at each."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(guarded, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _workbook(headings: Sequence[Heading], rows: Sequence[Sequence[str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet, lists = book.worksheets[0], book.create_sheet("choices")
    sheet.title, sheet.freeze_panes, lists.sheet_state = "rows", "A2", "hidden"
    wrapped = Alignment(wrap_text=True, vertical="top")
    for column, heading in enumerate(headings, start=1):
        sheet.column_dimensions[letter := get_column_letter(column)].width = heading.width
        for number, row in enumerate(rows, start=1):
            _text_cell(sheet, number, column, row[column - 1]).alignment = wrapped
        sheet.cell(1, column).font = Font(bold=True)
        for number, choice in enumerate(heading.choices, start=1):
            _text_cell(lists, number, column, choice)
        if heading.choices:
            source = f"choices!${letter}$1:${letter}${len(heading.choices)}"
            sheet.add_data_validation(offer := DataValidation("list", source, allow_blank=True))
            offer.add(f"{letter}2:{letter}{len(rows)}")
    book.save(content := io.BytesIO())
    return content.getvalue()


def _text_cell(sheet: Any, row: int, column: int, text: str) -> Any:
    cell = sheet.cell(row, column, _NOT_IN_XML.sub(lambda n: f"_x{ord(n[0]):04X}_", text) or None)
    cell.number_format = "@"
    if text:
        cell.data_type = "s"
    return cell
