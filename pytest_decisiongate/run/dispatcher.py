"""Asks a model for the answers that the store lacks, so that each request is asked once in a run.

The selected items are cut into blocks. Whoever gets a block's lock queues what the store still
lacks of it, and asks until the queue is empty. Everyone else reads the store until it has their
answers. Emptying the queue stops the asking, and the board says why.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from filelock import Timeout

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.run.answers import Answers
from pytest_decisiongate.run.board import Board
from pytest_decisiongate.run.budget import Budget
from pytest_decisiongate.run.calls import safe_to_print
from pytest_decisiongate.run.progress import Tally

_POLL_SECONDS = 0.02
_BLOCK_LOCKS = 64
_FEWEST_IN_A_BLOCK = 16
"""Taking a lock costs more than a quick function's answer."""
_Queue = deque[Sequence[Item]]


class NotStored(DecisionGateError):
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
        self, answers: Answers, board: Board, budget: Budget, threads: int, *, one_lock: bool
    ) -> None:
        """With no `threads`, the test's own thread asks, so that a debugger works.

        `one_lock` is for a model that another dispatcher asks too, with its items in other blocks.
        """
        self._locks = 1 if one_lock else _BLOCK_LOCKS
        self.answers, self.selected, self.model = answers, answers.selected, answers.responder.model
        self._board, self._budget, self._threads = board, budget, threads
        self._batch_size = self.model.abilities.batch_size or 1
        self._title = f"{self.model.name} on {answers.scope.condition.removesuffix('/base')}"
        self._queue = _Queue()
        self._idle, self._news = threading.Event(), threading.Event()
        self._idle.set()
        self._awaited: Item | None = None

    def wait_for(self, items: Sequence[Item]) -> list[Answer]:
        missing = items
        while missing := self.answers.load(missing):
            if self.answers.scope.mode == "offline":
                raise NotStored(self._requests_missing, self.answers.scope.condition)
            self._awaited = missing[-1]
            self._news.clear()
            self._board.raise_if_stopped(self.model.name, self._title)
            if self._idle.is_set():
                for lock, block in self._blocks_of(missing):
                    self._take(lock, block)
            if missing[-1] not in self.answers:
                # Each poll looks up every missing answer, so a long wait polls less often.
                poll = _POLL_SECONDS * (1 + len(missing) / 200)
                self._news.wait(poll if self._idle.is_set() else 1)
        return [self.answers[item] for item in items]

    def has_selected(self) -> bool:
        return not self.answers.load(self.selected)

    def provenance(self) -> dict[str, Any]:
        return self.answers.provenance()

    def pause(self) -> None:
        """Send nothing more until an answer is waited for again."""
        self._queue.clear()

    def drain(self, deadline: float) -> None:
        """Wait for what is in flight, until `deadline` on the monotonic clock."""
        if not self._idle.wait(deadline - time.monotonic()):
            self._queue = _Queue()  # Those calls will fail when their backend is closed.

    @cached_property
    def _requests_missing(self) -> int:
        return len(self.answers.load(self.selected))

    @cached_property
    def _tally(self) -> Tally:
        self.answers.load(self.selected)
        requests = len(self.answers.distinct(self.selected)) - len(self.answers.reused)
        return Tally(self._board, self._title, requests, may_hang=self.model.abilities.may_hang)

    def _blocks_of(self, needed: Sequence[Item]) -> Iterator[tuple[str, Sequence[Item]]]:
        """With the name of each one's lock."""
        if self._threads:  # One lock for the whole run holds the limit across models and workers.
            yield "requests", [*needed, *self.selected]
        else:
            scope = self.answers.scope
            for item in (each for each in needed if each not in self.answers):
                number, block = self._small_blocks.get(self.answers.key(item), (0, [item]))
                yield f"{scope.model} {scope.condition} {number % self._locks}", block

    @cached_property
    def _small_blocks(self) -> dict[str, tuple[int, Sequence[Item]]]:
        """By request. Every process cuts the same ones, so workers share the computing."""
        size = self._batch_size * math.ceil(_FEWEST_IN_A_BLOCK / self._batch_size)
        blocks = enumerate(_in_pieces(self.answers.distinct(self.selected), size))
        return {self.answers.key(item): (n, block) for n, block in blocks for item in block}

    def _take(self, lock: str, block: Sequence[Item]) -> None:
        tally = self._tally
        with ExitStack() as held:
            try:
                held.enter_context(self._board.lock(lock).acquire(blocking=False))
            except Timeout:
                return  # Its holder may be asking for these very items.
            queue = self._queue = _Queue(_in_pieces(self.answers.load(block), self._batch_size))
            if queue:  # The lock's last holder may have met an outage.
                self._board.raise_if_stopped(self.model.name, self._title)
            if self._threads:
                self._idle.clear()
                _start(self._ask_from_threads, queue, tally, held.pop_all())
            else:
                self._ask(queue, tally, DecisionGateError)

    def _ask_from_threads(self, queue: _Queue, tally: Tally, held: ExitStack) -> None:
        with held:
            # A thread that died in silence would leave the tests waiting for ever.
            threads = range(min(self._threads, len(queue)))
            for asker in [_start(self._ask, queue, tally, BaseException) for _ in threads]:
                asker.join()
        self._idle.set()
        self._news.set()

    def _ask(self, queue: _Queue, tally: Tally, stopped_by: type[BaseException]) -> None:
        try:
            for batch in _taken_from(queue):
                self._budget.require_room(self.model)
                with tally.asking(batch[0]):
                    replies = self.answers.responder.ask(batch)
                answers = self.answers.add(batch, replies)
                self._budget.charge(self.model, answers)
                for item, answer in zip(batch, answers, strict=True):
                    tally.count(item, answer)
                if self._awaited and self._awaited in self.answers:
                    self._news.set()
        except stopped_by as error:
            queue.clear()
            if queue is self._queue:
                subject = self._title if isinstance(error, Unsupported) else self.model.name
                self._board.stop(subject, safe_to_print(error))
            self._news.set()


def _start(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    """A daemon, so that Ctrl-C does not wait for a server."""
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _taken_from(queue: _Queue) -> Iterator[Sequence[Item]]:
    while True:
        try:
            yield queue.popleft()
        except IndexError:
            return


def _in_pieces(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
