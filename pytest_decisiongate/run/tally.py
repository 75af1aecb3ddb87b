"""Counts one model's answers on one condition as they arrive, and posts that on the board."""

import threading
import time

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.run.board import Board, Progress

_SECONDS_BETWEEN_POSTS = 0.5


class Tally:
    def __init__(self, board: Board, title: str) -> None:
        self.title = title
        self._board, self._progress = board, Progress(title)
        self._posted_at = 0.0
        self._turn = threading.Lock()

    def expect(self, requests: int) -> None:
        with self._turn:
            self._progress.requests = requests
            self._post()

    def note_activity(self, activity: str) -> None:
        with self._turn:
            self._progress.activity = activity
            self._post()

    def count(self, item: Item, answer: Answer) -> None:
        golds = [(name, gold) for name, gold in item.gold.items() if gold is not None]
        with self._turn:
            progress = self._progress
            progress.activity = ""
            progress.answered += 1
            progress.decisions += len(golds)
            progress.right += sum(answer.predicted(name) == gold for name, gold in golds)
            is_due = time.monotonic() - self._posted_at > _SECONDS_BETWEEN_POSTS
            if is_due or progress.answered == 1 or progress.done:
                self._post()

    def _post(self) -> None:
        self._board.post(self._progress)
        self._posted_at = time.monotonic()
