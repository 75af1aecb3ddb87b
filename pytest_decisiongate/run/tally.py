"""Counts answers and their cost as they arrive, and posts that on the board."""

import math
import threading
import time
from collections.abc import Sequence

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.run.board import Board, Progress
from pytest_decisiongate.run.model import Model

_SECONDS_BETWEEN_POSTS = 0.5


class Tally:
    """One model's progress on one condition."""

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


class Budget:
    """`--dg-max-cost`: what all the processes of a run have spent, and the stop at that sum."""

    def __init__(self, board: Board, most: float | None) -> None:
        self._board, self._most = board, most
        self.spent = 0.0
        """By this process, in US dollars."""
        self._unpriced: set[str] = set()
        self._turn = threading.Lock()

    def require_room(self, model: Model) -> None:
        """Call this before each batch, so that only those in flight can pass the cap."""
        if self._most is None or model.is_free:
            return
        if model.name in self._unpriced:
            raise Outage(
                "its answers have no cost, so --dg-max-cost cannot hold. Give it a price or an "
                "hourly_rate, which is 0 if it is free."
            )
        if (spent := self._board.spent()) >= self._most:
            raise Outage(f"the run has spent ${spent:.4g}, and --dg-max-cost is ${self._most:g}.")

    def charge(self, model: Model, answers: Sequence[Answer]) -> None:
        with self._turn:
            if any(answer.cost is None and answer.distributions for answer in answers):
                self._unpriced.add(model.name)
            if cost := math.fsum(answer.cost or 0 for answer in answers):
                self.spent += cost
                if self._most is not None:
                    self._board.post_spent(self.spent)
