"""What the needle test's heatmaps need to be read without the manual."""

from typing import NamedTuple

from pytest_decisiongate.benchmarks.needle.settings import options_offered
from pytest_decisiongate.report.result import TableRecord

_AXES = {
    "depth": "Depth of the record (0 is the start, 1 the end)",
    "options": "Options offered",
    "updates": "Updates to the user",
    "lookalikes": "Records with a look-alike id",
    "conflicts": "Void entries of the user",
}
_FINAL_STATE = "Say which projects a user is in at the end of a log"
_JUDGE = "Say whether the summary at the end of a log is right. Here it is"
_PARTS = {
    "records": "Find one user's code in a list of such records.",
    "prose": "Find one user's code in a record that is hidden in prose.",
    "selection": "Find one user's code in a list of records, and pick it among more options.",
    "event_lookup": "Find which project a user joined or left on a given day of a log.",
    "final_state": f"{_FINAL_STATE} of joins and leaves.",
    "with_summary (true)": f"{_FINAL_STATE} whose last line states the right answer.",
    "with_summary (stale)": f"{_FINAL_STATE} whose last line is a summary that misses an update.",
    "judge_summary (true)": f"{_JUDGE} right.",
    "judge_summary (stale)": f"{_JUDGE} one update behind.",
    "lookalikes": "Find one user's code among users whose ids differ by one digit or one swap.",
    "conflicts": f"{_FINAL_STATE} in which the stated rules make some entries void.",
    "overwritten": "Say which desk a user is at, at the end of a log of moves.",
    "running_count": "Add up a user's gains and losses of points in a log.",
}


class Legend(NamedTuple):
    task: str
    chances: list[float]
    """For each column, the accuracy of a guess."""


def legend(table: TableRecord) -> Legend | None:
    """None for a table that is no needle heatmap, or one of an earlier release."""
    if not table.heatmap or table.subject not in _PARTS:
        return None
    part = table.subject.partition(" ")[0]
    chances = [1 / options_offered(part, float(level)) for level in table.columns[1:]]
    return Legend(_PARTS[table.subject], chances)


def across(table: TableRecord) -> str | None:
    """The heading over all the columns but the first, where they are the values of one axis."""
    return _AXES.get(table.subject if table.name == "frontier" else table.name)
