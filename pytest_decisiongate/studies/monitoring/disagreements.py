"""Two models' logs of the same traffic, and the lines on which they answer differently."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pytest_decisiongate.backends.logs.questions import questions_in
from pytest_decisiongate.backends.logs.stream import Batch, LogStream, Progress, StreamSettings
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import Label
from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.data.sheets.drawn import Draw, DrawnRow
from pytest_decisiongate.stats.resampling import Ints
from pytest_decisiongate.stats.sampling import Reservoir
from pytest_decisiongate.studies.monitoring.drawing import numbered

Picks = tuple[Label | None, Label | None]
"""The old model's and the new one's. None is unanswered."""


class Disagreement(NamedTuple):
    row: int
    id: str
    text: Any
    picks: dict[str, Picks]
    """For the questions on which they differ."""

    @property
    def mark(self) -> str:
        """It is the same whichever log is called the old one."""
        said = {
            name: sorted(to_json(n).casefold() for n in picks) for name, picks in self.picks.items()
        }
        return digest(to_json([ascii(self.id), sorted(said.items())]), 8)


class _Index:
    """A log's picks by id, in 16 bytes each. Of an id that is logged twice, the first counts."""

    def __init__(self) -> None:
        self.labels: dict[Label | None, int] = {}
        self._parts: list[tuple[Ints, Ints]] = [(np.empty(0, np.intp), np.empty(0, np.intp))]

    def add(self, keys: Ints, picks: list[Label | None]) -> None:
        codes = [self.labels.setdefault(each, len(self.labels)) for each in picks]
        self._parts.append((keys, np.array(codes, np.intp)))

    def close(self) -> None:
        keys, codes = map(np.concatenate, zip(*self._parts, strict=True))
        self._parts.clear()
        self._keys, first = np.unique(keys, return_index=True)
        self._codes, self._is_taken = codes[first], np.zeros(len(first), dtype=bool)
        self.size, self.repeats = len(first), len(keys) - len(first)

    def take(self, keys: Ints) -> Iterator[tuple[int, Label | None]]:
        """The place of each key that it has and has not yet given, with its pick."""
        labels, places = list(self.labels), np.searchsorted(self._keys, keys).tolist()
        for number, (key, place) in enumerate(zip(keys.tolist(), places, strict=True)):
            if place < self.size and self._keys[place] == key:
                self.repeats += bool(self._is_taken[place])
                if not self._is_taken[place]:
                    self._is_taken[place] = True
                    yield number, labels[self._codes[place]]


class LogPair:
    """Its counts, by question, are whole once it has been iterated."""

    def __init__(
        self, old: Path, new: Path, settings: StreamSettings, progress: Progress | None = None
    ) -> None:
        self.questions = questions_in([old, new], settings)
        self.old, self.new = self.logs = [
            LogStream(path, self.questions, settings, keeps_picks=True, progress=progress)
            for path in (old, new)
        ]
        for log in (each for each in self.logs if not each.id_column):
            raise DecisionGateError(
                f"{shown(log.path)} has no column 'id', so its lines cannot be matched with the "
                "other log's. Name the column of request ids with --id."
            )
        self.shared, self.differing = Counter[str](), Counter[str]()
        self.unanswered = Counter[str](), Counter[str]()
        self.decisions = Counter[str](), Counter[str]()
        self.repeats = self.lines_differing = 0

    def __iter__(self) -> Iterator[list[Disagreement]]:
        """The log with the texts is read last, and its rows are the ones that are named."""
        last = int(bool(self.new.text_column and not self.old.text_column))
        indexes: dict[str, _Index] = defaultdict(_Index)
        for batch in self.logs[1 - last]:
            for name, table in batch.decisions.items():
                indexes[name].add(_keys(batch, table.id), table.pick.tolist())
        for name, index in indexes.items():
            index.close()
            self.decisions[1 - last][name] = index.size
        for batch in self.logs[last]:
            found: dict[int, dict[str, Picks]] = defaultdict(dict)
            for name, table in batch.decisions.items():
                own, repeats = table.pick.tolist(), indexes[name].repeats
                for row, other in indexes[name].take(_keys(batch, table.id)):
                    picks = (other, own[row]) if last else (own[row], other)
                    if self._differ(name, picks):
                        found[int(table.id[row])][name] = picks
                self.decisions[last][name] += len(table) - (indexes[name].repeats - repeats)
            self.lines_differing += len(found)
            yield [
                Disagreement(int(batch.rows[line]), batch.ids[line], batch.texts[line], found[line])
                for line in sorted(found)
            ]
        self.repeats = sum(each.repeats for each in indexes.values())
        if not self.shared:
            raise DecisionGateError(
                f"{shown(self.old.path)} and {shown(self.new.path)} have no id in common. Both "
                "must log the same requests under the same ids, whose column --id names."
            )

    def drawn(self, budget: int, rng: np.random.Generator) -> list[DrawnRow]:
        """A uniform sample, as the other lines cannot change which model is more accurate."""
        lines = Reservoir[Disagreement](budget, rng)
        for found in self:
            lines.offer(np.ones(len(found)), found.__getitem__)
        rows = (
            (DrawnRow(Draw("", 0, n.row, 0, n.mark), n.id, n.text, tuple(n.picks)), chance)
            for n, chance in lines.drawn(budget)
        )
        return numbered(rows, rng)

    def _differ(self, name: str, picks: Picks) -> bool:
        self.shared[name] += 1
        for counts, pick in zip(self.unanswered, picks, strict=True):
            if pick is None:
                counts[name] += 1
        if picks[0] != picks[1]:
            self.differing[name] += 1
        return picks[0] != picks[1]


def _keys(batch: Batch, lines: Ints) -> Ints:
    return np.array([hash(batch.ids[line]) for line in lines.tolist()], np.intp)
