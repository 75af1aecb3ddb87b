"""Decisions, each one question of one item, and the arrays that the statistics take."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.distribution import Distribution, Pick, Scaling
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Label
from pytest_decisiongate.stats.resampling import Bools, Floats, Ints
from pytest_decisiongate.stats.traffic import Traffic


@dataclass(frozen=True)
class Decision:
    item: Item
    question: str
    answer: Answer
    distribution: Distribution | None
    """None when unanswered."""

    @property
    def options(self) -> tuple[str, ...]:
        return self.item.questions[self.question].labels

    @property
    def type(self) -> str:
        return self.item.questions[self.question].type

    @property
    def gold(self) -> Label | None:
        return self.item.gold[self.question]

    @property
    def soft(self) -> Mapping[str, float] | None:
        return self.item.soft.get(self.question)

    @property
    def predicted(self) -> Label | None:
        return self.distribution.predicted if self.distribution else None

    @property
    def confidence(self) -> float | None:
        return self.distribution.confidence if self.distribution else None

    @property
    def correct(self) -> bool:
        return self.rejected if self.gold is None else self.predicted == self.gold

    @property
    def is_miss(self) -> bool:
        """Where no option is right, as for most out-of-scope items, any answer will do."""
        expected = self.item.expected(self.question)
        return self.distribution is None or expected not in (None, self.predicted)

    @property
    def can_reject(self) -> bool:
        """Whether an option says "out of scope"."""
        return self.item.questions[self.question].reject is not None

    @property
    def is_pick(self) -> bool:
        return isinstance(self.distribution, Pick)

    @property
    def rejected(self) -> bool:
        if isinstance(self.distribution, Pick) and self.distribution.rejects:
            return True
        return self.can_reject and self.predicted == self.item.questions[self.question].reject

    @property
    def truncated(self) -> Sequence[str]:
        """What the model saw only in part when it answered."""
        return self.answer.truncated.get(self.question, ()) if self.distribution else ()

    @property
    def dropped(self) -> Sequence[str]:
        """What the model did not see at all when it answered."""
        return self.answer.dropped.get(self.question, ()) if self.distribution else ()

    @property
    def usage(self) -> dict[str, float | None]:
        """Its share of its request's."""
        whole = {name: getattr(self.answer, name) for name in ("input_tokens", "cost", "seconds")}
        return {name: each and each / len(self.answer.questions) for name, each in whole.items()}

    def scaled(self, scaling: Scaling) -> "Decision":
        scaled = self.distribution and self.distribution.scaled(scaling)
        return Decision(self.item, self.question, self.answer, scaled)

    @cached_property
    def gold_probability(self) -> float | None:
        if self.distribution is None or self.gold is None:
            return None
        return self.distribution.probability_of(self.gold)

    @cached_property
    def brier(self) -> float | None:
        if self.distribution is None or self.gold is None:
            return None
        return self.distribution.brier(self.gold)


class Decisions:
    """Sorted by id and question, so that nothing computed from them depends on the rows' order."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        self._all = sorted(decisions, key=lambda each: (each.item.id, each.question))

    @classmethod
    def of(cls, items: Iterable[Item], answers: Iterable[Answer]) -> Self:
        return cls(
            Decision(item, name, answer, answer.distributions.get(name))
            for item, answer in zip(items, answers, strict=True)
            for name in item.questions
        )

    def __iter__(self) -> Iterator[Decision]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def where(self, keep: Callable[[Decision], bool]) -> "Decisions":
        kept = list(filter(keep, self._all))
        # Most filters keep everything, and what has been worked out for these then serves both.
        return self if len(kept) == len(self._all) else Decisions(kept)

    @cached_property
    def in_scope(self) -> "Decisions":
        return self.where(lambda each: each.gold is not None)

    @cached_property
    def out_of_scope(self) -> "Decisions":
        return self.where(lambda each: each.gold is None)

    @cached_property
    def answered(self) -> "Decisions":
        return self.where(lambda each: each.distribution is not None)

    @cached_property
    def questions(self) -> list[str]:
        return sorted({each.question for each in self})

    @cached_property
    def has_picks(self) -> bool:
        """Whether any answer is a label and a confidence, with no other probability."""
        return any(each.is_pick for each in self)

    @cached_property
    def step(self) -> float:
        """The step that the answers are rounded to, or 0 if most are not rounded.

        A model that states two decimals may now and then say a third, or have its sum rescaled.
        """
        steps = [each.distribution.step for each in self if each.distribution]
        rounded = [step for step in steps if step]
        return min(rounded) if 2 * len(rounded) > len(steps) else 0.0

    @cached_property
    def clusters(self) -> Ints:
        return numbered([each.item.cluster for each in self])

    @cached_property
    def correct(self) -> Bools:
        return self.flags(lambda each: each.correct)

    @cached_property
    def confidence(self) -> Floats:
        """An unanswered decision has -1."""
        return np.array(
            [each.distribution.confidence if each.distribution else -1.0 for each in self]
        )

    @cached_property
    def score(self) -> Floats:
        """What a threshold is held against: the confidence, or -1 if nothing can be acted on."""
        return np.where(self.flags(lambda each: each.rejected), -1.0, self.confidence)

    def flags(self, holds: Callable[[Decision], bool]) -> Bools:
        return np.array([holds(each) for each in self], dtype=bool)

    def traffic(self, out_of_scope_share: float | None = None) -> Traffic:
        outside = self.flags(lambda each: each.gold is None)
        return Traffic.at_share(
            self.score, ~self.correct, outside, self.clusters, out_of_scope_share
        )

    def column(self, value: Callable[[Decision], float | None]) -> Floats:
        return np.array([value(each) for each in self], dtype=np.float64)


def unanswered_reasons(decisions: Iterable[Decision]) -> list[tuple[str, int]]:
    """The first line of each reason with its count, commonest first."""
    reasons = Counter(
        each.answer.unanswered[each.question].partition("\n")[0].partition(" (request ")[0]
        for each in decisions
        if each.distribution is None
    )
    return reasons.most_common()


def numbered(names: Sequence[str]) -> Ints:
    """Each name's rank among the distinct names."""
    ranks = {name: rank for rank, name in enumerate(sorted(set(names)))}
    return np.array([ranks[name] for name in names], dtype=np.intp)
