"""The sheet of `decisiongate sample`. It does not show the model's answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_decisiongate.core.acting import OUT_OF_SCOPE
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import as_text
from pytest_decisiongate.data.sheets.drawn import NO_LABEL, NOT_NEEDED, DrawnRow, column_of
from pytest_decisiongate.data.sheets.writing import Heading, write_sheet
from pytest_decisiongate.data.tables.formulas import DRAW_COLUMN


def write_labelling_sheet(
    path: Path, rows: Sequence[DrawnRow], questions: Mapping[str, Question | None]
) -> None:
    """A question whose labels are not known yet is None."""
    to_fill = [Heading(column_of(name), 28, choices_of(each)) for name, each in questions.items()]
    headings = [Heading("id"), Heading("text", 80), *to_fill, Heading(DRAW_COLUMN, 48)]
    cells = (
        [
            row.id,
            "" if row.text is None else as_text(row.text),
            *("" if name in row.questions else NOT_NEEDED for name in questions),
            row.draw.cell,
        ]
        for row in rows
    )
    write_sheet(path, headings, cells)


def choices_of(question: Question | None) -> list[str]:
    if not question:
        return []
    labels = ["yes", "no"] if question.type == "noul" else question.labels
    own = [label for label in labels if label != question.reject]
    return list(dict.fromkeys([*own, *[NO_LABEL] * (question.type == "multi"), OUT_OF_SCOPE]))
