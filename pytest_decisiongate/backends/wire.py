"""The answer objects of System One, as servers, logs and some libraries give them."""

import math
from typing import Any

from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import redacted_excerpt
from pytest_decisiongate.core.validation import (
    are_probabilities,
    is_probability,
    noul_probabilities,
)

# Jev's `choice` can trail its top probability by one rounding step on a near tie.
_CHOICE_SLACK = 0.02


def read_answer(answer: Any, question: Question) -> Any:
    """One answer object's probabilities by key, or as a string the reason why it has none."""
    if problem := _problem(answer, question):
        return problem
    if question.type == "noul":
        return noul_probabilities(answer["noul"])
    probabilities = answer.get("probabilities")
    return probabilities if isinstance(probabilities, dict) else None


def _problem(answer: Any, question: Question) -> str | None:
    if not isinstance(answer, dict):
        return "invalid: the answer is not an object"
    kind = answer.get("type", question.type)
    if kind == "refusal":
        return "refused: the model declined this question"
    if kind != question.type:
        given = redacted_excerpt(repr(kind), 40)
        return f"invalid: a {question.type} got an answer of type {given}"
    if kind == "noul" and not is_probability(answer.get("noul")):
        return f"invalid: {redacted_excerpt(repr(answer.get('noul')), 40)} is not a probability"
    if kind == "choice" and _contradicts(answer.get("choice"), answer.get("probabilities")):
        # Production code acts on `choice`, so the probabilities would score a different model.
        return "invalid: `choice` is not the option with the top probability"
    return None


def _contradicts(choice: Any, probabilities: Any) -> bool:
    if not isinstance(choice, str) or not isinstance(probabilities, dict):
        return False
    if not probabilities or not are_probabilities(probabilities.values()):
        return False
    return bool(max(probabilities.values()) - probabilities.get(choice, -1) > _CHOICE_SLACK + 1e-9)


def billed(*holders: Any) -> float | None:
    """The cost that a reply, or a part of it, states: OpenRouter's way, or Vercel's."""
    paths = ("usage", "cost"), ("provider_metadata", "gateway", "cost")
    costs = (amount(member(holder, *path)) for path in paths for holder in holders)
    return next((cost for cost in costs if cost is not None), None)


def member(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def amount(value: Any) -> float | None:
    """A count or a cost, which some gateways send as a string."""
    try:
        amount = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if math.isfinite(amount) and amount >= 0 else None
