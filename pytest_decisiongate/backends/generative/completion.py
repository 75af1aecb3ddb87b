"""One reply of `/chat/completions`. Members that scoring does not use may be missing or wrong."""

import json
from dataclasses import dataclass
from typing import Any, Self

from pytest_decisiongate.backends.generative.letters import FirstToken
from pytest_decisiongate.backends.http import Refused
from pytest_decisiongate.backends.http_errors import error_message
from pytest_decisiongate.backends.wire import amount
from pytest_decisiongate.core.secrets import redacted_version
from pytest_decisiongate.core.text import excerpt

# A smaller count may be only the part of a prompt that the server had not cached.
_SMALLEST_CONTEXT = 500
# Ordinary tokenizers need a token or more for each word.
_FEWEST_TOKENS_PER_WORD = 0.8


@dataclass(frozen=True)
class Completion:
    content: str
    finish_reason: Any
    declined: bool
    thought: bool
    first_token: FirstToken | None
    version: str | None
    input_tokens: int | None
    cached_tokens: int
    output_tokens: int | None
    cost: float | None
    seconds: float

    @classmethod
    def read(cls, text: str, seconds: float) -> Self:
        """Raises `Refused` if the server sent something else, as gateways do with a 200."""
        try:
            document = json.loads(text)
            choice = document["choices"][0]
            message = dict(choice["message"])
        except (ValueError, RecursionError, LookupError, TypeError):
            raise Refused(f"no choices in the reply: {error_message(text)}") from None
        if (finish_reason := choice.get("finish_reason")) == "error":
            raise Refused(f"the reply broke off: {error_message(json.dumps(choice.get('error')))}")
        usage, version = document.get("usage"), document.get("model")
        tokens_in, tokens_out = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
        if tokens_in is not None and tokens_out is not None:
            # Some servers bill thinking and count it in the total only.
            tokens_out = max(tokens_out, (_count(usage, "total_tokens") or 0) - tokens_in)
        return cls(
            content=_text(message.get("content")),
            finish_reason=finish_reason,
            declined=bool(message.get("refusal")) or finish_reason == "content_filter",
            thought=bool(
                message.get("reasoning_content")
                or message.get("reasoning")
                or _count(usage, "completion_tokens_details", "reasoning_tokens")
            ),
            first_token=FirstToken.of(choice.get("logprobs")),
            version=excerpt(redacted_version(version), 200) if isinstance(version, str) else None,
            input_tokens=tokens_in,
            cached_tokens=_count(usage, "prompt_tokens_details", "cached_tokens") or 0,
            output_tokens=tokens_out,
            cost=amount(usage.get("cost")) if isinstance(usage, dict) else None,
            seconds=seconds,
        )

    def saw_only_part_of(self, prompt: str) -> bool:
        """Whether the server counted far too few tokens to have read all of it."""
        seen = (self.input_tokens or 0) + self.cached_tokens
        return _SMALLEST_CONTEXT <= seen < _FEWEST_TOKENS_PER_WORD * len(prompt.split())


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
        return "".join(_text(part.get("text")) for part in parts)
    return content if isinstance(content, str) else ""


def _count(usage: Any, *path: str) -> int | None:
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    count = amount(usage)
    return None if count is None else round(count)
