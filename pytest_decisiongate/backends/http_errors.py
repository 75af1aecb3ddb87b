"""What a failed HTTP reply means, across the error shapes of servers and gateways."""

import json
import math
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from pytest_decisiongate.backends.wire import member
from pytest_decisiongate.core.answer import SERVER_SAYS_TOO_LONG, TOO_LONG
from pytest_decisiongate.core.secrets import redacted_excerpt

_SPENT_CREDIT = re.compile(r"billing_error|credit_balance_exhausted|insufficient_quota")
# Why a reply ended early through no doing of the model's, at OpenRouter, vLLM and DeepSeek.
_BROKE_OFF = ("error", "abort", "insufficient_system_resource")
_UNKNOWN_MODEL = (
    r"(unknown|invalid|unsupported|no such|not a valid) model"
    r"|\bmodel\b\W+(\S+ )?(is |was )?(not (found|served|loaded|supported)|does not exist)"
    r"|\bpinned to\b"
)
ANY_REMEDY = "Check base_url, the model's other settings and the account."
# By what the message mentions. The first match counts.
_REMEDIES = {
    r"^\w+ 402|credit|billing|quota|balance|budget|funds": "Add credit to the account.",
    _UNKNOWN_MODEL: "Check the model's name, which follows the colon in its spec.",
    r"^HTTP 401|^HTTP 403(?!: a web page)|api.?key": "Set {key} to a valid key.",
    r"^HTTP (3..|404|405|415|501)": "Check the base URL, and that the server offers this route.",
    r"": ANY_REMEDY,
}


class Meaning(Enum):
    RATE_LIMIT = auto()
    TRANSIENT = auto()
    TOO_LONG = auto()
    """For the model, which would say so again."""
    BLOCKED = auto()
    """This item did not get past a firewall, a gateway or a limit of ours."""
    UNSURE = auto()
    """The item, the settings or the account may be at fault."""
    OUTAGE = auto()


class Fault(Exception):
    """A request got no answer. `hint` is the seconds that the server asks us to wait."""

    def __init__(self, meaning: Meaning, message: str, hint: float | None = None) -> None:
        super().__init__(message)
        self.may_pass = meaning in (Meaning.RATE_LIMIT, Meaning.TRANSIENT)
        self.meaning, self.hint = meaning, hint if self.may_pass else None
        self.ask_again = meaning is not Meaning.TOO_LONG

    @property
    def reason(self) -> str:
        """Why the item is unanswered, beginning with the kind of reason that it is."""
        if str(self).startswith("unreadable"):
            return str(self)
        return f"{TOO_LONG if self.meaning is Meaning.TOO_LONG else 'refused'}: {self}"

    def remedy(self, key: str) -> str:
        if self.meaning is Meaning.RATE_LIMIT:
            return "Try again later, or raise the model's max_wait."
        if self.meaning is Meaning.TRANSIENT:
            return "Check the address, and that the server is up."
        fitting = (text for cue, text in _REMEDIES.items() if re.search(cue, str(self), re.I))
        return next(fitting).format(key=key)


def fault_in(status: int, headers: Mapping[str, str], body: str) -> Fault | None:
    lead = f"HTTP {status}"
    if status == 200:
        if not (error := _error_within(body)):
            return None
        # Any other code is between the gateway and its provider, and no fault of our address.
        code = str(member(error, "code"))
        status = int(code) if code in ("400", "402", "403", "413", "422", "429") else 502
        lead = (
            f"error {code} within HTTP 200"
            if re.fullmatch(r"\d{3}", code)
            else "an error within HTTP 200"
        )
        body = json.dumps(error)
    message, hint = error_message(body).rstrip("."), retry_hint(headers)
    meaning = _meaning(status, body, message, hint)
    if request_id := headers.get("x-typesafe-request-id"):
        message += f" (request {redacted_excerpt(request_id, 80)})"
    return Fault(meaning, f"{lead}: {message}", hint)


def _meaning(status: int, body: str, message: str, hint: float | None) -> Meaning:
    if status == 402:
        can_pass = hint is not None or "in_flight_budget" in body
        return Meaning.RATE_LIMIT if can_pass else Meaning.OUTAGE
    if status in (413, 429) and re.search("request too large for", message, re.I):
        return Meaning.BLOCKED  # It alone is over the account's tokens for a minute.
    if status == 429:
        return Meaning.OUTAGE if _SPENT_CREDIT.search(body) else Meaning.RATE_LIMIT
    # OpenAI's own client retries a 409, and Groq's 498 is for a lack of capacity.
    if status in (408, 409, 498) or (status >= 500 and status != 501):
        return Meaning.TRANSIENT
    if status in (403, 413) and _is_web_page(body):
        return Meaning.BLOCKED
    if status < 400 or status in (401, 404, 405, 415, 501):
        return Meaning.OUTAGE
    if status == 413 or SERVER_SAYS_TOO_LONG.search(message):
        return Meaning.TOO_LONG
    return Meaning.UNSURE


def _error_within(body: str) -> Any:
    """A gateway that has already sent its 200 puts a provider's fault in the body or the choice."""
    if not body.strip():  # It sends white space while it waits for the provider.
        return "the reply is empty"
    if any(f'"{word}"' in body for word in _BROKE_OFF):
        with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
            document = json.loads(body)
            choice = (document.get("choices") or [{}])[0]
            broke_off = choice.get("finish_reason") in _BROKE_OFF and "the reply broke off"
            said = (member(choice, "message", part) for part in ("content", "refusal"))
            has_answer = document.get("answers") or any(said)
            return choice.get("error") or (not has_answer and document.get("error")) or broke_off
    return None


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
        return "; ".join(filter(None, map(_message_in, error)))
    if not isinstance(error, dict):
        return None
    if "msg" in error:  # A schema violation. Its `input` would repeat the user's text.
        where = error.get("loc")
        return f"{'.'.join(map(str, where)) if isinstance(where, list) else where}: {error['msg']}"
    members = (
        error.get(name) for name in ("error", "message", "detail", "errors", "error_type", "code")
    )
    message = next(filter(None, map(_message_in, members)), None)
    # A gateway's own message is generic, and the provider's lies beside it.
    cause = member(error, "metadata", "raw")
    return f"{message}: {cause}" if message and cause else message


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
        with suppress(KeyError, ValueError, OverflowError):
            if 0 <= (seconds := read()) < math.inf:
                return seconds
    return None
