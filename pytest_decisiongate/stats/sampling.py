"""Draws rows in proportion to their weights, in one pass (Duffield, Lund and Thorup, 2007)."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from pytest_decisiongate.stats.resampling import Floats

T = TypeVar("T")


class Reservoir(Generic[T]):
    """It keeps the rows with the highest priority, which is a weight over a uniform number."""

    def __init__(self, most: int, rng: np.random.Generator) -> None:
        self.seen, self._most, self._rng = 0, most, rng
        self._rows: list[T] = []
        self._weights, self._priorities = np.empty(0), np.empty(0)

    def offer(self, weights: Floats, row_at: Callable[[int], T]) -> None:
        """Rows of weight 0 are passed over. `row_at` is called only for those that are kept."""
        places = np.flatnonzero(weights > 0)
        self.seen += len(places)
        priorities = weights[places] / (1 - self._rng.random(len(places)))
        priorities, held = np.append(self._priorities, priorities), len(self._rows)
        kept = np.argsort(-priorities, kind="stable")[: self._most + 1]
        self._rows = [self._rows[n] if n < held else row_at(int(places[n - held])) for n in kept]
        self._weights = np.append(self._weights, weights[places])[kept]
        self._priorities = priorities[kept]

    def drawn(self, size: int) -> list[tuple[T, float]]:
        """At most `size` rows, each with its chance of being among them."""
        if size >= self.seen:
            return [(row, 1.0) for row in self._rows]
        chances = np.minimum(self._weights[:size] / self._priorities[size], 1)
        # The number of rows is known, so the sample is made to stand for exactly that many.
        if (unsure := chances < 1).any():
            chances[unsure] *= (1 / chances[unsure]).sum() / (self.seen - (~unsure).sum())
        return list(zip(self._rows, chances.clip(max=1).tolist(), strict=False))
