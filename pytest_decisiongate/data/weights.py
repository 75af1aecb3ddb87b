"""Reads a column that says how much traffic each row stands for."""

import re
from array import array
from collections.abc import Sequence

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.tables.rows import Row, as_number

_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_LEAST, _MOST = 1e-100, 1e100


class WeightColumn:
    """Takes the rows one at a time, as only the whole column shows what 1,200 means."""

    def __init__(self, column: str) -> None:
        self._column, self._values = column, array("d")
        self._doubtful: dict[str, Row] = {}
        """By separator, the first row in which it may set off thousands."""
        self._decimal_marks: set[str] = set()
        self._has_plain_cell = False

    def add(self, row: Row) -> None:
        text = row.text(self._column)
        if (value := as_number(text)) is None or not _LEAST <= value <= _MOST:
            raise self._unusable(row, text, value)
        self._values.append(value)
        if isinstance(row.cells[self._column], str) and (like := _MAY_BE_THOUSANDS.fullmatch(text)):
            self._doubtful.setdefault(like[1], row)
        else:
            self._has_plain_cell = True
            self._decimal_marks.update(mark for mark in ".," if mark in text)

    def values(self) -> Sequence[float]:
        for mark, row in self._doubtful.items():
            # Where every cell has the same form, both readings give the same ratios.
            is_mixed = self._has_plain_cell or len(self._doubtful) > 1
            if is_mixed and mark not in self._decimal_marks:
                text = row.text(self._column)
                raise row.error(
                    self._column,
                    f"the weight {text!r} could be in thousands or have three decimals. Write "
                    f"{text.replace(mark, '')} or {text}0.",
                )
        return self._values

    def _unusable(self, row: Row, text: str, value: float | None) -> DecisionGateError:
        if not text:
            problem = "the weight is empty. Give every labelled row a number above 0."
        elif value is None or value > 0:
            problem = f"{excerpt(text, 40)!r} is not a weight. Write it as 1200, 2.5 or 2,5."
        else:
            problem = (
                f"the weight is {excerpt(text, 40)}. Give every row a weight above 0, and remove "
                "the rows that should not count."
            )
        return row.error(self._column, problem)
