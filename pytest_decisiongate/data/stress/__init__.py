"""Stress conditions: a suite's items asked another way."""

from collections.abc import Callable
from dataclasses import replace

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.data.definition import Definition
from pytest_decisiongate.data.frozen import Condition, Contents
from pytest_decisiongate.data.stress import cardinality, hierarchy, naming, oos_option, repeats
from pytest_decisiongate.data.stress.asking import Unsuitable

_KINDS: dict[str, Callable[[Contents, Definition], list[Condition]]] = {
    "cardinality": cardinality.conditions,
    "hierarchy": hierarchy.conditions,
    "naming": naming.conditions,
    "oos_option": oos_option.conditions,
    "reorder": repeats.reorder,
    "retest": repeats.retest,
}


def with_stress(contents: Contents, definition: Definition) -> Contents:
    """Add the conditions that the suite file switches on."""
    added: list[Condition] = []
    for kind in dict.fromkeys(definition.stress):
        if kind not in _KINDS:
            raise DecisionGateError(
                f"there is no stress condition {kind!r}. {suggest(kind, _KINDS)}"
            )
        try:
            added += _KINDS[kind](contents, definition)
        except Unsuitable as needs:
            raise DecisionGateError(
                f"the stress condition {kind} needs {needs}, or remove it from `stress`."
            ) from None
    return replace(contents, conditions=[*contents.conditions, *added])
