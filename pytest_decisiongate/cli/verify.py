"""`decisiongate verify`: a suite against its manifest, or a report against its own decisions."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_decisiongate.cli.freezing import verify_suites
from pytest_decisiongate.cli.shared import say, say_error
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.report.folder import DECISIONS, OVERVIEW, SCORECARDS
from pytest_decisiongate.report.verification.checking import Verification, verify_folder

_MISMATCHES_SHOWN = 20


def add_verify(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser(
        "verify", help="check a suite against its manifest, or recompute a report's figures"
    )
    parser.add_argument(
        "subjects",
        nargs="*",
        metavar="SUITE|DIR",
        help="a suite, or a folder of --dg-report. Default: every suite",
    )
    parser.set_defaults(run=_verify)


def _verify(options: Namespace) -> int:
    reports = [each for each in options.subjects if _is_report(Path(each))]
    suites = [each for each in options.subjects if each not in reports]
    statuses = [_verify_report(Path(each)) for each in reports]
    if suites or not reports:
        statuses.append(verify_suites(Namespace(suites=suites)))
    return max(statuses)


def _is_report(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (SCORECARDS, DECISIONS, OVERVIEW))


def _verify_report(folder: Path) -> int:
    status = 0
    try:
        for found in verify_folder(folder):
            for sentence in _mismatches(found) if found.mismatches else _coverage(found):
                say(sentence)
            status |= bool(found.mismatches)
    except DecisionGateError as error:
        say_error(str(error))
        return 2
    return status


def _mismatches(found: Verification) -> Iterator[str]:
    yield f"{shown(found.folder)}: the report's files do not match each other."
    yield from found.mismatches[:_MISMATCHES_SHOWN]
    if rest := found.mismatches[_MISMATCHES_SHOWN:]:
        yield f"... and {len(rest):,} more, of which the last is: {rest[-1]}"
    if found.caveat:
        yield found.caveat


def _coverage(found: Verification) -> Iterator[str]:
    if found.scorecards:
        yield (
            f"{shown(found.folder)}: {found.figures:,} figures of "
            f"{counted(found.scorecards, 'scorecard')} match the {counted(found.lines, 'line')} "
            "of decisions.jsonl."
        )
    else:
        yield f"{shown(found.folder)}: it has no scorecard of its own."
    if found.checked:
        yield f"Recomputed too, the tables of: {', '.join(sorted(found.checked))}."
    if found.pages:
        yield f"Rendered again, and the same: {', '.join(found.pages)}."
    if found.trusted:
        yield f"Taken as written: {'; '.join(sorted(found.trusted))}."
    if found.unchecked:
        yield f"Not checked: {'; '.join(sorted(found.unchecked))}."
