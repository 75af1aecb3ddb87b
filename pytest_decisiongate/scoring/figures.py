"""What results are made of: a figure with its interval, one that is undefined, and a finding."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

from pytest_decisiongate.stats import measures
from pytest_decisiongate.stats.resampling import Bools, Floats, Ints


class Measure(float):
    """A float with the ends of its 95% interval, `low` and `high`."""

    low: float
    high: float

    def __new__(cls, value: float, low: float, high: float) -> Self:
        measure = super().__new__(cls, value)
        measure.low, measure.high = float(low), float(high)
        return measure

    def __getnewargs__(self) -> tuple[float, float, float]:  # type: ignore[override]
        return float(self), self.low, self.high

    def __str__(self) -> str:
        return float.__repr__(self)

    def __repr__(self) -> str:
        return f"{self:.4f} ({self.low:.4f} to {self.high:.4f})"


class Undefined:
    """A figure that the data cannot give, with the `reason`.

    NaN would let `assert not ece > 0.05` pass, so any use as a number fails with the reason.
    """

    def __init__(self, name: str, reason: str) -> None:
        self.name, self.reason = name, reason

    @property
    def low(self) -> Self:
        return self

    high = low

    def _fail(self, *_: Any) -> NoReturn:
        __tracebackhide__ = True
        raise AssertionError(f"{self.name} is undefined: {self.reason}")

    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = __bool__ = __float__ = _fail
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __neg__ = __abs__ = __round__ = _fail
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _fail
    __hash__ = object.__hash__

    def __format__(self, _: str) -> str:
        return "undefined"

    def __repr__(self) -> str:
        return f"undefined ({self.reason})"


Figure = Measure | Undefined


class NoVerdict:
    """A result that holds figures and no verdict. A bare `assert` on it would always pass."""

    _instead: ClassVar[str]

    def __bool__(self) -> NoReturn:
        __tracebackhide__ = True
        raise TypeError(
            f"a {type(self).__name__} is neither true nor false. Test one of its figures, as in: "
            f"assert {self._instead}"
        )


class Finding(NamedTuple):
    """Something that the data show. `report/findings.py` has the sentence for each kind."""

    kind: str
    facts: Mapping[str, "Fact"]
    name: str
    """What reports file it under."""

    @classmethod
    def of(cls, kind: str, name: str | None = None, /, **facts: "Fact") -> "Finding":
        return cls(kind, facts, name or kind)


Fact = float | str | Finding | list[str] | list[Finding] | None


def share(
    events: Bools, clusters: Ints, among: Bools | None = None, weights: Floats | None = None
) -> Measure | None:
    """The share of the rows, or of those `among` them, with an event. None if there are none."""
    if among is not None:
        events, clusters = events[among], clusters[among]
        weights = None if weights is None else weights[among]
    return Measure(*measures.rate(events, clusters, weights)) if len(events) else None
