"""The needle test's decisions, as its tables and findings both count them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pytest_decisiongate.analysis.decisions import Decision
from pytest_decisiongate.benchmarks.needle.items import NeedleItem
from pytest_decisiongate.benchmarks.needle.settings import AXIS_OF_PART
from pytest_decisiongate.core.failure_kinds import blames_length


class Outcome(NamedTuple):
    item: NeedleItem
    correct: bool
    predicted: str | None
    gold_probability: float | None
    too_long: bool

    @classmethod
    def of(cls, decision: Decision, item: NeedleItem) -> "Outcome":
        refused = blames_length(decision.answer.unanswered.get(decision.question, ""))
        predicted = decision.predicted if isinstance(decision.predicted, str) else None
        too_long = bool(refused or decision.truncated)
        return cls(item, decision.correct, predicted, decision.gold_probability, too_long)

    @property
    def cluster(self) -> str:
        """Its scenario."""
        return self.item.cluster

    @property
    def error_class(self) -> str | None:
        return self.item.classes.get(self.predicted or "")

    @property
    def picked_stale(self) -> bool:
        return self.predicted is not None and self.predicted == self.item.stale


def by_heatmap(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    """By part, with true and stale summaries apart."""
    groups = {
        f"{part} ({summary})" if summary else part: of_part(outcomes, part, summary)
        for part in AXIS_OF_PART
        for summary in (None, "true", "stale")
    }
    return {name: group for name, group in groups.items() if group}


def of_part(outcomes: Iterable[Outcome], part: str, summary: str | None = None) -> list[Outcome]:
    return [o for o in outcomes if o.item.cell.part == part and o.item.cell.summary == summary]


def seen_whole(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return [each for each in outcomes if not each.too_long]


def is_correct(outcome: Outcome) -> bool:
    return outcome.correct
