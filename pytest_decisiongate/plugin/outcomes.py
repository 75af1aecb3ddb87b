"""How each project's tests ended, and what it means that a gate skipped."""

import re
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

import pytest

from pytest_decisiongate.plugin.case import (
    EXPLAINED,
    MODEL_AND_REASON,
    NOTHING_TO_JUDGE,
    case_of,
    in_ci,
    parameter_of,
)
from pytest_decisiongate.plugin.markers import could_select
from pytest_decisiongate.plugin.reasons import CRASHED, NEVER_REACHED
from pytest_decisiongate.plugin.state import STATES, State, state_of
from pytest_decisiongate.report.lines import SKIPPED_IN_CI

if TYPE_CHECKING:
    from pytest_decisiongate.report.result import Gate, Outcome

PROJECT, GATE = "decisiongate_project", "decisiongate_gate"
"""Attributes of a test's report, unless its worker crashed. A gate's says why it did not pass."""


class Outcomes:
    def __init__(self) -> None:
        self._skipped: set[str | None] = set()
        self._ran: set[str | None] = set()
        self._failures: Counter[str | None] = Counter()
        self._gates: dict[str | None, dict[str, tuple[Outcome, str]]] = defaultdict(dict)
        """These four are by the project's key."""
        self._crashed: set[str] = set()

    def add(self, report: pytest.TestReport) -> None:
        project = getattr(report, PROJECT, None)
        if report.skipped and not hasattr(report, "wasxfail"):
            self._skipped.add(project)
        elif report.when == "call" or report.failed:
            self._ran.add(project)
        if report.failed and hasattr(report, PROJECT):
            self._failures[project] += 1
        elif report.failed:
            self._crashed.add(report.nodeid)
        if hasattr(report, GATE) and (report.when == "call" or not report.passed):
            self._gates[project][report.nodeid] = report.outcome, getattr(report, GATE)

    def all_skipped(self, state: State | None) -> bool:
        """Of one project's tests, or of the whole run's."""
        if state:
            return state.key in self._skipped - self._ran
        return bool(self._skipped) and not self._ran

    def gates(self, state: State) -> "list[Gate]":
        from pytest_decisiongate.report.result import Gate

        not_run: dict[str, tuple[Outcome, str]] = {
            test: ("failed", CRASHED) if test in self._crashed else ("skipped", NEVER_REACHED)
            for test in state.unwritten.gates_selected
        }
        return [
            Gate(test=test, outcome=outcome, **{"reason": reason} if reason else {})
            for test, (outcome, reason) in sorted((not_run | self._gates[state.key]).items())
        ]

    def exit_status(self, state: State, session: pytest.Session) -> int:
        """The run's, unless all that failed is known to be outside this project."""
        is_elsewhere = (
            session.exitstatus == pytest.ExitCode.TESTS_FAILED
            and not self._failures[state.key]
            and 0 < session.testsfailed <= self._failures.total()
            and not session.shouldfail
        )
        return 0 if is_elsewhere else int(session.exitstatus)


def review_skip(test: pytest.Item, report: pytest.TestReport, skip: object) -> None:
    """A gate that skips has judged nothing. That fails in CI, and is explained anywhere else."""
    is_gate = parameter_of(test) is not None and test.get_closest_marker("gate")
    if not is_gate or not isinstance(report.longrepr, tuple):
        return
    reason = report.longrepr[2].removeprefix("Skipped").removeprefix(": ") or "it is marked to skip"
    if in_ci() and NOTHING_TO_JUDGE not in test.stash:
        report.outcome = "failed"
        report.longrepr = (
            f"This gate could not judge: {reason}\n"
            "In CI that fails. If it is not meant to run there, leave it out with -m or -k."
        )
        if hasattr(report, GATE):
            setattr(report, GATE, SKIPPED_IN_CI + getattr(report, GATE))
    if EXPLAINED not in test.stash:
        from pytest_decisiongate.report.notices import Notice, Unjudged

        if (case := case_of(test)) and case.model_name:
            model, own_reason = getattr(skip, MODEL_AND_REASON, (None, None))
            event = Unjudged(str(own_reason) if model == case.model_name else reason, report.failed)
            notice = Notice(case.suite, case.condition, case.model_name, event)
        else:
            notice = Notice("", "base", "", Unjudged(reason, report.failed, test.name))
        state_of(test).unwritten.notices.append(notice)


def tell_of_failure(state: State, test: pytest.Item, reason: str, *, since: int) -> None:
    """Unless the run stopped, or the gate has given a notice of its own `since` it began."""
    from pytest_decisiongate.report.notices import Failed, Notice

    if state.result.stopped or not all(each.good for each in state.unwritten.notices[since:]):
        return
    if (case := case_of(test)) and case.model_name:
        notice = Notice(case.suite, case.condition, case.model_name, Failed(reason))
    else:
        notice = Notice("", "base", "", Failed(reason, test.name))
    state.unwritten.notices.append(notice)


def review_skipped_module(module: pytest.Module, report: pytest.CollectReport) -> None:
    """A file that skips as it is imported has no tests to fail, so its text must tell."""
    state = module.config.stash[STATES].of_file(module.path)
    if not state or not in_ci() or not isinstance(report.longrepr, tuple):
        return
    source, known = module.path.read_text("utf-8", "replace"), state.project.suites
    suites = set(re.findall(r"""mark\.suite\(\s*["'](\w+)""", source)).intersection(known)
    expression = module.config.option.markexpr
    if re.search(r"\b(scorecard|comparison)\b", source) and any(
        could_select(expression, {suite, "gate"}, known) for suite in suites
    ):
        state.unwritten.has_evals = True
        state.result.stop(
            module.nodeid,
            f"its gates could not judge, as the whole file skipped ({report.longrepr[2]}). In CI "
            "that fails. If it is not meant to run there, leave it out with -m or --ignore.",
        )
