"""Puts one condition's items to a backend, fitted first if it learns from examples."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_decisiongate.core.abilities import Abilities
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.data.manifest import FrozenCondition
from pytest_decisiongate.run.calls import check_request, guarded, timed_replies
from pytest_decisiongate.run.fits import Fits
from pytest_decisiongate.run.model import Model


class Responder:
    def __init__(self, model: Model, condition: FrozenCondition, fits: Fits | None) -> None:
        """`fits` is None for a backend that does not learn."""
        self.model, self._condition, self._fits = model, condition, fits
        self._relabel = digest(to_json(condition.relabel), 8) if condition.relabel else ""

    def check(self, items: Sequence[Item]) -> None:
        """Raise `Unsupported` if the backend cannot take these items."""
        for item in items if self.model.abilities.check else ():
            check_request(self.model.backend, self.request(item))
        if self._fits:
            self._fits.check()

    def request(self, item: Item) -> Request:
        return self.model.as_sent(item.request)

    def questions(self, item: Item) -> Mapping[str, Question]:
        """Those of its request, without the state, which may be costly to make."""
        return self.model.as_sent(Request(None, item.questions)).questions

    def key(self, item: Item) -> str:
        """Identifies an item's request, together with the rows that the backend learns from."""
        key = self.request(item).digest()
        if self._fits:
            key = digest(f"{key}:{self._fits.rows_behind(item)}{self._relabel}", 32)
        return f"{key}:again" if self._condition.repeat else key

    def ask(self, items: Sequence[Item]) -> list[Reply]:
        if self._condition.repeat:
            guarded(self.model.abilities.forget)
        by_fold: dict[int, list[Item]] = defaultdict(list)
        for item in items:
            by_fold[self._fits.fold(item) if self._fits else 0].append(item)
        replies: dict[str, Reply] = {}
        for batch in by_fold.values():
            answered = timed_replies(self._backend_for(batch[0]), list(map(self.request, batch)))
            replies |= zip((item.id for item in batch), answered, strict=True)
        return [replies[item.id] for item in items]

    def read(self, item: Item, reply: Reply) -> Reply:
        """A stored reply as one to the item's own questions, with its cost."""
        return self.model.read(self._as_asked(reply), item.questions)

    def answer(self, item: Item, reply: Reply) -> Answer:
        return self.model.answer(self._as_asked(reply), item.questions)

    def prepare(self, item: Item) -> None:
        """Do all that asking for the item would do first, and empty the backend's own cache."""
        guarded(Abilities(self._backend_for(item)).load)
        guarded(self.model.abilities.forget)

    def provenance(self) -> dict[str, Any]:
        return {
            "learns": self._fits is not None,
            "cross_fitted": bool(self._fits and self._fits.cross_fitted),
            "training_rows_left_out": self._fits.rows_left_out() if self._fits else 0,
        }

    def _as_asked(self, reply: Reply) -> Reply:
        withholds_options = self._condition.kind in ("cardinality", "hierarchy")
        return reply.among_offered() if withholds_options else reply

    def _backend_for(self, item: Item) -> Any:
        if self._fits is None:
            return self.model.backend
        return self._fits.backend(self.model, self._fits.fold(item), self._condition.relabel)
