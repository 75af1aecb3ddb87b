"""Rate limits as servers keep them. Time is an argument, so that it can be simulated."""

import math
import threading
import time

from support.server import Response, first_option

RATE = 20


class TokenBucket:
    def __init__(self, burst):
        self._burst = self._tokens = burst
        self._filled_at = 0.0

    def __repr__(self):
        return f"bucket of {self._burst}"

    def wait(self, now):
        """0 if a request is let through at `now` seconds, or else the time until one would be."""
        self._tokens = min(self._burst, self._tokens + (now - self._filled_at) * RATE)
        self._filled_at = now
        if self._tokens < 1:
            return (1 - self._tokens) / RATE
        self._tokens -= 1
        return 0

    def capacity(self, seconds):
        """The most requests that could have got through."""
        return self._burst + RATE * seconds


class FixedWindow:
    def __init__(self):
        self._window = self._used = 0

    def __repr__(self):
        return "fixed window"

    def wait(self, now):
        if int(now) != self._window:
            self._window, self._used = int(now), 0
        if self._used == RATE:
            return self._window + 1 - now
        self._used += 1
        return 0

    def capacity(self, seconds):
        return RATE * (int(seconds) + 1)


class Limited:
    """A server's `respond`, behind a limit whose clock starts with the first request."""

    def __init__(self, limit, hints, seconds=0.0):
        self.answered, self.turned_away = [], 0
        self._limit, self._hints, self._seconds = limit, hints, seconds
        self._started = self._last = None
        self._turn = threading.Lock()

    def __call__(self, request):
        with self._turn:
            self._started = self._started or time.monotonic()
            now = time.monotonic() - self._started
            if wait := self._limit.wait(now):
                self.turned_away += 1
                headers = {"retry-after": str(math.ceil(wait))} if self._hints else {}
                return Response(429, {"detail": "Too many requests"}, headers)
            self.answered.append(request["state"])
            self._last = now
        time.sleep(self._seconds)
        return first_option(request)

    @property
    def share_used(self):
        return len(self.answered) / self._limit.capacity(self._last)
