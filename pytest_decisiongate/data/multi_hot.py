"""Cells such as `[0, 0, 1]`, which have a place for each label."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data.tables.rows import Row, as_number

_TRUTHS = {"false": 0.0, "true": 1.0}
_BETWEEN = re.compile(r"""[\s,;|'"\[\](){}]+""")


def hot_width(rows: Iterable[Row], column: str) -> int:
    """The number of places if the column is multi-hot, and 0 if its cells list labels."""
    cells = Counter(values for row in rows if (values := _values(row, column)))
    numeric = {values: count for values, count in cells.items() if None not in values}
    # A list of labels has no reason to repeat one. With two places, `[0, 1]` could be either.
    hot = {values: count for values, count in numeric.items() if len(set(values)) < len(values)}
    if hot or all(len(values) == 2 for values in numeric):
        hot |= {values: count for values, count in numeric.items() if set(values) == {0, 1}}
    if 2 * sum(hot.values()) <= cells.total():
        return 0
    widths: Counter[int] = Counter()
    for values, count in hot.items():
        widths[len(values)] += count
    return max(widths, key=lambda width: (widths[width], width))


def hot_places(row: Row, column: str, width: int) -> list[int]:
    """The places that hold a 1. An empty cell has none."""
    values = _values(row, column)
    if values and (len(values) != width or not set(values) <= {0, 1}):
        raise row.error(
            column,
            f"expected a 0 or 1 for each of {counted(width, 'option')}, and found "
            f"{excerpt(str(row.cells[column]), 40)!r}. Mend the cell, or list one of the "
            "`options` for each place.",
        )
    return [place for place, value in enumerate(values) if value]


def hot_place(row: Row, column: str, width: int) -> int:
    if len(places := hot_places(row, column, width)) != 1:
        raise row.error(
            column,
            f"expected a single 1, and found {len(places)}. Mend the cell, or if a row may have "
            "any number of labels, give the question the type multi.",
        )
    return places[0]


def is_one_hot(rows: Sequence[Row], column: str) -> bool:
    has_one_each = all(is_list(row, column) and _values(row, column).count(1) == 1 for row in rows)
    return has_one_each and bool(hot_width(rows, column))


def is_list(row: Row, column: str) -> bool:
    cell = row.cells.get(column)
    return isinstance(cell, list) or (isinstance(cell, str) and cell.lstrip()[:1] in ("[", "("))


def _values(row: Row, column: str) -> tuple[float | None, ...]:
    cell = row.cells.get(column)
    return () if cell is None else _numbers(str(cell))


@lru_cache(maxsize=4096)
def _numbers(text: str) -> tuple[float | None, ...]:
    """As JSON, Python, numpy or a person writes them. None stands for any other word."""
    words = filter(None, _BETWEEN.split(text.lower()))
    return tuple(_TRUTHS.get(word, as_number(word)) for word in words)
