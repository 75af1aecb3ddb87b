"""How far one model is on one condition, as it is posted on the board."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import listening
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.run.board import Board

PATIENCE = 30.0
"""The seconds after which a call is shown as stuck. It is not stopped: a model may just be slow."""
_SECONDS_BETWEEN_POSTS = 0.5


@dataclass
class Progress:
    project: str
    title: str
    requests: int
    answered: int = 0
    decisions: int = 0
    right: int = 0
    activity: str = ""
    """What the backend is doing instead of answering, such as training."""

    @property
    def done(self) -> bool:
        return self.answered >= self.requests


def progress_on(board: Board) -> list[Progress]:
    """Added up over the processes."""
    totals: dict[tuple[str, str], Progress] = {}
    with suppress(DecisionGateError):
        for part in (Progress(**each) for each in board.read("progress").values()):
            if (total := totals.setdefault((part.project, part.title), part)) is not part:
                total.answered += part.answered
                total.decisions += part.decisions
                total.right += part.right
                total.activity = total.activity or part.activity
    return list(totals.values())


class Tally:
    def __init__(self, board: Board, title: str, requests: int, *, may_hang: bool) -> None:
        self._board, self._progress = board, Progress(board.project, title, requests)
        self._turn = threading.RLock()
        self._calls: dict[int, tuple[Item, float]] = {}
        """By thread, the oldest first."""
        self._needs_watch = may_hang
        self._post()

    @contextmanager
    def asking(self, item: Item) -> Iterator[None]:
        with self._turn:
            self._calls[threading.get_ident()] = item, time.monotonic()
            if self._needs_watch:
                self._needs_watch = False
                threading.Thread(target=self._watch, daemon=True).start()
        try:
            with listening(self._post):
                yield
        finally:
            with self._turn:
                del self._calls[threading.get_ident()]

    def count(self, item: Item, answer: Answer) -> None:
        golds = [(name, gold) for name, gold in item.gold.items() if gold is not None]
        with self._turn:
            progress = self._progress
            progress.answered += 1
            progress.decisions += len(golds)
            progress.right += sum(answer.predicted(name) == gold for name, gold in golds)
            is_due = time.monotonic() - self._posted_at > _SECONDS_BETWEEN_POSTS
            if is_due or progress.answered == 1 or progress.done:
                self._post()

    def _post(self, activity: str = "") -> None:
        with self._turn, suppress(DecisionGateError):
            self._progress.activity, self._posted_at = activity, time.monotonic()
            name = f"{self._progress.title} {os.getpid()}"
            self._board.post("progress", name, vars(self._progress))

    def _watch(self) -> None:
        from pytest_decisiongate.core.foreign_code import place_of

        reports: dict[str, str] = {}
        while True:
            time.sleep(PATIENCE / 10)
            with self._turn:
                if not self._calls:
                    self._needs_watch = True
                    return
                thread, (item, started_at) = next(iter(self._calls.items()))
                if time.monotonic() - started_at > PATIENCE:
                    report = (
                        f"item {excerpt(item.id)} has had no answer for over {PATIENCE:g} s. "
                        f"The call is at:\n{place_of(thread)}With timeout=SECONDS in its spec, a "
                        "python: model leaves such an item unanswered."
                    )
                    self._post(reports.setdefault(item.id, report))
