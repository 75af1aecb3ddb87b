"""Nested subsets of each choice's options, in three draws."""

from collections.abc import Mapping, Sequence
from random import Random

from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.definition import Definition
from pytest_decisiongate.data.frozen import Condition, Contents
from pytest_decisiongate.data.stress.asking import (
    Unsuitable,
    asked_again,
    is_scored_choice,
    offering,
    own_random,
)

_DRAWS = (1, 2, 3)
_Orders = Mapping[tuple[str, str], Sequence[str]]
"""By item id and question, the order in which the options join the subsets."""


def conditions(contents: Contents, definition: Definition) -> list[Condition]:
    fewest = min(definition.option_counts)

    def eligible(item: Item, name: str) -> Question | None:
        question = item.questions[name]
        return question if is_scored_choice(item, name) and len(question.keys) > fewest else None

    if not (items := asked_again(contents.base, eligible)):
        raise Unsuitable(
            f"a choice with more than {fewest} options. Lower `option_counts` in suite.toml"
        )
    sizes = {len(question.keys) for item in items for question in item.questions.values()}
    counts = sorted({min(count, size) for count in definition.option_counts for size in sizes})
    orders = {draw: _orders(items, draw, definition) for draw in _DRAWS}
    return [
        _condition(items, f"options_{count}_draw_{draw}", count, orders[draw], definition)
        for count in counts
        for draw in _DRAWS
    ]


def _orders(items: Sequence[Item], draw: int, definition: Definition) -> _Orders:
    papers_stream = Random(f"{definition.seed}-d2perm-p{draw}")
    orders = {}
    for item in items:
        for name, question in item.questions.items():
            order = orders[item.id, name] = sorted(question.labels)
            if not definition.paper_subsets:
                own_random(definition.seed, f"draw {draw}", item, name).shuffle(order)
            elif draw == 1:
                order[:] = question.labels
            else:
                papers_stream.shuffle(order)
    return orders


def _condition(
    items: Sequence[Item], title: str, count: int, orders: _Orders, definition: Definition
) -> Condition:
    def subset(item: Item, name: str) -> Question | None:
        order, gold = orders[item.id, name], item.gold[name]
        if len(order) < count:
            return None
        chosen = {gold, *[label for label in order if label != gold][: count - 1]}
        labels = [label for label in order if label in chosen]
        # Left in that order, gold would nearly always come last in a small subset.
        if not definition.paper_subsets:
            own_random(definition.seed, title, item, name).shuffle(labels)
        return offering(item.questions[name], labels)

    return Condition(title, "cardinality", asked_again(items, subset))
