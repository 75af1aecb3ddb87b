"""`manifest.json`: what a suite froze to, so that no edit of its rows goes unnoticed."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import damaged, read_document, shown, write_lines
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.data.frozen import BASE, Contents, example_lines, item_lines, sha256

FORMAT = 1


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


class Manifest(BaseModel):
    format: int = FORMAT
    seed: int
    downloads: dict[str, str]
    training: FrozenTraining
    conditions: dict[str, FrozenCondition]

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
        return cls(seed=seed, downloads=downloads, training=training, conditions=conditions)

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
        document = self.model_dump()
        first_with: dict[tuple[str, ...], str] = {}
        for name, condition in self.conditions.items():
            first = first_with.setdefault(tuple(condition.items), name)
            members = condition.model_dump(exclude_defaults=True)
            document["conditions"][name] = members if first == name else members | {"items": first}
        return json.dumps(document, indent=2, ensure_ascii=False)

    def write(self, path: Path) -> None:
        write_lines(path, [self.text()])

    def changes_since(self, earlier: Self) -> list[str]:
        """The differences, in words. There are none exactly when the manifests are equal."""
        if self == earlier:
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
