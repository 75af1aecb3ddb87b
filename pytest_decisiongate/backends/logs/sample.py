"""What the user says of a log, and what its first rows show."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path
from typing import Any, Self

from pytest_decisiongate.backends.logs.cells import probability_in
from pytest_decisiongate.backends.logs.names import is_an_answers_name
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.labels import structured
from pytest_decisiongate.data.tables import column_names, stream_rows
from pytest_decisiongate.data.tables.paths import same_name
from pytest_decisiongate.data.tables.rows import Row, Table

_ROWS_SAMPLED = 1000


@dataclass(kw_only=True)
class LogOptions:
    """What the user says of a log. A column that is not named is looked for."""

    predicted: str | None = None
    confidence: str | None = None
    probabilities: str | None = None
    positive: str | None = None
    answers: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None


@dataclass(kw_only=True)
class Settings(LogOptions):
    spelling: str = "{}={}"
    """How a setting and its value are typed, for messages."""

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{each.name: values[each.name] for each in fields(cls) if each.name in values})

    @property
    def of_the_file(self) -> "Settings":
        """For another file that was saved in the same way."""
        kept = ("encoding", "sheet", "delimiter", "spelling")
        return Settings(**{name: getattr(self, name) for name in kept})

    def table(self, path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
        return Table(path, columns, optional, self.encoding, self.sheet, self.delimiter)

    def spelt(self, setting: str, value: str = "COLUMN") -> str:
        return self.spelling.format(setting, value)


class Sample:
    """A file's columns, and its first rows."""

    def __init__(self, path: Path, settings: Settings, expected: Iterable[str | None] = ()) -> None:
        """`expected` may be dotted paths, and help to tell the header from a title above it."""
        named = (settings.predicted, settings.confidence, settings.probabilities, settings.answers)
        hints = [*filter(None, (*named, *expected)), "answers", "predicted", "confidence"]
        self.path, self.names = path, column_names(settings.table(path, (), hints))
        # Two columns of one name do no harm until one of them is wanted.
        counts = Counter(map(same_name, self.names))
        self.single = [n for n in self.names if counts[same_name(n)] == 1 or is_an_answers_name(n)]
        self.table = settings.table(path, (), list(dict.fromkeys([*hints, *self.single])))
        self.rows = list(islice(stream_rows(self.table), _ROWS_SAMPLED))

    def has(self, column: str) -> bool:
        return any(column in row.cells for row in self.rows)

    def filled(self, column: str) -> list[Row]:
        return [row for row in self.rows if not row.is_blank(column)]

    def holds_probabilities(self, column: str) -> bool:
        values = [probability_in(row.cells[column]) for row in self.filled(column)]
        return 2 * sum(each is not None and each >= 0 for each in values) > len(values) - sum(
            each is not None and math.isnan(each) for each in values
        )

    def has_fractions(self, columns: Iterable[str]) -> bool:
        cells = (row.cells.get(column) for column in columns for row in self.rows)
        return any(0 < (probability_in(cell) or 0) < 1 for cell in cells)

    def holds_structures(self, column: str) -> bool:
        cells = (structured(row, column) for row in self.filled(column))
        return any(isinstance(each, dict | list) for each in cells)

    def no_column(self, column: str) -> DecisionGateError:
        return self.table.no_column(column, self.names)


def only_column(sample: Sample, settings: Settings, role: str, found: Sequence[str]) -> str | None:
    if len(found) > 1:
        choices = " or ".join(settings.spelt(role, excerpt(name or "*", 40)) for name in found[:4])
        raise DecisionGateError(
            f"{shown(sample.path)} has several columns that could be meant. Choose with {choices}."
        )
    return found[0] if found else None
