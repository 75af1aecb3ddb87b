"""The multis whose gold always has a label, so that confidence need not allow for the empty set."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache

from pytest_decisiongate.core.item import Example, Item
from pytest_decisiongate.core.question import Question


def falling_back(items: Iterable[Item]) -> set[str]:
    """The questions that select the likeliest label when none reaches 0.5."""
    return {name for item in items for name, q in item.questions.items() if q.if_none == "top"}


def ever_empty(rows: Iterable[Item | Example]) -> set[str]:
    """An out-of-scope row has no label either, and low probabilities are what gives it away."""
    return {name for row in rows for name, label in row.gold.items() if not label}


def marked(items: Sequence[Item], names: Collection[str]) -> list[Item]:
    @cache
    def mark(question: Question) -> Question:
        return replace(question, never_empty=question.if_none == "top")

    return [
        replace(
            item, questions={n: mark(q) if n in names else q for n, q in item.questions.items()}
        )
        for item in items
    ]
