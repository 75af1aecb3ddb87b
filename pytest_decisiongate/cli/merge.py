"""`decisiongate merge`: the answer stores of several jobs, joined into one."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from pytest_decisiongate.cli.shared import current_project
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.run.store import FILE, AnswerStore


def add_merge(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("merge", help="add the answers of other stores to this project's")
    parser.add_argument("stores", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--store", type=Path, metavar="DIR", help="into. Default: .decisiongate")
    parser.set_defaults(run=_merge)


def _merge(options: Namespace) -> int:
    if absent := [each for each in options.stores if not (each / FILE).is_file()]:
        raise DecisionGateError(
            f"{shown(absent[0])} has no {FILE}. Name a folder that was a run's --dg-store."
        )
    target = options.store or current_project().default_store
    with closing(AnswerStore(target)) as ours:
        for folder in options.stores:
            with closing(AnswerStore(folder)) as theirs:
                added = sum(map(ours.take, theirs.pages()))
            print(f"{shown(folder)}: {counted(added, 'new answer')}")
    print(f"Merged into {shown(target)}. To gate on them: pytest evals --dg-answers=offline")
    return 0
