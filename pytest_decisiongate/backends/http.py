"""Posts JSON to a model's server, and tells a refused item from a passing fault from an outage."""

import logging
import os
import random
import threading
import time
from dataclasses import dataclass
from http import HTTPStatus

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from pytest_decisiongate.backends.connection import Connections, NoReply, Response, TooLarge
from pytest_decisiongate.backends.http_errors import Meaning, error_message, meaning, retry_hint
from pytest_decisiongate.backends.throttle import Throttle
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.secrets import redact, redacted_excerpt, without_secret

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 5.0
_FIRST_RATE_LIMIT_WAIT = 0.05
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    "User-Agent": "pytest-decisiongate",
}
# It logs the headers that it cannot parse, in which a proxy may repeat the key.
_WIRE_LOG = logging.getLogger("urllib3.connection")


class Refused(Exception):
    """The server works, and will not answer this request."""


class _Transient(Exception):
    def __init__(self, message: str, hint: float | None = None) -> None:
        super().__init__(message)
        self.hint = hint


class _RateLimited(Exception):
    pass


@dataclass(frozen=True)
class Patience:
    timeout: float
    """Seconds for one attempt."""
    retries: int
    max_wait: float
    """The longest that a rate limit or a server's hint may hold up all requests."""


class Endpoint:
    """One URL. Any number of threads may post to it."""

    def __init__(
        self,
        url: str,
        key_variable: str,
        concurrency: int,
        patience: Patience,
        headers: dict[str, str],
        probe: bytes,
    ) -> None:
        """`probe` is a request that any working server answers."""
        self.url = url
        self._key_variable = key_variable
        self._patience = patience
        self._headers = _HEADERS | headers
        self._throttle = Throttle(concurrency)
        self._connections = Connections(url, concurrency, patience.timeout)
        self._stopped = threading.Event()
        self._outage = "the run was stopped."
        self._limited_since: float | None = None
        self._known_good = probe
        _WIRE_LOG.addFilter(self._redact_record)

    def post(self, body: bytes) -> tuple[str, float]:
        """The text of the reply and the seconds that it took. Raises `Refused` or `Outage`."""
        try:
            return self._post(body)
        except Outage as outage:
            self._outage = str(outage)
            self._stopped.set()
            raise

    def close(self) -> None:
        _WIRE_LOG.removeFilter(self._redact_record)
        self._stopped.set()
        self._connections.close()

    def _post(self, body: bytes) -> tuple[str, float]:
        attempts = Retrying(
            retry=retry_if_exception_type(_Transient),
            stop=lambda state: state.attempt_number > self._patience.retries,
            wait=_wait_after_fault,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            for attempt in attempts:
                with attempt:
                    reply = self._within_rate_limit(body, attempt.retry_state.attempt_number - 1)
        except _Transient as fault:
            problem = str(fault)
        else:
            return reply
        return self._blame_item_or_server(body, problem)

    def _blame_item_or_server(self, body: bytes, fault: str) -> tuple[str, float]:
        """A fault is the item's only if it recurs between two answers to a known good request."""
        tries = self._patience.retries + 1
        if self._answers(known_good := self._known_good):
            try:
                return self._within_rate_limit(body, tries)
            except _Transient as again:
                fault = str(again)
            if self._answers(known_good):
                raise Refused(fault)
        raise Outage(
            f"{self.url} failed {tries} times in a row: {fault}. "
            "Check the address, and that the server is up."
        )

    def _answers(self, body: bytes) -> bool:
        try:
            self._within_rate_limit(body, 0)
        except (_Transient, Refused):
            return False
        return True

    def _within_rate_limit(self, body: bytes, retries: int) -> tuple[str, float]:
        """Rate limits are waited out for as long as any request gets through now and then."""
        while True:
            with self._throttle.slot():
                if self._stopped.is_set():
                    raise Outage(self._outage)
                try:
                    return self._attempt(body, retries)
                except _RateLimited:
                    retries += 1

    def _attempt(self, body: bytes, retries: int) -> tuple[str, float]:
        self._connections.open()
        sent_at = time.monotonic()
        status, headers, text = self._exchange(body, retries)
        if status == HTTPStatus.OK:
            self._throttle.succeeded()
            self._limited_since, self._known_good = None, body
            return text, time.monotonic() - sent_at

        problem = f"HTTP {status}: {error_message(text).rstrip('.')}"
        if request_id := headers.get("x-typesafe-request-id"):
            problem += f" (request {redacted_excerpt(without_secret(request_id, self._key()), 80)})"
        hint = retry_hint(headers)
        verdict = meaning(status, text)
        if verdict is Meaning.REFUSAL:
            raise Refused(problem)
        if verdict not in (Meaning.RATE_LIMIT, Meaning.TRANSIENT):
            raise Outage(f"{self.url} answered {problem}. {self._remedy(verdict)}")
        if hint and hint > self._patience.max_wait:
            raise Outage(
                f"{self.url} answered {problem}, and asks us to wait {hint:.0f} seconds. "
                "Try again then, or raise the model's max_wait."
            )
        if verdict is Meaning.TRANSIENT:
            raise _Transient(problem, hint)
        self._slow_down(sent_at, hint, problem)
        raise _RateLimited

    def _slow_down(self, sent_at: float, hint: float | None, problem: str) -> None:
        since = self._limited_since = self._limited_since or sent_at
        limited_for = sent_at - since
        if limited_for > self._patience.max_wait:
            raise Outage(
                f"{self.url} has answered {problem} for {limited_for:.0f} seconds. "
                "Try again later, or raise the model's max_wait."
            )
        # Waiting as long as the limit has lasted doubles the wait each time. A hint replaces it,
        # but even a hint of 0 must not turn into a busy loop.
        doubling = min(max(limited_for, _FIRST_RATE_LIMIT_WAIT), _LONGEST_WAIT)
        self._throttle.limited(sent_at, doubling if hint is None else max(hint, doubling / 10))

    def _exchange(self, body: bytes, retries: int) -> Response:
        headers = self._headers | ({"X-TypeSafe-Retry-Count": str(retries)} if retries else {})
        if self._key():
            headers["Authorization"] = f"Bearer {self._key()}"
        try:
            response = self._connections.post(body, headers)
        except TooLarge:
            raise Refused("the reply is over 16 MB, the limit") from None
        except NoReply as fault:
            raise _Transient(
                redacted_excerpt(without_secret(str(fault), self._key()), 200).rstrip(":. ")
            ) from None
        # Other secrets go when the text is quoted, since here they could be taken out of a label.
        return response._replace(text=without_secret(response.text, self._key()))

    def _key(self) -> str:
        """Read at each use and never kept, so that no object's repr or locals can show it."""
        key = os.environ.get(self._key_variable, "").strip()
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise Outage(
                f"{self._key_variable} holds spaces, control characters or non-ASCII characters. "
                "Set it to the key alone."
            )
        return key

    def _redact_record(self, record: logging.LogRecord) -> bool:
        key = os.environ.get(self._key_variable, "").strip()
        message = redact(without_secret(record.getMessage(), key))
        record.msg, record.args, record.exc_info = message, None, None
        return True

    def _remedy(self, verdict: Meaning) -> str:
        return {
            Meaning.BAD_KEY: f"Set {self._key_variable} to a valid key.",
            Meaning.NO_CREDIT: "Add credit to the account.",
            Meaning.BAD_MODEL: "Check the model's name, which follows the colon in its spec.",
            Meaning.BAD_ADDRESS: "Check the base URL, and that the server offers this route.",
        }[verdict]

    def _sleep(self, seconds: float) -> None:
        self._stopped.wait(seconds)


def _wait_after_fault(state: RetryCallState) -> float:
    fault = state.outcome.exception() if state.outcome else None
    if isinstance(fault, _Transient) and fault.hint is not None:
        return fault.hint
    wait: float = min(_FIRST_WAIT * 2 ** (state.attempt_number - 1), _LONGEST_WAIT)
    # A generator of its own leaves the seed of the user's tests alone.
    return wait * random.Random().uniform(0.75, 1)
