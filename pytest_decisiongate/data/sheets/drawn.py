"""A row that `decisiongate sample` drew, and what a person made of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pytest_decisiongate.core.question import Label

OUT_OF_SCOPE = "out of scope"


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
