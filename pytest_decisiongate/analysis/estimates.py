"""Each measure as a function of decisions. One that cannot be given raises `NotDefined`."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from pytest_decisiongate.analysis.decisions import Decision, Decisions, numbered
from pytest_decisiongate.core.question import members
from pytest_decisiongate.stats import calibration, measures, ranking
from pytest_decisiongate.stats.resampling import Estimate

MURPHY = ("reliability", "resolution", "uncertainty")
_WORST_LOG_LOSS = -math.log(measures.PROBABILITY_FLOOR)


class NotDefined(Exception):
    """The message is the reason."""


def accuracy(decisions: Decisions) -> Estimate:
    scored = _scored(decisions)
    return measures.rate(scored.correct, scored.clusters)


def macro_f1(decisions: Decisions) -> Estimate:
    scored = _scored(decisions)
    mentions = []
    for row, each in enumerate(scored):
        gold, predicted = members(each.gold), () if each.rejected else members(each.predicted)
        both = set(gold) & set(predicted)
        mentions += [
            (row, f"{each.question}\n{label}", label in both) for label in gold + predicted
        ]
    if not mentions:
        raise NotDefined("no label is gold or predicted")
    rows, labels, hits = zip(*mentions, strict=True)
    return measures.macro_f1(np.array(rows), numbered(labels), np.array(hits), scored.clusters)


def ece(decisions: Decisions) -> Estimate:
    answered = _answered(decisions)
    return calibration.ece(answered.confidence, answered.correct, answered.clusters)


def ece_floor(decisions: Decisions) -> Estimate:
    return calibration.ece_noise_floor(_answered(decisions).confidence)


def brier(decisions: Decisions) -> Estimate:
    answered = _with_probabilities(decisions)
    losses = answered.column(lambda each: each.brier)
    return measures.mean_loss(losses, answered.correct, answered.clusters, worst=2)


def log_loss(decisions: Decisions) -> Estimate:
    answered = _with_probabilities(decisions)
    losses = measures.log_losses(answered.column(lambda each: each.gold_probability))
    return measures.mean_loss(losses, answered.correct, answered.clusters, worst=_WORST_LOG_LOSS)


def aurc(decisions: Decisions) -> Estimate:
    """Unanswered decisions stay in, as the last to be accepted, or refusing would lower it."""
    _answered(decisions)
    scored = decisions.in_scope
    return measures.aurc(scored.score, scored.correct, scored.clusters)


def unanswered_share(decisions: Decisions) -> Estimate:
    scored = _scored(decisions)
    return measures.rate(scored.confidence < 0, scored.clusters)


def majority_accuracy(decisions: Decisions) -> Estimate:
    scored = _scored(decisions)
    counts = Counter((each.question, each.gold) for each in scored)
    commonest = dict(reversed([pair for pair, _ in counts.most_common()]))
    hits = scored.flags(lambda each: each.gold == commonest[each.question])
    return measures.rate(hits, scored.clusters)


def confidence_auroc(decisions: Decisions) -> Estimate:
    answered = _answered(decisions)
    if answered.correct.all() or not answered.correct.any():
        raise NotDefined(f"every answer is {'right' if answered.correct.all() else 'wrong'}")
    return ranking.auroc(answered.confidence, answered.correct, answered.clusters)


def _murphy_part(index: int) -> Callable[[Decisions], Estimate]:
    def part(decisions: Decisions) -> Estimate:
        answered = _answered(decisions)
        return calibration.murphy(answered.confidence, answered.correct, answered.clusters)[index]

    return part


def out_of_scope_auroc(decisions: Decisions) -> Estimate:
    both = _in_and_out_of_scope(decisions)
    return ranking.auroc(both.score, both.flags(lambda each: each.gold is not None), both.clusters)


def false_acceptance(decisions: Decisions) -> Estimate:
    both = _in_and_out_of_scope(decisions)
    if offered := both.out_of_scope.where(lambda each: each.can_reject):
        return measures.rate(~offered.correct, offered.clusters)
    inside = both.flags(lambda each: each.gold is not None)
    score = np.where(inside, both.confidence, both.score)
    return ranking.false_acceptance(score, inside, both.clusters)


def false_rejection(decisions: Decisions) -> Estimate:
    if not (offered := decisions.in_scope.answered.where(lambda each: each.can_reject)):
        raise NotDefined("no out-of-scope option is offered; the oos_option condition offers one")
    return measures.rate(offered.flags(lambda each: each.rejected), offered.clusters)


def soft_accuracy(decisions: Decisions) -> Estimate:
    soft = _with_soft_gold(decisions.in_scope)
    shares = soft.column(
        lambda each: (each.soft or {}).get(str(each.predicted), 0) * bool(each.distribution)
    )
    return measures.mean_loss(shares, soft.correct, soft.clusters, worst=1)


def soft_brier(decisions: Decisions) -> Estimate:
    soft = _with_soft_gold(_with_probabilities(decisions))
    losses = soft.column(lambda each: sum((p - gold) ** 2 for p, gold in _soft_pairs(each)))
    return measures.mean_loss(losses, soft.correct, soft.clusters, worst=2)


def soft_kl(decisions: Decisions) -> Estimate:
    def divergence(decision: Decision) -> float:
        pairs = ((max(p, measures.PROBABILITY_FLOOR), gold) for p, gold in _soft_pairs(decision))
        return max(sum(gold * math.log(gold / p) for p, gold in pairs if gold), 0)

    soft = _with_soft_gold(_with_probabilities(decisions))
    return measures.mean_loss(
        soft.column(divergence), soft.correct, soft.clusters, worst=_WORST_LOG_LOSS
    )


def rps(decisions: Decisions) -> Estimate:
    return _ranked(_with_probabilities(decisions), _hard_pairs)


def soft_rps(decisions: Decisions) -> Estimate:
    return _ranked(_with_soft_gold(_with_probabilities(decisions)), _soft_pairs)


ESTIMATES: dict[str, Callable[[Decisions], Estimate]] = {
    **{
        each.__name__: each
        for each in (
            *(accuracy, macro_f1, ece, ece_floor, brier, log_loss, aurc),
            *(unanswered_share, majority_accuracy, confidence_auroc),
            *(out_of_scope_auroc, false_acceptance, false_rejection),
            *(soft_accuracy, soft_brier, soft_kl, rps, soft_rps),
        )
    },
    **{name: _murphy_part(n) for n, name in enumerate(MURPHY)},
}
"""Each becomes an attribute of a scorecard, and a member of its `measures` in reports."""


def _scored(decisions: Decisions) -> Decisions:
    if not decisions.in_scope:
        raise NotDefined("no decision has a gold label")
    return decisions.in_scope


def _answered(decisions: Decisions) -> Decisions:
    if not decisions.in_scope.answered:
        raise NotDefined("no decision with a gold label was answered")
    return decisions.in_scope.answered


def _with_probabilities(decisions: Decisions) -> Decisions:
    if _answered(decisions).has_picks:
        raise NotDefined("the log has picks and no other probabilities")
    return _answered(decisions)


def _with_soft_gold(decisions: Decisions) -> Decisions:
    if not (soft := decisions.where(lambda each: each.soft is not None)):
        raise NotDefined("the suite has no soft gold")
    return soft


def _soft_pairs(decision: Decision) -> list[tuple[float, float]]:
    """Each option's probability, by the model and by the soft gold."""
    assert decision.distribution
    assert decision.soft
    pairs = zip(decision.options, decision.distribution.values, strict=True)
    return [(value, decision.soft.get(label, 0.0)) for label, value in pairs]


def _hard_pairs(decision: Decision) -> list[tuple[float, float]]:
    assert decision.distribution
    pairs = zip(decision.options, decision.distribution.values, strict=True)
    return [(value, float(label == decision.gold)) for label, value in pairs]


def _ranked(
    decisions: Decisions, pairs: Callable[[Decision], list[tuple[float, float]]]
) -> Estimate:
    if not (scores := decisions.where(lambda each: each.type == "score")):
        raise NotDefined("it needs a score question, whose levels have an order")
    losses = scores.column(lambda each: measures.ranked_probability_score(*np.array(pairs(each)).T))
    return measures.mean_loss(losses, scores.correct, scores.clusters, worst=1)


def _in_and_out_of_scope(decisions: Decisions) -> Decisions:
    """The answers to the questions that have both."""
    questions = set(decisions.out_of_scope.answered.questions)
    if not questions:
        raise NotDefined("no out-of-scope decision was answered")
    both = decisions.answered.where(lambda each: each.question in questions)
    _answered(both)
    return both
