"""Plots of something over time, for the pages of `monitor` and `history`."""

import math
from collections.abc import Mapping, Sequence

from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.report.html.plots import Axis, Guide, Mark, Pen, Plot, Series
from pytest_decisiongate.report.html.wording import number, percent
from pytest_decisiongate.report.result import Interval

Values = Sequence[Interval | float | None]
"""One for each time, where there is one."""
_MOST_TICKS = 4


def timeline(
    title: str,
    times: Axis,
    names: Sequence[str],
    lines: Mapping[str, tuple[Pen, Values]],
    *,
    levels: Mapping[str, float] = {},
    events: Mapping[int, str] = {},
    are_shares: bool = True,
) -> Plot:
    """`levels` are drawn across it, and `events` up it."""
    series = []
    for place, (name, (pen, values)) in enumerate(lines.items()):
        marks = [
            _mark(n, each, names[n], are_shares)
            for n, each in enumerate(values)
            if each is not None
        ]
        if any(each.low is not None for each in marks):  # Whiskers would hide each other.
            shift = (place - (len(lines) - 1) / 2) * min(0.1, 0.5 / len(lines))
            marks = [each._replace(x=each.x + shift) for each in marks]
        series.append(Series(name, pen, marks, marks))
    ends = [n for each in series for m in each.marks for n in (m.y, m.low, m.high) if n is not None]
    height = Axis.around("", [*ends, *levels.values()] or [0, 1], "%" if are_shares else ",g")
    guides = [Guide((times.low, at), (times.high, at), label) for label, at in levels.items()]
    guides += [Guide((at, height.low), (at, height.high), label) for at, label in events.items()]
    return Plot(title, times, height, series, guides)


def axis_of(title: str, names: Sequence[str]) -> Axis:
    """Few enough are named for their names not to meet. The last always is."""
    step = math.ceil(len(names) / _MOST_TICKS)
    ticks = [(n, _shortened(names[n])) for n in range(len(names) - 1, -1, -step)]
    return Axis(title, -0.5, len(names) - 0.5, ticks[::-1])


def _shortened(name: str) -> str:
    """Its end is what tells one week or run from the next."""
    name = excerpt(name, 200)
    return name if len(name) <= 10 else f"…{name[-9:]}"


def _mark(place: int, value: Interval | float, name: str, is_share: bool) -> Mark:
    shown = percent if is_share else number
    if isinstance(value, Interval):
        tip = f"{name}: {shown(value.value)} [{shown(value.low)}, {shown(value.high)}]"
        return Mark(place, value.value, value.low, value.high, tip)
    return Mark(place, value, tip=f"{name}: {shown(value)}")
