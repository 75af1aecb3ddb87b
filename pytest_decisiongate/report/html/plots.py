"""What the templates draw: values, and where on a figure they fall."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

WIDTH, HEIGHT = 400, 300
LEFT, RIGHT, TOP, BOTTOM = 60, 382, 14, 254
_COLOURS, _CLEAR = 10, 16
_SHAPES = (
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "M-3.6-3.6h7.2v7.2h-7.2z",
    "M0-4.8L4.6 3.6h-9.2z",
    "M0-5L5 0 0 5-5 0z",
    "M0 4.8L4.6-3.6h-9.2z",
)


class Pen(NamedTuple):
    """A class of page.css, and a marker, so that colour is never all that tells two apart."""

    style: str
    shape: str

    @classmethod
    def numbered(cls, n: int) -> Self:
        return cls(f"m{n % _COLOURS}", _SHAPES[(n + n // _COLOURS) % len(_SHAPES)])

    @property
    def hollow(self) -> Self:
        return self._replace(style=f"{self.style} hollow")


NEUTRAL = Pen("neutral hollow", _SHAPES[3])


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    log: bool = False

    @classmethod
    def around(cls, title: str, values: Iterable[float], form: str = ",g") -> Self:
        """From one round number to another. No axis of the page has a negative value."""
        values = list(values)
        low, high = min(values), max(values)
        span = high - low or high / 10 or 0.1
        power = 10 ** math.floor(math.log10(span / 5))
        step = next(each * power for each in (1, 2, 5, 10) if each * power * 5 >= span * 0.999)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if first == last:
            first, last = (first - 1, last) if first else (0, 1)
        ticks = [round(n * step, 12) for n in range(first, last + 1)]
        return cls(title, ticks[0], ticks[-1], [(each, _tick(each, form)) for each in ticks])

    @classmethod
    def logarithmic(cls, title: str, values: Sequence[float]) -> Self:
        first, last = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
        ticks = [10.0**n for n in range(first, last + 1, 1 + (last - first) // 6)]
        return cls(title, 10.0**first, 10.0**last, [(t, f"{t:,g}") for t in ticks], log=True)

    @classmethod
    def of_names(cls, title: str, names: Sequence[str]) -> Self:
        return cls(title, -0.5, len(names) - 0.5, list(enumerate(names)))

    def share(self, value: float) -> float:
        low, at, high = (math.log(v) if self.log else v for v in (self.low, value, self.high))
        return (at - low) / (high - low)

    def percent(self, value: float) -> str:
        return f"{100 * self.share(value):.2f}%"


class Mark(NamedTuple):
    x: float
    y: float
    low: float | None = None
    high: float | None = None
    tip: str = ""
    label: str = ""


class Series(NamedTuple):
    name: str
    pen: Pen
    marks: Sequence[Mark]
    line: Sequence[Mark] = ()
    banded: bool = False
    """Whether the intervals are one band, and not a whisker each."""


class Guide(NamedTuple):
    start: tuple[float, float]
    end: tuple[float, float]
    label: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    guides: Sequence[Guide] = ()

    def across(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * self.x.share(value), 1)

    def down(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.y.share(value), 1)

    @cached_property
    def label_places(self) -> dict[Mark, tuple[float, float]]:
        """For each mark with a label, the nearest spot that is clear of marks and other labels."""
        marks = [mark for each in self.series for mark in each.marks]
        taken, places = [(self.across(each.x), self.down(each.y)) for each in marks], {}
        for mark, (x, y) in zip(marks, list(taken), strict=True):
            if mark.label:
                spots = (
                    (round(x - far * math.cos(turn), 1), round(y - far * math.sin(turn), 1))
                    for far in range(_CLEAR + 1, WIDTH, _CLEAR)
                    for turn in (math.pi * (2 + n) / 8 for n in range(16))
                )
                places[mark] = next((each for each in spots if _is_clear(each, taken)), (x, y))
                taken.append(places[mark])
        return places

    def path(self, marks: Iterable[Mark]) -> str:
        return " ".join(f"{self.across(each.x)},{self.down(each.y)}" for each in marks)

    def band(self, marks: Sequence[Mark]) -> str:
        upper = [Mark(each.x, each.high or 0) for each in marks]
        return self.path([*upper, *(Mark(each.x, each.low or 0) for each in reversed(marks))])


class Bar(NamedTuple):
    """One value with its interval, on a line of its own."""

    name: str
    pen: Pen
    value: float
    low: float
    high: float
    floor: float | None = None


@dataclass(frozen=True)
class Bars:
    title: str
    groups: Sequence[tuple[str, Sequence[Bar]]]
    decimals: int = 3
    least_end: float = 0
    """Of the axis, so that a trifle does not fill it."""

    @property
    def axis(self) -> Axis:
        ends = [max(bar.high, bar.floor or 0) for _, bars in self.groups for bar in bars]
        return Axis.around(self.title, [0, self.least_end, *ends])


def _is_clear(spot: tuple[float, float], taken: Iterable[tuple[float, float]]) -> bool:
    is_inside = LEFT + _CLEAR / 2 < spot[0] < RIGHT and TOP < spot[1] < BOTTOM - _CLEAR / 2
    return is_inside and all(max(abs(spot[0] - x), abs(spot[1] - y)) >= _CLEAR for x, y in taken)


def _tick(value: float, form: str) -> str:
    return f"{100 * value:g}%" if form == "%" else format(value, form)
