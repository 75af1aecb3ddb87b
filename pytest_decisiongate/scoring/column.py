"""A column that keeps each distinct value once, as a categorical column of a data frame does."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.stats.resampling import Bools, Ints

T = TypeVar("T")
Rows = Bools | Ints
"""A mask, or row numbers."""


@dataclass(frozen=True, eq=False)
class Column(Generic[T]):
    values: Sequence[T]
    """After a filter, some of them may be in no row."""
    codes: Ints
    """For each row, the place of its value, or -1 if it has none."""

    @staticmethod
    def of(cells: Iterable[T | None]) -> "Column[T]":
        places: dict[T | None, int] = {None: -1}
        codes = [places.setdefault(cell, len(places) - 1) for cell in cells]
        return Column([each for each in places if each is not None], np.array(codes, np.intp))

    @staticmethod
    def of_objects(cells: Sequence[T | None]) -> "Column[T]":
        """For values that are slow or impossible to hash. They are told apart by identity."""
        distinct = {id(cell): cell for cell in cells if cell is not None}
        places = dict(zip(distinct, range(len(distinct)), strict=True))
        codes = [places.get(id(cell), -1) for cell in cells]
        return Column(list(distinct.values()), np.array(codes, np.intp))

    @staticmethod
    def ranked(names: Sequence[str]) -> "Column[str]":
        """With codes in the order of the names, which no order of the rows can change."""
        values = sorted(set(names))
        places = dict(zip(values, range(len(values)), strict=True))
        return Column(values, np.fromiter(map(places.__getitem__, names), np.intp, len(names)))

    @staticmethod
    def filled(value: T | None, rows: int) -> "Column[T]":
        values = [] if value is None else [value]
        return Column(values, np.broadcast_to(np.intp(len(values) - 1), rows))

    @staticmethod
    def where(condition: Bools, chosen: "Column[T]", other: "Column[T]") -> "Column[T]":
        others = np.where(other.present, other.codes + len(chosen.values), -1)
        return Column([*chosen.values, *other.values], np.where(condition, chosen.codes, others))

    def __getitem__(self, rows: Rows) -> "Column[T]":
        return Column(self.values, self.codes[rows])

    def at(self, row: int) -> T | None:
        return self.values[self.codes[row]] if self.codes[row] >= 0 else None

    def tolist(self) -> list[Any]:
        values = [*self.values, None]
        return [values[code] for code in self.codes.tolist()]

    @property
    def present(self) -> Bools:
        return self.codes >= 0

    def map(self, function: Callable[[T], Any], missing: Any) -> NDArray[Any]:
        """Calls the function once for each distinct value, and not for each row."""
        return np.array([*map(function, self.values), missing])[self.codes]

    def equals(self, value: T) -> Bools:
        return self.map(lambda each: each == value, False)

    def counts(self) -> Counter[T]:
        """Values that are as common as each other come in the order of their first rows."""
        found, first, counts = np.unique(self.codes, return_index=True, return_counts=True)
        total = Counter[T]()
        for place in np.argsort(first):
            if found[place] >= 0:
                total[self.values[found[place]]] += int(counts[place])
        return total

    def distinct(self) -> list[T]:
        used = np.flatnonzero(np.bincount(self.codes + 1)[1:])
        return [self.values[code] for code in used.tolist()]

    def groups(self) -> Iterator[tuple[T, Ints]]:
        """Each value with its rows."""
        order = np.argsort(self.codes, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(self.codes[order])) + 1):
            if len(rows) and self.codes[rows[0]] >= 0:
                yield self.values[self.codes[rows[0]]], rows
