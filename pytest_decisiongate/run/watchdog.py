"""Says which item a call is stuck on, and where. It stops nothing: a model may just be slow."""

import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pytest_decisiongate.core.text import excerpt

PATIENCE = 30.0
"""In seconds."""
_OUR_PACKAGE = __name__.partition(".")[0]


@dataclass
class _Call:
    item: str
    started_at: float
    report: str | None = None


class Watchdog:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._calls: dict[int, _Call] = {}
        """By thread."""
        self._turn = threading.Lock()
        self._is_awake = False

    @contextmanager
    def watching(self, item: str) -> Iterator[None]:
        with self._turn:
            self._calls[threading.get_ident()] = _Call(item, time.monotonic())
            if not self._is_awake:
                self._is_awake = True
                threading.Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            with self._turn:
                del self._calls[threading.get_ident()]

    def _watch(self) -> None:
        while True:
            time.sleep(PATIENCE / 10)
            with self._turn:
                if not self._calls:
                    self._is_awake = False
                    return
                thread, call = next(iter(self._calls.items()))  # The oldest.
                if time.monotonic() - call.started_at > PATIENCE:
                    call.report = call.report or _report(call.item, thread)
                    self._tell(call.report)


def _report(item: str, thread: int) -> str:
    frames = list(traceback.walk_stack(sys._current_frames()[thread]))  # noqa: SLF001
    ours = [str(frame.f_globals.get("__name__")).startswith(_OUR_PACKAGE) for frame, _ in frames]
    theirs = traceback.StackSummary.extract(reversed(frames[: ours.index(True)]))
    return (
        f"item {excerpt(item)} has had no answer for over {PATIENCE:g} s. The call is at:\n"
        f"{''.join(theirs.format())}"
        "With timeout=SECONDS in its spec, a python: model leaves such an item unanswered."
    )
