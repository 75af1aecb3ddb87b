"""`decisiongate overlap`: the items that a model may have seen in training."""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_decisiongate.cli.shared import add_store_argument, current_project, stored_model
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown, write_lines
from pytest_decisiongate.core.replacing import earlier_content, not_replaced
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data.definition import TableDefinition
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.data.own_rows import state_of
from pytest_decisiongate.data.tables import read_table
from pytest_decisiongate.data.tables.rows import Table
from pytest_decisiongate.run.scorecards import scorecard_of
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.scoring.measures import MEASURES
from pytest_decisiongate.studies.overlap import LEVELS, overlaps

_SHOWN = 3
_MEASURES = ("accuracy", "ece", "brier")


def add_overlap(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("overlap", help="find a suite's items in a model's training data")
    add = parser.add_argument
    add("suite", metavar="SUITE")
    add("file", type=Path, metavar="TRAINING_FILE", help="in any format that init reads")
    add(
        "--state", action="append", metavar="COL", help="its text. Default: as the suite's, or text"
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="if the file is not UTF-8, such as windows-1252")
    add("--delimiter", metavar="CHAR", help="between the cells of a row. Default: detected")
    add("-o", "--output", type=Path, metavar="FILE", help="write the ids there, one a line")
    add("--model", metavar="SPEC", help="score its stored answers with and without those items")
    add_store_argument(parser)
    parser.set_defaults(run=_overlap)


def _overlap(options: Namespace) -> int:
    """Exits 1 if any item is found, so that it can guard a training job."""
    if options.output and os.path.realpath(options.output) == os.path.realpath(options.file):
        raise DecisionGateError("-o would overwrite the training file. Name another.")
    suite = Suite(current_project().suite_folder(options.suite))
    if suite.is_lazy:
        raise DecisionGateError(
            f"the states of {suite.name} are generated. For ones that no model can have seen, "
            "change its `seed`."
        )
    if options.output:
        _require_list_of_ids(options.output, suite)
    own = suite.definition.state if isinstance(suite.definition, TableDefinition) else ["text"]
    columns = options.state or own
    table = Table(options.file, columns, (), options.encoding, options.sheet, options.delimiter)
    rows = [row for row in read_table(table) if not all(map(row.is_blank, columns))]
    if not rows:
        raise DecisionGateError(
            f"{shown(options.file)} has no text in {columns[0]!r}. Name the column with --state."
        )
    items = suite.items(BASE)
    tested, training = [_text(i.state) for i in items], [_text(state_of(r, columns)) for r in rows]
    found = overlaps(tested, training)

    counts = Counter(match.level for match in found.values())
    print(f"{len(found):,} of {counted(len(items), 'item')} match {counted(len(rows), 'row')}:")
    for level in LEVELS:
        print(f"  {level}: {counts[level]:,}")
        for place, match in [each for each in found.items() if each[1].level == level][:_SHOWN]:
            row = f"row {rows[match.training_row].number}"
            print("   ", excerpt(f"{items[place].id}: {tested[place]}", 76))
            print("   ", excerpt(f"{row}: {training[match.training_row]}", 76))
    ids = [items[place].id for place in found]
    if options.output:
        write_lines(options.output, ids)
        print(f"Wrote their ids to {shown(options.output)}, for scorecard.without(ids)")
    if options.model:
        print(*_rescored(options, ids), sep="\n")
    return int(bool(found))


def _require_list_of_ids(path: Path, suite: Suite) -> None:
    """The list has no header to be known by, so that any tool can read it."""
    ids = suite.manifest.conditions[BASE].items
    known = {line for id_ in ids for line in id_.encode().splitlines()}
    if not known.issuperset(earlier_content(path).splitlines()):
        raise not_replaced(path, f"exists and is not a list of ids of suite {suite.name!r}")


def _text(state: Any) -> str:
    """Without the names of a JSON state's members, which every row shares."""
    if isinstance(state, dict | list):
        return "\n".join(map(_text, state.values() if isinstance(state, dict) else state))
    return "" if state is None else str(state)


def _rescored(options: Namespace, ids: Sequence[str]) -> Iterator[str]:
    with stored_model(options.model, options.store) as (run, model):
        whole = scorecard_of(run, options.suite, BASE, model)
    clean = whole.without(ids)
    yield f"{excerpt(model.name, 19):<20}{'all items':<28}without them"
    yield f"{'  decisions':<20}{whole.decisions:<28,}{clean.decisions:,}"
    for name in _MEASURES:
        yield f"  {MEASURES[name].short:<18}{getattr(whole, name)!r:<28}{getattr(clean, name)!r}"
