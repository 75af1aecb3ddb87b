"""Pairs a log's answers with the right labels, a line at a time."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pytest_decisiongate.backends.logs.cells import Said
from pytest_decisiongate.backends.logs.lines import Asked, LineReader, keep_one, why_missing
from pytest_decisiongate.backends.logs.matching import id_columns, id_in
from pytest_decisiongate.backends.logs.names import ID, KEY, fits
from pytest_decisiongate.backends.logs.reading import Reading
from pytest_decisiongate.backends.logs.sample import Sample, Settings
from pytest_decisiongate.core.distribution import Distribution
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import counted, excerpt, to_json
from pytest_decisiongate.data.labels import folded, structured
from pytest_decisiongate.data.own_rows import has_no_state, note_on_unlabelled, state_of
from pytest_decisiongate.data.tables import stream_rows
from pytest_decisiongate.data.tables.rows import Row
from pytest_decisiongate.run.scored_file.gold import Gold

_TYPES_LOGGED = ("choice", "score", "noul")


@dataclass(frozen=True)
class Answered:
    reading: Reading
    answers: list[Distribution | str]
    """For each row that has a label for the question: its answer, or why it has none."""


def logged_types(log: Sample, settings: Settings) -> dict[str, str]:
    """System One answers say what type their question had."""
    cells = (structured(row, settings.answers or "answers") for row in log.rows)
    return {
        folded(str(name)): answer["type"]
        for cell in cells
        if isinstance(cell, dict)
        for name, answer in cell.items()
        if isinstance(answer, dict) and answer.get("type") in _TYPES_LOGGED
    }


def shared_id(log: Sample, labels: Sample, named: str | None) -> str | None:
    """The labels' column of ids, if it is known by more than being called `id`."""
    if named and not id_columns(log, named):
        raise log.no_column(named)
    if named or labels.has("id"):
        return named
    for column in labels.single:
        is_shared = fits(column, ID, KEY) and log.has(column)
        if is_shared and len({id_in(row, column) for row in labels.rows}) == len(labels.rows):
            return column
    return None


class Answers:
    def __init__(self, log: Sample, settings: Settings, gold: Gold) -> None:
        self._gold, self._settings, definition = gold, settings, gold.definition
        self._asked = {n: Asked.of(n, q.question, definition) for n, q in gold.questions.items()}
        self.is_apart = log.path != gold.path
        self.id_column = _id_column(log, gold) if self.is_apart else None
        taken = [*definition.columns, *filter(None, [self.id_column])]
        self._reader = LineReader(log, settings, self._asked, taken)
        self._reader.check(log.rows)
        self.layout, self.unmatched = self._reader.layout, 0
        # These tell the header from a title, and a row with no answer from an empty one.
        known = [self.id_column] if self.id_column else log.single if self.is_apart else taken
        self._table = settings.table(log.path, (), [*dict.fromkeys(known + self._reader.columns)])
        said = self._read()
        self.notes = [*self.layout.notes, *self._table.notes]
        self.questions = {name: self._answered(name, said.pop(name)) for name in self._asked}

    def _read(self) -> dict[str, list[Said | str | None]]:
        size, ids = len(self._gold.numbers), self._gold.ids
        said: dict[str, list[Said | str | None]] = {name: [None] * size for name in self._asked}
        self._reasons: dict[int, str] = {}
        for place, row in self._placed(stream_rows(self._table)):
            if len(found := self._reader.said(row, self._asked)) < len(said):
                self._reasons[place] = why_missing([row])
            for name, answer in found.items():
                id_ = ids[place] if ids else ""
                said[name][place] = keep_one(said[name][place], answer, row, name, id_)
        return said

    def _placed(self, rows: Iterator[Row]) -> Iterator[tuple[int, Row]]:
        """Each line, with the place of the row of labels that it answers."""
        if self.is_apart and not self.id_column:
            yield from self._in_order(rows)
            return
        place_of = self._by_id(self.id_column) if self.id_column else self._by_number
        strays = []
        for row in rows:
            if (place := place_of(row)) is not None:
                yield place, row
            else:
                strays.append(row.number)
        if self.is_apart:
            self.unmatched = len(strays)
        elif strays:  # To the reader of labels, these lines were empty.
            self._table.notes.append(note_on_unlabelled(strays))

    def _by_id(self, column: str) -> Callable[[Row], int | None]:
        places = {id_: place for place, id_ in enumerate(self._gold.ids or ())}
        return lambda row: places.get(id_in(row, column))

    def _by_number(self, row: Row) -> int | None:
        place = bisect_left(numbers := self._gold.numbers, row.number)
        return place if place < len(numbers) and numbers[place] == row.number else None

    def _in_order(self, rows: Iterator[Row]) -> Iterator[tuple[int, Row]]:
        size, count = len(self._gold.numbers), 0
        columns, states = self._gold.definition.state, list(map(to_json, self._gold.states))
        known = set(states)
        for count, row in enumerate(rows, start=1):
            if count > size:
                continue
            if columns and row.cells.keys() >= {*columns} and not has_no_state(row, columns):
                state = to_json(state_of(row, columns))
                if state != states[count - 1] and state in known:
                    raise row.error(
                        columns[0],
                        f"{shown(self._gold.path)} has this text in another row, so the files "
                        "cannot be paired in order. Sort them alike, or name a column that both "
                        "have with --id.",
                    )
            yield count - 1, row
        require_same_length(shown(self._table.path), count, self._gold)

    def _answered(self, name: str, said: list[Said | str | None]) -> Answered:
        absent = why_missing([])
        wanted: list[Said | str] = [
            said[place] or self._reasons.get(place, absent)
            for place in self._gold.questions[name].places.tolist()
        ]
        said.clear()
        source = self._table, self.layout, self._settings
        reading = Reading(self._asked[name], wanted, source, is_open=True)
        # Each is let go of as it is read, or a million answers would be held twice.
        wanted.reverse()
        return Answered(reading, [reading.answer(wanted.pop()) for _ in range(len(wanted))])


def require_same_length(file: str, rows: int, gold: Gold) -> None:
    if rows != len(gold.numbers):
        raise DecisionGateError(
            f"{file} has {counted(rows, 'row')} and {shown(gold.path)} has {len(gold.numbers):,}, "
            "so they cannot be paired in order. Give both a column of ids, and name it with --id."
        )


def _id_column(log: Sample, gold: Gold) -> str | None:
    """None if one of the files has no ids."""
    if not gold.ids or not (columns := id_columns(log, gold.definition.id)):
        return None
    wanted = set(gold.ids)
    for column in columns:
        if any(id_in(row, column) in wanted for row in log.rows):
            return column
    raise DecisionGateError(
        f"no id at the top of {shown(log.path)}, such as "
        f"{excerpt(id_in(log.rows[0], columns[0]), 40)!r}, is an id of {shown(gold.path)}, such "
        f"as {excerpt(gold.ids[0], 40)!r}. Name the column that both have with --id."
    )
