"""xdist workers that share no disk with the controller, and so no store and no locks.

Tests that need the same answers are kept on one worker, so that no request is asked twice. Answers
come home as they arrive, on a channel of xdist's connection. A test report would be too late for
a gate, which asks for them all before it reports.
"""

import json
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.plugin.case import case_of
from pytest_decisiongate.plugin.context import WORKERS_GRACE
from pytest_decisiongate.plugin.state import State

if TYPE_CHECKING:
    from pytest_decisiongate.run.store import AnswerStore

GROUP_PREFIX = "@decisiongate:"
_MEMBER = "decisiongate_answers"
_STOP = "stop"
_SECONDS_BETWEEN_PARCELS = 0.05


def role_of(state: State) -> "Sender | Receiver | None":
    config = state.config
    if hasattr(config, "workerinput"):
        return Sender(state) if _MEMBER in config.workerinput else None
    return Receiver(state) if has_remote_workers(config) else None


def has_remote_workers(config: pytest.Config) -> bool:
    specs = config.getoption("tx", None) or ()
    shares_the_disk = all(
        "popen" in spec and "chdir=" not in spec and "via=" not in spec for spec in specs
    )
    return not shares_the_disk and config.option.dist != "no"


class Receiver:
    def __init__(self, state: State) -> None:
        self._state = state
        self._channels: dict[Any, Any] = {}
        """By node."""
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
        channel = self._channels[node] = node.gateway.newchannel()
        channel.setcallback(self._receive)
        wants_all = self._state.config.option.dg_answers in ("reuse", "offline")
        try:
            node.workerinput[_MEMBER] = self._stored(of_earlier_runs=wants_all), channel
        except DecisionGateError as error:
            raise pytest.UsageError(str(error)) from None

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        """Any worker may get the tests of one that has crashed, and must not ask for them again."""
        if error:
            with suppress(DecisionGateError):  # Receiving has told of it.
                self._tell_workers(self._stored(of_earlier_runs=False))

    def pytest_keyboard_interrupt(self) -> None:
        """Ctrl-C does not reach another machine, and xdist is about to hang up on it."""
        deadline = time.monotonic() + 2 * WORKERS_GRACE
        self._tell_workers(_STOP)
        for node in self._channels:
            node.shutdown()
        channels = self._channels.values()
        while time.monotonic() < deadline and not all(each.isclosed() for each in channels):
            time.sleep(0.01)

    def _tell_workers(self, message: str) -> None:
        for channel in self._channels.values():
            with suppress(OSError):
                channel.send(message)

    def _stored(self, *, of_earlier_runs: bool) -> str:
        from pytest_decisiongate.run.store import FILE

        if not (self._state.store / FILE).exists():
            return "[]"
        with closing(_store(self._state)) as store:
            after = 0 if of_earlier_runs else store.last_id_before(self._state.run_id)
            return _parcel(store, after)[0]

    def _receive(self, parcel: str) -> None:
        try:
            self._state.answers_came_home |= _unpack(self._state, parcel) > 0
        except DecisionGateError as error:
            self._state.result.stop("the run", str(error))


class Sender:
    def __init__(self, state: State) -> None:
        self._state = state
        given, option = state.config.workerinput, state.config.option  # type: ignore[attr-defined]
        stored, self._channel = given[_MEMBER]
        _unpack(state, stored)
        self._ending = threading.Event()
        self._channel.setcallback(self._receive)
        self._thread = threading.Thread(
            target=self._send_until_the_end, args=[_store(state)], daemon=True
        )
        self._thread.start()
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

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._ending.set()
        self._thread.join()

    def _receive(self, message: str) -> None:
        if message == _STOP:
            self._state.interrupted = True
            self._ending.set()
        else:
            with suppress(DecisionGateError):
                _unpack(self._state, message)

    def _send_until_the_end(self, store: "AnswerStore") -> None:
        # The tests meet a broken store too, and tell of it. A closed channel has no one to tell.
        with closing(store), suppress(DecisionGateError, OSError):
            # A worker that replaces a crashed one also sends what that one left on their disk.
            sent, is_last = store.last_id_before(self._state.run_id), False
            while not is_last:
                if is_last := self._ending.wait(_SECONDS_BETWEEN_PARCELS):
                    self._state.stop_asking(WORKERS_GRACE)
                parcel, newest = _parcel(store, sent)
                if newest > sent or is_last:  # The last one tells which plans were finished.
                    self._channel.send(parcel)
                sent = newest
        self._channel.close()


def _store(state: State) -> "AnswerStore":
    from pytest_decisiongate.run.store import AnswerStore

    return AnswerStore(state.store)


def _parcel(store: "AnswerStore", after: int) -> tuple[str, int]:
    """The store's newer rows as JSON, and the id of the last of them."""
    pages = list(store.pages(after))
    return json.dumps(pages), max((row[0] for page in pages for row in page.answers), default=after)


def _unpack(state: State, parcel: str) -> int:
    """Returns the number of answers that were new."""
    from pytest_decisiongate.run.store import Rows

    if not (pages := json.loads(parcel)):
        return 0
    with closing(_store(state)) as store:
        return sum(store.take(Rows(*page)) for page in pages)
