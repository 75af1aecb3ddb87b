"""Reads the labels that `score` is given: one a row, a list a row, or a 0/1 matrix."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.core.errors import BadInput
from pytest_decisiongate.core.policy import label_name
from pytest_decisiongate.core.question import Label
from pytest_decisiongate.data.labels import folded
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.inputs import (
    as_column,
    is_collection,
    is_missing,
    plain,
    plain_array,
    quoted,
)
from pytest_decisiongate.stats.resampling import Bools

NAME_THE_COLUMNS = "Name the columns in their order, as in labels=model.classes_"
OUTSIDE = "(out of scope)"
"""The name of that label where it is no option."""


def typed_like(gold: NDArray[Any], labels: list[Any]) -> list[Any]:
    """In the type of the gold labels, where a header or a default has another."""
    kind, names = type(plain(gold.flat[0])) if gold.size else None, list(map(label_name, labels))
    if has_sets(gold) or kind not in (bool, int, float, str):
        return labels
    if kind is bool:
        is_binary = set(names) in ({"0", "1"}, {"false", "true"})
        return [name in ("1", "true") for name in names] if is_binary else labels
    with suppress(ValueError):
        if list(map(label_name, typed := list(map(kind, names)))) == names:
            return typed
    return labels


def label_sets(marks: Bools, names: Sequence[str]) -> Column[Label]:
    rows = Column.of(map(bytes, np.ascontiguousarray(marks)))
    sets = [tuple(sorted(n for n, mark in zip(names, r, strict=True) if mark)) for r in rows.values]
    return Column[Label](sets, rows.codes)


def label_column(
    argument: str, given: NDArray[Any], known: Mapping[str, Any], out_of_scope: Any
) -> Column[Label]:
    """By name. 1, 1.0 and "1" are one label, as a file or a frame's header may change its type."""
    names = {value: name for name, value in known.items()} | {name: name for name in known}

    def name_of(value: Any) -> str:
        for spelling in (value, label_name(value), str(value)):
            if spelling in names:
                return names[spelling]
        if out_of_scope is not None and label_name(value) == label_name(out_of_scope):
            return OUTSIDE
        if isinstance(value, float) and 0 < value < 1:
            raise BadInput(f"`{argument}` holds fractions. Pass the right labels first.")
        listed = first_few(list(known.values()))
        raise BadInput(
            f"`{argument}` has the label {quoted(value)}, which is not among the labels: "
            f"{listed}. {NAME_THE_COLUMNS}. If no label fits, pass out_of_scope={quoted(value)}."
        )

    if not has_sets(given):
        column = as_column(argument, given, complete=argument == "gold")
        return Column[Label](list(map(name_of, column.values)), column.codes)
    if (marks := _marks(argument, given, len(known))) is not None:
        return label_sets(marks, list(known))
    for number, row in enumerate(given):
        if not (is_collection(row) or (argument == "predicted" and is_missing(row))):
            raise BadInput(f"row {number} of `{argument}` is no list. Pass [] for no labels.")
    return Column[Label].of(
        tuple(sorted({name_of(plain(n)) for n in row})) if is_collection(row) else None
        for row in given
    )


def are_marks(given: NDArray[Any]) -> bool:
    if given.dtype.kind in "biuf":
        return bool(np.isin(given, (0, 1)).all())
    return all(isinstance(cell, int | float) and cell in (0, 1) for cell in map(plain, given.flat))


def _marks(argument: str, given: NDArray[Any], width: int | None) -> Bools | None:
    """A 0/1 matrix. Lists are one if each has a 0 or a 1 for every label."""
    if given.ndim > 1:
        if given.ndim > 2 or width not in (None, given.shape[1]) or not are_marks(given):
            raise BadInput(
                f"`{argument}` is a matrix, so it needs a 0 or a 1 for each label in every row. "
                "Pass that, or one label a row, or a list of labels a row. Probabilities go "
                "second, and each output of a multi-output model needs a call of its own."
            )
        return given.astype(bool)
    rows = [plain(row) for row in given]
    if not all(
        isinstance(row, list | tuple) and len(row) == (width or len(rows[0])) for row in rows
    ):
        return None
    is_binary = len(rows[0]) > 1 and all(cell in (0, 1) for row in rows for cell in row)
    return np.array(rows, dtype=bool) if is_binary else None


def labels_found(gold: NDArray[Any], picked: NDArray[Any], out_of_scope: Any) -> list[Any]:
    """That of out-of-scope rows is an option only if the model picks it."""
    if not has_sets(gold):
        right = as_column("gold", gold).values
        said = as_column("predicted", picked, complete=False).values
        if any(isinstance(n, float) and not n.is_integer() for n in {*said} - {*right}):
            raise BadInput(
                "`predicted` holds fractions. Pass probabilities as the second argument."
            )
    elif (marks := _marks("gold", gold, None)) is not None:
        return list(range(marks.shape[1]))
    elif _marks("predicted", picked, None) is not None:
        raise BadInput(f"`predicted` is a matrix and `gold` is not. {NAME_THE_COLUMNS}.")
    else:
        right, said = (
            list(dict.fromkeys(plain(n) for row in side if is_collection(row) for n in row))
            for side in (gold, picked)
        )
    _check_spelling(right, said)
    inside = [n for n in right if out_of_scope is None or label_name(n) != label_name(out_of_scope)]
    distinct = {label_name(each): each for each in reversed(dict.fromkeys([*inside, *said]))}
    labels = typed_like(gold, list(distinct.values()))
    return sorted(labels, key=lambda n: (0, n) if isinstance(n, int | float) else (1, str(n)))


def _check_spelling(gold: Sequence[Any], picked: Sequence[Any]) -> None:
    """A right answer that is spelt or encoded otherwise would count as wrong."""
    right, said = (set(map(label_name, side)) for side in (gold, picked))
    near = {*map(folded, right)} & {*map(folded, said - right)}
    if near or (gold and picked and right.isdisjoint(said) and {*gold}.isdisjoint(picked)):
        shown = ([n for n in side if not near or folded(str(n)) in near] for side in (gold, picked))
        raise BadInput(
            "`gold` has {} where `predicted` has {}. Spell the labels alike in both. If they "
            "are different labels, list them all in `labels`.".format(*map(first_few, shown))
        )


def first_few(labels: Sequence[Any]) -> str:
    return ", ".join(map(quoted, labels[:8])) + ", ..." * (len(labels) > 8)


def has_sets(given: NDArray[Any]) -> bool:
    first_present = islice(filterfalse(is_missing, given.flat), 100)
    return given.size > len(given) or (
        given.dtype == object and any(map(is_collection, first_present))
    )


def listed_labels(labels: Any) -> list[Any]:
    if listed := [plain(each) for each in plain_array("labels", labels).tolist()]:
        return listed
    raise BadInput("`labels` is empty. List every label, or leave it out.")


def by_name(labels: Sequence[Any]) -> dict[str, Any]:
    named = {label_name(each): each for each in labels}
    if len(named) < len(labels) or any(is_missing(n) or is_collection(n) for n in labels):
        raise BadInput("`labels` must name each column once, with a text or a number.")
    return named
