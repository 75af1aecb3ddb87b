"""A suite in a project: freezing it, and loading only what matches its manifest."""

import hashlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from pytest_decisiongate.benchmarks import find_benchmark
from pytest_decisiongate.benchmarks.download import cache_folder
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes, shown, write_lines
from pytest_decisiongate.core.item import Example, Item
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.data import frozen, never_empty, own_rows
from pytest_decisiongate.data.checked_labels import checked_among, read_marks
from pytest_decisiongate.data.definition import BenchmarkDefinition, Definition, read_definition
from pytest_decisiongate.data.frozen import Contents
from pytest_decisiongate.data.manifest import Manifest
from pytest_decisiongate.data.question_rule import QuestionRule
from pytest_decisiongate.data.shares import SuiteShares, weighted
from pytest_decisiongate.data.stress import with_stress
from pytest_decisiongate.data.terms import Terms, declared_terms

_TRAINING = "training"


class Suite:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self.manifest_path = folder / "manifest.json"
        self.checked_path = folder / "checked.json"
        self._items: dict[str, Sequence[Item]] = {}
        self._frozen: dict[str, Sequence[Item]] = {}
        self._rules: list[QuestionRule] | None = None

    @cached_property
    def definition(self) -> Definition:
        return read_definition(self.folder / "suite.toml")

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.read(self.manifest_path)

    @property
    def awaits_first_freeze(self) -> bool:
        """That freeze downloads files whose hashes are not certain, so it is asked for by name."""
        return (
            not self.manifest_path.exists()
            and isinstance(definition := self.definition, BenchmarkDefinition)
            and not find_benchmark(definition.benchmark).pinned
        )

    @property
    def is_lazy(self) -> bool:
        """Whether its states are made when they are read, as they may not fit in memory."""
        definition = self.definition
        return (
            isinstance(definition, BenchmarkDefinition)
            and find_benchmark(definition.benchmark).lazy
        )

    def items(self, condition: str) -> Sequence[Item]:
        """With what follows from all the rows together: weights by share, and `never_empty`."""
        if condition not in self._items:
            items, _ = self._as_frozen(condition), self.terms  # A cached suite was not built.
            if never_empty.falling_back(items):
                items = never_empty.marked(items, self._never_empty)
            if self.definition.shares is not None:
                base = self._as_frozen(frozen.BASE)
                # The calibration rows have a mix of their own. Any others are the base's again.
                counted = items if condition == frozen.CALIBRATION else base
                items = weighted(items, self._shares(base).weights(counted))
            self._items[condition] = items
        return self._items[condition]

    def _as_frozen(self, condition: str) -> Sequence[Item]:
        if condition not in self._frozen:
            if lines := self._cached(condition, self.manifest.conditions[condition].sha256):
                self._frozen[condition] = [frozen.read_item(line) for line in lines]
            else:
                self._frozen |= {each.name: each.items for each in self.verified.conditions}
        return self._frozen[condition]

    @cached_property
    def _never_empty(self) -> set[str]:
        asked = [frozen.BASE, *self.conditions_needed(frozen.BASE)]
        items = [item for condition in asked for item in self._as_frozen(condition)]
        return never_empty.falling_back(items) - never_empty.ever_empty([*items, *self.training()])

    def _shares(self, base: Sequence[Item]) -> SuiteShares:
        given, file = self.definition.shares or {}, shown(self.folder / "suite.toml")
        return SuiteShares(given, base, getattr(self.definition, "out_of_scope", None), file)

    @cached_property
    def terms(self) -> dict[str, Terms]:
        """By question, the promises by label and the costs that its policy must have."""
        return self._terms(self._as_frozen(frozen.BASE)) if self.definition.questions else {}

    @cached_property
    def checked_labels(self) -> list[tuple[str, str]]:
        marks = read_marks(self.checked_path)
        return checked_among(self._as_frozen(frozen.BASE), marks) if marks else []

    def _terms(self, base: Iterable[Item]) -> dict[str, Terms]:
        return declared_terms(self.definition.questions, base, shown(self.folder / "suite.toml"))

    def conditions_needed(self, condition: str) -> list[str]:
        """The others whose answers its scorecard needs.

        Calibration rows are asked as the base condition is, so they fit no other's temperature.
        """
        if condition == frozen.BASE and frozen.CALIBRATION in self.manifest.conditions:
            return [frozen.CALIBRATION]
        return self.manifest.conditions[condition].references

    def training(self) -> Sequence[Example]:
        if lines := self._cached(_TRAINING, self.manifest.training.sha256):
            return [frozen.read_example(line) for line in lines]
        return self.verified.training

    def rules(self) -> Sequence[QuestionRule]:
        """The first call imports them, which runs the team's code."""
        if isinstance(definition := self.definition, BenchmarkDefinition):
            targets = find_benchmark(definition.benchmark).rules
        else:
            targets = {name: each.rule for name, each in definition.questions.items() if each.rule}
        if targets and self._rules is None:
            # The `pytest` command, unlike `python -m pytest`, leaves the project off the path.
            if (root := str(self.folder.parents[1])) not in sys.path:
                sys.path.insert(0, root)
            asked = {n: q for item in self.items(frozen.BASE) for n, q in item.questions.items()}
            self._rules = [QuestionRule(self.name, *each, asked) for each in targets.items()]
        return self._rules or ()

    def sample(self, condition: str, limit: int | None) -> list[str]:
        """The ids of a seeded sample. A larger sample holds a smaller one, in any condition."""
        ids = self.manifest.conditions[condition].items
        if limit is None:
            return ids
        chosen = set(sorted(ids, key=lambda id_: digest(f"{self.manifest.seed}:{id_}"))[:limit])
        return [id_ for id_ in ids if id_ in chosen]

    def build(self) -> tuple[Contents, Manifest]:
        """Make the suite afresh from its source, whatever the stored manifest says."""
        definition = self.definition
        if isinstance(definition, BenchmarkDefinition):
            benchmark = find_benchmark(definition.benchmark)
            contents = benchmark.contents(definition, self.folder / "suite.toml", self._edition)
        else:
            rows = own_rows.read_rows(definition, self.folder / definition.data)
            contents = own_rows.build(definition, rows)
        # So that `freeze`, `verify` and a run find a mistake in these before anything is asked.
        if definition.shares is not None:
            self._shares(contents.base)
        self._terms(contents.base)
        contents = with_stress(contents, definition)
        return contents, Manifest.of(contents, definition.seed)

    @property
    def _edition(self) -> int | None:
        try:
            return self.manifest.edition
        except DecisionGateError:  # There is none yet, or it is damaged and about to be replaced.
            return None

    @cached_property
    def verified(self) -> Contents:
        """The contents, made afresh and checked against the manifest."""
        stored = self.manifest
        contents, manifest = self.build()
        if changes := manifest.changes_since(stored):
            raise DecisionGateError(self.mismatch(changes))
        if self.cache:
            write_frozen(contents, self.cache)
        return contents

    def mismatch(self, changes: Sequence[str]) -> str:
        return (
            f"suite {self.name!r} no longer matches {shown(self.manifest_path)}: "
            f"{', '.join(changes)}.\nIf that is intended, run: decisiongate freeze {self.name}"
        )

    @cached_property
    def cache(self) -> Path | None:
        """Where a benchmark is kept frozen. A team's own rows never leave its project."""
        if self.is_lazy or not isinstance(self.definition, BenchmarkDefinition):
            return None
        definition = self.definition.model_dump_json(exclude={"shares", "questions"})
        recipe = digest(definition + self.manifest.model_dump_json(), 16)
        return cache_folder() / "frozen" / f"{self.name}-{recipe}"

    def _cached(self, name: str, sha256: str) -> list[bytes] | None:
        if self.cache is None or not (path := self.cache / f"{name}.jsonl").exists():
            return None
        content = read_bytes(path)
        return content.splitlines() if hashlib.sha256(content).hexdigest() == sha256 else None


def frozen_files(contents: Contents, folder: Path) -> dict[Path, Iterator[str]]:
    """The lines of each file. Those of the training rows come last."""
    lines = {each.name: frozen.item_lines(each.items) for each in contents.conditions}
    lines[_TRAINING] = frozen.example_lines(contents.training)
    return {folder / f"{name}.jsonl": each for name, each in lines.items()}


def write_frozen(contents: Contents, folder: Path) -> None:
    for path, lines in frozen_files(contents, folder).items():
        write_lines(path, lines)
