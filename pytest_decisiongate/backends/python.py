"""A team's own function: `function(state, questions) -> {question: {option: probability}}`.

It may be async, and may return a `Reply`. `python:` can also name a class that is a backend.
"""

import copy
import inspect
import pkgutil
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pytest_decisiongate.core.backend import Backend, Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.foreign_code import Hung, awaited, within
from pytest_decisiongate.core.secrets import users_traceback


class PythonFunction:
    """Your own function, or a class that is a backend: python:package.module:NAME."""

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
        function = _imported(self._target)
        if inspect.isclass(function) or (hasattr(function, "answer") and not callable(function)):
            raise Outage(
                f"{self._target} is not a function. To use a backend, name its class, which must "
                "have an answer(requests) method and a name such as MyRouter."
            )
        if not callable(function):
            raise Outage(f"{self._target} is not a function.")
        return function  # type: ignore[no-any-return]

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._reply(self._function, request) for request in requests]

    def _reply(self, function: Callable[..., Any], request: Request) -> Reply:
        call = partial(self._call, function, request)
        try:
            return within(self._timeout, call) if self._timeout else call()
        except Hung as place:
            reason = f"timed out after {self._timeout:g} s\n{place}".rstrip()
            return Reply.refusal(request, reason, ask_again=True)

    def _call(self, function: Callable[..., Any], request: Request) -> Reply:
        try:
            # Other models get the same state, so the function may not change the original.
            returned = awaited(function(copy.deepcopy(request.state), request.wire_questions()))
        except (Outage, Unsupported):
            raise
        except Exception as error:
            return Reply.refusal(request, f"raised {users_traceback(error)}", ask_again=True)
        if isinstance(returned, Reply):
            return returned
        if not isinstance(returned, Mapping):
            kind = type(returned).__name__
            return Reply.refusal(request, f"unreadable: the function returned {kind}, not a dict")
        return Reply(returned)


def backend_class(target: str) -> type[Backend] | None:
    """Only a name such as `MyRouter` is imported to see, as an offline run needs no function."""
    if not re.search(r":(\w+\.)*_?[A-Z](\w*[a-z]\w*)?$", target):
        return None
    found = _imported(target)
    return found if inspect.isclass(found) and hasattr(found, "answer") else None


def _imported(target: str) -> Any:
    try:
        return pkgutil.resolve_name(target)
    except (ModuleNotFoundError, AttributeError) as error:
        raise Outage(
            f"cannot load {target}: {error}. The module must be installed, or lie in the folder "
            "that holds fixtures/."
        ) from None
