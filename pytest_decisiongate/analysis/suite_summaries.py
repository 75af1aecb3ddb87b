"""The summaries that only some suites have, each made from one scorecard."""

from collections.abc import Callable

from pytest_decisiongate.analysis.composition import summary as composition
from pytest_decisiongate.analysis.needle import summary as needle
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.summary import Summary

SUITE_SUMMARIES: list[Callable[[Scorecard], Summary | None]] = [
    composition.summary,
    needle.summary,
]
"""Each gives None for a scorecard that is none of its business."""
