"""The design rules of Rafe and Das, each given only where this run's own numbers call for it."""

from collections.abc import Collection, Iterator

import numpy as np

from pytest_decisiongate.core.answer import kind_of
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding, Measure, share
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.stats.contrast import contrast
from pytest_decisiongate.stats.ranking import IN_SCOPE_ACCEPTED
from pytest_decisiongate.stats.resampling import Bools
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.summary import FINDING_LEVEL, Summary, difference

OUT_OF_SCOPE = "out_of_scope_option"
_FROM_FINDINGS = {
    **dict.fromkeys(("swapped", "neutral_keys", "native_keys"), "neutral_names"),
    "option_count": "fewer_options",
    "state_tracking": "compile_state",
    "compose": "compose",
}
_WORTH_RECALIBRATING = 0.02
_TOO_MANY_UNREADABLE = 0.01
_TOO_MANY_ACCEPTED = 0.1


def from_summary(summary: Summary) -> Iterator[Finding]:
    for name, rule in _FROM_FINDINGS.items():
        if because := [each for each in summary.findings if each.name == name]:
            yield Finding.of(rule, because=because)


def from_scorecard(card: Scorecard) -> Iterator[Finding]:
    yield from _recalibrate(card)
    yield from _tune_cuts(card)
    if card.subject.states_probabilities:
        yield from _use_likelihoods(card.table)
    if isinstance(accepted := card.false_acceptance, Measure) and accepted.low > _TOO_MANY_ACCEPTED:
        yield Finding.of("try_an_option", OUT_OF_SCOPE, kept=IN_SCOPE_ACCEPTED, accepted=accepted)


def on_the_option(base: Decisions, offered: Decisions) -> Iterator[Finding]:
    """Whether an out-of-scope option lets fewer such items in, at the same in-scope acceptance."""
    (outside, without), (others, having) = _accepted(base), _accepted(offered)
    places = outside.places_in(others.keys)
    if (rows := places >= 0).any():
        both = outside[rows]
        fall, p_value = difference(without[rows], having[places[rows]], both.clusters, both.weight)
        if fall > 0 and p_value <= FINDING_LEVEL:
            before = both.mean(without[rows])
            yield Finding.of("add_an_option", OUT_OF_SCOPE, before=before, after=before - fall)


def on_training(
    comparison: Comparison, learners: Collection[str], live: Collection[str]
) -> Iterator[Finding]:
    """The models in `live` are cascades, which are neither trained nor untrained."""
    if len(single := [name for name in comparison.models if name not in live]) < 2:
        return
    best, *others = single
    pairs = [comparison.pair(best, name) for name in others if name not in learners]
    if best in learners and pairs and all(p.adjusted_p_value <= FINDING_LEVEL for p in pairs):
        yield Finding.of("train", best=best, lead=pairs[0].difference, second=pairs[0].second)


def _recalibrate(card: Scorecard) -> Iterator[Finding]:
    has_outside = isinstance(card.traffic_ece, Measure)
    before, after = (each.traffic_ece if has_outside else each.ece for each in (card, card.scaled))
    if not isinstance(before, Measure) or not isinstance(after, Measure):
        return
    if before - after > _WORTH_RECALIBRATING:
        shipped, scaled = card.table.answered, card.scaled.table.answered
        errors = [(each.confidence - each.correct) ** 2 for each in (shipped, scaled)]
        fall = contrast(errors[0] - errors[1], shipped.clusters, weights=shipped.weight)
        if fall.difference.value > 0 and fall.p_value <= FINDING_LEVEL:
            traffic = ", with the out-of-scope items," if has_outside else ""
            yield Finding.of("recalibrate", before=before, after=after, traffic=traffic)


def _tune_cuts(card: Scorecard) -> Iterator[Finding]:
    for name in () if card.variants.unavailable("tuned") else card.variants.cuts.questions:
        if name in card.table.labelled.questions:
            part = card.with_subject(max_unanswered=1).question(name)
            before, after = part.macro_f1, part.tuned.macro_f1
            if isinstance(before, Measure) and isinstance(after, Measure) and after > before.high:
                yield Finding.of("tune_cuts", question=name, before=before, after=after)


def _use_likelihoods(table: Decisions) -> Iterator[Finding]:
    unreadable = table.reason.map(lambda reason: kind_of(reason) == "unreadable", False)
    unreadable |= table.dropped.map(lambda parts: "unreadable" in " ".join(parts), False)
    if (
        rate := share(unreadable, table.clusters, weights=table.weight)
    ) and rate.low > _TOO_MANY_UNREADABLE:
        yield Finding.of("likelihoods", unreadable=rate)


def _accepted(table: Decisions) -> tuple[Decisions, Bools]:
    """The answered out-of-scope decisions, and which of them the usual cut lets in."""
    answered = table.answered
    outside = answered[answered.is_out_of_scope]
    inside = answered[
        answered.is_labelled & np.isin(answered.question.codes, outside.question.codes)
    ]
    if not inside:
        return inside, inside.correct
    if inside.weight is None:
        cut = np.quantile(inside.score, 1 - IN_SCOPE_ACCEPTED, method="lower")
    else:
        below = 1 - IN_SCOPE_ACCEPTED
        cut = np.quantile(inside.score, below, method="inverted_cdf", weights=inside.weight)
    return outside, outside.score >= cut
