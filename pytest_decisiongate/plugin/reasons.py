"""Why a gate did not pass, in one line that quotes no state, as it goes into `summary.md`."""

import ast
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from pathlib import Path

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.secrets import redacted_excerpt
from pytest_decisiongate.plugin.case import EXPLAINED

NEVER_REACHED = "the run ended before it"
CRASHED = "its worker crashed"
_PACKAGE = Path(__file__).parents[1]
_LONGEST, _LONGEST_NAME = 300, 40


def comparison_of(operator: str, left: object, right: object) -> str | None:
    """One that an `assert` made, if it was of two numbers."""
    if not (isinstance(left, Real) and isinstance(right, Real)):
        return None
    # A measure shows its interval.
    shown = (f"{n:.6g}" if type(n).__name__.startswith("float") else repr(n) for n in (left, right))
    return f" {operator} ".join(shown)


def is_a_regression(test: pytest.Item, raised: pytest.ExceptionInfo[BaseException] | None) -> bool:
    """Its check against the baseline says why, with more than a line."""
    return EXPLAINED in test.stash and bool(raised and raised.errisinstance(pytest.fail.Exception))


def reason_for(
    report: pytest.TestReport,
    raised: pytest.ExceptionInfo[BaseException] | None,
    comparisons: Sequence[str],
) -> str:
    return redacted_excerpt(_reason(report, raised, comparisons), _LONGEST)


def _reason(
    report: pytest.TestReport,
    raised: pytest.ExceptionInfo[BaseException] | None,
    comparisons: Sequence[str],
) -> str:
    if hasattr(report, "wasxfail"):
        return "it is marked as expected to fail"
    if not raised:
        return "it is marked as expected to fail, and passed"
    if isinstance(raised.value, pytest.skip.Exception):
        return _first_line(raised.value) or "it is marked to skip"
    last = raised.traceback[-1]
    is_worded = isinstance(raised.value, pytest.fail.Exception | DecisionGateError)
    if is_worded and Path(last.path).is_relative_to(_PACKAGE):
        return _first_line(raised.value)
    # `pytest.fail` hides its own frame.
    last = (raised.traceback.filter(raised) or raised.traceback)[-1]
    where = f"line {last.lineno + 1} of {Path(last.path).name}"
    if isinstance(raised.value, pytest.fail.Exception):
        return f"pytest.fail was called in {where}"
    if not isinstance(raised.value, AssertionError):
        return f"it raised {raised.typename} in {where}"
    source = str(last.statement) if last.frame.code.fullsource else ""
    figures = f", with {' and '.join(comparisons)}" * bool(comparisons)
    return f"{_asserted(source) or f'the assert in {where}'} failed{figures}"


def _first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0].rstrip(":.")


def _asserted(source: str) -> str | None:
    """Without its message, or any string that is more than a name."""
    with suppress(SyntaxError, ValueError, IndexError):
        if isinstance(statement := ast.parse(textwrap.dedent(source)).body[0], ast.Assert):
            for node in ast.walk(statement.test):
                if isinstance(node, ast.Constant) and isinstance(text := node.value, str):
                    node.value = text if len(text) <= _LONGEST_NAME and " " not in text else "..."
            return f"assert {ast.unparse(statement.test)}"
    return None
