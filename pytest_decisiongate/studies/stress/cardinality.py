"""Accuracy by the number of options, and by the position of the right one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding, share
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.stats.resampling import Bools, Ints
from pytest_decisiongate.studies.summary import FINDING_LEVEL, Cell, Summary, Table, difference

_FIFTHS = ("first", "second", "middle", "fourth", "last")
_WORTH_TELLING = 0.03


class _Draws:
    """All the draws of one number of options, end to end."""

    def __init__(self, count: int, draws: Sequence[Decisions]) -> None:
        self.count, self.keys = count, [key for each in draws for key in each.keys]
        self.clusters = Column.ranked([name for d in draws for name in d.cluster.tolist()]).codes
        weights = [np.ones(len(each)) if each.weight is None else each.weight for each in draws]
        self.weights = np.concatenate(weights)
        self.correct = np.concatenate([each.correct for each in draws])
        self.answered = np.concatenate([each.is_answered for each in draws])
        self.truncated = np.concatenate([each.truncated.present for each in draws])
        self.gold_place = np.concatenate([each.places(each.gold) for each in draws])
        self.pick_place = np.concatenate([each.places(each.pick) for each in draws])

    def fifth(self, places: Ints) -> Ints:
        """By the middle of the place, so that the last of three options is in the last fifth."""
        return np.where(
            places < 0, -1, (len(_FIFTHS) * (places + 0.5) / self.count).astype(np.intp)
        )

    def mean(self, events: Bools, among: Bools | slice = slice(None)) -> float:
        return float(np.average(events[among], weights=self.weights[among]))

    def overall(self) -> Iterator[Cell]:
        yield share(self.correct, self.clusters, weights=self.weights)
        first, last = self.gold_place == 0, self.gold_place == self.count - 1
        yield from (self.mean(each) for each in (first, last, ~self.answered, self.truncated))

    def by_position(self) -> Iterator[Cell]:
        for fifth in range(len(_FIFTHS)):
            yield share(
                self.correct, self.clusters, self.fifth(self.gold_place) == fifth, self.weights
            )


def summary(kind: str, cards: Mapping[str, Scorecard]) -> Summary:
    draws = [card.table for card in cards.values() if card.subject.kind == kind]
    most: dict[str, int] = defaultdict(int)
    for each in draws:
        for question, rows in each.question.groups():
            most[question] = max(most[question], int(each.sizes[rows].max()))
    tables: list[Table] = []
    findings: dict[str, Finding] = {}
    # Only questions that go through the same counts can share a table.
    for size in (sizes := sorted(set(most.values()))):
        names = sorted(name for name in most if most[name] == size)
        asked = [each[each.question.map(names.__contains__, False)] for each in draws]
        counts = sorted({count for each in asked for count in each.sizes.tolist()})
        by_count = [_Draws(n, [each[each.sizes == n] for each in asked]) for n in counts]
        of = f" of {excerpt(', '.join(names), 40)}" if len(sizes) > 1 else ""
        tables += _tables(by_count, of)
        level = FINDING_LEVEL / len(sizes)
        findings |= {f.name: f for f in (*_fall(by_count, of, level), *_liking(by_count, level))}
    return Summary(kind, tables, list(findings.values()))


def _tables(by_count: Sequence[_Draws], of: str) -> Iterator[Table]:
    yield Table(
        f"accuracy{of} by option count, compared with always picking the first or the last",
        ("options", "accuracy", "first", "last", "unanswered", "truncated"),
        [(each.count, *each.overall()) for each in by_count],
        name="by_count",
        subject=f"accuracy{of}",
    )
    yield Table(
        f"accuracy{of} by where the right option is in the list, in fifths",
        ("options", *_FIFTHS),
        [(each.count, *each.by_position()) for each in by_count],
        name="by_position",
        subject=f"accuracy{of}",
    )


def _fall(by_count: Sequence[_Draws], of: str, level: float) -> Iterator[Finding]:
    """Beyond the fall that comes of guessing among more options."""
    fewest, most = by_count[0], by_count[-1]
    early, late = np.split(Column.of(fewest.keys + most.keys).codes, [len(fewest.keys)])
    draws, hits = (np.bincount(early, each, late.max() + 1) for each in (None, fewest.correct))
    if most is fewest or not (shared := draws[late] > 0).any():
        return
    rates = hits[late[shared]] / draws[late[shared]], most.correct[shared]
    above_chance = [
        (r - 1 / n) / (1 - 1 / n) for r, n in zip(rates, (fewest.count, most.count), strict=True)
    ]
    fall, p_value = difference(
        above_chance[0], above_chance[1], most.clusters[shared], most.weights[shared]
    )
    if fall > _WORTH_TELLING and p_value <= level:
        figures = {"before": fewest.mean(fewest.correct), "after": most.mean(most.correct, shared)}
        yield Finding.of("option_count", of=of, fewest=fewest.count, most=most.count, **figures)


def _liking(by_count: Sequence[_Draws], level: float) -> Iterator[Finding]:
    """A model with no liking picks each part of the list as often as gold is there."""
    found = []
    for each in by_count:
        rows = each.pick_place >= 0
        for fifth in range(len(_FIFTHS)) if rows.any() else ():
            picked, gold = (
                each.fifth(p[rows]) == fifth for p in (each.pick_place, each.gold_place)
            )
            excess, p_value = difference(picked, gold, each.clusters[rows], each.weights[rows])
            if p_value <= level / (len(_FIFTHS) * len(by_count)):
                said = float(np.average(picked, weights=each.weights[rows]))
                found.append((excess, each.count, fifth, said))
    if found and max(found)[0] > _WORTH_TELLING:
        excess, count, fifth, said = max(found)
        yield Finding.of(
            "position", count=count, fifth=_FIFTHS[fifth], said=said, gold=said - excess
        )
