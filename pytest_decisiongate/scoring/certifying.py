"""Chooses the guards and thresholds that keep all of one question's promises together.

The promises share the chance of failure equally. Each `max_miss` comes first, as misses only get
fewer when more is escalated. Then each `max_risk` is certified on the answers that are left with
that label, and last the overall risk, on what the finished rule accepts.

A guard or a label's threshold stops just short of a mistake, so these rows show one mistake fewer
than new rows would. The later steps count that mistake as accepted, or many such stops would add up
to a risk that no row shows.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.core.acting import ActingRule, Guard, coarse
from pytest_decisiongate.data.terms import Terms
from pytest_decisiongate.scoring.applying import Applied, has_label
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.scoring.miss_limits import floor_for, rows_of
from pytest_decisiongate.scoring.threshold import Threshold
from pytest_decisiongate.stats.resampling import Bools, Floats
from pytest_decisiongate.stats.thresholds import Rule

_ALWAYS = 2.0
"""The score of an answer that its label's own threshold accepts, whatever the overall one is."""


class Certified(NamedTuple):
    rule: ActingRule
    """It accepts nothing if there is an `obstacle`."""
    obstacle: Finding | None = None


class _Uncertified(Exception):
    def __init__(self, obstacle: Finding) -> None:
        self.obstacle = obstacle


def certify(
    start: ActingRule, shipped: Decisions, terms: Terms, limits: Rule, share: float | None
) -> Certified:
    """`start` has what was fitted on other rows, and no threshold. `share` is that out of scope."""
    try:
        return _Certifier(start, shipped, terms, limits, share).certified()
    except _Uncertified as failure:
        return Certified(start, failure.obstacle)


class _Certifier:
    def __init__(
        self, start: ActingRule, shipped: Decisions, terms: Terms, limits: Rule, share: float | None
    ) -> None:
        self._start, self._limits, self._share = start, limits, share
        self._applied = Applied(start, shipped)
        self._table = self._applied.table
        self._misses = {label: most for label, most in sorted(terms.max_miss.items()) if most < 1}
        self._risks = {
            label: most for label, most in sorted(terms.max_risk.items()) if 0 < most < 1
        }
        self._overall = (limits.risk is not None) + (limits.false_acceptance is not None)
        self._each = limits.failure / (self._overall + len(self._misses) + len(self._risks) or 1)
        # A bare pick says nothing of other labels, so its one threshold must keep these promises.
        self._by_threshold = self._misses if shipped.has_picks else {}
        self._never = [label for label, most in terms.max_risk.items() if not most]
        self._acts_on_others = True
        has_one_threshold = start.type == "multi" and (start.cuts or self._misses or self._risks)
        if not (self._overall or start.costs or has_one_threshold):
            # What no promise speaks of is not acted on, which makes a one-sided gate.
            self._acts_on_others = bool(self._misses)
            if len(self._misses) == 1 and not self._misses.keys() & self._risks.keys():
                self._never += self._misses

    def certified(self) -> Certified:
        if not self._table.has_confidence:
            raise _Uncertified(Finding.of("no_confidence"))
        guarded = () if self._by_threshold else self._misses
        found = {label: each for label in guarded if (each := self._guard(label))}
        guards = {label: guard for label, (guard, _) in found.items()}
        never = dict.fromkeys(self._never)
        rule = replace(self._start, threshold=0.0, guards=guards, label_thresholds=never)
        allowed, stops = self._applied.accepted(rule), [row for _, row in found.values()]
        allowed[stops] = self._applied.accepted(replace(rule, guards={}))[stops]
        allowed &= self._table.score > self._limits.above
        cuts = {label: self._cuts_for(label, allowed) for label in self._risks}
        if rule.type == "multi" and cuts:  # Its answers have several labels, and one threshold.
            shared = np.array(sorted(set.intersection(*(set(each) for each in cuts.values()))))
            last = self._last_step(_down_to(shared, np.where(allowed, self._table.score, -1)), rule)
            return Certified(replace(rule, threshold=_up_to(shared, last.value)))

        scores = np.where(allowed & self._acts_on_others, self._table.score, -1.0)
        for label, own in cuts.items():
            rows = allowed & self._applied.picks(label)
            score, is_wrong = self._table.score[rows], ~has_label(self._table.gold, label)[rows]
            passed = _down_to(own, score)
            if len(left_out := np.flatnonzero(is_wrong & (passed < 0))):
                passed[left_out[score[left_out].argmax()]] = own[0]
            scores[rows] = (
                np.where(passed >= 0, _ALWAYS, -1) if self._stands_alone(label) else passed
            )
        last = self._last_step(scores, rule)
        value = last.value if self._overall or self._by_threshold else max(self._limits.above, 0.0)
        assert value is not None
        own_thresholds = {
            n: _up_to(c, 0 if self._stands_alone(n) else value) for n, c in cuts.items()
        }
        threshold = value if self._acts_on_others and value < _ALWAYS else None
        rule = replace(rule, threshold=threshold, label_thresholds=never | own_thresholds)
        return Certified(rule)

    def _stands_alone(self, label: str) -> bool:
        """Answers that keep a stricter promise than the overall one can only help that one."""
        has_other_limits = self._limits.false_acceptance or self._by_threshold
        return not has_other_limits and self._risks[label] <= (self._limits.risk or 1)

    def _guard(self, label: str) -> tuple[Guard, int] | None:
        """With the row of the miss that it stops at. None if the promise holds without one."""
        chances, confidence = coarse(self._applied.chances[label]), self._table.confidence
        # From the most doubtful answer to the safest. Complex numbers sort by both their parts.
        ranked, safety = np.unique(-chances + 1j * confidence, return_inverse=True)
        allowed = self._applied.accepted(replace(self._start, threshold=0.0))
        scores = np.where(allowed, safety, -1.0)
        above, reason = floor_for(label, self._misses[label], self._table, scores, self._each)
        if above == math.inf:
            raise _Uncertified(reason)
        if above < 0:
            return None
        stop = int(np.argmax(rows_of(label, self._table)[1] & (scores == above)))
        return Guard(abs(float(ranked[int(above)].real)), float(ranked[int(above)].imag)), stop

    def _cuts_for(self, label: str, allowed: Bools) -> Floats:
        """Every threshold at which the answers with this label keep their promise, ascending."""
        most, traffic = self._risks[label], self._table.traffic(self._share)
        rule = Rule(most, None, self._each, self._limits.method, self._limits.above)
        rows = allowed & self._applied.picks(label)
        own = replace(traffic, wrong=~has_label(self._table.gold, label)).among(rows)
        if len(cuts := rule.passing(own, traffic.score if self._start.type == "multi" else None)):
            return cuts[::-1]
        count, fewest = int(rows.sum()), math.log(self._each) / math.log1p(-most)
        growth = rule.growth_needed(own) if count else None
        needed = math.ceil(max(fewest, count * (growth or 0)))
        kind = "too_few_with_label" if growth or count < fewest else "too_wrong_with_label"
        counts = {"rows": count, "wrong": int(own.wrong.sum()), "needed": needed}
        raise _Uncertified(Finding.of(kind, label=label, **counts))

    def _last_step(self, scores: Floats, rule: ActingRule) -> Threshold:
        limits = replace(
            self._limits, failure=self._each * (self._overall + len(self._by_threshold))
        )
        table = replace(self._table, confidence=scores)
        (question,) = table.questions or [""]
        last = Threshold(question, table, limits, self._share, rule.scaling, self._by_threshold)
        if last.value is not None:
            return last
        if (scores >= 0).any() or not (self._table.score >= 0).any():
            why = last.obstacle
        else:
            why = Finding.of("review_costs_less" if rule.costs else "no_answer_is_left")
        guarded = list(rule.guards)
        raise _Uncertified(Finding.of("after_guards", labels=guarded, why=why) if guarded else why)


def _down_to(cuts: Floats, scores: Floats) -> Floats:
    """For each score the highest of the ascending `cuts` that it reaches, or -1."""
    return np.asarray(np.append(-1.0, cuts)[np.searchsorted(cuts, scores, side="right")])


def _up_to(cuts: Floats, threshold: float | None) -> float | None:
    return next((float(each) for each in cuts if threshold is not None and each >= threshold), None)
