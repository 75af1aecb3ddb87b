"""The section of one kind of summary. A kind with no entry here is shown as its tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pytest_decisiongate.report.html.plots import NEUTRAL, Axis, Bar, Bars, Mark, Pen, Plot, Series
from pytest_decisiongate.report.html.wording import number
from pytest_decisiongate.report.result import Cell, Interval, SummaryRecord, TableRecord

Pens = Mapping[str, Pen]
Figures = Iterator[Plot | Bars]
_RANGE_FOR_A_LOG_AXIS = 20
_COST_TITLES = {"cost": "US dollars a million decisions", "seconds": "Milliseconds each"}


def _cardinality(records: Sequence[SummaryRecord], pens: Pens) -> Figures:
    """Its tables go by option count, and hold either accuracy or one column for each position."""
    alike: dict[tuple[str, str], dict[str, TableRecord]] = defaultdict(dict)
    for record in records:
        for table in record.tables:
            alike[table.name, table.subject][str(record.model)] = table
    for (name, about), tables in alike.items():
        columns = next(iter(tables.values())).columns[1:]
        rows = {model: {n: rest for n, *rest in _rows(each)} for model, each in tables.items()}
        counts = sorted({count for each in rows.values() for count in each})
        drawn = slice(1) if name == "by_count" else slice(None)
        cells = [c for of in rows.values() for row in of.values() for c in row[drawn] if c]
        y = Axis.around("Accuracy", [end for cell in cells for end in (cell.low, cell.high)])
        subject = about[:1].upper() + about[1:]
        if name == "by_count":
            lines = {m: [of[n][0] if n in of else None for n in counts] for m, of in rows.items()}
            x = Axis.of_names("Options offered", list(map(str, counts)))
            yield _lines(f"{subject} by option count", x, y, lines, pens)
            continue
        x = Axis.of_names("The fifth of the list that gold is in", columns)
        for count in counts:
            lines = {model: of[count] for model, of in rows.items() if count in of}
            yield _lines(f"{subject} by position, among {count} options", x, y, lines, pens)


def _lines(
    title: str, x: Axis, y: Axis, lines: Mapping[str, Sequence[Interval | None]], pens: Pens
) -> Plot:
    series = []
    for n, (model, cells) in enumerate(lines.items()):
        # Side by side, or the whiskers would hide each other.
        shift = (n - (len(lines) - 1) / 2) * min(0.1, 0.5 / len(lines))
        marks = [
            Mark(place + shift, c.value, c.low, c.high, f"{model}: {number(c.value)}")
            for place, c in enumerate(cells)
            if c
        ]
        series.append(Series(model, pens[model], marks, marks))
    return Plot(title, x, y, series)


def _flips(records: Sequence[SummaryRecord], pens: Pens) -> Figures:
    groups = defaultdict(list)
    for record in records:
        for condition, flips, floor, *_ in _rows(record.tables[0]):
            if flips:
                model = str(record.model)
                groups[condition].append(Bar(model, pens[model], **dict(flips), floor=floor))
    if groups:
        yield Bars("Answers that change, in 100", list(groups.items()), decimals=2, least_end=10)


def _hierarchy(records: Sequence[SummaryRecord], pens: Pens) -> Figures:
    groups = []
    for record in records:
        pen, (flat, staged, *_) = pens[str(record.model)], _rows(record.tables[0])
        bars = [Bar(flat[0], pen, **dict(flat[1])), Bar(staged[0], pen.hollow, **dict(staged[1]))]
        groups.append((str(record.model), bars))
    yield Bars("Accuracy", groups)


def _composition(records: Sequence[SummaryRecord], pens: Pens) -> Figures:
    by_rule: dict[str, tuple[str, list[tuple[str, list[Bar]]]]] = {}
    for record in records:
        pen = pens[str(record.model)]
        for table in record.tables:
            if table.name == "ways":
                _, direct, composed = _rows(table)[0]
                bars = [
                    Bar("direct", pen, **dict(direct)),
                    Bar("composed", pen.hollow, **dict(composed)),
                ]
                by_rule.setdefault(table.subject, (table.title, []))[1].append(
                    (str(record.model), bars)
                )
    for title, groups in by_rule.values():
        yield Bars(f"Accuracy of {title}", groups)


def _comparison(records: Sequence[SummaryRecord], pens: Pens) -> Figures:
    for table in (each for each in records[0].tables if each.name in _COST_TITLES):
        unit, rows, series, frontier = table.columns[2], _rows(table), [], []
        # Cascades share a marker, and are told apart by number.
        cascades = [row[0] for row in rows if row[0] not in pens]
        numbers = {name: str(n) for n, name in enumerate(cascades, start=1)}
        for name, accuracy, cost, _, is_kept in rows:
            tip = f"{name}: accuracy {number(accuracy)} at {number(cost)} {unit}"
            mark = Mark(cost, accuracy, tip=tip, label=numbers.get(name, ""))
            series.append(Series(name, pens.get(name, NEUTRAL), [mark]))
            frontier += [mark] if is_kept == "yes" else []
        costs = [row[2] for row in rows]
        title = _COST_TITLES[table.name]
        x = Axis.around(title, [0, *costs])
        if 0 < min(costs) * _RANGE_FOR_A_LOG_AXIS < max(costs):
            x = Axis.logarithmic(f"{title} (log scale)", costs)
        room = [min(max(row[1] + by, 0), 1) for row in rows for by in (-0.02, 0.02)]
        series.insert(0, Series("the frontier", NEUTRAL, [], frontier))
        yield Plot("Cost against accuracy", x, Axis.around("Accuracy", room), series)


def _rows(table: TableRecord) -> list[list[Any]]:
    """For code that knows what each column of this table holds."""
    return table.rows


class _Section(NamedTuple):
    heading: str
    meaning: str = ""
    draw: Callable[[Sequence[SummaryRecord], Pens], Figures] | None = None


_FLIPS = "A flip is an answer that changes. An upright stroke marks the flips that noise gives."
_SECTIONS = {
    "comparison": _Section(
        "Which model to pay for",
        "A cascade asks one model first, and the next only when that is unsure. The line "
        "joins the choices for which no other is both cheaper and more accurate.",
        _comparison,
    ),
    "cardinality": _Section(
        "Option count and position",
        "The same items with fewer or more options. A model that favours no position is equally "
        "accurate wherever the right option is. Whiskers are 95% intervals.",
        _cardinality,
    ),
    "naming": _Section("Option names", f"Only the options' keys differ. {_FLIPS}", _flips),
    "reorder": _Section("Option order", f"Only the options' order differs. {_FLIPS}", _flips),
    "retest": _Section(
        "Asked again",
        "The same requests again, so any answer that changes is noise.",
        _flips,
    ),
    "hierarchy": _Section(
        "Flat against two stages",
        "All options at once, against picking a group and then an option within it.",
        _hierarchy,
    ),
    "composition": _Section(
        "Direct against composed",
        "Asking for the decision itself, against asking for facts and applying its rule in code.",
        _composition,
    ),
    "costs": _Section(
        "What a decision costs",
        "Reviews and mistakes at the prices in suite.toml. Each row is judged by a policy that was "
        "fitted on other rows.",
    ),
    "needle": _Section(
        "Needle in a long state",
        "Each grid is one task, asked of longer and longer input. A cell is the share of right "
        "answers, from 0 to 1, over its 95% interval, and darker is more accurate. An empty cell "
        "was too long for the model. A frontier gives the longest input, in tokens, up to which "
        "the measured accuracy stays at that level.",
    ),
}


@dataclass(frozen=True)
class Kind:
    name: str
    records: Sequence[SummaryRecord]
    """Of one suite: one for each model, or one for all."""
    pens: Pens

    @property
    def heading(self) -> str:
        return self._section.heading

    @property
    def meaning(self) -> str:
        return self._section.meaning

    @cached_property
    def figures(self) -> list[Plot | Bars]:
        draw = self._section.draw
        return list(draw(self.records, self.pens)) if draw else []

    @property
    def _section(self) -> _Section:
        return _SECTIONS.get(self.name, _Section(self.name.capitalize()))


def filled_places(table: TableRecord) -> list[int]:
    """Those of the columns that have a figure. A heatmap keeps its empty ones."""
    rows, places = table.rows, range(len(table.columns))
    return [n for n in places if table.heatmap or any(row[n] is not None for row in rows)]


def shade(cell: Cell) -> str:
    """A class of page.css, for a share."""
    value = cell.value if isinstance(cell, Interval) else cell
    return f"shade{min(max(int(10 * value), 0), 9)}" if isinstance(value, int | float) else ""
