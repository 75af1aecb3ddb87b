"""`manifest.json`: what a suite froze to, so that no edit of its rows goes unnoticed."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, PositiveInt, ValidationError

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import damaged, read_document, shown, write_lines
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import members
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.data.frozen import BASE, Contents, example_lines, item_lines, sha256

FORMAT = 1
_UNLABELLED, _OUTSIDE, _NONE = "_", "x", "-"
_NO_PLACE = {_UNLABELLED: "unlabelled", _OUTSIDE: "out of scope", _NONE: "no label"}


class FrozenCondition(BaseModel):
    kind: str
    sha256: str
    references: list[str] = []
    repeat: bool = False
    relabel: dict[str, dict[str, str]] = {}
    items: list[str]


class FrozenTraining(BaseModel):
    rows: int
    sha256: str
    left_out: int = 0


class FrozenLabels(BaseModel):
    """One question's gold, from which the next freeze can tell what was relabelled."""

    options: list[str]
    gold: str
    """A word for each item of the base condition, all on one line to keep the file short.

    It is the places of its labels among the options, as in `0+2`, or else one of `_NO_PLACE`.
    """

    @classmethod
    def of(cls, name: str, options: Sequence[str], items: Sequence[Item]) -> Self:
        places = {label: str(place) for place, label in enumerate(options)}

        def word(item: Item) -> str:
            if name not in item.gold:
                return _UNLABELLED
            if (gold := item.gold[name]) is None:
                return _OUTSIDE
            return "+".join(places[label] for label in members(gold)) or _NONE

        return cls(options=list(options), gold=" ".join(map(word, items)))

    def in_words(self) -> list[str]:
        """Each item's gold, spelt in the same way whatever the options and their order."""
        names = {str(place): repr(label) for place, label in enumerate(self.options)} | _NO_PLACE
        words = self.gold.split()
        spelt = {w: " + ".join(names.get(part, "?") for part in w.split("+")) for w in set(words)}
        return [spelt[word] for word in words]


class Manifest(BaseModel):
    format: int = FORMAT
    seed: int
    edition: PositiveInt = 1
    """Of a benchmark's default settings. A suite keeps those that it was first frozen with."""
    downloads: dict[str, str]
    training: FrozenTraining
    conditions: dict[str, FrozenCondition]
    labels: dict[str, FrozenLabels] = {}
    """By question, for a team's own rows. The hashes cover these, so a match does not need them."""

    @classmethod
    def of(cls, contents: Contents, seed: int) -> Self:
        training = FrozenTraining(
            rows=len(contents.training),
            sha256=sha256(example_lines(contents.training)),
            left_out=contents.leaks,
        )
        conditions = {
            condition.name: FrozenCondition(
                kind=condition.kind,
                sha256=sha256(item_lines(condition.items)),
                references=list(condition.references),
                repeat=condition.repeat,
                relabel={name: dict(labels) for name, labels in condition.relabel.items()},
                items=[item.id for item in condition.items],
            )
            for condition in contents.conditions
        }
        downloads = dict(contents.downloads)
        labels = {
            name: FrozenLabels.of(name, list(options), contents.base)
            for name, options in (contents.places.options if contents.places else {}).items()
        }
        return cls(
            seed=seed,
            edition=contents.edition,
            downloads=downloads,
            training=training,
            conditions=conditions,
            labels=labels,
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        remedy = f"Run: decisiongate freeze {path.parent.name}"
        if not path.exists():
            raise DecisionGateError(f"{shown(path)} does not exist yet. {remedy}")
        document = read_document(path, newest_format=FORMAT, remedy=remedy)
        # Whatever is amiss here, validation names it.
        with suppress(KeyError, TypeError, AttributeError):
            for condition in document["conditions"].values():
                if isinstance(condition["items"], str):
                    condition["items"] = document["conditions"][condition["items"]]["items"]
        try:
            manifest = cls.model_validate(document)
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise damaged(path, f"{where} is missing or wrong", remedy) from None
        needed = {
            BASE,
            *(name for each in manifest.conditions.values() for name in each.references),
        }
        if absent := needed - manifest.conditions.keys():
            raise damaged(path, f"it has no {min(absent)} condition", remedy)
        return manifest

    def text(self) -> str:
        """A condition with the same ids as an earlier one gives that one's name instead."""
        document = self.model_dump(exclude=None if self.labels else {"labels"})
        if self.edition == 1:
            del document["edition"]
        first_with: dict[tuple[str, ...], str] = {}
        for name, condition in self.conditions.items():
            first = first_with.setdefault(tuple(condition.items), name)
            stored = condition.model_dump(exclude_defaults=True)
            document["conditions"][name] = stored if first == name else stored | {"items": first}
        return json.dumps(document, indent=2, ensure_ascii=False)

    def write(self, path: Path) -> None:
        write_lines(path, [self.text()])

    def changes_since(self, earlier: Self) -> list[str]:
        """The differences, in words. There are none exactly when both froze the same suite."""
        if self == earlier.model_copy(update={"labels": self.labels}):
            return []
        changes = []
        now, before = self.conditions[BASE], earlier.conditions[BASE]
        if added := set(now.items) - set(before.items):
            changes.append(f"{counted(len(added), 'item')} added")
        if removed := set(before.items) - set(now.items):
            changes.append(f"{counted(len(removed), 'item')} removed")
        if now != before and not changes:
            changes.append("states, labels or questions edited")
        if self.training != earlier.training:
            changes.append("training rows changed")
        if self.seed != earlier.seed:
            changes.append("seed changed")
        return changes or ["conditions or downloads changed"]
