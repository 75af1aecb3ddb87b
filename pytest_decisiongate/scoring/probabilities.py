"""Probabilities as a matrix, a row an answer. `core` does the same to one answer in production."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.core import validation
from pytest_decisiongate.core.distribution import DECIMALS, ROUNDED_TO_ZERO, Scaling
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.stats.resampling import Bools, Floats, Ints

_CELLS_AT_ONCE = 500_000


class Checked(NamedTuple):
    """For each row, what `read_distribution` would find."""

    values: Floats
    sums_to_one: Bools
    """As nearly as rounding explains."""
    step: Floats
    adjusted: Bools


def blocks(*masks: Bools, width: int) -> Iterator[Ints]:
    """The rows of each mask, few enough at a time for their cells to stay in the cache."""
    size = max(_CELLS_AT_ONCE // max(width, 1), 1)
    for rows in map(np.flatnonzero, masks):
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


def padded(rows: Sequence[Sequence[float]]) -> Floats:
    sizes = np.fromiter(map(len, rows), np.intp, len(rows))
    values = np.full((len(rows), sizes.max(initial=0)), np.nan)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        values[alike, :size] = [rows[n] for n in alike.tolist()]
    return values


def checked(values: Floats) -> Checked:
    """Closes the gap to 1 of each row of a choice, in place."""
    step, total, zeros = rounding_steps(values), values.sum(axis=1), (values == 0).sum(axis=1)
    roundable, gap = np.where(total < 1, values.shape[1], values.shape[1] - zeros), abs(total - 1)
    allowed = np.maximum(roundable * step / 2, validation.ARITHMETIC_SLACK) + validation.NOISE
    valid = (gap <= allowed) & (total > 0)
    if len(off := np.flatnonzero(valid & (gap > validation.TIE))):
        hidden = np.minimum(np.maximum(1 - total[off], 0), zeros[off] * step[off] / 2)
        each_zero, scale = hidden / np.maximum(zeros[off], 1), (1 - hidden) / total[off]
        values[off] = np.where(values[off] == 0, each_zero[:, None], values[off] * scale[:, None])
    return Checked(values, valid, step, gap > validation.NOISE)


def rounding_steps(values: Floats) -> Floats:
    def fit(cells: Floats, decimals: int) -> Bools:
        return np.asarray((abs(cells - cells.round(decimals)) <= 1e-11 * cells).all(axis=1))

    steps = np.zeros(len(values))
    rows = np.flatnonzero(fit(values[:, [0, -1]], validation.STEP_DECIMALS[-1]))
    for decimals in validation.STEP_DECIMALS:
        fits = fit(values[rows], decimals)
        steps[rows[fits]], rows = 10.0**-decimals, rows[~fits]
    return steps


def top(values: Floats) -> Ints:
    """Ties go to the earlier option."""
    return np.asarray((values.max(axis=1, keepdims=True) - values < validation.TIE).argmax(axis=1))


def rounded(confidence: Floats) -> tuple[Floats, Bools]:
    """With the rows that lie so near a half step that other arithmetic could round the other way.

    Their confidence must come from production's own code, or a tie with the threshold could break.
    """
    steps = confidence * 10**DECIMALS
    return confidence.round(DECIMALS), np.asarray(abs(steps % 1 - 0.5) < 0.002)


def as_returned(values: Floats, step: Floats) -> Floats:
    """With a 0 wherever the model gave one, though it took part of a shortfall."""
    return np.where(values <= ROUNDED_TO_ZERO * step[:, None], 0.0, values)


def scaled(values: Floats, step: Floats, scalings: Column[Scaling], *, multi: bool) -> Floats:
    """A multi's temperature acts on each label, as a choice between no and yes."""
    choices = np.stack([1 - values, values], -1) if multi else as_returned(values, step)[:, None]
    power = scalings.map(lambda each: 1 / each.temperature, 1.0)[:, None, None]
    zero = scalings.map(lambda each: each.zero, 0.0)[:, None, None]
    highest = np.fmax.reduce(choices, axis=-1, keepdims=True)
    weights = np.where(choices == 0, np.minimum(zero / highest, 1), choices / highest) ** power
    weights /= np.nansum(weights, axis=-1, keepdims=True).clip(min=1)
    return np.where(np.isnan(values), np.nan, weights[..., 1] if multi else weights[:, 0])


def sum_of_squares(values: Floats, *, multi: bool) -> Floats:
    if multi:
        return np.asarray(np.nanprod(values**2 + (1 - values) ** 2, axis=1))
    filled = np.nan_to_num(values) if np.isnan(values[:, -1]).any() else values
    return np.asarray(np.vecdot(filled, filled))


def chance_of_sets(values: Floats, marks: Bools, never_empty: Bools) -> Floats:
    """Of the labels that are marked in each row, and no others."""
    chance = np.asarray(np.nanprod(np.where(marks, values, 1 - values), axis=1))
    if never_empty.any():
        some, sizes = _chance_of_some(values[never_empty]), marks[never_empty].sum(axis=1)
        if_all_zero = (sizes == 1) / (~np.isnan(values[never_empty])).sum(axis=1)
        given_some = np.divide(chance[never_empty] * (sizes > 0), some, if_all_zero, where=some > 0)
        chance[never_empty] = np.minimum(given_some, 1)
    return chance


def sum_of_squares_given_some(values: Floats) -> Floats:
    """Over the subsets that have a label. It is built up by label, so that nothing cancels."""
    some = _chance_of_some(values)
    total, of_none = np.zeros(len(values)), np.ones(len(values))
    for yes in np.nan_to_num(values).T:
        first = yes / np.where(some > 0, some, 1)
        total = total * (yes**2 + (1 - yes) ** 2) + of_none * first**2
        of_none *= (1 - yes) ** 2
    return np.where(some > 0, total, 1 / (~np.isnan(values)).sum(axis=1))


def _chance_of_some(values: Floats) -> Floats:
    some = np.zeros(len(values))
    for yes in np.nan_to_num(values).T:
        some += yes * (1 - some)
    return some
