"""Reads what a program hands to `Policy.decide`, from any array library and importing none.

A model can give a broken reply, which is passed on to be escalated. What only a mistake in the
program can give raises an error, since it would escalate all traffic and nobody would be told.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Number
from typing import Any

from pytest_decisiongate.core.question import YES_OR_NO, QuestionType
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.core.validation import is_probability, noul_probabilities

_NUMBER = re.compile(r"\s*(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_ONE_ROW = "Decide one row at a time, such as `probabilities[0]` or a DataFrame's `.iloc[0]`."


class AnswerReader:
    """For one question of a policy, whose labels are `options`."""

    def __init__(
        self, question: str, kind: QuestionType, options: Sequence[str], *, by_position: bool
    ) -> None:
        """With `by_position`, numbers that come without labels are in the order of `options`."""
        self._by_position = by_position
        self._question, self._kind, self._options = question, kind, options

    def by_option(self, given: Any, labels: Any) -> dict[str, Any]:
        """Each option's name with its value, still to be validated. Empty if there is no reply."""
        labels = None if labels is None else _listed(labels)
        keys = self._own_keys(given, labels)
        if keys is not None:
            values = list(given.values()) if isinstance(given, Mapping) else given.tolist()
            if labels is not None and set(self._named(labels)) != set(self._named(keys)):
                raise ValueError(
                    f"the probabilities for question {self._question!r} have labels of their own, "
                    "which are not those in `labels`. Leave `labels` out."
                )
            return self._paired(keys, values)

        shape = getattr(given, "shape", ())
        if len(shape) > 1 and (set(shape) != {1} or hasattr(given, "columns")):
            size = " by ".join(map(str, shape))
            raise self._wrong(f"a table ({_kind_of(given)}, {size})", _ONE_ROW)
        plain = _plain(given)
        is_binary = self._by_position and self._kind == "choice" and len(self._options) == 2
        takes_one_number = labels is None and (is_binary or self._kind == "noul")
        if takes_one_number:
            while isinstance(plain, list | tuple) and len(plain) == 1:  # A sigmoid's output.
                plain = _plain(plain[0])
        if plain is None or (isinstance(plain, float) and plain != plain):
            return {}
        if _is_collection(plain) and not isinstance(plain, Set | Mapping):
            return self._from_row(list(map(_plain, plain)), labels, _kind_of(given))
        if (takes_one_number or self._kind == "noul") and type(plain) in (int, float):
            sides = noul_probabilities(plain) if is_probability(plain) else {}
            return dict(zip(self._options, sides.values(), strict=False)) if is_binary else sides
        raise self._wrong(f"a single {_kind_of(plain)}", self._what_to_pass())

    def _own_keys(self, given: Any, labels: list[Any] | None) -> list[Any] | None:
        if isinstance(given, Mapping):
            return list(given)
        index: Any = getattr(given, "index", None)
        if not hasattr(index, "tolist") or getattr(given, "ndim", None) != 1:
            return None
        keys = list(index.tolist())
        # pandas numbers a Series that was given no index. Those positions are labels only if the
        # options are the same numbers, and no way of sorting them gives another order.
        if hasattr(index, "step") and keys == list(range(len(keys))):
            are_labels = labels is None and sorted(self._options) == list(map(str, keys))
            return keys if are_labels else None
        return keys

    def _from_row(self, row: list[Any], labels: list[Any] | None, kind: str) -> dict[str, Any]:
        if any(isinstance(each, Mapping) for each in row):
            raise self._wrong(f"a {kind} of mappings", self._what_to_pass())
        if any(map(_is_collection, row)):
            raise self._wrong(f"a table ({kind} of rows)", _ONE_ROW)
        if labels is None and self._by_position:
            labels = list(self._options)
        if labels is None:
            raise self._wrong(
                f"a bare row ({kind}), which does not say whose probability each number is",
                "Pass its labels in the same order, as in `labels=model.classes_`, or pass a "
                "mapping from label to probability.",
            )
        if len(labels) != len(row):
            raise ValueError(
                f"question {self._question!r} was given {counted(len(row), 'value')} and "
                f"{counted(len(labels), 'label')}. Pass one probability for each of `labels`, in "
                "the same order."
            )
        return self._paired(labels, row)

    def _paired(self, keys: Sequence[Any], given: Sequence[Any]) -> dict[str, Any]:
        if set(map(type, given)) == {float}:  # The usual case, in which nothing can be mistaken.
            return dict(zip(self._named(keys), given, strict=True))
        values = dict(zip(self._named(keys), map(_value, given), strict=True))
        for key, value in values.items():
            if _is_collection(value) or (isinstance(value, str) and not self._is_option(key)):
                what = f"a mapping whose {excerpt(key)!r} holds a {_kind_of(value)}"
                raise self._wrong(what, self._what_to_pass())
        if values and all(isinstance(each, bool) for each in values.values()):
            raise self._wrong("only True and False", self._what_to_pass())
        if values and all(isinstance(v, str) and _NUMBER.fullmatch(v) for v in values.values()):
            raise self._wrong("numbers as text", "Convert each with `float()`.")
        return values

    def _named(self, keys: Sequence[Any]) -> list[str]:
        are_names = self._kind != "noul" and set(map(type, keys)) == {str}
        names = list(keys if are_names else map(self._name, keys))
        if len(set(names)) < len(names):
            twice = Counter(names).most_common(1)[0][0]
            raise ValueError(
                f"question {self._question!r} was given the label {excerpt(twice)!r} more than "
                "once. Pass one probability for each label."
            )
        return names

    def _name(self, key: Any) -> str:
        """A classifier's classes may be numbers or booleans, where a suite has only text."""
        if type(key) is not str:
            key = _plain(key)
            if str(key) not in self._options:
                if isinstance(key, bool):
                    key = str(key).lower()
                elif isinstance(key, float) and key.is_integer():
                    key = int(key)
        name = str(key)
        return YES_OR_NO.get(name.lower(), name) if self._kind == "noul" else name

    def _is_option(self, name: str) -> bool:
        return name in self._options or (self._kind == "score" and name.isdecimal())

    def _what_to_pass(self) -> str:
        if self._kind == "noul":
            return "Pass the chance of yes alone, as a number from 0 to 1."
        return (
            "Pass this question's probabilities alone: a mapping from label to probability, or a "
            "row of `predict_proba` with `labels=model.classes_`."
        )

    def _wrong(self, what: str, remedy: str) -> TypeError:
        return TypeError(f"question {self._question!r} was given {what}. {remedy}")


def _listed(labels: Any) -> list[Any]:
    has_no_order = isinstance(labels, set | frozenset | Mapping)
    if has_no_order or not _is_collection(plain := _plain(labels)):
        raise TypeError(
            f"`labels` cannot be a {_kind_of(labels)}. Pass a list or an array of the labels, in "
            "the order of the probabilities."
        )
    return list(plain)


def _value(given: Any) -> Any:
    """An array that holds one number is that number."""
    if type(given) is float:
        return given
    value = _plain(given)
    while hasattr(given, "shape") and isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value


def _plain(value: Any) -> Any:
    """The numbers and arrays of numpy, torch, pandas and polars as Python's own."""
    if convert := getattr(value, "tolist", None) or getattr(value, "to_list", None):
        value = convert()
    if isinstance(value, Number) and not isinstance(value, int | complex):
        return float(value)  # type: ignore[arg-type]
    return None if _kind_of(value) == "NAType" else value


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray)


def _kind_of(value: Any) -> str:
    return type(value).__name__
