"""Where a model fails: by label, and by which label it takes for which."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pytest_decisiongate.core.question import members
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Figure, Measure, NoVerdict, Undefined, share
from pytest_decisiongate.stats import calibration, measures
from pytest_decisiongate.stats.resampling import Bools, Estimate, Floats, Ints


class Confusion(NamedTuple):
    """One kind of mistake, and on how many decisions it was made."""

    question: str
    gold: Any
    predicted: Any
    decisions: int


class Mentions(NamedTuple):
    """An entry for each time that a label is gold or is picked. A multi has several a row."""

    names: list[str]
    row: Ints
    label: Ints
    """Its place among the names."""
    is_gold: Bools
    hit: Bools
    """Whether its row has the label both as gold and as picked."""

    @classmethod
    def of(cls, table: Decisions, *, rejections: bool = True) -> Self:
        sets = [members(each) for each in table.gold.values]
        flat = Column.ranked([name for each in sets for name in each])
        sizes = np.array([*map(len, sets), 0])

        def keys(codes: Ints) -> Ints:
            rows = np.repeat(np.arange(len(codes)), sizes[codes])
            within = np.arange(len(rows)) - (sizes[codes].cumsum() - sizes[codes])[rows]
            return np.asarray(
                rows * width + flat.codes[(sizes.cumsum() - sizes)[codes][rows] + within]
            )

        width = max(len(flat.values), 1)
        picked = table.pick.codes if rejections else np.where(table.rejected, -1, table.pick.codes)
        gold, picks = keys(table.gold.codes), keys(picked)
        hit = np.append(np.isin(gold, picks, True), np.isin(picks, gold, True))
        row, label = np.divmod(np.append(gold, picks), width)
        return cls(list(flat.values), row, label, np.arange(len(hit)) < len(gold), hit)

    def totals(self, among: Bools, weights: Floats | None = None) -> list[float]:
        """For each name."""
        counted = None if weights is None else weights[self.row[among]]
        return list(np.bincount(self.label[among], counted, len(self.names)).tolist())


class LabelScore(NoVerdict):
    """One label against all the others, over one question's in-scope decisions.

    Attributes
    ----------
    label
        The label.
    support : int
        How many decisions have it as gold.
    """

    _instead = 'scorecard.label("fraud").recall >= 0.9'

    def __init__(self, name: str, label: Any, table: Decisions) -> None:
        self.label, self._name, self._table = label, name, table
        self._gold, self._picked = (
            column.map(lambda each: name in members(each), False)
            for column in (table.gold, table.pick)
        )
        self.support = int(self._gold.sum())

    def __repr__(self) -> str:
        return f"<LabelScore {self.label!r}>"

    @cached_property
    def recall(self) -> Figure:
        """The share of the label's decisions in which it was picked."""
        return self._share("recall", self._picked, self._gold, "no item has it")

    @cached_property
    def precision(self) -> Figure:
        """The share of its picks that were right."""
        return self._share("precision", self._gold, self._picked, "it is never predicted")

    @cached_property
    def f1(self) -> Figure:
        """The harmonic mean of precision and recall."""
        # F1 rises with the Jaccard index, which is a share and so has a sound interval.
        both, either = self._gold & self._picked, self._gold | self._picked
        index = self._share("f1", both, either, "it is neither gold nor predicted")
        if isinstance(index, Undefined):
            return index
        return Measure(*(2 * each / (1 + each) for each in (index, index.low, index.high)))

    @cached_property
    def ece(self) -> Figure:
        """The mean gap between the label's probability and how often it is gold."""
        return self._of_probabilities("ece", calibration.ece)

    @cached_property
    def brier(self) -> Figure:
        """The squared error of the label's probability, from 0 to 1."""

        def brier(stated: Floats, gold: Bools, clusters: Ints, **weights: Any) -> Estimate:
            losses, right = (stated - gold) ** 2, (stated >= 0.5) == gold
            return measures.mean_loss(losses, right, clusters, worst=1, **weights)

        return self._of_probabilities("brier", brier)

    def _share(self, name: str, events: Bools, among: Bools, if_none: str) -> Figure:
        found = share(events, self._table.clusters, among, self._table.weight)
        return Undefined(f"the {name} of {self.label!r}", if_none) if found is None else found

    def _of_probabilities(self, name: str, estimate: Callable[..., Estimate]) -> Figure:
        rows = self._table.answered
        places = rows.places(Column.filled(self._name, len(rows)))
        if not rows or rows.has_picks or (places < 0).any():
            return Undefined(f"the {name} of {self.label!r}", "its probabilities are not known")
        stated = np.asarray(rows.probabilities.values)[rows.probabilities.codes, places]
        gold = self._gold[self._table.is_answered]
        return Measure(*estimate(stated, gold, rows.clusters, weights=rows.weight))


def confusions(table: Decisions) -> list[Confusion]:
    """The commonest first."""
    wrong = table[table.is_labelled & table.is_answered & ~table.correct]
    mistakes = zip(wrong.question.tolist(), wrong.gold.tolist(), wrong.pick.tolist(), strict=True)
    found = [Confusion(*each, count) for each, count in Column.of(mistakes).counts().items()]
    return sorted(found, key=lambda each: (-each.decisions, repr(each)))
