"""Reads the needle test's decisions, whose states are the generated items themselves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.benchmarks.needle.settings import AXIS_OF_PART
from pytest_decisiongate.core.answer import blames_length
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.stats.resampling import Bools


def factor(table: Decisions, name: str) -> NDArray[Any]:
    """One member of each item's cell: its `part`, `summary`, `length` or `level`."""
    return np.array([getattr(item.cell, name) for item in table.state.tolist()], dtype=object)


def by_factor(table: Decisions, name: str) -> dict[Any, Decisions]:
    """In rising order."""
    values = factor(table, name)
    return {value: table[values == value] for value in sorted(set(values))}


def of_part(table: Decisions, part: str, summary: str | None = None) -> Decisions:
    return table[(factor(table, "part") == part) & (factor(table, "summary") == summary)]


def by_heatmap(table: Decisions) -> dict[str, Decisions]:
    """By part, with true and stale summaries apart."""
    groups = {
        f"{part} ({summary})" if summary else part: of_part(table, part, summary)
        for part in AXIS_OF_PART
        for summary in (None, "true", "stale")
    }
    return {name: group for name, group in groups.items() if group}


def axis_of(heatmap: Decisions) -> str:
    return AXIS_OF_PART[factor(heatmap, "part")[0]]


def too_long(table: Decisions) -> Bools:
    return np.asarray(table.reason.map(blames_length, False) | table.truncated.present)


def error_classes(table: Decisions) -> NDArray[Any]:
    """Of each pick that is a wrong final state, or else an empty string."""
    picks = zip(table.state.tolist(), table.pick.tolist(), strict=True)
    return np.array([item.classes.get(pick) or "" for item, pick in picks], dtype=object)


def wrong_final_states(table: Decisions) -> Decisions:
    final = of_part(table, "final_state")
    return final[error_classes(final) != ""]


def picked_stale(table: Decisions) -> Bools:
    picks = zip(table.state.tolist(), table.pick.tolist(), strict=True)
    return np.array([pick is not None and pick == item.stale for item, pick in picks], dtype=bool)
