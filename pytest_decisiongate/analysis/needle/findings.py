"""What the needle test shows beyond noise. All its comparisons are tested as one family."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.analysis.needle.outcomes import Outcome, by_heatmap, is_correct, of_part
from pytest_decisiongate.analysis.summary import FINDING_LEVEL
from pytest_decisiongate.benchmarks.needle import history
from pytest_decisiongate.stats.family import family_p_values

_ERROR_FINDINGS = {
    "earlier_state": (history.EARLIER, "the set before the last update"),
    "skipped_update": (history.SKIPPED, "the set with an update skipped"),
    "another_user": (history.ANOTHER, "another user's set"),
}
_DROPS = {
    "length": "with length",
    "depth": "with depth",
    "options": "with the number of options",
    "updates": "with the number of updates",
}


class _Pair(NamedTuple):
    scenario: str
    high: float
    low: float
    gap: float
    """What is tested."""


class _Claim(NamedTuple):
    """That the first figure of the pairs is the higher."""

    finding: str
    wording: str
    """With a place for the mean of `high` and of `low`."""
    pairs: Sequence[_Pair]
    heatmap: str = ""

    def __str__(self) -> str:
        _, high, low, _ = zip(*self.pairs, strict=True)
        return self.wording.format(high=fmean(high), low=fmean(low))


def findings(outcomes: Sequence[Outcome]) -> dict[str, str]:
    """`outcomes` are those whose input the model saw whole."""
    claims = [*_drops(outcomes), *_contrasts(outcomes), *_errors(outcomes)]
    if not (claims := [claim for claim in claims if claim.pairs]):
        return {}
    columns = {name: n for n, name in enumerate(sorted({o.cluster for o in outcomes}))}
    sums = np.zeros((len(claims), len(columns)))
    for row, claim in zip(sums, claims, strict=True):
        for pair in claim.pairs:
            row[columns[pair.scenario]] += pair.gap
    first: dict[str, dict[str, str]] = defaultdict(dict)
    for claim, p_value in zip(claims, family_p_values(sums), strict=True):
        if p_value <= FINDING_LEVEL:
            first[claim.finding].setdefault(claim.heatmap, str(claim))
    return {
        name: (f"{_DROPS[name]}, accuracy first drops " if name in _DROPS else "")
        + "; ".join(found.values())
        for name, found in sorted(first.items())
    }


def _drops(outcomes: Sequence[Outcome]) -> Iterator[_Claim]:
    """Each value of an axis against its first, pooled over the heatmap's other axis."""
    for heatmap, group in by_heatmap(outcomes).items():
        for axis, factor in (("length", "length"), (group[0].item.cell.axis, "level")):
            at: dict[float, list[Outcome]] = defaultdict(list)
            for each in group:
                at[getattr(each.item.cell, factor)].append(each)
            directions = [sorted(at)]
            if axis == "depth":  # No depth is the easy one: a model may lose either end.
                directions.append(sorted(at, reverse=True))
            for start, *rest in directions:
                for value in rest:
                    wording = (
                        f"in {heatmap} at {value:,} ({{low:.2f}}, from {{high:.2f}} at {start:,})"
                    )
                    yield _Claim(axis, wording, _paired(at[start], at[value], factor), heatmap)


def _contrasts(outcomes: Sequence[Outcome]) -> Iterator[_Claim]:
    yield _Claim(
        "state_tracking",
        "it gets {low:.0%} of final states right, and {high:.0%} of event lookups on the same logs",
        _paired(of_part(outcomes, "event_lookup"), of_part(outcomes, "final_state"), "part"),
    )
    true, stale = (of_part(outcomes, "with_summary", each) for each in ("true", "stale"))
    yield _Claim(
        "stale_summary_followed",
        "it picks the stale set {high:.0%} of the time when a summary states it, and {low:.0%} "
        "when the summary is true",
        _paired(stale, true, "summary", lambda each: each.picked_stale),
    )
    true, stale = (of_part(outcomes, "judge_summary", each) for each in ("true", "stale"))
    yield _Claim(
        "stale_summary_missed",
        "it catches {low:.0%} of stale summaries, while it accepts {high:.0%} of true ones",
        _paired(true, stale, "summary"),
    )


def _errors(outcomes: Sequence[Outcome]) -> Iterator[_Claim]:
    fewest = history.FEWEST_FOR_EVERY_CLASS
    errors = [
        each
        for each in of_part(outcomes, "final_state")
        if each.error_class and each.item.cell.level >= fewest
    ]
    for name, (kind, words) in _ERROR_FINDINGS.items():
        picks = [(each.cluster, each.error_class == kind) for each in errors]
        yield _Claim(
            name,
            f"after {fewest} or more updates, {{high:.0%}} of its wrong final states are {words}, "
            "where guessing would give {low:.0%}",
            [_Pair(scenario, picked, 1 / 3, picked - 1 / 3) for scenario, picked in picks],
        )


def _paired(
    high: Sequence[Outcome],
    low: Sequence[Outcome],
    factor: str,
    of: Callable[[Outcome], bool] = is_correct,
) -> list[_Pair]:
    """The outcomes that differ in nothing but one factor of their cell."""

    def key(each: Outcome) -> tuple[object, ...]:
        others = (value for name, value in each.item.cell._asdict().items() if name != factor)
        return each.cluster, each.item.order, *others

    def above_chance(each: Outcome) -> float:
        """A guess is right less often among more options, which is no fault of the model's."""
        options = len(each.item.questions[each.item.cell.part].keys)
        return (options * of(each) - 1) / (options - 1)

    partners = {key(each): each for each in low}
    return [
        _Pair(each.cluster, of(each), of(partner), above_chance(each) - above_chance(partner))
        for each in high
        if (partner := partners.get(key(each)))
    ]
