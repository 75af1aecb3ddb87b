"""Rows from lists of cells, with a header somewhere near the top. Cells are text."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import eq

from pytest_decisiongate.core.text import counted
from pytest_decisiongate.data.tables.formulas import DRAW, DRAW_COLUMN, unguarded
from pytest_decisiongate.data.tables.paths import inside, same_name, splits
from pytest_decisiongate.data.tables.rows import Row, Table, row_list

ROWS_ABOVE_HEADER = 50
UNCALCULATED = "=\0"
"""Stands for a formula with no stored value. A workbook's text cannot hold this."""
_FORMULA_ERRORS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"}
_RECALCULATE = "Open the workbook in a spreadsheet program and save it."


class Percent(str):
    """A number that a workbook shows as a percentage."""


def likeness(cells: Sequence[str], table: Table) -> tuple[int, int, int]:
    """How much a row looks like the header: its required and optional columns, and its width."""
    names = {same_name(cell) for cell in cells} - {""}

    def named(columns: Sequence[str]) -> int:
        return sum(any(same_name(name) in names for name, _ in splits(each)) for each in columns)

    # pandas and R leave their index column without a name.
    blank = [not cell.strip() for cell in cells]
    has_an_index = len(names) > 1 and (blank[0] or sum(blank) == 1)
    return named(table.columns), named(table.optional), len(names) + has_an_index


def header(
    table: Table, records: Iterator[list[str]]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """Its cells, and the numbered records below it."""
    top: list[list[str]] = []
    for cells in islice(records, ROWS_ABOVE_HEADER):
        top.append(cells)
        if likeness(cells, table)[0] == len(table.columns) > 0:
            break
    place = max(range(len(top)), key=lambda place: likeness(top[place], table), default=0)
    below = enumerate(chain(top[place + 1 :], records), start=place + 2)
    return top[place] if top else [], below


def rows(table: Table, records: Iterator[list[str]]) -> Iterator[Row]:
    titles, below = header(table, records)
    if not any(names := list(map(same_name, titles))):
        return
    is_text = table.suffix not in (".xlsx", ".xlsm")
    may_be_a_sample = is_text and DRAW_COLUMN in names
    found = table.places(titles)
    if missing := [column for column in table.columns if column not in found]:
        raise table.no_column(missing[0], titles, _hint(titles) if is_text else "")
    places = [(column, place) for column, (place, _) in found.items()]
    paths = {column: path for column, (_, path) in found.items() if path}
    # An index column has no name and comes first; unnamed columns at the end must stay empty.
    width = max(place + 1 for place, name in enumerate(names) if name)
    remarks: dict[str, list[int]] = defaultdict(list)
    by_length: dict[int, array[int]] = defaultdict(lambda: array("I"))
    for number, cells in below:
        if not "".join(cells).strip():
            continue
        if len(cells) == len(names) and all(map(eq, map(same_name, cells), names)):
            continue
        if is_text and table.damage:
            if len(cells) < width or any(map(str.strip, cells[width:])):
                problem = f"it has {counted(len(cells), 'cell')}, and the header has {width}."
                table.reject(number, table.error(number, problem))
                continue
        elif is_text:
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise table.error(
                    number,
                    f"it has more cells than the header's {width}. "
                    "Put a cell that holds the delimiter in quotes, or name the extra column.",
                )
            by_length[len(cells)].append(number)
        cells += [""] * (width - len(cells))
        if may_be_a_sample and any(map(DRAW.fullmatch, cells)):
            cells = list(map(unguarded, cells))
        row = Row(table, number, {column: cells[place] for column, place in places})
        if not is_text:
            _check_workbook_cells(row, remarks)
        for column in table.columns:
            if row.cells[column] in _FORMULA_ERRORS:
                raise row.error(column, f"{row.cells[column]} is a formula's error. Mend the cell.")
        for column, path in paths.items():
            row.follow(column, inside(row.cells.pop(column), path))
        yield row
    if missing := [each for each in table.columns if each in paths and each not in table.nested]:
        raise table.no_column(missing[0], titles)
    _check_lengths(table, by_length, len(titles), width)
    table.notes.extend(f"{remark}: {row_list(numbers)}" for remark, numbers in remarks.items())


def _hint(titles: Sequence[str]) -> str:
    if any("\0" in title for title in titles):
        return ' It looks like UTF-16. Name the `encoding`, such as "utf-16-le".'
    return " If these are not its columns, name the `delimiter` (--delimiter)."


def _check_lengths(
    table: Table, by_length: Mapping[int, Sequence[int]], header: int, width: int
) -> None:
    """An empty last cell hides a shift, unless the other rows show how long a row should be."""
    usual = max(by_length, key=lambda length: (len(by_length[length]), -length), default=0)
    if long := [rows[0] for length, rows in by_length.items() if length > max(usual, header)]:
        raise table.error(
            min(long),
            f"it has more cells than the header's {header}, and the last is empty. Put a cell "
            "that holds the delimiter in quotes, or remove the delimiter at the end.",
        )
    if usual > header and header in by_length:
        cause = "as when a cell holds the delimiter and is not in quotes"
        table.notes.append(f"more cells than the header, {cause}: {row_list(by_length[usual])}")
    if short := sorted(chain(*(rows for length, rows in by_length.items() if length < width))):
        cause = "as after a line break that is not in quotes"
        table.notes.append(f"fewer cells than the header, {cause}: {row_list(short)}")


def _check_workbook_cells(row: Row, remarks: dict[str, list[int]]) -> None:
    for column, cell in row.cells.items():
        if cell == UNCALCULATED:
            if column in row.table.columns:
                raise row.error(column, f"the formula has no stored value. {_RECALCULATE}")
            remarks[f"read formulas with no stored value in {column!r} as empty"].append(row.number)
            row.cells[column] = ""
        elif isinstance(cell, Percent):
            row.cells[column] = str(cell)
            row.table.percentages.setdefault(column, []).append(row.number)
