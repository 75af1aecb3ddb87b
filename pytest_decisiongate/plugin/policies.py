"""The `policy` fixture: holds a committed policy against today's answers."""

import os

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.policy import Policy, Promise
from pytest_decisiongate.plugin.case import EXPLAINED, NOTHING_TO_JUDGE, SKIP_IF_PASSED
from pytest_decisiongate.plugin.handles import fail
from pytest_decisiongate.plugin.state import State
from pytest_decisiongate.plugin.stored import DEFAULT_POLICY
from pytest_decisiongate.report.notices import Notice, PolicyChecked
from pytest_decisiongate.scoring.policies import check_policy
from pytest_decisiongate.scoring.scorecard import Scorecard


class PolicyGate:
    def __init__(self, state: State, test: pytest.Function) -> None:
        self._test = test
        self._state = state

    def __repr__(self) -> str:
        return "<Policy gate>"

    def check(self, scorecard: Scorecard, path: str | os.PathLike[str] = DEFAULT_POLICY) -> None:
        """Fail if the policy no longer holds on the `scorecard`.

        Its `path` is relative to the folder with fixtures/.
        """
        __tracebackhide__ = True
        file = self._state.project.root / path
        try:
            policy = Policy.load(file)
            if not self._is_for(policy.promise, scorecard, shown(file)):
                return
            findings = check_policy(policy, scorecard, self._state.evaluation.run.settings)
        except DecisionGateError as error:
            fail(f"{scorecard.model} on {scorecard.suite}: {error}")
        holds = not any(each.broken or each.inconclusive for each in findings)
        notice = Notice.on(scorecard.subject, PolicyChecked(shown(file), findings), good=holds)
        self._state.unwritten.notices.append(notice)
        if any(each.broken for each in findings):
            fail(f"{notice}\nRun `decisiongate policy` to certify one on today's answers.")
        if not holds:
            fail(f"{notice}\nJudge it on more labelled rows, or raise max_undetected.")

    def _is_for(self, promise: Promise, scorecard: Scorecard, file: str) -> bool:
        if promise.suite != scorecard.suite or scorecard.subject.qualifiers:
            fail(f"{file} can only be checked against the whole scorecard of {promise.suite}.")
        if (promise.model, promise.condition) == (scorecard.model, scorecard.condition):
            return True
        message = f"{file} is for {promise.model} on {promise.suite}/{promise.condition}"
        # The case that matches does the checking. If there is none, nothing would.
        schedule = self._state.evaluation.schedule
        if schedule.selects(self._test, promise.suite, promise.condition, promise.model):
            self._test.stash[NOTHING_TO_JUDGE] = self._test.stash[EXPLAINED] = True
        else:
            message += ", which this run leaves out."
        self._test.stash[SKIP_IF_PASSED] = message
        return False
