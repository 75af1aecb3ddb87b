"""Expected calibration error of the top probability."""

import math

import numpy as np

from pytest_decisiongate.stats.measures import bounded
from pytest_decisiongate.stats.resampling import (
    REPLICATES,
    SEED,
    TAIL,
    Bools,
    Estimate,
    Floats,
    Ints,
    Resamples,
    codes,
    quantile_bins,
    relative,
    sums_by,
)

BINS = 10
_SLICES = 40


def equal_mass_bins(confidence: Floats, weights: Floats | None = None) -> Ints:
    """Each decision's bin. Equal confidences stay together, in the bin of their middle rank."""
    ties = codes(confidence)
    masses = sums_by(ties, relative(weights, len(ties)))
    bins = quantile_bins(2 * masses.cumsum() - masses, masses.sum(), BINS)
    return codes(np.minimum(bins, BINS - 1))[ties]


def ece(
    confidence: Floats, correct: Bools, clusters: Ints, weights: Floats | None = None
) -> Estimate:
    """ECE, with an interval for the true error that allows for the upward bias of noise."""
    bins, resamples = equal_mass_bins(confidence, weights), Resamples(clusters, weights)
    resampled = resamples.by_group(bins, confidence - correct) / resamples.total()[:, None]
    gaps, replicates = resampled[0], resampled[1:]
    value = round(float(np.abs(gaps).sum()), 12)
    if resamples.count < 2:
        return Estimate(value, 0.0, 1.0)

    # A bin that happens to be all right looks noiseless when resampled. It is given at least the
    # noise that it would have if its confidences were true.
    noise, weights = replicates - gaps, resamples.weights
    variances = weights**2 * confidence * (1 - confidence)
    calibrated_variance = sums_by(bins, variances) / weights.sum() ** 2
    missing = np.sqrt(np.maximum(calibrated_variance - noise.var(axis=0), 0))
    noise = noise + missing * np.random.default_rng(SEED).standard_normal(noise.shape)

    # Noise raises ECE on average, so the upper end needs no correction for bias. It does need
    # room for misses that a small sample lacks, which resampling cannot produce.
    swing = np.abs(np.quantile(noise @ np.where(gaps < 0, -1, 1), [TAIL, 1 - TAIL])).max()
    reach = math.hypot(swing, resamples.unseen_share)
    return Estimate(value, min(_lowest_plausible(gaps, noise), value), min(value + reach, 1.0))


def _lowest_plausible(gaps: Floats, noise: Floats) -> float:
    """Shrink the bins' gaps for as long as noise could still lift them to what was observed."""
    observed, spread = np.abs(gaps).sum(), np.maximum(noise.std(axis=0), 1e-12)

    def shrunk(amount: float) -> Floats:
        return np.asarray(np.sign(gaps) * np.maximum(np.abs(gaps) - amount * spread, 0))

    def plausible(truth: Floats) -> bool:
        return bool((np.abs(truth + noise).sum(axis=1) >= observed).mean() >= TAIL)

    if plausible(np.zeros_like(gaps)):
        return 0.0
    least, most = 0.0, 32.0
    for _ in range(16):
        middle = (least + most) / 2
        least, most = (middle, most) if plausible(shrunk(middle)) else (least, middle)
    return float(np.abs(shrunk(most)).sum())


def ece_noise_floor(confidence: Floats, weights: Floats | None = None) -> Estimate:
    """The ECE of a perfectly calibrated model with these confidences: its mean and 95% range."""
    bins, generator = equal_mass_bins(confidence, weights), np.random.default_rng(SEED)
    # Each bin's unweighted gap is stretched to the variance that its weighted gap has.
    weights, variances = relative(weights, len(bins)), confidence * (1 - confidence) + 1e-12
    stretches = np.sqrt(sums_by(bins, weights**2 * variances) / sums_by(bins, variances))
    mean, draws = 0.0, np.zeros(REPLICATES)
    for number, stretch in enumerate(stretches):
        stated = np.sort(confidence[bins == number])
        chances = _chances_of_hits(stated)
        gaps = stretch * np.abs(np.arange(len(chances)) - stated.sum()) / weights.sum()
        mean += float(chances @ gaps)
        draws += generator.choice(gaps, REPLICATES, p=chances)
    low, high = np.quantile(draws, [TAIL, 1 - TAIL])
    return bounded(round(mean, 12), low, high, 1.0)


def _chances_of_hits(rising: Floats) -> Floats:
    """The chance of each number of hits among independent trials, from its Fourier transform.

    In a large bin neighbours are so alike that each slice of them is taken at its mean.
    """
    outcomes = len(rising) + 1
    turns = np.exp(-2j * np.pi * np.fft.rfftfreq(outcomes))
    transform, live = np.ones_like(turns), np.arange(len(turns))
    for trials in np.array_split(rising, min(len(rising), _SLICES)):
        transform[live] *= (1 + trials.mean() * (turns[live] - 1)) ** len(trials)
        live = live[abs(transform[live]) > 1e-40]  # Terms only shrink, and these are lost in a sum.
    chances = np.maximum(np.fft.irfft(transform, outcomes), 0)
    return np.asarray(chances / chances.sum())


def murphy(
    confidence: Floats, correct: Bools, clusters: Ints, weights: Floats | None = None
) -> list[Estimate]:
    """Reliability, resolution and uncertainty: Murphy's split of (confidence - correct) squared."""
    bins, resamples = equal_mass_bins(confidence, weights), Resamples(clusters, weights)
    sizes, hits, stated = (resamples.by_group(bins, each) for each in (None, correct, confidence))
    total = sizes.sum(axis=1)
    accuracy, filled = hits.sum(axis=1) / total, np.maximum(sizes, 1)
    reliability = ((stated - hits) ** 2 / filled).sum(axis=1) / total
    resolution = ((hits - accuracy[:, None] * sizes) ** 2 / filled).sum(axis=1) / total
    parts = np.column_stack([reliability, resolution, accuracy * (1 - accuracy)])
    values, replicates = parts[0], parts[1:]
    below, above = np.quantile(replicates - replicates.mean(axis=0), [TAIL, 1 - TAIL], axis=0)
    # Squared noise lifts the sample's figures, and a resample's by about as much again.
    bias, unseen = np.maximum(replicates.mean(axis=0) - values, 0), resamples.unseen_share
    lows = values - bias - np.hypot(below, unseen * values)
    highs = values + np.hypot(above, unseen)
    tops = (1, 0.25, 0.25)
    return [bounded(*map(float, each)) for each in zip(values, lows, highs, tops, strict=True)]
