"""The end of a run. Workers measure; the controller alone prints, writes and sets the exit code.

A run without xdist is a controller that does its own measuring.
"""

import pickle
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.secrets import users_traceback
from pytest_decisiongate.core.text import dollars
from pytest_decisiongate.plugin.outcomes import IS_GATE, PROJECT, Outcomes
from pytest_decisiongate.plugin.progress import ProgressDisplay
from pytest_decisiongate.plugin.state import State, States
from pytest_decisiongate.report.conformance import conformance_lines
from pytest_decisiongate.report.results import Results
from pytest_decisiongate.report.terminal import result_lines
from pytest_decisiongate.report.verdicts import collapsed, verdict_lines
from pytest_decisiongate.run.board import Board

Line = tuple[str, bool]
"""Its text, and whether that is good news."""


class _Process:
    def __init__(self, states: States) -> None:
        self._states = states

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        for state in self._states:
            # pytest also interrupts itself, with a subclass, after -x or an error in collection.
            state.interrupted = excinfo.type is KeyboardInterrupt
            if state.interrupted:
                state.stop_asking()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """A report's keywords would not do, as they hold the names of its folders too."""
        for test in session.items:
            if test.get_closest_marker("gate") and (state := self._states.of_file(test.path)):
                state.results.gates_selected[test.nodeid] = True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.excinfo and _is_miss(call.excinfo.value):
            # pytest shows no traceback for it, but would look up the file of every frame.
            call.excinfo.traceback = call.excinfo.traceback[-2:]
        report = yield
        # Tests of two projects can have one id, where each project has its own pytest settings.
        state = self._states.of_file(item.path)
        setattr(report, PROJECT, state and state.key)
        if state and item.nodeid in state.results.gates_selected:
            setattr(report, IS_GATE, True)
        return report

    def _finish_evaluations(self) -> None:
        for state in self._states:
            if state.is_evaluating:
                try:
                    state.evaluation.finish()
                except Exception as error:  # xdist would drop a worker's results, and exit 0.
                    state.results.stopped["the run"] = users_traceback(error)


class Worker(_Process):
    def pytest_sessionfinish(self) -> None:
        self._finish_evaluations()
        output = self._states.config.workeroutput  # type: ignore[attr-defined]
        output["decisiongate"] = pickle.dumps({each.key: each.results for each in self._states})


def take_results(states: States, sent: bytes) -> None:
    """Those of a worker."""
    for key, results in pickle.loads(sent).items():
        states.with_key(key).results.merge(results)


class Controller(_Process):
    def __init__(self, states: States) -> None:
        super().__init__(states)
        self._board = Board(next(iter(states)).store, states.run_id)
        self._has_started = False
        self._progress = ProgressDisplay(self._board)
        self._outcomes = Outcomes()
        self._closing_lines: list[Line] = []
        self._closing_lines_of: dict[State, list[Line]] = defaultdict(list)
        """Where there are several projects."""

    def pytest_runtest_logstart(self) -> None:
        if not self._has_started:
            self._has_started = True
            self._watch_every_project()
            self._progress.start()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._outcomes.add(report)

    @pytest.hookimpl(specname="pytest_runtestloop", tryfirst=True)
    def pytest_runtestloop_of_a_dry_run(self, session: pytest.Session) -> bool | None:
        option, states = session.config.option, self._states
        if not option.dg_dry_run or option.collectonly or session.testsfailed:
            return None
        from pytest_decisiongate.report.forecast import forecast_lines

        try:
            forecasts = [
                replace(each, subject=f"{states.name(state)}: {each.subject}")
                if self._has_several
                else each
                for state in states.evaluated
                for each in state.evaluation.schedule.forecasts()
            ]
        except DecisionGateError as error:
            raise pytest.UsageError(str(error)) from None
        self._closing_lines += [(line, True) for line in forecast_lines(forecasts)]
        return True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        states = self._states
        self._progress.close()
        self._finish_evaluations()
        self._watch_every_project()
        answers_kept = any(each.answers_came_home for each in states) or any(
            each.answered for each in self._board.progress()
        )
        self._board.remove()
        for state in states:
            if state.results.scorecards:
                from pytest_decisiongate.report.gathering import add_summaries
                from pytest_decisiongate.scoring.settings import read_settings

                add_summaries(state.results, read_settings(state.project.root))
        if spent := sum(amount for each in states for amount in each.results.spent.values()):
            self._closing_lines.append((f"New spend in this run: {dollars(spent)}", True))
        judged = [] if states.problem else states.evaluated
        failures = {state: list(self._failures(state)) for state in judged}
        of_the_run = list(self._write_reports(session, failures)) if judged else []
        if self._has_several:
            for state, lines in failures.items():
                self._closing_lines_of[state] += [(line, False) for line in lines]
        else:
            of_the_run += chain.from_iterable(failures.values())
        if answers_kept and any(each.results.stopped or each.interrupted for each in states):
            of_the_run.append(
                "What was answered is kept. To continue, run again with --dg-answers=reuse."
            )
        self._closing_lines += [(line, False) for line in of_the_run]
        if (of_the_run or any(failures.values())) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._has_several:
            for state in self._states.evaluated:
                title = f"decisiongate: {self._states.name(state)}"
                _print(terminalreporter, title, state.results, self._closing_lines_of[state])
            results = Results()
        else:
            results = next(iter(self._states.evaluated or self._states)).results
        _print(terminalreporter, "decisiongate", results, self._closing_lines)

    def pytest_unconfigure(self) -> None:
        self._progress.close()

    @property
    def _has_several(self) -> bool:
        return len(self._states.evaluated) > 1

    def _watch_every_project(self) -> None:
        self._board.join({each.store: self._states.name(each) for each in self._states})

    def _failures(self, state: State) -> Iterator[str]:
        for model, reason in sorted(state.results.stopped.items()):
            yield f"{model} stopped: {reason}"
        # A project that would fail alone must not pass because another one ran.
        if self._outcomes.all_skipped(state if self._has_several else None) and (
            not state.results.stopped
        ):
            yield "Every test skipped, so nothing was judged. -rs shows the reasons."

    def _write_reports(
        self, session: pytest.Session, failures: dict[State, list[str]]
    ) -> Iterator[str]:
        """Yields what went wrong."""
        config, states, status = session.config, self._states, int(session.exitstatus)
        if not config.option.dg_report or config.option.dg_dry_run:
            return
        from pytest_decisiongate.report.folder import PAGE
        from pytest_decisiongate.report.gathering import write_results
        from pytest_decisiongate.report.overview import part_folders, write_overview
        from pytest_decisiongate.scoring.settings import read_settings

        folder = config.invocation_params.dir / config.option.dg_report
        parts = part_folders(folder, map(states.name, failures))

        def write(state: State) -> dict[str, Any]:
            settings, gates = read_settings(state.project.root), self._outcomes.gates(state)
            if not self._has_several:
                return write_results(folder, state.results, settings, gates, status)
            own_status = self._outcomes.exit_status(state, session) or int(bool(failures[state]))
            part = parts[states.name(state)]
            return write_results(part, state.results, settings, gates, own_status)

        try:
            documents = {states.name(state): write(state) for state in failures}
            if self._has_several:
                write_overview(folder, documents, status)
        except DecisionGateError as error:
            yield str(error)
        else:
            self._closing_lines.append((f"Reports are in {shown(folder)}; open {PAGE}", True))


def _print(
    terminal: "pytest.TerminalReporter", title: str, results: Results, closing_lines: list[Line]
) -> None:
    if not (results.scorecards or results.verdicts or results.conformance or closing_lines):
        return
    terminal.section(title)
    findings, scorecards, summaries = (
        [record for _, record in sorted(records.items())]
        for records in (results.conformance, results.scorecards, results.summaries)
    )
    for line in chain(conformance_lines(findings), result_lines(scorecards, summaries)):
        terminal.line(line)
    for text, good in [*collapsed(results.verdicts, scorecards), *closing_lines]:
        for line in verdict_lines(text):
            terminal.line(line, green=good, red=not good)


def _is_miss(error: BaseException) -> bool:
    return isinstance(error, pytest.xfail.Exception) and not error.pytrace
