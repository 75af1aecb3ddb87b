"""Asks a model's server: retries passing faults, and tells a refused item from an outage."""

import random
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from pytest_decisiongate.backends.address import Address
from pytest_decisiongate.backends.http_errors import Fault, Meaning, fault_in
from pytest_decisiongate.backends.throttle import Throttle
from pytest_decisiongate.core.errors import Outage

if TYPE_CHECKING:
    from pytest_decisiongate.backends.connection import Connections

T = TypeVar("T")
STREAK = 8
"""So many refusals with no answer between them may not be their items' doing."""
_FIRST_WAIT, _LONGEST_WAIT, _FIRST_RATE_LIMIT_WAIT = 0.5, 5.0, 0.05


class Call(NamedTuple, Generic[T]):
    body: bytes | None
    read: Callable[[str, float], T]
    """Gets the text of a 200 and its seconds. Raises `Fault` if that is no answer."""
    url: str | None = None


class Endpoint:
    """One address. Any number of threads may post to it."""

    def __init__(
        self, address: Address, threads: int, timeout: float, retries: int, max_wait: float
    ) -> None:
        self._address, self._throttle = address, Throttle(threads)
        self._timeout, self._retries, self._max_wait = timeout, retries, max_wait
        self._connections: Connections | None = None
        self._opening, self._checking = threading.Lock(), threading.Lock()
        self._stopped, self._outage = threading.Event(), "the run was stopped."
        self._limited_since: float | None = None
        self._answered: dict[bytes | None, Call[Any]] = {}
        self._checked_wordings: set[str] = set()
        self._streak = 0

    def post(self, call: Call[T], probe: Call[Any], *, doubt: bool = False) -> T:
        """Raises `Fault` if this item is refused, and `Outage` if any would be.

        `probe` is a tiny request of the same form, which is used until a real one is answered.
        Until then, `doubt` has it sent after any refusal, since a setting may be the cause.
        """
        try:
            answer = self._with_retries(call, self._retries)
        except Fault as fault:
            self._require_others_to_work(probe, fault, doubt and probe.body not in self._answered)
            if not fault.may_pass:
                raise
            # The server may just have come back. It is the item only if it fails between answers.
            try:
                answer = self._send(call, self._retries + 1)
            except Fault as again:
                self._require_others_to_work(probe, again, doubt=True)
                raise
        self._answered[probe.body], self._streak, self._limited_since = call, 0, None
        return answer

    def attempt(self, call: Call[T]) -> T | None:
        """For a request that the run can do without."""
        with suppress(Fault, Outage):
            return self._with_retries(call, self._retries)
        return None

    def close(self) -> None:
        self._stopped.set()
        with self._opening:
            if self._connections:
                self._connections.close()

    def _require_others_to_work(self, probe: Call[Any], fault: Fault, doubt: bool) -> None:
        if fault.meaning is Meaning.OUTAGE:
            raise self._stop(f"answered {fault}", fault)
        with self._checking:
            self._streak += 1
            known, wording = self._answered.get(probe.body), re.sub(r"\S*\d\S*", "", str(fault))
            is_new = fault.meaning is Meaning.UNSURE and wording not in self._checked_wordings
            if not (doubt or fault.may_pass or is_new or self._streak >= STREAK):
                return
            try:
                self._with_retries(known or probe, 0 if fault.may_pass else self._retries)
            except Fault as again:
                if again.may_pass:
                    raise self._stop(f"keeps failing: {again}", again) from None
                which = "a request that it had answered" if known else "even a tiny request"
                raise self._stop(f"was sent {which}, and refused: {again}", again) from None
            self._answered[probe.body], self._streak = known or probe, 0
            self._checked_wordings.add(wording)

    def _with_retries(self, call: Call[T], most: int) -> T:
        for retries in range(most):
            try:
                return self._send(call, retries)
            except Fault as fault:
                if fault.meaning is not Meaning.TRANSIENT:
                    raise
                # A generator of its own leaves the seed of the user's tests alone.
                wait = min(_FIRST_WAIT * 2**retries, _LONGEST_WAIT) * random.Random().uniform(
                    0.75, 1
                )
                self._sleep(wait if fault.hint is None else fault.hint)
        return self._send(call, most)

    def _send(self, call: Call[T], retries: int) -> T:
        """Rate limits are waited out for as long as any request gets through now and then."""
        while True:
            connections = self._open()
            with self._throttle.slot():
                if self._stopped.is_set():
                    raise Outage(self._outage)
                url, headers = self._address.filled(call.url, retries)
                sent_at = time.monotonic()
                reply = connections.send(url, call.body, headers)
                if not (fault := fault_in(reply.status, reply.headers, reply.text)):
                    self._throttle.succeeded()
                    return call.read(self._address.without_key(reply.text), reply.seconds)
                if fault.hint and fault.hint > self._max_wait:
                    asked = f"answered {fault}, and asks us to wait {fault.hint:.0f} seconds"
                    raise self._stop(asked, Fault(Meaning.RATE_LIMIT, ""))
                if fault.meaning is not Meaning.RATE_LIMIT:
                    raise fault
                self._slow_down(sent_at, fault)
            retries += 1

    def _slow_down(self, sent_at: float, fault: Fault) -> None:
        since = self._limited_since = self._limited_since or sent_at
        if sent_at - since > self._max_wait:
            raise fault
        # Waiting as long as the limit has lasted doubles the wait each time. A hint replaces it,
        # but even a hint of 0 must not turn into a busy loop.
        wait = min(max(sent_at - since, _FIRST_RATE_LIMIT_WAIT), _LONGEST_WAIT)
        self._throttle.limited(sent_at, wait if fault.hint is None else max(fault.hint, wait / 10))

    def _open(self) -> "Connections":
        """On first use, since an offline run needs neither httpx nor certificates."""
        with self._opening:
            if self._stopped.is_set():
                raise Outage(self._outage)
            if self._connections is None:
                from pytest_decisiongate.backends.connection import Connections

                self._connections = Connections(self._address.url, self._timeout)
            return self._connections

    def _stop(self, what: str, fault: Fault) -> Outage:
        self._outage = f"{self._address.url} {what}. {fault.remedy(self._address.key_variables)}"
        self._stopped.set()
        return Outage(self._outage)

    def _sleep(self, seconds: float) -> None:
        self._stopped.wait(seconds)
