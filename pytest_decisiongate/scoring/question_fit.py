"""Fits one question's part of a policy, and finds what that costs on held-out rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pytest_decisiongate.core.acting import ActingRule
from pytest_decisiongate.core.costs import Costs
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.policy import Evidence, QuestionPolicy, question_digest
from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.core.validation import TIE
from pytest_decisiongate.data.terms import Terms
from pytest_decisiongate.scoring.applying import Applied, cost_of_one, costs_of
from pytest_decisiongate.scoring.blind_spots import BlindSpots
from pytest_decisiongate.scoring.certifying import Certified, certify
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Measure
from pytest_decisiongate.scoring.label_cuts import ALL_FOLDS, labels_of
from pytest_decisiongate.scoring.shortlists import fit_shortlist
from pytest_decisiongate.scoring.threshold import Acceptance, check_out_of_scope
from pytest_decisiongate.stats import drift
from pytest_decisiongate.stats.rates import worth
from pytest_decisiongate.stats.resampling import Bools, Floats
from pytest_decisiongate.stats.thresholds import Rule

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.scorecard import Scorecard

USUAL_RISK = 0.05
_LAXER_FAILURES = (0.25, 0.5)
_MOST_IN_A_MIX = 20


class QuestionFit:
    def __init__(
        self,
        card: "Scorecard",
        terms: Terms,
        limits: Rule,
        share: float | None,
        earlier: QuestionPolicy | None = None,
    ) -> None:
        """`card` has one question. `share` is that of the traffic which is out of scope.

        An `earlier` part keeps its temperature, cuts and wording, and its thresholds can only rise.
        """
        self._earlier = earlier
        (self.question,), self._card = card.table.questions, card
        self.terms, self.limits, self.share = terms, limits, share
        self.shipped = table = card.subject.kept(card.variants.shipped)
        check_out_of_scope(table, share, limits.false_acceptance)
        self._forms, self._folds = table.form.distinct(), table.folds("temperature")
        self._check()
        self._temperatures, self._cuts = card.variants.deployed(share), card.variants.cuts
        self._is_tuned = card.subject.variant == "tuned" and self._forms[0].type == "multi"
        self.rule, self.obstacle = self._fitted(ALL_FOLDS, terms, limits)
        self._applied = Applied(self.rule, table)
        self.accepted = self._applied.accepted(self.rule)
        self._traffic = self._applied.table.traffic(share)
        self.guarantee = round(1 - limits.failure, 12)
        self.plain_limits = replace(limits, risk=limits.risk or USUAL_RISK)

    def __str__(self) -> str:
        from pytest_decisiongate.report.findings import fit_statement

        return fit_statement(self)

    @property
    def judged(self) -> Decisions:
        """With the picks and the confidence that the policy gives them."""
        return self._applied.table

    @property
    def promised(self) -> list[float]:
        """Every share that has to be certified."""
        overall = self.limits.risk, self.limits.false_acceptance
        by_label = *self.terms.max_miss.values(), *self.terms.max_risk.values()
        return [most for most in (*overall, *by_label) if most and most < 1]

    @cached_property
    def acceptance(self) -> Acceptance:
        table = replace(self._applied.table, confidence=np.where(self.accepted, 1.0, -1.0))
        return Acceptance(1.0, table, self._traffic)

    @property
    def hidden_harm(self) -> BlindSpots:
        """The blind spots that the promises would hide. With costs, each miss has its price."""
        if self.terms.costs or not self.promised:
            return BlindSpots([], [], None)
        return self.blind_spots.unpromised(self.terms.max_miss)

    @cached_property
    def blind_spots(self) -> BlindSpots:
        return BlindSpots.of(self._applied.table, self._traffic, self.accepted, self.limits.risk)

    @cached_property
    def held_out_costs(self) -> Floats:
        """What each decision costs under a policy that was fitted without its fold."""
        assert self.terms.costs
        return self._held_out(self.terms.costs, self.terms, self.limits)

    @cached_property
    def costs(self) -> dict[str, Measure]:
        """The cost of a decision under this policy, and under the three plain ways to go."""
        if not (costs := self.terms.costs):
            return {}
        table = self.shipped
        each = {
            "policy": self.held_out_costs,
            "one_threshold": self._held_out(costs, Terms(), self.plain_limits),
            "automate_all": costs_of(table, table.score >= 0, costs),
        }
        found = {name: cost_of_one(table, self._traffic, of, costs) for name, of in each.items()}
        return found | {"review_all": Measure(*[costs.review] * 3)}

    @cached_property
    def part(self) -> QuestionPolicy:
        given, rule, forms = self._card.subject.array_input, self.rule, self._forms
        part = QuestionPolicy(
            **{name: getattr(rule, name) for name in ActingRule.__dataclass_fields__},
            digest=question_digest(forms[0].wire(), ordered=len(forms) == 1),
            ordered=len(forms) == 1,
            out_of_scope_share=self.share,
            evidence=self._evidence(),
            by_position=bool(given and given.by_position),
            values=given.stored(rule.labels) if given else None,
            never_empty=forms[0].never_empty,
            max_miss=self.terms.max_miss,
            max_risk=self.terms.max_risk,
            shortlist=fit_shortlist(self.shipped, ~self.accepted, rule.labels),
        )
        kept = ("digest", "ordered", "by_position", "values", "shortlist") if self._earlier else ()
        return replace(part, **{name: getattr(self._earlier, name) for name in kept})

    def _check(self) -> None:
        name, forms = self.question, self._forms
        if len({question_digest(each.wire(), ordered=len(forms) == 1) for each in forms}) > 1:
            raise DecisionGateError(
                f"question {name!r} is worded differently from item to item, so no policy can tell "
                "whether production asks the same."
            )
        if absent := sorted(self.terms.labels - set(forms[0].labels)):
            raise DecisionGateError(
                f"question {name!r} has a promise or a cost for {absent[0]!r}, which is not among "
                f"its options in {self._card.condition}. Fit the policy on the base condition."
            )
        if self.terms.costs and self.shipped.has_picks:
            raise DecisionGateError(
                f"the expected cost of an answer to {name!r} takes a probability for every label, "
                "and these answers are picks. Log the probabilities, or leave out the costs."
            )
        wrong = self.terms.costs.wrong if self.terms.costs else {}
        if (reject := forms[0].reject) in {*self.terms.max_miss, *self.terms.max_risk, *wrong}:
            raise DecisionGateError(
                f"{reject!r} means out of scope in question {name!r}. That answer is always "
                "escalated, so it takes no max_miss, max_risk or `wrong` cost. To limit how many "
                "out-of-scope rows are accepted, set max_false_acceptance, or give it a `missed` "
                "cost."
            )
        labels = set(forms[0].labels) - {reject}
        if all(self.terms.max_risk.get(label) == 0 for label in labels):
            raise DecisionGateError(
                f"the promises for {name!r} contradict acting at all: a max_risk of 0 escalates "
                "every answer with that label, and every label has it."
            )

    def _fitted(self, folds: Sequence[int], terms: Terms, limits: Rule) -> Certified:
        form, (fitting, certifying) = self._forms[0], self._divided(folds, terms)
        if earlier := self._earlier:
            unset = replace(
                earlier, threshold=None, guards={}, label_thresholds={}, costs=terms.costs
            )
            limits = replace(limits, above=min(earlier.thresholds, default=2) - TIE / 2)
            return certify(unset, self.shipped[certifying], terms, limits, self.share)
        # A temperature that nothing certified depends on may use all the rows.
        of_temperature = fitting if self._needs_temperature(terms) else folds
        scaling = self._temperatures.scaling(self.question, tuple(of_temperature))
        start = ActingRule(
            type=form.type,
            labels=labels_of(self.shipped),
            reject=form.reject,
            if_none=form.if_none,
            threshold=None,
            scaled=self._card.subject.variant == "scaled",
            temperature=scaling.temperature,
            zero=scaling.zero,
            cuts=self._cuts.fitted(self.question, fitting) if self._is_tuned else {},
            costs=terms.costs,
        )
        return certify(start, self.shipped[certifying], terms, limits, self.share)

    def _needs_temperature(self, terms: Terms) -> bool:
        is_used = bool(terms.costs) or self._card.subject.variant == "scaled"
        return is_used and not self._temperatures.has_split

    def _divided(self, folds: Sequence[int], terms: Terms) -> tuple[Sequence[int], Bools]:
        """The folds that fit a temperature and cuts, and the rows that then certify the rule."""
        needs_cuts = self._is_tuned and not self._cuts.has_split(self.question)
        if (needs_cuts or self._needs_temperature(terms)) and self.promised and not self._earlier:
            return folds[:1], np.isin(self._folds, folds[1:])
        return folds, np.isin(self._folds, folds)

    def _held_out(self, costs: Costs, terms: Terms, limits: Rule) -> Floats:
        found = np.full(len(self.shipped), costs.review)
        if (
            self.obstacle
            if terms is self.terms
            else self._fitted(ALL_FOLDS, terms, limits).obstacle
        ):
            return found
        for fold in np.unique(self._folds).tolist():
            rule = self._fitted_without(fold, terms, limits)
            applied = Applied(rule, self.shipped[rows := self._folds == fold])
            found[rows] = costs_of(applied.table, applied.accepted(rule), costs)
        return found

    def _fitted_without(self, fold: int, terms: Terms, limits: Rule) -> ActingRule:
        """It stands in for a rule that all the rows certify, which fewer rows may not."""
        others = [each for each in ALL_FOLDS if each != fold]
        for failure in (limits.failure, *(n for n in _LAXER_FAILURES if n > limits.failure)):
            rule, obstacle = self._fitted(others, terms, replace(limits, failure=failure))
            if not obstacle:
                break
        return rule

    def _evidence(self) -> Evidence:
        traffic, certifying = self._traffic, self._divided(ALL_FOLDS, self.terms)[1]
        counted, total = traffic.weights > 0, traffic.weights.sum() or 1
        coverage = round(float(traffic.weights @ self.accepted / total), 6)
        below, picks = drift.counts_below(traffic.score, traffic.weights), self._applied.table.pick
        shares = np.bincount(picks.codes + 1, traffic.weights / total)[1:].tolist()
        mix = Counter({label: n for label, n in zip(picks.values, shares, strict=False) if n})
        return Evidence(
            decisions=int(counted.sum()),
            accepted=int((self.accepted & counted).sum()),
            errors=int((self.accepted & counted & traffic.wrong).sum()),
            independent_decisions=traffic.evidence(traffic.wrong, certifying)[1],
            out_of_scope_share=round(float(traffic.weights @ traffic.out_of_scope / total), 6),
            sample_coverage=coverage,
            coverage=coverage,
            set_aside=int((counted & ~certifying).sum()),
            worth=round(worth(traffic.clusters[counted], traffic.weights[counted])),
            confidence=[list(each) for each in drift.points_of(below / total)],
            mix={
                label_text(label): round(share, 4)
                for label, share in mix.most_common(_MOST_IN_A_MIX)
            },
            balanced=self.shipped.is_balanced,
            costs={name: [float(n), n.low, n.high] for name, n in self.costs.items()},
        )
