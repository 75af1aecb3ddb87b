"""The regression gate: is this run worse than its baseline, beyond chance and by a margin?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from pytest_decisiongate.data.toml_file import validated
from pytest_decisiongate.scoring.baseline import Baseline
from pytest_decisiongate.scoring.decisions import Decisions, differ
from pytest_decisiongate.scoring.evidence import unanswered_beyond
from pytest_decisiongate.scoring.measures import GATED
from pytest_decisiongate.scoring.pairs import Pairs
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats import paired
from pytest_decisiongate.stats.measures import PROBABILITY_FLOOR
from pytest_decisiongate.stats.resampling import MOST_UNITS, units_of

Status = Literal["passed", "regressed", "inconclusive"]
Doubt = Literal[
    "too_few_items", "too_little_shared", "no_calibration", "too_many_unanswered", "rows_differ"
]

# Past this many questions only the pooled measures are tested, to bound the memory.
_MOST_QUESTIONS = 32


class Change(NamedTuple):
    """One measure before and after, on the decisions that both runs have."""

    measure: str
    question: str | None
    """None for all the questions together."""
    before: float
    after: float
    low: float
    """With `high`, the 95% interval of after - before."""
    high: float
    p_value: float
    regressed: bool


class Differences(NamedTuple):
    """What sets two runs apart besides their answers."""

    shared: float
    """The paired share of the decisions with a gold label, in the run that has more of them."""
    added: int
    removed: int
    relabelled: int
    versions: tuple[list[str], list[str]]
    reworded: list[str]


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
    unchanged : bool
        Whether every answer is the baseline's.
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
    unchanged: bool = False
    undetected: float | None = None
    items_needed: int | None = None
    sample: tuple[int, int] | None = None
    """The items scored and those of the whole condition, if the run was limited."""
    pairs: Pairs | None = field(default=None)

    def __bool__(self) -> bool:
        return self.status == "passed"

    def __repr__(self) -> str:
        from pytest_decisiongate.report.explanations import explained

        return explained(self)

    def turned(self, *, right: bool) -> Decisions:
        """The decisions that were wrong and are now `right`, or the other way."""
        assert self.pairs
        now, before = self.pairs.after.correct, self.pairs.before.correct
        return self.pairs.table[(now != before) & (now == right)]


def compare(
    old: Scorecard,
    new: Scorecard,
    *,
    max_undetected: float = 0.10,
    max_unanswered: float = 0.05,
    min_shared: float = 0.8,
    false_alarm_rate: float = 0.01,
    margins: Mapping[str, float] | None = None,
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
        The share of the decisions that both must have, with the same gold label.
    false_alarm_rate : float
        How often an equally good model may be called a regression.
    margins : dict, optional
        By measure, how much worse it must be, beyond chance, to count.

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
    given |= {"min_shared": min_shared, "false_alarm_rate": false_alarm_rate}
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


def judge(before: Baseline, card: Scorecard, settings: Settings) -> Verdict:
    pairs, differences = _paired(before, card)
    scored = pairs[pairs.table.is_labelled]
    if not scored.table or differences.shared < settings.min_shared:
        return Verdict("inconclusive", differences, settings, "too_little_shared")
    if not pairs.can_judge_calibration:
        return Verdict("inconclusive", differences, settings, "no_calibration")

    table, whole = scored.table, card.subject.sampled_from
    right = scored.before.correct > 0, scored.after.correct > 0, table.clusters
    verdict = Verdict(
        "passed",
        differences,
        settings,
        changes=_changes(pairs, settings),
        # A sample that is unchanged says nothing of the items outside it.
        unchanged=not whole and not pairs.changed,
        undetected=(undetected := paired.accuracy_loss_bound(*right, weights=table.weight)),
        sample=(_items(card.table), whole) if whole else None,
        pairs=pairs,
    )
    if any(change.regressed for change in verdict.changes):
        return replace(verdict, status="regressed")
    if not verdict.unchanged and undetected > settings.max_undetected:
        scale = paired.data_needed(*right, limit=settings.max_undetected, weights=table.weight)
        needed = math.ceil(scale * _items(table))
        return replace(verdict, status="inconclusive", doubt="too_few_items", items_needed=needed)
    return verdict


def _paired(before: Baseline, card: Scorecard) -> tuple[Pairs, Differences]:
    """The decisions that both runs have, with the same gold label or none."""
    after, table, sampled = card.as_baseline(), card.table, bool(card.subject.sampled_from)
    places = table.places_in(before.keys)
    found = np.flatnonzero(places >= 0)
    rows = found[~differ(before.gold[places[found]], after.gold[found])]
    # A sample leaves most of the baseline out on purpose.
    most = max(card.decisions, 0 if sampled else int(before.gold.present.sum()), 1)
    # Where each item has its own wording or option order, a sample has another digest anyway.
    is_comparable = not sampled or len(table.form.distinct()) <= len(table.questions)
    forms = after.header.questions.items() if is_comparable else ()
    differences = Differences(
        shared=int(table.is_labelled[rows].sum()) / most,
        added=len(table) - len(found),
        removed=0 if sampled else len(before.keys) - len(found),
        relabelled=len(found) - len(rows),
        versions=(before.header.versions, after.header.versions),
        reworded=[name for name, form in forms if before.header.questions.get(name, form) != form],
    )
    # A rounded 0 means "under half a step". Both runs get that floor, or a model that merely
    # starts to round would seem to regress.
    floor = max(PROBABILITY_FLOOR, before.header.step / 2, after.header.step / 2)
    shared = table[rows]
    if table.id.dtype != object and len(shared.cluster.distinct()) == len(shared):
        # Without ids, rows that this run answered alike are still in the order that they came in.
        rows = rows[np.lexsort(before.losses.rows(places[rows]))]
        shared = replace(table[rows], cluster=shared.cluster[np.argsort(shared.clusters)])
    runs = before.losses.rows(places[rows]), after.losses.rows(rows)
    count = int(shared.clusters.max(initial=0)) + 1
    units = units_of(count)[shared.clusters]
    return Pairs(shared, *runs, units, min(count, MOST_UNITS), floor), differences


def _changes(pairs: Pairs, settings: Settings) -> list[Change]:
    """The pooled measures, and each question's, since pooling can hide one question's fall."""
    asked: dict[str | None, Pairs] = {None: pairs}
    if 1 < len(pairs.table.questions) <= _MOST_QUESTIONS:
        asked |= {name: pairs[rows] for name, rows in pairs.table.question.groups()}
    losses = {
        (measure, question): loss
        for question, part in asked.items()
        for measure, (_, gate) in GATED.items()
        if (loss := gate.loss(part))
    }
    changes = []
    for (measure, question), rise in zip(losses, paired.rises(list(losses.values())), strict=True):
        before, after, low, high, p_value = rise
        beyond_margin = after - before > settings.margin(measure) + 1e-12
        regressed = beyond_margin and p_value <= settings.false_alarm_rate
        if GATED[measure][0].higher_is_better:
            before, after, low, high = 1 - before, 1 - after, -high, -low
        changes.append(Change(measure, question, before, after, low, high, p_value, regressed))
    return changes


def _items(table: Decisions) -> int:
    return len({id_ for id_, _ in table.keys})
