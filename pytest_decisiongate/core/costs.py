"""What a review and each kind of mistake cost, and so what acting on an answer is likely to cost.

A chance is a float in production, and an array with one for each row when a policy is fitted.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pytest_decisiongate.core.question import Label, members

Picks = Callable[[str], Any]
"""Whether the answer has a label."""


@dataclass(frozen=True)
class Costs:
    """A wrong answer costs the sum of its prices in `missed` and `wrong`, or else `mistake`."""

    review: float
    mistake: float
    missed: dict[str, float] = field(default_factory=dict)
    """By the label that was right, and was not given."""
    wrong: dict[str, float] = field(default_factory=dict)
    """By the label that was given, and was not right."""

    def __post_init__(self) -> None:
        if not all(0 <= price < math.inf for price in self._prices):
            raise ValueError("a cost is negative or not finite")

    @cached_property
    def worst(self) -> float:
        """Of one decision with one label."""
        priced = sum(max(each.values(), default=0) for each in (self.missed, self.wrong))
        return max(self.review, self.mistake, priced)

    def of_acting(self, given: Label, gold: Label | None) -> float:
        """No `gold` means out of scope, where any answer is wrong."""
        if given == gold:
            return 0
        ours, right = set(members(given)), set(members(gold))
        prices = [self.missed[each] for each in right - ours if each in self.missed]
        prices += [self.wrong[each] for each in ours - right if each in self.wrong]
        return math.fsum(prices) if prices else self.mistake

    def cheapest(
        self, labels: Iterable[str], chances: Mapping[str, Any], picks: Picks
    ) -> tuple[Any, Any]:
        """The place among `labels` of the one with the least expected cost, and that cost."""
        at_stake = sum(price * chances[label] for label, price in self.missed.items())
        unpriced = 1 - sum(chances[label] for label in self.missed)
        place, least = 0, 2 * self.worst + 1
        for number, label in enumerate(labels):
            chance = chances[label]
            cost = at_stake - self.missed.get(label, 0) * chance
            if label in self.wrong:
                cost += self.wrong[label] * (1 - chance)
            else:
                cost += self.mistake * (unpriced if label in self.missed else unpriced - chance)
            # A tie goes to the model's own pick, and then to the earlier label.
            saving = least - cost + 2 * self._tie * picks(label)
            is_better = saving > self._tie
            place, least = place + is_better * (number - place), least - is_better * saving
        return place, least

    def of_labels(self, chances: Mapping[str, Any], picks: Picks, confidence: Any) -> Any:
        """The expected cost of a multi's answer, whose labels are taken to be independent."""
        errors = [(price, chances[n] * (1 - picks(n))) for n, price in self.missed.items()]
        errors += [(price, (1 - chances[n]) * picks(n)) for n, price in self.wrong.items()]
        unpriced = math.prod(1 - chance for _, chance in errors) - confidence
        priced = sum(price * chance for price, chance in errors)
        return priced + self.mistake * unpriced * (unpriced > 0)

    def beats_review(self, expected: Any) -> Any:
        """A tie goes to the person."""
        return expected < self.review - 4 * self._tie

    @property
    def _prices(self) -> list[float]:
        return [self.review, self.mistake, *self.missed.values(), *self.wrong.values()]

    @cached_property
    def _tie(self) -> float:
        return 1e-10 * max(self._prices)
