"""One question's answers in a batch of a log's lines, as a table of decisions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from pytest_decisiongate.backends.logs.cells import Said
from pytest_decisiongate.backends.logs.layout import Layout
from pytest_decisiongate.backends.logs.lines import Asked
from pytest_decisiongate.backends.logs.reading import Reading
from pytest_decisiongate.backends.logs.sample import Settings
from pytest_decisiongate.core.distribution import Distribution
from pytest_decisiongate.core.question import Label
from pytest_decisiongate.core.validation import sums_to_one
from pytest_decisiongate.data.tables.rows import Row, Table
from pytest_decisiongate.scoring import probabilities as matrix
from pytest_decisiongate.scoring.answers import choices
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions, GoldStatus
from pytest_decisiongate.stats.resampling import Bools, Floats

_ENOUGH_TO_TELL, _MOST_KEPT = 10, 100


class Plain(NamedTuple):
    """The lines that give each label a valid probability by its name, as most logs do.

    They are checked as one array, which is several times quicker than reading each.
    """

    has: Bools
    values: Floats
    """A row for each line that has them."""


class LoggedQuestion:
    def __init__(
        self,
        name: str,
        asked: Asked,
        examples: Sequence[Said | str],
        source: tuple[Table, Layout, Settings],
        keeps_picks: bool,
    ) -> None:
        self.name, self._question, self._keeps_picks = name, asked.question, keeps_picks
        self._layout, self._labels = source[1], frozenset(asked.question.labels)
        self._reading = Reading(asked, examples, source, is_open=False)
        self._unknown, self._short = Counter[str](), Counter[frozenset[str]]()

    def plain_answers(self, rows: Sequence[Row]) -> Plain:
        labels, has = self._question.labels, np.zeros(len(rows), dtype=bool)
        try:
            cells = self._cells(rows)
            lines = [
                line
                for line, cell in enumerate(cells)
                if type(cell) is dict and cell.keys() == self._labels
            ]
            found = map(itemgetter(*labels), map(cells.__getitem__, lines))
            values = np.array(list(found), dtype=np.float64).reshape(len(lines), len(labels))
        except (ArithmeticError, TypeError, ValueError):
            return Plain(has, np.empty((0, len(labels))))
        values[~((values >= 0) & (values <= 1)).all(axis=1)] = 0
        has[lines] = valid = matrix.checked(values.copy()).sums_to_one
        return Plain(has, values[valid])

    def answer(self, said: Said | str) -> Distribution | None:
        """For any other line. One that names an option which the question lacks has none."""
        if isinstance(said, str):
            return None
        named = frozenset(self._reading.labels_in(said))
        if unknown := named - self._labels:
            is_room = len(self._unknown) < _MOST_KEPT
            self._unknown[min(unknown) if is_room else next(iter(self._unknown))] += 1
            return None
        is_whole = said.values and (self._question.type == "multi" or sums_to_one(said.values))
        if is_whole and named != self._labels and len(self._short) < _MOST_KEPT:
            self._short[named] += 1
        if said.values and not self._keeps_picks:
            said = said._replace(choice=None)
        return None if isinstance(found := self._reading.answer(said), str) else found

    def other_options(self) -> Counter[str]:
        """A ranking leaves out other options each time, and a model that lacks one the same."""
        short = self._short.items() if len(self._short) == 1 else ()
        lacking = {min(self._labels - n): count for n, count in short if count >= _ENOUGH_TO_TELL}
        return self._unknown + Counter(lacking)

    def decisions(
        self, plain: Plain, others: Mapping[int, Distribution | None], is_whole: Bools
    ) -> Decisions:
        """Of the lines that are whole, which are numbered without the damaged ones."""
        question, size = self._question, len(is_whole)
        said, top = choices(plain.values, question, np.flatnonzero(plain.has))
        columns = {name: np.zeros(size, each.dtype) for name, each in said.items()}
        columns["confidence"] -= 1
        values, picks = np.full((size, len(question.labels)), np.nan), np.full(size, -1)
        values[plain.has], picks[plain.has], is_asked = plain.values, top.codes, plain.has.copy()
        for name, each in said.items():
            columns[name][plain.has] = each
        places: dict[Label, int] = {label: n for n, label in enumerate(question.labels)}
        for line, given in others.items():
            is_asked[line] = True
            if given:
                picks[line] = places.setdefault(given.predicted, len(places))
                values[line] = given.values or np.nan
                for name, each in columns.items():
                    each[line] = getattr(given, name)
        rows = np.flatnonzero(is_asked & is_whole)
        pick = Column(list(places), picks[rows])
        return Decisions.build(
            id=(is_whole.cumsum() - 1)[rows],
            question=Column.filled(self.name, len(rows)),
            form=Column.filled(question, len(rows)),
            cluster=Column.filled("", len(rows)),
            gold_status=np.full(len(rows), GoldStatus.UNLABELLED, np.int8),
            gold=Column(pick.values, np.full(len(rows), -1)),
            pick=pick,
            rejected=pick.map(lambda label: label == question.reject, False),
            probabilities=Column[Any](values, np.where(np.isnan(values[rows, 0]), -1, rows)),  # type: ignore[arg-type]
            **{name: each[rows] for name, each in columns.items()},
        )

    def _cells(self, rows: Sequence[Row]) -> list[Any]:
        """What each line has where its probabilities would be."""
        layout, name, kind = self._layout, self.name, self._question.type
        if kind == "multi":
            return []
        if layout.probabilities:
            if layout.predicted and self._keeps_picks:
                return []
            column, pick = layout.probabilities, layout.predicted or layout.probabilities
            lines = (row.cells for row in rows)
            return [
                n.get(pick) and n.get("question", name) == name and n.get(column) for n in lines
            ]
        found = (row.cells.get(layout.answers or "") for row in rows)
        cells = [type(each) is dict and each.get(name) for each in found]
        return [
            _in_reply(n) if type(n) is dict and n.get("type") == "choice" == kind else n
            for n in cells
        ]


def _in_reply(reply: Mapping[str, Any]) -> Any:
    """Its probabilities, if they are all that it says: its `choice` is the likeliest."""
    given = reply.get("probabilities")
    is_plain = type(given) is dict and given and reply.get("choice") == max(given, key=given.get)  # type: ignore[arg-type]
    return is_plain and given
