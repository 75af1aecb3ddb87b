"""From the gold labels and the answers that `score` is given to the columns of `Decisions`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.core import validation
from pytest_decisiongate.core.distribution import DECIMALS
from pytest_decisiongate.core.errors import BadInput
from pytest_decisiongate.core.policy import label_name
from pytest_decisiongate.core.question import Label, Question
from pytest_decisiongate.data.labels import folded
from pytest_decisiongate.scoring import probabilities as matrix
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import GoldStatus
from pytest_decisiongate.scoring.given_labels import (
    NAME_THE_COLUMNS,
    OUTSIDE,
    are_marks,
    by_name,
    first_few,
    has_sets,
    label_column,
    label_sets,
    labels_found,
    listed_labels,
    typed_like,
)
from pytest_decisiongate.scoring.inputs import (
    as_floats,
    is_missing,
    plain,
    quoted,
)
from pytest_decisiongate.stats.resampling import Bools, Floats


class Given(NamedTuple):
    """An argument's values, with the names of its columns if it has any."""

    values: NDArray[Any]
    header: list[Any] | None


@dataclass
class Answers:
    """The columns of `Decisions` that say what is right and what the model said."""

    labels: dict[str, Any]
    """Each as it was given, by its name."""
    columns: dict[str, Any]
    by_position: bool = False


def from_probabilities(right: Given, given: Given, labels: Any, out_of_scope: Any) -> Answers:
    values, own = _matrix(given)
    labels = None if labels is None else listed_labels(labels)
    if is_one_column := values.size == len(values):
        if own and labels and isinstance(own[0], str) and own[0] == labels[0]:
            raise BadInput(
                f"`probabilities` is the chance of {quoted(own[0])}, and a single column is that "
                "of the second label. Put that label second in `labels`."
            )
        _check_range(second := values.reshape(-1, 1))
        values, own = np.hstack([(1 - second).round(15), second]), None
    numbers = list(range(values.shape[1]))
    known = by_name(labels or typed_like(right.values, own or _marked(right) or numbers))
    if len(known) != values.shape[1]:
        raise BadInput(
            f"`probabilities` has {values.shape[1]:,} columns for {len(known):,} labels. Pass a "
            f"column for each label. {NAME_THE_COLUMNS}."
        )
    values = _in_order("probabilities", values, own, known)
    gold = _in_order("gold", right.values, _marked(right), known)
    _check_range(values)
    answered = np.asarray(~np.isnan(values).any(axis=1))
    if not answered.any():
        raise BadInput(
            "every row of `probabilities` has a missing value. Pass the model's answers."
        )
    values = values if answered.all() else values[answered]
    np.maximum(values, 0, out=values)
    if has_sets(gold):
        gold = _singly(gold, values, known, out_of_scope)
    if (is_multi := has_sets(gold)) and is_one_column:
        raise BadInput("`gold` has several labels a row. Give `probabilities` a column for each.")
    form = _form(known, out_of_scope, multi=is_multi)
    said, picks = (_multi if is_multi else choices)(values, form, np.flatnonzero(answered))
    columns: dict[str, Any] = {
        name: _spread(column, answered, -(name == "confidence")) for name, column in said.items()
    }
    places = np.where(answered, answered.cumsum() - 1, -1)
    columns["probabilities"] = Column[Any](values, places)  # type: ignore[arg-type]
    picks = Column(picks.values, _spread(picks.codes, answered, -1))
    golds = label_column("gold", gold, known, out_of_scope)
    reason = "invalid: a probability is missing"
    columns |= _outcomes(form, golds, picks, reason, out_of_scope)
    return Answers(known, columns, by_position=known.keys().isdisjoint(by_name(own or ())))


def from_picks(
    right: Given, given: Given, stated: Floats | None, labels: Any, out_of_scope: Any
) -> Answers:
    gold, picked = right.values, given.values
    if has_sets(gold) != has_sets(picked):
        raise BadInput(
            "one of `gold` and `predicted` has several values a row, and the other has one. If "
            "`predicted` holds probabilities, pass it as the second argument."
        )
    found = _marked(right) or _marked(given) if labels is None else listed_labels(labels)
    known = by_name(found or labels_found(gold, picked, out_of_scope))
    gold = _in_order("gold", gold, _marked(right), known)
    picked = _in_order("predicted", picked, _marked(given), known)
    form = _form(known, out_of_scope, multi=has_sets(gold))
    picks = label_column("predicted", picked, known, out_of_scope)
    confidence = np.full(len(gold), np.nan)
    if stated is not None:
        _check_confidence(stated, picks, form, are_all_known=labels is not None)
        picks = Column(picks.values, np.where(np.isnan(stated), -1, picks.codes))
        confidence = stated.clip(0, 1).round(DECIMALS)
    if not picks.present.any():
        raise BadInput("every row lacks `predicted` or `confidence`. Pass the model's answers.")
    golds = label_column("gold", gold, known, out_of_scope)
    columns = _outcomes(form, golds, picks, "no answer", out_of_scope)
    columns |= {
        "confidence": np.where(picks.present, confidence, -1.0),
        "probabilities": Column[Any](matrix.padded([]), np.full(len(gold), -1)),  # type: ignore[arg-type]
        "step": np.zeros(len(gold)),
        "adjusted": np.zeros(len(gold), dtype=bool),
    }
    return Answers(known, columns)


def _outcomes(
    form: Question, gold: Column[Label], picks: Column[Label], why: str, out_of_scope: Any
) -> dict[str, Any]:
    shared = Column.of([*gold.values, None, *picks.values, None])
    of_gold, of_picks = np.split(shared.codes, [len(gold.values) + 1])
    outside = gold.equals(form.reject or OUTSIDE)
    if outside.all():
        raise BadInput("every row of `gold` is `out_of_scope`. Add rows that have a label.")
    if out_of_scope is not None and not form.reject and OUTSIDE not in shared.values:
        raise BadInput(
            f"`out_of_scope` is {quoted(out_of_scope)}, which no row and no column has. Spell it "
            "as `gold` does, or leave it out."
        )
    return {
        "form": Column.filled(form, len(outside)),
        "gold_status": np.where(outside, GoldStatus.OUT_OF_SCOPE, 0).astype(np.int8),
        "gold": Column(shared.values, np.where(outside, -1, of_gold[gold.codes])),
        "pick": Column(shared.values, of_picks[picks.codes]),
        "rejected": picks.equals(form.reject or OUTSIDE),
        "reason": Column([why], np.where(picks.present, -1, 0)),
    }


def _matrix(argument: Given) -> tuple[Floats, list[Any] | None]:
    """A copy, with the labels that the probabilities bring along."""
    given, names = argument
    first = next((row for row in given if not is_missing(row)), None) if given.ndim == 1 else None
    if isinstance(first, Mapping):
        names = list(first)
        for number, row in enumerate(given):
            if not is_missing(row) and (not isinstance(row, Mapping) or row.keys() != first.keys()):
                raise BadInput(
                    f"row {number} of `probabilities` has other labels than the first. Give "
                    "every row a probability for each label, or None if it has no answer."
                )
        rows = (None if is_missing(row) else [row[name] for name in names] for row in given)
        given = np.fromiter(rows, dtype=object)
    values = as_floats("probabilities", given)
    if given.dtype.kind in "biu" or all(isinstance(plain(each), int) for each in given.flat):
        raise BadInput(
            "`probabilities` holds whole numbers, as `predict` returns. Pass labels as "
            "`predicted=`, or pass what `predict_proba` returns, after the right labels."
        )
    if values.ndim > 2 or not values.size:
        raise BadInput(f"`probabilities` has the shape {values.shape}. Pass a row a decision.")
    return values, None if names is None else list(map(plain, names))


def _marked(given: Given) -> list[Any] | None:
    """The labels in the header of a 0/1 matrix."""
    is_matrix = given.header and len(given.header) > 1 and are_marks(given.values)
    return given.header if is_matrix else None


def _in_order(
    argument: str, values: NDArray[Any], header: list[Any] | None, known: Mapping[str, Any]
) -> NDArray[Any]:
    """Columns that are named after the labels go by name, and any others by position."""
    own, names = list(by_name(header or ())), list(known)
    if not own or own == names:
        return values
    if set(own) == set(names):
        return np.ascontiguousarray(values[:, list(map(own.index, names))])
    fits = np.array([[folded(name) in folded(column) for column in own] for name in names])
    is_shuffled = fits.any(axis=1).all() and not fits.diagonal().all()  # As p_b, p_a for a, b.
    if is_shuffled or not known.keys().isdisjoint(own):
        raise BadInput(
            f"`{argument}` has the columns {first_few(own)}, and the labels are "
            f"{first_few(names)}. Name each column after its label, and leave out any other."
        )
    return values


def choices(values: Floats, form: Question, rows: Any) -> tuple[dict[str, Any], Column[Label]]:
    """Closes the gaps to 1, in place. `rows` numbers the values as they were given."""
    said = {"confidence": np.zeros(len(values)), "step": np.zeros(len(values))}
    adjusted, top = np.zeros(len(values), dtype=bool), np.zeros(len(values), dtype=np.intp)
    for block in matrix.blocks(~adjusted, width=values.shape[1]):
        part = slice(block[0], block[-1] + 1)
        given = values[part]
        closed, valid, said["step"][part], adjusted[part] = matrix.checked(given.copy())
        if not valid.all():
            raise BadInput(
                f"row {rows[part][valid.argmin()]} of `probabilities` sums to "
                f"{given[valid.argmin()].sum():.3f} and not 1. Pass a column for every label. If "
                "a row can have several labels, pass `gold` as lists or as a 0/1 matrix."
            )
        top[part] = matrix.top(closed)
        confidence, unsure = matrix.rounded(highest := closed[np.arange(len(closed)), top[part]])
        for n in np.flatnonzero(unsure):
            is_as_given = highest[n] == given[n, top[part][n]]
            confidence[n] = (
                round(float(highest[n]), DECIMALS) if is_as_given else _exactly(given[n], form)
            )
        said["confidence"][part], values[part] = confidence, closed
    return said | {"adjusted": adjusted}, Column[Label](form.labels, top)


def _multi(values: Floats, form: Question, _: Any) -> tuple[dict[str, Any], Column[Label]]:
    chosen = np.minimum(values, 1, out=values) >= 0.5 - validation.TIE
    confidence, unsure = matrix.rounded(np.where(chosen, values, 1 - values).prod(axis=1))
    confidence[unsure] = [_exactly(row, form) for row in values[unsure]]
    said = {"confidence": confidence, "step": matrix.rounding_steps(values)}
    return said | {"adjusted": np.zeros(len(values), dtype=bool)}, label_sets(chosen, form.labels)


def _exactly(row: Floats, form: Question) -> float:
    by_key = dict(zip(form.keys, row.tolist(), strict=True))
    return validation.read_distribution(by_key, form).confidence


def _singly(
    gold: NDArray[Any], values: Floats, known: Mapping[str, Any], out_of_scope: Any
) -> NDArray[Any]:
    """One label in every row, against probabilities that sum to 1, is a choice: one-hot gold."""
    sets = label_column("gold", gold, known, out_of_scope)
    if {*map(len, sets.values)} != {1} or not matrix.checked(values.copy()).sums_to_one.all():
        return gold
    return np.array([known.get(each[0], out_of_scope) for each in sets.values], object)[sets.codes]


def _form(known: Mapping[str, Any], out_of_scope: Any, *, multi: bool) -> Question:
    if multi and out_of_scope is not None:
        raise BadInput("`out_of_scope` is for one label a row. Give such rows [] instead.")
    if multi:
        return Question.multi(None, dict.fromkeys(known), "empty")
    reject = None if out_of_scope is None else label_name(out_of_scope)
    return replace(
        Question.choice(None, dict.fromkeys(known)), reject=reject if reject in known else None
    )


def _check_range(values: Floats) -> None:
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if not (low < -validation.HAIR or high > 1 + validation.HAIR):
        return
    remedy = "If they are logits, apply a softmax, or for one column or multi-label a sigmoid."
    if high <= 0:
        remedy = "If they are log probabilities, pass numpy.exp(probabilities)."
    elif low >= 0 and np.allclose(np.nansum(values, axis=1), 100, atol=2):
        remedy = "They look like percentages, so divide them by 100."
    raise BadInput(f"`probabilities` runs from {low:.4g} to {high:.4g}, and not 0 to 1. {remedy}")


def _check_confidence(
    stated: Floats, picks: Column[Label], form: Question, *, are_all_known: bool
) -> None:
    if ((stated < -validation.HAIR) | (stated > 1 + validation.HAIR)).any():
        raise BadInput("`confidence` must be from 0 to 1. Divide percentages by 100.")
    size = len(form.labels) + (OUTSIDE in picks.values)
    too_low = picks.present & (stated < 1 / max(size, 1) - validation.ARITHMETIC_SLACK)
    if form.type != "multi" and (are_all_known or size == 2) and too_low.any():
        raise BadInput(
            f"`confidence` is {stated[too_low.argmax()]:g} in row {too_low.argmax()}, which the "
            f"likeliest of {size} labels cannot have. If it is the chance of the second label, "
            "pass it as `probabilities`. If there are more labels, list them all in `labels`."
        )


def _spread(values: NDArray[Any], rows: Bools, missing: float) -> NDArray[Any]:
    """From the answered rows to all."""
    spread = np.full(len(rows), missing, dtype=values.dtype)
    spread[rows] = values
    return spread
