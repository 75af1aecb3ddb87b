"""How each project's tests ended, from the reports that reach the controller."""

from collections import Counter, defaultdict

import pytest

from pytest_decisiongate.plugin.state import State

PROJECT, IS_GATE = "decisiongate_project", "decisiongate_gate"
"""Attributes of a test's report. That of a worker's crash has neither."""


class Outcomes:
    def __init__(self) -> None:
        self._skipped: set[str | None] = set()
        self._ran: set[str | None] = set()
        self._failures: Counter[str | None] = Counter()
        self._gates: dict[str | None, dict[str, str]] = defaultdict(dict)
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
        if hasattr(report, IS_GATE) and (report.when == "call" or not report.passed):
            self._gates[project][report.nodeid] = report.outcome

    def all_skipped(self, state: State | None) -> bool:
        """Of one project's tests, or of the whole run's."""
        if state:
            return state.key in self._skipped - self._ran
        return bool(self._skipped) and not self._ran

    def gates(self, state: State) -> list[dict[str, str]]:
        not_run = {
            test: "failed" if test in self._crashed else "skipped"
            for test in state.results.gates_selected
        }
        ended = not_run | self._gates[state.key]
        return [{"test": test, "outcome": outcome} for test, outcome in sorted(ended.items())]

    def exit_status(self, state: State, session: pytest.Session) -> int:
        """The run's, unless all that failed is known to be outside this project."""
        is_elsewhere = (
            session.exitstatus == pytest.ExitCode.TESTS_FAILED
            and not self._failures[state.key]
            and 0 < session.testsfailed <= self._failures.total()
            and not session.shouldfail
        )
        return 0 if is_elsewhere else int(session.exitstatus)
