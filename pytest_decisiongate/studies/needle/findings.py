"""What the needle test shows beyond noise. All its comparisons are tested as one family."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pytest_decisiongate.benchmarks.needle import history
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.stats.family import family_p_values
from pytest_decisiongate.stats.resampling import Bools, Floats, Ints
from pytest_decisiongate.studies.needle import cells
from pytest_decisiongate.studies.summary import FINDING_LEVEL

_ERRORS = {
    "earlier_state": history.EARLIER,
    "skipped_update": history.SKIPPED,
    "another_user": history.ANOTHER,
}


class _Pairs(NamedTuple):
    """Figures of which the first is claimed to be the higher."""

    scenarios: Ints
    high: Bools
    low: Bools | Floats
    gap: Floats
    """What is tested."""


_Claim = tuple[Finding, _Pairs]


def findings(table: Decisions) -> list[Finding]:
    """`table` has the decisions whose input the model saw whole."""
    claims = [*_drops(table), *_contrasts(table), *_errors(table)]
    if not (claims := [(finding, pairs) for finding, pairs in claims if len(pairs.gap)]):
        return []
    scenarios = np.unique(table.cluster.codes)
    sums = [np.bincount(p.scenarios, p.gap, scenarios[-1] + 1)[scenarios] for _, p in claims]
    shown: dict[str, dict[Any, list[tuple[float, Finding]]]] = defaultdict(dict)
    for (claim, pairs), p_value in zip(claims, family_p_values(np.array(sums)), strict=True):
        if p_value <= FINDING_LEVEL:
            facts = {**claim.facts, "high": pairs.high.mean(), "low": pairs.low.mean()}
            found = shown[claim.name].setdefault(facts.get("heatmap"), [])
            found.append((pairs.gap.mean(), claim._replace(facts=facts)))
    return [
        _in_one(name, [max(each, key=lambda pair: pair[0])[1] for each in found.values()])
        for name, found in sorted(shown.items())
    ]


def _in_one(name: str, found: list[Finding]) -> Finding:
    """An axis is told once, with the largest drop in each heatmap."""
    if found[0].kind == "drop":
        return Finding.of(f"drops_with_{name}", name, places=found)
    return found[0]


def _drops(table: Decisions) -> Iterator[_Claim]:
    """Whether an axis matters at all, over the heatmap's other axis. The frontier says where."""
    for heatmap, group in cells.by_heatmap(table).items():
        for axis in ("length", cells.axis_of(group)):
            at = cells.by_level(group, axis)
            # No depth is the easy one: a model may lose either end.
            for start, *rest in [list(at), *[list(at)[::-1]] * (axis == "depth")]:
                for value in rest:
                    drop = Finding.of("drop", axis, heatmap=heatmap, start=start, value=value)
                    yield drop, _paired(at[start], at[value], axis)


def _contrasts(table: Decisions) -> Iterator[_Claim]:
    lookups, final = (cells.of_part(table, part) for part in ("event_lookup", "final_state"))
    yield Finding.of("state_tracking"), _paired(lookups, final, "part")
    true, stale = (cells.of_part(table, "with_summary", each) for each in ("true", "stale"))
    yield Finding.of("stale_summary_followed"), _paired(stale, true, "summary", cells.picked_lure)
    true, stale = (cells.of_part(table, "judge_summary", each) for each in ("true", "stale"))
    yield Finding.of("stale_summary_missed"), _paired(true, stale, "summary")


def _errors(table: Decisions) -> Iterator[_Claim]:
    errors, fewest = cells.wrong_final_states(table), history.FEWEST_FOR_EVERY_CLASS
    errors = errors[cells.levels(errors, "updates") >= fewest]
    classes = cells.error_classes(errors)
    for name, kind in _ERRORS.items():
        picked, guessing = classes == kind, np.full(len(errors), 1 / 3)
        pairs = _Pairs(errors.cluster.codes, picked, guessing, picked - guessing)
        yield Finding.of(name, updates=fewest), pairs


def _paired(
    high: Decisions,
    low: Decisions,
    factor: str,
    of: Callable[[Decisions], Bools] = lambda table: table.correct,
) -> _Pairs:
    """The decisions that differ in nothing but one factor of their cell."""

    def keys(table: Decisions) -> Iterator[tuple[object, ...]]:
        others = (c.tolist() for name, c in table.segments.items() if name != factor)
        # An id ends in the number of its option order.
        orders = (id_.rpartition("-")[2] for id_, _ in table.keys)
        return zip(table.cluster.tolist(), orders, *others, strict=True)

    def above_chance(table: Decisions) -> Floats:
        """A guess is right less often among more options, which is no fault of the model's."""
        return (table.sizes * of(table) - 1) / (table.sizes - 1)

    partners = {key: row for row, key in enumerate(keys(low))}
    places = np.array([partners.get(key, -1) for key in keys(high)], dtype=np.intp)
    high, low = high[places >= 0], low[places[places >= 0]]
    return _Pairs(high.cluster.codes, of(high), of(low), above_chance(high) - above_chance(low))
