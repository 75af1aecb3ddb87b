"""The one event loop on which a process runs its models' coroutines.

An async client is tied to the loop that first used it, so the loop lasts as long as the process.
It has a thread of its own, so any thread can wait for it, even one that runs another loop.
"""

import asyncio
import inspect
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from functools import cache
from typing import Any

_STARTING = threading.Lock()


def awaited(returned: Any) -> Any:
    """What a call returned or, if that is a coroutine, its result."""
    if not inspect.isawaitable(returned):
        return returned
    outcome: Future[Any] = Future()
    with _STARTING:
        loop = _loop()
    running = asyncio.run_coroutine_threadsafe(_settle(returned, outcome), loop)
    try:
        return outcome.result()
    finally:
        running.cancel()  # After Ctrl-C, nobody waits for it.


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
