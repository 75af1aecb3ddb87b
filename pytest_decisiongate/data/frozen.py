"""A suite's contents, and the JSON Lines that they freeze to."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

from pytest_decisiongate.core.item import Example, Item, LazyItem
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import as_text, counted, to_json

BASE = "base"
CALIBRATION = "calibration"
"""Rows that are asked like items, but only to fit temperatures. No test runs on them."""


@dataclass(frozen=True)
class Condition:
    """A suite's items, asked in one way."""

    name: str
    kind: str
    items: Sequence[Item]
    references: Sequence[str] = ()
    """The conditions that its answers are held against. Flips are counted from the first."""
    repeat: bool = False
    """Whether it makes another condition's requests again, and must not be given their answers."""
    relabel: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By question, the label that each training label becomes."""


@dataclass(frozen=True)
class Places:
    """Where things are in a team's own file."""

    items: Mapping[str, int]
    """By id, the row of each item."""
    options: Mapping[str, Mapping[str, Sequence[int]]]
    """By question and option, the rows that have that label, in any split."""


@dataclass(frozen=True)
class Contents:
    conditions: Sequence[Condition]
    training: Sequence[Example]
    notes: Sequence[str] = ()
    """What a user should know of how the rows were read."""
    downloads: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that was downloaded."""
    leaks: int = 0
    """The training rows that were left out because they repeat an item."""
    groups: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    """By question, the labels in each group of options."""
    group_orders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By item id, the order to offer the groups in, if not as they are listed."""
    places: Places | None = None
    """None for a benchmark."""
    edition: int = 1
    """Of a benchmark's default settings."""

    @property
    def base(self) -> Sequence[Item]:
        return self.conditions[0].items

    @classmethod
    def without_leaks(
        cls, conditions: Sequence[Condition], training: Sequence[Example], notes: Sequence[str] = ()
    ) -> Self:
        """Contents in which no training row repeats the state of an item."""
        kept = unseen_in(training, (item for condition in conditions for item in condition.items))
        if leaks := len(training) - len(kept):
            notes = [*notes, f"left out {counted(leaks, 'training row')} with the text of an item"]
        return cls(conditions, kept, notes, leaks=leaks)


def unseen_in(training: Sequence[Example], items: Iterable[Item]) -> list[Example]:
    """The training rows that do not repeat the state of one of the items."""
    tested = {_normalised(item.state) for item in items} if training else set()
    return [example for example in training if _normalised(example.state) not in tested]


def _normalised(state: Any) -> str:
    return " ".join(as_text(state).casefold().split())


def item_lines(items: Iterable[Item]) -> Iterator[str]:
    """Put together from pieces, as thousands of items share their gold and their questions."""
    gold = lru_cache(maxsize=1024)(lambda *labels: to_json(dict(labels)))
    for item in items:
        line = f'{{"id":{to_json(item.id)},"cluster":{to_json(item.cluster)}'
        if isinstance(item, LazyItem):
            line += f',"recipe":{to_json(item.recipe)}'
        else:
            line += f',"state":{to_json(item.state)}'
        line += f',"gold":{gold(*item.gold.items())}'
        line += ',"required":true' if item.required else ""
        line += f',"segments":{to_json(item.segments)}' if item.segments else ""
        line += f',"soft":{to_json(item.soft)}' if item.soft else ""
        questions = ",".join([f"{to_json(name)}:{q.frozen}" for name, q in item.questions.items()])
        yield f'{line},"questions":{{{questions}}}}}'


def read_item(line: str | bytes) -> Item:
    row = _with_tuples(json.loads(line))
    questions = row.pop("questions").items()
    return Item(
        questions={name: Question.from_wire(q, q["labels"]) for name, q in questions}, **row
    )


def example_lines(examples: Iterable[Example]) -> Iterator[str]:
    return (to_json({"state": example.state, "gold": example.gold}) for example in examples)


def read_example(line: str | bytes) -> Example:
    return Example(**_with_tuples(json.loads(line)))


def _with_tuples(row: dict[str, Any]) -> dict[str, Any]:
    gold = row["gold"].items()
    return row | {"gold": {q: tuple(each) if isinstance(each, list) else each for q, each in gold}}


def sha256(lines: Iterable[str]) -> str:
    """The SHA-256 of the file that these lines make."""
    total = hashlib.sha256()
    for line in lines:
        total.update(f"{line}\n".encode())
    return total.hexdigest()
