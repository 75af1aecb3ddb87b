"""Seeded resampling of whole clusters.

Each measure is a function of a few totals, so a thousand replicates are one matrix product.

A row's weight says how much traffic it stands for. Only the ratios of the weights matter: a heavy
row moves a figure more, but is still one observation.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import default_rng
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

METHOD = 1
"""Reports record it. Raise it with any change to what is drawn, so that `verify` can tell."""
SEED = 20260924
REPLICATES = 1000
TAIL = 0.025
"""The chance left outside each end of an interval."""
MOST_UNITS = 2000
"""More clusters than this are resampled in batches."""
_CELLS_AT_ONCE = 200_000
_STEPS = 100


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


def codes(names: NDArray[np.generic]) -> Ints:
    """Each name's rank among the distinct names, which no row order can change."""
    if names.dtype.kind == "i" and len(names):
        numbers = names.astype(np.intp, copy=False)
        if numbers.min() >= 0 and numbers.max() < 4 * len(numbers):  # These need no sort.
            used = np.bincount(numbers) > 0
            return numbers if used.all() else (used.cumsum() - 1)[numbers]
    return np.unique(names, return_inverse=True)[1]


def relative(weights: Floats | None, rows: int) -> Floats:
    """The weights as multiples of the lightest. So, like a count, a total is 0 or at least 1."""
    if weights is None:
        return np.ones(rows)
    if len(weights) != rows or not (np.isfinite(weights) & (weights > 0)).all():
        raise ValueError(f"weights must be {rows} finite numbers above 0, one for each row")
    return weights / weights.min() if rows else np.ones(0)


def quantile_bins(twice_middle_rank: Floats, total: float, bins: int) -> Ints:
    """The bin of each rank. Rounding in a sum of weights moves none that lies on an edge."""
    return (bins * twice_middle_rank / (2 * total) + 1e-10).astype(np.intp)


def sums_by(groups: Ints, values: Floats | Bools | None = None, count: int = 0) -> Floats:
    """The sum of the values, or else the number of entries, in each of at least `count` groups."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def swaps(draws: int, units: int, only: Bools | slice = slice(None)) -> Iterator[Floats]:
    """Rows of fair coin flips, 0 or 1 for each unit or `only` some, a few hundred at a time."""
    generator, rows = default_rng(SEED), max(1, _CELLS_AT_ONCE // max(units, 1))
    for start in range(0, draws, rows):
        shape = min(rows, draws - start), (units + 7) // 8
        eights = generator.integers(256, size=shape, dtype=np.uint8)
        yield np.unpackbits(eights, axis=1, count=units)[:, only].astype(np.float64)


def units_of(clusters: int) -> Ints:
    """The unit that each cluster is resampled in: itself, or a batch of clusters dealt at random.

    Batches of independent clusters are independent too, and this many of them show the spread of a
    measure about as closely as the replicates do. The work then stops growing with the data.
    """
    return np.arange(clusters) if clusters <= MOST_UNITS else _dealt(clusters, MOST_UNITS)


@lru_cache(maxsize=3)
def _dealt(clusters: int, batches: int) -> Ints:
    units = default_rng(SEED + 1).permutation(clusters) % batches
    units.flags.writeable = False
    return units


@lru_cache(maxsize=3)
def unit_weights(units: int) -> Floats:
    """A row of ones, and then for each replicate a row of how often each unit is drawn."""
    drawn = default_rng(SEED).integers(units, size=(REPLICATES, units))
    weights = np.ones((1 + REPLICATES, units))
    for row, picks in zip(weights[1:], drawn, strict=True):
        row[:] = np.bincount(picks, minlength=units)
    weights.flags.writeable = False
    return weights


class Resamples:
    """In each result, row 0 is the sample as it is, and the other rows are the replicates."""

    def __init__(self, clusters: Ints, weights: Floats | None = None) -> None:
        self.clusters, self.weights = codes(clusters), relative(weights, len(clusters))
        self.count = int(self.clusters.max()) + 1
        """Of the clusters."""

    @cached_property
    def units(self) -> Ints:
        """Of each decision."""
        return units_of(self.count)[self.clusters]

    @property
    def draws(self) -> Floats:
        return unit_weights(min(self.count, MOST_UNITS))

    @property
    def unseen_share(self) -> float:
        """The upper bound on the rate of something that happened in none of the clusters.

        It is exact for equal weights. Otherwise the heaviest rows could hide the most of it, so a
        row counts as the fraction of one of those that it weighs.
        """
        return float(1 - TAIL ** (self.weights.max() / self.weights.mean() / self.count))

    def sums(self, groups: Ints, values: Floats | Bools | None = None, count: int = 0) -> Floats:
        """In the sample alone: each group's weighted sum of the values, or else its weight."""
        return sums_by(groups, self.weights if values is None else self.weights * values, count)

    def total(self, values: Floats | Bools | None = None) -> Floats:
        """The weighted sum of a value for each decision, or the weight of the decisions."""
        return self.draws @ self.sums(self.units, values)

    def by_group(
        self, groups: Ints, values: Floats | Bools | None = None, rows: Ints | slice = slice(None)
    ) -> Floats:
        """The same with a column for each group. `rows` has the decision of each entry."""
        weighted = self.weights[rows] if values is None else self.weights[rows] * values
        width = int(groups.max()) + 1
        table = sums_by(self.units[rows] * width + groups, weighted, self.draws.shape[1] * width)
        return self.draws @ table.reshape(-1, width)


def levels(ranks: Ints, flagged: Bools, weights: Floats) -> Ints:
    """Ranks by falling score, with neighbours joined so that a few hundred are left to resample.

    Ties aside, a level holds about 1% of the flagged decisions or of the others at most, and levels
    are finest among the highest scores.
    """
    if ranks.max() < 2 * _STEPS:
        return ranks
    kinds = [sums_by(ranks, weights * kind).cumsum() for kind in (flagged, ~flagged)]
    steps = sum(np.ceil(_STEPS * seen / max(seen[-1], 1)) for seen in kinds)
    return codes(steps + np.floor(3 * np.log2(kinds[0] + kinds[1])))[ranks]


def recentred(resampled: Floats, value: float) -> Floats:
    """The replicates of a figure on `levels`, moved by what joining the levels did to it."""
    return np.asarray(resampled[1:] - resampled[0] + value)
