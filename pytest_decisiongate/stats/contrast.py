"""The mean of paired differences, by whole clusters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.stats.resampling import (
    TAIL,
    Estimate,
    Floats,
    Ints,
    Resamples,
    sums_by,
    swaps,
    units_of,
)

_SWAPS = 10_000


class Contrast(NamedTuple):
    difference: Estimate
    p_value: float
    """Two-sided, for no difference."""


def contrast(
    differences: Floats, clusters: Ints, *, largest: float = 1, weights: Floats | None = None
) -> Contrast:
    """`largest` bounds one difference. The p-value swaps the sign of whole clusters at random."""
    resamples = Resamples(clusters, weights)
    clusters = resamples.clusters
    sums = resamples.sums(clusters, differences) / resamples.weights.max()
    means = resamples.total(differences) / resamples.total()
    value, (low, high) = float(means[0]), np.quantile(means[1:], [TAIL, 1 - TAIL])
    # Resampling cannot show a kind of difference that no cluster happened to have.
    unseen = resamples.unseen_share
    flat = np.ptp(sums_by(clusters, differences) / sums_by(clusters)) == 0
    if not (sums < 0).any() or flat:
        low = min(low, value - unseen * (value + largest))
    if not (sums > 0).any() or flat:
        high = max(high, value + unseen * (largest - value))
    interval = Estimate(value, float(min(low, value)), float(max(high, value)))
    return Contrast(interval, _swap_test(sums[sums != 0]))


def _swap_test(sums: Floats) -> float:
    sums = sums_by(units_of(len(sums)), sums)
    total = sums.sum()
    swapped = np.concatenate([total - 2 * (flips @ sums) for flips in swaps(_SWAPS, len(sums))])
    return (1 + int((np.abs(swapped) >= abs(total) - 1e-9).sum())) / (1 + _SWAPS)


def mcnemar(first_only: int, second_only: int) -> float:
    """Exact and two-sided. It holds only for decisions that are independent."""
    from scipy.special import bdtr

    fewer, both = min(first_only, second_only), first_only + second_only
    return min(2 * float(bdtr(fewer, both, 0.5)), 1.0) if both else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, adjusted for the whole family."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.asarray(p_values, dtype=np.float64)[order] * np.arange(len(order), 0, -1)
    return list(np.minimum(np.maximum.accumulate(stepped), 1)[np.argsort(order)].tolist())
