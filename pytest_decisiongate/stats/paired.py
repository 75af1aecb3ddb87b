"""Has a run become worse than another on the same decisions?

Each cluster is swapped between the two runs at random. If the runs are equally good, the change
observed is one more draw from those swaps. Several measures are judged together against the
largest standardised change in each swap (Westfall and Young's max-statistic).
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from pytest_decisiongate.stats.calibration import equal_mass_bins
from pytest_decisiongate.stats.ranking import accepted_outside
from pytest_decisiongate.stats.resampling import (
    TAIL,
    Bools,
    Floats,
    Ints,
    codes,
    quantile_bins,
    relative,
    sums_by,
    swaps,
    unit_weights,
)

_FEWEST_SWAPS = 4999
# So many swaps are expected past the level. With fewer, luck would decide a clear case.
_SWAPS_PAST_LEVEL = 10
_CELLS_IN_BATCH = 3_000_000
# One bin for each of the lowest percentiles, among which the cut of false acceptance falls.
_RANK_BINS = 25
# As many imagined clusters go from right to wrong, and as many the other way. With two, a run
# with no changed pick gets about the exact bound (29 clusters rule out a loss of 0.10).
_IMAGINED_CLUSTERS = 2


@dataclass(frozen=True)
class PairedLoss:
    """A measure of two runs, as a function of column totals. Each row is a unit of resampling.

    The constructors take each run's values, before and after, and clusters numbered below `count`.
    """

    before: Floats
    after: Floats
    of_totals: Callable[[Floats], Floats]
    """From rows of totals to the measure of each."""

    @classmethod
    def mean(
        cls, losses: Sequence[Floats], clusters: Ints, count: int, weights: Floats | None = None
    ) -> Self:
        """The mean of a loss that is never negative."""
        bins = np.zeros((2, len(clusters)), dtype=np.intp)
        return cls._binned(losses, bins, clusters, count, relative(weights, len(clusters)))

    @classmethod
    def share(
        cls,
        events: Sequence[Bools],
        among: Sequence[Bools],
        clusters: Ints,
        count: int,
        weights: Floats | None = None,
    ) -> Self:
        """The share of events among some rows, which each run chooses for itself."""
        weights = relative(weights, len(clusters))
        before, after = (
            np.column_stack([sums_by(clusters, weights * kind, count) for kind in (rows, rows & e)])
            for e, rows in zip(events, among, strict=True)
        )
        return cls(before, after, lambda totals: totals[:, 1] / np.maximum(totals[:, 0], 1))

    @classmethod
    def ece(
        cls,
        confidence: Sequence[Floats],
        correct: Sequence[Floats],
        clusters: Ints,
        count: int,
        weights: Floats | None = None,
    ) -> Self:
        """ECE, on bins from both runs' confidences so that a swap moves no decision's bin."""
        weights = relative(weights, len(clusters))
        bins = equal_mass_bins(np.concatenate(confidence), np.tile(weights, 2)).reshape(2, -1)
        gaps = [confidence[run] - correct[run] for run in (0, 1)]
        return cls._binned(gaps, bins, clusters, count, weights)

    @classmethod
    def false_acceptance(
        cls,
        confidence: Sequence[Floats],
        out_of_scope: Bools,
        clusters: Ints,
        count: int,
        weights: Floats | None = None,
    ) -> Self:
        """False acceptance at each run's own cut, which every swap finds afresh.

        Confidences become ranks within their run, so a recalibration changes nothing.
        """
        width, weights = 2 * (_RANK_BINS + 1), relative(weights, len(clusters))
        runs = []
        for run in confidence:
            ties = codes(run)
            inside = sums_by(ties, weights * ~out_of_scope)
            percentiles = quantile_bins(2 * inside.cumsum() - inside, inside.sum(), 100)[ties]
            bins = _RANK_BINS - np.minimum(percentiles, _RANK_BINS)
            cells = clusters * width + bins + out_of_scope * (_RANK_BINS + 1)
            runs.append(sums_by(cells, weights, count * width).reshape(count, -1))
        return cls(runs[0], runs[1], lambda totals: accepted_outside(*np.hsplit(totals, 2)))

    @classmethod
    def _binned(
        cls, values: Sequence[Floats], bins: Ints, clusters: Ints, count: int, weights: Floats
    ) -> Self:
        """The sum over the bins of |their total|, divided by the weight of the decisions."""
        width, sizes = int(bins.max()) + 1, sums_by(clusters, weights, count)
        sums = (
            sums_by(clusters * width + bins[run], weights * values[run], count * width)
            for run in (0, 1)
        )
        before, after = (np.column_stack([sizes, run.reshape(count, width)]) for run in sums)
        return cls(before, after, lambda t: np.abs(t[:, 1:]).sum(axis=1) / np.maximum(t[:, 0], 1))

    def observed(self) -> tuple[float, float]:
        before, after = self.of_totals(np.stack([self.before.sum(axis=0), self.after.sum(axis=0)]))
        return float(before), float(after)


class Rise(NamedTuple):
    """How a loss changed."""

    before: float
    after: float
    low: float
    """With `high`, the 95% interval of after - before."""
    high: float
    p_value: float
    """One-sided, and corrected for all the losses that were tested together."""


def rises(losses: Iterable[PairedLoss], level: float) -> list[Rise]:
    """Test all the losses for a rise, finely enough for `level`.

    They must number their units alike. They are taken in batches, which bounds the memory.
    """
    draws = max(_FEWEST_SWAPS, math.ceil(_SWAPS_PAST_LEVEL / level))
    largest = np.full(draws, -np.inf)
    found: list[tuple[tuple[float, float], list[float], float]] = []
    for batch in _batches(losses, most_columns=_CELLS_IN_BATCH // draws):
        observed, null = batch.observed, batch.swapped(draws)
        # The null is symmetric about 0. A measure that no swap moves has a change of size 0.
        spread = np.sqrt((null**2).mean(axis=0))
        spread[spread < 1e-12] = np.inf
        largest = np.maximum(largest, (null / spread).max(axis=1))
        figures = (loss.observed() for loss in batch.losses)
        found += zip(figures, batch.intervals().tolist(), (observed / spread).tolist(), strict=True)
    return [
        Rise(*figures, low, high, (1 + int((largest >= size - 1e-9).sum())) / (1 + draws))
        for figures, (low, high), size in found
    ]


class _Batch:
    """Some losses side by side. Each result has a column for each loss."""

    def __init__(self, losses: Sequence[PairedLoss]) -> None:
        self.losses = losses
        self._before = np.hstack([loss.before for loss in losses])
        self._after = np.hstack([loss.after for loss in losses])
        self._ends = np.cumsum([loss.before.shape[1] for loss in losses])[:-1]
        self._totals = self._before.sum(axis=0)[None], self._after.sum(axis=0)[None]
        self.observed = self._rise(*self._totals)[0]

    def swapped(self, draws: int) -> Floats:
        """A unit is swapped in the same draws in every batch."""
        moves = (self._after != self._before).any(axis=1)  # Swapping the others changes nothing.
        if not moves.any():
            return np.zeros((draws, len(self.losses)))
        changes, (before, after) = (self._after - self._before)[moves], self._totals
        moved = np.vstack([flips @ changes for flips in swaps(draws, len(moves), only=moves)])
        return self._rise(before + moved, after - moved)

    def intervals(self) -> Floats:
        totals = unit_weights(len(self._before))[1:] @ np.hstack([self._before, self._after])
        resampled = self._rise(*np.hsplit(totals, 2))
        ends = np.quantile(resampled - resampled.mean(axis=0), [TAIL, 1 - TAIL], axis=0)
        return np.asarray(self.observed + ends).T

    def _rise(self, totals_before: Floats, totals_after: Floats) -> Floats:
        runs = (np.hsplit(totals, self._ends) for totals in (totals_before, totals_after))
        parts = zip(self.losses, *runs, strict=True)
        return np.column_stack(
            [each.of_totals(new) - each.of_totals(old) for each, old, new in parts]
        )


def _batches(losses: Iterable[PairedLoss], most_columns: int) -> Iterator[_Batch]:
    waiting, columns = [], 0
    for loss in losses:
        waiting.append(loss)
        if (columns := columns + loss.before.shape[1]) >= most_columns:
            yield _Batch(waiting)
            waiting, columns = [], 0
    if waiting:
        yield _Batch(waiting)


def accuracy_loss_bound(
    before: Bools,
    after: Bools,
    clusters: Ints,
    *,
    scale: float = 1,
    level: float = 0.05,
    weights: Floats | None = None,
) -> float:
    """The largest loss of accuracy that the data cannot rule out, one-sided at `level`.

    Bonett and Price's adjusted Wald bound, with sums by cluster. `scale` gives the bound that
    this many times the data would yield, if it looked the same.
    """
    clusters, weights = codes(clusters), relative(weights, len(clusters))
    lost = sums_by(clusters, weights * before - weights * after)
    sizes = sums_by(clusters, weights)
    # Losses that the sample lacks would cost the most among the heaviest rows.
    typical = len(clusters) / len(sizes) * weights.max()
    copies = np.append(np.full(len(sizes), float(scale)), [_IMAGINED_CLUSTERS] * 2)
    lost, sizes = np.append(lost, [typical, -typical]), np.append(sizes, [typical, typical])
    total = copies @ sizes
    loss = copies @ lost / total
    error = math.sqrt(copies @ (lost - loss * sizes) ** 2) / total
    # The imagined clusters pull a loss toward 0, which must not make the bound more hopeful.
    observed = np.average(before, weights=weights) - np.average(after, weights=weights)
    return float(min(max(loss, observed) + NormalDist().inv_cdf(1 - level) * error, 1.0))


def data_needed(
    before: Bools, after: Bools, clusters: Ints, *, limit: float, weights: Floats | None = None
) -> float:
    """How many times this data would settle whether accuracy fell, by `limit` or at all."""
    clusters, weights = codes(clusters), relative(weights, len(clusters))
    lost = sums_by(clusters, weights * before - weights * after)
    bound = partial(accuracy_loss_bound, clusters=clusters, weights=weights)
    nothing = np.zeros_like(before)
    scale = 1.0
    while scale < 1e6:
        scale *= 1.02
        ruled_out = bound(before, after, scale=scale) <= limit
        # A swap test flags a loss of about three of its standard errors.
        flagged = scale * lost.sum() > 3 * math.sqrt(scale * (lost**2).sum())
        if ruled_out or (flagged and bound(nothing, nothing, scale=scale) <= limit):
            break
    return scale


def data_to_clear_an_equal(
    correct: Bools, clusters: Ints, *, limit: float, weights: Floats | None = None
) -> float:
    """How many times this data would, nine times in ten, rule out that a model has lost `limit` of
    accuracy, if it is as good as this one but errs on other rows."""
    clusters, weights = codes(clusters), relative(weights, len(clusters))
    surplus = sums_by(clusters, weights * (correct - np.average(correct, weights=weights)))
    variance, total = 2 * float(surplus @ surplus), float(weights.sum())
    imagined = 2 * _IMAGINED_CLUSTERS * (len(clusters) / len(surplus) * weights.max()) ** 2
    bound, luck = (NormalDist().inv_cdf(share) for share in (0.95, 0.9))

    def reach(scale: float) -> float:
        ruled_out = bound * math.sqrt(scale * variance + imagined)
        return (ruled_out + luck * math.sqrt(scale * variance)) / (scale * total)

    scale = 1.0
    while scale < 1e6 and reach(scale) > limit:
        scale *= 1.02
    return scale
