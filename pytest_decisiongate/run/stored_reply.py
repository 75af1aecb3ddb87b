"""A reply as the store keeps it: JSON with no secrets, whose first member is a checksum."""

import json
import zlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import REDACTED, redact, redact_recurring, redacted_version

_CHECKSUM = '{"checksum":"%08x",'
_CHECKSUM_START, _CHECKSUM_LENGTH = _CHECKSUM.partition("%")[0], len(_CHECKSUM % 0)


def encode(reply: Reply) -> str:
    """A reply as JSON. Values of any type are kept, for validation to accept or refuse."""
    return json.dumps(vars(reply), separators=(",", ":"), default=_plain)


def decode(text: str) -> Reply:
    try:
        members = from_json(text)
    except ValueError:  # It is three times as quick, but refuses deep nesting and broken Unicode.
        members = json.loads(text)
    return Reply(**members)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy and torch
        return value.tolist()
    return float(value) if hasattr(value, "__float__") else repr(value)


def with_checksum(text: str, row: tuple[str | None, ...]) -> str:
    """It also covers the `row`'s other columns, so a reply cannot pass for another request's."""
    return _CHECKSUM % zlib.crc32(f"{row!a}{text}".encode()) + text[1:]


def without_checksum(stored: str, row: tuple[str | None, ...]) -> str:
    """Raises `ValueError` if it does not match. A reply of format 1 has none."""
    if not stored.startswith(_CHECKSUM_START):
        return stored
    if with_checksum(text := "{" + stored[_CHECKSUM_LENGTH:], row) != stored:
        raise ValueError("wrong checksum")
    return text


def redacted(reply: Reply, questions: Mapping[str, Question]) -> Reply:
    """Takes the secrets out of a reply that was decoded from JSON, before it is stored.

    Nothing that is scored changes, and a reply with no secret is returned itself.
    """
    changes: dict[str, Any] = {}
    for member in ("probabilities", "raw", "unanswered", "truncated", "dropped"):
        if given := getattr(reply, member):
            lists_parts = member in ("truncated", "dropped")
            clean = {
                _redacted_key(name, questions): list(map(redact_recurring, value))
                if lists_parts
                else _redacted_answer(name, value, questions.get(name))
                for name, value in given.items()
            }
            if clean != given:
                changes[member] = clean
    if reply.version and (version := redacted_version(reply.version)) != reply.version:
        changes["version"] = version
    return replace(reply, **changes) if changes else reply


def _redacted_answer(name: str, answer: Any, question: Question | None) -> Any:
    if question is None:
        return _redacted_value(name, answer)
    if not isinstance(answer, dict):
        return _redacted_value("", answer)
    offered = set(question.keys)
    if answer.keys() <= offered and set(map(type, answer.values())) <= {float, int}:
        return answer
    return {
        _redacted_key(key, offered): _redacted_value(key, value) for key, value in answer.items()
    }


def _redacted_key(key: str, asked: Collection[str]) -> str:
    """A label stays, even if a variable such as SORT_KEY happens to hold the same word."""
    return key if key in asked else redact(key)


def _redacted_value(key: str, value: Any) -> Any:
    if not isinstance(value, str | list | dict):
        return value
    try:
        text = str(value)
    except RecursionError:
        return REDACTED
    if (clean := redact(text)) != text:
        return clean
    # A header's value is known only by its name.
    return REDACTED if key and redact(f"{key!r}: 'value'").endswith(f"{REDACTED}'") else value
