"""The regression gate: is this run worse than its baseline, beyond chance and by a margin?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.analysis.baseline import Baseline
from pytest_decisiongate.analysis.decisions import Decision, numbered
from pytest_decisiongate.analysis.pairing import Pair, Pairing
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.core.memory import no_collection
from pytest_decisiongate.run.settings import Settings
from pytest_decisiongate.stats import paired
from pytest_decisiongate.stats.measures import PROBABILITY_FLOOR
from pytest_decisiongate.stats.paired import PairedLoss
from pytest_decisiongate.stats.resampling import MOST_UNITS, Floats, Ints, units_of

# Past this many questions only the pooled measures are tested, to bound the memory.
_MOST_QUESTIONS = 32


class Status(Enum):
    PASSED = "passed"
    REGRESSED = "regressed"
    INCONCLUSIVE = "inconclusive"
    UNPAIRED = "too little in common"
    UNDEFINED = "undefined"


class Change(NamedTuple):
    """One measure before and after, on the paired decisions."""

    measure: str
    question: str | None
    before: float
    after: float
    low: float
    """With `high`, the 95% interval of after - before."""
    high: float
    p_value: float
    regressed: bool


@dataclass(frozen=True)
class Verdict:
    status: Status
    pairing: Pairing
    changes: Sequence[Change] = ()
    unchanged: bool = False
    """Whether every answer is the baseline's."""
    undetected: float | None = None
    """The largest loss of accuracy that the data cannot rule out."""
    items_needed: int | None = None
    log_loss_floor: float = PROBABILITY_FLOOR
    lost: Sequence[Decision] = ()
    """The decisions that were right and no longer are, the most confident first."""
    gained: int = 0
    sample: tuple[int, int] | None = None
    """The items scored and those of the whole condition, if the run was limited."""


@no_collection()
def judge(before: Baseline, scorecard: Scorecard, settings: Settings) -> Verdict:
    after = Baseline.of(scorecard)
    sampled = scorecard._subject.sampled_from is not None
    pairing = Pairing.of(before, after, scorecard._decisions, sampled=sampled)
    pairs = [pair for pair in pairing.pairs if pair.after.gold is not None]
    if not pairs or pairing.shared < settings.min_shared:
        return Verdict(Status.UNPAIRED, pairing)
    answered = list(filter(_answered_in_both, pairs))
    if not answered or any(p.before.brier is not None and p.after.brier is None for p in answered):
        return Verdict(Status.UNDEFINED, pairing)

    # A rounded 0 means "under half a step". Both runs get that floor, or a model that merely
    # starts to round would seem to regress.
    floor = max(PROBABILITY_FLOOR, before.step / 2, after.step / 2)
    changes = _changes(pairing.pairs, floor, settings)
    clusters = numbered([pair.decision.item.cluster for pair in pairs])
    was_right, is_right = (_column(pairs, run, "correct").astype(bool) for run in (0, 1))
    undetected = paired.accuracy_loss_bound(was_right, is_right, clusters)
    # A sample that is unchanged says nothing of the items outside it.
    unchanged = not sampled and not any(pair.changed for pair in pairing.pairs)

    status, items_needed = Status.PASSED, None
    if any(change.regressed for change in changes):
        status = Status.REGRESSED
    elif not unchanged and undetected > settings.max_undetected:
        status = Status.INCONCLUSIVE
        scale = paired.data_needed(was_right, is_right, clusters, limit=settings.max_undetected)
        items_needed = math.ceil(scale * len({pair.after.id for pair in pairs}))
    lost = [pair.decision for pair in pairs if pair.before.correct and not pair.after.correct]
    lost.sort(key=lambda decision: -(decision.confidence or 0))
    gained = int((is_right & ~was_right).sum())
    whole = scorecard._subject.sampled_from
    sample = (len({each.id for each in after.decisions}), whole) if whole else None
    return Verdict(
        status, pairing, changes, unchanged, undetected, items_needed, floor, lost, gained, sample
    )


def _changes(pairs: Sequence[Pair], floor: float, settings: Settings) -> list[Change]:
    """The pooled measures, and each question's, since pooling can hide one question's fall."""
    clusters = sorted({pair.decision.item.cluster for pair in pairs})
    units = dict(zip(clusters, units_of(len(clusters)).tolist(), strict=True))
    names = sorted({pair.after.question for pair in pairs})
    losses: dict[tuple[str, str | None], PairedLoss] = {}
    for question in [None, *(names if 1 < len(names) <= _MOST_QUESTIONS else [])]:
        asked = [pair for pair in pairs if question in (None, pair.after.question)]
        for measure, loss in _losses(asked, units, floor):
            losses[measure, question] = loss

    changes = []
    for (measure, question), rise in zip(losses, paired.rises(list(losses.values())), strict=True):
        before, after, low, high, p_value = rise
        beyond_margin = after - before > getattr(settings.margins, measure) + 1e-12
        regressed = beyond_margin and p_value <= settings.false_alarm_rate
        if measure == "accuracy":
            before, after, low, high = 1 - before, 1 - after, -high, -low
        changes.append(Change(measure, question, before, after, low, high, p_value, regressed))
    return changes


def _losses(
    pairs: Sequence[Pair], units: Mapping[str, int], floor: float
) -> Iterator[tuple[str, PairedLoss]]:
    def both(rows: Sequence[Pair], member: str) -> list[Floats]:
        return [_column(rows, run, member) for run in (0, 1)]

    def clusters(rows: Sequence[Pair]) -> tuple[Ints, int]:
        of_rows = np.array([units[pair.decision.item.cluster] for pair in rows])
        return of_rows, min(len(units), MOST_UNITS)

    def wrong(rows: Sequence[Pair]) -> PairedLoss:
        return PairedLoss.mean([1 - correct for correct in both(rows, "correct")], *clusters(rows))

    if scored := [pair for pair in pairs if pair.after.gold is not None]:
        yield "accuracy", wrong(scored)
    missing = [np.isnan(each).astype(np.float64) for each in both(pairs, "confidence")]
    yield "unanswered", PairedLoss.mean(missing, *clusters(pairs))

    if answered := list(filter(_answered_in_both, scored)):
        confidence, correct = both(answered, "confidence"), both(answered, "correct")
        yield "ece", PairedLoss.ece(confidence, correct, *clusters(answered))
    if whole := [pair for pair in answered if pair.before.brier is not None]:
        yield "brier", PairedLoss.mean(both(whole, "brier"), *clusters(whole))
        log_losses = [np.minimum(each, -math.log(floor)) for each in both(whole, "log_loss")]
        yield "log_loss", PairedLoss.mean(log_losses, *clusters(whole))
    if held := [pair for pair in pairs if None not in (pair.before.flipped, pair.after.flipped)]:
        yield "flips", PairedLoss.mean(both(held, "flipped"), *clusters(held))

    outside = [pair for pair in pairs if pair.after.gold is None and _answered_in_both(pair)]
    questions = {pair.after.question for pair in outside}
    if offered := [pair for pair in outside if pair.decision.can_reject]:
        yield "false_acceptance", wrong(offered)
    elif inside := [pair for pair in answered if pair.after.question in questions]:
        rows = [*inside, *outside]
        is_outside = np.arange(len(rows)) >= len(inside)
        # A logged pick may be the out-of-scope label, which no cut accepts.
        runs = zip(both(rows, "confidence"), both(rows, "correct"), strict=True)
        scores = [np.where(is_outside & (correct > 0), -1, each) for each, correct in runs]
        yield "false_acceptance", PairedLoss.false_acceptance(scores, is_outside, *clusters(rows))


def _answered_in_both(pair: Pair) -> bool:
    return pair.before.confidence is not None and pair.after.confidence is not None


def _column(pairs: Sequence[Pair], run: int, member: str) -> Floats:
    """One member of each outcome, before (0) or after (1). None becomes NaN."""
    return np.array([getattr(pair[run], member) for pair in pairs], dtype=np.float64)
