"""Probabilities from the log-probabilities that a server gives for the first token of a reply."""

import math
import re
from dataclasses import dataclass
from typing import Any, Self

from pytest_decisiongate.backends.generative.outcome import Outcome, Unreadable
from pytest_decisiongate.backends.generative.prompts import LETTERS
from pytest_decisiongate.core.question import Question

_LETTER = re.compile(r"""\s*[(\[*"]*([A-Za-z])[)\].:*"]*\s*""")
# Some servers send pieces of the vocabulary, in which these stand for white space.
_PIECE_MARKS = str.maketrans("\u0120\u2581\u010a", "  \n")
# Servers write -100 or -9999 for a token that was masked.
_FLOOR = -100
# Single precision cannot show that less than this is left for the tokens outside the list.
_LEAST_LEFT = 1e-7
_ROUNDING = 0.02

Token = tuple[str, float]


@dataclass(frozen=True)
class FirstToken:
    listed: list[Token]
    """The likeliest tokens, with their probabilities."""
    sampled: list[Token]
    """The token that was drawn, if the list leaves it out."""

    @classmethod
    def of(cls, logprobs: Any) -> Self | None:
        """From the chat shape or the older one of completions. None if there is no list."""
        try:
            if "content" in logprobs:
                first = logprobs["content"][0]
                pairs = [(each["token"], each["logprob"]) for each in first["top_logprobs"]]
                drawn = first.get("token"), first.get("logprob")
            else:
                pairs = list(logprobs["top_logprobs"][0].items())
                drawn = logprobs["tokens"][0], logprobs["token_logprobs"][0]
        except (TypeError, LookupError, AttributeError):
            return None
        if not (listed := _tokens(pairs)):
            return None
        return cls(listed, [each for each in _tokens([drawn]) if each[0] not in dict(listed)])

    @property
    def likeliest(self) -> str:
        return max(self.listed + self.sampled, key=lambda token: token[1])[0]


def _tokens(pairs: list[tuple[Any, Any]]) -> list[Token]:
    return [
        (text.translate(_PIECE_MARKS), math.exp(min(logprob, 1)))
        for text, logprob in pairs
        if isinstance(text, str) and type(logprob) in (int, float) and logprob > _FLOOR
    ]


def read_letters(first: FirstToken, question: Question) -> Outcome:
    """Raises `Unreadable`."""
    tokens = first.listed + first.sampled
    total = math.fsum(chance for _, chance in tokens)
    if total > 1 + _ROUNDING:
        raise Unreadable("the server's logprobs add up to more than 1")
    keys = dict(zip(LETTERS, question.keys, strict=False))
    found: dict[str, float] = {}
    for text, chance in tokens:
        if (letter := _LETTER.fullmatch(text)) and (key := keys.get(letter[1].upper())) is not None:
            found[key] = found.get(key, 0) + chance
    if not found:
        raise Unreadable("no option's letter is among the likeliest first tokens")

    dropped = []
    if math.fsum(found.values()) < 0.5:
        dropped.append("over half the mass, on no letter")
    if absent := [key for key in question.keys if key not in found]:
        # An absent letter lies between 0 and the tighter of two bounds, and gets the midpoint.
        last = min(chance for _, chance in first.listed)
        found |= dict.fromkeys(absent, min(last, max(1 - total, _LEAST_LEFT) / len(absent)) / 2)
        dropped.append("an unlisted letter, estimated")
    held = math.fsum(found.values())
    return Outcome({key: found[key] / held for key in question.keys}, dropped=tuple(dropped))
