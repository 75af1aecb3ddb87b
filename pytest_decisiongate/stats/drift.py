"""Has confidence fallen? It is counted on a fixed grid, so a log of any length takes no memory."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.stats.resampling import Floats

# Even in log odds, and never at a round number, where rounded answers would tie with an edge.
EDGES = np.append(0, 1 / (1 + np.exp(-np.arange(-6.95, 21, 0.1)))).round(12)
_QUANTILES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7)
"""Most are low, as that is where traffic that the model does not know shows first."""
POINTS = len(_QUANTILES)


class Point(NamedTuple):
    """This `share` of the decisions has less than this `confidence`."""

    confidence: float
    share: float


def counts_below(scores: Floats, weights: Floats | None = None) -> Floats:
    """For each of `EDGES`. A score of -1 is a decision with no label to act on."""
    bins = np.bincount(np.searchsorted(EDGES, scores, side="right"), weights, len(EDGES) + 1)
    return np.asarray(bins.cumsum()[:-1], dtype=np.float64)


def points_of(shares_below: Floats) -> list[Point]:
    """Where to compare other traffic with this: at each quantile, or below a tie that it is in."""
    above = np.searchsorted(shares_below, _QUANTILES).clip(max=len(EDGES) - 1)
    is_in_a_tie = shares_below[above] - np.array(_QUANTILES) > 0.1
    places = np.unique(np.where(is_in_a_tie, above - 1, above).clip(min=0))
    return [Point(float(EDGES[n]), round(float(shares_below[n]), 6)) for n in places]


def share_below(shares_below: Floats, confidence: float) -> float:
    return float(np.interp(confidence, EDGES, shares_below))


def quantile(shares_below: Floats, share: float) -> float:
    """Of the confidence, to within a step of the grid. No answer counts as 0."""
    place = int(np.searchsorted(shares_below, share))
    return float(EDGES[max(place - 1, 0) : place + 1].mean())


def chance_of_a_rise(before: float, earlier_size: float, now: float, size: float) -> float:
    """One-sided, by the likelihood ratio, which holds further out in the tail than a z-test."""
    if now <= before or not earlier_size or not size:
        return 1.0
    pooled = (before * earlier_size + now * size) / (earlier_size + size)
    deviance = 2 * sum(
        count * part * math.log(part / expected)
        for share, count in ((before, earlier_size), (now, size))
        for part, expected in ((share, pooled), (1 - share, 1 - pooled))
        if part > 0 and expected > 0
    )
    return NormalDist().cdf(-math.sqrt(max(deviance, 0)))
