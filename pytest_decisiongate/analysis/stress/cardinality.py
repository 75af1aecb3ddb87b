"""Accuracy by the number of options, and by the position of the right one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from pytest_decisiongate.analysis.rows import Row, difference, share
from pytest_decisiongate.analysis.stress.sheet import Sheet
from pytest_decisiongate.analysis.summary import FINDING_LEVEL, Cell, Summary, Table
from pytest_decisiongate.core.text import excerpt

_FIFTHS = ("first", "second", "middle", "fourth", "last")
_WORTH_TELLING = 0.03


def summary(kind: str, sheets: Mapping[str, Sheet]) -> Summary:
    rows = [row for sheet in sheets.values() if sheet.kind == kind for row in sheet.rows]
    rows.sort(key=lambda row: row.size)
    # Only questions that go through the same counts can share a table.
    most = {row.question: row.size for row in rows}
    groups: dict[int, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        groups[most[row.question]][row.size].append(row)
    tables: list[Table] = []
    findings: dict[str, str] = {}
    for size, by_count in sorted(groups.items()):
        names = excerpt(", ".join(sorted(name for name in most if most[name] == size)), 40)
        of = f" of {names}" if len(groups) > 1 else ""
        tables += _tables(by_count, of)
        level = FINDING_LEVEL / len(groups)
        findings |= dict([*_fall(by_count, of, level), *_liking(by_count, level)])
    return Summary(kind, tables, findings)


def _tables(by_count: Mapping[int, Sequence[Row]], of: str) -> Iterator[Table]:
    yield Table(
        f"accuracy{of} by option count, beside always picking the first or the last",
        ("options", "accuracy", "first", "last", "unanswered", "truncated"),
        [(count, *_overall(rows)) for count, rows in by_count.items()],
    )
    yield Table(
        f"accuracy{of} by the fifth of the list that gold is in",
        ("options", *_FIFTHS),
        [(count, *_by_position(rows)) for count, rows in by_count.items()],
    )


def _overall(rows: Sequence[Row]) -> Iterator[Cell]:
    yield share(rows, lambda row: row.correct)
    yield sum(row.gold_place == 0 for row in rows) / len(rows)
    yield sum(row.gold_place == row.size - 1 for row in rows) / len(rows)
    yield sum(row.predicted is None for row in rows) / len(rows)
    yield sum(row.truncated for row in rows) / len(rows)


def _by_position(rows: Sequence[Row]) -> Iterator[Cell]:
    for fifth in range(len(_FIFTHS)):
        there = [row for row in rows if _fifth(row.gold_place, row.size) == fifth]
        yield share(there, lambda row: row.correct)


def _fall(
    by_count: Mapping[int, Sequence[Row]], of: str, level: float
) -> Iterator[tuple[str, str]]:
    """Beyond the fall that comes of guessing among more options."""
    fewest, most = min(by_count), max(by_count)
    draws = Counter(row.key for row in by_count[fewest])
    hits = Counter(row.key for row in by_count[fewest] if row.correct)

    def above_chance(right: float, count: int) -> float:
        return (right - 1 / count) / (1 - 1 / count)

    def lost(row: Row) -> float:
        among_fewest = hits[row.key] / draws[row.key]
        return above_chance(among_fewest, fewest) - above_chance(row.correct, most)

    if shared := [row for row in by_count[most] if row.key in draws and most > fewest]:
        fall, p_value = difference(shared, lost)
        if fall > _WORTH_TELLING and p_value <= level:
            before, after = hits.total() / draws.total(), sum(row.correct for row in shared)
            yield (
                "option_count",
                f"accuracy{of} falls from {before:.3f} at {fewest} options to "
                f"{after / len(shared):.3f} at {most}, more than guessing explains",
            )


def _liking(by_count: Mapping[int, Sequence[Row]], level: float) -> Iterator[tuple[str, str]]:
    """A model with no liking picks each part of the list as often as gold is there."""
    found = []
    for count, rows in by_count.items():
        answered = [row for row in rows if row.predicted_place is not None]
        for fifth in range(len(_FIFTHS)) if answered else ():
            excess, p_value = _excess(answered, fifth)
            if p_value <= level / (len(_FIFTHS) * len(by_count)):
                picks = sum(_fifth(row.predicted_place, count) == fifth for row in answered)
                found.append((excess, count, fifth, picks / len(answered)))
    if found and max(found)[0] > _WORTH_TELLING:
        excess, count, fifth, picked = max(found)
        yield (
            "position",
            f"of {count} options it picks one in the {_FIFTHS[fifth]} fifth {picked:.0%} of the "
            f"time, where gold is {picked - excess:.0%} of the time",
        )


def _excess(rows: Sequence[Row], fifth: int) -> tuple[float, float]:
    def picked_less_gold(row: Row) -> int:
        picked, gold = (_fifth(place, row.size) for place in (row.predicted_place, row.gold_place))
        return (picked == fifth) - (gold == fifth)

    return difference(rows, picked_less_gold)


def _fifth(place: int | None, size: int) -> int | None:
    """By the middle of the place, so that the last of three options is in the last fifth."""
    return None if place is None else int(len(_FIFTHS) * (place + 0.5) / size)
