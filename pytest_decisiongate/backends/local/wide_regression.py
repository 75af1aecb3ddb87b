"""Multinomial logistic regression for many labels on many sparse features.

scikit-learn's solver keeps about 30 copies of the weights, which are features by labels. The best
weights are a sum of the training rows, so this one minimises the same loss over that sum's
coefficients, which are rows by labels, with conjugate gradients.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.special import softmax

_MOST_STEPS = 1000
_TOLERANCE = 1e-4
"""The fit ends when the gradient is this share of the first one."""
_MOST_ROWS_MULTIPLIED_OUT = 6000
"""Up to here, the rows' products with each other are kept. They take 144 MB."""
_AT_ONCE = 128
_SMALLEST_STEP = 1e-9


class WideRegression:
    """Has `classes_` and `predict_proba`, as a fitted `LogisticRegression(C=c)` has."""

    def __init__(self, features: Any, labels: Sequence[str], c: float) -> None:
        self.classes_, gold = np.unique(labels, return_inverse=True)
        rows = features.astype(np.float32)
        self._columns = rows.T.tocsr()
        self._coefficients, self._intercept = _solve(self._logits_of(rows), gold, c)

    def predict_proba(self, features: Any) -> Any:
        logits = [each @ self._coefficients for each in self._similarities(features)]
        return softmax(np.vstack(logits).astype(np.float64) + self._intercept, axis=1)

    def _similarities(self, features: Any) -> Iterator[Any]:
        """Each row's product with each training row, in blocks of rows."""
        for start in range(0, features.shape[0], _AT_ONCE):
            yield (features[start : start + _AT_ONCE].astype(np.float32) @ self._columns).toarray()

    def _logits_of(self, rows: Any) -> Callable[[Any], Any]:
        """From coefficients to the training rows' logits, without ever holding all the weights."""
        if rows.shape[0] <= _MOST_ROWS_MULTIPLIED_OUT:
            similarities = np.vstack(list(self._similarities(rows)))
            return lambda coefficients: similarities @ coefficients

        def by_blocks_of_labels(coefficients: Any) -> Any:
            blocks = np.array_split(coefficients, coefficients.shape[1] // _AT_ONCE + 1, axis=1)
            return np.hstack([rows @ (self._columns @ block) for block in blocks])

        return by_blocks_of_labels


def _solve(logits_of: Callable[[Any], Any], gold: Any, c: float) -> tuple[Any, Any]:
    """The coefficients and the intercept.

    The features are centred, which changes only the intercept and takes far fewer steps.
    """
    counts = np.bincount(gold).astype(np.float32)
    logits = np.tile(np.log(counts), (len(gold), 1))
    coefficients = np.zeros_like(logits)
    direction, movement = np.zeros_like(logits), np.zeros_like(logits)
    shift, step = np.zeros_like(counts), 1.0
    last: tuple[Any, Any, float] | None = None
    for _ in range(_MOST_STEPS):
        gradient = _errors(logits, gold)
        of_intercept = gradient.sum(0)
        gradient += coefficients / c - of_intercept / len(gold)
        effect = logits_of(gradient)
        effect -= effect.mean(0)
        size = _dot(gradient, effect) + _dot(of_intercept, of_intercept / counts)
        if last is None:
            enough, kept = size * _TOLERANCE**2, 0.0
        else:  # Polak and Ribiere's share of the last direction.
            kept = max(size - _dot(last[0], effect) - _dot(last[1], of_intercept / counts), 0)
            kept /= last[2]
        if size <= enough:
            break
        last = gradient, of_intercept, size
        for old, new in ((direction, gradient), (movement, effect), (shift, of_intercept / counts)):
            old *= kept
            old -= new
        del effect
        penalty = _dot(coefficients, movement) / c, _dot(direction, movement) / c
        change = movement + shift
        step = _best_step(logits, change, gold, penalty, step)
        if not step and not kept:  # Single precision can go no further.
            break
        coefficients += step * direction
        logits += step * change
    return coefficients, (logits - logits_of(coefficients)).mean(0, dtype=np.float64)


def _best_step(
    logits: Any, change: Any, gold: Any, penalty: tuple[float, float], guess: float
) -> float:
    """Where the loss stops falling. `penalty` is the slope and curvature of its L2 part."""

    @cache
    def slope(step: float) -> float:
        return _dot(_errors(logits + step * change, gold), change) + penalty[0] + step * penalty[1]

    low = high = max(guess, _SMALLEST_STEP)
    while slope(high) < 0:
        low, high = high, 2 * high
    while slope(low) >= 0:
        if low < _SMALLEST_STEP:
            return 0
        low, high = low / 2, low
    return low + (high - low) * slope(low) / (slope(low) - slope(high))


def _errors(logits: Any, gold: Any) -> Any:
    errors = softmax(logits, axis=1)
    errors[np.arange(len(gold)), gold] -= 1
    return errors


def _dot(first: Any, second: Any) -> float:
    return float(np.einsum("...i,...i", first, second).sum(dtype=np.float64))
