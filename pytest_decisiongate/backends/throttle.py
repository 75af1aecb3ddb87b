"""Finds how many requests at once, and how many a second, a rate-limited server will take."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHARP_CUT, _MILD_CUT, _JUST_UNDER = 0.7, 0.9, 0.95
# The time that a rate takes to double, in pauses. One rate limit alone may have been chance.
_FIRST_DOUBLING, _DOUBLING = 2, 30
# A longer pause is the rest of a quota's period, and says little about the rate.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 1.0


class Limits:
    """What may be sent when. It has no clock or lock of its own.

    The requests in flight halve on a rate limit, and grow by one for each round of successes.
    That alone would send a burst after each pause, of which a server with a small bucket takes a
    few and answers the rest with another pause. So each stretch of sending that ends in a rate
    limit also sets a lower rate for the next one.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self.in_flight = float(most)
        self._limited_at = self._next_at = -math.inf
        self._rate = self._doubling = math.inf
        self._pause = 0.0
        # Of the current stretch: its start, the requests not turned away, and whether any waited.
        self._started_at, self._taken, self._was_paced = -math.inf, 0, False

    def wait(self, now: float) -> float:
        """The seconds until a request may go. If that is 0, it counts as sent."""
        if now < self._next_at:
            self._was_paced |= self._limited_at < self._started_at
            return self._next_at - now
        if self._limited_at >= self._started_at:
            # A server that took nothing would have taken nothing at any rate.
            if self._taken > 0:
                self._cut_rate()
            elif self._pause >= _LONGEST_PAUSE:  # Nor was it our rate that it objected to before.
                self._rate = math.inf
            self._started_at, self._taken, self._was_paced = now, 0, False
        self._taken += 1
        self._next_at = now + 1 / self._rate_at(now)
        return 0

    def succeeded(self) -> None:
        self.in_flight = min(self._most, self.in_flight + 1 / self.in_flight)

    def limited(self, now: float, sent_at: float, pause: float) -> None:
        pause = max(pause, _SHORTEST_PAUSE)
        self._next_at = max(self._next_at, now + pause)
        self._taken -= 1
        # Requests sent before the last rate limit say nothing of the new limits.
        if sent_at >= self._limited_at:
            self._limited_at, self._pause = now, min(pause, _LONGEST_PAUSE)
            # Where the pace was what held requests back, slow answers need every slot.
            if not (self._was_paced and self._taken > 0):
                self.in_flight = max(1.0, self.in_flight / 2)

    def _rate_at(self, now: float) -> float:
        """It stays near its cut value at first, and then runs away if it meets no limit."""
        return self._rate * (1 + ((now - self._started_at) / self._doubling) ** 3)

    def _cut_rate(self) -> None:
        reached, lasted = self._rate_at(self._limited_at), self._limited_at - self._started_at
        self._doubling = self._pause * (_FIRST_DOUBLING if reached == math.inf else _DOUBLING)
        if reached == math.inf:
            self._rate = self._most / self._pause
        elif lasted > self._pause:
            # The rate also runs away while little is sent. A cubic peaks at 4 times its mean.
            self._rate = min(reached, 4 * self._taken / lasted) * _MILD_CUT
        else:  # A server that counts in windows has just shown how many it takes in one.
            quota = (
                self._taken / self._pause if self._taken / self._pause > reached / 2 else math.inf
            )
            self._rate = min(reached * _SHARP_CUT, quota * _JUST_UNDER)


class Throttle:
    """Holds any number of threads to one set of `Limits`."""

    def __init__(self, most: int) -> None:
        self._limits = Limits(most)
        self._in_flight = 0
        self._changed = threading.Condition()
        self._first_in_line = threading.Lock()

    @contextmanager
    def slot(self) -> Iterator[None]:
        with self._first_in_line, self._changed:
            while True:
                self._changed.wait_for(lambda: self._in_flight + 1 <= self._limits.in_flight)
                if not (seconds := self._limits.wait(time.monotonic())):
                    break
                self._changed.wait(seconds)
            self._in_flight += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify()

    def succeeded(self) -> None:
        with self._changed:
            self._limits.succeeded()

    def limited(self, sent_at: float, pause: float) -> None:
        """Note a rate limit. Nothing more is sent for `pause` seconds."""
        with self._changed:
            self._limits.limited(time.monotonic(), sent_at, pause)
