"""The decisions that a run shares with its baseline, and the losses that can be tested on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pytest_decisiongate.scoring.baseline import Outcomes
from pytest_decisiongate.scoring.column import Rows
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.stats.paired import PairedLoss
from pytest_decisiongate.stats.resampling import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each loss is None where no pair has what it needs."""

    table: Decisions
    """Of the run."""
    before: Outcomes
    after: Outcomes
    units: Ints
    """What each pair is swapped in, numbered below `unit_count`."""
    unit_count: int
    floor: float
    """Log loss counts no probability below this."""

    def __getitem__(self, rows: Rows) -> "Pairs":
        runs = self.before.rows(rows), self.after.rows(rows)
        return Pairs(self.table[rows], *runs, self.units[rows], self.unit_count, self.floor)

    @cached_property
    def _with_confidence(self) -> Bools:
        return ~np.isnan(self.before.confidence + self.after.confidence)

    @property
    def can_judge_calibration(self) -> bool:
        """Whether the run states all that the baseline did, on some decision that both answered."""
        both = (self.before.answered * self.after.answered > 0) & self.table.is_labelled
        old, new = (np.isnan([run.confidence, run.brier]) for run in (self.before, self.after))
        return bool(both.any() and not (both & new & ~old).any())

    @cached_property
    def changed(self) -> bool:
        return bool(self.after.moved_from(self.before).any())

    def turned(self, *, right: bool) -> Decisions:
        """The decisions that were wrong and are now `right`, or the other way."""
        now, before = self.after.correct, self.before.correct
        return self.table[(now != before) & (now == right)]

    def wrong(self) -> PairedLoss | None:
        return self._mean(self.table.is_labelled, lambda run: 1 - run.correct)

    def unanswered(self) -> PairedLoss | None:
        everything = np.ones(len(self.table), dtype=bool)
        return self._mean(everything, lambda run: 1 - run.answered)

    def ece(self) -> PairedLoss | None:
        if not (rows := self.table.is_labelled & self._with_confidence).any():
            return None
        stated = self._both(rows, lambda run: run.confidence)
        return PairedLoss.ece(stated, self._both(rows, lambda run: run.correct), *self._draws(rows))

    def brier(self) -> PairedLoss | None:
        return self._mean(self._with_probabilities, lambda run: run.brier)

    def log_loss(self) -> PairedLoss | None:
        most = -math.log(self.floor)
        return self._mean(self._with_probabilities, lambda run: np.minimum(run.log_loss, most))

    def rps(self) -> PairedLoss | None:
        return self._mean(~np.isnan(self.before.rps + self.after.rps), lambda run: run.rps)

    def risk(self, threshold: float) -> PairedLoss:
        """The share that is wrong of what each run would accept."""
        runs, rows = (self.before, self.after), np.ones(len(self.table), dtype=bool)
        wrong, accepted = [r.correct == 0 for r in runs], [r.score >= threshold for r in runs]
        return PairedLoss.share(wrong, accepted, *self._draws(rows))

    def flips(self) -> PairedLoss | None:
        rows = ~np.isnan(self.before.flipped + self.after.flipped)
        return self._mean(rows, lambda run: run.flipped)

    def false_acceptance(self) -> PairedLoss | None:
        table = self.table
        outside = table.is_out_of_scope & self._with_confidence
        if (outside & table.can_reject).any():
            return self._mean(outside & table.can_reject, lambda run: 1 - run.correct)
        has_outside = np.isin(table.question.codes, table.question.codes[outside])
        if not (inside := table.is_labelled & self._with_confidence & has_outside).any():
            return None
        rows = inside | outside
        # A logged pick may be the out-of-scope label, which no cut accepts.
        scores = self._both(rows, lambda r: np.where(outside & (r.correct > 0), -1, r.confidence))
        return PairedLoss.false_acceptance(scores, outside[rows], *self._draws(rows))

    @property
    def _with_probabilities(self) -> Bools:
        return ~np.isnan(self.before.brier + self.after.brier)

    def _mean(self, rows: Bools, loss: Callable[[Outcomes], Floats]) -> PairedLoss | None:
        return PairedLoss.mean(self._both(rows, loss), *self._draws(rows)) if rows.any() else None

    def _both(self, rows: Bools, column: Callable[[Outcomes], Floats]) -> list[Floats]:
        return [column(run)[rows] for run in (self.before, self.after)]

    def _draws(self, rows: Bools) -> tuple[Ints, int, Any]:
        weights = self.table.weight
        return self.units[rows], self.unit_count, None if weights is None else weights[rows]
