"""Applies a policy's rule to a table of decisions, as production would to each of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from pytest_decisiongate.core.acting import ActingRule, Seen, coarse
from pytest_decisiongate.core.costs import Costs
from pytest_decisiongate.core.question import Label, members
from pytest_decisiongate.scoring import probabilities as matrix
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Measure
from pytest_decisiongate.stats.measures import mean_cost
from pytest_decisiongate.stats.resampling import Bools, Floats
from pytest_decisiongate.stats.traffic import Traffic


class Applied:
    """One question's decisions, with the picks and confidence that a rule would give them."""

    def __init__(self, rule: ActingRule, shipped: Decisions) -> None:
        self._labels, self._expected_cost = rule.labels, None
        self.table = table = with_cuts(shipped, rule.cuts) if rule.cuts else shipped
        if costs := rule.costs:
            calibrated = table.scaled_by(rule.scaling)
            chances = dict(zip(rule.labels, aligned(calibrated, rule.labels).T, strict=True))
            if rule.type == "multi":
                self._expected_cost = costs.of_labels(chances, self.picks, calibrated.confidence)
            else:
                places, self._expected_cost = costs.cheapest(rule.actions, chances, self.picks)
                acts = costs.beats_review(self._expected_cost) & (table.score >= 0)
                table = _picking(table, acts, Column[Label](rule.actions, places))
        self.table = table.scaled_by(rule.scaling) if rule.scaled else table

    def picks(self, label: str) -> Bools:
        return has_label(self.table.pick, label)

    @cached_property
    def chances(self) -> dict[str, Floats]:
        return dict(zip(self._labels, aligned(self.table, self._labels).T, strict=True))

    def accepted(self, rule: ActingRule) -> Bools:
        """The `rule` may have other thresholds and guards than the one that gave the picks."""
        chances = self.chances if rule.guards else {}
        seen = Seen(self.picks, self.table.confidence, chances, self._expected_cost)
        passed = [self.table.score >= 0, *(each for each, _ in rule.hurdles(seen))]
        return np.asarray(np.logical_and.reduce(passed))


def has_label(labels: Column[Label], label: str) -> Bools:
    return labels.map(lambda each: label in members(each), False)


def costs_of(table: Decisions, accepted: Bools, costs: Costs) -> Floats:
    """What each decision turns out to cost. An out-of-scope row has the option for it as gold."""
    right = [
        form.reject if gold is None else gold
        for gold, form in zip(table.gold.tolist(), table.form.tolist(), strict=True)
    ]
    pairs = Column.of(zip(table.pick.tolist(), right, strict=True))
    return np.where(accepted, pairs.map(lambda pair: costs.of_acting(*pair), 0), costs.review)


def cost_of_one(table: Decisions, traffic: Traffic, each: Floats, costs: Costs) -> Measure:
    """The mean in the `traffic` of what `each` decision costs."""
    rows = traffic.weights > 0
    clusters, weights = table[rows].clusters, traffic.weights[rows]
    return Measure(*mean_cost(each[rows], clusters, worst=costs.worst, weights=weights))


def aligned(table: Decisions, labels: Sequence[str]) -> Floats:
    """A column for each label, however the options were ordered. No probabilities count as 0."""
    values, has_values = np.zeros((len(table), len(labels))), table.probabilities.present
    given = np.asarray(table.probabilities.values)
    for form, rows in table.form.groups():
        if len(rows := rows[has_values[rows]]):
            places = {label: place for place, label in enumerate(form.labels)}
            columns = np.array([places[label] for label in labels])
            values[rows] = given[table.probabilities.codes[rows, None], columns]
    return values


def with_cuts(table: Decisions, cuts: Mapping[str, float], rows: Bools | None = None) -> Decisions:
    """A multi's labels selected by a cut for each, in all `rows` or some."""
    rows = table.probabilities.present & (True if rows is None else rows)
    if not rows.any():
        return table
    part, labels = table[rows], list(cuts)
    values = aligned(part, labels)
    marks = coarse(values) >= np.array(list(cuts.values()))
    falls_back = part.form.map(lambda form: form.if_none == "top", False) & ~marks.any(axis=1)
    marks[falls_back, values[falls_back].argmax(axis=1)] = True
    distinct, codes = np.unique(marks, axis=0, return_inverse=True)
    places = np.full(len(table), -1)
    places[rows] = codes.ravel()
    sets: list[Label] = [tuple(sorted(compress(labels, each))) for each in distinct]
    return _picking(table, rows, Column(sets, places))


def _picking(table: Decisions, rows: Bools, picks: Column[Label]) -> Decisions:
    """With other `picks` in some `rows`, and the confidence that goes with them."""
    picks = Column.where(rows, picks, table.pick)
    both = Column.of([*table.gold.values, None, *picks.values, None])
    of_gold, of_picks = np.split(both.codes, [len(table.gold.values) + 1])
    gold, pick = Column(both.values, of_gold[table.gold.codes]), of_picks[picks.codes]
    changed = np.flatnonzero(pick != of_gold[table.pick.codes])
    new = replace(table, gold=gold, pick=Column(both.values, pick))
    confidence = table.confidence.copy()
    if len(changed):
        part = new[changed]
        confidence[changed], unsure = matrix.rounded(part.chance_of(part.pick, part.matrix()))
        for row in changed[unsure]:
            exact = new.distribution(row)
            assert exact
            confidence[row] = exact.picking(exact.predicted).confidence
    return replace(new, confidence=confidence)
