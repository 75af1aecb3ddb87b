"""Waits for a model's code, which may be a coroutine and may hang, and says where it is.

An async client is tied to the loop that first used it, so one loop lasts as long as the process.
It has a thread of its own, so any thread can wait for it, even one that runs another loop.
"""

import asyncio
import inspect
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from functools import cache
from itertools import takewhile
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_OUR_PACKAGE = __name__.partition(".")[0]
_STARTING = threading.Lock()
_WAITING: dict[int | None, tuple[Any, Future[None]]] = {}
"""By thread: the coroutine that it waits for, and the means to cancel that."""


class Hung(Exception):
    """A call has outlasted its time. The message is the place where it is."""


def awaited(returned: Any) -> Any:
    """What a call returned or, if that is a coroutine, its result."""
    if not inspect.isawaitable(returned):
        return returned
    outcome: Future[Any] = Future()
    with _STARTING:
        loop = _loop()
    running = asyncio.run_coroutine_threadsafe(_settle(returned, outcome), loop)
    _WAITING[threading.get_ident()] = returned, running
    try:
        if error := outcome.exception():  # Raised from here, it shows fewer frames of ours.
            raise error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
        return outcome.result()
    finally:
        del _WAITING[threading.get_ident()]
        running.cancel()  # After Ctrl-C, nobody waits for it.


def within(seconds: float, call: Callable[[], _Result]) -> _Result:
    """Raises `Hung`. A coroutine is then cancelled, but a thread can only be left behind."""
    outcome: Future[_Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    if wait([outcome], seconds).done:
        return outcome.result()
    place = place_of(thread.ident or 0)
    if waiting := _WAITING.get(thread.ident):
        waiting[1].cancel()
    raise Hung(place)


def place_of(thread: int) -> str:
    """The stack of the model's code that a thread runs or waits for, as a traceback shows it."""
    if waiting := _WAITING.get(thread):
        frames, step = [], waiting[0]
        while frame := getattr(step, "cr_frame", None):
            frames.append((frame, frame.f_lineno))
            step = step.cr_await
    else:
        frame = sys._current_frames().get(thread)  # noqa: SLF001 (it is documented)
        inner_first = takewhile(_is_foreign, traceback.walk_stack(frame) if frame else ())
        frames = list(inner_first)[::-1]
    return "".join(traceback.StackSummary.extract(frames).format())


def _is_foreign(place: tuple[Any, int]) -> bool:
    return not str(place[0].f_globals.get("__name__")).startswith(_OUR_PACKAGE)


async def _settle(work: Awaitable[Any], outcome: Future[Any]) -> None:
    try:
        outcome.set_result(await work)
    except asyncio.CancelledError as error:
        failure = RuntimeError("the coroutine was cancelled")
        outcome.set_exception(failure.with_traceback(error.__traceback__))
    except BaseException as error:  # A SystemExit would otherwise end the loop.
        outcome.set_exception(error)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="decisiongate-event-loop", daemon=True).start()
    return loop
