"""What the commands share: the project, and runs on its stored answers."""

import sys
import time
import uuid
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.secrets import redact
from pytest_decisiongate.core.shell import command_line
from pytest_decisiongate.core.text import printable, printable_lines
from pytest_decisiongate.data.frozen import BASE, CALIBRATION
from pytest_decisiongate.report.lines import wrapped
from pytest_decisiongate.run.board import Board, new_board_folder
from pytest_decisiongate.run.dispatcher import NotStored
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.project import Project
from pytest_decisiongate.run.session import Run, RunOptions


def current_project() -> Project:
    if project := Project.find([Path.cwd()]):
        return project
    raise DecisionGateError("there is no fixtures/<suite>/suite.toml in this folder or above it.")


def say(sentence: str) -> None:
    print(*wrapped(sentence), sep="\n")


def say_command(words: Sequence[str]) -> None:
    """On a line of its own, so that it can be copied."""
    print(printable(f"  {command_line(['decisiongate', *words])}"))


def say_error(message: str) -> None:
    print(printable_lines(redact(f"error: {message}")), file=sys.stderr)


def add_store_argument(parser: ArgumentParser) -> None:
    meaning = "the answer store. Default: .decisiongate"
    parser.add_argument("--store", type=Path, metavar="DIR", help=meaning)


def add_model_arguments(parser: ArgumentParser) -> None:
    meaning = "as for pytest. Default: the configured model, or tfidf"
    parser.add_argument("--model", metavar="SPEC", help=meaning)
    add_store_argument(parser)


@contextmanager
def offline_run(
    models: Sequence[str], store: Path | None, limit: int | None = None
) -> Iterator[Run]:
    project, run_id = current_project(), uuid.uuid4().hex
    store = store or project.default_store
    options = RunOptions(run_id, time.time(), store, models, "offline", limit)
    board = Board(new_board_folder())
    try:
        with closing(Run(project, options, board)) as run:
            yield run
    finally:
        board.remove()


@contextmanager
def stored_model(spec: str | None, store: Path | None) -> Iterator[tuple[Run, Model]]:
    """An offline run of one model. If it lacks answers, the error says how to get them."""
    with offline_run([spec] if spec else [], store) as run:
        if len(run.specs) > 1:
            raise DecisionGateError("several models are configured. Choose one with --model.")
        try:
            yield run, run.model(run.specs[0])
        except NotStored as error:
            suite, _, condition = error.condition.partition("/")
            marker = suite if condition in (BASE, CALIBRATION) else f"{suite}_stress"
            command = ["pytest", "evals", "-m", marker, f"--dg-model={run.specs[0].text}"]
            command += [f"--dg-store={store}"] if store else []
            raise DecisionGateError(
                f"{error.what}, and this command never asks a model. First run:\n"
                f"  {command_line(command)}"
            ) from None


def add_accept_downloads(parser: ArgumentParser) -> None:
    meaning = "freeze fast_decisions though its files differ from a third party's hashes"
    parser.add_argument("--accept-downloads", action="store_true", help=meaning)
