"""The section of one condition: its models side by side, their reliability and their risk."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pytest_decisiongate.core.text import counted, excerpt, shown_cut
from pytest_decisiongate.report.html.plots import NEUTRAL, Axis, Guide, Mark, Pen, Plot, Series
from pytest_decisiongate.report.html.wording import number, percent, visible
from pytest_decisiongate.report.notes import doubts
from pytest_decisiongate.report.records import pooled_change
from pytest_decisiongate.report.result import (
    BinRecord,
    ChangeRecord,
    Curves,
    Interval,
    LabelRecord,
    MeasureChange,
    PointRecord,
    ScorecardRecord,
    ThresholdRecord,
)
from pytest_decisiongate.scoring.measures import MEASURES

_MOST_QUESTIONS, _MOST_POINTS, _MOST_LABELS = 30, 40_000, 200
# The risk among fewer accepted decisions is too wild to set the height of a figure.
_STEADY = 20


class MeasureCell(NamedTuple):
    figure: Interval | None
    change: MeasureChange | None


@dataclass(frozen=True)
class Condition:
    cards: Sequence[ScorecardRecord]
    changes: Mapping[str, ChangeRecord]
    """Of the whole scorecard, by model."""
    pens: Mapping[str, Pen]
    questions_drawn: int

    @property
    def name(self) -> str:
        return self.cards[0].condition

    def measure_rows(
        self, cards: Sequence[ScorecardRecord]
    ) -> Iterator[tuple[str, str, list[MeasureCell]]]:
        for name, measure in MEASURES.items():
            if measure.short and any(card.measures.get(name) for card in self.cards):
                cells = [MeasureCell(c.measures.get(name), self._change(c, name)) for c in cards]
                yield measure.label, measure.meaning, cells
            if name == "ece_floor" and any(card.scaled.measures["ece"] for card in self.cards):
                cells = [MeasureCell(card.scaled.measures["ece"], None) for card in cards]
                yield "ECE, scaled", "After a temperature fitted on other rows.", cells
            if name == "traffic_ece" and any(c.scaled.measures.get(name) for c in self.cards):
                cells = [MeasureCell(card.scaled.measures.get(name), None) for card in cards]
                yield "ECE on all traffic, scaled", "What that temperature is fitted for.", cells

    def remarks(self) -> dict[str, list[str]]:
        """What the figures would mislead without, and of which models each thing is said."""
        models: dict[str, list[str]] = {}
        for card in self.cards:
            reasons = card.unanswered_reasons.items()
            unanswered = [f"{count:,} unanswered: {excerpt(why, 200)}" for why, count in reasons]
            found = [*doubts(card), *card.warnings[:3], *unanswered[:3]]
            if found:
                models.setdefault("; ".join(found), []).append(card.model)
        return models

    def labels(self) -> Iterator[tuple[ScorecardRecord, list[tuple[str, LabelRecord]]]]:
        """Each model's, the lowest F1 first."""
        for card in (each for each in self.cards if not each.computed_gold):
            found = [
                (f"{question}: {label}" if len(card.questions) > 1 else label, each)
                for question, part in card.questions.items()
                for label, each in part.labels.items()
            ]
            yield card, sorted(found, key=lambda pair: pair[1].f1)[:_MOST_LABELS]

    def reliability(self) -> Iterator[tuple[ScorecardRecord, Plot]]:
        for card, drawn in self._drawn:
            arms, pen = drawn.reliability, self.pens[card.model]
            if arms["shipped"]:
                series = [
                    _bins(name, arms[name], pen if name == "shipped" else NEUTRAL)
                    for name in ("scaled", "shipped")
                    if name in arms
                ]
                x, y = (Axis.around(title, [0, 1]) for title in ("Confidence", "Accuracy"))
                title = f"Reliability of {card.model}"
                yield card, Plot(title, x, y, series, [Guide((0, 0), (1, 1))])

    @cached_property
    def curves(self) -> dict[str, list[tuple[str, ThresholdRecord, list[PointRecord]]]]:
        """By question: each model, its threshold and its points."""
        found: dict[str, list[tuple[str, ThresholdRecord, list[PointRecord]]]] = {}
        for card, drawn in self._drawn:
            for threshold in card.thresholds:
                if points := drawn.risk_coverage[threshold.question]:
                    curve = card.model, threshold, points
                    found.setdefault(threshold.question, []).append(curve)
        return found

    @cached_property
    def risk_plots(self) -> dict[str, Plot]:
        return {name: self._risk_plot(name) for name in list(self.curves)[: self.questions_drawn]}

    def slider(self) -> list[list[dict[str, object]]]:
        """For each plot and each of its series. The script shows these texts as they are."""
        return [
            [_stops(plot, *curve) for curve in self.curves[question]]
            for question, plot in self.risk_plots.items()
        ]

    @property
    def _drawn(self) -> list[tuple[ScorecardRecord, Curves]]:
        return [(card, card.figures) for card in self.cards if card.figures]

    def _change(self, card: ScorecardRecord, measure: str) -> MeasureChange | None:
        """Only one that shows at three decimals."""
        change = pooled_change(self.changes.get(card.model), measure)
        return change if change and moved(change) else None

    def _risk_plot(self, question: str) -> Plot:
        series, risks = [], []
        for model, threshold, points in self.curves[question]:
            line = [Mark(each.coverage, each.risk) for each in points]
            tip = f"{model}: threshold {shown_cut(threshold.threshold)}"
            marks = [
                mark._replace(tip=tip)
                for mark, each in zip(line, points, strict=True)
                if each.threshold == threshold.threshold
            ]
            series.append(Series(model, self.pens[model], marks, line))
            risks += [points[0].risk, *(p.risk for p in points if p.accepted >= _STEADY)]
        limit = threshold.risk
        return Plot(
            f"Risk against coverage for {question}",
            Axis.around("Coverage", [0, 1], "%"),
            Axis.around("Risk", [0, min(2 * limit, 1), *risks], "%"),
            series,
            [Guide((0, limit), (1, limit), f"limit {100 * limit:g}%")],
        )


def questions_that_fit(scorecards: Sequence[ScorecardRecord]) -> int:
    """How many of each condition's questions get a curve, so that the page stays small."""
    drawn = [card.figures.risk_coverage for card in scorecards if card.figures]
    sizes = [list(map(len, curves.values())) for curves in drawn]
    most = _MOST_QUESTIONS
    while most > 1 and sum(sum(each[:most]) for each in sizes) > _MOST_POINTS:
        most -= 1
    return most


def moved(change: MeasureChange) -> bool:
    return bool(change.regressed or round(change.after - change.before, 3))


def _bins(arm: str, bins: Sequence[BinRecord], pen: Pen) -> Series:
    marks = [
        Mark(
            each.confidence,
            each.accuracy,
            each.low,
            each.high,
            tip=f"{arm}: {counted(each.decisions, 'decision')} at confidence "
            f"{number(each.confidence)}, accuracy {number(each.accuracy)}",
        )
        for each in bins
    ]
    return Series(arm, pen, marks, marks, banded=len(marks) > 1)


def _stops(
    plot: Plot, model: str, threshold: ThresholdRecord, points: Sequence[PointRecord]
) -> dict[str, object]:
    """The guaranteed threshold has one stop: at its rounded value, if that was counted."""
    cut = threshold.threshold
    if cut is not None and (rounded := float(shown_cut(cut))) in (n.threshold for n in points):
        points, cut = [n for n in points if n.threshold != cut or cut == rounded], rounded
    cuts = [each.threshold for each in points]
    guaranteed = cuts.index(cut) if cut in cuts else None
    stops = [
        [
            f"{each.threshold:.12g}",
            *map(percent, (each.coverage, each.risk, each.false_acceptance)),
            number(each.accepted),
            number(each.wrong),
            plot.across(each.coverage),
            plot.down(each.risk),
        ]
        for each in points
    ]
    return {"model": visible(model), "guaranteed": guaranteed, "stops": stops}
