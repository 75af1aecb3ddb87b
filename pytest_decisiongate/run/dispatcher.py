"""Asks a model for the answers that the store lacks, so that each request is asked once in a run.

- A backend with a `concurrency` is asked from that many threads, ahead of the tests, for all the
  selected items. One lock covers the whole run, so the limit holds across models and processes.
- Any other backend is asked in the test's own thread, one fixed block at a time, each block under
  a lock of its own.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any

from filelock import BaseFileLock, Timeout

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import listening
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.run.answers import Answers
from pytest_decisiongate.run.board import Board
from pytest_decisiongate.run.calls import safe_to_print
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.responder import Responder
from pytest_decisiongate.run.tally import Budget, Tally
from pytest_decisiongate.run.watchdog import Watchdog

_POLL_SECONDS = 0.02
_BLOCK_LOCKS = 64
_FEWEST_IN_A_BLOCK = 16
_PAGE = 250


class Stopped(DecisionGateError):
    """The model's run has ended early. The message is the reason."""


class NotStored(Stopped):
    """An offline run lacks answers."""

    def __init__(self, requests: int, condition: str) -> None:
        what = f"the store has no current answer to {counted(requests, 'request')} of {condition}"
        super().__init__(
            f"{what}, and --dg-answers=offline asks for none. Use --dg-answers=reuse to ask for "
            "them, or --dg-store to name another store."
        )
        self.what, self.condition = what, condition


class Dispatcher:
    def __init__(
        self,
        model: Model,
        responder: Responder,
        answers: Answers,
        selected: Sequence[Item],
        board: Board,
        budget: Budget,
        most_in_flight: int | None,
    ) -> None:
        self.responder = responder
        self.answers = answers
        self.model = model
        self._most_in_flight = most_in_flight
        self.selected = selected
        self._board, self._budget = board, budget
        self._failure: DecisionGateError | None = None
        self._pump: threading.Thread | None = None
        self._is_asking = False
        self._paused = threading.Event()
        self._is_abandoned = False
        """Whether calls outlasted a pause. They fail because their backend is then closed."""
        self._news = threading.Condition()
        condition = answers.scope.condition.removesuffix("/base")
        self._tally = Tally(board, f"{model.name} on {condition}")
        self._awaited: Item | None = None
        self._watchdog = Watchdog(self._tally.note_activity) if model.may_hang else None

    def wait_for(self, items: Sequence[Item]) -> list[Answer]:
        """The items' answers. Raises `Stopped` or `Unsupported` if they will not come."""
        if items:
            self._read_page_of(items[0])
        missing = items
        while missing := self.answers.load(missing):
            self._raise_if_stopped()
            if self._concurrency:
                self._work_ahead(missing)
                self._wait_for_news(missing)
            else:
                self._fill_blocks(missing)
        return [self.answers[item] for item in items]

    def has_selected(self) -> bool:
        """Whether every selected item has its answer, without asking for any."""
        return not self.answers.load(self.selected)

    def provenance(self) -> dict[str, Any]:
        reused = self.answers.reused
        earlier = {"answers": len(reused), "cost": self.answers.reused_cost}
        return {
            **self.responder.provenance(),
            "reused": earlier | {"oldest": min(reused.values())} if reused else None,
        }

    def pause(self) -> None:
        """Send nothing more until an answer is waited for again."""
        self._paused.set()

    def drain(self, deadline: float) -> None:
        """Wait for what is in flight, until `deadline` on the monotonic clock."""
        if self._pump:
            self._pump.join(max(deadline - time.monotonic(), 0))
            self._is_abandoned = self._pump.is_alive()

    def _read_page_of(self, item: Item) -> None:
        """Item tests come one at a time, and a query for each would cost more than its answer."""
        if page := self._unread_pages.get(item.id):
            self.answers.load(page)
            for each in page:
                del self._unread_pages[each.id]

    @cached_property
    def _unread_pages(self) -> dict[str, Sequence[Item]]:
        return {item.id: page for page in _in_pieces(self.selected, _PAGE) for item in page}

    def _raise_if_stopped(self) -> None:
        if self.answers.scope.mode == "offline":
            raise NotStored(self._requests_missing, self.answers.scope.condition)
        if isinstance(self._failure, Unsupported):
            raise Unsupported(str(self._failure))
        if reason := self._board.reason_stopped(self.model.name) or self._failure:
            raise Stopped(str(reason))

    @cached_property
    def _requests_missing(self) -> int:
        return len(self.answers.load(self.selected))

    def _note_the_work(self) -> None:
        self.answers.load(self.selected)
        requests = len(self.answers.distinct(self.selected))
        self._tally.expect(requests - len(self.answers.reused))

    @property
    def _concurrency(self) -> int | None:
        return getattr(self.responder.backend, "concurrency", None)

    @property
    def _batch_size(self) -> int:
        return getattr(self.responder.backend, "batch_size", 1)

    @cached_property
    def _blocks(self) -> dict[str, tuple[int, Sequence[Item]]]:
        """Each selected request's block. Every process cuts the same ones."""
        self._note_the_work()
        # Taking a lock costs more than a quick function's answer.
        size = self._batch_size * math.ceil(_FEWEST_IN_A_BLOCK / self._batch_size)
        blocks = enumerate(_in_pieces(self.answers.distinct(self.selected), size))
        return {self.answers.key(item): (n, block) for n, block in blocks for item in block}

    def _fill_blocks(self, needed: Sequence[Item]) -> None:
        for item in needed:
            if item not in self.answers:
                number, block = self._blocks.get(self.answers.key(item), (0, [item]))
                with self._board.lock(f"{self._tally.title} {number % _BLOCK_LOCKS}"):
                    if missing := self.answers.load(block):
                        self._raise_if_stopped()
                        try:
                            for batch in _in_pieces(missing, self._batch_size):
                                self._ask(batch)
                        except DecisionGateError as error:
                            self._fail(error)
                            return

    def _work_ahead(self, needed: Sequence[Item]) -> None:
        if not self._is_asking:
            lock = self._board.lock("requests")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                pass  # Its holder may be asking for these very items.
            else:
                self._paused.clear()
                self._is_asking, self._is_abandoned = True, False
                self._pump = self._start(self._ask_for_all, needed, lock)

    def _wait_for_news(self, needed: Sequence[Item]) -> None:
        with self._news:
            last = self._awaited = needed[-1]
            if self._is_asking:
                self._news.wait_for(
                    lambda: self._failure or last in self.answers or not self._is_asking, 1
                )
            else:  # Each poll looks up every missing answer, so a long wait polls less often.
                self._news.wait(_POLL_SECONDS * (1 + len(needed) / 200))

    def _ask_for_all(self, needed: Sequence[Item], lock: BaseFileLock) -> None:
        try:
            self._raise_if_stopped()  # The lock's last holder may have met an outage.
            self._note_the_work()
            missing = self.answers.load([*needed, *self.selected])
            batches = deque(_in_pieces(missing, self._batch_size))
            threads = min(self._concurrency or 1, len(batches))
            threads = min(threads, self._most_in_flight or threads)
            for asker in [self._start(self._ask_in_turn, batches) for _ in range(threads)]:
                asker.join()
        except DecisionGateError as error:  # Told before the waiting test can start anew.
            self._fail(error)
        finally:
            lock.release()
            with self._news:
                self._is_asking = False
                self._news.notify_all()

    def _ask_in_turn(self, batches: deque[Sequence[Item]]) -> None:
        while not self._paused.is_set() and self._failure is None:
            try:
                batch = batches.popleft()
            except IndexError:
                return
            self._ask(batch)

    def _ask(self, batch: Sequence[Item]) -> None:
        self._budget.require_room(self.model)
        watched = self._watchdog.watching(batch[0].id) if self._watchdog else nullcontext()
        with listening(self._tally.note_activity), watched:
            replies = self.responder.ask(batch)
        self.answers.add(batch, replies)
        self._budget.charge(self.model, [self.answers[item] for item in batch])
        for item in batch:
            self._tally.count(item, self.answers[item])
        with self._news:
            if self._awaited and self._awaited in self.answers:
                self._news.notify_all()

    def _start(self, work: Callable[..., None], *arguments: Any) -> threading.Thread:
        def run() -> None:
            # A thread that died in silence would leave the tests waiting for ever.
            try:
                work(*arguments)
            except BaseException as error:
                self._fail(error)

        # A daemon, so that Ctrl-C does not wait for a server.
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _fail(self, error: BaseException) -> None:
        with self._news:
            if self._failure is None and not self._is_abandoned:
                reason = str(safe_to_print(error))
                if isinstance(error, Unsupported):
                    self._failure = Unsupported(reason)
                else:
                    self._failure = Stopped(reason)
                    self._board.stop(self.model.name, reason)
            self._news.notify_all()


def _in_pieces(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
