"""One model's answers on one condition, as far as the store has them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.secrets import redacted_version
from pytest_decisiongate.run.responder import Responder
from pytest_decisiongate.run.store import AnswerStore, Scope, decode, encode, redacted


class Answers:
    def __init__(self, store: AnswerStore, scope: Scope, responder: Responder) -> None:
        self.scope = scope
        self.reused: dict[str, float] = {}
        """When each answer that came from an earlier run was stored."""
        self._store = store
        self._responder = responder
        self._keys: dict[str, str] = {}
        self._loaded: dict[str, Answer] = {}

    def __getitem__(self, item: Item) -> Answer:
        return self._loaded[self.key(item)]

    def __contains__(self, item: Item) -> bool:
        return self.key(item) in self._loaded

    def key(self, item: Item) -> str:
        if item.id not in self._keys:
            self._keys[item.id] = self._responder.key(item)
        return self._keys[item.id]

    def distinct(self, items: Iterable[Item]) -> list[Item]:
        """One item for each distinct request."""
        return list({self.key(item): item for item in items}.values())

    def load(self, items: Iterable[Item]) -> list[Item]:
        """Read the items' answers, and return one item for each request that the store lacks."""
        missing = {key: item for item in items if (key := self.key(item)) not in self._loaded}
        if not missing:
            return []
        for key, stored in self._store.get(self.scope, list(missing)):
            if stored.reused:
                if stored.reply.ask_again and self.scope.mode == "reuse":
                    continue
                self.reused[key] = stored.stored_at
            item = missing.pop(key)
            self._loaded[key] = self._responder.answer(item, stored.reply)
        return list(missing.values())

    @property
    def reused_cost(self) -> float:
        """What the answers from earlier runs cost then."""
        return math.fsum(self._loaded[key].cost or 0 for key in self.reused)

    def reply(self, item: Item) -> Reply:
        """What the model returned for a loaded item, before validation."""
        ((_, stored),) = self._store.get(self.scope, [self.key(item)])
        return self._responder.read(item, stored.reply)

    def add(self, items: Sequence[Item], replies: Sequence[Reply]) -> None:
        """Store replies, and decode them again, so that a replayed answer cannot differ."""
        rows, stored = {}, {}
        for item, reply in zip(items, replies, strict=True):
            text, stored[item.id] = self._as_stored(item, reply)
            rows[self.key(item)] = reply.version and redacted_version(reply.version), text
        if self._store.put(self.scope, rows):
            for item in items:
                answer = self._responder.answer(item, stored[item.id])
                self._loaded.setdefault(self.key(item), answer)
        else:
            self.load(items)

    def finish(self) -> None:
        """Tell the store that this run got all that it wanted."""
        if self.scope.mode == "fresh":
            self._store.finish(self.scope)

    def _as_stored(self, item: Item, reply: Reply) -> tuple[str, Reply]:
        """Encoding comes first, since it is what turns an object of the model's into text."""
        decoded = decode(text := self._encoded(item, reply))
        clean = redacted(decoded, self._responder.questions(item))
        return text if clean is decoded else encode(clean), clean

    def _encoded(self, item: Item, reply: Reply) -> str:
        reasons = {name: str(why) for name, why in reply.unanswered.items()}
        try:
            return encode(replace(reply, unanswered=reasons))
        except (TypeError, ValueError, RecursionError) as error:
            return encode(self._responder.refusal(item, f"unreadable: {error}"))
