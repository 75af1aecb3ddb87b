"""The summary of each kind of stress."""

from collections.abc import Callable, Mapping

from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.studies.stress import cardinality, flips, hierarchy
from pytest_decisiongate.studies.summary import Summary

SUMMARIES: dict[str, Callable[[str, Mapping[str, Scorecard]], Summary | None]] = {
    "cardinality": cardinality.summary,
    "hierarchy": hierarchy.summary,
    "naming": flips.summary,
    "reorder": flips.summary,
    "retest": flips.summary,
}
"""Each takes its kind, and by name the conditions of one suite that one model has answered."""


def stress_summaries(cards: Mapping[str, Scorecard]) -> list[Summary]:
    kinds = sorted({card.subject.kind for card in cards.values()} & SUMMARIES.keys())
    return [found for kind in kinds if (found := SUMMARIES[kind](kind, cards))]
