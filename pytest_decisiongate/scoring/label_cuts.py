"""A cut for each label of a multi, fitted on other rows than those that it is scored on."""

from collections.abc import Sequence

import numpy as np

from pytest_decisiongate.scoring.applying import aligned, has_label, with_cuts
from pytest_decisiongate.scoring.decisions import FOLDS, Decisions
from pytest_decisiongate.stats.cuts import best_cut

ALL_FOLDS = tuple(range(FOLDS))


class LabelCuts:
    def __init__(self, scored: Decisions, split: Decisions | None) -> None:
        """`split` was set aside to fit on. Without one, the cuts are cross-fitted."""
        self._scored, self._split = scored, split
        self._folds = scored.folds("temperature")  # So that one set of rows is set aside for both.
        self.questions = scored[scored.is_type("multi")].questions

    def has_split(self, question: str) -> bool:
        return self._split is not None and question in self._split.questions

    def fitted(self, question: str, folds: Sequence[int] = ALL_FOLDS) -> dict[str, float]:
        """Of the scored rows, only those in `folds` have a say."""
        table = self._scored[np.isin(self._folds, folds)]
        if self._split is not None and self.has_split(question):
            table = self._split
        table = table[table.question.equals(question) & table.probabilities.present]
        table = table[table.is_labelled | table.is_out_of_scope]
        labels = labels_of(self._scored[self._scored.question.equals(question)])
        return {
            label: best_cut(chances, has_label(table.gold, label), table.weight)
            for label, chances in zip(labels, aligned(table, labels).T, strict=True)
        }

    def for_certifying(self, question: str) -> Decisions:
        """At one set of cuts, the decisions that had no part in fitting them."""
        table = self._scored
        if question not in self.questions:
            return table
        if not self.has_split(question):
            table = table[self._folds > 0]
        return with_cuts(table, self.fitted(question, (0,)), table.question.equals(question))

    def held_out(self) -> Decisions:
        table = self._scored
        for question in self.questions:
            asked = table.question.equals(question)
            if self.has_split(question):
                table = with_cuts(table, self.fitted(question), asked)
                continue
            for fold in ALL_FOLDS:
                cuts = self.fitted(question, [each for each in ALL_FOLDS if each != fold])
                table = with_cuts(table, cuts, asked & (self._folds == fold))
        return table


def labels_of(table: Decisions) -> list[str]:
    """One question's labels, in the order that they were asked in if that was always the same."""
    first, *others = table.form.distinct()
    return sorted(first.labels) if others else list(first.labels)
