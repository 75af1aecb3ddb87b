"""Finds the columns that hold a log's answers, from their names and from its first rows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from pytest_decisiongate.backends.logs.cells import probability_in
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.core.validation import sums_to_one
from pytest_decisiongate.data.labels import structured
from pytest_decisiongate.data.tables import column_names, stream_rows
from pytest_decisiongate.data.tables.paths import same_name
from pytest_decisiongate.data.tables.rows import Row, Table

_ROWS_SAMPLED = 1000
_PICK = r"(y_?)?(pred|preds|predict|predicted|prediction|predictions|hat)"
_SURE = r"(confidence|conf|score|probability|prob|proba)"
_PREDICTED = re.compile(rf"choice|{_PICK}(_[a-z]+)?|[a-z_]+_{_PICK}")
_CONFIDENCE = re.compile(rf"((y|max|top|model)_|{_PICK}_([a-z]+_)?)?{_SURE}")
_RANKING = re.compile(r"([a-z]+_)?(probabilities|probs|probas?|scores|ranking|top_?k|distribution)")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the user says of a log. A column that is not named is looked for."""

    predicted: str | None = None
    confidence: str | None = None
    probabilities: str | None = None
    positive: str | None = None
    answers: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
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

    def holds_structures(self, column: str) -> bool:
        cells = (structured(row, column) for row in self.filled(column))
        return any(isinstance(each, dict | list) for each in cells)

    def no_column(self, column: str) -> DecisionGateError:
        return self.table.no_column(column, self.names)


@dataclass(frozen=True)
class Layout:
    answers: str | None
    """Its cells have an answer for each question."""
    predicted: str | None = None
    confidence: str | None = None
    probabilities: str | None = None
    """Its cells have all the probabilities, or the chance of one label."""
    classes: Mapping[str, str] = field(default_factory=dict)
    """By column, the class whose probability it has."""

    @property
    def columns(self) -> list[str]:
        named = (self.answers, self.predicted, self.confidence, self.probabilities)
        return [*filter(None, named), *self.classes]

    def is_as_named(self, settings: Settings) -> bool:
        """Whether each column has its role's name, or is the one that the user named."""
        roles = ("predicted", "confidence", "probabilities")
        known = (getattr(self, n) in (None, n, getattr(settings, n)) for n in roles)
        return all(known) and (not self.classes or bool(settings.probabilities))

    def __str__(self) -> str:
        """What was taken from where, but for `answers`."""
        roles = {"picks": self.predicted, "confidence": self.confidence}
        roles["probabilities"] = self.probabilities
        taken = [f"{role} from {column!r}" for role, column in roles.items() if column]
        if columns := list(self.classes):
            ends = f"{columns[0]!r} {'and' if len(columns) == 2 else 'to'} {columns[-1]!r}"
            taken.append(f"probabilities from the {len(columns):,} columns {ends}")
        return ", ".join(taken)


def find_layout(
    sample: Sample, settings: Settings, labels: Sequence[str], taken: Collection[str], multi: bool
) -> Layout:
    """`taken` are the columns of gold labels, ids and texts, which hold no answer."""
    for column in (settings.predicted, settings.confidence, settings.answers):
        if column and not sample.has(column):
            raise sample.no_column(column)
    known = (*taken, settings.predicted or "", settings.confidence or "")
    free = [name for name in sample.names if same_name(name) not in set(map(same_name, known))]
    finder = _Finder(sample, settings, free)
    layout = Layout(None if settings.probabilities else settings.answers or "answers")
    if settings.answers:
        return layout
    is_told = settings.predicted or settings.confidence or settings.probabilities
    if not is_told and sample.holds_structures("answers"):
        pick, sure = (n if sample.has(n) else None for n in ("predicted", "confidence"))
        return replace(layout, predicted=pick, confidence=sure)
    layout = replace(layout, predicted=settings.predicted or finder.predicted())
    if (given := settings.probabilities) and sample.has(given):
        return replace(layout, probabilities=given)
    if given or not settings.confidence:
        if classes := finder.classes(labels, multi=multi, is_last_hope=not layout.predicted):
            return replace(layout, classes=classes)
        if ranking := finder.ranking():
            return replace(layout, probabilities=ranking)
    number = settings.confidence or finder.confidence(layout.predicted)
    if settings.positive and not number and not sample.filled("answers"):
        raise DecisionGateError(
            f"name the column of {shown(sample.path)} that has the chance of "
            f"{settings.positive!r}, with {settings.spelt('probabilities')}."
        )
    # With no pick beside it, a `confidence` is of a pick that was not found.
    is_a_chance = number and not layout.predicted and "conf" not in number.casefold()
    if settings.positive or is_a_chance:
        return replace(layout, probabilities=number)
    return replace(layout, confidence=number)


class _Affixes(NamedTuple):
    """What stands around the label in the name of its column."""

    before: str
    after: str

    def label_in(self, column: str) -> str | None:
        name = column.casefold()
        fits = name.startswith(self.before) and name.endswith(self.after)
        return (column[len(self.before) : len(column) - len(self.after)] if fits else "") or None


class _Finder:
    def __init__(self, sample: Sample, settings: Settings, free: Sequence[str]) -> None:
        self._sample, self._settings, self._free = sample, settings, free

    def predicted(self) -> str | None:
        found = [
            name
            for name in self._matching(_PREDICTED)
            if not any(each.fullmatch(plain_name(name)) for each in (_CONFIDENCE, _RANKING))
            and not self._has_fractions([name])
        ]
        return self._only("predicted", found)

    def confidence(self, predicted: str | None) -> str | None:
        own = re.compile(rf"{re.escape(plain_name(predicted or ''))}_{_SURE}")
        found = self._matching(own) or self._matching(_CONFIDENCE)
        if not found and not predicted:  # As in `y_pred`, where it holds scores.
            found = [name for name in self._matching(_PREDICTED) if self._has_fractions([name])]
        is_ours = "confidence".__eq__
        return self._only(
            "confidence",
            [n for n in found if is_ours(plain_name(n)) or self._sample.holds_probabilities(n)],
        )

    def ranking(self) -> str | None:
        found = filter(self._sample.holds_structures, self._matching(_RANKING))
        return self._only("probabilities", list(found))

    def classes(self, labels: Sequence[str], *, multi: bool, is_last_hope: bool) -> dict[str, str]:
        if (prefix := self._settings.probabilities) is not None:
            return self._with_prefix(prefix, labels)
        found, unsummed = {}, {}
        for affixes, named in self._named_after(labels).items():
            others = self._around(affixes, self._free)
            others = {n: each for n, each in others.items() if self._sample.holds_probabilities(n)}
            # Columns of 0 and 1 alone are as likely to be the gold labels.
            if not named.keys() <= others.keys() or not self._has_fractions(named):
                continue
            fitting = [named] if multi else filter(self._sum_to_one, (others | named, named))
            if columns := next(iter(fitting), None):
                found[affixes.before or affixes.after] = columns
            else:
                unsummed[affixes.before or affixes.after] = named
        found = found or (unsummed if is_last_hope else {})
        # `p_11` also ends in the label 1.
        most = max(map(len, found.values()), default=0)
        widest = [name for name, columns in found.items() if len(columns) == most]
        return {} if (name := self._only("probabilities", widest)) is None else found[name]

    def _with_prefix(self, prefix: str, labels: Sequence[str]) -> dict[str, str]:
        start = prefix.casefold().removesuffix("*")
        for affixes in (_Affixes(start + "_", ""), _Affixes(start, ""), _Affixes("", start)):
            if len(columns := self._around(affixes, self._free)) > 1:
                named = {plain_name(label): label for label in labels}
                return {n: named.get(plain_name(each), each) for n, each in columns.items()}
        raise DecisionGateError(
            f"{shown(self._sample.path)} has no column {prefix!r}, and no two that start with it. "
            f"{suggest(prefix, self._sample.names)}"
        )

    def _named_after(self, labels: Sequence[str]) -> dict[_Affixes, dict[str, str]]:
        """The sets of two or more columns whose names differ only in a label."""
        sets: dict[_Affixes, dict[str, str]] = defaultdict(dict)
        spelt = {re.sub(r"[\s_.-]", "_", label.casefold()): label for label in labels}
        for column in self._free:
            name = column.casefold()
            evened = re.sub(r"[\s_.-]", "_", name)
            for spelling, label in spelt.items():
                if (start := evened.rfind(spelling)) >= 0:
                    sets[_Affixes(name[:start], name[start + len(spelling) :])][column] = label
        return {affixes: columns for affixes, columns in sets.items() if len(columns) > 1}

    @staticmethod
    def _around(affixes: _Affixes, columns: Iterable[str]) -> dict[str, str]:
        return {column: label for column in columns if (label := affixes.label_in(column))}

    def _sum_to_one(self, columns: Collection[str]) -> bool:
        rows = ([probability_in(r.cells.get(n)) for n in columns] for r in self._sample.rows[:100])
        whole = [[v or 0.0 for v in row] for row in rows if not any(v != v for v in row)]
        return 2 * sum(map(sums_to_one, whole)) > len(whole)

    def _has_fractions(self, columns: Iterable[str]) -> bool:
        cells = (row.cells.get(column) for column in columns for row in self._sample.rows)
        return any(0 < (probability_in(cell) or 0) < 1 for cell in cells)

    def _matching(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self._free if pattern.fullmatch(plain_name(name))]

    def _only(self, setting: str, found: Sequence[str]) -> str | None:
        """The one that is named as its role, or else the only one."""
        named = [name for name in found if plain_name(name) == setting]
        return only_column(self._sample, self._settings, setting, named or found)


def only_column(sample: Sample, settings: Settings, role: str, found: Sequence[str]) -> str | None:
    if len(found) > 1:
        choices = " or ".join(settings.spelt(role, excerpt(name or "*", 40)) for name in found[:4])
        raise DecisionGateError(
            f"{shown(sample.path)} has several columns that could be meant. Choose with {choices}."
        )
    return found[0] if found else None


def plain_name(name: str) -> str:
    """`Predicted Label` and `predictedLabel` are `predicted_label`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def is_an_answers_name(name: str) -> bool:
    return any(each.fullmatch(plain_name(name)) for each in (_PREDICTED, _CONFIDENCE, _RANKING))
