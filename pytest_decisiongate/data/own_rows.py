"""Makes a suite from a team's own file of labelled rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.item import Example, Item
from pytest_decisiongate.core.question import YES_OR_NO, Label, members
from pytest_decisiongate.core.text import counted, excerpt, to_json
from pytest_decisiongate.data.definition import TableDefinition
from pytest_decisiongate.data.frozen import BASE, CALIBRATION, Condition, Contents, Places
from pytest_decisiongate.data.gold import GoldColumns
from pytest_decisiongate.data.labels import folded, look_up, tidy
from pytest_decisiongate.data.repeats import as_separate_draws, cluster_of, notes_on_repeats
from pytest_decisiongate.data.tables import read_table
from pytest_decisiongate.data.tables.paths import same_name
from pytest_decisiongate.data.tables.rows import Row, Table, row_list
from pytest_decisiongate.data.weights import WeightColumn

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "eval"), "test"),
    **dict.fromkeys(("calibration", "calib", "validation", "valid", "val", "dev"), CALIBRATION),
}
_FLAGS = YES_OR_NO | {"": "false"}


def read_rows(definition: TableDefinition, path: Path) -> list[Row]:
    settings = definition.encoding, definition.sheet, definition.delimiter
    return read_table(Table(path, definition.columns, (), *settings))


def build(definition: TableDefinition, rows: Sequence[Row]) -> Contents:
    """The suite's contents, in an order that does not depend on the order of the file."""
    table = rows[0].table
    _keep_nested_gold_from_the_model(definition, table)
    labels = {name: GoldColumns(name, definition, rows) for name in definition.questions}
    option_rows: dict[str, dict[str, list[int]]] = {
        name: {option: [] for option in each.question.labels} for name, each in labels.items()
    }
    asked: dict[str, list[tuple[Row, Item]]] = {"test": [], CALIBRATION: []}
    training: list[Example] = []
    unlabelled: list[int] = []
    for row in rows:
        gold = {name: label.gold(row) for name, label in labels.items() if label.is_labelled(row)}
        if not gold:
            unlabelled.append(row.number)
            continue
        for name, label in gold.items():
            for option in members(labels[name].question.reject if label is None else label):
                option_rows[name][option].append(row.number)
        split = look_up(row, definition.split, _SPLITS) if definition.split else "test"
        if split == "test" or (split == CALIBRATION and set(gold.values()) != {None}):
            asked[split].append((row, _item(row, definition, labels, gold)))
        elif in_scope := {name: label for name, label in gold.items() if label is not None}:
            training.append(Example(state_of(row, definition.state), in_scope))
    if definition.weight:
        asked = _with_weights(asked, definition.weight)
    tested, calibrating = (_identified(each, definition.id) for each in asked.values())
    items, calibration = [item for _, item in tested], [item for _, item in calibrating]
    if definition.repeats != "copies":
        items, calibration = as_separate_draws(items), as_separate_draws(calibration)
    if not any(label is not None for item in items for label in item.gold.values()):
        raise DecisionGateError(
            f"{shown(table.path)} has no rows to score: "
            "each is unlabelled, out of scope or for training."
        )

    notes = [*table.notes, *_percentages(definition, table)]
    for name, column in labels.items():
        notes += column.notes(option_rows[name])
    if unlabelled:
        notes.append(note_on_unlabelled(unlabelled))
    notes += notes_on_repeats(asked["test"], definition.repeats)
    if definition.out_of_scope and not any(None in item.gold.values() for item in items):
        notes.append(f"no row to score has the out-of-scope label {definition.out_of_scope!r}")
    conditions = [Condition(BASE, BASE, items)]
    scored_clusters = {item.cluster for item in items} if calibration else set()
    if apart := [item for item in calibration if item.cluster not in scored_clusters]:
        conditions.append(Condition(CALIBRATION, CALIBRATION, apart))
    if shared := len(calibration) - len(apart):
        notes.append(f"left out {counted(shared, 'calibration row')} in the cluster of an item")
    training.sort(key=lambda example: to_json([example.state, example.gold]))
    groups = {name: labels[name].groups() for name, q in definition.questions.items() if q.groups}
    places = Places({item.id: row.number for row, item in (*calibrating, *tested)}, option_rows)
    return replace(
        Contents.without_leaks(conditions, training, notes), groups=groups, places=places
    )


def note_on_unlabelled(rows: Sequence[int]) -> str:
    return f"skipped {counted(len(rows), 'row')} with no label: {row_list(rows)}"


def _with_weights(
    asked: dict[str, list[tuple[Row, Item]]], column: str
) -> dict[str, list[tuple[Row, Item]]]:
    reader = WeightColumn(column)
    for row, _ in chain(*asked.values()):
        reader.add(row)
    weights = iter(reader.values())
    return {
        split: [(row, replace(item, weight=next(weights))) for row, item in pairs]
        for split, pairs in asked.items()
    }


def _keep_nested_gold_from_the_model(definition: TableDefinition, table: Table) -> None:
    for label in filter(table.nested.__contains__, definition.label_columns):
        for state in definition.state:
            if same_name(label).startswith(f"{same_name(state)}."):
                raise DecisionGateError(
                    f"the label {label!r} is inside the state {state!r}, so models would see it. "
                    f"Name only the parts that they may see, such as '{state}.text'."
                )


def _percentages(definition: TableDefinition, table: Table) -> Iterator[str]:
    """Soft gold and weights are numbers either way. Any other cell is text, and 15% is not 0.15."""
    soft = {column for each in definition.questions.values() for column in each.soft_columns}
    for column, numbers in table.percentages.items():
        if column not in (*soft, definition.weight):
            yield (
                f"read percent cells in {column!r} as fractions, 0.15 for 15%: "
                f"{row_list(numbers)}. To keep the sign, store them as text."
            )


def _identified(asked: Sequence[tuple[Row, Item]], id_column: str | None) -> list[tuple[Row, Item]]:
    """The items, each with an id of its own, in the order of the ids."""
    if id_column:
        _check_ids(asked, id_column)
    return sorted(asked if id_column else _numbered(asked), key=lambda pair: pair[1].id)


def _item(
    row: Row,
    definition: TableDefinition,
    labels: dict[str, GoldColumns],
    gold: dict[str, Label | None],
) -> Item:
    state = state_of(row, definition.state)
    from_state = cluster_of(state)
    group = tidy(row.text(definition.cluster)) if definition.cluster else ""
    return Item(
        id=tidy(row.text(definition.id)) if definition.id else from_state,
        state=state,
        questions={name: labels[name].question for name in gold},
        gold=gold,
        cluster=group or from_state,
        required=bool(definition.required and look_up(row, definition.required, _FLAGS) == "true"),
        segments={column: folded(row.text(column)) for column in definition.segments},
        soft={name: soft for name in gold if (soft := labels[name].soft(row))},
    )


def has_no_state(row: Row, columns: Sequence[str]) -> bool:
    return all(row.is_blank(column) or row.cells[column] in ([], {}) for column in columns)


def state_of(row: Row, columns: Sequence[str]) -> Any:
    if has_no_state(row, columns):
        raise row.error(columns[0], "the row has a label and no text. Fill it in or remove it.")
    parts = {}
    for column in columns:
        if isinstance(part := row.cells[column], str):
            part = part.replace("\r\n", "\n").replace("\r", "\n").strip()
        parts[column] = part
    if len(columns) > 1:
        return parts
    # A bare number is no state on the wire.
    return part if isinstance(part, (str, dict, list)) else to_json(part)


def _check_ids(tested: Sequence[tuple[Row, Item]], column: str) -> None:
    first_rows: dict[str, int] = {}
    for row, item in tested:
        if not item.id:
            raise row.error(column, "the id is empty. Give every row an id of its own.")
        if (first := first_rows.setdefault(item.id, row.number)) != row.number:
            raise row.error(
                column,
                f"the id {excerpt(item.id, 40)!r} is also in row {first}. "
                "Give every row an id of its own, or remove `id` from suite.toml.",
            )


def _numbered(asked: Sequence[tuple[Row, Item]]) -> Iterator[tuple[Row, Item]]:
    """Tell apart the rows that have the same state, and so the same id."""

    def content(pair: tuple[Row, Item]) -> tuple[str, float]:
        item = pair[1]
        frozen = to_json([item.gold, item.cluster, item.required, item.segments, item.soft])
        return frozen, item.weight or 0

    seen: Counter[str] = Counter()
    for row, item in sorted(asked, key=content):
        seen[item.id] += 1
        yield row, item if seen[item.id] == 1 else replace(item, id=f"{item.id}-{seen[item.id]}")
