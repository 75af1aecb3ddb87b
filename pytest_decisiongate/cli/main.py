"""Parses the command line and turns errors into exit codes."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from io import TextIOWrapper

from pytest_decisiongate.cli import (
    compare,
    export,
    freezing,
    history,
    init,
    listing,
    monitor,
    overlap,
    policy,
    prune,
    refit,
    report,
    sample,
    score,
    suspects,
    verify,
)
from pytest_decisiongate.cli.shared import say_error
from pytest_decisiongate.core.errors import DecisionGateError

_COMMANDS = (
    score.add_score,
    init.add_init,
    listing.add_suites,
    listing.add_models,
    freezing.add_freeze,
    verify.add_verify,
    policy.add_policy,
    monitor.add_monitor,
    sample.add_sample,
    refit.add_refit,
    export.add_export,
    export.add_merge,
    prune.add_prune,
    compare.add_compare,
    report.add_report,
    history.add_history,
    suspects.add_suspects,
    overlap.add_overlap,
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits 0 when all is well, 1 when a check fails and 2 when it could not be made."""
    parser = argparse.ArgumentParser(
        prog="decisiongate",
        description="Score files, make suites and policies, watch production. Never asks a model.",
    )
    parser.add_argument("--version", action="version", version=version("pytest-decisiongate"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add_command in _COMMANDS:
        add_command(commands.add_parser)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, TextIOWrapper):  # A Windows pipe cannot take every label.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(options.run(options))
    except DecisionGateError as error:
        say_error(str(error))
        return 2
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
