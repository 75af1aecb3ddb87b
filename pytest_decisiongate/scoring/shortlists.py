"""Fits the list of labels that a person is shown: split conformal sets (Sadinle et al., 2019).

The quantile comes from the escalated rows alone, as they are far harder than the rest.
"""

from collections.abc import Sequence

import numpy as np

from pytest_decisiongate.core.acting import Shortlist
from pytest_decisiongate.scoring.applying import aligned, has_label
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.probabilities import as_returned
from pytest_decisiongate.stats.resampling import Bools, Floats, relative

HOLDS = 0.95


def fit_shortlist(shipped: Decisions, escalated: Bools, labels: Sequence[str]) -> Shortlist | None:
    """None if there are too few escalated rows to leave any label out."""
    table = shipped[escalated & shipped.is_labelled & shipped.probabilities.present]
    if not len(table):
        return None
    values = _returned(table, labels)
    gold = np.column_stack([has_label(table.gold, label) for label in labels])
    least = _reached(np.where(gold, values, 1).min(axis=1), table)
    if least is None or least > 0:
        # A shade lower, as production's arithmetic may differ in the last digit.
        return None if least is None else Shortlist(float(f"{least * (1 - 1e-6):.7g}"))
    return _with_near_labels(shipped, table, gold & (values == 0), labels)


def _with_near_labels(
    shipped: Decisions, table: Decisions, hidden: Bools, labels: Sequence[str]
) -> Shortlist | None:
    """Zeros all tie, so they are ranked by how often the model gives each beside the pick.

    That takes no gold label, and a row adds nothing to the rank of its own `hidden` one.
    """
    values = _returned(shipped, labels)
    roots = np.sqrt(values)
    nearness = roots.T @ roots + 1e-9 * values.mean(axis=0)
    np.fill_diagonal(nearness, -1)
    order = np.argsort(-nearness.round(14), axis=1, kind="stable")[:, :-1]
    ranks = np.full(nearness.shape, len(labels))
    np.put_along_axis(ranks, order, np.arange(1, len(labels)), axis=1)
    nearest = np.full(hidden.shape, len(labels))
    for place, label in enumerate(labels):
        rows = has_label(table.pick, label)
        nearest[rows] = np.minimum(nearest[rows], ranks[place])
    count = _reached(-np.where(hidden, nearest, 0).max(axis=1).astype(np.float64), table)
    if count is None or -count >= len(labels) - 1:
        return None
    near = zip(labels, order[:, : int(-count)].tolist(), strict=True)
    return Shortlist(0.0, {label: [labels[n] for n in others] for label, others in near})


def _returned(table: Decisions, labels: Sequence[str]) -> Floats:
    return as_returned(aligned(table, labels), table.step)


def _reached(scores: Floats, table: Decisions) -> float | None:
    """The highest score that a new row reaches 95% of the time."""
    order = np.argsort(-scores, kind="stable")
    weights = relative(table.weight, len(table))[order]
    # The new row is as heavy as a row of traffic is on average, and may be the worst.
    total = weights.sum() + weights @ weights / weights.sum()
    place = int(np.searchsorted(weights.cumsum(), HOLDS * total * (1 - 1e-12)))
    return float(scores[order[place]]) if place < len(scores) else None
