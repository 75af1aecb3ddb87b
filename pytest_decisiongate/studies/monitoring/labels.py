"""Finds the lines of the logs that the labelled rows were drawn from."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from pytest_decisiongate.backends.logs.stream import Batch
from pytest_decisiongate.core.distribution import Distribution
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import Label, Question
from pytest_decisiongate.core.text import counted, digest, excerpt
from pytest_decisiongate.data.sheets.drawn import NO_ANSWERS, FilledRow, FilledSheet
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions, GoldStatus, answer_columns
from pytest_decisiongate.studies.monitoring.logs import mark_of, rows_at


class LabelledLine(NamedTuple):
    row: int
    """Its number in the log."""
    id: str
    text: Any
    weight: float
    """How many lines of its log it stands for."""
    gold: Mapping[str, Label | None]
    answers: Mapping[str, Distribution | None]
    """To the questions that the line is about."""


@dataclass(frozen=True)
class Audit:
    """A random sample of one period's lines, with what labels they have."""

    period: int
    sample: str
    """A digest of which lines it has."""
    lines: list[LabelledLine]
    lost: int
    """Rows that were drawn, and are gone from the sheet or from the log."""

    @property
    def evened(self) -> list[LabelledLine]:
        """With a mean weight of 1, so that a sample counts by its size beside another."""
        mean = sum(each.weight for each in self.lines) / len(self.lines)
        return [each._replace(weight=each.weight / mean) for each in self.lines]

    def table(self, name: str, question: Question) -> Decisions:
        """One question's decisions as they were shipped. Their weights have a mean of 1."""
        lines = [each for each in self.lines if name in each.answers]
        columns = answer_columns(
            [question] * len(lines),
            [each.gold.get(name) for each in lines],
            [each.answers[name] for each in lines],
        )
        columns["gold_status"][[name not in each.gold for each in lines]] = GoldStatus.UNLABELLED
        weights = np.array([each.weight for each in lines])
        return Decisions.build(
            id=np.arange(len(lines)),
            question=Column.filled(name, len(lines)),
            cluster=Column.of(map(str, range(len(lines)))),
            weight=weights / weights.mean() if lines else weights,
            **columns,
        )


def each_once(lines: Iterable[LabelledLine]) -> list[LabelledLine]:
    """A line of one log that was drawn twice is one piece of evidence, with both weights."""
    found: dict[int, LabelledLine] = {}
    for line in lines:
        if earlier := found.get(line.row):
            if any(earlier.gold.get(name, gold) != gold for name, gold in line.gold.items()):
                raise DecisionGateError(
                    f"the request {excerpt(line.id, 40)!r} was drawn twice, and has two different "
                    "labels in the sheets. Give it the same label in both."
                )
            line = line._replace(
                weight=earlier.weight + line.weight,
                gold={**earlier.gold, **line.gold},
                answers={**earlier.answers, **line.answers},
            )
        found[line.row] = line
    return list(found.values())


def each_period(audits: Iterable[Audit]) -> Iterator[list[Audit]]:
    period = attrgetter("period")
    return (list(of) for _, of in groupby(sorted(audits, key=period), period))


def audits_of(question: str, audits: Iterable[Audit]) -> Iterator[Audit]:
    """Those with labels for it, by period. Samples that have lines in common become one."""
    labelled = (
        each
        for each in audits
        if any(question in line.gold and question in line.answers for line in each.lines)
    )
    for samples in each_period(labelled):
        lines = [line for each in samples for line in each.evened if question in line.answers]
        if len(once := each_once(lines)) == len(lines):
            yield from samples
        else:
            yield replace(samples[0], lines=once, lost=sum(each.lost for each in samples))


class Finder:
    """A drawn row is known by its mark, at its row number or under its id."""

    def __init__(self, sheets: Sequence[FilledSheet]) -> None:
        self._sheets = sheets
        self._by_row: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._by_id: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, sheet in enumerate(sheets):
            for place, row in enumerate(sheet.rows):
                self._by_id[row.id].append((number, place))
                if row.draw:
                    self._by_row[row.draw.row].append((number, place))
        self._found: list[dict[int, dict[int, LabelledLine]]] = [defaultdict(dict) for _ in sheets]
        """For each sheet, by period and then by the row's place."""

    def look_in(self, period: int, batch: Batch) -> None:
        if not self._sheets:
            return
        lines = np.flatnonzero(np.isin(batch.rows, list(self._by_row))).tolist()
        if ids := self._by_id.keys() & batch.ids:
            lines += [line for line, id_ in enumerate(batch.ids) if id_ in ids]
        for line in sorted(set(lines)):
            mark, rows = mark_of(batch, line), rows_at(batch.decisions, line)
            at_row = self._by_row.get(int(batch.rows[line]), [])
            for number, place in {*at_row, *self._by_id.get(batch.ids[line], ())}:
                row, found = self._sheets[number].rows[place], self._found[number][period]
                if _fits(row, mark):
                    answers = {n: batch.decisions[n].distribution(at) for n, at in rows.items()}
                    weight = 1 / row.draw.chance if row.draw else 1.0
                    request = int(batch.rows[line]), batch.ids[line], batch.texts[line]
                    first = found.get(place, LabelledLine(*request, weight, row.gold, {}))
                    # Of a request with a line for each question, a uniform sample has them all.
                    found[place] = first._replace(answers={**answers, **first.answers})

    def audits(self, notes: list[str]) -> Iterator[Audit]:
        """What cannot be used is told in `notes`."""
        for sheet, by_period in zip(self._sheets, self._found, strict=True):
            name, draw = shown(sheet.paths[0]), sheet.rows[0].draw if sheet.rows else None
            period = max(sorted(by_period), key=lambda n: len(by_period[n]), default=0)
            if not any(each.gold for each in sheet.rows):
                notes.append(f"{name} has no labels yet")
            elif not draw:
                yield from _declared(sheet, by_period, notes)
            elif 2 * len(found := by_period[period]) <= len(sheet.rows):
                notes.append(f"{name} was left out, as it is not a sample of any of these logs")
            else:
                if missing := len(sheet.rows) - len(found):
                    notes.append(f"the log lacks {counted(missing, 'row')} of {name}")
                check_alignment(sheet, [(sheet.rows[n].id, line.id) for n, line in found.items()])
                lines = [
                    found[place] for place in sorted(found, key=lambda n: sheet.rows[n].draw or ())
                ]
                yield Audit(period, draw.sample, lines, missing + sheet.deleted)


def check_alignment(sheet: FilledSheet, ids: Sequence[tuple[str, str]]) -> None:
    """Excel may spell an id in another way, but it does not turn it into another row's.

    `ids` has each row's id as the sheet has it, and as the log has it.
    """
    logged = {in_log for _, in_log in ids}
    if any(in_sheet != in_log and in_sheet in logged for in_sheet, in_log in ids):
        raise DecisionGateError(
            f"the ids of {shown(sheet.paths[0])} are no longer beside their cells of the column "
            "`sample`, as after sorting only some columns. Undo that, or sort the ids back."
        )


def _fits(row: FilledRow, mark: str) -> bool:
    return not row.draw or row.draw.mark in (mark, mark[: -len(NO_ANSWERS)] + NO_ANSWERS)


def _declared(
    sheet: FilledSheet, by_period: Mapping[int, Mapping[int, LabelledLine]], notes: list[str]
) -> Iterator[Audit]:
    name = shown(sheet.paths[0])
    times = Counter(place for found in by_period.values() for place in found)
    if twice := [place for place, count in times.items() if count > 1]:
        raise DecisionGateError(
            f"{name} has the id {excerpt(sheet.rows[twice[0]].id, 40)!r}, and so do several logs. "
            "Give each request an id of its own, or name only the log that it was drawn from."
        )
    if missing := len(sheet.rows) - len(times):
        notes.append(f"no log has the ids of {counted(missing, 'row')} of {name}")
    for period, found in by_period.items():
        if lines := sorted(found.values(), key=attrgetter("id")):
            yield Audit(period, digest(json.dumps([(n.row, n.id) for n in lines]), 8), lines, 0)
