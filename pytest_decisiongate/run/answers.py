"""One model's answers on one condition, as far as the store has them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.run.responder import Responder
from pytest_decisiongate.run.store import AnswerStore, Scope
from pytest_decisiongate.run.stored_reply import decode, encode, redacted


class Answers:
    def __init__(
        self, store: AnswerStore, scope: Scope, responder: Responder, selected: Sequence[Item]
    ) -> None:
        self.scope, self.responder, self.selected = scope, responder, selected
        self.reused: dict[str, float] = {}
        """When each answer that came from an earlier run was stored."""
        self._store = store
        self._keys: dict[str, str] = {}
        self._loaded: dict[str, Answer] = {}
        # Item tests come one at a time, and a query for each would cost more than its answer.
        self._unread = selected if scope.mode != "fresh" else ()

    def __getitem__(self, item: Item) -> Answer:
        return self._loaded[self.key(item)]

    def __contains__(self, item: Item) -> bool:
        return self.key(item) in self._loaded

    def key(self, item: Item) -> str:
        if item.id not in self._keys:
            self._keys[item.id] = self.responder.key(item)
        return self._keys[item.id]

    def distinct(self, items: Iterable[Item]) -> list[Item]:
        """One item for each distinct request."""
        return list({self.key(item): item for item in items}.values())

    def load(self, items: Iterable[Item]) -> list[Item]:
        """Read the items' answers, and return one item for each request that the store lacks."""
        if unread := self._unread:
            self._unread = ()
            self.load(unread)
        missing = {key: item for item in items if (key := self.key(item)) not in self._loaded}
        for key, stored in self._store.get(self.scope, list(missing)):
            if stored.reused:
                if stored.reply.ask_again and self.scope.mode == "reuse":
                    continue
                self.reused[key] = stored.stored_at
            item = missing.pop(key)
            self._loaded[key] = self.responder.answer(item, stored.reply)
        return list(missing.values())

    def reply(self, item: Item) -> Reply:
        """What the model returned for a loaded item, before validation."""
        ((_, stored),) = self._store.get(self.scope, [self.key(item)])
        return self.responder.read(item, stored.reply)

    def add(self, items: Sequence[Item], replies: Sequence[Reply]) -> list[Answer]:
        """Store replies, and decode them again, so that a replayed answer cannot differ."""
        rows, stored = {}, []
        for item, reply in zip(items, replies, strict=True):
            text, reply = self._as_stored(item, reply)
            rows[self.key(item)] = reply.version, text
            stored.append(reply)
        if self._store.put(self.scope, rows):
            for item, reply in zip(items, stored, strict=True):
                answer = self.responder.answer(item, reply)
                self._loaded.setdefault(self.key(item), answer)
        else:
            self.load(items)
        return [self[item] for item in items]

    def finish(self) -> None:
        """Tell the store that this run got all that it wanted."""
        if self.scope.mode == "fresh":
            self._store.finish(self.scope)

    def provenance(self) -> dict[str, Any]:
        cost = math.fsum(self._loaded[key].cost or 0 for key in self.reused)
        oldest = min(self.reused.values(), default=None)
        reused = {"answers": len(self.reused), "cost": cost, "oldest": oldest}
        return {**self.responder.provenance(), "reused": reused if self.reused else None}

    def _as_stored(self, item: Item, reply: Reply) -> tuple[str, Reply]:
        """Encoding comes first, since it is what turns an object of the model's into text."""
        questions = self.responder.questions(item)
        reasons = {name: str(why) for name, why in reply.unanswered.items()}
        try:
            text = encode(replace(reply, unanswered=reasons) if reasons else reply)
        except (TypeError, ValueError, RecursionError) as error:
            text = encode(Reply(unanswered=dict.fromkeys(questions, f"unreadable: {error}")))
        clean = redacted(decoded := decode(text), questions)
        return text if clean is decoded else encode(clean), clean
