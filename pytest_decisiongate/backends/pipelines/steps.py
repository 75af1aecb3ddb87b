"""What a fitted estimator's steps show about its input and its output."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np


def steps_of(estimator: Any) -> list[Any]:
    """In the order that a row passes through them, without pipelines, searches and calibration."""
    # Only its own attributes count, as some wrappers pass on those of what they wrap.
    own = getattr(estimator, "__dict__", {})
    if "steps" in own:
        used = (step for _, step in own["steps"] if step not in (None, "passthrough"))
        return [inner for step in used for inner in steps_of(step)]
    if "best_estimator_" in own:
        return steps_of(own["best_estimator_"])
    if "calibrated_classifiers_" in own:
        return steps_of(own["calibrated_classifiers_"][0].estimator)
    if type(estimator).__name__ == "FrozenEstimator":
        return steps_of(estimator.estimator)
    return [estimator]


def is_multi_label(estimator: Any) -> bool:
    """For those whose `classes_` is flat either way: OneVsRestClassifier and MLPClassifier."""
    last = steps_of(estimator)[-1]
    sigmoids = getattr(last, "out_activation_", None) == "logistic" and last.n_outputs_ > 1
    return bool(sigmoids or getattr(last, "multilabel_", False))


def reads_text(estimator: Any) -> bool:
    """Whether a text vectorizer gets the whole input, perhaps after some cleaning."""
    for step in steps_of(estimator):
        if hasattr(step, "build_analyzer"):
            return True
        if hasattr(step, "transformer_list"):
            return any(reads_text(branch) for _, branch in step.transformer_list)
        if hasattr(step, "transformers_"):
            break
    return False


def column_kinds(estimator: Any, columns: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    """The columns that are known not to be plain numbers: each with `str`, or its categories."""
    if reads_text(estimator):
        yield from ((column, str) for column in columns)
        return
    for step in steps_of(estimator):
        if hasattr(step, "transformers_"):
            known = np.array(getattr(step, "feature_names_in_", columns), dtype=object)
            for _, branch, selected in step.transformers_:
                yield from column_kinds(branch, _selected(selected, known))
            return
        if hasattr(step, "transformer_list"):
            for _, branch in step.transformer_list:
                yield from column_kinds(branch, columns)
            return
        if isinstance(categories := getattr(step, "categories_", None), list):
            names = getattr(step, "feature_names_in_", columns)
            if len(names) == len(categories):
                yield from zip(names, (each.tolist() for each in categories), strict=True)
            return


def _selected(selection: Any, names: Any) -> list[Any]:
    """A ColumnTransformer takes names, places, a mask or a slice."""
    if isinstance(selection, slice):
        ends = selection.start, selection.stop
        if any(isinstance(end, str) for end in ends):  # A slice of names includes its end.
            start, stop = (end and list(names).index(end) for end in ends)
            selection = slice(start, None if stop is None else stop + 1)
        return list(names[selection])
    listed = np.atleast_1d(selection)
    if listed.dtype.kind in "biu":
        return list(names[listed]) if len(names) else []
    return list(listed.tolist())
