"""Takes the secrets out of a reply before it is stored, and changes nothing that is scored."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import REDACTED, redact, redact_recurring, redacted_version


def redacted(reply: Reply, questions: Mapping[str, Question]) -> Reply:
    """For a reply that was decoded from JSON. One with no secret is returned itself."""
    changes: dict[str, Any] = {}
    for member in ("probabilities", "raw", "unanswered", "truncated", "dropped"):
        if given := getattr(reply, member):
            lists_parts = member in ("truncated", "dropped")
            clean = {
                _key(name, questions): list(map(redact_recurring, value))
                if lists_parts
                else _answer(name, value, questions.get(name))
                for name, value in given.items()
            }
            if clean != given:
                changes[member] = clean
    if reply.version and (version := redacted_version(reply.version)) != reply.version:
        changes["version"] = version
    return replace(reply, **changes) if changes else reply


def _answer(name: str, answer: Any, question: Question | None) -> Any:
    if question is None:
        return _value(name, answer)
    if not isinstance(answer, dict):
        return _value("", answer)
    offered = set(question.keys)
    if answer.keys() <= offered and set(map(type, answer.values())) <= {float, int}:
        return answer
    return {_key(key, offered): _value(key, value) for key, value in answer.items()}


def _key(key: str, asked: Collection[str]) -> str:
    """A label stays, even if a variable such as SORT_KEY happens to hold the same word."""
    return key if key in asked else redact(key)


def _value(key: str, value: Any) -> Any:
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
