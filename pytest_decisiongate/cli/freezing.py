"""`decisiongate freeze`, and checking that a suite is still as it was frozen."""

import glob
import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from pytest_decisiongate.benchmarks import find_benchmark
from pytest_decisiongate.cli.shared import add_accept_downloads, current_project, say_error
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import (
    NewerFormat,
    read_bytes,
    shown,
    sides_of_conflict,
    write_lines,
)
from pytest_decisiongate.core.replacing import earlier_content, not_replaced
from pytest_decisiongate.core.text import counted, printable
from pytest_decisiongate.data.changes import what_changed
from pytest_decisiongate.data.definition import BenchmarkDefinition
from pytest_decisiongate.data.frozen import BASE, Condition, Contents
from pytest_decisiongate.data.manifest import Manifest
from pytest_decisiongate.run.project import SNAPSHOTS
from pytest_decisiongate.run.suite import Suite, frozen_files, write_frozen


def add_freeze(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("freeze", help="accept each suite's rows as they are now, after an edit")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: every suite")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="also write the frozen JSON Lines there"
    )
    add_accept_downloads(parser)
    parser.set_defaults(run=lambda options: _for_each_suite(options, _freeze))


def verify_suites(options: Namespace) -> int:
    return _for_each_suite(options, _verify)


def _for_each_suite(options: Namespace, action: Callable[[Suite, Namespace], int]) -> int:
    """One suite's problem does not keep the others from being done."""
    project, status = current_project(), 0
    if not (options.suites or project.suites):
        raise DecisionGateError("this project has no suite. Make one with: decisiongate init")
    for name in options.suites or project.suites:
        try:
            # Shell completion gives `fixtures/tickets/`.
            suite = Suite(project.suite_folder(Path(name).name))
            if not options.suites and suite.awaits_first_freeze:
                print(f"{name}: skipped until you run: decisiongate freeze {name}")
            else:
                status = max(status, action(suite, options))
        except DecisionGateError as error:
            say_error(f"{name}: {error}")
            status = 2
    return status


def _freeze(suite: Suite, options: Namespace) -> int:
    contents, manifest = suite.build()
    try:
        changes = ", ".join(manifest.changes_since(suite.manifest)) or "unchanged"
        details = list(what_changed(suite.manifest, manifest, contents))
        are_known = suite.manifest.downloads == manifest.downloads
    except NewerFormat:
        raise
    except DecisionGateError:
        changes, details, are_known = "new", [], False
    if isinstance(suite.definition, BenchmarkDefinition) and not (
        are_known or options.accept_downloads
    ):
        find_benchmark(suite.definition.benchmark).check_downloads(contents)
    if options.output:
        _require_frozen_files(contents, options.output / suite.name)
    manifest.write(suite.manifest_path)
    if options.output:
        write_frozen(contents, options.output / suite.name)
    print(f"{suite.name}: froze {_summary(manifest)} ({changes})")
    for note in (*details, *contents.notes):
        print(printable(f"  {note}"))
    for path, condition in _conflicted_baselines(suite.name, contents).items():
        _join_baseline(path, suite.name, condition)
    return 0


def _conflicted_baselines(suite: str, contents: Contents) -> dict[Path, Condition]:
    """Each with its condition, whose name may start with that of another."""
    folder = current_project().root / SNAPSHOTS
    return {
        path: condition
        for condition in sorted(contents.conditions, key=lambda each: len(each.name))
        for path in sorted(folder.rglob(glob.escape(f"{suite}-{condition.name}-") + "*.json"))
        if sides_of_conflict(read_bytes(path))
    }


def _join_baseline(path: Path, suite: str, condition: Condition) -> None:
    """One that a merge left in conflict, as when two branches each add rows and record them."""
    # Their import takes longer than most freezes.
    from pytest_decisiongate.scoring.baseline import label_digest
    from pytest_decisiongate.scoring.baseline_file import baseline_text, merged

    gold = {
        (item.id, question): None if label is None else label_digest(label)
        for item in condition.items
        for question, label in item.gold.items()
    }
    if not (both := merged(path, gold)) or both.baseline.header.suite != suite:
        return
    write_lines(path, [baseline_text(both.baseline).removesuffix("\n")])
    print(f"  joined both branches' decisions in {shown(path)}")
    if both.disputed:
        disputed = counted(both.disputed, "decision")
        print(f"  They recorded different answers to {disputed}. This branch's are kept.")


def _require_frozen_files(contents: Contents, folder: Path) -> None:
    *conditions, training = frozen_files(contents, folder)
    frozen_before = False
    for path in conditions:
        lines = earlier_content(path).splitlines()
        if not all(_has_members(line, "id", "cluster", "gold", "questions") for line in lines):
            raise not_replaced(path, "exists and does not hold frozen items", "folder with -o")
        frozen_before |= bool(lines)
    # A team's own training file could have these members too, but would lie there alone.
    lines = earlier_content(training).splitlines()
    if not all(frozen_before and _has_members(line, "state", "gold") for line in lines):
        raise not_replaced(
            training, "exists and does not hold frozen training rows", "folder with -o"
        )


def _has_members(line: bytes, *members: str) -> bool:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return False
    return isinstance(row, dict) and row.keys() >= set(members) and isinstance(row["gold"], dict)


def _verify(suite: Suite, _: Namespace) -> int:
    stored = suite.manifest
    if changes := suite.build()[1].changes_since(stored):
        print(suite.mismatch(changes))
        return 1
    print(f"{suite.name}: matches its manifest ({_summary(stored)})")
    return 0


def _summary(manifest: Manifest) -> str:
    return f"{size_of(manifest)}, SHA-256 {manifest.conditions[BASE].sha256[:12]}"


def size_of(manifest: Manifest) -> str:
    size = counted(len(manifest.conditions[BASE].items), "item")
    if manifest.training.rows:
        size += f" and {counted(manifest.training.rows, 'training row')}"
    return size
