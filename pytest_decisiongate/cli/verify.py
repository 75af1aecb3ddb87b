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
from pytest_decisiongate.report.verification import Verification, verify_folder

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
    try:
        found = verify_folder(folder)
    except DecisionGateError as error:
        say_error(str(error))
        return 2
    for sentence in _mismatches(folder, found) if found.mismatches else _coverage(folder, found):
        say(sentence)
    return int(bool(found.mismatches))


def _mismatches(folder: Path, found: Verification) -> Iterator[str]:
    yield f"{shown(folder)}: scorecards.json does not match decisions.jsonl."
    yield from found.mismatches[:_MISMATCHES_SHOWN]
    if rest := found.mismatches[_MISMATCHES_SHOWN:]:
        yield f"... and {len(rest):,} more, of which the last is: {rest[-1]}"
    if found.caveat:
        yield found.caveat


def _coverage(folder: Path, found: Verification) -> Iterator[str]:
    yield (
        f"{shown(folder)}: {found.figures:,} figures of {counted(found.scorecards, 'scorecard')} "
        f"match the {counted(found.lines, 'line')} of decisions.jsonl."
    )
    yield f"Checked, in each scorecard: {', '.join(found.checked)}."
    if found.summaries:
        yield f"Checked, the tables of: {', '.join(sorted(found.summaries))}."
    if found.trusted:
        yield f"Taken from the lines as written: {'; '.join(sorted(found.trusted))}."
    places = {"in the scorecards": found.unchecked, "beside them": found.unchecked_beside}
    others = [f"{place}, {', '.join(sorted(names))}; " for place, names in places.items() if names]
    yield f"Not checked: every interval; {''.join(others)}and the folder's other files."
