"""A cascade's answers. Each stage is asked and stored as if it ran alone, so none is paid twice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from pytest_decisiongate.backends.cascade import Cascade
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.source import Source


class Escalation:
    def __init__(
        self,
        model: Model,
        selected: Sequence[Item],
        stage: Callable[[int, Sequence[Item]], Source],
    ) -> None:
        """`stage` makes the source of stage 0 or 1, for the items that it will be asked."""
        self.model, self.selected = model, selected
        self._rule: Cascade = model.backend
        self._stage = stage
        stage(1, [])  # If it cannot take the suite, that must be known before the first is paid.
        self._first = stage(0, selected)
        self._merged: dict[str, Answer] = {}

    def wait_for(self, items: Sequence[Item]) -> list[Answer]:
        new = [item for item in items if item.id not in self._merged]
        firsts = self._first.wait_for(new)
        doubted = self._doubted(new, firsts)
        answers = self._second.wait_for(doubted) if doubted else []
        seconds = {item.id: (item, answer) for item, answer in zip(doubted, answers, strict=True)}
        for item, first in zip(new, firsts, strict=True):
            self._merged[item.id] = (
                _merged(first, *seconds[item.id]) if item.id in seconds else first
            )
        return [self._merged[item.id] for item in items]

    def has_selected(self) -> bool:
        return self._first.has_selected() and self._second.has_selected()

    def provenance(self) -> dict[str, Any]:
        """Of the second stage, which is the one that costs, unless only the first has it."""
        asked = sum(len(item.questions) for item in self._second.selected)
        share = asked / sum(len(item.questions) for item in self.selected)
        first, second = self._first.provenance(), self._second.provenance()
        found = first | {name: value for name, value in second.items() if value}
        return found | {"learns": False, "escalated": share}

    @cached_property
    def _second(self) -> Source:
        """It works ahead through all that the first stage doubts, which must be known by then."""
        return self._stage(1, self._doubted(self.selected, self._first.wait_for(self.selected)))

    def _doubted(self, items: Sequence[Item], answers: Sequence[Answer]) -> list[Item]:
        doubted = []
        for item, answer in zip(items, answers, strict=True):
            sure = {
                q for q, d in answer.distributions.items() if d.confidence >= self._rule.threshold
            }
            if len(sure) == len(item.questions):
                continue
            names = [q for q in item.questions if q not in sure or self._rule.per == "request"]
            questions, gold = ({q: of[q] for q in names} for of in (item.questions, item.gold))
            doubted.append(replace(item, questions=questions, gold=gold))  # type: ignore[arg-type]
        return doubted


def _merged(first: Answer, doubted: Item, second: Answer) -> Answer:
    """Use the second model's result, even if it did not answer, as a simulated cascade does."""

    def by_question(member: str) -> Mapping[str, Any]:
        kept = {q: each for q, each in getattr(first, member).items() if q not in doubted.questions}
        return kept | {q: v for q, v in getattr(second, member).items() if q in doubted.questions}

    def added(member: str) -> Any:
        amounts = [(getattr(each, member), each.distributions) for each in (first, second)]
        if member == "cost" and any(amount is None and answered for amount, answered in amounts):
            return None
        known = [amount for amount, _ in amounts if amount is not None]
        return sum(known) if known else None

    members: dict[str, Any] = {
        **{
            m: by_question(m)
            for m in ("questions", "distributions", "unanswered", "raw", "truncated", "dropped")
        },
        **{m: added(m) for m in ("input_tokens", "output_tokens", "cost", "seconds")},
    }
    return replace(first, version=second.version, **members)
