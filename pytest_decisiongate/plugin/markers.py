"""The markers that select suites, and which of them a `-m` expression could select."""

import ast
import re
from collections.abc import Collection, Iterable

import pytest

from pytest_decisiongate.run.project import CONDITION_KINDS, OUR_MARKERS, is_suite_name

_OURS = " (decisiongate)"


def register_markers(config: pytest.Config, suites: Iterable[str]) -> None:
    markers = {
        "suite(name, condition=None)": "the suite that this eval runs on",
        "gate": "judges a scorecard",
        "adapter": "checks a model's adapter",
        "latency": "times single requests",
        "stress": "runs on a stress condition",
        **dict.fromkeys(CONDITION_KINDS, "runs on this kind of stress condition"),
    }
    for suite in filter(is_suite_name, suites):
        markers[suite] = "runs on this suite's base condition"
        markers[f"{suite}_stress"] = "runs on one of this suite's stress conditions"
    for name, meaning in markers.items():
        if (line := f"{name}: {meaning}{_OURS}") not in config.getini("markers"):
            config.addinivalue_line("markers", line)


def is_taken(config: pytest.Config, name: str) -> bool:
    """Whether something other than a suite has made it a marker."""
    theirs = (line for line in config.getini("markers") if not line.endswith(_OURS))
    return any(re.split(r"[:(]", line)[0].strip() == name for line in theirs)


def condition_markers(suite: str, kind: str) -> list[str]:
    return [suite] if kind == "base" else ["stress", f"{suite}_stress", kind]


def could_select(expression: str, present: Collection[str], suites: Collection[str]) -> bool:
    """Whether `-m expression` might select a test that has these markers.

    pytest deselects only after every test is parametrized, which is too late to leave a suite
    unread. A marker that is not ours may still be added by a hook, so it is tried both ways.
    """
    ours = {*OUR_MARKERS, *suites, *(f"{suite}_stress" for suite in suites)}

    def value(word: re.Match[str]) -> str:
        if word[0] in ("and", "or", "not"):
            return word[0]
        return str(True if word[0] in present else False if word[0] in ours else None)

    if not expression.strip() or "=" in expression:
        return True
    try:
        tree = ast.parse(" ".join(re.sub(r"[^\s()]+", value, expression).split()), mode="eval")
    except SyntaxError:  # pytest reports the mistake itself.
        return False
    return True in _outcomes(tree.body)


def _outcomes(node: ast.expr) -> set[bool]:
    """Those that an expression of True, False and None, which stands for either, can have."""
    match node:
        case ast.Constant(value=bool(known)):
            return {known}
        case ast.UnaryOp(operand=operand):
            return {not each for each in _outcomes(operand)}
        case ast.BoolOp(op=operator, values=values):
            join, parts = any if isinstance(operator, ast.Or) else all, list(map(_outcomes, values))
            return {join(map(min, parts)), join(map(max, parts))}
    return {True, False}
