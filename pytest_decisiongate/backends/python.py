"""A team's own function: `function(state, questions) -> {question: {option: probability}}`."""

import copy
import inspect
import pkgutil
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.secrets import users_traceback


class PythonFunction:
    """Your own function: python:package.module:function."""

    def __init__(
        self,
        model: str,
        concurrency: PositiveInt | None = None,
        served_temperature: PositiveFloat | None = None,
        multi_label: bool = True,
        price: NonNegativeFloat | None = None,
        timeout: PositiveFloat | None = None,
    ) -> None:
        if not all(model.partition(":")):
            raise DecisionGateError(
                f"python:{model} names no function. Write python:package.module:function."
            )
        self._target = model
        self.concurrency = concurrency
        self.served_temperature = served_temperature
        self.multi_label = multi_label
        self.price = price
        self._timeout = timeout
        self.may_hang = timeout is None
        self.identity = {"function": model}

    @cached_property
    def _function(self) -> Callable[..., Any]:
        try:
            function = pkgutil.resolve_name(self._target)
        except (ModuleNotFoundError, AttributeError) as error:
            raise Outage(
                f"cannot load {self._target}: {error}. The module must be installed, or lie in "
                "the folder that holds fixtures/."
            ) from None
        if not callable(function):
            raise Outage(f"{self._target} is not a function.")
        if inspect.iscoroutinefunction(function):
            raise Outage(f"{self._target} is async. Name a plain function that runs it.")
        return function  # type: ignore[no-any-return]

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        call = self._call_within_the_timeout if self._timeout else self._call
        return [call(self._function, request) for request in requests]

    def _call_within_the_timeout(self, function: Callable[..., Any], request: Request) -> Reply:
        """A thread cannot be stopped, so one that hangs is left behind."""
        reply: Future[Reply] = Future()

        def work() -> None:
            try:
                reply.set_result(self._call(function, request))
            except BaseException as error:
                reply.set_exception(error)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        thread.join(self._timeout)
        frame = sys._current_frames().get(thread.ident or 0)  # noqa: SLF001
        if frame is None or reply.done():
            return reply.result()
        stack = traceback.extract_stack(frame)
        ours = max((n for n, each in enumerate(stack) if each.filename == __file__), default=0)
        where = "".join(traceback.format_list(stack[ours + 1 :]))
        return Reply.refusal(request, f"timed out after {self._timeout:g} s\n{where}".rstrip())

    def _call(self, function: Callable[..., Any], request: Request) -> Reply:
        try:
            # Other models get the same state, so the function may not change the original.
            returned = function(copy.deepcopy(request.state), request.wire_questions())
        except (Outage, Unsupported):
            raise
        except Exception as error:
            return Reply.refusal(request, f"raised {users_traceback(error)}")
        if isinstance(returned, Reply):
            return returned
        if not isinstance(returned, Mapping):
            kind = type(returned).__name__
            return Reply.refusal(request, f"unreadable: the function returned {kind}, not a dict")
        return Reply(returned)
