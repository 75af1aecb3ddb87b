"""Scores an array that `numpy.save` wrote, as the library would."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.backends.logs.sample import Sample, Settings
from pytest_decisiongate.core.errors import BadInput, DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.data.tables.rows import MAX_UNPACKED_BYTES, Table
from pytest_decisiongate.run.scored_file.answers import require_same_length
from pytest_decisiongate.run.scored_file.gold import Gold, Roles
from pytest_decisiongate.run.scored_file.table import Scored
from pytest_decisiongate.scoring.given_labels import NAME_THE_COLUMNS
from pytest_decisiongate.scoring.score import score


def is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def score_array(path: Path, gold_path: Path, settings: Settings, roles: Roles) -> Scored:
    if gold_path == path or not is_array(path):
        raise DecisionGateError(
            "a .npy file holds one array. Name the answers' first and the right labels' file "
            "with --gold, as in: decisiongate score probabilities.npy --gold labels.npy"
        )
    answers, flags = _with_class_numbers(_loaded(path)), roles.labels
    question = flags.columns[0] if flags.columns else "label"
    names = flags.options_by_question([question]).get(question)
    if is_array(gold_path):
        given, rows, notes = _from_array(gold_path, answers, roles, names)
    else:
        given, rows, notes = _from_table(gold_path, settings, roles, path, len(answers))
    role = "probabilities" if answers.dtype.kind == "f" or answers.ndim > 1 else "predicted"
    given[role] = answers[rows] if role == "probabilities" else _named(answers[rows], names)
    if settings.positive:
        raise DecisionGateError(
            "a single column in a .npy file is the chance of the second of --options, so list "
            "them and leave out --positive."
        )
    try:
        table = score(labels=names, out_of_scope=roles.out_of_scope, **given).table
    except BadInput as error:
        files = {role: shown(path), "gold": shown(gold_path)}
        message = _for_the_command_line(str(error), files)
        raise DecisionGateError(message) from None
    took = f"labels from {shown(gold_path)}, and paired the two files' rows in order"
    return Scored(table, None, None, took, {"reading": notes})


def _with_class_numbers(answers: NDArray[Any]) -> NDArray[Any]:
    """Picks may have been saved as floats."""
    could_be = answers.ndim == 1 and answers.dtype.kind == "f" and answers.max() > 1
    return answers.astype(np.int64) if could_be and not (answers % 1).any() else answers


def _for_the_command_line(message: str, files: dict[str, str]) -> str:
    """The library's errors name its arguments."""
    ours = files | {"labels": "--options", "out_of_scope": "--out-of-scope"}
    message = re.sub(r"`(\w+)`", lambda match: ours.get(match[1], match[0]), message)
    message = message.replace(NAME_THE_COLUMNS, "List the columns' labels, in order, as --options")
    return message.replace("out_of_scope=", "--out-of-scope=")


_Labels = tuple[dict[str, Any], Any, list[str]]
"""The arguments for `score`, which rows have a label, and notes."""


def _from_array(
    path: Path, answers: NDArray[Any], roles: Roles, names: list[str] | None
) -> _Labels:
    if roles.weight:
        raise DecisionGateError(
            f"--weight names a column, and {shown(path)} has none. Give --gold a table with the "
            "labels and the weights."
        )
    labels = _loaded(path)
    if len(labels) != len(answers):
        raise DecisionGateError(
            f"{shown(path)} has {len(labels):,} rows, for {len(answers):,} answers. Save one "
            "label for each."
        )
    rows = np.arange(len(labels))
    if labels.ndim == 1:
        rows = rows[~np.isin(labels.astype(str), roles.labels.unlabelled)]
    notes = (
        [f"skipped {skipped:,} rows with no label"] if (skipped := len(labels) - len(rows)) else []
    )
    return {"gold": _named(labels[rows], names, roles.out_of_scope), "ids": rows}, rows, notes


def _from_table(path: Path, settings: Settings, roles: Roles, answers: Path, size: int) -> _Labels:
    gold = Gold(Sample(path, settings.of_the_file, roles.named), settings, roles, needs_ids=False)
    require_same_length(shown(answers), size, gold)
    if len(gold.questions) > 1:
        raise DecisionGateError("an array answers one question. Name one column with --label.")
    ((name, labelled),) = gold.questions.items()
    rows = labelled.places

    def kept(cells: Any) -> list[Any] | None:
        return [cells[row] for row in rows] if cells else None

    given = {
        "gold": [roles.out_of_scope if each is None else each for each in labelled.labels],
        "question": name,
        "ids": kept(gold.ids or gold.numbers),
        "texts": kept(gold.states),
        "clusters": kept(gold.clusters),
        "weights": gold.weights(rows),
        "segments": {column: kept(cells.tolist()) for column, cells in gold.segments.items()},
    }
    return given, rows, gold.notes


def _named(labels: NDArray[Any], names: list[str] | None, outside: str | None = None) -> Any:
    """Class numbers are places in --options. Flags are text, so labels become text too."""
    if labels.ndim > 1 or labels.dtype.kind not in "iu" or not (names or outside):
        return labels
    texts = list(map(str, labels.tolist()))
    if not names or not set(texts).isdisjoint(names):
        return texts
    by_place = {str(place): name for place, name in enumerate(names)}
    return [by_place.get(text, text) for text in texts]


def _loaded(path: Path) -> NDArray[Any]:
    """Mapped, so that its size is known before it is read. A pickle could run code."""
    try:
        values: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise DecisionGateError(f"cannot read {shown(path)}: {error.strerror}.") from None
    except (ValueError, EOFError):
        raise DecisionGateError(
            f"{shown(path)} is not a whole .npy file of numbers or strings. Save it again with "
            "numpy.save(path, array, allow_pickle=False)."
        ) from None
    if not values.ndim or not values.size or values.nbytes > MAX_UNPACKED_BYTES:
        raise DecisionGateError(
            f"{shown(path)} has the shape {values.shape}. It needs a row for each decision, and "
            "at most 1 GB."
        )
    Table(path, ()).check_length(len(values))
    return np.asarray(values)
