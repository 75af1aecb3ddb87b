"""The regression gate: is this run worse than its baseline, beyond chance and by a margin?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from pytest_decisiongate.data.toml_file import validated
from pytest_decisiongate.scoring.baseline import Baseline
from pytest_decisiongate.scoring.changes import (
    Change,
    Test,
    label_changes,
    limit_changes,
    measure_changes,
    new_row_changes,
    new_row_label_changes,
)
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.evidence import unanswered_beyond
from pytest_decisiongate.scoring.matching import Differences, Matching
from pytest_decisiongate.scoring.pairs import Pairs
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats import paired

Status = Literal["passed", "regressed", "inconclusive"]
Doubt = Literal[
    "too_few_items", "too_little_shared", "no_calibration", "too_many_unanswered", "rows_differ"
]

# The false-alarm rate is split among the tests that apply. New rows take their share first, the
# baseline, its anchor and its earlier weights divide the rest, and in each the labels take theirs.
_SHARE_OF_NEW_ROWS, _SHARE_OF_LABELS = 0.2, 0.25


class Grounds(NamedTuple):
    """The decisions behind a verdict."""

    pairs: Pairs
    with_anchor: Pairs | None
    new: Decisions
    edited: Decisions


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    """What the gate found. It is true only if it passed, and printing it explains it.

    Attributes
    ----------
    status : {"passed", "regressed", "inconclusive"}
    doubt : str or None
        Why it is inconclusive: "too_few_items", "too_little_shared", "no_calibration",
        "too_many_unanswered", or for scorecards without ids "rows_differ".
    changes : list of Change
        Each tested measure, `before` and `after`, with its `p_value` and whether it `regressed`.
        The labels whose recall fell and the rates of the new rows come last.
    unchanged : bool
        Whether the rows and their answers are the baseline's.
    undetected : float or None
        The largest loss of accuracy that the data cannot rule out.
    items_needed : int or None
        With too few items, about how many would do.
    """

    status: Status
    differences: Differences
    settings: Settings
    doubt: Doubt | None = None
    changes: Sequence[Change] = ()
    same_answers: bool = False
    """To the decisions that both runs have."""
    undetected: float | None = None
    items_needed: int | None = None
    sample: tuple[int, int] | None = None
    """The items scored and those of the whole condition, if the run was limited."""
    grounds: Grounds | None = None

    def __bool__(self) -> bool:
        return self.status == "passed"

    def __repr__(self) -> str:
        from pytest_decisiongate.report.explanations import explained

        return explained(self)

    @property
    def unchanged(self) -> bool:
        return self.same_answers and not self.differences.in_rows


def compare(
    old: Scorecard,
    new: Scorecard,
    *,
    max_undetected: float = 0.10,
    max_unanswered: float = 0.05,
    min_shared: float = 0.8,
    false_alarm_rate: float = 0.01,
    margins: Mapping[str, float] | None = None,
    risk: float = 0.05,
) -> Verdict:
    """Is the new model worse than the old one? This is the test of `baseline.check`.

    Decisions are paired by id. Without ids, both scorecards must have their rows in one order.

    Parameters
    ----------
    old, new : Scorecard
    max_undetected : float
        A pass must rule out a loss of accuracy of this size.
    max_unanswered : float
        The share of either model's decisions that may have no valid answer.
    min_shared : float
        The share of the old decisions that the new ones must include, with the same gold label.
    false_alarm_rate : float
        How often an equally good model may be called a regression.
    margins : dict, optional
        By measure, how much worse it must be, beyond chance, to count.
    risk : float
        The new model must keep to it at the threshold that the old one has for this risk.

    Returns
    -------
    Verdict

    Examples
    --------
    >>> from pytest_decisiongate import compare, score
    >>> gold = [0, 1] * 50
    >>> old, new = score(gold, [0.1, 0.9] * 50), score(gold, [0.1, 0.9] * 40 + [0.9, 0.1] * 10)
    >>> compare(old, new).status
    'regressed'
    """
    for name, card in (("old", old), ("new", new)):
        if not isinstance(card, Scorecard):
            raise TypeError(f"`{name}` is a {type(card).__name__}. Pass what score() returns.")
    given = {"max_undetected": max_undetected, "max_unanswered": max_unanswered}
    given |= {"min_shared": min_shared, "false_alarm_rate": false_alarm_rate, "risk": risk}
    settings = validated(Settings, given | {"margins": dict(margins or {})}, "compare()")
    return judge_scorecards(old, new, settings)


def judge_scorecards(old: Scorecard, new: Scorecard, settings: Settings) -> Verdict:
    """A stored baseline was checked when it was recorded. Here either side may prove too little."""
    if old.subject.sampled_from and not new.subject.sampled_from:
        new = new.with_subject(sampled_from=old.subject.sampled_from)
    verdict = judge(old.as_baseline(), new, settings)
    # Where one label is common, rows in another order still share most of their gold labels.
    if verdict.differences.relabelled and any(c.table.id.dtype != object for c in (old, new)):
        return Verdict("inconclusive", verdict.differences, settings, "rows_differ")
    if verdict and any(unanswered_beyond(c.table, settings.max_unanswered) for c in (old, new)):
        return replace(verdict, status="inconclusive", doubt="too_many_unanswered")
    return verdict


def judge(before: Baseline, card: Scorecard, settings: Settings, *, among: int = 1) -> Verdict:
    """`among` is the number of gates that share the false-alarm rate."""
    matching = Matching(before, card)
    pairs, differences = matching.pairs(before.outcomes), matching.differences
    scored = pairs[pairs.table.is_labelled]
    if not scored.table or differences.shared < settings.min_shared:
        return Verdict("inconclusive", differences, settings, "too_little_shared")
    if not pairs.can_judge_calibration:
        return Verdict("inconclusive", differences, settings, "no_calibration")

    # The baseline's own answers were held against the anchor when they were recorded.
    has_anchor = pairs.changed and before.is_anchored.any()
    with_anchor = matching.pairs(before.anchor) if has_anchor else None
    grounds = Grounds(
        pairs,
        with_anchor,
        *(card.table[rows] for rows in (matching.is_new, matching.is_edited)),
    )
    table, whole = scored.table, card.subject.sampled_from
    right = scored.before.correct > 0, scored.after.correct > 0, table.clusters
    verdict = Verdict(
        "passed",
        differences,
        settings,
        changes=_changes(matching, grounds, settings, settings.false_alarm_rate / among),
        # A sample that is unchanged says nothing of the items outside it.
        same_answers=not whole and not pairs.changed,
        undetected=(undetected := paired.accuracy_loss_bound(*right, weights=table.weight)),
        sample=(_items(card.table), whole) if whole else None,
        grounds=grounds,
    )
    if any(change.regressed for change in verdict.changes):
        return replace(verdict, status="regressed")
    if not verdict.same_answers and undetected > settings.max_undetected:
        scale = paired.data_needed(*right, limit=settings.max_undetected, weights=table.weight)
        needed = math.ceil(scale * _items(table))
        return replace(verdict, status="inconclusive", doubt="too_few_items", items_needed=needed)
    return verdict


def updated(
    before: Baseline, card: Scorecard, settings: Settings, *, among: int = 1
) -> tuple[Baseline, Verdict]:
    """The baseline that an update records, and the verdict that it accepts."""
    verdict, matching = judge(before, card, settings, among=among), Matching(before, card)
    # Accepting harder rows, or that there are too few, accepts no loss on the rows that stay.
    accepts_a_loss = any(c.regressed and c.test != "new_rows" for c in verdict.changes)
    keep_anchor = bool(verdict.changes) and not (accepts_a_loss or _has_gained(matching, settings))
    recorded = matching.after.carrying(before, matching.places, keep_anchor=keep_anchor)
    # An anchor cannot be converted, so the baseline's definition of confidence lasts as it does.
    if verdict.differences.redefined and not recorded.is_anchored.any():
        recorded = card.as_baseline()
    # Moves too small to store can add up to a failure, which the update must end.
    if not verdict and not judge(recorded, card, settings, among=among):
        return matching.after, verdict
    return recorded, verdict


def items_to_clear_an_equal(card: Scorecard, settings: Settings) -> tuple[int, int] | None:
    """If another model as good would often be inconclusive: the items, and how many would do."""
    if not (table := card.table.labelled):
        return None
    scale = paired.data_to_clear_an_equal(
        table.correct, table.clusters, limit=settings.max_undetected, weights=table.weight
    )
    return (_items(table), math.ceil(scale * _items(table) / 10) * 10) if scale > 1 else None


def _changes(
    matching: Matching, grounds: Grounds, settings: Settings, level: float
) -> list[Change]:
    before, new = matching.before, []
    thresholds = matching.thresholds(before.outcomes, settings)
    if grounds.new:
        theirs, level = _SHARE_OF_NEW_ROWS * level, (1 - _SHARE_OF_NEW_ROWS) * level
        new = new_row_changes(matching, thresholds, settings, (1 - _SHARE_OF_LABELS) * theirs)
        new += new_row_label_changes(matching, _SHARE_OF_LABELS * theirs)
    parts: dict[Test, tuple[Pairs, Mapping[str, float]]] = {"baseline": (grounds.pairs, thresholds)}
    if grounds.with_anchor:
        parts["anchor"] = grounds.with_anchor, matching.thresholds(before.anchor, settings)
    # Otherwise a loss would pass if it came with less weight on the rows that it is in.
    if matching.is_reweighted and grounds.pairs.changed:
        earlier = matching.with_earlier_weights()
        cuts = earlier.thresholds(before.outcomes, settings)
        parts["earlier_weights"] = earlier.pairs(before.outcomes), cuts
    found = [
        change._replace(test=test)
        for test, part in parts.items()
        for change in _paired_changes(*part, settings, level / len(parts))
    ]
    return [*found, *new]


def _paired_changes(
    pairs: Pairs, thresholds: Mapping[str, float], settings: Settings, level: float
) -> list[Change]:
    return [
        *measure_changes(pairs, thresholds, settings, (1 - _SHARE_OF_LABELS) * level),
        *label_changes(pairs, settings, _SHARE_OF_LABELS * level),
        *limit_changes(pairs),
    ]


def _has_gained(matching: Matching, settings: Settings) -> bool:
    """On the anchor: by a measure beyond chance, and not at the price of anything else."""
    pairs = matching.pairs(matching.before.anchor)
    backwards = replace(pairs, before=pairs.after, after=pairs.before)
    gains = measure_changes(backwards, {}, settings, settings.false_alarm_rate)
    pooled = [each for each in gains if each.question is None]
    is_traded = any(-each.worsening > settings.margin(each.measure) for each in pooled)
    if is_traded or not any(each.regressed for each in pooled):
        return False
    # Among many labels and questions some always slip, so only a clear fall counts.
    thresholds = matching.thresholds(matching.before.anchor, settings)
    parts = _paired_changes(pairs, thresholds, settings, settings.false_alarm_rate)
    return not any(each.is_clearly_worse and each.matters(settings) for each in parts)


def _items(table: Decisions) -> int:
    return len({id_ for id_, _ in table.keys})
