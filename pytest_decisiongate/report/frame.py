"""A scorecard's decisions as a pandas or polars data frame."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from pytest_decisiongate.core.errors import BadInput, DecisionGateError, suggest
from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.core.text import as_text
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.given_labels import OUTSIDE
from pytest_decisiongate.scoring.scorecard import Scorecard

_LIBRARIES = ("pandas", "polars")


def frame(card: Scorecard, backend: str | None) -> Any:
    import narwhals

    card.require_variant()
    table, given, whole = card.table, card.subject.array_input, card.variants.shipped
    library: Any = _library(backend or (given.frame_library if given else None))
    if given:
        places = table.places_in(whole.keys) if card.subject.parts else slice(None)
        table = table[np.argsort(given.positions[places])]
    gold, picks = _labels(card, table)
    columns: dict[str, Any] = {
        "id": _of_one_type(table.id.tolist()),
        "question": table.question.tolist(),
        "gold": gold,
        "predicted": picks,
        "confidence": np.where(table.is_answered, table.confidence, np.nan),
        "correct": table.correct,
        "brier": table.brier,
    }
    # A generated state is slow to make, and may be very long.
    texts = [None if isinstance(n, LazyItem | None) else as_text(n) for n in table.state.values]
    if any(texts):
        columns["text"] = Column(texts, table.state.codes).tolist()
    last = {} if table.weight is None else {"weight": table.weight}
    last |= _probabilities(table)
    for name, values in table.segments.items():
        while name in columns or name in last:
            name = f"segment_{name}"
        columns[name] = values.tolist()
    found = narwhals.from_dict(columns | last, backend=library).to_native()
    return found.fill_nan(None) if library == "polars" else found


def _library(wanted: str | None) -> str:
    if wanted not in (None, *_LIBRARIES):
        raise BadInput(f"`backend` cannot be {wanted!r}. {suggest(str(wanted), _LIBRARIES)}")
    for name in [wanted] if wanted else _LIBRARIES:
        if find_spec(name):
            return name
    needed = wanted or " or ".join(_LIBRARIES)
    raise DecisionGateError(
        f"to_frame() needs {needed}. Install it: pip install {wanted or 'pandas'}"
    )


def _labels(card: Scorecard, table: Decisions) -> tuple[list[Any], list[Any]]:
    """Gold and picked. Lists stay lists, unless other questions have a single label."""
    form, names = table.form.distinct()[0], list(table.gold.values)
    outside = card.as_given(form.reject or OUTSIDE) if card.subject.array_input else None
    values: list[Any]
    if (is_multi := table.is_type("multi")).all():
        values = [None if isinstance(n, str) else list(card.as_given(n)) for n in names] + [None]
    else:
        values = list(map(label_text if is_multi.any() else card.as_given, names))
        values = _of_one_type([*values, outside if card.out_of_scope else None])
    gold = np.where(table.is_out_of_scope, len(names), table.gold.codes)
    return Column(values, gold).tolist(), Column(values, table.pick.codes).tolist()


def _of_one_type(cells: list[Any]) -> list[Any]:
    """A column of polars cannot hold both numbers and text."""
    is_mixed = len(set(map(type, cells)) - {type(None)}) > 1
    return [None if each is None else str(each) for each in cells] if is_mixed else cells


def _probabilities(table: Decisions) -> dict[str, Any]:
    options, known = {form.labels for form in table.form.distinct()}, table.probabilities.present
    if len(options) > 1 or not known.any():
        return {}
    values = np.full((len(table), len(labels := options.pop())), np.nan)
    values[known] = table[known].matrix()
    return {f"p_{label}": column for label, column in zip(labels, values.T, strict=True)}
