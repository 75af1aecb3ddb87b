"""Tells a sheet of `decisiongate sample` among the labelled rows that other commands are given."""

from dataclasses import replace
from itertools import islice

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.data.sheets.drawn import NO_ANSWERS, Draw
from pytest_decisiongate.data.tables import column_names, stream_rows
from pytest_decisiongate.data.tables.formulas import DRAW_COLUMN
from pytest_decisiongate.data.tables.paths import same_name
from pytest_decisiongate.data.tables.rows import Table

_ENOUGH_TO_TELL = 20


def first_draws(table: Table) -> list[Draw]:
    """None at all for a file that `sample` did not write."""
    table = replace(table, optional=[DRAW_COLUMN], notes=[], percentages={})
    if list(map(same_name, column_names(table))).count(DRAW_COLUMN) != 1:
        return []
    cells = (row.cells.get(DRAW_COLUMN) for row in islice(stream_rows(table), _ENOUGH_TO_TELL))
    return [draw for cell in cells if (draw := Draw.in_cell(str(cell)))]


def require_uniform(table: Table) -> None:
    if not all(draw.mark.endswith(NO_ANSWERS) for draw in first_draws(table)):
        raise DecisionGateError(
            f"{shown(table.path)} was drawn with --policy or --against, which favours doubtful "
            "requests, so figures on its rows would be wrong for the traffic. Pass it as --labels "
            "to `decisiongate monitor`, `refit` or `compare`, which allow for that."
        )
