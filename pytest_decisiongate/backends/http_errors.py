"""What a failed HTTP reply means, across the error shapes of servers and gateways."""

import json
import math
import re
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from pytest_decisiongate.core.secrets import redacted_excerpt

_SPENT_CREDIT = re.compile(r"billing_error|credit_balance_exhausted|insufficient_quota")
_UNKNOWN_MODEL = re.compile(
    r"(unknown|invalid|unsupported|no such|not a valid) model"
    r"|\bmodel\b\W+(\S+ )?(is |was )?(not (found|served|loaded|supported)|does not exist)"
    r"|\bpinned to\b",
    re.IGNORECASE,
)


class Meaning(Enum):
    RATE_LIMIT = auto()
    TRANSIENT = auto()
    """Worth another try."""
    REFUSAL = auto()
    """This request will never be answered, but others may be."""
    BAD_KEY = auto()
    NO_CREDIT = auto()
    BAD_MODEL = auto()
    BAD_ADDRESS = auto()


def meaning(status: int, body: str) -> Meaning:
    if status == 402 or (status in (403, 429) and _SPENT_CREDIT.search(body)):
        return Meaning.NO_CREDIT
    if status == 429:
        return Meaning.RATE_LIMIT
    if status == 408 or (status >= 500 and status != 501):
        return Meaning.TRANSIENT
    if status == 403 and _is_web_page(body):
        # A firewall disliked this state's text. The key is fine.
        return Meaning.REFUSAL
    if status in (401, 403):
        return Meaning.BAD_KEY
    if _UNKNOWN_MODEL.search(error_message(body)):
        return Meaning.BAD_MODEL
    return Meaning.REFUSAL if status in (400, 413, 422) else Meaning.BAD_ADDRESS


def error_message(body: str) -> str:
    """The server's own words, on one line."""
    if _is_web_page(body):
        return "a web page, as a firewall or proxy sends"
    try:
        message = _message_in(json.loads(body))
    except (ValueError, RecursionError):
        message = None
    return redacted_excerpt(message or body, 300) or "no message"


def _message_in(error: Any) -> str | None:
    if isinstance(error, str):
        return error
    if isinstance(error, list):
        # A schema violation also has `input`, which would repeat the user's text.
        problems = [problem for problem in error if isinstance(problem, dict)]
        return "; ".join(filter(None, map(_problem_in, problems)))
    if not isinstance(error, dict):
        return None
    members = (error.get(name) for name in ("error", "message", "detail", "errors", "error_type"))
    message = next(filter(None, map(_message_in, members)), None)
    # A gateway's own message is generic, and the provider's lies beside it.
    metadata = error.get("metadata")
    cause = metadata.get("raw") if isinstance(metadata, dict) else None
    return f"{message}: {cause}" if message and cause else message


def _problem_in(problem: dict[str, Any]) -> str | None:
    if "msg" in problem:
        return f"{_dotted(problem.get('loc'))}: {problem['msg']}"
    return _message_in(problem)


def _dotted(location: Any) -> str:
    return ".".join(map(str, location)) if isinstance(location, list) else str(location)


def _is_web_page(body: str) -> bool:
    return body.lstrip().startswith("<")


def retry_hint(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait. A negative or unreadable hint is no hint."""
    readers: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readers:
        try:
            seconds = read()
        except (KeyError, ValueError, OverflowError):
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    return None
