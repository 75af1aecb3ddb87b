"""The one rule for acting on an answer. Production applies it to one, and scoring to arrays."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from pytest_decisiongate.core.costs import Costs, Picks
from pytest_decisiongate.core.distribution import Distribution, Scaling
from pytest_decisiongate.core.question import Label, QuestionType, members
from pytest_decisiongate.core.validation import is_probability

NO_ANSWER = "no valid probabilities"
OUT_OF_SCOPE = "out of scope"
_Flags = TypeVar("_Flags")


def accepts(threshold: float | None, confidence: Any, has_label: _Flags) -> _Flags:
    """An unanswered decision has no label to act on, and nor has one that says "out of scope"."""
    return has_label & (confidence >= (math.inf if threshold is None else threshold))  # type: ignore[no-any-return]


def coarse(chance: Any) -> Any:
    """Rounded alike for a float and an array, and so far that last digits cannot cross a limit."""
    return (chance * 1e10 + 0.5) // 1 / 1e10


@dataclass(frozen=True)
class Guard:
    """Another answer is escalated if it leaves a label this `probability` or more.

    A rounded model often says exactly that, and then a higher `confidence` lets the answer pass.
    """

    probability: float
    confidence: float

    def clears(self, chance: Any, confidence: Any) -> Any:
        chance = coarse(chance)
        is_surer = (chance == self.probability) & (confidence > self.confidence)
        return (chance < self.probability) | is_surer


class Seen(NamedTuple):
    """What the rule needs to know of one answer, or of an array of them."""

    picks: Picks
    confidence: Any
    chances: Mapping[str, Any]
    expected_cost: Any


@dataclass(frozen=True, kw_only=True)
class ActingRule:
    type: QuestionType
    labels: list[str]
    reject: str | None
    """The label that means out of scope, and is never accepted."""
    if_none: Literal["empty", "top"] | None
    threshold: float | None
    """For the labels that have none of their own. None accepts nothing."""
    scaled: bool
    """Whether thresholds and guards apply after the temperature. Costs always do."""
    temperature: float
    zero: float
    cuts: dict[str, float] = field(default_factory=dict)
    """The probability from which each label of a multi is selected, if not 0.5."""
    costs: Costs | None = None
    guards: dict[str, Guard] = field(default_factory=dict)
    label_thresholds: dict[str, float | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        thresholds = self.threshold, *self.label_thresholds.values()
        guarded = (n for each in self.guards.values() for n in (each.probability, each.confidence))
        shares = [self.zero, *self.cuts.values(), *guarded, *(each or 0 for each in thresholds)]
        if not (self.temperature > 0 and all(map(is_probability, shares))):
            raise ValueError("a threshold, temperature or share is out of range")
        priced = [*self.costs.missed, *self.costs.wrong] if self.costs else []
        named = {*self.cuts, *self.guards, *self.label_thresholds, *priced}
        if not isinstance(self.labels, list) or not named <= set(self.labels):
            raise ValueError("it names a label that is not among its labels")

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling(self.temperature, self.zero)

    @cached_property
    def actions(self) -> list[str]:
        return [label for label in self.labels if label != self.reject]

    @property
    def thresholds(self) -> list[float]:
        return [n for n in (self.threshold, *self.label_thresholds.values()) if n is not None]

    @property
    def can_act(self) -> bool:
        return bool(self.thresholds)

    @property
    def needs_probabilities(self) -> bool:
        """Whether a pick with its confidence is too little to apply it to."""
        return bool(self.scaled or self.costs or self.guards or self.cuts)

    def hurdles(self, seen: Seen) -> Iterator[tuple[Any, str]]:
        """For each: whether the answer passes, and the reason to escalate it if it does not."""
        if self.costs:
            yield self.costs.beats_review(seen.expected_cost), "a review costs less"
        for label, guard in self.guards.items():
            is_clear = guard.clears(seen.chances[label], seen.confidence)
            yield seen.picks(label) | is_clear, f"may be {label}"
        has_own: Any = False
        for label, threshold in self.label_thresholds.items():
            has_own = has_own | (is_picked := seen.picks(label))
            yield accepts(threshold, seen.confidence, True) | (is_picked ^ True), _why(threshold)
        yield has_own | accepts(self.threshold, seen.confidence, True), _why(self.threshold)

    def judge(self, given: Distribution) -> tuple[Distribution, Distribution, str | None]:
        """The answer as it is judged and as it is calibrated, and any reason to escalate it."""
        if self.cuts:
            given = given.picking(self._selected(given))
        calibrated, expected = given.scaled(self.scaling), None
        if given.predicted == self.reject:
            return calibrated if self.scaled else given, calibrated, OUT_OF_SCOPE
        picks = members(given.predicted).__contains__
        if self.costs and self.type == "multi":
            expected = self.costs.of_labels(calibrated.by_label, picks, calibrated.confidence)
        elif self.costs:
            place, expected = self.costs.cheapest(self.actions, calibrated.by_label, picks)
            if not picks(label := self.actions[place]) and self.costs.beats_review(expected):
                given, calibrated, picks = (
                    given.picking(label),
                    calibrated.picking(label),
                    label.__eq__,
                )
        judged = calibrated if self.scaled else given
        seen = Seen(picks, judged.confidence, judged.by_label if self.guards else {}, expected)
        return judged, calibrated, next((why for ok, why in self.hurdles(seen) if not ok), None)

    def _selected(self, given: Distribution) -> Label:
        chances = given.by_label
        chosen = [label for label, cut in self.cuts.items() if coarse(chances[label]) >= cut]
        if not chosen and self.if_none == "top":
            return (max(self.labels, key=chances.__getitem__),)
        return tuple(sorted(chosen))


def _why(threshold: float | None) -> str:
    return "this answer is never acted on" if threshold is None else "low confidence"


@dataclass(frozen=True)
class Shortlist:
    """Which labels to show the person who gets an escalated decision."""

    least: float
    """Those with this probability or more. One that was returned as 0 never counts here."""
    near: dict[str, list[str]] = field(default_factory=dict)
    """Where that is not enough, as the right label is often rounded to 0: more for each pick."""

    def fits(self, labels: list[str]) -> bool:
        named = {label for pick, others in self.near.items() for label in (pick, *others)}
        return is_probability(self.least) and named <= set(labels)

    def of(self, given: Distribution) -> list[str]:
        """The likeliest first."""
        likely = [
            (-value, place, label)
            for place, (label, value) in enumerate(zip(given.labels, given.returned(), strict=True))
            if value and value >= self.least
        ]
        picked = members(given.predicted)
        near = (other for label in picked for other in self.near.get(label, ()))
        return list(dict.fromkeys([*(label for *_, label in sorted(likely)), *picked, *near]))
