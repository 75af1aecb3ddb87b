"""A grid: generated decisions whose segments are the factors of an experiment.

Each question is a `part`, and is asked at several values of `length` and of other axes. Some
lengths are meant to be past what a model takes, so refusing them states its limit.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.core.answer import is_too_long
from pytest_decisiongate.scoring.decisions import Decisions, differ
from pytest_decisiongate.stats.resampling import Bools, Ints

PART, LENGTH = "part", "length"


class Place(NamedTuple):
    """One value of one axis."""

    axis: str
    value: str

    def __str__(self) -> str:
        return f"{self.axis}={self.value}"


def is_grid(table: Decisions) -> bool:
    """It is read from the decisions, so that a report's lines are judged as the run was."""
    segments = table.segments
    return (
        {PART, LENGTH} <= segments.keys()
        and bool(segments[LENGTH].present.all())
        and not differ(segments[PART], table.question).any()
    )


def places(table: Decisions) -> Iterator[tuple[Place, Ints]]:
    """Each value of each axis that varies within one part of a grid, with its rows."""
    for axis, column in sorted(table.segments.items()):
        if len(values := dict(column.groups())) > 1:
            yield from ((Place(axis, value), values[value]) for value in sorted(values))


def lengths(table: Decisions) -> Iterator[tuple[str, Place, Ints]]:
    """Each part of a grid at each length, with its rows. Any other table has none."""
    for part, rows in table.question.groups() if is_grid(table) else ():
        for length, within in table.segments[LENGTH][rows].groups():
            yield part, Place(LENGTH, length), rows[within]


def past_limit(table: Decisions) -> Bools:
    """The decisions of a grid that the model refused as too long. Any other table has none."""
    if not is_grid(table):
        return np.zeros(len(table), dtype=bool)
    return table.reason.map(is_too_long, False)


def within_limit(table: Decisions) -> Decisions:
    """The decisions not refused as too long. If every one was refused, all of them."""
    return table[~past_limit(table)] or table


def not_comparable(table: Decisions, answered_before: Bools) -> Bools:
    """The rows that were too long for the earlier run. Pairing them could hide a loss."""
    rows = past_limit(table) & ~answered_before
    for *_, there in lengths(table):
        rows[there] |= not answered_before[there].any()
    return rows
