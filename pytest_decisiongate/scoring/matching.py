"""Which decisions of a run are those of its baseline, and what else sets the two apart."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.scoring import grid
from pytest_decisiongate.scoring.baseline import Baseline, Outcomes
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions, differ
from pytest_decisiongate.scoring.pairs import Pairs
from pytest_decisiongate.scoring.redefined import redefined, with_never_empty
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats.measures import PROBABILITY_FLOOR
from pytest_decisiongate.stats.resampling import (
    MOST_UNITS,
    Bools,
    Floats,
    Ints,
    codes,
    relative,
    units_of,
)
from pytest_decisiongate.stats.thresholds import Rule
from pytest_decisiongate.stats.traffic import Traffic

_SAME_MIX = 0.005
"""The share of the traffic that may move to other rows, as it does when a row is added."""


class Differences(NamedTuple):
    """What sets two runs apart besides their answers."""

    shared: float
    """The share of the baseline's decisions with a gold label that the suite still has."""
    added: int
    removed: int
    relabelled: int
    past_limit: int
    """Decisions of a grid that are too long for the model, and were or are new."""
    newly_taken: int
    """Those answered at a length where the baseline answered none. Neither kind is judged."""
    edited: int
    """Paired decisions whose state is not the one that the baseline was asked about."""
    versions: tuple[list[str], list[str]]
    reworded: list[str]
    lacks_picks: bool
    reweighted: bool = False
    redefined: tuple[str, ...] = ()
    """The multis whose confidence the baseline defines otherwise. Its definition is used."""

    @property
    def in_rows(self) -> bool:
        return any((self.added, self.removed, self.relabelled, self.edited, self.newly_taken))


class Matching:
    def __init__(self, before: Baseline, card: Scorecard) -> None:
        self.before, self.after, self.table = before, card.as_baseline(), card.table
        self._subject = card.subject
        places = self.table.places_in(before.keys)
        self.table = _as_defined_in(before, card, places)
        self._redefined = self.table.question[self.table.never_empty != card.table.never_empty]
        if self.table is not card.table:
            self.after = Baseline.of(self.table, card.suite, card.condition, card.model)
        found = np.flatnonzero(places >= 0)
        relabelled = found[differ(before.gold[places[found]], self.after.gold[found])]
        places[relabelled] = -1
        self.places, self._relabelled = places, relabelled
        """Of each of the run's decisions in the baseline. A relabelled one has -1, as a new one."""
        self.is_paired = places >= 0

    @cached_property
    def is_reweighted(self) -> bool:
        """Whether the paired decisions stand for another mix of traffic than they did."""
        if (self.before.weight is None and self.table.weight is None) or not self.is_paired.any():
            return False
        old = relative(self.before.weight, len(self.before.keys))[self.places[self.is_paired]]
        new = relative(self.table.weight, len(self.table))[self.is_paired]
        return bool(np.abs(old / old.sum() - new / new.sum()).sum() / 2 > _SAME_MIX)

    def with_earlier_weights(self) -> "Matching":
        """For the paired decisions only, since no other has an earlier weight."""
        earlier, weights = copy(self), relative(self.before.weight, len(self.before.keys))
        earlier.table = replace(self.table, weight=weights[self.places])
        earlier.baseline_weights = weights
        return earlier

    def pairs(self, earlier: Outcomes) -> Pairs:
        """With the baseline's outcomes, or its anchor's."""
        is_shared = self.is_paired & ~self._not_comparable(earlier)
        rows, shared = np.flatnonzero(is_shared), self.table[is_shared]
        if shared.id.dtype != object and len(shared.cluster.distinct()) == len(shared):
            # Without ids, rows that this run answered alike are still in the order they came in.
            rows = rows[np.lexsort(earlier.rows(self.places[rows]).figures)]
            shared = replace(self.table[rows], cluster=shared.cluster[np.argsort(shared.clusters)])
        runs = earlier.rows(self.places[rows]), self.after.outcomes.rows(rows)
        count = int(shared.clusters.max(initial=0)) + 1
        # A rounded 0 means "under half a step". Both runs get that floor, or a model that merely
        # starts to round would seem to regress.
        floor = max(PROBABILITY_FLOOR, self.before.header.step / 2, self.after.header.step / 2)
        return Pairs(shared, *runs, units_of(count)[shared.clusters], min(count, MOST_UNITS), floor)

    @cached_property
    def is_new(self) -> Bools:
        """The rows that the baseline lacks, except those of a grid that are refused as too long."""
        return ~self.is_paired & ~grid.past_limit(self.table)

    def _not_comparable(self, earlier: Outcomes) -> Bools:
        rows, answered = (
            np.zeros_like(self.is_paired),
            earlier.answered[self.places[self.is_paired]],
        )
        rows[self.is_paired] = grid.not_comparable(self.table[self.is_paired], answered > 0)
        return rows

    def thresholds(self, earlier: Outcomes, settings: Settings) -> dict[str, float]:
        """By question, the one that the earlier run's report gave, where it gave one."""
        rule = Rule(settings.risk, None, 1 - settings.guarantee, "boundary")
        columns = earlier.score, earlier.correct == 0, ~self.before.gold.present
        clusters = self.in_baseline(self.table.traffic().clusters)
        traffic = Traffic.at_share(*columns, clusters, None, self.baseline_weights)
        can_reject = self.table.question[self.table.can_reject].distinct()
        asked, lacks_pick, found = set(self.table.questions), earlier.lacks_pick, {}
        for question, rows in self.before.question.groups():
            # Without its picks, a wrong answer cannot be told from a rejection.
            is_unknown = question in can_reject and lacks_pick[rows].any()
            if question in asked and not is_unknown and not np.isnan(traffic.score[rows]).any():
                found[question] = rule.choose(traffic.rows(rows))
        return {question: cut for question, cut in found.items() if cut is not None}

    def in_baseline(self, clusters: Ints) -> Ints:
        """The run's clusters, for the baseline's rows. An item that the run lacks is on its own."""
        known = self._ids + len(self.table)
        known[self.places[self.is_paired]] = clusters[self.is_paired]
        return codes(known)

    @cached_property
    def baseline_weights(self) -> Floats:
        weights = np.ones(len(self.before.keys))
        if (given := self.table.weight) is not None:
            weights *= given.mean()
            weights[self.places[self.is_paired]] = given[self.is_paired]
        return weights

    @cached_property
    def is_edited(self) -> Bools:
        old, new = self.before.state[self.places], self.after.state
        return self.is_paired & old.present & new.present & differ(old, new)

    @cached_property
    def differences(self) -> Differences:
        table, before, sampled = self.table, self.before, bool(self._subject.sampled_from)
        paired, relabelled = int(self.is_paired.sum()), len(self._relabelled)
        labelled = int((table.is_labelled & self.is_paired).sum())
        shared = labelled / max(int(before.gold.present.sum()), 1)
        removed = len(before.keys) - paired - relabelled
        if (
            sampled
        ):  # It leaves most of the baseline out on purpose, and the suite says what is gone.
            ids, asked = self._subject.suite_ids, set(table.questions)
            removed = sum(q not in asked or bool(ids and id_ not in ids) for id_, q in before.keys)
            shared = (1 - removed / len(before.keys)) * paired / max(paired + relabelled, 1)
        # Where each item has its own wording or option order, other items give another digest.
        is_same_items = not sampled and paired + relabelled == len(table) == len(before.keys)
        is_comparable = is_same_items or len(table.form.distinct()) <= len(table.questions)
        forms = self.after.header.questions.items() if is_comparable else ()
        unjudged = self._not_comparable(before.outcomes) | ~(self.is_paired | self.is_new)
        return Differences(
            shared=shared,
            added=len(table) - paired - relabelled,
            removed=removed,
            relabelled=relabelled,
            past_limit=int((unjudged & grid.past_limit(table)).sum()),
            newly_taken=int((unjudged & table.is_answered).sum()),
            edited=int(self.is_edited.sum()),
            versions=(before.header.versions, self.after.header.versions),
            reworded=[q for q, form in forms if before.header.questions.get(q, form) != form],
            lacks_picks=bool(before.outcomes.lacks_pick.any()),
            reweighted=self.is_reweighted,
            redefined=tuple(self._redefined.distinct()),
        )

    @cached_property
    def _ids(self) -> Ints:
        return Column.of(id_ for id_, _ in self.before.keys).codes


def _as_defined_in(before: Baseline, card: Scorecard, places: Ints) -> Decisions:
    """With a multi's confidence as the baseline has it. A new row goes by its question."""
    if not (before.never_empty.any() or card.table.never_empty.any()):
        return card.table
    usual = {name: before.never_empty[rows].mean() > 0.5 for name, rows in before.question.groups()}
    variants = redefined(card.variants, usual)
    table = (card if variants is card.variants else Scorecard(card.subject, variants)).table
    wanted = table.never_empty.copy()  # A merge may have joined lines of both definitions.
    wanted[places >= 0] = before.never_empty[places[places >= 0]]
    return with_never_empty(table, wanted)
