"""xdist workers that share no disk with the controller, and so no store and no locks.

Tests that need the same answers are kept on one worker, so that no request is asked twice. Answers
come home on test reports, and so are not lost with a worker.
"""

import json
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import pytest

from pytest_decisiongate.plugin.case import case_of
from pytest_decisiongate.plugin.state import State

if TYPE_CHECKING:
    from pytest_decisiongate.run.store import AnswerStore

GROUP_PREFIX = "@decisiongate:"
_MEMBER = "decisiongate_answers"
_SECONDS_BETWEEN_PARCELS = 0.2


def role_of(state: State) -> "Sender | Receiver | None":
    config = state.config
    if hasattr(config, "workerinput"):
        return Sender(state) if _MEMBER in config.workerinput else None
    specs = config.getoption("tx", None) or ()
    shares_the_disk = all(
        "popen" in spec and "chdir=" not in spec and "via=" not in spec for spec in specs
    )
    return None if shares_the_disk or config.option.dist == "no" else Receiver(state)


class Receiver:
    def __init__(self, state: State) -> None:
        self._state = state
        option = state.config.option
        if option.dist == "each":
            raise pytest.UsageError("--dist=each would ask each request again on every worker.")
        if option.update_snapshots or option.update_new_snapshots_only:
            raise pytest.UsageError(
                "a remote worker would write baselines to its own disk. Run without "
                "--snapshot-update, and then here with --dg-answers=offline --snapshot-update."
            )

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        from xdist.scheduler import LoadGroupScheduling

        return LoadGroupScheduling(config, log)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        from pytest_decisiongate.run.store import FILE

        wanted = self._state.config.option.dg_answers in ("reuse", "offline")
        has_answers = wanted and (self._state.store / FILE).exists()
        node.workerinput[_MEMBER] = _parcel(self._state, after=0)[0] if has_answers else "[]"

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        _unpack(self._state, vars(report).pop(_MEMBER, "[]"))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        _unpack(self._state, getattr(node, "workeroutput", {}).get(_MEMBER, "[]"))


class Sender:
    def __init__(self, state: State) -> None:
        self._state = state
        given, option = state.config.workerinput, state.config.option  # type: ignore[attr-defined]
        _unpack(state, given[_MEMBER])
        with closing(_store(state)) as store:
            self._sent, self._sent_at = store.last_id(), 0.0
        option.loadgroup = True
        # These limits are for the whole run, and the workers cannot see each other.
        if option.dg_max_cost:
            option.dg_max_cost /= given["workercount"]
        if option.dg_concurrency:
            option.dg_concurrency = max(option.dg_concurrency // given["workercount"], 1)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: Sequence[pytest.Item]) -> None:
        evals = [(test, case) for test in items if (case := case_of(test))]
        # A comparison or a cascade needs several models' answers in one place.
        mixed = {
            case.suite
            for _, case in evals
            if case.model_name is None or (case.spec and case.spec.backend == "cascade")
        }
        for test, case in evals:
            group = case.suite if case.suite in mixed else f"{case.suite}:{case.model_name}"
            test.add_marker(pytest.mark.xdist_group(GROUP_PREFIX.removeprefix("@") + group))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if time.monotonic() - self._sent_at > _SECONDS_BETWEEN_PARCELS:
            setattr(report, _MEMBER, self._news())
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._state.config.workeroutput[_MEMBER] = self._news()  # type: ignore[attr-defined]

    def _news(self) -> str:
        parcel, self._sent = _parcel(self._state, self._sent)
        self._sent_at = time.monotonic()
        return parcel


def _store(state: State) -> "AnswerStore":
    from pytest_decisiongate.run.store import AnswerStore

    return AnswerStore(state.store)


def _parcel(state: State, after: int) -> tuple[str, int]:
    """The store's newer rows as JSON, and the id of the last of them."""
    with closing(_store(state)) as store:
        pages = list(store.pages(after))
    return json.dumps(pages), max((row[0] for page in pages for row in page.answers), default=after)


def _unpack(state: State, parcel: str) -> None:
    from pytest_decisiongate.run.store import Rows

    if pages := json.loads(parcel):
        with closing(_store(state)) as store:
            for page in pages:
                store.take(Rows(*page))
