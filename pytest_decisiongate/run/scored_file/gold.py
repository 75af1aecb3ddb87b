"""The right labels in a file of predictions, or in one beside it. A million rows stay small."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_decisiongate.backends.logs.matching import id_in
from pytest_decisiongate.backends.logs.names import is_an_answers_name, plain_name
from pytest_decisiongate.backends.logs.sample import Sample, Settings, only_column
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import Label, Question, members
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data.definition import FlagDefinition
from pytest_decisiongate.data.gold import GoldColumns
from pytest_decisiongate.data.guesses import LabelFlags
from pytest_decisiongate.data.labels import folded, structured
from pytest_decisiongate.data.own_rows import has_no_state, note_on_unlabelled, state_of
from pytest_decisiongate.data.tables import stream_rows
from pytest_decisiongate.data.tables.paths import same_name
from pytest_decisiongate.data.tables.rows import Row
from pytest_decisiongate.data.toml_file import validated
from pytest_decisiongate.data.weights import WeightColumn
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.stats.resampling import Floats, Ints

_GOLD = re.compile(
    r"labels?|y(_true|_test)?|targets?|(ground_)?truth|expect|correct_(label|answer|class)"
    r"|(gold|true|actual|expected)(_[a-z]+)?"
)
_STATES = ("state", "text", "sentence", "utterance", "query", "message", "input", "prompt")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The columns that the user named. Labels, ids and states are otherwise looked for."""

    labels: LabelFlags
    id: str | None = None
    state: Sequence[str] = ()
    cluster: str | None = None
    weight: str | None = None
    segments: Sequence[str] = ()
    out_of_scope: str | None = None

    @property
    def named(self) -> list[str]:
        named = (
            *self.labels.columns,
            self.id,
            *self.state,
            self.cluster,
            self.weight,
            *self.segments,
        )
        return [each for each in named if each]


@dataclass(frozen=True)
class Labelled:
    """One question, and the rows that have a label for it."""

    question: Question
    places: Ints
    """Among the file's rows."""
    labels: list[Label | None]
    """None is out of scope."""


class Gold:
    def __init__(
        self, sample: Sample, settings: Settings, roles: Roles, *, needs_ids: bool
    ) -> None:
        """Unless it `needs_ids`, a column that was not named as the id may have repeats."""
        self._roles = found = _found(sample, settings, roles)
        self.path, self.numbers = sample.path, array("q")
        self.states: list[Any] = []
        self._unweighted: dict[int, DecisionGateError] = {}
        self._texts: dict[str, list[str]] = {
            column: [] for column in (found.id, found.cluster, *found.segments) if column
        }
        table = settings.table(sample.path, list(dict.fromkeys(found.named)))
        self._weights = WeightColumn(found.weight) if found.weight else None
        cells = self._read(stream_rows(table))
        self.notes = table.notes
        self.ids = self._ids(are_needed=needs_ids or bool(roles.id))
        distinct = {column: Column.of_objects(rows) for column, rows in cells.items()}
        questions = found.labels.questions({n: c.values for n, c in distinct.items()}, table.nested)
        keys: dict[str, Any] = {"data": str(sample.path), "questions": questions}
        keys["id"] = found.id if self.ids else None
        keys |= {n: getattr(found, n) for n in ("state", "cluster", "segments", "out_of_scope")}
        keys |= {"unlabelled": found.labels.unlabelled, "weight": found.weight}
        self.definition = validated(FlagDefinition, keys, "score")
        self.questions: dict[str, Labelled] = {}
        option_rows = {}
        for name, column in zip(questions, found.labels.columns, strict=True):
            reader = GoldColumns(name, self.definition, cells[column])
            self.questions[name] = _labelled(reader, distinct[column])
            option_rows[name] = self._rows_by_option(self.questions[name])
            self.notes += reader.notes(option_rows[name])
        found.labels.ask_about_minus_one(option_rows)
        self.notes += self._gaps()

    @property
    def clusters(self) -> list[str] | None:
        """A row that names none is in one of its own."""
        if not (column := self._roles.cluster):
            return None
        pairs = zip(self._texts[column], self.numbers, strict=True)
        return [name or f"row {number}" for name, number in pairs]

    def weights(self, places: Ints) -> Floats | None:
        """Of these rows, which have a label. Any other needs no weight."""
        if self._weights is None:
            return None
        if self._unweighted and (needed := self._unweighted.keys() & places.tolist()):
            raise self._unweighted[min(needed)]
        has_one = np.ones(len(self.numbers), dtype=bool)
        has_one[list(self._unweighted)] = False
        return np.asarray(np.asarray(self._weights.values())[has_one.cumsum()[places] - 1])

    @property
    def segments(self) -> dict[str, Column[str]]:
        return {n: Column.ranked(list(map(folded, self._texts[n]))) for n in self._roles.segments}

    def _read(self, rows: Iterator[Row]) -> dict[str, list[Row]]:
        """By column. Rows whose cells are alike are one object: the first of them."""
        states = self._roles.state
        cells: dict[str, list[Row]] = {column: [] for column in self._roles.labels.columns}
        firsts: dict[tuple[str, str], Row] = {}
        for row in rows:
            self.numbers.append(row.number)
            for column, of_column in cells.items():
                cell = row.cells[column]
                key = column, cell if isinstance(cell, str) else f"\0{cell!r}"
                of_column.append(firsts.setdefault(key, row))
            for column, texts in self._texts.items():
                texts.append(id_in(row, column))
            if self._weights:
                try:
                    self._weights.add(row)
                except DecisionGateError as error:
                    self._unweighted[len(self.numbers) - 1] = error.with_traceback(None)
            if states:
                self.states.append(None if has_no_state(row, states) else state_of(row, states))
        return cells

    def _ids(self, *, are_needed: bool) -> list[str] | None:
        if not (column := self._roles.id):
            return None
        firsts: dict[str, int] = {}
        for id_, number in zip(self._texts[column], self.numbers, strict=True):
            if id_ and (first := firsts.setdefault(id_, number)) == number:
                continue
            problem = (
                f"the id {excerpt(id_, 40)!r} is also in row {first}" if id_ else "it has no id"
            )
            if are_needed:
                raise DecisionGateError(
                    f"{shown(self.path)}, row {number}, column {column!r}: {problem}. Give every "
                    "row an id of its own. To group rows, name that column with --cluster."
                )
            self.notes.append(
                f"every row counts, and goes by its number, since in row {number} {problem}. If "
                f"rows with one id depend on each other, pass --cluster={column}"
            )
            return None
        return self._texts[column]

    def _rows_by_option(self, labelled: Labelled) -> Mapping[str, Sequence[int]]:
        question, numbers = labelled.question, np.asarray(self.numbers)[labelled.places]
        rows: dict[str, list[int]] = defaultdict(list, {label: [] for label in question.labels})
        for label, places in Column.of(labelled.labels).groups():
            for option in members(label):
                rows[option] += numbers[places].tolist()
        return {option: sorted(each) for option, each in rows.items()}

    def _gaps(self) -> Iterator[str]:
        labels = [each.labels for each in self.questions.values()]
        if not any(label is not None for each in labels for label in each):
            raise DecisionGateError(
                f"{shown(self.path)} has no rows to score: each is unlabelled or out of scope."
            )
        labelled = np.concatenate([each.places for each in self.questions.values()])
        if skipped := np.delete(np.asarray(self.numbers), labelled).tolist():
            yield note_on_unlabelled(skipped)
        if (outside := self._roles.out_of_scope) and not any(None in each for each in labels):
            yield f"no row has the out-of-scope label {outside!r}"
        if empty := sum(each.count(()) for each in labels):
            yield f"read {counted(empty, 'empty label cell')} as: no label applies"


def _found(sample: Sample, settings: Settings, roles: Roles) -> Roles:
    answers = {settings.predicted, settings.confidence, settings.probabilities, settings.answers}
    named = {*map(same_name, filter(None, (*answers, *roles.named)))}
    free = {plain_name(n): n for n in sample.names if same_name(n) not in named}
    columns = roles.labels.columns
    if not columns:
        likely = [name for plain, name in free.items() if _GOLD.fullmatch(plain)]
        if len(likely) > 1:  # As beside the probabilities `False` and `True`.
            likely = [name for name in likely if not sample.has_fractions([name])] or likely
        if len(sample.names) == 1 and not is_an_answers_name(sample.names[0]):
            likely = sample.names
        if not (column := only_column(sample, settings, "label", likely)):
            names = ", ".join(excerpt(name, 30) for name in sample.names[:20])
            raise DecisionGateError(
                f"found no right labels in {shown(sample.path)}, whose columns are {names}. Name "
                "their column with --label, or the file that has them with --gold."
            )
        columns = [column]
    if both := {*map(same_name, filter(None, answers))} & {*map(same_name, columns)}:
        raise DecisionGateError(
            f"the column {min(both)!r} cannot be both the right labels and the answers. Name "
            "another for one of them."
        )
    columns = [path for column in dict.fromkeys(columns) for path in _members(sample, column)]
    return replace(
        roles,
        labels=replace(roles.labels, columns=columns),
        id=roles.id or free.get("id"),
        state=roles.state or [free[name] for name in _STATES if name in free][:1],
    )


def _members(sample: Sample, column: str) -> list[str]:
    """A cell such as {"team": "billing", "urgent": true} has a label for each question."""
    cells = (structured(row, column) for row in sample.rows)
    names = dict.fromkeys(name for cell in cells if isinstance(cell, dict) for name in cell)
    return [f"{column}.{name}" for name in names] or [column]


def _labelled(reader: GoldColumns, cells: Column[Row]) -> Labelled:
    has_label = cells.map(reader.is_labelled, False)
    labels = [reader.gold(row) if reader.is_labelled(row) else None for row in cells.values]
    return Labelled(
        reader.question, np.flatnonzero(has_label), Column(labels, cells.codes[has_label]).tolist()
    )
