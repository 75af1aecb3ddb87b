"""The needle test's summary: a heatmap for each part, and what the errors are like."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from pytest_decisiongate.benchmarks.needle.history import ANOTHER, EARLIER, SKIPPED
from pytest_decisiongate.benchmarks.needle.stories import STORIES
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding, Measure, share
from pytest_decisiongate.scoring.grid import is_grid
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.stats.measures import mean_loss
from pytest_decisiongate.studies.needle import cells
from pytest_decisiongate.studies.needle.findings import findings
from pytest_decisiongate.studies.needle.frontier import frontiers
from pytest_decisiongate.studies.summary import FINDING_LEVEL, Cell, Summary, Table

_DECIMALS = 2


def summary(card: Scorecard) -> Summary | None:
    """None for any other suite. It follows from the decisions alone."""
    table = card.table
    if card.condition != BASE or not is_grid(table) or not (groups := cells.by_heatmap(table)):
        return None
    whole = _seen_whole(table)
    columns = ("part", "accuracy", "probability on gold", "too long", "unanswered")
    tables = [
        Table(
            "by part", columns, [(n, *_overall(group)) for n, group in groups.items()], _DECIMALS
        ),
        *(_heatmap(name, group) for name, group in groups.items() if _seen_whole(group)),
        *frontiers(groups),
        _error_classes(whole),
        _stale_summaries(whole),
        _lures(whole),
        _too_long(table),
    ]
    notes = []
    if cut := len(table) - len(whole):
        notes.append(Finding.of("too_long", count=cut, requests=len(table)))
    if 0.5 ** (scenarios := len(table.cluster.distinct())) > FINDING_LEVEL:
        notes.append(Finding.of("too_few_scenarios", scenarios=scenarios))
    return Summary("needle", [each for each in tables if each.rows], findings(whole), notes)


def _seen_whole(table: Decisions) -> Decisions:
    return table[~cells.too_long(table)]


def _accuracy(table: Decisions) -> Measure | None:
    return share(table.correct, table.clusters)


def _overall(table: Decisions) -> Iterator[Cell]:
    whole = _seen_whole(table)
    yield _accuracy(whole)
    if known := whole[~np.isnan(whole.gold_probability)]:
        lost = mean_loss(1 - known.gold_probability, known.correct, known.clusters, worst=1)
        yield Measure(1 - lost.value, 1 - lost.high, 1 - lost.low)
    else:
        yield None
    yield len(table) - len(whole)
    yield int((~whole.is_answered).sum())


def _heatmap(name: str, table: Decisions) -> Table:
    axis = cells.axis_of(table)
    levels = list(cells.by_level(table, axis))
    rows = []
    for length, there in cells.by_level(table, "length").items():
        at = cells.by_level(_seen_whole(there), axis)
        rows.append((length, *(_accuracy(at[level]) if level in at else None for level in levels)))
    title = f"{name}, accuracy by length and {axis}"
    return Table(
        title,
        ("length", *(f"{each:g}" for each in levels)),
        rows,
        _DECIMALS,
        heatmap=True,
        name=axis,
        subject=name,
    )


def _error_classes(table: Decisions) -> Table:
    rows = []
    for updates, errors in cells.by_level(cells.wrong_final_states(table), "updates").items():
        offered = [each for classes in cells.classes_offered(errors) for each in classes.values()]
        for kind in filter(offered.__contains__, (EARLIER, SKIPPED, ANOTHER)):
            picked, guessing = (
                cells.error_classes(errors) == kind,
                fmean(n == kind for n in offered),
            )
            rows.append(
                (updates, kind, int(picked.sum()), share(picked, errors.clusters), guessing)
            )
    title = "wrong final states by class, beside a blind guess among the wrong options"
    return Table(title, ("updates", "class", "errors", "share", "guessing"), rows, _DECIMALS)


def _stale_summaries(table: Decisions) -> Table:
    shown, judged = (cells.of_part(table, p, "stale") for p in ("with_summary", "judge_summary"))
    groups = shown, cells.of_part(table, "final_state"), judged
    rows = []
    for updates in sorted({*cells.by_level(shown, "updates"), *cells.by_level(judged, "updates")}):
        *picking, caught = (
            g[(cells.levels(g, "updates") == updates) & g.is_answered] for g in groups
        )
        picks = (share(cells.picked_lure(each), each.clusters) for each in picking)
        rows.append((updates, *picks, _accuracy(caught)))
    title = "how often a stale summary is followed, and caught when it is asked about"
    return Table(title, ("updates", "followed", "same pick without it", "caught"), rows, _DECIMALS)


def _lures(table: Decisions) -> Table:
    rows = []
    for part in STORIES:
        own = cells.of_part(table, part)
        if lured := own[own.is_answered & own.lure.present]:
            for level, there in cells.by_level(lured, cells.axis_of(lured)).items():
                picked = share(cells.picked_lure(there), there.clusters)
                rows.append((f"{part} at {level}", picked))
    title = "how often it misses the last update, or in conflicts applies a void entry"
    return Table(title, ("part", "share"), rows, _DECIMALS)


def _too_long(table: Decisions) -> Table:
    rows = []
    for length, there in cells.by_level(table, "length").items():
        answered = there.is_answered[cells.too_long(there)].tolist()
        rows.append((length, len(there), answered.count(False), answered.count(True)))
    columns = ("length", "requests", "refused", "cut")
    return Table("input that was too long", columns, rows if cells.too_long(table).any() else [])
