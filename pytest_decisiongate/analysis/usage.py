"""Latency, tokens and cost."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pytest_decisiongate.analysis.measure import Undefined
from pytest_decisiongate.core.answer import Answer

USAGE: dict[str, tuple[str, Callable[[list[float]], float]]] = {
    "latency_p50": ("seconds", lambda seconds: float(np.median(seconds))),
    "latency_p95": ("seconds", lambda seconds: float(np.quantile(seconds, 0.95))),
    "input_tokens": ("input_tokens", lambda tokens: round(sum(tokens))),
    "output_tokens": ("output_tokens", lambda tokens: round(sum(tokens))),
    "cost": ("cost", math.fsum),
}
"""Each figure's member of an answer, and how the answers are combined."""


def usage(
    name: str, answers: Sequence[Answer], shares: Sequence[float] | None = None
) -> float | Undefined:
    """A total that lacks some answered requests would be too low, so it is undefined."""
    member, combine = USAGE[name]
    # A refusal may have been billed, but its time is no answer's latency.
    billed = member != "seconds"
    counted = [
        (getattr(answer, member), share if billed else 1)
        for answer, share in zip(answers, shares or [1] * len(answers), strict=True)
        if answer.distributions or (billed and getattr(answer, member))
    ]
    if not counted or any(value is None for value, _ in counted):
        return Undefined(name, "the model did not report it for every answer")
    return combine([value * share for value, share in counted])
