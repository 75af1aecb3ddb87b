"""`--dg-max-cost`: what all the processes of a run have spent, and the stop at that sum."""

import math
import os
import threading
from collections.abc import Sequence

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.run.board import Board
from pytest_decisiongate.run.model import Model


class Budget:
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
            raise Outage(f"--dg-max-cost cannot hold, as {model.why_cost_is_unknown}")
        if (spent := sum(self._board.read("spent").values())) >= self._most:
            raise Outage(f"the run has spent ${spent:.4g}, and --dg-max-cost is ${self._most:g}.")

    def charge(self, model: Model, answers: Sequence[Answer]) -> None:
        with self._turn:
            if any(answer.cost is None and answer.distributions for answer in answers):
                self._unpriced.add(model.name)
            if cost := math.fsum(answer.cost or 0 for answer in answers):
                self.spent += cost
                if self._most is not None:
                    self._board.post("spent", str(os.getpid()), self.spent)
