"""`decisiongate monitor`: has the traffic drifted, and does the promise still hold?"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from pytest_decisiongate.cli.logs import (
    add_label_flags,
    add_log_flags,
    log_flags_given,
    log_settings,
    new_sheet,
    progress,
)
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.policy import Policy
from pytest_decisiongate.core.shell import command_line
from pytest_decisiongate.core.text import printable
from pytest_decisiongate.report.lines import wrapped
from pytest_decisiongate.report.monitoring.files import write_report
from pytest_decisiongate.report.monitoring.record import monitoring_record
from pytest_decisiongate.scoring.settings import read_settings
from pytest_decisiongate.studies.monitoring.monitor import Monitoring, watch

_EXIT_CODES = (
    "Exits 1 if a promise is broken or the last period has drifted, and 3 if the labels cannot yet "
    "rule out twice a promised rate."
)


def add_monitor(add_parser: Callable[..., ArgumentParser]) -> None:
    meaning = "watch a policy in production: drift with no labels, and its promise with some"
    parser = add_parser("monitor", help=meaning, epilog=_EXIT_CODES)
    add_watching_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write a page there")
    parser.set_defaults(run=_monitor)


def add_watching_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("policy", type=Path, metavar="POLICY")
    meaning = "one file for each period, the oldest first"
    parser.add_argument("logs", type=Path, nargs="+", metavar="LOG", help=meaning)
    add_label_flags(parser)
    add_log_flags(parser)


def watched(options: Namespace) -> Monitoring:
    files = options.logs, options.labels, options.random_labels
    settings = log_settings(options), read_settings(Path.cwd())
    return watch(Policy.load(options.policy), *files, *settings, progress())


def _monitor(options: Namespace) -> int:
    record = monitoring_record(found := watched(options))
    if step := _next_step(found, options):
        record.next_step, words = step
        record.next_command = command_line(["decisiongate", *words, *log_flags_given(options)])
    page = write_report(record, options.report) if options.report else None
    if options.json:
        print(json.dumps(record.as_json(), indent=2))
        return found.exit_code
    print(found)
    if record.next_step:
        print("", *wrapped(record.next_step), printable(f"  {record.next_command}"), sep="\n")
    if page:
        print(printable(f"Open {shown(page)}"))
    return found.exit_code


def _next_step(found: Monitoring, options: Namespace) -> tuple[str, list[str]] | None:
    """Why, and the command's words."""
    promises = [each for question in found.questions for each in question.promises]
    policy, last = shown(options.policy), found.periods[-1].path
    if broken := [each.estimate.periods[0] for each in promises if each.status == "broken"]:
        words = ["refit", policy, *(shown(each.path) for each in found.periods[min(broken) :])]
        words += [f"--labels={shown(each)}" for each in options.labels]
        words += [f"--random-labels={shown(each)}" for each in options.random_labels]
        return (
            "To make a weighted suite of the labels since then, and fit a stricter policy:",
            words,
        )
    if any(each.period == len(found.periods) - 1 for each in found.audits):
        return None
    sheet = new_sheet(options, last.name.partition(".")[0])
    words = ["sample", shown(last), f"--policy={policy}", "-o", shown(sheet)]
    return "To learn the risk in the last period, draw a sample and have it labelled:", words
