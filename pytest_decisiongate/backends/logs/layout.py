"""Finds the columns that hold a log's answers, from their names and from its first rows."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from pytest_decisiongate.backends.logs.cells import probability_in
from pytest_decisiongate.backends.logs.names import (
    CONFIDENCE,
    ID,
    MAYBE_PREDICTED,
    MAYBE_RANKING,
    PREDICTED,
    RANKING,
    SURE,
    fits,
    is_an_answers_name,
    plain_name,
)
from pytest_decisiongate.backends.logs.sample import Sample, Settings, only_column
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import YES_OR_NO
from pytest_decisiongate.core.text import excerpt, to_json
from pytest_decisiongate.core.validation import sums_to_one
from pytest_decisiongate.data.labels import folded, structured
from pytest_decisiongate.data.tables.paths import same_name
from pytest_decisiongate.data.tables.rows import as_number

_ROWS_SUMMED = 100
_SLACK_OF_A_SUM = 0.02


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
    notes: Sequence[str] = ()
    """On columns that look like answers and were not taken."""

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
    finder = _Finder(sample, settings, free, labels)
    layout = Layout(None if settings.probabilities else settings.answers or "answers")
    if settings.answers:
        return layout
    is_told = settings.predicted or settings.confidence or settings.probabilities
    if not is_told and sample.holds_structures("answers"):
        pick, sure = (n if sample.has(n) else None for n in ("predicted", "confidence"))
        return replace(layout, predicted=pick, confidence=sure)
    layout = replace(layout, predicted=settings.predicted or finder.predicted(taken))
    if not layout.predicted:
        layout = replace(layout, notes=list(finder.doubtful_picks()))
    if (given := settings.probabilities) and sample.has(given):
        return replace(layout, probabilities=given)
    if given or not settings.confidence:
        if classes := finder.classes(multi=multi, is_last_hope=not layout.predicted):
            notes = finder.other_fractions(classes) if multi and not given else ()
            return replace(layout, classes=classes, notes=[*layout.notes, *notes])
        if ranking := finder.ranking(is_last_hope=not layout.predicted):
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
    notes = () if number else finder.passed_over()
    return replace(layout, confidence=number, notes=[*layout.notes, *notes])


class _Affixes(NamedTuple):
    """What stands around the label in the name of its column."""

    before: str
    after: str

    def label_in(self, column: str) -> str | None:
        name = column.casefold()
        fits = name.startswith(self.before) and name.endswith(self.after)
        return (column[len(self.before) : len(column) - len(self.after)] if fits else "") or None


class _Finder:
    def __init__(
        self, sample: Sample, settings: Settings, free: Sequence[str], labels: Sequence[str]
    ) -> None:
        self._sample, self._settings, self._free, self._labels = sample, settings, free, labels
        # Numbers, yes and no are in all sorts of columns, so they show nothing.
        spelt = set(map(folded, labels))
        self._words = {n for n in spelt if as_number(n) is None and n not in YES_OR_NO}
        self._spelt = spelt

    def predicted(self, taken: Collection[str]) -> str | None:
        """`taken` has the gold column, which `predicted_team` is named after."""
        subjects = {plain_name(name).rpartition("_")[2] for name in taken if not fits(name, ID)}
        likely = [
            name
            for name in self._matching(MAYBE_PREDICTED)
            if plain_name(name).rpartition("_")[2] in subjects or self._holds(name, self._words)
        ]
        found = [
            name
            for name in dict.fromkeys([*self._matching(PREDICTED), *likely])
            if not fits(name, CONFIDENCE, RANKING)
            and (not self._sample.has_fractions([name]) or self._holds_only_labels(name))
        ]
        return self._only("predicted", found)

    def confidence(self, predicted: str | None) -> str | None:
        own = re.compile(rf"{re.escape(plain_name(predicted or ''))}_{SURE}")
        found = self._matching(own) or self._matching(CONFIDENCE)
        if not found and not predicted:  # As in `y_pred`, where it holds scores.
            found = [
                name for name in self._matching(PREDICTED) if self._sample.has_fractions([name])
            ]
        is_ours = "confidence".__eq__
        return self._only(
            "confidence",
            [n for n in found if is_ours(plain_name(n)) or self._sample.holds_probabilities(n)],
        )

    def ranking(self, *, is_last_hope: bool) -> str | None:
        maybe = self._matching(MAYBE_RANKING)
        likely = (
            self._matching(RANKING),
            [name for name in maybe if self._holds(name, self._words)],
            self._matching(CONFIDENCE),
            maybe if is_last_hope else [],
        )
        found = (list(filter(self._sample.holds_structures, each)) for each in likely)
        return self._only("probabilities", next(filter(None, found), []))

    def classes(self, *, multi: bool, is_last_hope: bool) -> dict[str, str]:
        if (prefix := self._settings.probabilities) is not None:
            return self._with_prefix(prefix, self._labels)
        found, unsummed = {}, {}
        for affixes, named, others in self._sets_of_columns():
            # Nothing marks a bare name as a label's, and a multi has no sum that would.
            of_a_multi = others if any(affixes) else named
            if columns := (of_a_multi | named if multi else self._completed(named, others)):
                found[affixes.before or affixes.after] = columns
            else:
                unsummed[affixes.before or affixes.after] = named
        found = found or self._numbered() or (unsummed if is_last_hope else {})
        # `p_11` also ends in the label 1.
        most = max(map(len, found.values()), default=0)
        widest = [name for name, columns in found.items() if len(columns) == most]
        return {} if (name := self._only("probabilities", widest)) is None else found[name]

    def doubtful_picks(self) -> Iterator[str]:
        for name in self._matching(MAYBE_PREDICTED):
            if self._sample.filled(name) and self._holds_only_labels(name):
                setting = self._settings.spelt("predicted", name)
                yield f"if the column {name!r} has the predicted labels, set {setting}"

    def other_fractions(self, classes: Mapping[str, str]) -> Iterator[str]:
        if any(folded(column) != folded(label) for column, label in classes.items()):
            return
        others = (n for n in self._free if n not in classes and not is_an_answers_name(n))
        if left := [
            n
            for n in others
            if self._sample.holds_probabilities(n) and self._sample.has_fractions([n])
        ]:
            yield (
                f"left out the columns {_listed(left)}. If any is a label's probability, list "
                "that label among the options"
            )

    def passed_over(self) -> Iterator[str]:
        """Why a pick has no confidence, where a column looks like one."""
        if left := [name for name in self._matching(CONFIDENCE) if self._sample.filled(name)]:
            yield (
                f"did not take {_listed(left)} as the confidence: its values are not from 0 to 1. "
                "Write them as 0.85 or 85%"
            )
        elif left := [n for n in self._matching(MAYBE_RANKING) if self._sample.holds_structures(n)]:
            setting = self._settings.spelt("probabilities", left[0])
            yield f"if the column {left[0]!r} has the labels' probabilities, set {setting}"
        for _, named, _ in islice(self._sets_of_columns(), 1):
            yield f"did not take {_listed(named)} as probabilities: a row must sum to 1"

    def _sets_of_columns(self) -> Iterator[tuple[_Affixes, dict[str, str], dict[str, str]]]:
        """Probabilities that are named after gold labels, and all whose names are like theirs."""
        for affixes, named in self._named_after(self._labels).items():
            others = self._around(affixes, self._free)
            others = {n: each for n, each in others.items() if self._sample.holds_probabilities(n)}
            # Columns of 0 and 1 alone are as likely to be the gold labels.
            if named.keys() <= others.keys() and self._sample.has_fractions(named):
                yield affixes, named, others

    def _completed(self, named: dict[str, str], others: dict[str, str]) -> dict[str, str]:
        """With the classes that gold lacks, so that they sum to 1. Empty if none will do."""
        left = [1 - math.fsum(row) + _SLACK_OF_A_SUM for row in self._values(named)]
        small_enough = {
            column: label
            for column, label in others.items()
            if column in named
            or not any(v > most for (v,), most in zip(self._values([column]), left, strict=True))
        }
        return next(filter(self._sum_to_one, (others | named, small_enough | named, named)), {})

    def _numbered(self) -> dict[str, dict[str, str]]:
        """The columns 0, 1, ... of `DataFrame(model.predict_proba(X))`, also with a prefix."""
        found = {}
        for affixes in self._named_after(("0", "1")):
            columns = {n: k for n, k in self._around(affixes, self._free).items() if k.isdecimal()}
            if self._sample.has_fractions(columns) and self._sum_to_one(columns):
                found[affixes.before or affixes.after] = columns
        return found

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

    def _values(self, columns: Collection[str]) -> list[list[float]]:
        """Of the first rows. NaN is a missing one."""
        rows = self._sample.rows[:_ROWS_SUMMED]
        return [[probability_in(row.cells.get(n)) or 0.0 for n in columns] for row in rows]

    def _sum_to_one(self, columns: Collection[str]) -> bool:
        whole = [row for row in self._values(columns) if not any(map(math.isnan, row))]
        return 2 * sum(map(sums_to_one, whole)) > len(whole)

    def _holds(self, column: str, labels: set[str]) -> bool:
        """Whether most of its cells are one of these labels, or name one."""
        texts = [to_json(structured(row, column)) for row in self._sample.filled(column)]
        named = ({*map(folded, re.findall(r'"([^"]*)"', text))} for text in texts)
        return 2 * sum(not labels.isdisjoint(each) for each in named) > len(texts)

    def _holds_only_labels(self, column: str) -> bool:
        return all(folded(str(r.cells[column])) in self._spelt for r in self._sample.filled(column))

    def _matching(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self._free if fits(name, pattern)]

    def _only(self, setting: str, found: Sequence[str]) -> str | None:
        """The one that is named as its role, or else the only one."""
        named = [name for name in found if plain_name(name) == setting]
        return only_column(self._sample, self._settings, setting, named or found)


def _listed(columns: Iterable[str]) -> str:
    return ", ".join(repr(excerpt(name, 30)) for name in islice(columns, 5))
