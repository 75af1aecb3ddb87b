"""Which rows fit each question's temperature, and whether that temperature is worth applying."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from pytest_decisiongate.core.distribution import DECIMALS, Scaling
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import FOLDS, Decisions
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.scoring.probabilities import as_returned
from pytest_decisiongate.stats.resampling import SEED, Bools, Ints, relative
from pytest_decisiongate.stats.temperature import HIGHEST, LOWEST, Choices, Picks

Fault = Literal["not_fitted", "lowest", "highest", "no_help"]
"""Why a temperature stays 1."""

FEWEST_ROWS = 30
"""No temperature is fitted on fewer decisions."""
_ROWS_FOR_OWN_TEMPERATURE = 50
# One parameter is known to well under 1% by then, and the memory stays bounded.
_MOST_ROWS = 20_000
_LARGEST_UNROUNDED_ZERO = 1e-6
_NEARLY_ALL = 0.95
_ALL_FOLDS = tuple(range(FOLDS))


class InScopeTemperatures:
    """Rafe and Das's protocol: fitted on the in-scope rows, and applied whether it helps or not."""

    def __init__(
        self,
        scored: Decisions,
        split: Decisions | None = None,
        stored: Mapping[str, Scaling] | None = None,
        out_of_scope_share: float | None = 0,
    ) -> None:
        """`split` was set aside to fit on. `stored` is what one gave that is no longer at hand."""
        self._scored, self._stored, self._share = scored, stored, out_of_scope_share
        self._fitting = scored if split is None else split
        self.has_split = split is not None or stored is not None
        self._samples: dict[str, _Sample] = {}

    def fitted(self, question: str) -> Scaling:
        """On all the rows that it may use, before any check."""
        if self._stored is not None:
            return self._stored[question]
        return self._fit(question, _ALL_FOLDS)

    def scaling(self, question: str, folds: tuple[int, ...] = _ALL_FOLDS) -> Scaling:
        """The one to apply. Of the scored rows, only those in `folds` have a say in it."""
        return self.fitted(question) if self.has_split else self._fit(question, folds)

    def held_out(self) -> Decisions:
        """Each decision at a temperature on which its cluster had no say."""
        question = self._scored.question
        scalings = [
            self.scaling(name, tuple(each for each in _ALL_FOLDS if each != fold))
            for name in question.values
            for fold in _ALL_FOLDS
        ]
        return self._scored.scaled(Column(scalings, question.codes * FOLDS + self._folds))

    def for_certifying(self, question: str) -> tuple[Scaling, Decisions]:
        """A temperature, and at it the decisions that had no part in fitting it."""
        scaling = self.scaling(question, _ALL_FOLDS if self.has_split else (0,))
        table = self._scored
        if not self.has_split:
            table = table.sampled_from_balanced(table.balanced_questions)[self._folds > 0]
        return scaling, table.scaled_by(scaling)

    @cached_property
    def _folds(self) -> Ints:
        return self._scored.folds("temperature")

    @cached_property
    def _groups(self) -> dict[str, str]:
        """A question with few answers shares a temperature with all the others of its type."""
        counts, forms = self._fitting.labelled.answered.question.counts(), self._scored.form
        return {
            name: f"question {name}"
            if counts[name] >= _ROWS_FOR_OWN_TEMPERATURE
            else forms.values[forms.codes[rows[-1]]].type
            for name, rows in self._scored.question.groups()
        }

    def _fit(self, question: str, folds: tuple[int, ...]) -> Scaling:
        sample = self._sample(question)
        rows = np.isin(sample.folds, folds)
        return sample.fit(rows) if sample.has_enough(rows) else Scaling()

    def _sample(self, question: str) -> "_Sample":
        if (group := self._groups.get(question, "")) not in self._samples:
            rows, share = _rows_of(group, self._fitting), self._share
            if self.has_split and share is None:  # The split stands in for the scored traffic.
                share = _share_out_of_scope(self._scored, _rows_of(group, self._scored)) or None
            self._samples[group] = _Sample(self._fitting, rows, share, self._scored.rounding)
        return self._samples[group]


class Temperatures(InScopeTemperatures):
    """Those to deploy: fitted on all traffic, and 1 unless they help on held-out rows."""

    def __init__(
        self,
        scored: Decisions,
        split: Decisions | None = None,
        stored: Mapping[str, Scaling] | None = None,
        out_of_scope_share: float | None = None,
    ) -> None:
        if split is not None and scored.is_out_of_scope.any() and not split.is_out_of_scope.any():
            split = None  # It lacks a part of the traffic, which the scored rows have.
        super().__init__(scored, split, stored, out_of_scope_share)
        self._scored_samples: dict[str, _Sample] = {}

    def scaling(self, question: str, folds: tuple[int, ...] = _ALL_FOLDS) -> Scaling:
        return Scaling() if self._fault(question, folds) else super().scaling(question, folds)

    def findings(self) -> Iterator[Finding]:
        """Which temperatures stay 1, and why."""
        questions: dict[str, list[str]] = defaultdict(list)
        for question in () if self._scored.has_picks else self._scored.questions:
            fault = self._fault(question, _ALL_FOLDS)
            if fault == "lowest" and self._sample(question).table.correct.mean() >= _NEARLY_ALL:
                questions["few_mistakes"].append(question)
            elif fault:
                questions[fault].append(question)
        rows = "calibration rows" if self.has_split else "labelled rows"
        for kind, names in questions.items():
            facts = {"fewest": FEWEST_ROWS, "low": LOWEST, "high": HIGHEST}
            yield Finding.of(f"temperature_{kind}", questions=names, rows=rows, **facts)

    def _fault(self, question: str, folds: tuple[int, ...]) -> Fault | None:
        if self.has_split:
            return self._fault_of_split(question, folds)
        sample = self._sample(question)
        rows = np.isin(sample.folds, folds)
        if not sample.has_enough(rows):
            return "not_fitted"
        if bound := _bound(sample.fit(rows)):
            return bound
        parts = sample.folds if len(folds) > 1 else sample.table.folds("within a fold")
        held_out = (rows & (parts == each) for each in np.unique(parts[rows]))
        gain = sum(sample.gain(sample.fit(rows & ~part), part) for part in held_out)
        return None if gain > 0 else "no_help"

    def _fault_of_split(self, question: str, folds: tuple[int, ...]) -> Fault | None:
        """The scored rows are the held-out ones, and a split may be unlike them."""
        if self._stored is None:
            sample = self._sample(question)
            if not sample.has_enough(sample.folds >= 0):
                return "not_fitted"
        if bound := _bound(scaling := self.fitted(question)):
            return bound
        if question not in self._scored_samples:
            table, rows = self._scored, self._scored.question.equals(question)
            self._scored_samples[question] = _Sample(table, rows, self._share, table.rounding)
        scored = self._scored_samples[question]
        return None if scored.gain(scaling, np.isin(scored.folds, folds)) > 0 else "no_help"


class _Sample:
    """The answers that share a temperature, prepared once for fits on several sets of them."""

    def __init__(self, table: Decisions, rows: Bools, share: float | None, rounding: float) -> None:
        counted = table.is_labelled | (table.is_out_of_scope & (share != 0))
        weights = relative(table.weight, len(table))
        if share and (observed := _share_out_of_scope(table, rows)) not in (0, 1):
            outside, inside = share / observed, (1 - share) / (1 - observed)
            weights = weights * np.where(table.is_out_of_scope, outside, inside)
        kept = np.flatnonzero(rows & counted & table.is_answered)
        if len(kept) > _MOST_ROWS:
            kept = kept[np.random.default_rng(SEED).choice(len(kept), _MOST_ROWS, replace=False)]
        kept = kept[table.probabilities.present[kept]]
        self.table, self._weights = table[kept], weights[kept]
        self.folds = table.folds("temperature")[kept]
        self._largest_zero = rounding / 2 or _LARGEST_UNROUNDED_ZERO
        self._is_multi = bool(self.table.is_type("multi").any())
        self._fits: dict[bytes, Scaling] = {}

    def has_enough(self, rows: Bools) -> bool:
        choices = self.table.sizes[rows].sum() if self._is_multi else rows.sum()
        return bool(choices >= FEWEST_ROWS)

    def fit(self, rows: Bools) -> Scaling:
        if (key := np.packbits(rows).tobytes()) not in self._fits:
            # An out-of-scope row has no right option to give a likelihood. Its pick is wrong.
            if self.table.is_out_of_scope[rows].any():
                fit = self._picks.fit(rows)
            else:
                choices, owners = self._choices
                fit = choices.fit(rows[owners])
            self._fits[key] = Scaling(*fit)
        return self._fits[key]

    def gain(self, scaling: Scaling, rows: Bools) -> float:
        """How far it lowers the summed squared error of these rows' confidence."""
        if scaling == Scaling() or not rows.any():
            return 0.0
        if self.table.never_empty.any():
            after = self.table[rows].scaled_by(scaling).confidence
        else:
            after = self._picks.confidence(scaling.temperature, scaling.zero, rows)
        before, right = self.table.confidence[rows], self.table.correct[rows]
        gains = (before - right) ** 2 - (after - right) ** 2
        return float(gains.round(DECIMALS - 2) @ self._weights[rows])

    @cached_property
    def _choices(self) -> tuple[Choices, Ints]:
        """Those of the in-scope rows, and the row of each."""
        table, owners = self.table.labelled, np.flatnonzero(self.table.is_labelled)
        values = table.matrix()
        if self._is_multi:  # Each label is a choice between no and yes.
            row, label = np.nonzero(~np.isnan(values))
            gold = table.marks(table.gold)[row, label].astype(np.intp)
            values = np.column_stack([1 - values[row, label], values[row, label]])
            owners = owners[row]
        else:
            values, gold = as_returned(values, table.step), table.places(table.gold)
        return Choices(values, gold, self._largest_zero, self._weights[owners]), owners

    @cached_property
    def _picks(self) -> Picks:
        table, values = self.table, self.table.matrix()
        if self._is_multi:
            values, picked = np.stack([1 - values, values], -1), 1 * table.marks(table.pick)
        else:
            values = as_returned(values, table.step)[:, None]
            picked = table.places(table.pick)[:, None]
        return Picks(values, picked, table.correct, self._largest_zero, self._weights)


def _rows_of(group: str, table: Decisions) -> Bools:
    own = table.question.map(lambda name: f"question {name}" == group, False)
    return np.asarray(own | table.is_type(group))


def _share_out_of_scope(table: Decisions, rows: Bools) -> float:
    weights = relative(table.weight, len(table))
    inside, outside = (weights[rows & k].sum() for k in (table.is_labelled, table.is_out_of_scope))
    return float(outside / (inside + outside)) if outside else 0.0


def _bound(scaling: Scaling) -> Fault | None:
    if scaling.temperature <= LOWEST * 1.001:
        return "lowest"
    return "highest" if scaling.temperature >= HIGHEST / 1.001 else None
