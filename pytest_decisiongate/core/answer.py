"""A validated reply, and the kinds of reason for which a question goes unanswered."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.distribution import Distribution
from pytest_decisiongate.core.errors import suggest
from pytest_decisiongate.core.question import Label, Question
from pytest_decisiongate.core.secrets import redact, redact_recurring, redacted_version
from pytest_decisiongate.core.validation import InvalidProbabilities, read_distribution

LEFT_OUT = "(left out)"
TOO_LONG = "too long"
_KINDS = ("refused", "unreadable", "invalid", TOO_LONG, "raised", "timed out")
SERVER_SAYS_TOO_LONG = re.compile(
    r"max_tokens_exceeded|(?<!KeyError: ')context.(length|size|window)|too many (input )?tokens"
    r"|(?<!took )(?<!taking )too long"
    r"|maximum (model|input|prompt|sequence) length"
    r"|(input|prompt|state)\b.{0,40}\b(exceeds?|over|longer than)\b.*\b(tokens|characters)",
    re.IGNORECASE,
)
"""Servers have no common code for it. Nothing but a server's own error is read for its words."""


@dataclass(frozen=True)
class Answer:
    """The probabilities for one item, with who answered, tokens, seconds and cost."""

    questions: Mapping[str, Question] = field(repr=False)
    distributions: Mapping[str, Distribution] = field(repr=False)
    unanswered: Mapping[str, str]
    """The reason for each question that has no valid probabilities."""
    version: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    seconds: float | None
    raw: Mapping[str, Distribution] = field(repr=False)
    truncated: Mapping[str, Sequence[str]]
    dropped: Mapping[str, Sequence[str]]

    @classmethod
    def read(cls, reply: Reply, questions: Mapping[str, Question]) -> Self:
        """Its text is redacted here too, as the reply may be a recording's or an old store's."""
        distributions: dict[str, Distribution] = {}
        unanswered = {}
        for name, question in questions.items():
            if name in reply.unanswered:
                reason = redact(str(reply.unanswered[name]))
                unanswered[name] = reason if reply.ask_again else _with_its_kind(reason)
            elif name not in reply.probabilities:
                unanswered[name] = "invalid: the reply leaves this question out"
            elif isinstance(returned := reply.probabilities[name], Distribution):
                distributions[name] = returned
            else:
                try:
                    distributions[name] = read_distribution(returned, question)
                except InvalidProbabilities as error:
                    unanswered[name] = f"invalid: {error}"
        raw = {}
        for name in reply.raw.keys() & distributions.keys():
            with suppress(InvalidProbabilities):  # The raw arm then says that it is not available.
                raw[name] = read_distribution(reply.raw[name], questions[name])
        usage = reply.input_tokens, reply.output_tokens, reply.cost, reply.seconds
        unseen = _redacted_parts(reply.truncated), _redacted_parts(reply.dropped)
        version = reply.version and redacted_version(reply.version)
        return cls(questions, distributions, unanswered, version, *usage, raw, *unseen)

    def __bool__(self) -> bool:
        """Whether every question was answered, rightly or not."""
        return not self.unanswered

    @property
    def probabilities(self) -> dict[str, dict[str, float]]:
        """For each answered question, the probability of each label. A logged pick has none."""
        return {
            name: dict(zip(self.questions[name].labels, distribution.values, strict=True))
            for name, distribution in self.distributions.items()
            if distribution.values
        }

    def predicted(self, question: str) -> Label | None:
        """The likeliest label, a multi's selected labels, or None if the question is unanswered."""
        if question not in self.questions:
            raise KeyError(
                f"no question {question!r} was asked. {suggest(question, self.questions)}"
            )
        if question in self.unanswered:
            return None
        return self.distributions[question].predicted


def _redacted_parts(parts: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
    return {name: list(map(redact_recurring, each)) for name, each in parts.items()}


def kind_of(reason: str) -> str:
    """What is left of the reason for an unanswered decision where no text of the user's may go.

    Only a word of our own is kept, as a backend may begin its reason with anything.
    """
    return next((kind for kind in _KINDS if reason.startswith(kind)), LEFT_OUT)


def is_too_long(reason: str) -> bool:
    """Whether the model refused the input for its length. The rest of the reason has no say."""
    return kind_of(reason) == TOO_LONG


def _with_its_kind(reason: str) -> str:
    """A log, or a store of an earlier release, holds a server's error as a plain refusal."""
    error = re.match(r"refused: HTTP (400|413|422)\b.*", reason)
    if error and (error[1] == "413" or SERVER_SAYS_TOO_LONG.search(error[0])):
        return f"{TOO_LONG}: {reason.removeprefix('refused: ')}"
    return reason
