"""Notices that a server has cut a prompt in silence, since its count of tokens stops growing."""

import threading
import uuid
from collections.abc import Callable

from pytest_decisiongate.core.tokens import tokens_in

_SMALLEST_CONTEXT = 500
# Tokens may merge where a cut joins two ends.
_SLACK = 2
# Ordinary tokenizers need a token or more for each word.
_FEWEST_TOKENS_PER_WORD = 0.8


class CutDetector:
    """Sends a long prompt again at twice its length. If the count does not grow, that is the cap.

    If it does, shorter prompts need no such request, so their number is the logarithm of the
    longest prompt. No tokenizer is assumed: two counts of the same text are compared.
    """

    def __init__(self) -> None:
        self._cap: int | None = None
        # The most that the server has counted, and our own measure of the most that it was sent.
        self._most_counted, self._most_sent = 0, 0.0
        self._measuring = threading.Lock()

    def was_cut(self, prompt: str, counted: int, count: Callable[[str], int | None]) -> bool:
        """`count` asks the server another prompt, and gives its tokens, or None if refused."""
        # A count above the bytes is of something else, such as a gateway's own instructions.
        if not _SMALLEST_CONTEXT <= counted <= len(prompt.encode()):
            return False
        size = tokens_in(prompt)
        with self._measuring:
            is_covered = counted + _SLACK < self._most_counted and size <= self._most_sent
            if self._cap is None and not is_covered:
                # A new opening keeps it out of the prompt cache, which some servers do not count.
                longer = count(f"{uuid.uuid4().hex}\n{prompt}\n{prompt}") or 2 * counted
                if longer <= counted + _SLACK:
                    self._cap = longer
                self._most_counted = max(self._most_counted, longer)
                self._most_sent = max(self._most_sent, 2 * size)
            if self._cap is not None and abs(counted - self._cap) <= _SLACK:
                return True
            # A server that cuts whole passages has no exact cap.
            is_near_the_most = 1.5 * counted > self._most_counted
        return is_near_the_most and counted < _FEWEST_TOKENS_PER_WORD * len(prompt.split())
