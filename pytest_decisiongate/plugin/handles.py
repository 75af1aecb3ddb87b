"""What the `item` and `model` fixtures give to a test."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NoReturn, Self

import pytest

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Label, Question, label_text, members
from pytest_decisiongate.core.text import as_text, excerpt, printable_lines

_TOP_SHOWN = 3


@dataclass(frozen=True, repr=False)
class EvalItem:
    """Frozen, since a model answers the stored item and would not see a change."""

    id: str
    state: Any
    questions: Mapping[str, Question]
    gold: Mapping[str, Label | None]
    required: bool
    _item: Item
    _misses_fail: bool

    @classmethod
    def of(cls, item: Item, *, misses_fail: bool) -> Self:
        state, gold = copy.deepcopy(item.state), MappingProxyType(item.gold)
        return cls(item.id, state, item.questions, gold, item.required, item, misses_fail)

    def __repr__(self) -> str:
        return f"<Item {excerpt(self.id)}>"

    def check(self, answer: Answer) -> None:
        """Pass if all of the `answer` is right. A miss is an xfail, unless the item is required."""
        __tracebackhide__ = True
        # Where no option is right, as for most out-of-scope items, any answer passes.
        missed = [
            name
            for name in self.gold
            if name in answer.unanswered
            or self._item.expected(name) not in (None, answer.predicted(name))
        ]
        if not missed:
            return
        if self.required or self._misses_fail:
            fail("\n".join(self._explanation(answer, missed)))
        reason = "; ".join(self._summary(answer, name) for name in missed)
        # Without a traceback to render, a miss costs no more than a pass.
        raise pytest.xfail.Exception(reason, pytrace=False)

    def _summary(self, answer: Answer, name: str) -> str:
        if name in answer.unanswered:
            reason = answer.unanswered[name].partition("\n")[0]
            return f"{excerpt(name)}: unanswered, {excerpt(reason, 300)}"
        predicted, gold = (
            excerpt(label_text(answer.predicted(name))),
            excerpt(label_text(self._item.expected(name))),
        )
        confidence = answer.distributions[name].confidence
        at = "" if math.isnan(confidence) else f" at {confidence:.2f}"
        return f"{excerpt(name)}: {predicted}{at}, expected {gold}"

    def _explanation(self, answer: Answer, missed: list[str]) -> Iterator[str]:
        for name in missed:
            yield self._summary(answer, name)
            if name in answer.unanswered:
                yield from answer.unanswered[name].splitlines()[1:]
                continue
            ranked = sorted(answer.probabilities.get(name, {}).items(), key=lambda each: -each[1])
            for rank, (label, probability) in enumerate(ranked):
                if (is_gold := label in members(self._item.expected(name))) or rank < _TOP_SHOWN:
                    yield f"  {probability:.3f}  {excerpt(label)}{'  (gold)' if is_gold else ''}"
        yield f"state: {excerpt(as_text(self.state), 600)}"
        if self.required:
            yield "This item is marked as required."


class EvalModel:
    def __init__(self, name: str, answer: Callable[[Item], Answer]) -> None:
        self.name = name
        self._answer = answer

    def __repr__(self) -> str:
        return f"<Model {self.name}>"

    def answer(self, item: EvalItem) -> Answer:
        __tracebackhide__ = True
        if not isinstance(item, EvalItem) or item.state != (asked := item._item).state:  # noqa: SLF001
            fail("model.answer takes the `item` fixture as it is. Models answer frozen items only.")
        return self._answer(asked)


def fail(message: str) -> NoReturn:
    """Fail the test with the message alone: no traceback, no chained exception, no locals."""
    raise pytest.fail.Exception(printable_lines(message), pytrace=False) from None
