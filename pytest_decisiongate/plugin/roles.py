"""The end of a run. Workers measure; the controller alone prints, writes and sets the exit code.

A run without xdist is a controller that does its own measuring.
"""

import pickle
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.secrets import users_traceback
from pytest_decisiongate.core.text import dollars
from pytest_decisiongate.plugin.outcomes import GATE, PROJECT, Outcomes, tell_of_failure
from pytest_decisiongate.plugin.progress import ProgressDisplay
from pytest_decisiongate.plugin.reasons import comparison_of, is_a_regression, reason_for
from pytest_decisiongate.plugin.state import State, States
from pytest_decisiongate.report.lines import Message
from pytest_decisiongate.run.board import Board
from pytest_decisiongate.run.progress import progress_on

if TYPE_CHECKING:
    from pytest_decisiongate.report.result import RunResult

_NOTICES_BEFORE = pytest.StashKey[int]()


class _Process:
    def __init__(self, states: States) -> None:
        self._states = states
        self._comparisons: list[str] = []
        """Those of numbers that the current test's failing assert made."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if (state := self._states.of_file(item.path)) and state.has_result:
            item.stash[_NOTICES_BEFORE] = len(state.unwritten.notices)

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._comparisons += filter(None, [comparison_of(op, left, right)])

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
            state = self._states.of_file(test.path) if test.get_closest_marker("gate") else None
            if state and state.has_evals:
                state.unwritten.gates_selected.add(test.nodeid)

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
        if state and state.has_result and item.nodeid in state.unwritten.gates_selected:
            is_told = report.passed or is_a_regression(item, call.excinfo)
            why = "" if is_told else reason_for(report, call.excinfo, self._comparisons)
            setattr(report, GATE, why)
            if why and report.failed:
                tell_of_failure(state, item, why, since=item.stash.get(_NOTICES_BEFORE, 0))
        self._comparisons.clear()
        return report

    def _finish_evaluations(self) -> None:
        for state in self._states:
            if state.is_evaluating:
                try:
                    state.evaluation.finish()
                except Exception as error:  # xdist would drop a worker's results, and exit 0.
                    state.result.stop("the run", users_traceback(error))


class Worker(_Process):
    def pytest_sessionfinish(self) -> None:
        self._finish_evaluations()
        if self._states.has_remote_workers:
            Board(self._states.board).remove()
        output = self._states.config.workeroutput  # type: ignore[attr-defined]
        results = {each.key: each.result if each.has_result else None for each in self._states}
        output["decisiongate"] = pickle.dumps(results)


def take_results(states: States, sent: bytes) -> None:
    """Those of a worker."""
    for key, result in pickle.loads(sent).items():
        state = states.with_key(key)
        if result:
            state.result.merge(result)


class Controller(_Process):
    def __init__(self, states: States) -> None:
        super().__init__(states)
        self._board = Board(states.board)
        self._has_started = False
        self._progress = ProgressDisplay(self._board)
        self._outcomes = Outcomes()
        self._failed: set[State] = set()
        self._closing_lines: list[Message] = []
        self._closing_lines_of: dict[State, list[Message]] = defaultdict(list)
        """Where there are several projects."""

    def pytest_runtest_logstart(self) -> None:
        if not self._has_started:
            self._has_started = True
            states = self._states
            self._progress.start({each.key: states.name(each) for each in states})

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
        self._closing_lines += [Message(line, True) for line in forecast_lines(forecasts)]
        return True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        states = self._states
        self._progress.close()
        self._finish_evaluations()
        answers_kept = any(each.answers_came_home for each in states) or any(
            each.answered for each in progress_on(self._board)
        )
        self._board.remove()
        results = [each.result for each in states if each.has_result]
        for state in (each for each in states if each.has_result):
            state.result.put_in_order()
            state.result.gates = self._outcomes.gates(state)
            if self._own_status(state, session):
                self._failed.add(state)
            if state.result.scorecards:
                from pytest_decisiongate.report.gathering import add_summaries
                from pytest_decisiongate.scoring.settings import read_settings

                add_summaries(state.result, read_settings(state.project.root))
        if spent := sum(amount for each in results for amount in each.unwritten.spent.values()):
            self._closing_lines.append(Message(f"New spend in this run: {dollars(spent)}", True))
        judged = [] if states.problem else states.evaluated
        failures = {state: list(self._failures(state)) for state in judged}
        of_the_run = list(self._write_reports(session, failures)) if judged else []
        if self._has_several:
            for state, lines in failures.items():
                self._closing_lines_of[state] += [Message(line, False) for line in lines]
        else:
            of_the_run += chain.from_iterable(failures.values())
        if answers_kept and (any(e.stopped for e in results) or any(e.interrupted for e in states)):
            of_the_run.append(
                "What was answered is kept. To continue, run again with --dg-answers=reuse."
            )
        self._closing_lines += [Message(line, False) for line in of_the_run]
        if (of_the_run or any(failures.values())) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._has_several:
            for state in self._states.evaluated:
                title = f"decisiongate: {self._states.name(state)}"
                closing, has_failed = self._closing_lines_of[state], state in self._failed
                _print(terminalreporter, title, state.result, closing, has_failed)
            result = None
        else:
            only = next(iter(self._states.evaluated or self._states))
            result = only.result if only.has_result else None
        _print(terminalreporter, "decisiongate", result, self._closing_lines, bool(self._failed))

    def pytest_unconfigure(self) -> None:
        self._progress.close()

    @property
    def _has_several(self) -> bool:
        return len(self._states.evaluated) > 1

    def _own_status(self, state: State, session: pytest.Session) -> int:
        if self._has_several:
            return self._outcomes.exit_status(state, session)
        return int(session.exitstatus)

    def _failures(self, state: State) -> Iterator[str]:
        for each in state.result.stopped:
            yield f"{each.model} stopped: {each.reason}"
        # A project that would fail alone must not pass because another one ran.
        if self._outcomes.all_skipped(state if self._has_several else None) and (
            not state.result.stopped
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

        def write(state: State) -> "RunResult":
            settings, gates = read_settings(state.project.root), state.result.gates
            if not self._has_several:
                return write_results(folder, state.result, settings, gates, status)
            own_status = self._own_status(state, session) or int(bool(failures[state]))
            part = parts[states.name(state)]
            return write_results(part, state.result, settings, gates, own_status)

        try:
            written = {states.name(state): write(state) for state in failures}
            if self._has_several:
                write_overview(folder, written, status)
        except DecisionGateError as error:
            yield str(error)
        else:
            self._closing_lines.append(
                Message(f"Reports are in {shown(folder)}; open {PAGE}", True)
            )


def _print(
    terminal: "pytest.TerminalReporter",
    title: str,
    result: "RunResult | None",
    closing: list[Message],
    has_failed: bool,
) -> None:
    lines: list[str] = []
    opening: list[Message] = []
    if result and (result.scorecards or result.unwritten.notices or result.unwritten.conformance):
        from pytest_decisiongate.report import brief
        from pytest_decisiongate.report.terminal import conformance_lines, result_lines

        config = terminal.config
        is_stopped = not all(each.good for each in closing)
        opening = brief.verdicts(result, is_stopped=is_stopped, has_failed=has_failed)
        lines += conformance_lines(result.unwritten.conformance)
        if config.get_verbosity() > 0 or config.getini("decisiongate_verbose"):
            lines += result_lines(result.scorecards, result.summaries)
        else:
            lines += brief.result_lines(result, has_report=bool(config.option.dg_report))
    if opening or lines or closing:
        terminal.section(title)
    _tell(terminal, opening)
    for line in [""] * bool(opening and lines) + lines:
        terminal.line(line)
    _tell(terminal, closing)


def _tell(terminal: "pytest.TerminalReporter", messages: list[Message]) -> None:
    for message in messages:
        for line in message.lines():
            terminal.line(line, green=message.good, red=not message.good)


def _is_miss(error: BaseException) -> bool:
    return isinstance(error, pytest.xfail.Exception) and not error.pytrace
