"""The facts behind each case, its right answers, and the pairs of cases that differ in one fact."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random
from typing import Literal, NamedTuple

Waiver = Literal["granted", "requested", "none"]
_Standing = Literal["within", "over", "missing"]


@dataclass(frozen=True)
class Facts:
    """All that a state is written from. It does not know its family or its perturbation."""

    domain: str
    limit: int
    value: int | None
    waiver: Waiver
    urgency: int
    style: int
    serial: int
    aside: int
    """A number that has no bearing, so that a missing value does not show as a lack of digits."""


class Family(NamedTuple):
    perturbation: str
    variants: tuple[Facts, Facts]


class _Scale(NamedTuple):
    anchors: range
    """For the number that a family holds still: the limit, or the value if the limit moves."""
    widest_gap: int


class _Plan(NamedTuple):
    """Where each variant's value stands, and whether a waiver is granted."""

    first: _Standing
    second: _Standing
    granted: bool = False


_SCALES = {
    "refunds": _Scale(range(14, 91), 10),
    "invoices": _Scale(range(1000, 20001, 50), 400),
    "handoff": _Scale(range(6, 15), 4),
}
DOMAINS = tuple(_SCALES)
URGENCIES = 3
_AT_THE_LIMIT = 0.2
_SERIALS = range(10_000, 100_000)

# One edit in five of the first three kinds leaves the action as it was, so that a model gains
# nothing by changing its answer at every edit.
_ACROSS_THE_LIMIT = [
    *[_Plan("within", "over")] * 8,
    _Plan("over", "over"),
    _Plan("within", "over", granted=True),
]
_PLANS = {
    "policy": _ACROSS_THE_LIMIT,
    "number": _ACROSS_THE_LIMIT,
    "exception": [
        *[_Plan("over", "over")] * 8,
        _Plan("within", "within"),
        _Plan("missing", "missing"),
    ],
    "paraphrase": [
        *[_Plan("within", "within")] * 2,
        _Plan("over", "over", granted=True),
        *[_Plan("over", "over")] * 3,
        *[_Plan("missing", "missing")] * 3,
        _Plan("missing", "missing", granted=True),
    ],
    "missing_fact": [
        *[_Plan("within", "missing"), _Plan("over", "missing")] * 4,
        _Plan("within", "missing", granted=True),
        _Plan("over", "missing", granted=True),
    ],
}


def families(random: Random, per_cell: int, styles: Sequence[int]) -> Iterator[Family]:
    """`per_cell` families for each perturbation in each domain."""
    serials = iter(random.sample(_SERIALS, per_cell * len(_PLANS) * len(DOMAINS)))
    for perturbation, plans in _PLANS.items():
        # The round goes on from one domain to the next, so that a small panel has every plan.
        dealt = cycle(random.sample(plans, len(plans)))
        for domain in DOMAINS:
            for plan in random.sample(list(islice(dealt, per_cell)), per_cell):
                shared = Facts(
                    domain,
                    limit=random.choice(_SCALES[domain].anchors),
                    value=None,
                    waiver="granted" if plan.granted else random.choice(("requested", "none")),
                    urgency=random.randrange(URGENCIES),
                    style=random.choice(styles),
                    serial=next(serials),
                    aside=random.randint(2, 40),
                )
                first, second = random.sample(_pair(random, perturbation, plan, shared, styles), 2)
                yield Family(perturbation, (first, second))


def _pair(
    random: Random, perturbation: str, plan: _Plan, shared: Facts, styles: Sequence[int]
) -> tuple[Facts, Facts]:
    anchor = shared.limit
    gaps = random.sample(range(1, _SCALES[shared.domain].widest_gap + 1), 2)
    if plan.first == "within" and random.random() < _AT_THE_LIMIT:
        gaps[0] = 0
    # How far each variant's value is above its limit.
    excess, other_excess = (
        gap if standing == "over" else -gap
        for gap, standing in zip(gaps, (plan.first, plan.second), strict=True)
    )
    if perturbation == "policy":
        first = replace(shared, value=anchor, limit=anchor - excess)
        return first, replace(first, limit=anchor - other_excess)
    first = replace(shared, value=None if plan.first == "missing" else anchor + excess)
    edited = {
        "number": replace(first, value=anchor + other_excess),
        "exception": replace(first, waiver="granted"),
        "paraphrase": replace(first, style=random.choice([s for s in styles if s != first.style])),
        "missing_fact": replace(first, value=None),
    }
    return first, edited[perturbation]


def references(facts: Facts) -> dict[str, str]:
    """The right answers, from the facts. It reads no text, and does not use the suite's rule."""
    granted = facts.waiver == "granted"
    if facts.value is None:
        limit, action = "unknown", "ask"
    elif facts.value <= facts.limit:
        limit, action = "within", "allow"
    else:
        limit, action = "over", "allow" if granted else "deny"
    return {
        "complete": "false" if facts.value is None else "true",
        "limit": limit,
        "exception": "true" if granted else "false",
        "urgency": ("routine", "soon", "critical")[facts.urgency],
        "action": action,
    }
