"""`-m latency`: single requests, asked afresh and never stored."""

from collections.abc import Sequence
from itertools import cycle

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.run.budget import Budget
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.responder import Responder


class Stopwatch:
    """A timer calls `ready` and then times `ask`, again and again."""

    def __init__(
        self, model: Model, responder: Responder, items: Sequence[Item], budget: Budget
    ) -> None:
        responder.check(items)
        self._model, self._responder, self._budget = model, responder, budget
        self._items = cycle(items)
        self._item = items[0]
        self._reply: Reply | None = None
        self.answers: list[Answer] = []

    def ready(self) -> None:
        """Everything that is not the request: fitting, loading and the books."""
        self.settle()
        self._budget.require_room(self._model)
        self._item = next(self._items)
        self._responder.prepare(self._item)

    def ask(self) -> None:
        (self._reply,) = self._responder.ask([self._item])

    def settle(self) -> None:
        if self._reply:
            answer = self._model.answer(self._reply, self._item.questions)
            self._budget.charge(self._model, [answer])
            self.answers.append(answer)
            self._reply = None
