"""Labelled rows: the items that are scored, and the examples that a model may train on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.question import Label, Question


@dataclass(frozen=True)
class Item:
    """One state with its questions and gold labels."""

    id: str
    state: Any
    questions: Mapping[str, Question] = field(repr=False)
    gold: Mapping[str, Label | None]
    """The right label for each question; None where the item is out of scope."""
    cluster: str
    """Items that share a cluster are not independent, and are resampled together."""
    required: bool = False
    segments: Mapping[str, str] = field(default_factory=dict)
    soft: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For the questions that have soft gold, the probability of each label."""
    draw: str | None = None
    """Set if only its state puts it in an earlier item's cluster. It shares that item's folds, but
    is a request of its own, and is resampled under this name. It is not frozen."""
    weight: float | None = None
    """How much traffic it stands for. It is not frozen, as no answer depends on it."""

    def expected(self, question: str) -> Label | None:
        """The label to answer with. None if the item is out of scope and no option says so."""
        gold = self.gold[question]
        return self.questions[question].reject if gold is None else gold

    @property
    def request(self) -> Request:
        return Request(self.state, self.questions)


@dataclass(frozen=True, kw_only=True)
class LazyItem(Item):
    """A generated item whose state is made each time that it is read, and never kept."""

    # With no argument of that name, `dataclasses.replace` copies the item without rendering it.
    state: Any = field(
        default=property(lambda item: item.render()), init=False, repr=False, compare=False
    )
    render: Callable[[], Any] = field(repr=False, compare=False)
    recipe: Mapping[str, Any]
    """With the segments, all that the state depends on. It is frozen in the state's place."""
    lure: str | None = None
    """The wrong option that the state is made to suggest. It follows from the recipe."""

    def __getstate__(self) -> dict[str, Any]:
        """For a pickled scorecard, which keeps neither the generator nor the long states."""
        return vars(self) | {"render": partial(str, "(generated, and not kept in a pickle)")}


@dataclass(frozen=True)
class Example:
    """A training row."""

    state: Any
    gold: Mapping[str, Label]
