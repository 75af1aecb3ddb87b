"""The gate's verdict on one model against another."""

from collections.abc import Iterator

from pytest_decisiongate.analysis.comparison.models import Comparison
from pytest_decisiongate.run.settings import Settings


def objections(
    comparison: Comparison,
    candidate: str,
    reference: str,
    margin: float,
    settings: Settings,
    *,
    sampled: bool,
) -> Iterator[str]:
    """Why the candidate may not replace the reference. There are none if it may."""
    if comparison._shared_share < settings.min_shared:
        yield f"only {comparison._shared_share:.0%} of the decisions are shared"
    for name in (candidate, reference):
        rows = comparison._entrants[name].rows
        share = sum(row.predicted is None for row in rows) / len(rows)
        if share > settings.max_unanswered + 1e-9:
            yield f"{name} left {share:.0%} unanswered"

    pair = comparison.pair(candidate, reference)
    changed = any((a.predicted, a.confidence) != (b.predicted, b.confidence) for a, b in pair._rows)
    # The tests are two-sided and the gate is not. Two measures share its level, for each candidate.
    level = settings.false_alarm_rate / (len(comparison.models) - 1)
    if pair.p_value <= level and -pair.difference > settings.margins.accuracy:
        yield f"accuracy is worse by {-pair.difference:.3f}"
    elif not pair.not_worse(margin) and (changed or sampled):
        yield f"inconclusive: a loss of {pair.worst_loss:.3f} is possible (margin {margin:g})"
    brier = pair._brier
    if brier and brier.p_value <= level and brier.difference.value > settings.margins.brier:
        yield f"Brier is worse by {brier.difference.value:.3f}"
