"""The picture of `Scorecard.plot`. Only this module imports matplotlib, and never pyplot."""

from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pytest_decisiongate.core.text import counted, excerpt, shown_cut
from pytest_decisiongate.scoring.curves import reliability_bins, risk_curve
from pytest_decisiongate.scoring.scorecard import Scorecard

_MODEL, _MARK, _GUIDE = "#2a6fbb", "#d9620b", "#888888"
_POINTS = 300


class Drawing(Figure):
    """pyplot would show it a second time. Without pyplot, a notebook needs this method."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def drawing(card: Scorecard, about: str) -> Figure:
    figure = Drawing(figsize=(10, 5), layout="constrained")
    heading = f"{excerpt(about, 90)}: {counted(card.decisions, 'decision')}"
    figure.suptitle(heading, parse_math=False, usetex=False, fontweight="bold")
    for place, draw in enumerate((_reliability, _risk), start=1):
        draw(axes := figure.add_subplot(1, 2, place), card)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=_GUIDE, alpha=0.2)
        axes.legend(loc="upper left", bbox_to_anchor=(0, -0.15), frameon=False)
    return figure


def _reliability(axes: Axes, card: Scorecard) -> None:
    bins = np.array(reliability_bins(card.table)).reshape(-1, 5)
    _, confidence, accuracy, low, high = bins.T
    axes.plot([0, 1], [0, 1], "--", color=_GUIDE, linewidth=1, label="Perfectly calibrated")
    spread = np.abs([accuracy - low, high - accuracy])
    label = "Bins, with 95% intervals"
    axes.errorbar(confidence, accuracy, spread, fmt="o-", color=_MODEL, ms=4, lw=1.2, label=label)
    limits = min(confidence.min(initial=0.9), low.min(initial=0.9)) - 0.03, 1.02
    axes.set(title=f"Reliability: ECE {card.ece:.3f}", xlim=limits, ylim=limits)
    axes.set(xlabel="Confidence", ylabel="Accuracy")


def _risk(axes: Axes, card: Scorecard) -> None:
    threshold = card.threshold()
    points, limit = risk_curve(card.table, threshold.value, _POINTS), threshold.risk or 0
    coverage, risk = [each.coverage for each in points], [each.risk for each in points]
    style = "o-" if len(points) < 20 else "-"
    axes.plot(coverage, risk, style, color=_MODEL, ms=4, label="Each threshold, on these rows")
    label = f"Risk of {limit:.0%}" + ("" if threshold else ": no threshold can guarantee it")
    axes.axhline(limit, linestyle="--", color=_GUIDE, linewidth=1, label=label)
    for each in (each for each in points if each.threshold == threshold.value):
        label = f"Threshold {shown_cut(each.threshold)}, with a {threshold.guarantee:.0%} guarantee"
        axes.plot(each.coverage, each.risk, "D", color=_MARK, label=label, clip_on=False)
    axes.set(title="Risk against coverage", xlim=(0, 1.02), ylim=(0, 1.1 * max([limit, *risk])))
    axes.set(xlabel="Coverage: the share accepted", ylabel="Risk: the share of those that is wrong")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
