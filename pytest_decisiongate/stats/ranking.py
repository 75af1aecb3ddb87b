"""How well confidence tells two kinds of decision apart, whatever its calibration."""

import math
from collections.abc import Callable

import numpy as np

from pytest_decisiongate.stats.measures import bounded
from pytest_decisiongate.stats.resampling import (
    TAIL,
    Bools,
    Estimate,
    Floats,
    Ints,
    Resamples,
    codes,
    levels,
    recentred,
)

IN_SCOPE_ACCEPTED = 0.9
"""False acceptance is read at the cut that accepts this share of the in-scope answers."""


def auroc(
    score: Floats, positive: Bools, clusters: Ints, weights: Floats | None = None
) -> Estimate:
    """The chance that a positive scores above a negative, with ties counting half."""

    def area(positives: Floats, negatives: Floats) -> Floats:
        above = positives.cumsum(axis=1) - positives / 2
        pairs = positives.sum(axis=1) * negatives.sum(axis=1)
        return np.asarray((above * negatives).sum(axis=1) / np.maximum(pairs, 1))

    return _estimate(area, score, positive, Resamples(clusters, weights), unseen_weight=0.5)


def false_acceptance(
    score: Floats, in_scope: Bools, clusters: Ints, weights: Floats | None = None
) -> Estimate:
    return _estimate(
        accepted_outside, score, in_scope, Resamples(clusters, weights), unseen_weight=1
    )


def accepted_outside(inside: Floats, outside: Floats) -> Floats:
    """From rows of counts by falling score. A tie at the cut is accepted in part."""
    room = IN_SCOPE_ACCEPTED * inside.sum(axis=1, keepdims=True) - (inside.cumsum(axis=1) - inside)
    accepted = np.where(inside > 0, np.clip(room / np.maximum(inside, 1), 0, 1), room > 1e-9)
    return np.asarray((accepted * outside).sum(axis=1) / np.maximum(outside.sum(axis=1), 1))


def _estimate(
    of_counts: Callable[[Floats, Floats], Floats],
    score: Floats,
    positive: Bools,
    resamples: Resamples,
    unseen_weight: float,
) -> Estimate:
    kinds, ranks = (positive, ~positive), codes(-score)
    value = float(of_counts(*(resamples.sums(ranks, kind)[None] for kind in kinds))[0])
    steps = levels(ranks, positive, resamples.weights)
    positives, negatives = (resamples.by_group(steps, kind) for kind in kinds)
    has_both = positives.any(axis=1) & negatives.any(axis=1)
    replicates = recentred(np.where(has_both, of_counts(positives, negatives), np.nan), value)
    low, high = np.nanquantile(np.append(replicates, value), [TAIL, 1 - TAIL])
    # The rarer kind may hold scores that so few of them have not shown.
    apart = (Resamples(resamples.clusters[kind], resamples.weights[kind]) for kind in kinds)
    unseen = unseen_weight * max(each.unseen_share for each in apart)
    low = value - math.hypot(value - low, unseen * value)
    return bounded(value, low, value + math.hypot(high - value, unseen * (1 - value)), 1.0)
