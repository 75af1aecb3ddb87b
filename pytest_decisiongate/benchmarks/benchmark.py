"""What a recipe declares, and the steps that recipes share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import as_text
from pytest_decisiongate.data.definition import BenchmarkDefinition
from pytest_decisiongate.data.frozen import Contents
from pytest_decisiongate.data.toml_file import Section, validated


@dataclass(frozen=True)
class Configuration:
    """How a benchmark takes the `[settings]` of its suite file."""

    editions: Sequence[type[Section]]
    """The settings with each set of defaults that they have had, the oldest first."""
    build: Callable[[int, Any, Path], Contents]
    """Takes the seed, the settings and the folder that their paths start from."""
    example: str
    """Every key, as TOML."""


@dataclass(frozen=True)
class Benchmark:
    build: Callable[[int], Contents]
    """Takes the seed."""
    description: str
    """Its size, and what is asked."""
    labels: str
    """Who or what made the gold labels."""
    licence: str
    citation: str
    stress: tuple[str, ...] = ()
    """The stress conditions that suit it."""
    rules: Mapping[str, str] = field(default_factory=dict)
    """By question, what `rule` would be in a suite file."""
    pinned: bool = True
    """Whether the SHA-256 of its files is certain. If not, the first freeze records it."""
    doubt_about: Callable[[Mapping[str, str]], str | None] | None = None
    """If not `pinned`, why files with these hashes may be the wrong ones."""
    configuration: Configuration | None = None
    computed_gold: bool = False
    """Whether code made the labels, so that a confident mistake casts no doubt on them."""
    balanced: bool = False
    """Whether it samples each label equally often. Needed only where the counts do not show it."""
    lazy: bool = False
    """Whether its items are `LazyItem`s, which are neither cached nor learnt from."""

    def contents(
        self, definition: BenchmarkDefinition, suite_file: Path, edition: int | None = None
    ) -> Contents:
        """`edition` is that of the suite's manifest. A new suite has none, and gets the newest."""
        if self.configuration is None:
            if definition.settings is None:
                return self.build(definition.seed)
            raise DecisionGateError(
                f"{shown(suite_file)}: the benchmark {definition.benchmark} takes no [settings]. "
                "Remove that table."
            )
        editions, where = self.configuration.editions, f"{shown(suite_file)}, [settings]"
        if edition and edition > len(editions):
            raise DecisionGateError(
                f"{shown(suite_file.parent)} was frozen by a newer release, with other defaults. "
                "Upgrade pytest-decisiongate."
            )
        settings = validated(editions[(edition or 0) - 1], definition.settings or {}, where)
        return self.configuration.build(definition.seed, settings, suite_file.parent)

    def check_downloads(self, contents: Contents) -> None:
        """Before a manifest first records them. From then on, it catches any change."""
        if doubt := self.doubt_about and self.doubt_about(contents.downloads):
            raise DecisionGateError(
                f"{doubt}\nTo use the files as they are, run the same command with "
                "--accept-downloads. The manifest then records their hashes."
            )

    @property
    def credit(self) -> str:
        return f"{self.citation}. Licence: {self.licence}."


def clustered(items: Iterable[Item], shared: Callable[[str], str] = str) -> list[Item]:
    """Items whose states have the same `shared` part, all in the cluster of the first of them."""
    first: dict[str, str] = {}

    def cluster(item: Item) -> str:
        part = " ".join(shared(as_text(item.state)).casefold().split())
        return first.setdefault(part, item.cluster)

    return [replace(item, cluster=cluster(item)) for item in items]
