"""Which model or cascade to pay for: the cheapest that is accurate enough and can be acted on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.scoring.blind_spots import BlindSpots
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats.contrast import contrast
from pytest_decisiongate.stats.resampling import Bools, Floats
from pytest_decisiongate.stats.thresholds import Rule
from pytest_decisiongate.stats.traffic import Traffic
from pytest_decisiongate.studies.comparison.cascade import Unit
from pytest_decisiongate.studies.comparison.models import LEVEL, Candidate, Comparison

_COVERAGE_MARGIN = 0.1
# A model that costs more than this share of another is not worth more labels to tell them apart.
_SAVING_THAT_COUNTS = 0.8
# The rival's threshold was put where its errors are few, so a gap must be clearer than usual.
_LEVEL_OF_A_WORSE_RANKING = 0.01


class _Use(NamedTuple):
    """How a candidate's guaranteed thresholds would treat the traffic, out of scope included."""

    traffic: Traffic
    accepted: Bools
    obstacle: Finding | None
    """Why a question has a threshold and would get no policy. None of its rows is accepted."""

    @property
    def coverage(self) -> float:
        return float(np.average(self.accepted, weights=self.traffic.weights))


class Chooser:
    def __init__(
        self, comparison: Comparison, found: Sequence[Candidate], unit: Unit, settings: Settings
    ) -> None:
        """`found` has the cheapest first."""
        self._comparison, self._found, self._margin = comparison, found, settings.comparison_margin
        self._rule = Rule(settings.risk, None, 1 - settings.guarantee, "boundary")
        self._singles = {each.name: each for each in found if each.cascade is None}
        self._best = self._singles[comparison.models[0]]
        self._about = {"best": self._best.name, "what": "cost" if unit == "cost" else "time"}
        self._questions = [rows for _, rows in comparison.whole[self._best.name].question.groups()]
        self._is_balanced = comparison.whole[self._best.name].is_balanced
        self._uses = {name: self._use(each) for name, each in self._singles.items()}
        self._widest = max(comparison.models, key=lambda name: self._uses[name].coverage)

    def finding(self) -> Finding:
        accurate = [each for each in self._found if each.worst_loss <= self._margin]
        if not accurate:
            loss = self._best.worst_loss
            return Finding.of("no_safe_choice", "choice", **self._about, loss=loss)
        if (safe := next(filter(self._can_be_acted_on, accurate), None)) is None:
            return Finding.of("accurate_but_unusable", "choice", why=self._shortfall(accurate[0]))
        if doubt := self._doubt_about(safe):
            return doubt
        tempting = [*accurate[: accurate.index(safe)], *self._as_accurate_for_less(safe)]
        chosen = next(filter(self._can_be_acted_on, tempting), safe)
        passed_over = [
            Finding.of("passed_over", why=self._shortfall(each))
            for each in tempting[:1]
            if each is not chosen
        ]
        reason = self._reason(chosen, accurate)
        name = "choice" if chosen.cascade is None else "cascade"
        if not (coverage := self._use(chosen).coverage):
            return Finding.of("none_can_be_acted_on", name, reason=reason)
        use = Finding.of("acts_on", coverage=coverage, balanced=self._is_balanced)
        return Finding.of("choice", name, sentences=[reason, use, *passed_over])

    def _can_be_acted_on(self, candidate: Candidate) -> bool:
        """About as much as any model can, even if that is not at all."""
        ours, most = self._use(candidate).coverage, self._uses[self._widest].coverage
        return ours >= most - _COVERAGE_MARGIN and (ours > 0 or not most)

    def _shortfall(self, candidate: Candidate) -> Finding:
        if obstacle := self._use(candidate).obstacle:
            return obstacle
        ours, theirs = self._use(candidate).coverage, self._uses[self._widest].coverage
        names = {"name": candidate.name, "widest": self._widest}
        figures = {"ours": ours, "theirs": theirs, "risk": self._rule.risk}
        return Finding.of("shortfall", **names, **figures, balanced=self._is_balanced)

    def _doubt_about(self, safe: Candidate) -> Finding | None:
        """A much cheaper model that only chance may have kept from being the choice."""
        for each in self._singles.values():
            if each.cost >= _SAVING_THAT_COUNTS * safe.cost or self._is_surely_worse(each):
                continue
            gap = Finding.of("may_lose", loss=each.worst_loss)
            return Finding.of(
                "cheaper_is_undecided",
                "choice",
                **self._about,
                safe=safe.name,
                cheaper=each.name,
                share=each.cost / safe.cost,
                gap=gap if each.worst_loss > self._margin else self._shortfall(each),
            )
        return None

    def _is_surely_worse(self, single: Candidate) -> bool:
        name, best = single.name, self._best.name
        if name != best and self._comparison.pair(best, name).adjusted_p_value <= LEVEL:
            return True
        if self._can_be_acted_on(single):
            return False
        if self._uses[name].obstacle:
            return True
        ours, theirs = self._uses[name].traffic, self._uses[self._widest]
        surest = np.zeros(len(ours.score))
        for rows in self._questions:
            weights = ours.weights[rows]
            surest[rows] = _top(ours.score[rows], weights, weights[theirs.accepted[rows]].sum())
        is_wrong = ours.wrong | (ours.score < 0)
        more_errors = surest * is_wrong - (theirs.accepted & theirs.traffic.wrong)
        found = contrast(more_errors, ours.clusters, weights=ours.weights)
        return found.difference.value > 0 and found.p_value <= _LEVEL_OF_A_WORSE_RANKING

    def _as_accurate_for_less(self, safe: Candidate) -> list[Candidate]:
        """A cascade differs from every model on many decisions, which alone widens its bound."""
        cascades = [each for each in self._found if each.cascade is not None]
        cascades += filter(None, map(self._comparison.most_accurate, list(cascades)))
        cascades.sort(key=lambda each: each.cost)
        return [
            each for each in cascades if each.cost < safe.cost and each.accuracy >= safe.accuracy
        ]

    def _reason(self, chosen: Candidate, accurate: Sequence[Candidate]) -> Finding:
        best = self._best
        if chosen is not best:
            share = chosen.cost / best.cost if best.cost else 1.0
            figures = {"share": share, "loss": chosen.worst_loss}
            reason = Finding.of("cheaper_will_do", chosen=chosen.name, **self._about, **figures)
            if (cascade := chosen.cascade) is None:
                return reason
            kind = "cascade_of_requests" if cascade.has_several_questions else "cascade"
            return Finding.of(kind, choice=reason, cut=cascade.threshold, share=cascade.escalated)
        if not (cheaper := [each for each in self._found if each.cost < best.cost]):
            return Finding.of("best_is_cheapest", **self._about)
        if (nearest := min(cheaper, key=lambda each: each.worst_loss)) in accurate:
            return Finding.of("best_is_usable", **self._about)
        figures = {"share": nearest.cost / best.cost, "loss": nearest.worst_loss}
        return Finding.of(
            "best_is_worth_it", nearest=nearest.name, margin=self._margin, **self._about, **figures
        )

    def _use(self, candidate: Candidate) -> _Use:
        table, obstacle = self._table(candidate), None
        traffic, accepted = table.traffic(), np.zeros(len(table), dtype=bool)
        for rows in self._questions:
            if (threshold := self._rule.choose(part := traffic.rows(rows))) is None:
                continue
            taken = part.score >= threshold
            spots = BlindSpots.of(table[rows], part, taken, None)
            if spots.missed:
                obstacle = Finding.of("blind", name=candidate.name, label=spots.missed[0].label)
            elif spots.as_good:
                obstacle = Finding.of("adds_nothing", name=candidate.name)
            else:
                accepted[rows] = taken
        return _Use(traffic, accepted, obstacle)

    def _table(self, candidate: Candidate) -> Decisions:
        """For a cascade, only its picks and their confidence are its own."""
        tables = self._comparison.whole
        if (cascade := candidate.cascade) is None:
            return tables[candidate.name]
        first, second = tables[cascade.first], tables[cascade.second]
        escalated = cascade.escalates(first)
        picks = Column.where(escalated, second.pick, first.pick)
        labels = Column.of([*first.gold.tolist(), *picks.tolist()])
        gold, pick = (Column(labels.values, half) for half in np.split(labels.codes, 2))
        return replace(
            first,
            gold=gold,
            pick=pick,
            confidence=np.where(escalated, second.confidence, first.confidence),
            rejected=np.where(escalated, second.rejected, first.rejected),
        )


def _top(score: Floats, weights: Floats, total: float) -> Floats:
    """How much of each row is among the surest that weigh `total`. Ties share what is left."""
    if not total:
        return np.zeros(len(score))
    order = np.argsort(-score)
    cut = score[order][np.searchsorted(weights[order].cumsum()[:-1], total - 1e-9)]
    above, tied = score > cut, score == cut
    return np.asarray(above + tied * (total - weights[above].sum()) / weights[tied].sum())
