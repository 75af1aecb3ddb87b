"""Calls into a backend, which may be anybody's code."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_decisiongate.core.abilities import Abilities
from pytest_decisiongate.core.backend import Backend, Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.foreign_code import awaited
from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.secrets import redact, users_traceback
from pytest_decisiongate.core.text import printable_lines


class BrokenBackend(Outage):
    """The backend's own code is at fault, and not the model behind it."""


def check_request(backend: Backend, request: Request) -> None:
    """Raises `Unsupported` if the backend says that it cannot take one of the questions."""
    if check := Abilities(backend).check:
        for name, question in request.questions.items():
            guarded(check, name, question)


def fitted_on(backend: Backend, examples: Sequence[Example]) -> Backend:
    fitted: Backend | None = guarded(backend.fit, examples)  # type: ignore[attr-defined]
    # One object refitted for each fold would answer some items after seeing them.
    if fitted is None or fitted is backend:
        raise BrokenBackend("the backend's fit(examples) must return a new, fitted backend.")
    return fitted


def timed_replies(backend: Backend, requests: Sequence[Request]) -> list[Reply]:
    guarded(Abilities(backend).load)
    started = time.perf_counter()
    returned = guarded(lambda: list(awaited(backend.answer(requests))))
    seconds = (time.perf_counter() - started) / len(requests)
    if len(returned) != len(requests):
        raise BrokenBackend(
            f"the backend returned {len(returned)} replies to {len(requests)} requests."
        )
    replies = [Reply(reply) if isinstance(reply, Mapping) else reply for reply in returned]
    if not all(isinstance(reply, Reply) for reply in replies):
        raise BrokenBackend(
            "the backend must return a Reply({question: {key: probability}}) a request."
        )
    return [replace(each, seconds=seconds) if each.seconds is None else each for each in replies]


def guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    """It may be async. Whatever it raises becomes an error of ours that is safe to print."""
    try:
        return awaited(function(*arguments))
    except (Exception, SystemExit) as error:
        failure = safe_to_print(error)
    raise failure from None


def safe_to_print(error: BaseException) -> DecisionGateError:
    for kind in (BrokenBackend, Outage, Unsupported, DecisionGateError):
        if isinstance(error, kind):
            return kind(printable_lines(redact(str(error))))
    return BrokenBackend(printable_lines(f"the backend raised {users_traceback(error)}"))
