"""The markers that select suites, and which of them a `-m` expression could select."""

import re
from collections.abc import Collection, Iterable
from itertools import combinations

import pytest
from _pytest.mark.expression import Expression

from pytest_decisiongate.run.project import CONDITION_KINDS, OUR_MARKERS, is_suite_name

_MOST_UNKNOWN_MARKERS = 10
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
    words = set(re.findall(r"[^\s()]+", expression)) - {"and", "or", "not"}
    unknown = words - ours - set(present)
    if not words or "=" in expression or len(unknown) > _MOST_UNKNOWN_MARKERS:
        return True
    try:
        compiled = Expression.compile(expression)
    except Exception:  # pytest reports the mistake itself; its type depends on the version.
        return False
    return any(
        _matches(compiled, {*present, *added})
        for count in range(len(unknown) + 1)
        for added in combinations(unknown, count)
    )


def _matches(expression: Expression, markers: set[str]) -> bool:
    return expression.evaluate(lambda name, /, **_: name in markers)
