"""Decisions as plain values, for what compares conditions or models.

Under xdist those may have run in different workers, so rows are what reaches the controller.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from pytest_decisiongate.analysis.decisions import Decision, numbered
from pytest_decisiongate.analysis.measure import Measure
from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.stats import measures
from pytest_decisiongate.stats.contrast import contrast
from pytest_decisiongate.stats.resampling import Ints


class _InCluster(Protocol):
    @property
    def cluster(self) -> str: ...


_Each = TypeVar("_Each", bound=_InCluster)


class Row(NamedTuple):
    id: str
    question: str
    cluster: str
    form: str
    """A digest of how the question was asked."""
    gold: str | None
    predicted: str | None
    correct: bool
    confidence: float | None
    brier: float | None
    size: int
    """The number of options."""
    gold_place: int | None
    predicted_place: int | None
    last: float | None
    """The probability of the last option."""
    truncated: bool
    input_tokens: float | None
    """Like `cost` and `seconds`, the decision's share of its request's."""
    cost: float | None
    seconds: float | None

    @classmethod
    def of(cls, decision: Decision) -> "Row":
        options, distribution = decision.options, decision.distribution
        labels = decision.gold, decision.predicted
        gold, predicted = (None if each is None else label_text(each) for each in labels)
        places = [options.index(each) if each in options else None for each in labels]
        return cls(
            decision.item.id,
            decision.question,
            decision.item.cluster,
            digest(decision.item.questions[decision.question].frozen, 8),
            gold,
            predicted,
            decision.correct,
            decision.confidence,
            decision.brier,
            len(options),
            places[0],
            places[1],
            distribution.values[-1] if distribution and distribution.values else None,
            bool(decision.truncated),
            *decision.usage.values(),
        )

    @classmethod
    def from_line(cls, line: Mapping[str, Any]) -> "Row":
        """From a line of `decisions.jsonl`, as far as a comparison of models needs it."""
        labels = (line[member] for member in ("gold", "predicted"))
        gold, predicted = (each if each is None else label_text(each) for each in labels)
        members = (
            "id",
            "question",
            "cluster",
            "confidence",
            "brier",
            "input_tokens",
            "cost",
            "seconds",
        )
        given = dict.fromkeys(cls._fields) | {member: line[member] for member in members}
        return cls(**given | {"gold": gold, "predicted": predicted, "correct": gold == predicted})  # type: ignore[arg-type]

    @property
    def key(self) -> tuple[str, str]:
        return self.id, self.question


def by_key(rows: Iterable[Row]) -> Mapping[tuple[str, str], Row]:
    return {row.key: row for row in rows}


def clusters_of(rows: Sequence[_InCluster]) -> Ints:
    return numbered([row.cluster for row in rows])


def share(rows: Sequence[_Each], holds: Callable[[_Each], bool]) -> Measure | None:
    if not rows:
        return None
    events = np.array([holds(row) for row in rows], dtype=bool)
    return Measure.of(measures.rate(events, clusters_of(rows)))


def difference(rows: Sequence[Row], of: Callable[[Row], float]) -> tuple[Measure, float]:
    """The mean of a paired difference from -1 to 1, and the p-value of its being 0."""
    found = contrast(np.array([of(row) for row in rows], dtype=np.float64), clusters_of(rows))
    return Measure.of(found.difference), found.p_value


def total(rows: Iterable[Row], member: str) -> float | None:
    """None unless every answered decision has it, since the total would be too low."""
    pairs = [(getattr(row, member), row.predicted) for row in rows]
    if any(value is None and predicted is not None for value, predicted in pairs):
        return None
    return math.fsum(value or 0 for value, _ in pairs)
