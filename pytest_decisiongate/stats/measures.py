"""Rates, mean losses, macro-F1 and AURC, each with an interval from resampled clusters."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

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
    relative,
)

PROBABILITY_FLOOR = 1e-6
"""Log loss counts a lower probability as this, since rounded answers hold exact zeros."""
_LABELS_AT_ONCE = 500
_Z = NormalDist().inv_cdf(1 - TAIL)


def rate(events: Bools, clusters: Ints, weights: Floats | None = None) -> Estimate:
    """A share, with Wilson's interval at the sample size that the clusters are worth."""
    resamples = Resamples(clusters, weights)
    if events.all() or not events.any():
        unseen = resamples.unseen_share
        return Estimate(1.0, 1 - unseen, 1.0) if events.all() else Estimate(0.0, 0.0, unseen)
    weights, groups = resamples.weights, resamples.count
    value = float((weights * events).sum() / weights.sum())
    size = float(weights.sum() ** 2 / (weights**2).sum())
    if groups < len(events) or np.ptp(weights):
        replicates = (resamples.total(events) / resamples.total())[1:]
        # The bootstrap understates a variance by (groups - 1) / groups.
        variance = float(replicates.var()) * groups / max(groups - 1, 1)
        size = min(size, value * (1 - value) / variance if variance > 1e-15 else groups)
    centre = value + _Z**2 / (2 * size)
    half = _Z * math.sqrt(value * (1 - value) / size + _Z**2 / (4 * size**2))
    scale = 1 + _Z**2 / size
    return Estimate(value, (centre - half) / scale, (centre + half) / scale)


def log_losses(gold_probability: Floats) -> Floats:
    return np.abs(np.log(np.clip(gold_probability, PROBABILITY_FLOOR, 1)))


def ranked_probability_score(probabilities: Floats, gold: Floats) -> Any:
    """From 0 to 1, over ordered levels: a number for one answer, an array for rows of them."""
    gaps = np.cumsum(probabilities - gold, axis=-1)[..., :-1]
    return np.vecdot(gaps, gaps) / max(gaps.shape[-1], 1)


def mean_cost(
    costs: Floats,
    clusters: Ints,
    *,
    worst: float,
    weights: Floats | None = None,
    tail: float = TAIL,
) -> Estimate:
    """The mean of costs, of which a few may be as high as `worst` and be missing from the sample.

    Fay and Feuer's (1997) gamma interval: its upper end allows for one more of the dearest kind.
    """
    from scipy.special import gammaincinv

    def quantile(mean: float, variance: float, level: float) -> float:
        return float(gammaincinv(mean**2 / variance, level)) * variance / mean if variance else mean

    shares = relative(weights, len(costs))
    shares = shares / shares.sum()
    value = float(shares @ costs)
    variance = float((np.bincount(clusters, shares * (costs - value)) ** 2).sum())
    unseen = float(max(worst, costs.max()) * shares.max())
    high = quantile(value + unseen, variance + unseen**2, 1 - tail)
    return bounded(value, quantile(value, variance, tail), high, max(worst, costs.max()))


def mean_loss(
    losses: Floats, correct: Bools, clusters: Ints, *, worst: float, weights: Floats | None = None
) -> Estimate:
    """The mean of a loss between 0 and `worst`.

    A few misses carry most of a loss, so the interval is studentised: plain percentiles end too
    low whenever the sample happens to hold few of them.
    """
    resamples = Resamples(clusters, weights)
    sums, sizes = resamples.sums(resamples.units, losses), resamples.sums(resamples.units)
    value = float(sums.sum() / sizes.sum())
    if len(sizes) < 2:
        return Estimate(value, 0.0, worst)
    residuals = sums - value * sizes
    terms = np.column_stack([residuals, sizes, residuals**2, residuals * sizes, sizes**2])
    residual, size, squared, mixed, size_squared = (resamples.draws @ terms).T
    shifts = residual / size
    errors = np.sqrt(np.maximum(squared - 2 * shifts * mixed + shifts**2 * size_squared, 0)) / size
    error = errors[0]
    # Of a few like clusters, a resample may have no spread at all, and would send an end to 0 or 1.
    pivots = shifts[1:] / np.maximum(errors[1:], max(error / 5, 1e-12))
    high, low = value - error * np.quantile(pivots, [TAIL, 1 - TAIL])
    if not correct.all():
        # The misses seen may all be light ones, so there is room for one to have been the heaviest.
        heavier = resamples.weights.max() - resamples.weights.mean()
        high += losses[~correct].mean() * heavier / sizes.sum()
    # With no hit, no miss or no spread in the sample, resampling cannot show what it lacks.
    unseen, flat = resamples.unseen_share, error < 1e-12
    if correct.all() or flat:
        high = max(high, value + unseen * (worst - value))
    if not correct.any() or flat:
        low = min(low, value * (1 - unseen))
    return bounded(value, low, high, worst)


def macro_f1(
    rows: Ints,
    labels: Ints,
    hit: Bools,
    clusters: Ints,
    *,
    classes: int | None = None,
    weights: Floats | None = None,
) -> Estimate:
    """The mean F1 of the labels that occur in gold or predictions.

    F1 is the share of hits among a label's mentions, so the arguments list each mention, as gold or
    as predicted, with its row. With `classes` the mean is over that many, absent ones as 0.
    """
    resamples, scores, present = Resamples(clusters, weights), [], []
    for block in np.unique(blocks := labels // _LABELS_AT_ONCE):
        among = blocks == block
        groups = labels[among] % _LABELS_AT_ONCE
        mentions, hits = (resamples.by_group(groups, n, rows[among]) for n in (None, hit[among]))
        scores.append((hits / np.maximum(mentions, 1)).sum(axis=1))
        present.append((mentions > 0).sum(axis=1))
    means = np.sum(scores, axis=0) / (classes or np.maximum(np.sum(present, axis=0), 1))
    value, replicates = float(means[0]), means[1:]
    below, above = np.quantile(replicates - replicates.mean(), [TAIL, 1 - TAIL])
    unseen = resamples.unseen_share
    # Small classes pull a sample's macro-F1 down, and a resample's by about as much again.
    bias = max(value - replicates.mean(), 0)
    low, high = value - math.hypot(below, unseen), value + bias + (above if hit.any() else unseen)
    if resamples.count < 2:
        low, high = 0, 1
    return bounded(value, low, high, 1.0)


def aurc(
    confidence: Floats, correct: Bools, clusters: Ints, weights: Floats | None = None
) -> Estimate:
    """The area under the risk-coverage curve, as steps with one point for each confidence."""

    def area(gained: Floats, wrong: Floats) -> Floats:
        accepted = gained.cumsum(axis=-1)
        risk = wrong.cumsum(axis=-1) / np.maximum(accepted, 1)
        return np.asarray((gained * risk).sum(axis=-1) / accepted[..., -1])

    ranks, resamples = codes(-confidence), Resamples(clusters, weights)
    value = float(area(resamples.sums(ranks), resamples.sums(ranks, ~correct)))
    unseen = resamples.unseen_share
    if resamples.count < 2:
        return Estimate(value, 0.0, 1.0)
    if not correct.any():
        return Estimate(value, 1 - unseen, 1.0)
    steps = levels(ranks, correct, resamples.weights)
    resampled = area(resamples.by_group(steps), resamples.by_group(steps, ~correct))
    # One miss among the surest answers moves the area most, and resampling cannot produce a miss
    # that the sample lacks. The upper end makes room for a rate of them that could go unseen.
    low, high = np.quantile(recentred(resampled, value), [TAIL, 1 - TAIL])
    return bounded(value, low, value + math.hypot(high - value, unseen), 1.0)


def bounded(value: float, low: float, high: float, top: float) -> Estimate:
    """An estimate whose interval holds its value and stays between 0 and `top`."""
    return Estimate(value, float(np.clip(low, 0, value)), float(max(min(high, top), value)))
