"""The optional members of a backend, each with its type and default. See docs/adapters.md."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.question import Question

_Value = TypeVar("_Value")


class _Member(Generic[_Value]):
    """Read at each use, since a model may have to load before it knows the value."""

    def __init__(self, default: _Value) -> None:
        self._default = default

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, abilities: "Abilities", _: type) -> _Value:
        return getattr(abilities.backend, self._name, self._default)


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Abilities:
    backend: object

    name = _Member[str | None](None)
    model = _Member[object]("")
    identity = _Member[Mapping[str, Any] | None](None)
    reusable = _Member(False)
    """Whether the identity is complete. It is believed only of a built-in backend."""
    multi_label = _Member(False)
    batch_size = _Member[int | None](None)
    concurrency = _Member[int | None](None)

    price = _Member[float | None](None)
    input_price = _Member[float | None](None)
    output_price = _Member[float | None](None)
    estimate = _Member[Callable[[Request], Reply] | None](None)
    served_temperature = _Member[float | None](None)
    readout = _Member[str | None](None)

    check = _Member[Callable[[str, Question], None] | None](None)
    load = _Member[Callable[[], object]](_nothing)
    forget = _Member[Callable[[], object]](_nothing)
    close = _Member[Callable[[], object]](_nothing)

    tolerance = _Member(1e-4)
    own_question = _Member[Question | None](None)

    @property
    def learns(self) -> bool:
        return self._is_its_own("fit")

    @property
    def has_native(self) -> bool:
        return self._is_its_own("native")

    @property
    def may_hang(self) -> bool:
        """Our backends have timeouts or say how far they are. Other code may do neither."""
        is_ours = type(self.backend).__module__.startswith("pytest_decisiongate.")
        return getattr(self.backend, "may_hang", not is_ours)

    def _is_its_own(self, method: str) -> bool:
        """One that a wrapper's `__getattr__` passes through is another model's."""
        return inspect.getattr_static(self.backend, method, None) is not None
