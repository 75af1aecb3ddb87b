"""The interface between the plugin and any model."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import digest, to_json

NOT_OFFERED = "invalid: its likeliest label is not an option"
"""Begins the reason of a classifier that also gives probabilities over the options alone."""
_LISTENER: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


@dataclass(frozen=True)
class Request:
    """What a model gets to see of an item. It holds no gold label, id or cluster.

    `state` is the input, as text or as JSON's values, and `questions` has each question by name.
    """

    state: Any
    questions: Mapping[str, Question]

    def wire_questions(self) -> dict[str, dict[str, Any]]:
        """The questions as System One spells them."""
        return {name: question.wire() for name, question in self.questions.items()}

    def digest(self) -> str:
        """Identifies the whole request, the order of questions and options included."""
        asked = "".join(question.frozen for question in self.questions.values())
        return digest(to_json([self.state, list(self.questions)]) + asked, 32)


@dataclass(frozen=True)
class Reply:
    """What a model returned for one request. It is stored as it is, and validated when read.

    Parameters
    ----------
    probabilities : dict
        For each question, a probability for every key that was offered.
    unanswered : dict
        For each question that the model did not answer, the reason. Begin it with "too long"
        if the input is past the model's limit.
    version : str, optional
        The version of the model that answered.
    input_tokens, output_tokens, cost : number, optional
        What the request took. The cost is in US dollars.
    seconds : float, optional
        Default: the request's share of its batch's time.
    raw : dict
        The probabilities at temperature 1, where no one `served_temperature` would recover them.
    truncated, dropped : dict
        For each question, what the model saw only in part, and what could not be passed on at
        all: a list of "state", "instructions" or "options".
    ask_again : bool
        Whether a question is unanswered through a fault of a gateway or provider, and not by the
        model's own word. It counts as unanswered in this run, and `reuse` does not replay it.
    """

    probabilities: Mapping[str, Any] = field(default_factory=dict)
    unanswered: Mapping[str, str] = field(default_factory=dict)
    version: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    raw: Mapping[str, Any] = field(default_factory=dict)
    truncated: Mapping[str, Sequence[str]] = field(default_factory=dict)
    dropped: Mapping[str, Sequence[str]] = field(default_factory=dict)
    ask_again: bool = False

    def __post_init__(self) -> None:
        by_question = self.probabilities, self.unanswered, self.raw, self.truncated, self.dropped
        if not all(type(each) is dict or isinstance(each, Mapping) for each in by_question):
            raise TypeError(
                "a Reply's probabilities, unanswered, raw, truncated and dropped are dicts keyed "
                "by question"
            )
        if not all(map(is_list_of_parts, (*self.truncated.values(), *self.dropped.values()))):
            raise TypeError('a Reply\'s truncated and dropped hold lists, as in {"q": ["state"]}')
        if not isinstance(self.version, str | None):
            raise TypeError("a Reply's version is a string")
        for amount in (self.input_tokens, self.output_tokens, self.cost, self.seconds):
            if amount is not None and not 0 <= amount < math.inf:
                raise ValueError("a Reply's tokens, cost and seconds are finite and not negative")

    def priced(self, price: float | None) -> "Reply":
        """With a cost, if it has none, at `price` US dollars for a million input tokens."""
        if self.cost is not None or price is None or self.input_tokens is None:
            return self
        return replace(self, cost=self.input_tokens * price / 1e6)

    def among_offered(self) -> "Reply":
        """For a condition that withholds options on purpose: a withheld pick is no fault there."""
        reasons = self.unanswered.items()
        kept = {name: why for name, why in reasons if not why.startswith(NOT_OFFERED)}
        return self if len(kept) == len(reasons) else replace(self, unanswered=kept)

    @classmethod
    def refusal(cls, request: Request, reason: str, *, ask_again: bool = False) -> "Reply":
        """A reply that answers none of the questions of a `request`, for this `reason`.

        Pass `ask_again` if the refusal is not the model's own, so that it is never reused.
        """
        return cls(unanswered=dict.fromkeys(request.questions, reason), ask_again=ask_again)


def is_list_of_parts(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(part, str) for part in value)


class Backend(Protocol):
    """Gets probabilities from a model. docs/adapters.md lists the optional members."""

    def answer(self, requests: Sequence[Request]) -> Sequence[Reply]:
        """A reply for each of the `requests`, in order. Raises `Outage` if it cannot answer."""


def announce(activity: str) -> None:
    """Lets slow work deep in a backend, such as training, say how far it is."""
    if listener := _LISTENER.get():
        listener(activity)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)
