"""`decisiongate history`: the measures and the coverage of many reports, over time."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from pytest_decisiongate.cli.shared import say
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown, write_lines
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.report.folder import OVERVIEW, SCORECARDS, pages_for
from pytest_decisiongate.report.history import past_runs

_NAMES_SHOWN = 5


def add_history(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("history", help="draw the measures of many reports over time")
    add = parser.add_argument
    add(
        "folders",
        type=Path,
        nargs="+",
        metavar="DIR",
        help="folders of --dg-report, or their parent",
    )
    add(
        "-o", "--output", type=Path, default=Path("history"), metavar="DIR", help="default: history"
    )
    parser.set_defaults(run=_history)


def _history(options: Namespace) -> int:
    from pytest_decisiongate.report.html.history import history_page

    for missing in (each for each in options.folders if not each.exists()):
        raise DecisionGateError(f"there is no folder {shown(missing)}.")
    found = {each.resolve(): each for named in options.folders for each in _within(named)}
    if others := [shown(each) for each in found.values() if not _is_a_report(each)]:
        say(f"Note: left out what holds no report: {', '.join(others[:_NAMES_SHOWN])}.")
    runs = past_runs([each for each in found.values() if _is_a_report(each)])
    if not any(each.entries for each in runs):
        raise DecisionGateError(
            "none of these folders has a scorecard. Give each run a folder of its own, as in "
            "pytest evals --dg-report=reports/$(date +%F), and name those."
        )
    pages, text = pages_for("history", options.output), history_page(runs, options.output)
    for page in pages:
        write_lines(page, [text])
    say(f"Drew {counted(len(runs), 'run')}. Open {shown(pages[-1])}")
    return 0


def _within(folder: Path) -> list[Path]:
    """A Windows shell expands no `*`, so the parent of the reports will do."""
    inner = sorted(folder.iterdir()) if folder.is_dir() and not _is_a_report(folder) else []
    return list(filter(_is_a_report, inner)) or [folder]


def _is_a_report(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (SCORECARDS, OVERVIEW))
