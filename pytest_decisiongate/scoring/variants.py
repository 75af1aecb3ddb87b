"""The same decisions three ways: as shipped, at temperature 1, and at a fitted temperature."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import FOLDS, Decisions
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.scoring.probabilities import as_returned
from pytest_decisiongate.stats.resampling import SEED, Ints
from pytest_decisiongate.stats.temperature import HIGHEST, LOWEST, Choices

Variant = Literal["shipped", "raw", "scaled"]

FEWEST_ROWS = 30
"""No temperature is fitted on fewer decisions."""
_ROWS_FOR_OWN_TEMPERATURE = 50
# One parameter is known to well under 1% by then, and the memory stays bounded.
_MOST_ROWS = 20_000
_LARGEST_UNROUNDED_ZERO = 1e-6
_ALL_FOLDS = tuple(range(FOLDS))


@dataclass(eq=False)
class Variants:
    shipped: Decisions
    calibration: Decisions | None = None
    """Rows that were set aside to fit temperatures on. Without them, those are cross-fitted."""
    served_temperature: float | None = None
    stated_raw: Decisions | None = None
    """The model's own answers at temperature 1."""
    stored_scalings: Mapping[str, Scaling] | None = None
    """By question, what calibration rows gave that are no longer at hand."""
    _fits: dict[tuple[str, tuple[int, ...]], Scaling] = field(default_factory=dict, init=False)
    _samples: dict[str, tuple[Choices, Ints]] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, object]:
        """Without what is quicker to compute again than to keep."""
        kept = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return kept | {"_samples": {}}

    @property
    def has_calibration_split(self) -> bool:
        return self.calibration is not None or self.stored_scalings is not None

    def unavailable(self, variant: Variant) -> str | None:
        """Why there is no such variant, if there is none."""
        if variant != "shipped" and self.shipped.has_picks:
            return f"{variant} is not available, as the log has picks and no other probabilities"
        if variant != "raw" or self.served_temperature == 1 or self._has_raw_answers:
            return None
        if self.shipped.rounding:
            return "raw is not available, as the answers are rounded"
        if self.served_temperature is None:
            return "raw is not available, as the model's served_temperature is not set"
        return None

    @cached_property
    def raw(self) -> Decisions:
        if self.stated_raw and self._has_raw_answers:
            return self.stated_raw
        return self.shipped if self.unavailable("raw") else self._at(self.undo_served_temperature)

    @property
    def undo_served_temperature(self) -> Scaling:
        return Scaling(1 / (self.served_temperature or 1))

    @cached_property
    def scaled(self) -> Decisions:
        """Each decision at a temperature that was fitted without its cluster."""
        question = self.shipped.question
        if self.has_calibration_split:
            return self.shipped.scaled(
                Column(list(map(self.scaling, question.values)), question.codes)
            )
        scalings = [
            self._fit(name, tuple(each for each in _ALL_FOLDS if each != fold))
            for name in question.values
            for fold in _ALL_FOLDS
        ]
        return self.shipped.scaled(Column(scalings, question.codes * FOLDS + self._folds))

    def scaling(self, question: str) -> Scaling:
        """The one to deploy, fitted on all the rows that it may use."""
        if self.stored_scalings is not None:
            return self.stored_scalings[question]
        return self._fit(question, _ALL_FOLDS)

    def for_certifying(self, question: str) -> tuple[Scaling, Decisions]:
        """A temperature, and at it the decisions that had no part in fitting it."""
        if self.has_calibration_split:
            return self.scaling(question), self.scaled
        scaling = self._fit(question, (0,))
        if _at_bound(scaling.temperature):  # So few rows are easily all right.
            scaling = Scaling()
        return scaling, self._at(scaling)[self._folds > 0]

    def warnings(self) -> Iterator[Finding]:
        questions: dict[str, list[str]] = defaultdict(list)
        for question in () if self.shipped.has_picks else self.shipped.questions:
            temperature = self.scaling(question).temperature
            if len(self._sample(self._groups[question])[1]) < FEWEST_ROWS:
                questions["temperature_not_fitted"].append(question)
            elif _at_bound(temperature):
                bound = "lowest" if temperature < 1 else "highest"
                questions[f"temperature_{bound}"].append(question)
        for kind, names in questions.items():
            yield Finding.of(kind, questions=names, fewest=FEWEST_ROWS, low=LOWEST, high=HIGHEST)

    def _at(self, scaling: Scaling) -> Decisions:
        return self.shipped.scaled(Column.filled(scaling, len(self.shipped)))

    @cached_property
    def _has_raw_answers(self) -> bool:
        raw, answered = self.stated_raw, self.shipped.is_answered
        return raw is not None and bool(answered.any() and raw.is_answered[answered].all())

    @cached_property
    def _folds(self) -> Ints:
        return self.shipped.folds("temperature")

    @cached_property
    def _fitting(self) -> Decisions:
        return self.shipped if self.calibration is None else self.calibration

    @cached_property
    def _groups(self) -> dict[str, str]:
        """A question with few answers shares a temperature with all the others of its type."""
        counts, forms = self._fitting.labelled.answered.question.counts(), self.shipped.form
        return {
            name: f"question {name}"
            if counts[name] >= _ROWS_FOR_OWN_TEMPERATURE
            else forms.values[forms.codes[rows[-1]]].type
            for name, rows in self.shipped.question.groups()
        }

    def _fit(self, question: str, folds: tuple[int, ...]) -> Scaling:
        key = self._groups.get(question, ""), folds
        if key not in self._fits:
            choices, fold = self._sample(key[0])
            rows = np.isin(fold, folds)
            enough = rows.sum() >= FEWEST_ROWS
            self._fits[key] = Scaling(*choices.fit(rows)) if enough else Scaling()
        return self._fits[key]

    def _sample(self, group: str) -> tuple[Choices, Ints]:
        """A group's choices, and the fold of each."""
        if group in self._samples:
            return self._samples[group]
        table = self._fitting
        chosen = table.question.map(lambda name: f"question {name}" == group, False)
        rows = np.flatnonzero(
            (chosen | table.is_type(group)) & table.is_labelled & table.is_answered
        )
        if len(rows) > _MOST_ROWS:
            rows = rows[np.random.default_rng(SEED).choice(len(rows), _MOST_ROWS, replace=False)]
        rows = rows[table.probabilities.present[rows]]
        folds = (self._folds if self.calibration is None else table.folds("temperature"))[rows]
        table = table[rows]
        values, weights = table.matrix(), table.weight
        if table.is_type("multi").any():  # Each label is a choice between no and yes.
            row, label = np.nonzero(~np.isnan(values))
            gold = table.marks(table.gold)[row, label].astype(np.intp)
            values = np.column_stack([1 - values[row, label], values[row, label]])
            folds, weights = folds[row], None if weights is None else weights[row]
        else:
            values, gold = as_returned(values, table.step), table.places(table.gold)
        largest_zero = self.shipped.rounding / 2 or _LARGEST_UNROUNDED_ZERO
        self._samples[group] = Choices(values, gold, largest_zero, weights=weights), folds
        return self._samples[group]


def _at_bound(temperature: float) -> bool:
    return not LOWEST * 1.001 < temperature < HIGHEST / 1.001
