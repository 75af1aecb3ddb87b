"""The end of a run. Workers measure; the controller alone prints, writes and sets the exit code.

A run without xdist is a controller that does its own measuring.
"""

import json
from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import dollars
from pytest_decisiongate.plugin.progress import ProgressDisplay
from pytest_decisiongate.plugin.state import State
from pytest_decisiongate.report.conformance import conformance_lines
from pytest_decisiongate.report.results import Results
from pytest_decisiongate.report.terminal import result_lines
from pytest_decisiongate.report.verdicts import collapsed, verdict_lines
from pytest_decisiongate.run.board import Board

_IS_GATE = "decisiongate_gate"


class _Process:
    def __init__(self, state: State) -> None:
        self._state = state

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest also interrupts itself, with a subclass, after -x or an error in collection.
        self._state.interrupted = excinfo.type is KeyboardInterrupt
        if self._state.interrupted:
            self._state.stop_asking()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """A report's keywords would not do, as they hold the names of its folders too."""
        gates = (test for test in session.items if test.get_closest_marker("gate"))
        self._state.results.gates_selected |= dict.fromkeys((test.nodeid for test in gates), True)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.excinfo and _is_miss(call.excinfo.value):
            # pytest shows no traceback for it, but would look up the file of every frame.
            call.excinfo.traceback = call.excinfo.traceback[-2:]
        report = yield
        if item.nodeid in self._state.results.gates_selected:
            setattr(report, _IS_GATE, True)
        return report

    def _finish_evaluation(self) -> None:
        if self._state.is_evaluating:
            self._state.evaluation.finish()


class Worker(_Process):
    def pytest_sessionfinish(self) -> None:
        self._finish_evaluation()
        output = self._state.config.workeroutput  # type: ignore[attr-defined]
        output["decisiongate"] = json.dumps(vars(self._state.results))


class Controller(_Process):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._results = state.results
        self._board = Board(state.store, state.run_id)
        self._progress = ProgressDisplay(self._board)
        self._any_skipped = self._any_ran = False
        self._exit_status = 0
        self._gates: dict[str, dict[str, str]] = {}
        self._failed: set[str] = set()
        self._closing_lines: list[tuple[str, bool]] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["decisiongate"] = (self._state.run_id, self._state.started_at)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if sent := getattr(node, "workeroutput", {}).get("decisiongate"):
            self._results.merge(Results(**json.loads(sent)))

    def pytest_sessionstart(self) -> None:
        """A run that fails before it can report must not leave an earlier verdict standing."""
        option = self._state.config.option
        if option.dg_report and not (option.dg_dry_run or option.collectonly):
            from pytest_decisiongate.report.files import withdraw_pages

            withdraw_pages(self._state.config.invocation_params.dir / option.dg_report)

    def pytest_runtest_logstart(self) -> None:
        self._progress.start()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped and not hasattr(report, "wasxfail"):
            self._any_skipped = True
        elif report.when == "call" or report.failed:
            self._any_ran = True
        if report.failed:  # The report of a worker's crash does not say whether it is a gate's.
            self._failed.add(report.nodeid)
        if hasattr(report, _IS_GATE) and (report.when == "call" or not report.passed):
            self._gates[report.nodeid] = {"test": report.nodeid, "outcome": report.outcome}

    @pytest.hookimpl(specname="pytest_runtestloop", tryfirst=True)
    def pytest_runtestloop_of_a_dry_run(self, session: pytest.Session) -> bool | None:
        option = self._state.config.option
        if not option.dg_dry_run or option.collectonly or session.testsfailed:
            return None
        from pytest_decisiongate.report.forecast import forecast_lines

        try:
            forecasts = self._state.evaluation.schedule.forecasts()
        except DecisionGateError as error:
            raise pytest.UsageError(str(error)) from None
        self._closing_lines += [(line, True) for line in forecast_lines(forecasts)]
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        finished = yield
        if self._results.problem:
            raise pytest.UsageError(self._results.problem)
        return finished

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._progress.close()
        self._finish_evaluation()
        answers_kept = self._state.answers_came_home or any(
            each.answered for each in self._board.progress()
        )
        self._board.remove()
        self._exit_status = int(session.exitstatus)
        if self._results.scorecards:
            from pytest_decisiongate.report.gathering import add_summaries

            add_summaries(self._results, self._state.project)
        if spent := sum(self._results.spent.values()):
            self._closing_lines.append((f"New spend in this run: {dollars(spent)}", True))
        failures = (
            list(self._failures()) if self._results.has_evals and not self._results.problem else []
        )
        if answers_kept and (self._results.stopped or self._state.interrupted):
            failures.append(
                "What was answered is kept. To continue, run again with --dg-answers=reuse."
            )
        self._closing_lines += [(line, False) for line in failures]
        if failures and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        results = self._results
        if not (
            results.scorecards or results.verdicts or results.conformance or self._closing_lines
        ):
            return
        terminalreporter.section("decisiongate")
        findings = [each for _, each in sorted(results.conformance.items())]
        for line in chain(
            conformance_lines(findings), result_lines(self._scorecards, self._summaries)
        ):
            terminalreporter.line(line)
        for text, good in [*collapsed(results.verdicts, self._scorecards), *self._closing_lines]:
            for line in verdict_lines(text):
                terminalreporter.line(line, green=good, red=not good)

    def pytest_unconfigure(self) -> None:
        self._progress.close()

    @property
    def _scorecards(self) -> list[dict[str, Any]]:
        return [record for _, record in sorted(self._results.scorecards.items())]

    @property
    def _summaries(self) -> list[dict[str, Any]]:
        return [record for _, record in sorted(self._results.summaries.items())]

    def _failures(self) -> Iterator[str]:
        results = self._results
        try:
            self._write_reports()
        except DecisionGateError as error:
            yield str(error)
        for model, reason in sorted(results.stopped.items()):
            yield f"{model} stopped: {reason}"
        if self._any_skipped and not self._any_ran and not results.stopped:
            yield "Every test skipped, so nothing was judged. -rs shows the reasons."

    def _write_reports(self) -> None:
        config = self._state.config
        if config.option.dg_report and not config.option.dg_dry_run:
            from pytest_decisiongate.report.files import PAGE
            from pytest_decisiongate.report.gathering import write_results
            from pytest_decisiongate.run.settings import read_settings

            folder = config.invocation_params.dir / config.option.dg_report
            not_run = {
                id_: {"test": id_, "outcome": "failed" if id_ in self._failed else "skipped"}
                for id_ in self._results.gates_selected
            }
            gates = [each for _, each in sorted((not_run | self._gates).items())]
            settings = read_settings(self._state.project.root)
            write_results(folder, self._results, settings, gates, self._exit_status)
            self._closing_lines.append((f"Reports are in {shown(folder)}; open {PAGE}", True))


def _is_miss(error: BaseException) -> bool:
    return isinstance(error, pytest.xfail.Exception) and not error.pytrace
