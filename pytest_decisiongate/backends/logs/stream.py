"""A production log of any length, as one table of decisions after another."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pytest_decisiongate.backends.logs.cells import NO_ANSWER, Said
from pytest_decisiongate.backends.logs.lines import Asked, LineReader
from pytest_decisiongate.backends.logs.logged_question import LoggedQuestion
from pytest_decisiongate.backends.logs.matching import id_columns
from pytest_decisiongate.backends.logs.sample import Sample, Settings
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import redacted_version
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.tables import stream_rows
from pytest_decisiongate.data.tables.rows import Damage, Row, Table
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.stats.resampling import Ints

Progress = Callable[[Path, int], None]
"""Is told after each batch how many lines of a log have been read."""
_TEXTS = ("text", "state", "input", "message", "utterance", "query", "prompt", "body", "content")
_VERSIONS = ("version", "model")
_BATCH, _MOST_VERSIONS = 2000, 100
_FEW_DAMAGED, _MOST_DAMAGED = 20, 0.1


@dataclass(kw_only=True)
class StreamSettings(Settings):
    id: str | None = None
    text: str | None = None

    def table(self, path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Table:
        table = super().table(path, columns, optional)
        return replace(table, damage=Damage(), replaces_bad_bytes=True)


@dataclass(frozen=True)
class Batch:
    """Some lines of a log, in their order. Damaged ones are left out."""

    rows: Ints
    """Their numbers in the file."""
    ids: Sequence[str]
    """A log with no ids has its row numbers here."""
    texts: Sequence[Any]
    """As they were logged, or None."""
    decisions: Mapping[str, Decisions]
    """By question, and with no gold. A decision's `id` is the place of its line in this batch.

    A line that answers only other questions has no decision. One that answers none is unanswered.
    """


@dataclass
class LogTally:
    """What reading a log found, beside its decisions. It is whole after the last batch."""

    lines: int = 0
    damage: Damage = field(default_factory=Damage)
    versions: Counter[str] = field(default_factory=Counter)
    other_options: dict[str, Counter[str]] = field(default_factory=dict)
    """By question, the answers whose options are not its own, by one in which they differ."""
    notes: list[str] = field(default_factory=list)


class LogStream:
    def __init__(
        self,
        path: Path,
        questions: Mapping[str, Question],
        settings: StreamSettings,
        *,
        by_position: Collection[str] = (),
        keeps_picks: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """A logged pick beside probabilities counts only if it `keeps_picks`, as a policy acts on
        the likeliest label. With no `questions`, the log needs no answers.
        """
        self.path, self.tally, self._progress = path, LogTally(), progress
        self.sample = sample = Sample(path, settings, [settings.id, settings.text, "id", "text"])
        for column in filter(None, (settings.id, settings.text)):
            if not sample.has(column):
                raise sample.no_column(column)
        self.id_column = next(iter(id_columns(sample, settings.id)), None)
        named = {name.casefold(): name for name in sample.single}
        self.text_column = settings.text or next((named[n] for n in _TEXTS if n in named), None)
        own = list(filter(None, (self.id_column, self.text_column)))
        place = "`labels` when the policy is fitted"
        self._asked = {
            name: Asked(each, each.reject, None, name in by_position, place)
            for name, each in questions.items()
        }
        self._reader = LineReader(sample, settings, self._asked, own) if questions else None
        columns = [*own, *_VERSIONS, *(self._reader.columns if self._reader else sample.single)]
        self._table = settings.table(path, (), list(dict.fromkeys(columns)))
        self._questions: list[LoggedQuestion] = []
        if self._reader:
            first = list(islice(stream_rows(replace(self._table, damage=Damage())), _BATCH))
            said = [each for each in map(self._said, first) if isinstance(each, dict)]
            if not any(said):
                self._reader.check(first)
            source = self._table, self._reader.layout, settings
            for name, asked in self._asked.items():
                examples = [each[name] for each in said if name in each]
                self._questions.append(LoggedQuestion(name, asked, examples, source, keeps_picks))

    def __iter__(self) -> Iterator[Batch]:
        rows, tally = stream_rows(self._table), self.tally
        tally.damage = self._table.damage or tally.damage
        while some := list(islice(rows, _BATCH)):
            batch = self._batch(some)
            tally.lines += len(batch.rows)
            if not tally.lines:
                self._check_damage()
            if self._progress:
                self._progress(self.path, tally.lines)
            yield batch
        self._check_damage()
        tally.other_options = {each.name: each.other_options() for each in self._questions}
        tally.notes = [*self._table.notes, *(self._reader.layout.notes if self._reader else ())]

    def answers(self) -> Iterator[Mapping[str, Said | str]]:
        """Those of each line in the log's own words, before they are held against any options."""
        rows = stream_rows(replace(self._table, damage=Damage()))
        return (each for each in map(self._said, rows) if isinstance(each, dict))

    def _batch(self, rows: list[Row]) -> Batch:
        plain = [each.plain_answers(rows) for each in self._questions]
        others: list[dict[int, Any]] = [{} for _ in plain]
        is_whole = np.ones(len(rows), dtype=bool)
        for line in np.flatnonzero(np.any([~each.has for each in plain], axis=0)).tolist():
            try:
                if isinstance(said := self._said(rows[line]), DecisionGateError):
                    raise said
                for question, found, given in zip(self._questions, others, plain, strict=True):
                    if question.name in said and not given.has[line]:
                        found[line] = question.answer(said[question.name])
            except DecisionGateError as error:
                self._table.reject(rows[line].number, error)
                is_whole[line] = False
        decisions = {
            question.name: question.decisions(given, found, is_whole)
            for question, given, found in zip(self._questions, plain, others, strict=True)
        }
        rows = rows if is_whole.all() else [rows[n] for n in np.flatnonzero(is_whole)]
        self._count_versions(rows)
        id_, text = self.id_column or "", self.text_column or ""
        ids = [row.number if (each := row.cells.get(id_)) is None else each for row in rows]
        numbers, texts = [row.number for row in rows], [row.cells.get(text) for row in rows]
        return Batch(np.array(numbers, np.intp), [str(n).strip() for n in ids], texts, decisions)

    def _said(self, row: Row) -> dict[str, Said | str] | DecisionGateError:
        assert self._reader
        try:
            said = self._reader.said(row, self._asked)
        except DecisionGateError as error:
            return error
        return said or dict.fromkeys(self._reader.left_open(row), NO_ANSWER)

    def _count_versions(self, rows: Sequence[Row]) -> None:
        versions, (first, second) = self.tally.versions, _VERSIONS
        logged = Counter([str(n.cells.get(first) or n.cells.get(second) or "") for n in rows])
        for version, count in logged.items():
            if name := excerpt(redacted_version(version), 200):
                fits = name in versions or len(versions) < _MOST_VERSIONS
                versions[name if fits else "others"] += count

    def _check_damage(self) -> None:
        """Figures on the rest of such a log could be far from those of the traffic."""
        damaged, read = self.tally.damage.count, self.tally.lines
        if damaged > read or damaged > max(_FEW_DAMAGED, _MOST_DAMAGED * (damaged + read)):
            raise DecisionGateError(
                f"{damaged:,} of {damaged + read:,} lines of {shown(self.path)} cannot be read, "
                f"which is too many to skip. One is {self.tally.damage.first_error}"
            )
