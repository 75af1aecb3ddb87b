"""The gate's tests: of measures, of each label's recall, of a limit, and of rows that are new."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from pytest_decisiongate.scoring import grid
from pytest_decisiongate.scoring.baseline import Outcomes, label_digest
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.labels import Mentions
from pytest_decisiongate.scoring.matching import Matching
from pytest_decisiongate.scoring.measures import GATED
from pytest_decisiongate.scoring.pairs import Pairs
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats import paired, rates
from pytest_decisiongate.stats.rates import Rate, Recall
from pytest_decisiongate.stats.resampling import Bools

Test = Literal["baseline", "anchor", "earlier_weights", "new_rows"]
_ROUNDING = 1e-12
_COLLAPSE = 0.5
"""What is left of a label's recall, at most, when new rows count against it."""


class Change(NamedTuple):
    """One figure before and after."""

    measure: str
    """A measure of the scorecard, "recall" of a `label`, or "risk" at a `threshold`."""
    question: str | None
    """None for all the questions together."""
    before: float
    after: float
    low: float
    """With `high`, the 95% interval of after - before."""
    high: float
    p_value: float
    regressed: bool
    test: Test = "baseline"
    """The decisions that both runs have, against the baseline, its anchor, or the baseline at the
    weights that it had; or the new ones."""
    label: str | None = None
    threshold: float | None = None
    decisions: int | None = None
    """Of the label, or the new ones."""
    place: grid.Place | None = None
    """In a grid, the value of an axis at which the `question` was measured."""

    @property
    def worsening(self) -> float:
        return (self.after - self.before) * (-1 if _higher_is_better(self.measure) else 1)

    @property
    def is_clearly_worse(self) -> bool:
        """By its own interval, which makes no allowance for all else that was tested."""
        return self.high < 0 if _higher_is_better(self.measure) else self.low > 0

    def matters(self, settings: Settings) -> bool:
        if self.label is not None:
            return self.worsening > settings.margin("recall") * self.before
        sign = -1 if _higher_is_better(self.measure) else 1
        return _matters(self.measure, sign * self.before, sign * self.after, settings)


def measure_changes(
    pairs: Pairs, thresholds: Mapping[str, float], settings: Settings, level: float
) -> list[Change]:
    """The pooled measures, and each question's, since pooling can hide one question's fall.

    In a grid, a question's accuracy is also tested at each value of each axis.
    """
    tested: list[tuple[str, str | None, float | None, grid.Place | None, float]] = []
    is_single, is_grid = len(pairs.table.questions) == 1, grid.is_grid(pairs.table)

    def measures(
        question: str | None, part: Pairs, place: grid.Place | None = None
    ) -> Iterator[paired.PairedLoss]:
        for measure in ["accuracy"] if place else GATED:
            if loss := GATED[measure][1].loss(part):
                excused = _from_a_few_picks(measure, part, settings) if is_grid else 0
                tested.append((measure, question, None, place, excused))
                yield loss

    def losses() -> Iterator[paired.PairedLoss]:
        yield from measures(None, pairs)
        for question, rows in pairs.table.question.groups():
            part = pairs if is_single else pairs[rows]
            if not is_single:
                yield from measures(question, part)
            for place, there in grid.places(part.table) if is_grid else ():
                yield from measures(question, part[there], place)
            if (cut := thresholds.get(question)) is not None:
                tested.append(("risk", None if is_single else question, cut, None, 0))
                yield part.risk(cut)

    found, changes = paired.rises(losses(), level), []
    for (measure, question, cut, place, excused), rise in zip(tested, found, strict=True):
        matters = _matters(measure, rise.before + excused, rise.after, settings)
        change = Change(measure, question, *rise, matters and rise.p_value <= level, threshold=cut)
        changes.append(_as_reported(change._replace(place=place)))
    return changes


def label_changes(pairs: Pairs, settings: Settings, level: float) -> list[Change]:
    """The labels that lost more than the margin of their right answers, the worst first."""
    if grid.is_grid(pairs.table):  # Its labels are made up for each item, and mean nothing.
        return []
    margin, labels = settings.margin("recall"), list(_labels(pairs))
    if not any(each.lost_more_than(margin) for each in labels):
        return []
    totals = np.sum([each.counts for each in labels], axis=0)

    def chance_of_loss(label: Recall, net: int) -> float:
        others = Recall(*totals - label)
        return label.chance_of_loss(net, margin, others.churn) if net > 0 else 1

    least = [chance_of_loss(each.counts, each.counts.right) for each in labels]
    factor, changes = rates.tests_that_count(least, level), []
    for label in labels:
        if label.lost_more_than(margin):
            counts = label.counts
            chance = min(factor * chance_of_loss(counts, counts.lost - counts.gained), 1)
            figures = label.before, label.after, *counts.interval(), chance, chance <= level
            change = Change("recall", label.question, *figures)
            changes.append(change._replace(label=label.name, decisions=label.decisions))
    return sorted(changes, key=lambda c: (c.after / c.before, -c.before * (c.decisions or 0)))


def limit_changes(pairs: Pairs) -> list[Change]:
    """The lengths of a grid that the model took, and now mostly refuses.

    A refusal for length is not random, so this takes no share of the false-alarm rate.
    """
    refused, clusters, changes = grid.past_limit(pairs.table), pairs.table.clusters, []
    for part, length, rows in grid.lengths(pairs.table):
        was = Rate.of(pairs.before.answered[rows] == 0, clusters[rows])
        now = Rate.of(refused[rows], clusters[rows])
        if now.share - was.share > 0.5:
            figures = *rates.rise_interval(was, now), rates.chance_of_rise(was, now)
            changes.append(
                Change("unanswered", part, was.share, now.share, *figures, True, place=length)
            )
    return changes


def new_row_changes(
    matching: Matching, thresholds: Mapping[str, float], settings: Settings, level: float
) -> list[Change]:
    """Each question's new rows against all of its rows in the baseline.

    The margins and the promise apply to what the new rows do to the whole question, so that adding
    a few known failures to a large suite is no regression.
    """
    table, before, after = matching.table, matching.before, matching.after
    clusters, changes = matching.in_baseline(table.clusters), []
    weights = np.ones(len(table)) if table.weight is None else table.weight
    is_single = len(table.questions) == 1
    for question in table.question[matching.is_new].distinct():
        old, asked = before.question.equals(question), table.question.equals(question)
        cut = thresholds.get(question)
        then = _rates(before.outcomes, before.gold, cut)
        for measure, (events, among) in _rates(after.outcomes, after.gold, cut).items():
            rows, new = then[measure][1] & old, among & asked & matching.is_new
            if not (rows.any() and new.any()):
                continue
            was = Rate.of(then[measure][0][rows], clusters[rows], matching.baseline_weights[rows])
            now = Rate.of(events[new], table.clusters[new], weights[new])
            # The rows that stayed have their own test, so a fall among them is left out here.
            part = weights[new].sum() / weights[among & asked].sum()
            effect = was.share + part * (now.share - was.share)
            matters = _matters(measure, was.share, effect, settings)
            figures = was.share, now.share, *rates.rise_interval(was, now)
            change = Change(
                measure,
                None if is_single else question,
                *figures,
                rates.chance_of_rise(was, now),
                matters,
                "new_rows",
                threshold=cut if measure == "risk" else None,
                decisions=int(new.sum()),
            )
            changes.append(_as_reported(change))
    corrected = (each._replace(p_value=min(each.p_value * len(changes), 1)) for each in changes)
    return [each._replace(regressed=each.regressed and each.p_value <= level) for each in corrected]


def new_row_label_changes(matching: Matching, level: float) -> list[Change]:
    """The labels whose recall the new rows halve, as when their texts are edited and go wrong."""
    table, before = matching.table, matching.before
    clusters = matching.in_baseline(table.clusters)
    weights = np.ones(len(table)) if table.weight is None else table.weight
    earlier = dict(
        Column.of(zip(before.question.tolist(), before.gold.tolist(), strict=True)).groups()
    )
    labels = Column.of(zip(table.question.tolist(), table.gold.tolist(), strict=True))
    least, halved = [], []
    for (question, label), rows in labels.groups():
        new = rows[matching.is_new[rows]]
        old = earlier.get((question, label_digest(label))) if isinstance(label, str) else None
        if old is None or not len(new):
            continue
        was = Rate.of(
            before.outcomes.correct[old] == 0, clusters[old], matching.baseline_weights[old]
        )
        now = Rate.of(~table.correct[new], table.clusters[new], weights[new])
        least.append(rates.chance_of_rise(was, now._replace(share=1)))
        effect = weights[new].sum() / weights[rows].sum() * (now.share - was.share)
        if was.share < 1 and effect >= _COLLAPSE * (1 - was.share):
            named = question if len(table.questions) > 1 else None
            figures = was.share, now.share, *rates.rise_interval(was, now)
            change = Change("recall", named, *figures, rates.chance_of_rise(was, now), False)
            halved.append(change._replace(test="new_rows", label=label, decisions=len(new)))
    factor = rates.tests_that_count(least, level)
    corrected = (each._replace(p_value=min(factor * each.p_value, 1)) for each in halved)
    return [_as_reported(each._replace(regressed=each.p_value <= level)) for each in corrected]


class _Label(NamedTuple):
    question: str | None
    name: str
    decisions: int
    before: float
    after: float
    counts: Recall

    def lost_more_than(self, share: float) -> bool:
        return self.after < (1 - share) * self.before - _ROUNDING


def _labels(pairs: Pairs) -> Iterator[_Label]:
    # A multi can name a label rightly in a wrong answer, which only its picks show.
    pairs = pairs[~(pairs.table.is_type("multi") & pairs.before.lacks_pick)]
    table, found = pairs.table, Mentions.of(pairs.table)
    row, label = found.row[found.is_gold], found.label[found.is_gold]
    width, is_multi = len(found.names), table.is_type("multi")
    for key, places in Column.of((table.question.codes[row] * width + label).tolist()).groups():
        rows, name = row[places], found.names[key % width]
        hits = [
            _names(run.pick[rows], name) if is_multi[rows[0]] else run.correct[rows] > 0
            for run in (pairs.before, pairs.after)
        ]
        weights = None if table.weight is None else table.weight[rows]
        before, after = np.average(hits, axis=1, weights=weights).tolist()
        question = table.question.at(rows[0]) if len(table.questions) > 1 else None
        counts = Recall.of(hits[0], hits[1], table.clusters[rows], weights)
        yield _Label(question, name, len(rows), before, after, counts)


def _names(picks: Column[str], label: str) -> Bools:
    wanted = label_digest(label)
    return np.array([wanted in (each or "").split() for each in picks.tolist()])


def _rates(run: Outcomes, gold: Column[str], cut: float | None) -> dict[str, tuple[Bools, Bools]]:
    """By measure, the rows that count against a run, and those that they are a share of."""
    wrong, everything = run.correct == 0, np.ones(len(run.correct), dtype=bool)
    found = {"accuracy": (wrong, gold.present), "unanswered": (run.answered == 0, everything)}
    return found if cut is None else found | {"risk": (wrong, run.score >= cut)}


def _matters(measure: str, loss_before: float, loss_after: float, settings: Settings) -> bool:
    limit = settings.risk if measure == "risk" else loss_before + settings.margin(measure)
    return loss_after > limit + _ROUNDING


def _from_a_few_picks(measure: str, pairs: Pairs, settings: Settings) -> float:
    """The most that a measure can lose through the right answers that a grid may lose.

    A model is often right on all of a grid, and then a repeat's noise can only be a loss.
    """
    lost = pairs.table.mean(pairs.before.correct - pairs.after.correct)
    worst = {"brier": 2, "log_loss": -math.log(pairs.floor)}.get(measure, 1)
    return worst * min(max(lost, 0), settings.margin("grid"))


def _higher_is_better(measure: str) -> bool:
    return measure == "recall" or (measure in GATED and GATED[measure][0].higher_is_better)


def _as_reported(loss: Change) -> Change:
    """Accuracy is tested as the share that is wrong."""
    if not _higher_is_better(loss.measure):
        return loss
    return loss._replace(
        before=1 - loss.before, after=1 - loss.after, low=-loss.high, high=-loss.low
    )
