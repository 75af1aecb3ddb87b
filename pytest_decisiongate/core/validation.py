"""From what a model returned to probabilities that can be scored."""

import math
from array import array
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pytest_decisiongate.core.distribution import DECIMALS, Distribution, Independent, NeverEmpty
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import redacted_excerpt

# Half-precision softmax output misses 1 by up to this much without any decimal rounding.
ARITHMETIC_SLACK = 0.005
# Gaps under this are single-precision noise, and are not counted as adjustments.
NOISE = 1e-6
TIE = 10**-DECIMALS
HAIR = 1e-3
"""A value this far under 0 or over 1 comes of rounding, or of smoothing that was added to it."""
STEP_DECIMALS = range(2, 7)
"""0.5 and 0.25 fit coarser steps by chance, so nothing coarser than two decimals is assumed."""


class InvalidProbabilities(ValueError):
    """The message says why the values are no answer to the question."""


def read_distribution(returned: Any, question: Question) -> Distribution:
    """Validate one question's probabilities. Only a gap that rounding explains is closed."""
    values = _values_in_order(returned, question.keys)
    step = _rounding_step(values)
    if question.type == "multi":
        return _independent([min(value, 1) for value in values], step, question)
    zeros = values.count(0.0)
    if zeros == len(values):
        raise InvalidProbabilities("every probability is 0")

    total = math.fsum(values)
    if not _is_one(total, len(values), zeros, step):
        raise InvalidProbabilities(f"the probabilities sum to {total:.3f}")

    if abs(total - 1) > TIE:
        hidden = min(max(1 - total, 0), zeros * step / 2)
        scale = (1 - hidden) / total
        values = [value * scale if value else hidden / zeros for value in values]
    top, labels = _top(values), question.labels
    confidence, adjusted = round(values[top], DECIMALS), abs(total - 1) > NOISE
    return Distribution(labels, array("d", values), labels[top], confidence, step, adjusted)


def sums_to_one(values: Sequence[float]) -> bool:
    """As nearly as rounding explains."""
    return _is_one(math.fsum(values), len(values), values.count(0.0), _rounding_step(values))


def _is_one(total: float, count: int, zeros: int, step: float) -> bool:
    # Any value may have been rounded down, but a zero cannot have been rounded up.
    roundable = count if total < 1 else count - zeros
    return abs(total - 1) <= max(roundable * step / 2, ARITHMETIC_SLACK) + NOISE


def is_probability(value: Any) -> bool:
    return isinstance(value, float | int) and type(value) is not bool and -HAIR <= value <= 1 + HAIR


def are_probabilities(values: Collection[Any]) -> bool:
    if not values or not set(map(type, values)) <= {float, int}:
        return all(map(is_probability, values))
    # The same test, several times quicker. NaN can hide from min and max, but not from the sum.
    return bool(min(values) >= -HAIR and max(values) <= 1 + HAIR and not math.isnan(sum(values)))


def noul_probabilities(yes: float) -> dict[str, float]:
    return {"false": max(round(1 - yes, 15), 0), "true": yes}


def _independent(values: list[float], step: float, question: Question) -> Independent:
    labels = question.labels
    chosen = [label for label, value in zip(labels, values, strict=True) if value >= 0.5 - TIE]
    if not chosen and question.if_none == "top":
        chosen = [labels[_top(values)]]
    kind = NeverEmpty if question.never_empty else Independent
    return kind(labels, array("d", values), (), 0, step).picking(tuple(sorted(chosen)))


def _top(values: Sequence[float]) -> int:
    """Ties go to the earlier option."""
    first = values.index(highest := max(values))
    if first and highest - max(values[:first]) < TIE:
        return next(n for n, value in enumerate(values) if highest - value < TIE)
    return first


def _values_in_order(returned: Any, keys: Sequence[str]) -> list[float]:
    if not isinstance(returned, (dict, Mapping)):
        raise InvalidProbabilities("expected a probability for each option")
    try:
        values = list(map(returned.__getitem__, keys))
    except KeyError as error:
        raise InvalidProbabilities(f"no probability for {_quoted(error.args[0])}") from None
    if len(returned) > len(keys):
        extra = next(key for key in returned if key not in keys)
        raise InvalidProbabilities(f"the option {_quoted(extra)} was not offered")
    if not are_probabilities(values):
        wrong = next(value for value in values if not is_probability(value))
        raise InvalidProbabilities(f"{_quoted(wrong)} is not a probability")
    return values if min(values) >= 0 else [max(value, 0) for value in values]


def _rounding_step(values: Sequence[float]) -> float:
    if not (_fits(values[0], 6) and _fits(values[-1], 6)):  # Most unrounded answers end here.
        return 0.0
    distinct = set(values)
    for decimals in STEP_DECIMALS:
        if all(_fits(value, decimals) for value in distinct):
            return 10.0**-decimals
    return 0.0


def _fits(value: float, decimals: int) -> bool:
    return abs(value - round(value, decimals)) <= 1e-11 * value


def _quoted(value: Any) -> str:
    return redacted_excerpt(repr(value), 40)
