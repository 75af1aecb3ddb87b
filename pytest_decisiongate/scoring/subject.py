"""What a scorecard is about: whose decisions, on what, and which of their rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.data.question_rule import ComposingRule
from pytest_decisiongate.data.terms import Terms
from pytest_decisiongate.scoring.decisions import Decisions, GoldStatus
from pytest_decisiongate.scoring.suspects import Suspect, suspects
from pytest_decisiongate.scoring.variants import Variant
from pytest_decisiongate.stats.resampling import Bools

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.scorecard import Scorecard


@dataclass(frozen=True)
class ArrayInput:
    """How `score` was called, so that results and a policy can speak in the same terms."""

    labels: Mapping[str, Any]
    """Each label as it was given, by its name."""
    by_position: bool
    """Whether the probabilities came without names."""
    frame_library: str | None
    positions: Any
    """Where each row of the table was in the input."""

    def as_given(self, label: Any) -> Any:
        if isinstance(label, tuple):
            return tuple(map(self.as_given, label))
        return self.labels.get(label, label)

    def stored(self, names: Sequence[str]) -> list[Any] | None:
        """The labels for a policy file. Those of a type that JSON lacks go by their names."""
        values = [self.labels[name] for name in names]
        has_numbers = any(isinstance(each, int | float) for each in values)
        return (
            values
            if has_numbers and all(isinstance(v, int | float | str) for v in values)
            else None
        )


class Part(NamedTuple):
    """One step from a whole scorecard to some of its rows."""

    kind: Literal["question", "segment", "without"]
    column: str
    values: frozenset[str]

    def __str__(self) -> str:
        """As baselines are named."""
        return "items left out" if self.kind == "without" else f"{self.column}={min(self.values)}"

    def rows(self, table: Decisions) -> Bools:
        if self.kind == "without":
            return np.array([id_ not in self.values for id_, _ in table.keys], dtype=bool)
        column = table.question if self.kind == "question" else table.segments[self.column]
        return column.equals(min(self.values))


@dataclass(frozen=True)
class Subject:
    """What a scorecard is about."""

    suite: str
    condition: str
    model: str
    sampled_from: int | None = None
    """The size of the whole condition, if the run was limited to a sample of it."""
    kind: str = "base"
    repeat: bool = False
    """Whether the condition makes another one's requests again."""
    references: Mapping[str, "Scorecard"] = field(default_factory=dict)
    """For a stress condition, the conditions that it is held against."""
    exposed: bool = False
    computed_gold: bool = False
    states_probabilities: bool = False
    """Whether the model writes its probabilities out as text."""
    rules: Sequence[ComposingRule] = ()
    terms: Mapping[str, Terms] = field(default_factory=dict)
    """By question, what its suite asks of a policy."""
    checked_labels: Collection[tuple[str, str]] = ()
    """The ids and questions whose gold label a person has looked at and found right."""
    suite_ids: Collection[str] | None = None
    """Every id of the suite, of which a condition or a sample may have only some."""
    max_unanswered: float = 1
    """A part with more unanswered decisions is refused, so that no gate can pass on it."""
    array_input: ArrayInput | None = None
    variant: Variant = "shipped"
    composed: bool = False
    parts: tuple[Part, ...] = ()

    @property
    def qualifiers(self) -> tuple[str, ...]:
        """What sets it apart from the model's whole scorecard, such as `question=team`."""
        views = ("composed",) * self.composed + (self.variant,) * (self.variant != "shipped")
        return *views, *map(str, self.parts)

    @property
    def left_out(self) -> frozenset[str]:
        return frozenset().union(*(each.values for each in self.parts if each.kind == "without"))

    @property
    def left_out_digest(self) -> str:
        return digest(to_json(sorted(self.left_out)), 6)

    def suspects_in(self, table: Decisions) -> list[Suspect]:
        return [] if self.computed_gold else suspects(table, self.checked_labels)

    def kept(self, table: Decisions) -> Decisions:
        """The rows that are scored."""
        table = table[table.gold_status != GoldStatus.UNLABELLED]
        for part in self.parts:
            table = table[part.rows(table)]
        return table
