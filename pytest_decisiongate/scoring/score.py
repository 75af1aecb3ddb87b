"""`score`: a scorecard from labels and predictions, with no project and no pytest."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from pytest_decisiongate.core.errors import BadInput
from pytest_decisiongate.core.policy import label_name
from pytest_decisiongate.core.question import Label
from pytest_decisiongate.data.labels import folded
from pytest_decisiongate.data.shares import Shares
from pytest_decisiongate.scoring import answers
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.given_labels import OUTSIDE
from pytest_decisiongate.scoring.inputs import (
    Inputs,
    header,
    is_collection,
    is_missing,
    one_a_row,
    plain,
    plain_array,
    quoted,
)
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import ArrayInput, Subject
from pytest_decisiongate.scoring.variants import Variants
from pytest_decisiongate.stats.resampling import Floats, Ints

# Names of equal length sort as their numbers do, so a report reads back in the same order.
_FIRST_CLUSTER = 10**9


def score(
    gold: Iterable[Any],
    probabilities: Iterable[Any] | None = None,
    *,
    labels: Iterable[Any] | None = None,
    predicted: Iterable[Any] | None = None,
    confidence: Iterable[Any] | None = None,
    ids: Iterable[Any] | None = None,
    texts: Iterable[Any] | None = None,
    clusters: Iterable[Any] | None = None,
    segments: Any = None,
    weights: Iterable[Any] | None = None,
    shares: Mapping[Any, float] | None = None,
    out_of_scope: object = None,
    question: str = "label",
    name: str = "model",
) -> Scorecard:
    """Measure a model's predictions against the right labels. Nothing is written or printed.

    Every argument with an entry for each row may be a list, a numpy array, a torch tensor, or a
    pandas or polars Series or DataFrame.

    Parameters
    ----------
    gold : array-like of shape (n,) or (n, k)
        The right label of each row. Lists of labels, or a 0/1 matrix, make it multi-label.
    probabilities : array-like of shape (n, k) or (n,)
        A 2-D array such as `predict_proba` returns, a DataFrame whose columns are the labels, a
        list of dicts, or for two labels the chance of the second. A row with NaN is unanswered.
    labels : array-like of shape (k,), optional
        The label of each column, such as `model.classes_`. Default: the names that a DataFrame
        or the dicts have, or else 0, 1, ...
    predicted, confidence : array-like of shape (n,), optional
        In place of `probabilities`: each row's predicted label, and its probability if known.
    ids : array-like of shape (n,), optional
        What `compare` pairs rows by. Default: row numbers.
    texts : array-like of shape (n,), optional
        What the model saw, to show beside its mistakes.
    clusters : array-like of shape (n,), optional
        Rows with the same value, such as one customer's, count as dependent in every interval.
    segments : DataFrame, named Series or dict of array-like, optional
        Columns to measure apart, with `Scorecard.segment`.
    weights : array-like of shape (n,), optional
        How much real traffic each row stands for. Only their ratios matter.
    shares : dict or pandas Series, optional
        In place of `weights`: each label's share of real traffic, as fractions, percentages or
        counts. If some labels are left out, give fractions, and those labels divide the rest.
    out_of_scope : label, optional
        The gold label of the rows that no label fits. Acting on one of them is an error.
    question : str
        What is being decided. `Policy.decide` takes this name.
    name : str
        The model's, for reports.

    Returns
    -------
    Scorecard

    Raises
    ------
    ValueError
        If an argument cannot be what it is passed as. The message names it, and the remedy.

    Examples
    --------
    >>> from pytest_decisiongate import score
    >>> gold = ["billing", "access", "access", "billing"]
    >>> rows = [[0.1, 0.9], [0.8, 0.2], [0.4, 0.6], [0.3, 0.7]]
    >>> card = score(gold, rows, labels=["access", "billing"])
    >>> float(card.accuracy), round(card.brier, 3)
    (0.75, 0.25)
    """
    if (probabilities is None) == (predicted is None) or (
        predicted is None and confidence is not None
    ):
        raise BadInput("pass either `probabilities`, or `predicted` with or without `confidence`.")
    if is_collection(out_of_scope := plain(out_of_scope)):
        raise BadInput("`out_of_scope` is one label. Give it as `gold` to the rows that none fits.")
    if weights is not None and shares is not None:
        raise BadInput("`weights` and `shares` both say what a row stands for. Pass one of them.")
    inputs = Inputs()
    right = answers.Given(inputs.array("gold", gold), header(gold))
    if probabilities is not None:
        values = inputs.array("probabilities", _side_by_side(probabilities))
        is_series = values.ndim == 1 and values.dtype.kind == "f"
        names = [getattr(probabilities, "name", "")] if is_series else header(probabilities)
        given = answers.Given(values, names)
        said = answers.from_probabilities(right, given, labels, out_of_scope)
    else:
        given = answers.Given(inputs.array("predicted", predicted), header(predicted))
        stated = None if confidence is None else inputs.numbers("confidence", confidence)
        said = answers.from_picks(right, given, stated, labels, out_of_scope)

    rows = len(right.values)
    given_ids = None if ids is None else _ids(inputs, ids)
    groups = given_ids if clusters is None else inputs.column("clusters", clusters)
    table = Decisions.build(
        id=np.arange(rows) if given_ids is None else np.fromiter(given_ids.tolist(), object),
        question=Column.filled(str(question), rows),
        cluster=Column.filled(None, rows) if groups is None else _ranked(groups, str),
        weight=None if weights is None else _weights(inputs, weights),
        segments={
            str(column): _ranked(
                inputs.column(f"segments[{column!r}]", cells, complete=False), _segment
            )
            for column, cells in _segment_columns(segments).items()
        },
        state=Column.filled(None, rows) if texts is None else _texts(inputs, texts),
        **said.columns,
    )
    if shares is not None:
        table = replace(table, weight=_by_share(table, shares, out_of_scope))
    table, order = in_an_order_of_its_own(table, by_id=given_ids is not None)
    names_given = said.labels | {OUTSIDE: out_of_scope}
    as_given = ArrayInput(names_given, said.by_position, inputs.frame_library, order)
    suite = "predictions" if question == "label" else str(question)
    return Scorecard(Subject(suite, "base", str(name), array_input=as_given), Variants(table))


def in_an_order_of_its_own(table: Decisions, *, by_id: bool) -> tuple[Decisions, Ints]:
    """With where each row was. Unless the table has clusters, each row becomes one."""
    names = Column.ranked(list(map(str, table.id.tolist()))) if by_id else None
    order = np.lexsort((table.question.codes, names.codes if names else _fingerprints(table)))
    table = table[order]
    if not table.cluster.present.any():
        numbers: Any = range(_FIRST_CLUSTER, _FIRST_CLUSTER + len(table))
        table = replace(table, cluster=Column(numbers, np.arange(len(table))))
    return table, order


def _side_by_side(given: Any) -> Any:
    """For several labels a row, scikit-learn returns a list with a two-column array for each."""
    if not (isinstance(given, list | tuple) and given and getattr(given[0], "ndim", 0) == 2):
        return given
    tables = [plain_array("probabilities", each) for each in given]
    if len(tables) < 2 or {each.shape for each in tables} != {(len(tables[0]), 2)}:
        raise BadInput(
            "`probabilities` is a list of tables, so each must be one label's, with a column for "
            "no and one for yes. Join batches with numpy.concatenate. If a label was never or "
            "always set in training, pass a matrix with the chance of each label."
        )
    return np.column_stack([each[:, 1] for each in tables])


def _texts(inputs: Inputs, texts: Any) -> Column[str]:
    cells = one_a_row("texts", inputs.array("texts", texts)).tolist()
    return Column.of_objects([None if is_missing(each) else str(each) for each in cells])


def _ids(inputs: Inputs, ids: Any) -> Column[Any]:
    column = inputs.column("ids", ids)
    names = _ranked(column, str)
    if (counts := np.bincount(names.codes)).max() > 1:
        raise BadInput(
            f"`ids` has {quoted(names.values[int(counts.argmax())])} in {counts.max():,} rows. "
            "Give each row an id of its own. To group rows, pass that column as `clusters`."
        )
    return column


def _weights(inputs: Inputs, weights: Any) -> Floats | None:
    values = inputs.numbers("weights", weights)
    if not (usable := np.isfinite(values) & (values > 0)).all():
        raise BadInput(
            f"`weights` is {values[usable.argmin()]:g} in row {usable.argmin()}. Give every row a "
            "weight above 0, and leave out the rows that should not count."
        )
    return values if np.ptp(values) else None


def _by_share(table: Decisions, shares: Any, out_of_scope: object) -> Floats:
    if not hasattr(shares, "items"):
        raise BadInput('`shares` needs a share for each label, as in {"fraud": 0.02, "ok": 0.98}.')
    counts: dict[Label | None, int] = dict(table.gold.counts().items())
    if outside := int(table.is_out_of_scope.sum()):
        counts[None] = outside
    given = [(label_name(plain(label)), plain(share)) for label, share in shares.items()]
    word = None if out_of_scope is None else label_name(out_of_scope)
    weights = Shares(given, table.form.values[0], counts, word, "`shares`").weights(counts)
    return table.gold.map(lambda label: weights.get(label, 0.0), weights[None])


def _segment_columns(segments: Any) -> Mapping[Any, Any]:
    if segments is None or isinstance(segments, Mapping):
        return segments or {}
    if hasattr(segments, "columns"):
        return {column: segments[column] for column in segments.columns}
    if not getattr(segments, "name", None):
        raise BadInput('`segments` needs a name for each column, as in {"channel": channels}.')
    return {segments.name: segments}


def _segment(value: Any) -> str:
    return "" if value is None else folded(str(plain(value)))


def _ranked(column: Column[Any], name: Any) -> Column[str]:
    values = [*column.values, *([] if column.present.all() else [None])]
    return Column.ranked(list(map(name, values)))[column.codes]


def _fingerprints(table: Decisions) -> Ints:
    """They put rows with no id in an order that does not depend on the one they came in."""
    labels = (c.map(lambda each: crc32(repr(each).encode()), 0) for c in (table.gold, table.pick))
    figures = (table.confidence, table.gold_probability, table.brier, table.weight)
    numbers = (np.nan_to_num(each).round(12).view(np.int64) for each in figures if each is not None)
    groups = (each.codes for each in (table.cluster, *table.segments.values()))
    mixed = np.zeros(len(table), dtype=np.uint64)
    for column in (*labels, *numbers, *groups):
        mixed = (mixed ^ column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return mixed.view(np.intp)
