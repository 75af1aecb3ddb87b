"""What a cell of a log says, before it is held against a question's options."""

import math
from array import array
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_decisiongate.backends.wire import read_answer
from pytest_decisiongate.core.question import Label, Question
from pytest_decisiongate.core.secrets import redacted_excerpt
from pytest_decisiongate.core.text import to_json
from pytest_decisiongate.core.validation import are_probabilities, is_probability
from pytest_decisiongate.data.labels import is_missing, tidy
from pytest_decisiongate.data.tables.paths import unpacked
from pytest_decisiongate.data.tables.rows import as_number

NO_ANSWER = "no answer in its line"
LACKS_A_PROBABILITY = "invalid: a probability is missing"
_NOT_UNDERSTOOD = "invalid: expected a probability for each option"
_NAMES = ("name", "label", "intent", "class", "category", "choice", "labels", "classes")
_SCORES = ("confidence", "score", "probability", "prob", "p", "scores", "probabilities")


class Said(NamedTuple):
    """One logged answer, in the log's own words. Where there is none, a string says why."""

    row: int
    names: tuple[str, ...] = ()
    values: Sequence[float] = ()
    """With no names, they go by position, and a single one is the chance of one label."""
    choice: Label | None = None
    confidence: float | None = None
    by_key: bool = False
    """Whether it is a reply as it came over the wire, which names options by their keys."""


def are_the_same(first: Said | str, second: Said | str) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    one, other = (
        (dict(zip(n.names or range(len(n.values)), n.values, strict=True)), n.choice, n.confidence)
        for n in (first, second)
    )
    return one == other


def said_in(cell: Any, row: int, question: Question) -> Said | str:
    """A number, a label, an object or a list, in any of the forms that models answer in."""
    cell = unpacked(cell)
    if isinstance(cell, dict):
        return _in_object(cell, row, question)
    if isinstance(cell, list):
        return _in_list(cell, row, question)
    if isinstance(cell, bool):
        return Said(row, choice=to_json(cell))
    is_label = isinstance(cell, int | str) and tidy(str(cell)) in question.labels
    if cell is None or (is_missing(str(cell)) and not is_label):
        return NO_ANSWER
    if is_label or (isinstance(cell, str) and as_number(cell) is None):
        return Said(row, choice=tidy(str(cell)))
    return _ranking((), [cell], row)


def _in_object(cell: Mapping[Any, Any], row: int, question: Question) -> Said | str:
    # A label may be called "type" too, but then its value is a number.
    if (
        isinstance(cell.get("type"), str)
        or isinstance(cell.get("probabilities"), dict)
        or (question.type == "noul" and "noul" in cell)
    ):
        return _in_reply(cell, row, question)
    if cell.keys() == {"type", "values"} and isinstance(cell["values"], list):  # Spark's vector.
        return _ranking((), cell["values"], row)
    name, score = _named(cell)
    if isinstance(name, list) and isinstance(score, list) and len(name) == len(score):
        return _ranking(name, score, row)
    if isinstance(name, str):
        return _pick(name, score, row)
    return _ranking(list(cell), list(cell.values()), row) if cell else _NOT_UNDERSTOOD


def _in_reply(cell: Mapping[Any, Any], row: int, question: Question) -> Said | str:
    """Its `confidence` is no probability, so it is not read."""
    choice = tidy(each) if isinstance(each := cell.get("choice"), str) else None
    reply = {name: cell[name] for name in cell if name != "choice"}
    if isinstance(yes := reply.get("noul"), str) and (number := as_number(yes)) is not None:
        reply["noul"] = number
    given = read_answer(reply, question)
    if not given:
        return Said(row, choice=choice, by_key=True) if choice else _NOT_UNDERSTOOD
    said = given if isinstance(given, str) else _ranking(list(given), list(given.values()), row)
    return said if isinstance(said, str) else said._replace(choice=choice, by_key=True)


def _in_list(cell: list[Any], row: int, question: Question) -> Said | str:
    if len(cell) == 1 and isinstance(cell[0], list) and not _is_pair(cell[0]):  # A batch of one.
        cell = cell[0]
    if all(isinstance(each, str) and not is_missing(each) for each in cell):
        if question.type == "multi":
            return Said(row, choice=tuple(map(tidy, cell)))
        return Said(row, choice=tidy(cell[0])) if cell else NO_ANSWER
    if not any(isinstance(each, dict | list | tuple) for each in cell):
        return _ranking((), cell, row)
    pairs = [_named(each) if isinstance(each, dict) else each for each in cell]
    if not all(map(_is_pair, pairs)):
        return _NOT_UNDERSTOOD
    if len(pairs) == 1 and question.type != "multi":
        return _pick(str(pairs[0][0]), pairs[0][1], row)
    return _ranking([name for name, _ in pairs], [score for _, score in pairs], row)


def _named(cell: Mapping[Any, Any]) -> tuple[Any, Any]:
    name, score = (next((cell[n] for n in keys if n in cell), None) for keys in (_NAMES, _SCORES))
    return name, score


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str | int)


def _pick(name: str, score: Any, row: int) -> Said | str:
    if score is None:
        return Said(row, choice=tidy(name))
    said = _ranking((), [score], row)
    return said if isinstance(said, str) else Said(row, (), (), tidy(name), said.values[0])


def _ranking(names: Sequence[Any], values: Sequence[Any], row: int) -> Said | str:
    if not are_probabilities(values):
        if any(each is None or is_missing(str(each)) for each in values):
            return LACKS_A_PROBABILITY
        numbers = [as_number(each) if isinstance(each, str) else each for each in values]
        for number, given in zip(numbers, values, strict=True):
            if not is_probability(number):
                return f"invalid: {redacted_excerpt(repr(given), 40)} is not a probability"
        values = numbers
    return Said(row, _shared(*map(str, names)), array("d", values))


@lru_cache(maxsize=1024)
def _shared(*names: str) -> tuple[str, ...]:
    """A million answers then hold one copy of them."""
    return tuple(map(tidy, names))


def probability_in(cell: Any) -> float | None:
    """NaN for a missing value, and None for anything else that is no probability."""
    if cell is None or is_missing(str(cell)):
        return math.nan
    return number if is_probability(number := as_number(cell)) else None
