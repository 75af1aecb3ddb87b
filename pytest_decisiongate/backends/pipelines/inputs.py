"""States in the form that a fitted estimator takes."""

import math
import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal

import numpy as np

from pytest_decisiongate.backends.pipelines.steps import column_kinds, reads_text, steps_of
from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.text import as_text, counted, excerpt
from pytest_decisiongate.data.labels import is_missing, tidy

Form = Literal["text", "frame", "dicts", "array"]
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE | re.ASCII)
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_BOOLEANS = {"true": True, "false": False}


class Inputs:
    def __init__(self, estimator: Any, form: Form | None, text_columns: Sequence[str]) -> None:
        first = steps_of(estimator)[0]
        names = getattr(estimator, "feature_names_in_", getattr(first, "feature_names_in_", ()))
        self.columns = [str(name) for name in names]
        """Those that it was fitted on, if it kept their names."""
        self._width: int | None = getattr(first, "n_features_in_", None)
        self._form = form or self._evident_form(estimator, first)
        self._kinds: dict[Any, Any] = {}
        for column, kind in column_kinds(estimator, self.columns or range(self._width or 0)):
            if self._kinds.get(column) is not str:
                self._kinds[column] = kind if kind is str else {tidy(str(c)): c for c in kind}
        self._kinds |= dict.fromkeys(text_columns, str)
        if self._form == "dicts":  # A DictVectorizer names a category `column=value`.
            features = getattr(first, "feature_names_", ())
            named = (str(each).partition(first.separator) for each in features)
            self._kinds |= {column: str for column, separator, _ in named if separator}

    def shape(self, state: Any) -> tuple[Form, tuple[str, ...]]:
        """States can share a call if they have the same form and columns."""
        form = self._form or ("frame" if _is_flat_object(state) else "text")
        return form, tuple(self._row(state)) if form == "frame" else ()

    def lacking(self, state: Any) -> list[str]:
        """A ColumnTransformer does without those that it drops, such as an id."""
        form, present = self.shape(state)
        return [name for name in self.columns if name not in present] if form == "frame" else []

    def of(self, states: Sequence[Any]) -> Any:
        """The argument for `predict_proba`, from states of one shape."""
        form, _ = self.shape(states[0])
        if form == "text":
            return list(map(as_text, states))
        if form == "array":
            rows = list(map(self._values, states))
            has_text = any(isinstance(value, str) for row in rows for value in row)
            return np.array(rows, dtype=object if has_text else float)
        records = [
            {name: self._cell(name, cell) for name, cell in self._row(state).items()}
            for state in states
        ]
        return records if form == "dicts" else _pandas().DataFrame(records)

    def _evident_form(self, estimator: Any, first: Any) -> Form | None:
        if self.columns:
            return "frame"
        if type(first).__name__ in ("DictVectorizer", "FeatureHasher"):
            return "dicts"
        if hasattr(first, "build_analyzer"):
            return "text"
        return "array" if self._width and not reads_text(estimator) else None

    def _row(self, state: Any) -> dict[str, Any]:
        """In the order of the fit, without columns that the estimator never saw."""
        if isinstance(state, dict) and (self.columns == [] or state.keys() & self.columns):
            return {name: state[name] for name in self.columns or state if name in state}
        # A suite with one column of state gives the cell alone.
        texts = [name for name in self.columns if self._kinds.get(name) is str]
        for candidates in (self.columns, texts):
            if len(candidates) == 1:
                return {candidates[0]: as_text(state)}
        wanted = (
            f"the columns {excerpt(', '.join(self.columns), 200)}" if self.columns else "columns"
        )
        raise Unsupported(
            f"it reads {wanted}, and the state has none. List them under `state` in suite.toml"
        )

    def _values(self, state: Any) -> list[Any]:
        cells = list(state.values()) if isinstance(state, dict) else state
        cells = cells if isinstance(cells, list) else [cells]
        if len(cells) != (self._width or len(cells)):
            raise Unsupported(
                f"it reads {counted(self._width or 0, 'feature')}, and the state has {len(cells)}. "
                "List their columns under `state` in suite.toml, in the order of the fit. If it "
                "needs a vectorizer, save the two as one Pipeline"
            )
        return [self._cell(place, cell) for place, cell in enumerate(cells)]

    def _cell(self, column: Any, cell: Any) -> Any:
        """A CSV file has only text, which is read here much as pandas would have for the fit."""
        kind = self._kinds.get(column, {})
        if kind is str:
            return "" if cell is None else cell if isinstance(cell, list) else as_text(cell)
        if cell is None:
            return None if "None" in kind else math.nan
        if isinstance(cell, list | dict):
            return cell
        if (category := tidy(str(cell))) in kind:
            return kind[category]
        if not isinstance(cell, str):
            return cell
        if is_missing(cell):
            return math.nan
        if any(isinstance(each, str) for each in kind.values()):
            return cell
        if _NUMBER.fullmatch(cell):
            return int(cell) if _WHOLE_NUMBER.fullmatch(cell) else float(cell)
        return _BOOLEANS.get(cell.lower(), cell)


def _is_flat_object(state: Any) -> bool:
    return isinstance(state, dict) and not any(isinstance(each, dict) for each in state.values())


def _pandas() -> Any:
    try:
        return import_module("pandas")
    except ImportError:
        raise Outage("this model reads a DataFrame. Run: python -m pip install pandas") from None
