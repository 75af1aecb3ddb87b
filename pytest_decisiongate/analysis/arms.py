"""The same decisions three ways: as shipped, at temperature 1, and at a fitted temperature."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from pytest_decisiongate.analysis.decisions import Decision, Decisions
from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.stats.resampling import SEED, Ints
from pytest_decisiongate.stats.temperature import HIGHEST, LOWEST, Choices

Arm = Literal["shipped", "raw", "scaled"]

_FOLDS = 5
FEWEST_ROWS = 30
"""No temperature is fitted on fewer decisions."""
_ROWS_FOR_OWN_TEMPERATURE = 50
# One parameter is known to well under 1% by then, and the memory stays bounded.
_MOST_ROWS = 20_000
_LARGEST_UNROUNDED_ZERO = 1e-6


class Arms:
    def __init__(
        self,
        shipped: Decisions,
        calibration: Decisions | None = None,
        served_temperature: float | None = None,
    ) -> None:
        self.shipped = shipped
        self.calibration = calibration
        self.has_calibration_split = calibration is not None
        self._served_temperature = served_temperature
        self._fitting = (shipped if calibration is None else calibration).in_scope.answered
        self._fits: dict[tuple[str, tuple[int, ...]], Scaling] = {}
        self._samples: dict[str, tuple[Choices, Ints]] = {}

    def decisions(self, arm: Arm) -> Decisions:
        decisions: Decisions = getattr(self, arm)
        return decisions

    def unavailable(self, arm: Arm) -> str | None:
        """Why there is no such arm, if there is none."""
        if arm != "shipped" and self.shipped.has_picks:
            return f"{arm} is not available, as the log has picks and no other probabilities"
        if arm != "raw" or self._served_temperature == 1 or self._has_raw_answers:
            return None
        if self.shipped.step:
            return "raw is not available, as the answers are rounded"
        if self._served_temperature is None:
            return "raw is not available, as the model's served_temperature is not set"
        return None

    @cached_property
    def _has_raw_answers(self) -> bool:
        return {each.question in each.answer.raw for each in self.shipped.answered} == {True}

    @cached_property
    def raw(self) -> Decisions:
        if self._has_raw_answers:
            return Decisions(
                replace(each, distribution=each.answer.raw.get(each.question))
                for each in self.shipped
            )
        if self.unavailable("raw") or self._served_temperature == 1:
            return self.shipped
        return Decisions(each.scaled(self.undo_served_temperature) for each in self.shipped)

    @property
    def undo_served_temperature(self) -> Scaling:
        return Scaling(1 / (self._served_temperature or 1))

    @cached_property
    def scaled(self) -> Decisions:
        """Each decision at a temperature that was fitted without its cluster."""
        if self.has_calibration_split:
            return Decisions(each.scaled(self.scaling(each.question)) for each in self.shipped)
        others = [tuple(f for f in range(_FOLDS) if f != fold) for fold in range(_FOLDS)]
        return Decisions(
            each.scaled(self._fit(each.question, others[_fold(each)])) for each in self.shipped
        )

    def scaling(self, question: str) -> Scaling:
        """The one to deploy, fitted on all the rows that it may use."""
        return self._fit(question, tuple(range(_FOLDS)))

    def for_certifying(self, question: str) -> tuple[Scaling, Decisions]:
        """A temperature, and at it the decisions that had no part in fitting it."""
        if self.has_calibration_split:
            return self.scaling(question), self.scaled
        scaling = self._fit(question, (0,))
        if _at_bound(scaling.temperature):  # So few rows are easily all right.
            scaling = Scaling()
        return scaling, Decisions(each.scaled(scaling) for each in self.shipped if _fold(each))

    def warnings(self) -> Iterator[str]:
        for question in () if self.shipped.has_picks else self.shipped.questions:
            temperature = self.scaling(question).temperature
            if len(self._sample(self._groups[question])[1]) < FEWEST_ROWS:
                yield f"the temperature of {question!r} stays 1: it has under {FEWEST_ROWS} answers"
            elif _at_bound(temperature):
                cause = (
                    "every answer is right"
                    if temperature < 1
                    else "confidence says next to nothing"
                )
                bound = f"is at its bound of {temperature:g}"
                yield f"the temperature of {question!r} {bound}, as when {cause}"

    @cached_property
    def _groups(self) -> dict[str, str]:
        """A question with few answers shares a temperature with all the others of its type."""
        counts = Counter(each.question for each in self._fitting)
        types = {each.question: each.type for each in self.shipped}
        return {
            name: f"question {name}" if counts[name] >= _ROWS_FOR_OWN_TEMPERATURE else kind
            for name, kind in types.items()
        }

    def _fit(self, question: str, folds: tuple[int, ...]) -> Scaling:
        key = self._groups[question], folds
        if key not in self._fits:
            choices, fold = self._sample(key[0])
            rows = np.isin(fold, folds)
            enough = rows.sum() >= FEWEST_ROWS
            self._fits[key] = Scaling(*choices.fit(rows)) if enough else Scaling()
        return self._fits[key]

    def _sample(self, group: str) -> tuple[Choices, Ints]:
        """A group's choices, and the fold of each."""
        if group not in self._samples:
            rows = [d for d in self._fitting if group in (f"question {d.question}", d.type)]
            if len(rows) > _MOST_ROWS:
                picks = np.random.default_rng(SEED).choice(len(rows), _MOST_ROWS, replace=False)
                rows = [rows[n] for n in picks]
            choices = [
                (values, gold, _fold(each))
                for each in rows
                if each.distribution and each.gold is not None
                for values, gold in each.distribution.choices(each.gold)
            ]
            matrix = np.full((len(choices), max((len(c[0]) for c in choices), default=0)), np.nan)
            for line, (values, _, _) in zip(matrix, choices, strict=True):
                line[: len(values)] = values
            golds, folds = np.array([c[1:] for c in choices], dtype=np.intp).reshape(-1, 2).T
            largest_zero = self.shipped.step / 2 or _LARGEST_UNROUNDED_ZERO
            self._samples[group] = Choices(matrix, golds, largest_zero), folds
        return self._samples[group]


def _at_bound(temperature: float) -> bool:
    return not LOWEST * 1.001 < temperature < HIGHEST / 1.001


def _fold(decision: Decision) -> int:
    """From the cluster's name, so that adding rows moves no other row."""
    return int(digest(f"temperature:{decision.item.cluster}", 8), 16) % _FOLDS
