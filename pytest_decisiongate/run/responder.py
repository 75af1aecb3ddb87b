"""Puts one condition's items to a backend, fitted first if it learns from examples."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Backend, Reply, Request
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.data.manifest import FrozenCondition
from pytest_decisiongate.run.bundling import bundled, unbundled
from pytest_decisiongate.run.calls import check_request, guarded, timed_replies
from pytest_decisiongate.run.fits import Fits
from pytest_decisiongate.run.model import Model


class Responder:
    def __init__(self, model: Model, condition: FrozenCondition, fits: Fits | None) -> None:
        """`fits` is None for a backend that does not learn."""
        self.backend, self._model = model.backend, model
        self._condition = condition
        self._fits = fits
        self._bundles = not getattr(self.backend, "multi_label", False)
        self._relabel = digest(to_json(condition.relabel), 8) if condition.relabel else ""

    def check(self, items: Sequence[Item]) -> None:
        """Raise `Unsupported` if the backend cannot take these items."""
        if hasattr(self.backend, "check"):
            for item in items:
                check_request(self.backend, self.request(item))
        if self._fits:
            self._fits.check()

    def key(self, item: Item) -> str:
        """Identifies an item's request, together with the rows that the backend learns from."""
        key = self.request(item).digest()
        if self._fits:
            key = digest(f"{key}:{self._fits.rows_behind(item)}{self._relabel}", 32)
        return f"{key}:again" if self._condition.repeat else key

    def ask(self, items: Sequence[Item]) -> list[Reply]:
        if self._condition.repeat and (forget := getattr(self.backend, "forget", None)):
            guarded(forget)
        by_fold: dict[int, list[Item]] = defaultdict(list)
        for item in items:
            by_fold[self._fits.fold(item) if self._fits else 0].append(item)
        replies: dict[str, Reply] = {}
        for fold, batch in by_fold.items():
            answered = timed_replies(self._backend_for(fold), list(map(self.request, batch)))
            replies |= zip((item.id for item in batch), answered, strict=True)
        return [replies[item.id] for item in items]

    def read(self, item: Item, reply: Reply) -> Reply:
        """A stored reply as an answer to the item's own questions, with its cost."""
        if self._condition.kind in ("cardinality", "hierarchy"):
            reply = reply.among_offered()
        reply = unbundled(reply, item.questions) if self._bundles else reply
        return reply.priced(getattr(self.backend, "price", None))

    def answer(self, item: Item, reply: Reply) -> Answer:
        return self._model.timed_cost(Answer.read(self.read(item, reply), item.questions))

    def prepare(self, item: Item) -> None:
        """Do all that asking for the item would do first, and empty the backend's own cache."""
        backend = self._backend_for(self._fits.fold(item) if self._fits else 0)
        for member, owner in (("load", backend), ("forget", self.backend)):
            guarded(getattr(owner, member, lambda: None))

    def refusal(self, item: Item, reason: str) -> Reply:
        return Reply.refusal(self.request(item), reason)

    def provenance(self) -> dict[str, Any]:
        return {
            "learns": self._fits is not None,
            "cross_fitted": bool(self._fits and self._fits.cross_fitted),
            "training_rows_left_out": self._fits.rows_left_out() if self._fits else 0,
        }

    def request(self, item: Item) -> Request:
        return bundled(item.request) if self._bundles else item.request

    def questions(self, item: Item) -> Mapping[str, Question]:
        """Those of its request, without the state, which may be costly to make."""
        return bundled(Request(None, item.questions)).questions if self._bundles else item.questions

    def _backend_for(self, fold: int) -> Backend:
        if self._fits is None:
            return self.backend
        return self._fits.backend(self.backend, fold, self._condition.relabel)
