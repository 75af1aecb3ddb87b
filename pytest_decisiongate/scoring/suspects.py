"""The mistakes where the gold label may be what is wrong."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.stats.label_noise import odds_of_a_wrong_label
from pytest_decisiongate.stats.resampling import Floats

_OF_THE_PICK = 1 / 4
"""A suspect's label has at most this share of the probability that the model's answer has."""
_MOST_WRONG = 0.6
"""A model that is wrong more often than this is no judge of labels."""
_LEAST = 1e-12


class Suspect(NamedTuple):
    """A mistake in which the model is so far from the gold label that it deserves a second look."""

    id: Any
    question: str
    gold: Any
    predicted: Any
    confidence: float
    state: Any


def suspects(table: Decisions, checked: Collection[tuple[str, str]] = ()) -> list[Suspect]:
    """The likeliest label error first. `checked` has the ids and questions to pass over."""
    rows = table.labelled.answered
    # A generated item's label is computed, and its state may be too large to keep.
    is_generated = rows.state.map(lambda state: isinstance(state, LazyItem), False)
    rows = rows[~is_generated & ~np.isnan(rows.confidence)]
    odds = np.zeros(len(rows))
    for _, own in rows.question.groups():
        odds[own] = _odds(rows[own])
    if checked:
        odds[rows.places_in(checked) >= 0] = 0
    rows = rows[np.argsort(-odds, kind="stable")[: np.count_nonzero(odds)]]
    columns = rows.id, rows.question, rows.gold, rows.pick, rows.confidence, rows.state
    return [Suspect(*cells) for cells in zip(*(each.tolist() for each in columns), strict=True)]


def _odds(rows: Decisions) -> Floats:
    """Of one question's labels being wrong, or 0 for a row that is no suspect."""
    gold, pick, is_wrong = rows.gold.codes, rows.pick.codes, ~rows.correct
    if is_wrong.mean() > _MOST_WRONG:
        return np.zeros(len(rows))
    # Beside a logged pick, gold has at most the rest. A rounded 0 stands for under half a step.
    of_gold = np.where(is_wrong, 1 - rows.confidence, rows.confidence)
    of_gold = np.where(rows.probabilities.present, rows.gold_probability, of_gold)
    of_gold = np.maximum(of_gold, max(rows.rounding / 4, _LEAST))
    odds = odds_of_a_wrong_label(gold, pick, of_gold, rows.confidence * is_wrong)
    # A model seldom gives a rare label much, so there the bar is as much lower.
    sizes = np.bincount(gold, minlength=pick.max() + 1)
    rarity = np.minimum(sizes[gold] / np.maximum(sizes[pick], 1), 1)
    return np.where(is_wrong & (of_gold <= _OF_THE_PICK * rarity * rows.confidence), odds, 0)
