"""Holds each file of a report against what it is made from, and keeps account of what it cannot."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import damaged, read_bytes, shown
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.report import files
from pytest_decisiongate.report.folder import DECISIONS, SCORECARDS, VERIFICATION, is_withdrawn
from pytest_decisiongate.report.gathering import RESAMPLING, installed_packages
from pytest_decisiongate.report.inputs import Inputs, code_sha256
from pytest_decisiongate.report.overview import overview_pages, part_folders, read_overview
from pytest_decisiongate.report.result import Key, RunResult
from pytest_decisiongate.report.verification import earlier, exemptions
from pytest_decisiongate.report.verification.differences import (
    ABSENT,
    Differences,
    first_difference,
)
from pytest_decisiongate.report.verification.rebuilding import Rebuilding, name_of

_LISTS = ("scorecards", "summaries", "changes", "required_misses")
_OF_THE_FILES = ("decisions_sha256", "verification_sha256", "report_text")


@dataclass
class Verification:
    folder: Path
    scorecards: int = 0
    lines: int = 0
    figures: int = 0
    mismatches: list[str] = field(default_factory=list)
    caveat: str | None = None
    is_of_this_release: bool = False
    checked: set[str] = field(default_factory=set)
    """Beside the scorecards: the kinds of summary, and the changes."""
    pages: list[str] = field(default_factory=list)
    trusted: set[str] = field(default_factory=set)
    """What was read as written, since it came from data that the report does not hold."""
    unchecked: set[str] = field(default_factory=set)


def verify_folder(folder: Path) -> Iterator[Verification]:
    """For several projects, that of each and then that of the pages which list them."""
    if not files.holds_several(folder):
        yield Recomputed(folder).check(files.read_result(folder))
        return
    overview, results = read_overview(folder), {}
    found = Verification(folder, is_of_this_release=True)
    for project, part in part_folders(folder, (n.project for n in overview.reports)).items():
        results[project] = result = files.read_result(part)
        own = Recomputed(part, may_be_empty=True).check(result)
        found.is_of_this_release &= own.is_of_this_release
        yield own
    with files.as_damage_to(folder):
        _check_pages(found, overview_pages(overview, results))
    yield found


class Recomputed:
    """A report's result as it follows from the folder's other files."""

    def __init__(self, folder: Path, *, may_be_empty: bool = False) -> None:
        stored = files.read_result(folder)
        texts = read_bytes(folder / DECISIONS).splitlines()
        self._folder, self._digest = folder, files.digest_of_lines(texts)
        self._texts = _by_scorecard(texts, folder / DECISIONS)
        self._faults: list[str] = []
        self._inputs: Inputs | None = None
        self._entries: dict[str, dict[str, Any]] | None = None
        is_empty = not stored.scorecards and not texts and stored.decisions_sha256 == self._digest
        if is_empty and not may_be_empty:
            path = shown(folder / SCORECARDS)
            raise DecisionGateError(f"{path} has no scorecard, so there is nothing to verify.")
        try:
            self._inputs = files.read_inputs(folder, stored)
        except files.EditedInputs:
            self._faults.append(f"{VERIFICATION} does not match verification_sha256: it was edited")
            return
        self._exemptions = [exemptions.STATES, exemptions.STOPS]
        with files.as_damage_to(folder):
            if self._inputs:
                rebuilding = Rebuilding(self._inputs, self._texts)
            else:
                rebuilding = earlier.EarlierRebuilding(stored, self._texts)
                self._exemptions += rebuilding.exemptions()
            result = rebuilding.result()
        self._result = result if stored.report_text else files.without_text(result)
        self._faults += rebuilding.faults
        if rebuilding.is_whole:
            self._entries = self._entries_of(self._result)
        if not self._is_of_this_release:
            self._exemptions += [exemptions.WORDING, exemptions.LATER_MEMBERS]
            if not self._inputs or self._result.resampling != RESAMPLING:
                self._exemptions.append(exemptions.INTERVALS)

    def check(self, stored: RunResult, *, with_pages: bool = True) -> Verification:
        lines = sum(map(len, self._texts.values()))
        found = Verification(self._folder, len(stored.scorecards), lines)
        found.is_of_this_release = self._is_of_this_release
        if self._entries is not None:
            self._compare(stored, self._entries, found)
        found.mismatches += self._faults
        for key in sorted(self._texts.keys() - {card.key for card in stored.scorecards}):
            count = counted(len(self._texts[key]), "line")
            found.mismatches.append(f"{name_of(key)}: {count} in {DECISIONS}, but no scorecard")
        if stored.decisions_sha256 != self._digest:
            found.mismatches.append(
                f"{DECISIONS} does not match decisions_sha256: a line was added, removed or edited"
            )
        drawn_by = stored.resampling, stored.packages.get("numpy")
        if found.mismatches and drawn_by != (RESAMPLING, installed_packages()["numpy"]):
            found.caveat = (
                "It was written with another numpy or method of resampling, which can move "
                "intervals, p-values and held-out figures a little. Its `packages` has the "
                "versions to verify it with."
            )
        if with_pages and not found.mismatches:
            with files.as_damage_to(self._folder):
                _check_pages(found, files.pages(stored))
        return found

    @property
    def _is_of_this_release(self) -> bool:
        return self._inputs is not None and self._inputs.code_sha256 == code_sha256()

    def _compare(
        self, stored: RunResult, again: Mapping[str, Mapping[str, Any]], found: Verification
    ) -> None:
        differences, scored = Differences(self._exemptions), {c.key for c in stored.scorecards}
        if unscored := {each.key for each in stored.changes} - scored:
            names = ", ".join(map(name_of, sorted(unscored)))
            found.unchecked.add(f"the changes of {names}, as the report lacks those decisions")
            stored = stored.model_copy(
                update={"changes": [each for each in stored.changes if each.key in scored]}
            )
        for place, entries in self._entries_of(stored).items():
            for name in {**again[place], **entries}:
                written, recomputed = (each.get(name, ABSENT) for each in (entries, again[place]))
                differences.compare(place, written, recomputed, name and f"{name}: ")
        found.mismatches += differences.found
        found.figures = differences.figures
        found.unchecked |= differences.passed_over
        kinds = {each.kind for each in stored.summaries} & {n.kind for n in self._result.summaries}
        found.checked = kinds if self._inputs else kinds.intersection(earlier.SUMMARIES)
        if self._inputs and stored.changes:
            found.checked.add("changes")
        found.trusted = set(self._trusted(stored))

    def _entries_of(self, result: RunResult) -> dict[str, dict[str, Any]]:
        """By the place that exemptions know them by, and then by the name that people do."""
        entries: dict[str, dict[str, Any]] = {name: {} for name in (*_LISTS, "other_summaries")}

        def add(place: str, name: str, entry: Any) -> None:
            while name in entries[place]:
                name += " again"
            entries[place][name] = entry.as_json()

        for card in result.scorecards:
            add("scorecards", name_of(card.key), card)
        for each in result.summaries:
            is_known = self._inputs or each.kind in earlier.SUMMARIES
            name = f"the {each.kind} of {f'{each.model} on ' * bool(each.model)}{each.suite}"
            add("summaries" if is_known else "other_summaries", name, each)
        for change in result.changes:
            add(
                "changes", ", ".join((f"the change of {name_of(change.key)}", *change.part)), change
            )
        for miss in result.required_misses:
            add("required_misses", f"the required rows of {name_of(miss.key)}", miss)
        return entries | {"result": {"": result.model_dump(exclude={*_LISTS, *_OF_THE_FILES})}}

    def _trusted(self, stored: RunResult) -> Iterator[str]:
        yield "the settings, the gates' outcomes and where the answers came from"
        if any(card.measures.get("flips") for card in stored.scorecards):
            yield "which answers flipped"
        if self._inputs:
            yield from ["the baselines"] * bool(self._inputs.checks)
            yield from ["what each rule decides"] * bool(self._inputs.rules)
        elif any(b'"scaling"' in own[0] for own in self._texts.values()):
            yield "the temperatures that a calibration split gave"


def _check_pages(found: Verification, pages: Mapping[str, str]) -> None:
    for name, text in pages.items():
        if not (path := found.folder / name).is_file() or is_withdrawn(path):
            found.unchecked.add(f"{name}, which was removed")
        elif not (difference := first_difference(read_bytes(path), text.encode())):
            found.pages.append(name)
        elif found.is_of_this_release:
            found.mismatches.append(f"{name}, {difference}")
        else:
            found.unchecked.add(f"{name}, as another release wrote it")


def _by_scorecard(texts: Sequence[bytes], path: Path) -> dict[Key, list[bytes]]:
    groups = defaultdict(list)
    for number, text in enumerate(texts, start=1):
        try:
            line = json.loads(text)
            groups[str(line["suite"]), str(line["condition"]), str(line["model"])].append(text)
        except files.MALFORMED:
            raise damaged(path, f"line {number} is not a decision", files.REMEDY) from None
    return dict(groups)
