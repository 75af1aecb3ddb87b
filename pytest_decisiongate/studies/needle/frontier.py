"""For each value of a part's own axis, the longest context that the model still manages."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.studies.needle import cells
from pytest_decisiongate.studies.summary import Cell, Table

LEAST_ACCURACY = 0.9


def frontiers(heatmaps: Mapping[str, Decisions]) -> Iterator[Table]:
    """A table for each axis, with a row for each heatmap that has it."""
    by_axis: dict[str, dict[str, dict[float, Cell]]] = defaultdict(dict)
    for name, table in heatmaps.items():
        axis = cells.axis_of(table)
        at = cells.by_level(table, axis)
        by_axis[axis][name] = {level: _longest(line) for level, line in at.items()}
    for axis, parts in by_axis.items():
        levels = sorted({level for row in parts.values() for level in row})
        yield Table(
            f"frontier, the most tokens with accuracy of {LEAST_ACCURACY} or more, by {axis}",
            ("part", *(f"{level:g}" for level in levels)),
            [(name, *map(row.get, levels)) for name, row in parts.items()],
            name="frontier",
            subject=axis,
        )


def _longest(line: Decisions) -> Cell:
    """It ends at the first length that falls short, as a later one may be right by luck.

    What was refused or cut was not managed, so here it counts as a miss.
    """
    longest: Cell = "none"
    for length, there in cells.by_level(line, "length").items():
        if (there.correct & ~cells.too_long(there)).mean() < LEAST_ACCURACY:
            break
        longest = length
    return longest
