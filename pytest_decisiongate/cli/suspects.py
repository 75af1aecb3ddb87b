"""`decisiongate suspects`: the likely label errors, as a sheet for a person to go through."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

from pytest_decisiongate.cli.shared import add_model_arguments, say, stored_model
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.core.text import as_text, counted
from pytest_decisiongate.data.checked_labels import mark_of, read_marks, write_marks
from pytest_decisiongate.data.definition import TableDefinition
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.data.sheets import review
from pytest_decisiongate.data.sheets.writing import require_new
from pytest_decisiongate.run.scorecards import scorecard_of
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.scoring.suspects import Suspect


def add_suspects(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("suspects", help="write the labels that are likeliest to be wrong")
    add = parser.add_argument
    add("suite", metavar="SUITE")
    add_model_arguments(parser)
    meaning = "a .csv or .xlsx file. If it exists, its verdicts are read first. Default: review.csv"
    add("-o", "--output", type=Path, default=Path("review.csv"), metavar="SHEET", help=meaning)
    meaning = "another sheet to read verdicts from; repeatable"
    add("--reviewed", type=Path, action="append", default=[], metavar="SHEET", help=meaning)
    parser.set_defaults(run=_suspects)


def _suspects(options: Namespace) -> int:
    sheet: Path = options.output
    if not (is_there := os.path.lexists(sheet)):
        require_new(sheet)
    right = {
        n for each in [*options.reviewed, *[sheet] * is_there] for n in review.marked_right(each)
    }
    with stored_model(options.model, options.store) as (run, model):
        suite = run.suite(options.suite)
        if suite.is_lazy:
            raise DecisionGateError(
                f"code computed the labels of {suite.name}, so none is suspect."
            )
        items = {item.id: item for item in suite.items(BASE)}
        _remember(suite, items, right)
        found = scorecard_of(run, suite.name, BASE, model, with_calibration=False).suspects()
    if is_there:
        _set_aside(sheet)
    if not found:
        say(
            f"{model.name} puts no label of {suite.name} in doubt. "
            "Where a model is mostly wrong on a question, its answers are not used to doubt labels."
        )
        return 0
    review.write_review_sheet(sheet, _rows(found, suite, items))
    own = suite.definition if isinstance(suite.definition, TableDefinition) else None
    mend = own and (
        f" Correct a wrong one in {shown(suite.folder / own.data)}, at the row that is given, and "
        f"then run `decisiongate freeze {suite.name}`."
    )
    say(
        f"Wrote {counted(len(found), 'doubtful label')} to {shown(sheet)}, the likeliest error "
        f'first. Where a label is right, put yes under "{review.VERDICT}" and run this again, so '
        f"that the row does not come back.{mend or ''}"
    )
    return 0


def _remember(suite: Suite, items: Mapping[str, Item], right: set[str]) -> None:
    marks = read_marks(suite.checked_path)
    asked = ((item, name) for item in items.values() for name in item.gold) if right else ()
    known = {mark_of(item, name): item.id for item, name in asked}
    if new := {mark: known[mark] for mark in right & (known.keys() - marks.keys())}:
        write_marks(suite.checked_path, marks | new)
        say(f"Noted {counted(len(new), 'label')} as right. Commit {shown(suite.checked_path)}.")


def _set_aside(sheet: Path) -> None:
    """It may hold more of somebody's work than the verdicts."""
    names = (sheet.with_stem(f"{sheet.stem}-{n}") for n in count(1))
    kept = next(each for each in names if not os.path.lexists(each))
    try:
        sheet.rename(kept)
    except OSError as error:
        raise DecisionGateError(
            f"cannot rename {shown(sheet)}: {error.strerror}. Close it, or name another file."
        ) from None
    say(f"The earlier sheet is now {shown(kept)}.")


def _rows(
    found: Sequence[Suspect], suite: Suite, items: Mapping[str, Item]
) -> Iterator[tuple[review.ReviewRow, str]]:
    places = suite.verified.places if isinstance(suite.definition, TableDefinition) else None
    for each in found:
        row = str(places.items[each.id]) if places else ""
        labels = label_text(each.gold), label_text(each.predicted)
        cells = row, each.id, each.question, as_text(each.state), *labels, f"{each.confidence:.3f}"
        yield review.ReviewRow(*cells), mark_of(items[each.id], each.question)
