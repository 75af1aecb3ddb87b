"""Every measure, registered once.

A decorated method of `Measures` becomes a typed attribute of every scorecard, a member of
`scorecards.json`, a row of the terminal and the page, and with `gate=` a test of the regression
gate and a key of `[tool.decisiongate.margins]`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self, overload

import numpy as np

from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Figure, Measure, Undefined
from pytest_decisiongate.scoring.labels import Mentions
from pytest_decisiongate.scoring.pairs import Pairs
from pytest_decisiongate.stats import calibration, ranking
from pytest_decisiongate.stats import measures as stats
from pytest_decisiongate.stats.paired import PairedLoss
from pytest_decisiongate.stats.resampling import Bools, Estimate, Floats, codes

_WORST_LOG_LOSS = -math.log(stats.PROBABILITY_FLOOR)


class NotDefined(Exception):
    """The message is the reason."""


class Gated(NamedTuple):
    loss: Callable[[Pairs], PairedLoss | None]
    """For a share that is better when higher, one minus that share."""
    margin: float
    """How much worse it must be, beyond chance, for the gate to fail."""
    name: str = ""
    """In settings and verdicts, if not the measure's own."""


@dataclass
class Definition:
    """A measure. On a scorecard it reads as a figure, which is computed when it is first read."""

    label: str
    short: str | None = None
    """Its row in the terminal. With none, it is only in the files."""
    higher_is_better: bool = False
    gate: Gated | None = None
    by_temperature: bool = False
    """Whether a temperature moves it, so that reports give it for each variant."""
    name: str = field(init=False)
    meaning: str = field(init=False)

    def __call__(self, estimate: Callable[[Any], Estimate]) -> Self:
        self.estimate, self.name, self.__doc__ = estimate, estimate.__name__, estimate.__doc__
        self.meaning = " ".join((estimate.__doc__ or "").partition("\n\n")[0].split())
        MEASURES[self.name] = self
        if self.gate:
            GATED[self.gate.name or self.name] = self, self.gate
        return self

    @overload
    def __get__(self, card: None, owner: type) -> Self: ...
    @overload
    def __get__(self, card: "Measures", owner: type) -> Figure: ...
    def __get__(self, card: "Measures | None", owner: type) -> "Self | Figure":
        if card is None:
            return self
        try:
            if card.unavailable:
                raise NotDefined(card.unavailable)
            figure: Figure = Measure(*self.estimate(card))
        except NotDefined as reason:
            figure = Undefined(self.name, str(reason))
        vars(card)[self.name] = figure
        return figure


MEASURES: dict[str, Definition] = {}
GATED: dict[str, tuple[Definition, Gated]] = {}


class Measures:
    table: Decisions
    unavailable: str | None
    """Why this variant of the probabilities cannot be had, if it cannot."""
    first_stage: Decisions | None
    """For the whole second stage of a hierarchy, the decisions on its groups."""

    @Definition("Accuracy", "accuracy", higher_is_better=True, gate=Gated(Pairs.wrong, 0.005))
    def accuracy(self) -> Estimate:
        """The share answered rightly. Unanswered is wrong."""
        return _rate(self._labelled, self._labelled.correct)

    @Definition("Soft accuracy", "soft accuracy", higher_is_better=True)
    def soft_accuracy(self) -> Estimate:
        """The gold probability of the option picked."""
        rows = _with_soft_gold(self.table.labelled)
        pairs = zip(rows.soft.tolist(), rows.pick.tolist(), strict=True)
        return _mean(rows, np.array([soft.get(pick, 0.0) for soft, pick in pairs]), worst=1)

    @Definition("Macro-F1", "macro-F1", higher_is_better=True)
    def macro_f1(self) -> Estimate:
        """Like accuracy, but rare labels count as much as common ones."""
        rows = self._labelled
        if not len((found := Mentions.of(rows, rejections=False)).row):
            raise NotDefined("no label is gold or predicted")
        labels = codes(rows.question.codes[found.row] * len(found.names) + found.label)
        return stats.macro_f1(found.row, labels, found.hit, rows.clusters, weights=rows.weight)

    @Definition("ECE", "ECE", gate=Gated(Pairs.ece, 0.01), by_temperature=True)
    def ece(self) -> Estimate:
        """The mean gap between confidence and accuracy. Lower is better."""
        rows = self._answered
        return calibration.ece(rows.confidence, rows.correct, rows.clusters, weights=rows.weight)

    @Definition("ECE noise floor", "  noise floor", by_temperature=True)
    def ece_floor(self) -> Estimate:
        """What a perfectly calibrated model would show here."""
        return calibration.ece_noise_floor(self._answered.confidence, weights=self._answered.weight)

    @Definition("ECE on all traffic", "ECE with OOS", by_temperature=True)
    def traffic_ece(self) -> Estimate:
        """ECE with the out-of-scope answers too, which are wrong unless they say so."""
        _, rows = self._in_and_out_of_scope, self.table.answered
        return calibration.ece(rows.confidence, rows.correct, rows.clusters, weights=rows.weight)

    @Definition("Brier", "Brier", gate=Gated(Pairs.brier, 0.005), by_temperature=True)
    def brier(self) -> Estimate:
        """The squared error of the probabilities, 0 to 2. Lower is better."""
        return _mean(self._with_probabilities, self._with_probabilities.brier, worst=2)

    @Definition("Soft Brier", "soft Brier")
    def soft_brier(self) -> Estimate:
        """The squared error from soft gold. Lower is better."""
        rows = _with_soft_gold(self._with_probabilities)
        return _mean(rows, np.nansum((rows.matrix() - _soft_gold(rows)) ** 2, axis=1), worst=2)

    @Definition("Log loss", "log loss", gate=Gated(Pairs.log_loss, 0.02), by_temperature=True)
    def log_loss(self) -> Estimate:
        """Punishes confident mistakes most. Lower is better."""
        rows = self._with_probabilities
        return _mean(rows, stats.log_losses(rows.gold_probability), worst=_WORST_LOG_LOSS)

    @Definition("Soft KL", "soft KL")
    def soft_kl(self) -> Estimate:
        """The divergence from soft gold. Lower is better."""
        rows = _with_soft_gold(self._with_probabilities)
        gold, stated = _soft_gold(rows), np.maximum(rows.matrix(), stats.PROBABILITY_FLOOR)
        terms = gold * np.log(np.where(gold > 0, gold / stated, 1))
        return _mean(rows, np.maximum(terms.sum(axis=1), 0), worst=_WORST_LOG_LOSS)

    @Definition("RPS", "RPS", gate=Gated(Pairs.rps, 0.002))
    def rps(self) -> Estimate:
        """On ordered levels, a far miss costs more. Lower is better."""
        rows = _on_levels(self._with_probabilities)
        return _mean(rows, rows.ranked_losses(), worst=1)

    @Definition("Soft RPS", "soft RPS")
    def soft_rps(self) -> Estimate:
        """RPS against soft gold. Lower is better."""
        rows = _on_levels(_with_soft_gold(self._with_probabilities))
        return _mean(rows, rows.ranked_losses(_soft_gold(rows)), worst=1)

    @Definition("AURC", "AURC", by_temperature=True)
    def aurc(self) -> Estimate:
        """The mean risk over all thresholds. Lower is better.

        Unanswered decisions stay in, as the last to be accepted, or refusing would lower it.
        """
        _, rows = self._answered, self._labelled
        return stats.aurc(rows.score, rows.correct, rows.clusters, weights=rows.weight)

    @Definition("AUROC", "AUROC", higher_is_better=True)
    def confidence_auroc(self) -> Estimate:
        """How well confidence tells right from wrong; 0.5 is chance."""
        rows = self._answered
        if rows.correct.all() or not rows.correct.any():
            raise NotDefined(f"every answer is {'right' if rows.correct.all() else 'wrong'}")
        return ranking.auroc(rows.confidence, rows.correct, rows.clusters, weights=rows.weight)

    @Definition("Out-of-scope AUROC", "OOS AUROC", higher_is_better=True)
    def out_of_scope_auroc(self) -> Estimate:
        """How well confidence tells in scope from out of scope; 0.5 is chance."""
        rows = self._in_and_out_of_scope
        return ranking.auroc(rows.score, rows.is_labelled, rows.clusters, weights=rows.weight)

    @Definition("Out-of-scope FPR", "OOS FPR", gate=Gated(Pairs.false_acceptance, 0.01))
    def false_acceptance(self) -> Estimate:
        """Out-of-scope items over the confidence that 90% of in-scope answers reach, which is not
        the threshold to deploy. With an out-of-scope option, those that did not pick it."""
        rows = self._in_and_out_of_scope
        if offered := rows[rows.is_out_of_scope & rows.can_reject]:
            return _rate(offered, ~offered.correct)
        score = np.where(rows.is_labelled, rows.confidence, rows.score)
        return ranking.false_acceptance(score, rows.is_labelled, rows.clusters, weights=rows.weight)

    @Definition("False rejection", "false reject")
    def false_rejection(self) -> Estimate:
        """In-scope items that picked the out-of-scope option."""
        answered = self.table.labelled.answered
        if not (rows := answered[answered.can_reject]):
            raise NotDefined("no out-of-scope option is offered; the oos_option condition has one")
        return _rate(rows, rows.rejected)

    @Definition("Unanswered", "unanswered", gate=Gated(Pairs.unanswered, 0.005, "unanswered"))
    def unanswered_share(self) -> Estimate:
        """The share refused, unreadable, invalid or too long."""
        return _rate(self._labelled, ~self._labelled.is_answered)

    @Definition("Majority class", higher_is_better=True)
    def majority_accuracy(self) -> Estimate:
        """The accuracy of always giving each question's commonest label."""
        table = self._labelled
        hits = np.zeros(len(table), dtype=bool)
        for _, rows in table.question.groups():
            gold = table.gold.codes[rows]
            totals = np.bincount(gold, None if table.weight is None else table.weight[rows])
            hits[rows] = gold == gold[totals[gold].argmax()]
        return _rate(table, hits)

    @Definition("Reliability")
    def reliability(self) -> Estimate:
        """The part of (confidence - right) squared that comes of miscalibration."""
        return self._murphy[0]

    @Definition("Resolution", higher_is_better=True)
    def resolution(self) -> Estimate:
        """How far the accuracies of ECE's bins differ."""
        return self._murphy[1]

    @Definition("Uncertainty")
    def uncertainty(self) -> Estimate:
        """Accuracy times one minus accuracy."""
        return self._murphy[2]

    @Definition("Flips", gate=Gated(Pairs.flips, 0.01))
    def flips(self) -> Estimate:
        """The share of the answers that differ from those of the condition's reference."""
        if not (rows := self.table[~np.isnan(self.table.flipped)]):
            raise NotDefined(
                "it needs answers to a naming, reorder or retest condition and its reference"
            )
        return _rate(rows, rows.flipped > 0)

    @Definition("Hierarchical accuracy", higher_is_better=True)
    def hierarchical_accuracy(self) -> Estimate:
        """The share whose group is right, and whose option within the right group is too."""
        if not self.first_stage:
            raise NotDefined("it is on the whole scorecard of hierarchy_within")
        return _rate(self.first_stage, right_in_two_stages(self.first_stage, self.table))

    @property
    def _labelled(self) -> Decisions:
        if not self.table.labelled:
            raise NotDefined("no decision has a gold label")
        return self.table.labelled

    @property
    def _answered(self) -> Decisions:
        if not self.table.has_confidence:
            raise NotDefined("the predictions have no confidence")
        if not self.table.labelled.answered:
            raise NotDefined("no decision with a gold label was answered")
        return self.table.labelled.answered

    @property
    def _with_probabilities(self) -> Decisions:
        if self._answered.has_picks:
            raise NotDefined("the log has predicted labels without all their probabilities")
        return self._answered

    @property
    def _in_and_out_of_scope(self) -> Decisions:
        """The answers to the questions that have both."""
        answered = self.table.answered
        if not answered.is_out_of_scope.any():
            raise NotDefined("no out-of-scope decision was answered")
        questions = answered.question.codes
        if not answered.has_confidence:
            raise NotDefined("the predictions have no confidence")
        if not (rows := answered[np.isin(questions, questions[answered.is_out_of_scope])]).labelled:
            raise NotDefined("no decision with a gold label was answered")
        return rows

    @cached_property
    def _murphy(self) -> list[Estimate]:
        rows = self._answered
        return calibration.murphy(rows.confidence, rows.correct, rows.clusters, weights=rows.weight)


def right_in_two_stages(groups: Decisions, within: Decisions) -> Bools:
    """For each row of `groups`. A group of one option has no second stage."""
    return np.asarray(
        groups.correct & np.append(within.correct, True)[groups.places_in(within.keys)]
    )


def _rate(rows: Decisions, events: Bools) -> Estimate:
    return stats.rate(events, rows.clusters, rows.weight)


def _mean(rows: Decisions, losses: Floats, *, worst: float) -> Estimate:
    return stats.mean_loss(losses, rows.correct, rows.clusters, worst=worst, weights=rows.weight)


def _with_soft_gold(table: Decisions) -> Decisions:
    if not table.soft.present.any():
        raise NotDefined("the suite has no soft gold")
    return table[table.soft.present]


def _soft_gold(rows: Decisions) -> Floats:
    gold = np.zeros((len(rows), rows.sizes.max()))
    for line, form, soft in zip(gold, rows.form.tolist(), rows.soft.tolist(), strict=True):
        line[: len(form.labels)] = [soft.get(label, 0.0) for label in form.labels]
    return gold


def _on_levels(table: Decisions) -> Decisions:
    if not table.is_type("score").any():
        raise NotDefined("it needs a score question, whose levels have an order")
    return table[table.is_type("score")]
