"""What a model already said: an export, a log, a table of picks, or the paper's answers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat

from pytest_decisiongate.backends.logs.cells import Said
from pytest_decisiongate.backends.logs.details import DETAILS, details
from pytest_decisiongate.backends.logs.lines import Asked, LineReader, keep_one, why_missing
from pytest_decisiongate.backends.logs.matching import Target, digest_in, id_columns, match
from pytest_decisiongate.backends.logs.reading import Reading, notes_on, unknown_picks
from pytest_decisiongate.backends.logs.sample import LogOptions, Sample, Settings
from pytest_decisiongate.backends.paper.files import is_answer_file
from pytest_decisiongate.backends.paper.reading import read_folder
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import check_format, shown
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.definition import TableDefinition
from pytest_decisiongate.data.frozen import BASE, CALIBRATION
from pytest_decisiongate.data.tables import read_table
from pytest_decisiongate.data.tables.rows import Row

FORMAT = 1
_MEMBERS = ("format", "suite", "condition", "request", *DETAILS)
_Form = tuple[str, Question]
"""A question's name, and how it was put to an item."""


@dataclass
class Recording:
    """One condition's answers, by item id."""

    answers: dict[str, Answer]
    unverified: int
    """The items whose lines have no request digest."""
    unmatched: int
    """The lines whose ids are no item's."""
    unknown_picks: dict[str, int]
    notes: list[str]
    """How the log was read, where that is not plain."""


@dataclass(kw_only=True)
class Recorded(LogOptions):
    """What a model already said, from a file.

    `model` is the file, or a model's folder in the repository of Rafe and Das. Columns that are
    not named are looked for.
    """

    model: str
    id: str | None = None
    price: NonNegativeFloat | None = None
    served_temperature: PositiveFloat | None = None

    def __post_init__(self) -> None:
        self._settings = Settings.among(vars(self))
        self._sample, self._rows = cache(self._read_sample), cache(self._read_rows)

    def recording(self, target: Target) -> Recording:
        if (path := Path(self.model)).is_dir():
            return self._from_the_paper(path, target)
        if is_answer_file(path):
            raise DecisionGateError(
                f"{path.name} is one of the paper's answer files. Name its folder instead, as in "
                f"recorded:{shown(path.parent)}."
            )
        return self._from_a_log(target)

    def _from_the_paper(self, folder: Path, target: Target) -> Recording:
        for setting in ("id", *(each.name for each in fields(LogOptions))):
            if getattr(self, setting) is not None:
                raise DecisionGateError(
                    f"the setting {setting!r} is for a file, and {shown(folder)} is a folder. "
                    "Remove the setting, or name a file."
                )
        replies, notes = read_folder(folder, target)
        answers = {
            item.id: Answer.read(replies[item.id].priced(self.price), item.questions)
            for item in target.items
        }
        return Recording(answers, unverified=0, unmatched=0, unknown_picks={}, notes=notes)

    def _from_a_log(self, target: Target) -> Recording:
        items, definition = target.items, target.definition
        own = definition if isinstance(definition, TableDefinition) else None
        sample = self._sample(self.id, "id", *(own.columns if own else ()))
        if self.id and not sample.has(self.id):
            raise sample.no_column(self.id)
        ids = [self.id] if self.id else id_columns(sample, "id", own.id if own else None)
        has_states = bool(own and not self.id and all(map(sample.has, own.state)))
        forms = dict.fromkeys(form for item in items for form in item.questions.items())
        asked = {form: Asked.of(*form, definition) for form in forms}
        taken = [*ids, *(own.columns if own else ())]
        reader = LineReader(sample, self._settings, {n: a for (n, _), a in asked.items()}, taken)
        rows = self._rows(*_MEMBERS, *reader.columns, *(taken if has_states else ids))
        lines, strays, left_out = match(rows, target, ids, has_states)
        reader.check([row for each in lines.values() for row in each])

        said = [_said(item, lines[item.id], reader, asked) for item in items]
        by_form: dict[_Form, list[Said | str]] = defaultdict(list)
        for item, of_item in zip(items, said, strict=True):
            for form in item.questions.items():
                by_form[form].append(of_item[form[0]])
        # Where the model was put the suite's own question, a class that it adds is a fault.
        is_open = target.condition in (BASE, CALIBRATION) and not any(map(digest_in, rows))
        is_open &= len(forms) == len({name for name, _ in forms})
        source = rows[0].table, reader.layout, self._settings
        readings = {f: Reading(asked[f], by_form[f], source, is_open=is_open) for f in forms}
        answers = {
            item.id: self._answer(item, each, readings, lines[item.id])
            for item, each in zip(items, said, strict=True)
        }
        took = [] if reader.layout.is_as_named(self._settings) else [f"took {reader.layout}"]
        read = [*reader.layout.notes, *left_out, *rows[0].table.notes]
        return Recording(
            answers,
            unverified=sum(not all(map(digest_in, each)) for each in lines.values()),
            unmatched=len(strays),
            unknown_picks=unknown_picks(readings.values()),
            notes=[*took, *read, *notes_on(readings.values())],
        )

    def close(self) -> None:
        self._sample.cache_clear()
        self._rows.cache_clear()

    def _read_sample(self, *expected: str | None) -> Sample:
        return Sample(Path(self.model), self._settings, expected)

    def _read_rows(self, *columns: str) -> list[Row]:
        rows = read_table(self._settings.table(Path(self.model), (), list(dict.fromkeys(columns))))
        for row in rows:
            if isinstance(number := row.cells.get("format"), int):
                check_format(Path(self.model), number, FORMAT)
        return rows

    def _answer(
        self,
        item: Item,
        said: Mapping[str, Said | str],
        readings: Mapping[_Form, Reading],
        rows: Sequence[Row],
    ) -> Answer:
        own = {name: readings[name, question] for name, question in item.questions.items()}
        given: dict[str, Any] = {name: each.answer(said[name]) for name, each in own.items()}
        unanswered = {name: each for name, each in given.items() if isinstance(each, str)}
        reply = Reply(given, unanswered, **details(rows)).priced(self.price)
        return Answer.read(reply, {name: each.question for name, each in own.items()})


def _said(
    item: Item, rows: Sequence[Row], reader: LineReader, asked: Mapping[_Form, Asked]
) -> dict[str, Said | str]:
    own, said = {form[0]: asked[form] for form in item.questions.items()}, dict[str, Said | str]()
    for row in rows:
        for name, each in reader.said(row, own).items():
            said[name] = keep_one(said.get(name), each, row, name, item.id)
    return {name: said[name] if name in said else why_missing(rows) for name in own}
