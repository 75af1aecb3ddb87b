"""The sheet of `decisiongate suspects`, on which a person says which labels are right."""

from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import YES_OR_NO
from pytest_decisiongate.data.labels import look_up
from pytest_decisiongate.data.sheets.writing import Heading, write_sheet
from pytest_decisiongate.data.tables import column_names, read_table
from pytest_decisiongate.data.tables.paths import same_name
from pytest_decisiongate.data.tables.rows import Table

VERDICT, _MARK, _START = "label is right", "check", "c"
_VERDICTS = {
    **{word: side == "true" for word, side in YES_OR_NO.items()},
    **dict.fromkeys(("x", "ok", "right", "correct", "✓", "✔", "✅"), True),
    **dict.fromkeys(("wrong", "fixed", "?", "-", "unsure"), False),
}


class ReviewRow(NamedTuple):
    row: str
    id: str
    question: str
    text: str
    label: str
    predicted: str
    confidence: str


def write_review_sheet(path: Path, rows: Iterable[tuple[ReviewRow, str]]) -> None:
    """Each row comes with its mark, which a letter keeps Excel from taking for a number."""
    headings = [Heading(name, 80 if name == "text" else 16) for name in ReviewRow._fields]
    headings += [Heading(VERDICT, 16, ["yes", "no"]), Heading(_MARK)]
    write_sheet(path, headings, ([*row, "", _START + mark] for row, mark in rows))


def marked_right(path: Path) -> set[str]:
    """The marks of the rows whose labels a person found right."""
    table = Table(path, (), [VERDICT, _MARK], replaces_bad_bytes=True)
    if not {VERDICT, _MARK} <= set(map(same_name, column_names(table))):
        raise DecisionGateError(
            f"{shown(path)} is not a sheet of `decisiongate suspects`, as it lacks the column "
            f"{VERDICT!r} or {_MARK!r}. Name another file."
        )
    rows = [row for row in read_table(table) if not row.is_blank(VERDICT)]
    verdicts = [look_up(row, VERDICT, _VERDICTS, "Write yes or no.") for row in rows]
    return {n.text(_MARK).removeprefix(_START) for n in compress(rows, verdicts)}
