"""What the commands on production logs share: their flags, and progress on a long log."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from pytest_decisiongate.backends.logs.stream import Progress, StreamSettings
from pytest_decisiongate.cli.columns import ANSWER_FLAGS, add_flag
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import printable

_FLAGS = {
    "--id COL": "the request's id",
    "--text COL": "what a person needs in order to label it",
    **ANSWER_FLAGS,
    "--sheet NAME": "the sheet of a workbook",
    "--encoding NAME": "if a log is not UTF-8, such as windows-1252",
    "--delimiter CHAR": "between the cells of a row. Default: detected",
}
_SECONDS_BETWEEN_LINES = 5


def add_log_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the logs' columns, where their names leave doubt")
    for flag, meaning in _FLAGS.items():
        add_flag(group, flag, meaning)


def add_label_flags(parser: ArgumentParser) -> None:
    for flag, meaning in {
        "--labels": "a sheet from `decisiongate sample` that is filled in, or a folder of them",
        "--random-labels": "labelled rows that you declare to be a uniform random sample",
    }.items():
        options = {"type": Path, "action": "append", "default": [], "metavar": "FILE"}
        parser.add_argument(flag, **options, help=f"{meaning}; repeatable")  # type: ignore[arg-type]


def log_settings(options: Namespace) -> StreamSettings:
    return StreamSettings.among(vars(options) | {"spelling": "--{} {}"})


def log_flags_given(options: Namespace) -> Iterator[str]:
    """For a command that reads the same logs."""
    for flag in (each.split()[0] for each in _FLAGS):
        if (value := getattr(options, flag.removeprefix("--"))) is not None:
            yield f"{flag}={value}"


def new_sheet(options: Namespace, name: str) -> Path:
    """A name that is free, in the folder of labels."""
    folder = next((each for each in options.labels if each.is_dir()), Path("labels"))
    names = (folder / f"{name}{f'-{n}' * (n > 1)}.csv" for n in count(1))
    return next(each for each in names if not each.exists())


def progress() -> Progress:
    """It goes to stderr, and is silent on a short log."""
    last = time.monotonic()

    def tell(path: Path, lines: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            print(printable(f"{shown(path)}: {lines:,} lines so far"), file=sys.stderr, flush=True)
            last = time.monotonic()

    return tell
