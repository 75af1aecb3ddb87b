"""The probability from which to select one label of a multi."""

import numpy as np

from pytest_decisiongate.stats.resampling import Bools, Floats, relative

DEFAULT = 0.5
_FEWEST_POSITIVES = 3
_ODDS = np.linspace(-9, 9, 361)
_SMOOTHING = 0.3
"""In log odds. A rare label's F1 jumps with each row, and its highest peak is mostly luck."""


def best_cut(chances: Floats, gold: Bools, weights: Floats | None = None) -> float:
    """The one with the highest F1, as averaged over the cuts around it."""
    if min(gold.sum(), (~gold).sum()) < _FEWEST_POSITIVES:
        return DEFAULT
    weights, cuts = relative(weights, len(gold)), 1 / (1 + np.exp(-_ODDS))
    cuts = cuts.round(5)
    passed = np.searchsorted(cuts, chances, side="right")
    hits, selected = (
        np.bincount(passed, each, len(cuts) + 1)[:0:-1].cumsum()[::-1]
        for each in (weights * gold, weights)
    )
    kernel = np.exp(-0.5 * ((_ODDS[:, None] - _ODDS) / _SMOOTHING) ** 2)
    smooth = kernel @ (2 * hits / (selected + weights @ gold)) / kernel.sum(axis=1)
    best = np.flatnonzero(smooth >= smooth.max() - 1e-9)
    return float(cuts[best[np.argmin(abs(_ODDS[best]))]])
