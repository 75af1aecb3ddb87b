"""Keeps a user's text from being read as a tokenizer's own tokens, such as `[SEP]`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pytest_decisiongate.core.question import Question

_MARKUP = re.compile(r"<.+>|\[.+\]")


class ControlTokens:
    """Puts a `gap` after the first character of each, wherever a text spells one.

    A tokenizer's `split_special_tokens` is not enough: a SentencePiece vocabulary also has them as
    ordinary pieces, and libraries put their own markers through the same tokenizer.
    """

    def __init__(self, spellings: Iterable[str], gap: str = " ", flags: int = 0) -> None:
        rests = defaultdict(list)
        for spelling in sorted(set(spellings)):
            if len(spelling.strip()) > 1 and not spelling.isalnum():
                rests[re.escape(spelling[0])].append(re.escape(spelling[1:]))
        starts = (f"{first}(?={'|'.join(rest)})" for first, rest in rests.items())
        self._starts = re.compile("|".join(starts) or "(?!)", flags)
        self._gap = gap

    def in_text(self, text: str) -> str:
        return self._starts.sub(lambda first: first[0] + self._gap, text)

    def in_state(self, state: Any) -> Any:
        if isinstance(state, dict):
            return {self.in_state(key): self.in_state(value) for key, value in state.items()}
        if isinstance(state, list):
            return list(map(self.in_state, state))
        return self.in_text(state) if isinstance(state, str) else state

    def in_question(self, question: Question) -> Question:
        return replace(
            question,
            instructions=self.in_state(question.instructions),
            keys=tuple(map(self.in_text, question.keys)),
            descriptions=tuple(map(self.in_state, question.descriptions)),
        )


def spellings_in(tokenizer: Any, *, markup: bool = False) -> Iterator[str]:
    """Its special tokens. With `markup`, also added ones such as `<think>` and `<tool_call>`."""
    added = getattr(tokenizer, "added_tokens_decoder", None)
    if added is None:  # Static embeddings have a bare `tokenizers.Tokenizer`.
        added = tokenizer.get_added_tokens_decoder()
    for token in added.values():
        if token.special or (markup and _MARKUP.fullmatch(token.content)):
            yield token.content
    yield from getattr(tokenizer, "all_special_tokens", ())
