"""What a threshold's one risk hides: labels that it gets wrong, and a model that adds nothing."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.core.question import Label
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.labels import Mentions
from pytest_decisiongate.stats.promises import chance_of_at_least, surely
from pytest_decisiongate.stats.resampling import Bools
from pytest_decisiongate.stats.traffic import Traffic

_LEVEL = 0.05
"""The chance of naming any label in vain, in each of the two lists."""
# Held against a half, a rare label could lose seven rows of eight and not be named.
_MISSES_OF_A_HARD_LABEL = 0.25
# The threshold was picked for its few errors, so they must be few beyond more than usual doubt.
_LEVEL_OF_A_GAIN = 0.01


class LabelErrors(NamedTuple):
    label: str
    errors: int
    rows: int


class Commonest(NamedTuple):
    """The commonest gold answer, and the share of all traffic on which it is wrong."""

    answer: Label
    risk: float


class BlindSpots(NamedTuple):
    missed: list[LabelErrors]
    """Gold labels most of whose rows are accepted as something else. The worst come first."""
    risky: list[LabelErrors]
    """Predicted labels whose accepted decisions are wrong more often than the promised risk."""
    as_good: Commonest | None
    """Set if always giving the commonest answer would do as well as the threshold."""

    @classmethod
    def of(
        cls, table: Decisions, traffic: Traffic, accepted: Bools, risk: float | None
    ) -> "BlindSpots":
        if not accepted.any():
            return cls([], [], None)
        mentions = Mentions.of(table)
        acted_on = ~mentions.is_gold & accepted[mentions.row]
        return cls(
            _blind(mentions, table, accepted, _MISSES_OF_A_HARD_LABEL, _LEVEL),
            _beyond(risk, _LEVEL, mentions, traffic, ~mentions.hit, acted_on) if risk else [],
            _as_good(table, traffic, accepted),
        )

    def unpromised(self, promised: Collection[str]) -> "BlindSpots":
        """Those that stand in the way of a policy with a `max_miss` for the `promised` labels."""
        missed = [each for each in self.missed if each.label not in promised]
        is_excused = self.as_good and any(each != self.as_good.answer for each in promised)
        return BlindSpots(missed, [], None if is_excused else self.as_good)


def surely_blind(table: Decisions, accepted: Bools, level: float) -> list[LabelErrors]:
    """For a gate: the labels of which more than half are missed, beyond chance."""
    return _blind(Mentions.of(table), table, accepted, 0.5, level)


def _blind(
    mentions: Mentions, table: Decisions, accepted: Bools, limit: float, level: float
) -> list[LabelErrors]:
    missed = ~mentions.hit & accepted[mentions.row]
    return _beyond(limit, level, mentions, table.traffic(), missed, mentions.is_gold, least=0.5)


def _beyond(
    limit: float,
    level: float,
    mentions: Mentions,
    traffic: Traffic,
    errors: Bools,
    among: Bools,
    least: float = 0,
) -> list[LabelErrors]:
    """The labels whose rate of errors is over `least`, and over `limit` by more than chance."""
    among = among & (traffic.weights[mentions.row] > 0)
    wrong, total = (np.array(mentions.totals(n, traffic.weights)) for n in (errors & among, among))
    level /= int(np.count_nonzero(total)) or 1  # Bonferroni's correction, for the labels.
    found = []
    for label in np.flatnonzero(wrong > max(limit, least) * total).tolist():
        own = among & (mentions.label == label)
        events, rows = np.zeros((2, len(traffic.weights)), dtype=bool)
        events[mentions.row[own & errors]] = rows[mentions.row[own]] = True
        trials, rate = traffic.evidence(events, rows)[1], wrong[label] / total[label]
        if (chance := chance_of_at_least(surely(rate, trials), trials, limit)) <= level:
            counts = LabelErrors(mentions.names[label], int(events.sum()), int(rows.sum()))
            found.append((chance, -counts.errors, counts))
    return [counts for *_, counts in sorted(found)]


def _as_good(table: Decisions, traffic: Traffic, accepted: Bools) -> Commonest | None:
    """A model that is no more accurate is still of use if its confidence sets its errors aside."""
    weights, labelled = traffic.weights, table.is_labelled
    if not labelled.any() or not weights[accepted].any():
        return None
    totals = np.bincount(table.gold.codes[labelled], weights[labelled])
    theirs = max(float(1 - totals.max() / weights.sum()), 0)
    ours, overall = (
        np.average(traffic.wrong[rows], weights=weights[rows]) + 1e-9
        for rows in (accepted, slice(None))
    )
    if ours < theirs:
        errors, trials = traffic.evidence(traffic.wrong, accepted)
        if (
            overall < theirs
            or 1 - chance_of_at_least(errors + 1, trials, theirs) <= _LEVEL_OF_A_GAIN
        ):
            return None
    commonest = np.flatnonzero(totals == totals.max()).tolist()
    return Commonest(min(table.gold.values[code] for code in commonest), theirs)
