"""A baseline: the outcome of each decision of a scorecard, and none of the users' text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field

from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.core.question import Label, members
from pytest_decisiongate.core.text import as_text, digest
from pytest_decisiongate.scoring.column import Column, Rows
from pytest_decisiongate.scoring.decisions import Decisions, differ
from pytest_decisiongate.stats.measures import log_losses
from pytest_decisiongate.stats.resampling import Bools, Floats, Ints

_DECIMALS, _SATURATED = 6, 0.9999
# The same model on another machine moves its probabilities by less than this.
_SAME = 1e-3


def label_digest(label: Label | None) -> str:
    return digest("\n".join(members(label)), 8)


class Outcomes(NamedTuple):
    """What one run did with each decision. NaN stands for a figure that a decision lacks."""

    correct: Floats
    confidence: Floats
    brier: Floats
    log_loss: Floats
    rps: Floats
    flipped: Floats
    answered: Floats
    rejected: Floats
    pick: Column[str]
    """The digest of each label picked, with spaces between. Format 1 did not store it."""

    @classmethod
    def of(cls, table: Decisions) -> Self:
        rps = np.full(len(table), np.nan)
        if (on_levels := table.is_type("score") & table.is_labelled & table.is_answered).any():
            rps[on_levels] = table[on_levels].ranked_losses()
        confidence = np.where(table.is_answered, table.confidence, np.nan)
        # An overconfident model's threshold lies in the last digits.
        confidence = np.where(confidence > _SATURATED, confidence, confidence.round(_DECIMALS))
        losses = table.brier, log_losses(table.gold_probability), rps, table.flipped
        picks = [" ".join(map(label_digest, members(each))) for each in table.pick.values]
        stored = (
            1.0 * table.correct,
            confidence,
            *np.round(losses, _DECIMALS),
            1.0 * table.is_answered,
        )
        return cls._make([*stored, 1.0 * table.rejected, Column(picks, table.pick.codes)])

    @property
    def figures(self) -> tuple[Floats, ...]:
        return self[:-1]

    @property
    def lacks_pick(self) -> Bools:
        return (self.answered > 0) & ~self.pick.present

    @property
    def score(self) -> Floats:
        """The highest threshold that accepts the decision, or -1 if none does."""
        return np.where(self.answered > self.rejected, self.confidence, -1.0)

    def rows(self, rows: Rows) -> "Outcomes":
        return Outcomes._make(column[rows] for column in self)

    def where(self, condition: Bools, other: "Outcomes") -> "Outcomes":
        """These in the rows that meet the condition, and the other's elsewhere."""
        figures = np.where(condition, self.figures, other.figures)
        return Outcomes._make([*figures, Column.where(condition, self.pick, other.pick)])

    def moved_from(self, earlier: "Outcomes") -> Bools:
        """Row by row, in all that the earlier run holds. Near 0, any jitter moves log loss far."""

        def moved(*names: str) -> Any:
            old, new = ([getattr(run, name) for name in names] for run in (earlier, self))
            return ~np.isclose(old, new, rtol=0, atol=_SAME, equal_nan=True).all(axis=0)

        by_pick = ~earlier.lacks_pick & (differ(self.pick, earlier.pick) | moved("rps"))
        return np.asarray(by_pick | moved("correct", "confidence", "brier", "flipped", "answered"))


class Header(BaseModel):
    suite: str
    condition: str
    model: str
    versions: list[str]
    questions: dict[str, str]
    """A digest of how each question was asked."""
    step: float = Field(ge=0, le=0.01)
    """The step that the model rounded to, or 0."""


@dataclass(frozen=True, eq=False)
class Baseline:
    header: Header
    keys: Sequence[tuple[str, str]]
    gold: Column[str]
    """A digest of each label, which shows a relabelling. None when out of scope."""
    state: Column[str]
    """A digest of each state, which shows an edit. None if it is not known."""
    outcomes: Outcomes
    anchor: Outcomes
    """Each decision's oldest outcome since a person accepted a change, or the model improved."""
    weight: Floats | None
    never_empty: Bools
    """The decisions whose confidence and losses allow for a multi's gold never being empty."""

    @classmethod
    def of(cls, table: Decisions, suite: str, condition: str, model: str) -> Self:
        header = Header(
            suite=suite,
            condition=condition,
            model=model,
            versions=sorted(table.version.distinct()),
            questions={
                name: digest("".join(sorted({f.frozen for f in table.form[rows].distinct()})), 16)
                for name, rows in table.question.groups()
            },
            step=table.rounding,
        )
        gold = Column([*map(label_digest, table.gold.values)], table.gold.codes)
        state = Column([*map(_state_digest, table.state.values)], table.state.codes)
        outcomes = Outcomes.of(table)
        return cls(
            header, table.keys, gold, state, outcomes, outcomes, table.weight, table.never_empty
        )

    @cached_property
    def question(self) -> Column[str]:
        return Column.of(question for _, question in self.keys)

    @cached_property
    def is_anchored(self) -> Bools:
        """The decisions whose anchor is not their outcome."""
        if self.anchor is self.outcomes:
            return np.zeros(len(self.keys), dtype=bool)
        return self.outcomes.moved_from(self.anchor)

    def carrying(self, earlier: "Baseline", places: Ints, *, keep_anchor: bool) -> "Baseline":
        """This run as the successor of a baseline, in which each decision has a place or -1.

        An outcome that did not move is stored as it was, so that a diff shows those that did.
        """
        known, old, anchor = places >= 0, earlier.outcomes.rows(places), earlier.anchor.rows(places)
        stays = known & ~old.lacks_pick & ~self.outcomes.moved_from(old)
        outcomes = old.where(stays, self.outcomes)
        anchor = anchor.where(known & keep_anchor & outcomes.moved_from(anchor), outcomes)
        return replace(self, outcomes=outcomes, anchor=anchor)


def _state_digest(state: Any) -> str:
    return digest(as_text(dict(state.recipe) if isinstance(state, LazyItem) else state), 6)
