"""Reads the needle test's decisions. It needs nothing that a report's lines do not hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.benchmarks.needle.history import class_of
from pytest_decisiongate.benchmarks.needle.logs import projects_in
from pytest_decisiongate.benchmarks.needle.settings import AXIS_OF_PART
from pytest_decisiongate.scoring import grid
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions, differ
from pytest_decisiongate.stats.resampling import Bools


def segment(table: Decisions, name: str) -> Column[str]:
    return table.segments.get(name) or Column[str].filled(None, len(table))


def levels(table: Decisions, axis: str) -> NDArray[Any]:
    """Each decision's value on an axis, as a number."""
    return segment(table, axis).map(float if axis == "depth" else int, -1)


def by_level(table: Decisions, axis: str) -> dict[Any, Decisions]:
    """In rising order."""
    values = levels(table, axis)
    return {value: table[values == value] for value in np.unique(values).tolist()}


def of_part(table: Decisions, part: str, summary: str | None = None) -> Decisions:
    rows = table.question.equals(part)
    return table[rows & segment(table, "summary").equals(summary) if summary else rows]


def by_heatmap(table: Decisions) -> dict[str, Decisions]:
    """By part, with true and stale summaries apart."""
    groups = {
        f"{part} ({summary})" if summary else part: of_part(table, part, summary)
        for part in AXIS_OF_PART
        for summary in (("true", "stale") if "summary" in part else (None,))
    }
    return {name: group for name, group in groups.items() if group}


def axis_of(heatmap: Decisions) -> str:
    return AXIS_OF_PART[heatmap.questions[0]]


def too_long(table: Decisions) -> Bools:
    return np.asarray(grid.past_limit(table) | table.truncated.present)


def wrong_final_states(table: Decisions) -> Decisions:
    final = of_part(table, "final_state")
    return final[final.is_answered & ~final.correct & final.lure.present]


def classes_offered(final_states: Decisions) -> list[dict[str, str]]:
    """For each decision, where each of its wrong options comes from."""
    table = final_states
    columns = table.form, table.gold, table.lure
    return [
        {
            label: class_of(projects_in(label), projects_in(gold), projects_in(stale), updates)
            for label in form.labels
            if label != gold
        }
        for form, gold, stale, updates in zip(
            *(each.tolist() for each in columns), levels(table, "updates").tolist(), strict=True
        )
    ]


def error_classes(errors: Decisions) -> NDArray[Any]:
    picks = zip(classes_offered(errors), errors.pick.tolist(), strict=True)
    return np.array([classes.get(pick) for classes, pick in picks], dtype=object)


def picked_lure(table: Decisions) -> Bools:
    return table.is_answered & ~differ(table.pick, table.lure)
