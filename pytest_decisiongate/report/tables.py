"""Any table of a summary, fitted to the terminal."""

from collections.abc import Iterator, Sequence

from pytest_decisiongate.report.lines import WIDTH, clipped, in_columns, width
from pytest_decisiongate.report.result import Cell, Interval, TableRecord

_GAP = "  "
_LONGEST_CELL, _LONGEST_NAME_BESIDE = 40, 16
_Columns = Sequence[Sequence[str]]


def table_lines(table: TableRecord) -> Iterator[str]:
    """A wide table gives up its intervals, then its names' place, and last is cut in blocks."""
    columns = filled_columns(table)
    for with_intervals in (len(columns), 0 if table.heatmap else 2, 0):
        texts = [
            [_fitted(cell, table.decimals, n < with_intervals) for cell in column]
            for n, column in enumerate(columns)
        ]
        if _span(texts) <= WIDTH:
            break
    if _span(texts) <= WIDTH:
        yield from _lines(texts)
        return
    # Two long names may differ only at their ends, so they are shown whole, above their rows.
    names = [clipped(str(cell), WIDTH - len(_GAP)) for cell in columns[0]]
    beside = [name if width(name) <= _LONGEST_NAME_BESIDE else "" for name in names]
    blocks: list[list[Sequence[str]]] = [[beside]]
    for column in texts[1:]:
        if _span([*blocks[-1], column]) > WIDTH:
            blocks.append([beside])
        blocks[-1].append(column)
    for block in blocks:
        for name, shown, line in zip(names, beside, _lines(block), strict=True):
            yield from [line] if name == shown else [_GAP + name, line]


def filled_columns(table: TableRecord) -> list[Sequence[Cell]]:
    """Each with its heading first. One with no figure is left out."""
    columns = zip(table.columns, *table.rows, strict=True)
    return [each for each in columns if any(cell is not None for cell in each[1:])]


def figure_text(cell: Cell, decimals: int = 3, with_interval: bool = True) -> str:
    if isinstance(cell, Interval):
        value, low, high = (figure_text(end, decimals) for end in (cell.value, cell.low, cell.high))
        return f"{value} [{low}, {high}]" if with_interval else value
    if isinstance(cell, float):
        if 0 < cell < 10**-decimals / 2:
            return f"<{10**-decimals:.{decimals}f}"
        whole_digits = len(f"{abs(cell):.0f}")
        return f"{cell:,.{max(decimals + 1 - whole_digits, 0)}f}"
    return "-" if cell is None else f"{cell:,}"


def _fitted(cell: Cell, decimals: int, with_interval: bool) -> str:
    if not isinstance(cell, str):
        return figure_text(cell, decimals, with_interval)
    indent = cell[: len(cell) - len(cell.lstrip(" "))][:4]
    return indent + clipped(
        cell, _LONGEST_CELL if " " in cell else WIDTH - _LONGEST_NAME_BESIDE - 8
    )


def _span(columns: _Columns) -> int:
    return sum(len(_GAP) + max(map(width, column)) for column in columns)


def _lines(columns: _Columns) -> list[str]:
    widths = [len(_GAP), *(_span([column]) for column in columns)]
    return in_columns([("", *row) for row in zip(*columns, strict=True)], widths)
