"""One question's answer, once it is known to be valid. Its forms share one interface."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from pytest_decisiongate.core.question import Label

DECIMALS = 12
"""Values that differ only past this many decimals are ties, as 0.8 and 0.7999999999999998 are."""
ROUNDED_TO_ZERO = 0.51
"""A value of up to this many rounding steps was returned as 0."""


@dataclass(frozen=True)
class Scaling:
    """A temperature. Evaluation and production apply it by the same code, so their ties agree."""

    temperature: float = 1.0
    zero: float = 0.0
    """The probability that a returned 0 stands for."""

    def of(self, values: Sequence[float]) -> list[float]:
        power, top = 1 / self.temperature, max(values)
        of_zero = min(self.zero / top, 1) ** power
        weights = [(value / top) ** power if value else of_zero for value in values]
        total = math.fsum(weights)
        return [weight / total for weight in weights]


@dataclass(frozen=True)
class Distribution:
    """Probabilities that sum to 1."""

    labels: Sequence[str] = field(repr=False)
    values: Sequence[float] = field(repr=False)
    predicted: Label
    confidence: float
    """The probability of what is predicted."""
    step: float = 0.0
    """The rounding step that the model's values fit, or 0 if they are not rounded."""
    adjusted: bool = False
    """Whether the model's values missed a sum of 1."""

    @property
    def by_label(self) -> dict[str, float]:
        return dict(zip(self.labels, self.values, strict=True))

    def probability_of(self, label: Label) -> float:
        return self._probability(self.values, label)

    def picking(self, label: Label) -> Self:
        """With this label as the prediction, though it may not be the likeliest."""
        confidence = round(self.probability_of(label), DECIMALS)
        return replace(self, predicted=label, confidence=confidence)

    def scaled(self, scaling: Scaling) -> Self:
        if scaling.temperature == 1 and not scaling.zero:
            return self
        values = self._scaled_values(scaling)
        confidence = round(self._probability(values, self.predicted), DECIMALS)
        stored = array("d", values)
        return type(self)(self.labels, stored, self.predicted, confidence, 0.0, self.adjusted)

    def _probability(self, values: Sequence[float], label: Label) -> float:
        return values[self.labels.index(label)]

    def _scaled_values(self, scaling: Scaling) -> list[float]:
        return scaling.of(self.returned())

    def returned(self) -> Sequence[float]:
        """The values with a 0 wherever the model gave one, though it took part of a shortfall."""
        least = ROUNDED_TO_ZERO * self.step
        return [value if value > least else 0.0 for value in self.values] if least else self.values


@dataclass(frozen=True)
class Independent(Distribution):
    """A probability for each label of a multi. It is scored as a choice among all the subsets."""

    def _probability(self, values: Sequence[float], label: Label) -> float:
        chosen = set(label)
        pairs = zip(self.labels, values, strict=True)
        return math.prod(value if name in chosen else 1 - value for name, value in pairs)

    def _scaled_values(self, scaling: Scaling) -> list[float]:
        return [scaling.of([1 - value, value])[1] for value in self.values]


@dataclass(frozen=True)
class NeverEmpty(Independent):
    """A multi that is known to have a label. It is a choice among the subsets that have one."""

    def _probability(self, values: Sequence[float], label: Label) -> float:
        some = 0.0
        for value in values:  # 1 minus the chance of none would lose the digits of small values.
            some += value * (1 - some)
        if not some:  # As if each label had the same, tiny chance.
            return (len(label) == 1) / len(values)
        return min(super()._probability(values, label) / some, 1.0) if label else 0.0


@dataclass(frozen=True)
class Pick(Distribution):
    """A logged label with its confidence, which is NaN if none was logged, and nothing else."""

    rejects: bool = False
    """Whether the label is the suite's word for out of scope."""

    def scaled(self, scaling: Scaling) -> Self:
        return self
