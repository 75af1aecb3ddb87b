"""The figures on a scorecard."""

from typing import Any, ClassVar, NoReturn, Self

from pytest_decisiongate.stats.resampling import Estimate


class Measure(float):
    """A float with the ends of its 95% interval."""

    low: float
    high: float

    def __new__(cls, value: float, low: float, high: float) -> Self:
        measure = super().__new__(cls, value)
        measure.low, measure.high = float(low), float(high)
        return measure

    @classmethod
    def of(cls, estimate: Estimate) -> Self:
        return cls(*estimate)

    def __getnewargs__(self) -> tuple[float, float, float]:  # type: ignore[override]
        return float(self), self.low, self.high

    def __str__(self) -> str:
        return float.__repr__(self)

    def __repr__(self) -> str:
        return f"{self:.4f} ({self.low:.4f} to {self.high:.4f})"


class Undefined:
    """A figure that the data cannot give.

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


class NoVerdict:
    """A result that holds figures and no verdict. A bare `assert` on it would always pass."""

    _instead: ClassVar[str]

    def __bool__(self) -> NoReturn:
        __tracebackhide__ = True
        raise TypeError(
            f"{self!r} is neither true nor false. Test one of its figures, as in: "
            f"assert {self._instead}"
        )


Figure = Measure | Undefined
