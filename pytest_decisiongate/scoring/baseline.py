"""A baseline: the outcome of each decision of a scorecard, and none of the users' text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import damaged, read_document
from pytest_decisiongate.core.question import members
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.scoring.column import Column, Rows
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Figure, Measure
from pytest_decisiongate.stats.measures import log_losses
from pytest_decisiongate.stats.resampling import Floats

FORMAT = 1
SHOWN = ("accuracy", "unanswered_share", "ece", "brier", "log_loss", "false_acceptance")
"""The measures in a file's header, which are there for people to read."""
_DECIMALS = 6
_REMEDY = "Restore it from version control, or record it again with --snapshot-update."
_Flag = Annotated[int, Field(ge=0, le=1)]
_COLUMNS: dict[str, Any] = {
    "id": str,
    "question": str,
    "gold": str | None,
    "correct": _Flag,
    "confidence": Annotated[float, Field(ge=0, le=1)] | None,
    "brier": Annotated[float, Field(ge=0, le=2)] | None,
    "log_loss": Annotated[float, Field(ge=0, le=14)] | None,
    "flipped": _Flag | None,
}


class Losses(NamedTuple):
    """The columns that the gate compares. NaN stands for a figure that a decision lacks."""

    correct: Floats
    confidence: Floats
    brier: Floats
    log_loss: Floats
    flipped: Floats
    answered: Floats

    def rows(self, rows: Rows) -> "Losses":
        return Losses(*(column[rows] for column in self))


class Header(BaseModel):
    format: int = FORMAT
    suite: str
    condition: str
    model: str
    versions: list[str]
    questions: dict[str, str]
    """A digest of how each question was asked."""
    step: float = Field(ge=0, le=0.01)
    """The step that the model rounded to, or 0."""


@dataclass(frozen=True, eq=False)
class Baseline:
    header: Header
    keys: Sequence[tuple[str, str]]
    gold: Column[str]
    """A digest of each label, which shows a relabelling. None when out of scope."""
    losses: Losses

    @classmethod
    def of(cls, table: Decisions, suite: str, condition: str, model: str) -> Self:
        header = Header(
            suite=suite,
            condition=condition,
            model=model,
            versions=sorted(table.version.distinct()),
            questions={
                name: digest("".join(sorted({f.frozen for f in table.form[rows].distinct()})), 16)
                for name, rows in table.question.groups()
            },
            step=table.rounding,
        )
        gold = [digest("\n".join(members(label)), 8) for label in table.gold.values]
        confidence = np.where(table.is_answered, table.confidence, np.nan)
        figures = confidence, table.brier, log_losses(table.gold_probability), table.flipped
        stored = np.round(figures, _DECIMALS)
        losses = Losses._make([1.0 * table.correct, *stored, 1.0 * table.is_answered])
        return cls(header, table.keys, Column(gold, table.gold.codes), losses)

    @classmethod
    def read(cls, path: Path) -> Self:
        document = read_document(path, newest_format=FORMAT, remedy=_REMEDY)
        lines, columns = document.get("decisions"), []
        widths = len(_COLUMNS) - 1, len(_COLUMNS)
        if type(lines) is not list or any(
            type(n) is not list or len(n) not in widths for n in lines
        ):
            raise damaged(path, "decisions is missing or wrong", _REMEDY)
        try:
            header = Header.model_validate(document)
            for kind, cells in zip_longest(_COLUMNS.values(), zip_longest(*lines)):
                checked = TypeAdapter(list[kind]).validate_python(cells or [None] * len(lines))  # type: ignore[valid-type]
                columns.append(checked)
        except ValidationError as error:
            (where, *_) = error.errors()[0]["loc"]
            what = where if isinstance(where, str) else f"decision {where + 1}"
            raise damaged(path, f"{what} is missing or wrong", _REMEDY) from None
        ids, questions, gold, *figures = columns
        stored = np.array(figures, dtype=np.float64)
        losses = Losses._make([*stored, 1.0 * ~np.isnan(stored[1])])
        if (np.isnan(losses.brier) != np.isnan(losses.log_loss)).any():
            raise damaged(path, "a decision has one loss without the other", _REMEDY)
        return cls(header, list(zip(ids, questions, strict=True)), Column.of(gold), losses)

    def text(self, figures: Mapping[str, Figure]) -> str:
        """JSON with one decision a line, so that a diff shows which ones changed."""
        if np.isnan(self.losses.confidence[self.losses.answered > 0]).any():
            raise DecisionGateError("a baseline needs the confidence of every prediction.")
        width = len(_COLUMNS) - bool(np.isnan(self.losses.flipped).all())
        measures = {n: round(f, 4) if isinstance(f, Measure) else None for n, f in figures.items()}
        legend = {"measures": measures, "columns": ", ".join(list(_COLUMNS)[:width])}
        header = json.dumps(self.header.model_dump() | legend, indent=2, ensure_ascii=False)
        cells = (
            [None if cell != cell else kind(cell) for cell in column.tolist()]
            for column, kind in zip(self.losses[:-1], (int, float, float, float, int), strict=True)
        )
        rows = zip(self.keys, self.gold.tolist(), *cells, strict=True)
        encode = json.JSONEncoder(ensure_ascii=False).encode
        lines = ",\n".join(f"    {encode([*key, *rest][:width])}" for key, *rest in rows)
        return f'{header[:-2]},\n  "decisions": [\n{lines}\n  ]\n}}\n'
