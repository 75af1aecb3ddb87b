"""`decisiongate prune`: lists old answers in the store, and removes them when told to."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import closing

from pytest_decisiongate.cli.shared import add_store_argument, current_project, say
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.secrets import redacted_version
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.report.notes import age
from pytest_decisiongate.run.store import FILE, AnswerStore, Prunable

_SECONDS_IN_A_DAY = 86_400


def add_prune(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("prune", help="list stored answers that are replaced or old, to remove")
    meaning = "also every answer of more than this age, even if `reuse` would take it"
    parser.add_argument("--older-than", type=float, metavar="DAYS", help=meaning)
    parser.add_argument("--yes", action="store_true", help="remove them. Default: only list them")
    add_store_argument(parser)
    parser.set_defaults(run=_prune)


def _prune(options: Namespace) -> int:
    days = options.older_than
    if days is not None and not days >= 0:
        raise DecisionGateError("--older-than is a number of days, as in --older-than 30.")
    folder = options.store or current_project().default_store
    if not (folder / FILE).is_file():
        raise DecisionGateError(f"{shown(folder)} has no {FILE}. Name a store with --store.")
    before = 0 if days is None else time.time() - days * _SECONDS_IN_A_DAY
    with closing(AnswerStore(folder)) as store:
        if not (found := store.prunable(before)):
            say(f"There is nothing to remove from {shown(folder)}.")
            return 0
        _list("Replaced by newer answers:", [each for each in found if each.is_replaced])
        old = [each for each in found if not each.is_replaced]
        _list("Old, and would have to be asked for again:", old)
        if options.yes:
            say(f"Removed {counted(store.prune(before), 'answer')} from {shown(folder)}.")
        else:
            answers = counted(sum(each.answers for each in found), "answer")
            say(f"Nothing was removed. Add --yes to remove {answers} from {shown(folder)}.")
    return 0


def _list(heading: str, groups: list[Prunable]) -> None:
    """The store knows a model only by a digest, so its version has to name it."""
    if groups:
        print(heading)
    for each in groups:
        version = excerpt(redacted_version(each.version), 60) if each.version else "no version"
        size = f"{each.size / 1000:,.0f} kB"
        print(
            f"  {version}: {counted(each.answers, 'answer')}, {size}, from {age(each.newest)} ago"
        )
