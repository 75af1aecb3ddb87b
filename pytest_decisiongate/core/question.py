"""What a model is asked about a state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from pytest_decisiongate.core.text import to_json

QuestionType = Literal["choice", "score", "noul", "multi"]
NOUL_KEYS = ("false", "true")
YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "t", "1", "true"), "true"),
    **dict.fromkeys(("no", "n", "f", "0", "false"), "false"),
}
Label = str | tuple[str, ...]
"""One option's label, or for a multi the sorted labels that apply, which may be none."""


def members(label: Label | None) -> tuple[str, ...]:
    return (label,) if isinstance(label, str) else label or ()


def label_text(label: Label | None) -> str:
    return " + ".join(members(label)) or "no label"


@dataclass(frozen=True)
class Question:
    """A question with its options, in the order asked."""

    type: QuestionType
    instructions: str | None
    keys: tuple[str, ...]
    """What the model is offered, and answers with."""
    labels: tuple[str, ...]
    """The data's own name for each key. Gold labels and reports use these."""
    descriptions: tuple[str | None, ...]
    reject: str | None = None
    """The label of the option that means out of scope, if one is offered."""
    if_none: Literal["empty", "top"] | None = None
    """What a multi selects when no label reaches 0.5."""
    never_empty: bool = field(default=False, kw_only=True)
    """Whether a multi's gold always has a label, which the probability of a set then allows for.
    It follows from the rows and changes no request, so it is not frozen."""

    @classmethod
    def choice(
        cls, instructions: str | None, options: Mapping[str, str | None], *, neutral: bool = False
    ) -> Self:
        """A choice among labels. Neutral keys (`o1`, `o2`, ...) hide the labels from the model."""
        labels = tuple(options)
        keys = tuple(f"o{n}" for n in range(1, len(labels) + 1)) if neutral else labels
        return cls("choice", instructions, keys, labels, tuple(options.values()))

    @classmethod
    def score(cls, instructions: str | None, levels: Mapping[str, str | None]) -> Self:
        """Ordered levels, lowest first. A level with no description is described by its label."""
        keys = tuple(str(n) for n in range(len(levels)))
        descriptions = tuple(text or label for label, text in levels.items())
        return cls("score", instructions, keys, tuple(levels), descriptions)

    @classmethod
    def noul(cls, instructions: str | None, no: str | None = None, yes: str | None = None) -> Self:
        return cls("noul", instructions, NOUL_KEYS, NOUL_KEYS, (no, yes))

    @classmethod
    def multi(
        cls,
        instructions: str | None,
        options: Mapping[str, str | None],
        if_none: Literal["empty", "top"],
    ) -> Self:
        """Any subset of the labels. Each gets a probability of its own."""
        labels = tuple(options)
        return cls("multi", instructions, labels, labels, tuple(options.values()), if_none=if_none)

    @classmethod
    def from_wire(cls, wire: Mapping[str, Any], labels: Sequence[str]) -> Self:
        instructions, criteria = wire.get("instructions"), wire.get("criteria", {})
        if wire["type"] == "noul":
            return cls.noul(instructions, criteria.get("false"), criteria.get("true"))
        if wire["type"] == "score":
            return cls.score(instructions, dict(zip(labels, criteria, strict=True)))
        options = tuple(criteria), tuple(labels), tuple(criteria.values())
        return cls(wire["type"], instructions, *options, wire.get("reject"), wire.get("if_none"))

    def wire(self) -> dict[str, Any]:
        """The question as System One spells it."""
        wire: dict[str, Any] = {"type": self.type}
        if self.instructions is not None:
            wire["instructions"] = self.instructions
        described = dict(zip(self.keys, self.descriptions, strict=True))
        if self.type in ("choice", "multi"):
            wire["criteria"] = described
        elif self.type == "score":
            wire["criteria"] = list(self.descriptions)
        elif any(self.descriptions):
            wire["criteria"] = {key: text for key, text in described.items() if text}
        return wire

    @cached_property
    def wire_json(self) -> str:
        return to_json(self.wire())

    @cached_property
    def frozen(self) -> str:
        """The wire form and the labels as JSON. Cached, as thousands of items share a question."""
        rules = {"reject": self.reject, "if_none": self.if_none}
        set_rules = {name: rule for name, rule in rules.items() if rule}
        return to_json(self.wire() | {"labels": self.labels} | set_rules)
