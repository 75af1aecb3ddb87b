"""The `policy` fixture: holds a committed policy against today's answers."""

import ast
import inspect
import os
import textwrap
from collections.abc import Callable

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.policy import Policy, Promise
from pytest_decisiongate.plugin.case import EXPLAINED, NOTHING_TO_JUDGE, SKIP_IF_PASSED
from pytest_decisiongate.plugin.handles import fail
from pytest_decisiongate.plugin.state import State
from pytest_decisiongate.plugin.stored import DEFAULT_POLICY
from pytest_decisiongate.report.notices import Notice, PolicyChecked
from pytest_decisiongate.report.policy_checks import remedy
from pytest_decisiongate.scoring.policy_checks import check_policy
from pytest_decisiongate.scoring.scorecard import Scorecard

_WRITE_NO_POLICY = ("scorecard", "policy", "baseline", "backend", "request", "snapshot")


class PolicyGate:
    def __init__(self, state: State, test: pytest.Function) -> None:
        self._test = test
        self._state = state

    def __repr__(self) -> str:
        return "<Policy gate>"

    def check(self, scorecard: Scorecard, path: str | os.PathLike[str] = DEFAULT_POLICY) -> None:
        """Fail if the `scorecard` breaks the policy's promise, or has too few labels to tell.

        Its `path` is relative to the folder with fixtures/.
        """
        __tracebackhide__ = True
        file, settings = self._state.project.root / path, self._state.evaluation.run.settings
        try:
            policy = Policy.load(file)
            may_be_upgrade = policy.promise.model == self._state.config.option.dg_baseline
            if not self._is_for(policy.promise, scorecard, shown(file), may_be_upgrade):
                return
            check = check_policy(policy, scorecard, settings, may_be_upgrade=may_be_upgrade)
        except DecisionGateError as error:
            fail(f"{scorecard.model} on {scorecard.suite}: {error}")
        notice = Notice.on(scorecard.subject, PolicyChecked(shown(file), check), good=check.passed)
        self._state.unwritten.notices.append(notice)
        if not check.passed:
            fail(f"{notice}\n{remedy(check)}")

    def _is_for(self, promise: Promise, card: Scorecard, file: str, may_be_upgrade: bool) -> bool:
        """Any suite will do. One that asks other questions is refused by the check."""
        if card.subject.qualifiers:
            fail(f"{file} can only be checked against the whole scorecard of a suite.")
        model = card.model if may_be_upgrade else promise.model
        if (model, promise.condition) == (card.model, card.condition):
            return True
        message = f"{file} is for {promise.model} on {promise.suite}/{promise.condition}"
        # The case that matches does the checking. If there is none, nothing would.
        if self._state.evaluation.schedule.selects(
            self._test, card.suite, promise.condition, model
        ):
            self._test.stash[NOTHING_TO_JUDGE] = self._test.stash[EXPLAINED] = True
        else:
            message += ", which this run leaves out."
            if model != card.model:
                message += f" To judge an upgrade, add --dg-baseline={promise.model}."
        self._test.stash[SKIP_IF_PASSED] = message
        return False


def require_policy_file(state: State, test: pytest.Function) -> None:
    """Fail before the test's answers are paid for, if it is sure to check a missing policy."""
    __tracebackhide__ = True
    # A fixture that is set up after `scorecard` could still write the file.
    later = test.fixturenames[test.fixturenames.index("scorecard") :]
    if not all(name in _WRITE_NO_POLICY or name.startswith("_decisiongate") for name in later):
        return
    if (name := _checked_first(test.function)) and not (state.project.root / name).exists():
        fail(
            f"cannot read {shown(state.project.root / name)}: there is no such file, so this test "
            "did not ask the model. `decisiongate policy` writes one from the answers that your "
            "item tests or other gates have stored."
        )


def _checked_first(function: Callable[..., object]) -> str | None:
    """The path in a test's opening `policy.check`. None if other code could write it first."""
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    except (OSError, SyntaxError, TypeError, ValueError):
        return None
    if not isinstance(definition, ast.FunctionDef):
        return None
    match definition.body[bool(ast.get_docstring(definition)) :]:
        case [ast.Expr(ast.Call(ast.Attribute(ast.Name("policy"), "check"), args, keywords)), *_]:
            match [*args, *(each.value for each in keywords)]:
                case [ast.Name()]:
                    return DEFAULT_POLICY
                case [ast.Name(), ast.Constant(str(path))]:
                    return path
    return None
