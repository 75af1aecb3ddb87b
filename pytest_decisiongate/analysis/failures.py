"""Where a model fails: by label, by confusion, and where the gold label may be what is wrong."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from pytest_decisiongate.analysis.decisions import Decision, Decisions
from pytest_decisiongate.analysis.measure import Figure, Measure, NoVerdict, Undefined
from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.core.question import Label, members
from pytest_decisiongate.stats import calibration, measures
from pytest_decisiongate.stats.resampling import Bools, Estimate, Floats, Ints


class Confusion(NamedTuple):
    question: str
    gold: Label
    predicted: Label
    decisions: int


class Suspect(NamedTuple):
    """A mistake so confident that the gold label deserves a second look."""

    id: str
    question: str
    gold: Label | None
    predicted: Label | None
    confidence: float
    state: Any


class LabelScore(NoVerdict):
    """One label against all the others, over one question's in-scope decisions."""

    _instead = 'scorecard.label("fraud").recall >= 0.9'

    def __init__(self, label: str, decisions: Decisions) -> None:
        self.label = label
        self._decisions = decisions
        self._gold = decisions.flags(lambda each: label in members(each.gold))
        self._predicted = decisions.flags(lambda each: label in members(each.predicted))
        self.support = int(self._gold.sum())

    def __repr__(self) -> str:
        return f"<LabelScore {self.label!r}>"

    @cached_property
    def recall(self) -> Figure:
        return self._share("recall", self._predicted, self._gold, "no item has it")

    @cached_property
    def precision(self) -> Figure:
        return self._share("precision", self._gold, self._predicted, "it is never predicted")

    @cached_property
    def f1(self) -> Figure:
        """F1 rises with the Jaccard index, which is a share and so has a sound interval."""
        both, either = self._gold & self._predicted, self._gold | self._predicted
        index = self._share("f1", both, either, "it is neither gold nor predicted")
        if isinstance(index, Undefined):
            return index
        return Measure(*(2 * each / (1 + each) for each in (index, index.low, index.high)))

    @cached_property
    def ece(self) -> Figure:
        return self._of_probabilities("ece", calibration.ece)

    @cached_property
    def brier(self) -> Figure:
        def brier(stated: Floats, gold: Bools, clusters: Ints) -> Estimate:
            return measures.mean_loss(
                (stated - gold) ** 2, (stated >= 0.5) == gold, clusters, worst=1
            )

        return self._of_probabilities("brier", brier)

    def _share(self, name: str, events: Bools, among: Bools, if_none: str) -> Figure:
        if not among.any():
            return Undefined(f"the {name} of {self.label!r}", if_none)
        return Measure.of(measures.rate(events[among], self._decisions.clusters[among]))

    def _of_probabilities(
        self, name: str, estimate: Callable[[Floats, Bools, Ints], Estimate]
    ) -> Figure:
        answered = self._decisions.confidence >= 0
        stated = self._decisions.column(lambda each: _probability(each, self.label))[answered]
        if not stated.size or np.isnan(stated).any():
            return Undefined(f"the {name} of {self.label!r}", "its probabilities are not known")
        return Measure.of(
            estimate(stated, self._gold[answered], self._decisions.clusters[answered])
        )


def label_counts(decisions: Decisions) -> dict[str, tuple[int, int, int]]:
    """For each label of one question: how often it is gold, predicted, and both."""
    gold = Counter(label for each in decisions for label in members(each.gold))
    predicted = Counter(label for each in decisions for label in members(each.predicted))
    hits = Counter(
        label
        for each in decisions
        for label in members(each.gold)
        if label in members(each.predicted)
    )
    return {
        label: (gold[label], predicted[label], hits[label]) for label in sorted(gold | predicted)
    }


def confusions(decisions: Decisions) -> list[Confusion]:
    """The commonest first."""
    counts = Counter(
        (each.question, each.gold, each.predicted)
        for each in decisions
        if each.gold is not None and each.predicted is not None and not each.correct
    )
    found = [Confusion(*mistake, count) for mistake, count in counts.items()]
    return sorted(found, key=lambda each: (-each.decisions, repr(each)))


def suspects(decisions: Decisions) -> list[Suspect]:
    """The mistakes that are as confident as their question's right answers are on average.

    That bar, from Northcutt's confident learning, suits an underconfident model as well.
    """
    # A generated item's label is computed, and its state may be too large to keep.
    answered = decisions.in_scope.answered.where(lambda each: not isinstance(each.item, LazyItem))
    right: dict[str, list[float]] = {}
    for each in answered.where(lambda each: each.correct):
        right.setdefault(each.question, []).append(each.confidence or 0)
    bars = {question: fmean(confidences) - 1e-12 for question, confidences in right.items()}
    found = [
        each
        for each in answered
        if not each.correct and (each.confidence or 0) >= bars.get(each.question, 2)
    ]
    found.sort(key=lambda each: (each.gold_probability or 0) - (each.confidence or 0))
    return [
        Suspect(d.item.id, d.question, d.gold, d.predicted, d.confidence or 0, d.item.state)
        for d in found
    ]


def _probability(decision: Decision, label: str) -> float | None:
    distribution = decision.distribution
    if distribution is None or not distribution.values or label not in decision.options:
        return None
    return distribution.values[decision.options.index(label)]
