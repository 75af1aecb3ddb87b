"""Which of a log's lines answer which of a suite's items."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from pytest_decisiongate.backends.logs.names import ID, fits
from pytest_decisiongate.backends.logs.sample import Sample
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import counted, excerpt, to_json
from pytest_decisiongate.data import own_rows
from pytest_decisiongate.data.definition import Definition, TableDefinition
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.data.labels import tidy
from pytest_decisiongate.data.tables.rows import Row


class Target(NamedTuple):
    """The condition whose answers are wanted."""

    suite: str
    condition: str
    items: Sequence[Item]
    definition: Definition
    suites: Collection[str] = ()
    conditions: Collection[str] = ()
    """With `suites`, the names that mean ours in a log's columns `suite` and `condition`."""


class Matched(NamedTuple):
    by_id: Mapping[str, Sequence[Row]]
    strays: Sequence[Row]
    notes: Sequence[str] = ()


def id_columns(sample: Sample, *first: str | None) -> list[str]:
    """Those that may hold ids, the likeliest first."""
    named = (name for name in sample.names if fits(name, ID))
    return [name for name in dict.fromkeys([*first, "id", *named]) if name and sample.has(name)]


def match(rows: Sequence[Row], target: Target, ids: Sequence[str], has_states: bool) -> Matched:
    """By the first of the columns `ids` that has the suite's, or else by the states."""
    ours, others = _of_the_condition(rows, target)
    others, notes = _of_the_same_run(ours, others, target, ids)
    file, items = shown(rows[0].table.path), target.items
    wanted, lines = {item.id for item in items}, [*ours, *others]
    column = next((n for n in ids if any(id_in(row, n) in wanted for row in lines)), None)
    if lines and column is None and has_states and not any(map(digest_in, lines)):
        return _by_state(lines, target)._replace(notes=notes)
    if not ours and column is None:
        where = f"{target.suite}/{target.condition}"
        raise Unsupported(f"no line of {file} has the `suite` and `condition` {where}")
    if not ids:
        raise DecisionGateError(
            f"{file} has no column 'id', so its lines cannot be matched to suite "
            f"{target.suite!r}. Name the column of ids, as in recorded:FILE,id=COLUMN."
        )
    by_id: dict[str, list[Row]] = {item.id: [] for item in items}
    strays: list[Row] = []
    for row in lines:
        by_id.get(id_in(row, column or ids[0]), strays).append(row)
    _check_digests(items, by_id, strays)
    if column is None:
        raise DecisionGateError(
            f"no id in {file}, such as {excerpt(id_in(lines[0], ids[0]), 40)!r}, is an id of suite "
            f"{target.suite!r}, such as {excerpt(items[0].id, 40)!r}. Set `id` in suite.toml to "
            "the column that the log uses, and freeze the suite again."
        )
    return Matched(by_id, strays, notes)


def digest_in(row: Row) -> str | None:
    """A log may have a column named `request` for something else."""
    cell = row.cells.get("request")
    return cell if isinstance(cell, str) and re.fullmatch("[0-9a-f]{32}", cell) else None


def id_in(row: Row, column: str) -> str:
    return "" if isinstance(row.cells.get(column), dict | list) else tidy(row.text(column))


def _of_the_condition(rows: Iterable[Row], target: Target) -> tuple[list[Row], list[Row]]:
    """The lines that are marked as its own, and those whose marks mean nothing to us."""
    ours, others = [], []
    for row in rows:
        suite = id_in(row, "suite") or target.suite
        condition = id_in(row, "condition") or BASE
        if (suite, condition) == (target.suite, target.condition):
            ours.append(row)
        elif (
            not digest_in(row)
            and (suite == target.suite or suite not in target.suites)
            and target.condition == (condition if condition in target.conditions else BASE)
        ):
            others.append(row)
    return ours, others


def _of_the_same_run(
    ours: Sequence[Row], others: list[Row], target: Target, ids: Sequence[str]
) -> tuple[list[Row], list[str]]:
    """Those of `others` that may serve, and notes on the rest.

    A column tells one run from another if it has our own name too, or if an item has two lines.
    """
    notes = []
    for column, own in (("suite", target.suite), ("condition", target.condition)):
        marked = {row.number: row for row in others if id_in(row, column) not in ("", own)}
        if not marked or not ours:
            continue
        theirs = {id_in(row, ids[0]) for row in marked.values()} if ids else set()
        if any(id_in(r, column) == own or (ids and id_in(r, ids[0]) in theirs) for r in ours):
            example = excerpt(id_in(next(iter(marked.values())), column), 30)
            lines = counted(len(marked), "line")
            notes.append(f"left out {lines} whose `{column}` is not {own!r}, such as {example!r}")
            others = [row for row in others if row.number not in marked]
    return others, notes


def _by_state(rows: Sequence[Row], target: Target) -> Matched:
    definition = target.definition
    assert isinstance(definition, TableDefinition)
    found = defaultdict(list)
    for row in rows:
        if row.cells.keys() >= {*definition.state} and not own_rows.has_no_state(
            row, definition.state
        ):
            found[to_json(own_rows.state_of(row, definition.state))].append(row)
    by_id: dict[str, Sequence[Row]] = {n.id: found[to_json(n.state)] for n in target.items}
    has_repeats = any(len(each) > 1 for each in by_id.values())
    if has_repeats and all(row.cells.keys() >= {*definition.columns} for row in rows):
        # With its gold labels, each of the rows that share a state is known as an item of its own.
        numbered = {row.number: row for row in rows}
        places = own_rows.build(definition, rows).places
        own = places.items if places else {}
        by_id |= {id_: [numbered[own[id_]]] for id_ in by_id.keys() & own.keys()}
    if not (used := {row.number for each in by_id.values() for row in each}):
        raise Unsupported(
            f"{shown(rows[0].table.path)} has none of the ids or states of suite {target.suite!r}"
        )
    return Matched(by_id, [row for row in rows if row.number not in used])


def _check_digests(
    items: Sequence[Item], by_id: Mapping[str, Sequence[Row]], strays: Sequence[Row]
) -> None:
    stale = [
        row
        for item in items
        for row in by_id[item.id]
        if (digest := digest_in(row)) and digest != item.request.digest()
    ]
    # Where ids come from the state, an edited state shows as a line with no item and the reverse.
    if not all(by_id.values()):
        stale += filter(digest_in, strays)
    if stale:
        raise stale[0].error(
            "request",
            f"this answers another request than the suite now makes ({counted(len(stale), 'line')} "
            "in all): a state, a question or which questions a row has was edited. Ask the model "
            "again, then run `decisiongate export`.",
        )
