"""A row that `decisiongate sample` drew, and what a person made of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pytest_decisiongate.core.question import Label
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.data.tables.formulas import DRAW, DRAW_COLUMN
from pytest_decisiongate.data.tables.paths import same_name

NO_ANSWERS = "0000"
"""Ends the mark of a row that was drawn with no regard to its answers."""
NO_LABEL, NOT_NEEDED = "none", "(not needed)"
"""A multi's empty set, and what a row has under a question that its line was not asked."""


def column_of(question: str) -> str:
    return f"{question} label" if same_name(question) in ("id", "text", DRAW_COLUMN) else question


class Draw(NamedTuple):
    """How a row was drawn. A sheet has it in one cell of its column `sample`."""

    sample: str
    """Eight hex digits. Copies of a sheet share them, and two samples do not."""
    size: int
    """How many rows the sample has, so that deleted ones are missed."""
    row: int
    """Its number in the log."""
    chance: float
    """Of being drawn, to six digits."""
    mark: str
    """Eight hex digits of the line's id and answers, by which the line is found again."""

    @property
    def cell(self) -> str:
        """It ends in a check, since a spreadsheet that fills a cell downwards counts it up."""
        said = f"{self.sample}/{self.size}/{self.row}/{self.chance:.6g}/{self.mark}"
        return f"{said}/{digest(said, 4)}"

    @classmethod
    def in_cell(cls, cell: str) -> "Draw | None":
        """None if the cell is not as it was written."""
        match = DRAW.fullmatch(cell)
        if not match or digest(cell.rpartition("/")[0], 4) != match[6]:
            return None
        return cls(match[1], int(match[2]), int(match[3]), float(match[4]), match[5])


class DrawnRow(NamedTuple):
    draw: Draw
    id: str
    text: Any
    questions: tuple[str, ...]
    """Those that it needs a label for."""


class FilledRow(NamedTuple):
    draw: Draw | None
    """None if the sheet was declared to be a random sample, and `sample` did not draw it."""
    id: str
    """As the sheet has it. Excel may have changed it, if it looks like a number or a date."""
    gold: Mapping[str, Label | None]
    """None is out of scope. A question whose cell is blank is left out."""


@dataclass
class FilledSheet:
    """One sample, from all the copies of it that were given."""

    paths: list[Path]
    rows: list[FilledRow]
    """The blank ones too, each draw once."""
    deleted: int = 0
    """Rows that were drawn and are in no copy."""


@dataclass
class Returned:
    sheets: list[FilledSheet] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """On typos that were read as a label, copies, and labels that were left out."""
