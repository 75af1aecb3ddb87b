"""What a team asks of a question's policy beside one risk: promises by label, and costs."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

from pytest_decisiongate.core.costs import Costs
from pytest_decisiongate.core.errors import BadInput, DecisionGateError, suggest
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.policy import label_name
from pytest_decisiongate.core.question import YES_OR_NO
from pytest_decisiongate.data.definition import TermsDefinition
from pytest_decisiongate.data.labels import folded

Options = Mapping[str, Collection[str]]
"""The labels that each question can be answered with."""
ByQuestion = dict[str, dict[str, float]]
_COST_KEYS = ("review", "mistake", "missed", "wrong")
_EXAMPLES = {"max_miss": "share", "max_risk": "share", "missed": "cost", "wrong": "cost"}


@dataclass(frozen=True)
class Terms:
    max_miss: dict[str, float] = field(default_factory=dict)
    max_risk: dict[str, float] = field(default_factory=dict)
    costs: Costs | None = None

    def __bool__(self) -> bool:
        return bool(self.max_miss or self.max_risk or self.costs)

    @property
    def labels(self) -> set[str]:
        priced = (*self.costs.missed, *self.costs.wrong) if self.costs else ()
        return {*self.max_miss, *self.max_risk, *priced}

    def over(self, other: Self) -> "Terms":
        """These, and the `other` terms wherever these say nothing."""
        promises = other.max_miss | self.max_miss, other.max_risk | self.max_risk
        return Terms(*promises, self.costs or other.costs)


def read_terms(options: Options, max_miss: Any, max_risk: Any, costs: Any) -> dict[str, Terms]:
    """For each question. A key is a label, of every question that has it, or `question:label`."""
    misses, risks = by_label("max_miss", max_miss, options), by_label("max_risk", max_risk, options)
    priced = {} if costs is None else _costs(costs, options)
    return {name: Terms(misses[name], risks[name], priced.get(name)) for name in options}


def declared_terms(
    questions: Mapping[str, TermsDefinition], items: Iterable[Item], file: str
) -> dict[str, Terms]:
    """Those of a suite `file`, for the questions that have any."""
    declared = {
        name: given
        for name, each in questions.items()
        if (given := (each.max_miss, each.max_risk, each.costs)) != (None, None, None)
    }
    options: dict[str, set[str]] = {}
    for item in items if declared else ():
        for name, question in item.questions.items():
            options.setdefault(name, set()).update(question.labels)
    found: dict[str, Terms] = {}
    for name, given in declared.items():
        try:
            if name not in options:
                raise BadInput(f"the suite has no such question. {suggest(name, options)}")
            found |= read_terms({name: options[name]}, *given)
        except BadInput as error:
            raise DecisionGateError(f"{file}, [questions.{name}]: {error}") from None
    return {name: terms for name, terms in found.items() if terms}


def by_label(what: str, given: Any, options: Options) -> ByQuestion:
    found: ByQuestion = {name: {} for name in options}
    if not isinstance(given, Mapping | None):
        example = "200" if _EXAMPLES[what] == "cost" else "0.02"
        raise BadInput(
            f'{what} gives a {_EXAMPLES[what]} for each label, as in {{"fraud": {example}}}, '
            f"not {given!r}."
        )
    for key, value in (given or {}).items():
        number = _checked(what, name := label_name(key), value)
        for question, label in _meant(what, name, options):
            if found[question].setdefault(label, number) != number:
                raise BadInput(
                    f"{what} contradicts itself: it gives {label!r} both "
                    f"{found[question][label]:g} and {number:g}. Keep one of them."
                )
    return found


def _meant(what: str, name: str, options: Options) -> list[tuple[str, str]]:
    known = [(question, label) for question, labels in options.items() for label in labels]
    question, colon, label = name.rpartition(":")
    as_a_side = question + colon + YES_OR_NO.get(label.lower(), label)
    for wanted, spelt in ((name, str), (folded(name), folded), (folded(as_a_side), folded)):
        if meant := [each for each in known if wanted in map(spelt, (each[1], ":".join(each)))]:
            return meant
    labels = suggest(name, sorted({label for _, label in known}))
    raise BadInput(f"{what} names {name!r}, which is not a label. {labels}")


def _checked(what: str, label: str, value: Any) -> float:
    if _EXAMPLES[what] == "cost":
        return _price(f"the {what} cost of {label!r}", value)
    # A max_risk of 0 can be kept, by never acting on the label.
    if not _is_number(value) or not 0 <= value <= 1 or (what == "max_miss" and not value):
        span = "above 0 and at most 1" if what == "max_miss" else "from 0 to 1"
        raise BadInput(f"the {what} of {label!r} is {span}, not {value!r}: 5% is 0.05.")
    return float(value)


def _costs(given: Any, options: Options) -> dict[str, Costs]:
    if not isinstance(given, Mapping):
        raise BadInput(f'costs are given as in {{"review": 2, "mistake": 5}}, not as {given!r}.')
    for key in given:
        if key not in _COST_KEYS:
            raise BadInput(f"costs have no key {key!r}. {suggest(str(key), _COST_KEYS)}")
    for key, meaning in (("review", "a person's review"), ("mistake", "acting on a wrong answer")):
        if key not in given:
            raise BadInput(f"costs need `{key}`, which is what {meaning} costs.")
    review, mistake = (_price(f"the cost of a {key}", given[key]) for key in _COST_KEYS[:2])
    missed, wrong = (by_label(key, given.get(key), options) for key in _COST_KEYS[2:])
    return {name: Costs(review, mistake, missed[name], wrong[name]) for name in options}


def _price(what: str, value: Any) -> float:
    if not _is_number(value) or not 0 <= value < math.inf:
        raise BadInput(f"{what} is a number from 0 up, not {value!r}.")
    return float(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
