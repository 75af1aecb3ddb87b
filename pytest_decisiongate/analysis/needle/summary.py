"""The needle test's summary: a heatmap for each part, and what the errors are like."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from pytest_decisiongate.analysis.measure import Measure
from pytest_decisiongate.analysis.needle.findings import findings
from pytest_decisiongate.analysis.needle.outcomes import (
    Outcome,
    by_heatmap,
    is_correct,
    of_part,
    seen_whole,
)
from pytest_decisiongate.analysis.rows import clusters_of, share
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.summary import FINDING_LEVEL, Cell, Summary, Table
from pytest_decisiongate.benchmarks.needle.history import ANOTHER, EARLIER, SKIPPED
from pytest_decisiongate.benchmarks.needle.items import NeedleItem
from pytest_decisiongate.stats.measures import mean_loss
from pytest_decisiongate.suites.frozen import BASE

_DECIMALS = 2


def summary(scorecard: Scorecard) -> Summary | None:
    outcomes = [
        Outcome.of(each, each.item)
        for each in scorecard._decisions
        if isinstance(each.item, NeedleItem)
    ]
    if not outcomes or scorecard.condition != BASE:
        return None
    groups, whole = by_heatmap(outcomes), seen_whole(outcomes)
    tables = [
        Table(
            "by part",
            ("part", "accuracy", "probability on gold", "too long"),
            [(name, *_overall(group)) for name, group in groups.items()],
            _DECIMALS,
        ),
        *(_heatmap(name, group) for name, group in groups.items() if seen_whole(group)),
        _error_classes(whole),
        _stale_summaries(whole),
        _too_long(outcomes),
    ]
    notes = list(_notes(outcomes))
    return Summary("needle", [table for table in tables if table.rows], findings(whole), notes)


def _overall(outcomes: Sequence[Outcome]) -> tuple[Cell, ...]:
    whole = seen_whole(outcomes)
    return share(whole, is_correct), _gold_probability(whole), len(outcomes) - len(whole)


def _gold_probability(outcomes: Sequence[Outcome]) -> Measure | None:
    if not (known := [each for each in outcomes if each.gold_probability is not None]):
        return None
    lost = mean_loss(
        1 - np.array([each.gold_probability for each in known], dtype=np.float64),
        np.array([each.correct for each in known]),
        clusters_of(known),
        worst=1,
    )
    return Measure(1 - lost.value, 1 - lost.high, 1 - lost.low)


def _heatmap(name: str, outcomes: Sequence[Outcome]) -> Table:
    cells: dict[tuple[int, float], list[Outcome]] = defaultdict(list)
    for each in seen_whole(outcomes):
        cells[each.item.cell.length, each.item.cell.level].append(each)
    levels = _levels(outcomes)
    return Table(
        f"{name}, accuracy by length and {outcomes[0].item.cell.axis}",
        ("length", *(f"{level:g}" for level in levels)),
        [
            (length, *(share(cells[length, level], is_correct) for level in levels))
            for length in _lengths(outcomes)
        ],
        _DECIMALS,
        heatmap=True,
    )


def _error_classes(outcomes: Sequence[Outcome]) -> Table:
    errors = [each for each in of_part(outcomes, "final_state") if each.error_class]
    rows = []
    for updates in _levels(errors):
        there = [each for each in errors if each.item.cell.level == updates]
        rows += [
            (updates, kind, *_class_figures(there, kind)) for kind in (EARLIER, SKIPPED, ANOTHER)
        ]
    return Table(
        "wrong final states by class, beside a blind guess among the wrong options",
        ("updates", "class", "errors", "share", "guessing"),
        [row for row in rows if row[-1]],
        _DECIMALS,
    )


def _class_figures(errors: Sequence[Outcome], kind: str) -> tuple[Cell, ...]:
    guessing = fmean(each == kind for error in errors for each in error.item.classes.values())
    picked = sum(each.error_class == kind for each in errors)
    return picked, share(errors, lambda each: each.error_class == kind), guessing


def _stale_summaries(outcomes: Sequence[Outcome]) -> Table:
    def row(updates: float) -> tuple[Cell, ...]:
        def at(group: Sequence[Outcome]) -> list[Outcome]:
            answered = (each for each in group if each.predicted is not None)
            return [each for each in answered if each.item.cell.level == updates]

        picks = (share(at(group), lambda each: each.picked_stale) for group in (shown, plain))
        return updates, *picks, share(at(judged), is_correct)

    shown, judged = (of_part(outcomes, part, "stale") for part in ("with_summary", "judge_summary"))
    plain = of_part(outcomes, "final_state")
    return Table(
        "how often a stale summary is followed, and caught when it is asked about",
        ("updates", "followed", "same pick without it", "caught"),
        [row(updates) for updates in _levels(shown + judged)],
        _DECIMALS,
    )


def _too_long(outcomes: Sequence[Outcome]) -> Table:
    rows = []
    for length in _lengths(outcomes) if any(each.too_long for each in outcomes) else ():
        there = [each for each in outcomes if each.item.cell.length == length]
        answered = [each.predicted is not None for each in there if each.too_long]
        rows.append((length, len(there), answered.count(False), answered.count(True)))
    return Table("input that was too long", ("length", "requests", "refused", "cut"), rows)


def _notes(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if too_long := sum(each.too_long for each in outcomes):
        yield (
            f"{too_long:,} of {len(outcomes):,} requests were too long. These tables count them "
            "as neither right nor wrong; the scorecard counts a refusal as wrong and a cut input "
            "as answered"
        )
    if 0.5 ** (scenarios := len({each.cluster for each in outcomes})) > FINDING_LEVEL:
        yield f"a finding needs at least 7 scenarios, and there are {scenarios}"


def _lengths(outcomes: Sequence[Outcome]) -> list[int]:
    return sorted({each.item.cell.length for each in outcomes})


def _levels(outcomes: Sequence[Outcome]) -> list[float]:
    return sorted({each.item.cell.level for each in outcomes})
