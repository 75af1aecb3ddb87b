"""One reply of `/chat/completions`. Members that scoring does not use may be missing or wrong."""

import json
from dataclasses import dataclass
from typing import Any, Self

from pytest_decisiongate.backends.generative.letters import FirstToken
from pytest_decisiongate.backends.http_errors import Fault, Meaning, error_message
from pytest_decisiongate.backends.wire import amount, billed, member
from pytest_decisiongate.core.secrets import redacted_version
from pytest_decisiongate.core.text import excerpt


@dataclass(frozen=True)
class Completion:
    content: str
    finish_reason: Any
    declined: bool
    filtered: bool
    """Whether the provider's content filter withheld the reply."""
    thought: bool
    first_token: FirstToken | None
    version: str | None
    input_tokens: int | None
    tokens_read: int
    """Of the prompt, with those from the server's cache."""
    output_tokens: int | None
    cost: float | None
    seconds: float

    @classmethod
    def read(cls, text: str, seconds: float) -> Self:
        """Raises `Fault` if the server sent something else, as gateways do with a 200."""
        try:
            document = json.loads(text)
            choice = document["choices"][0]
            message = dict(choice["message"])
        except (ValueError, RecursionError, LookupError, TypeError):
            problem = f"no choices in the reply: {error_message(text)}"
            raise Fault(Meaning.UNSURE, problem) from None
        finish_reason = choice.get("finish_reason")
        usage, version = document.get("usage"), document.get("model")
        tokens_in, tokens_out = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
        if tokens_in is not None and tokens_out is not None:
            # Some servers bill thinking and count it in the total only.
            tokens_out = max(tokens_out, (_count(usage, "total_tokens") or 0) - tokens_in)
        cached = _count(usage, "prompt_tokens_details", "cached_tokens") or 0
        return cls(
            content=_text(message.get("content")),
            finish_reason=finish_reason,
            declined=bool(message.get("refusal")),
            filtered=finish_reason == "content_filter" and not message.get("refusal"),
            thought=bool(
                message.get("reasoning_content")
                or message.get("reasoning")
                or _count(usage, "completion_tokens_details", "reasoning_tokens")
            ),
            first_token=FirstToken.of(choice.get("logprobs")),
            version=excerpt(redacted_version(version), 200) if isinstance(version, str) else None,
            input_tokens=tokens_in,
            # Most servers count cached tokens among the prompt's, and some beside them.
            tokens_read=(tokens_in or 0) + (cached if cached > (tokens_in or 0) else 0),
            output_tokens=tokens_out,
            cost=billed(document, message),
            seconds=seconds,
        )


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
        return "".join(_text(part.get("text")) for part in parts)
    return content if isinstance(content, str) else ""


def _count(usage: Any, *path: str) -> int | None:
    count = amount(member(usage, *path))
    return None if count is None else round(count)
