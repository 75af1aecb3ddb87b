"""The points of the two standard plots: reliability, and risk against coverage."""

import math
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.core.text import shown_cut
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.stats.calibration import equal_mass_bins
from pytest_decisiongate.stats.measures import rate
from pytest_decisiongate.stats.resampling import Bools


class Bin(NamedTuple):
    decisions: int
    confidence: float
    """The mean."""
    accuracy: float
    low: float
    high: float


class RiskPoint(NamedTuple):
    """What `scorecard.at(threshold)` gives, without the intervals."""

    threshold: float
    accepted: int
    wrong: int
    coverage: float
    risk: float
    false_acceptance: float | None


def reliability_bins(table: Decisions) -> list[Bin]:
    """The bins of ECE, the least confident first."""
    if not (answered := table.labelled.answered) or not answered.has_confidence:
        return []
    bins = equal_mass_bins(answered.confidence, weights=answered.weight)
    return [
        Bin(
            len(rows),
            float(np.average(rows.confidence, weights=rows.weight)),
            *rate(rows.correct, rows.clusters, rows.weight),
        )
        for rows in (answered[bins == number] for number in np.unique(bins))
    ]


def risk_curve(table: Decisions, guaranteed: float | None, most: int) -> list[RiskPoint]:
    """Up to `most` points and the guaranteed one, exact and as it is shown, the lowest first.

    They are evenly spread in coverage. Each is counted at a threshold with few digits, so that the
    number on the page is the very one that its figures belong to.
    """
    scores = np.sort(table.score[table.score >= 0])
    if len(cuts := np.unique(scores)) > most:
        cuts = scores[np.linspace(0, len(scores) - 1, most).round().astype(np.intp)]
    thresholds = set(map(_shortened, cuts.tolist()))
    thresholds |= set() if guaranteed is None else {guaranteed, float(shown_cut(guaranteed))}
    weights = np.ones(len(table)) if table.weight is None else table.weight

    def share(events: Bools, among: Bools) -> float:
        return float(weights @ (events & among) / (weights @ among))

    points, outside, wrong = [], table.is_out_of_scope, ~table.correct
    for threshold in sorted(thresholds):
        if (accepted := table.accepted(threshold)).any():
            counts = int(accepted.sum()), int((accepted & wrong).sum())
            shares = share(accepted, np.ones_like(accepted)), share(wrong, accepted)
            let_in = share(accepted, outside) if outside.any() else None
            points.append(RiskPoint(threshold, *counts, *shares, let_in))
    return points


def _shortened(cut: float) -> float:
    """Rounded down to three decimals, or more where confidences crowd near 0 or 1."""
    if not 0 < cut < 1:
        return cut
    scale = 10 ** min(3 - int(math.log10(min(cut, 1 - cut))), 12)
    steps = round(cut * scale)
    return float((steps if steps / scale <= cut else steps - 1) / scale)
