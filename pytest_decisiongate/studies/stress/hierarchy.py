"""Two stages against the flat question.

A decision is right in two stages if its group is right, and so is its option within the right
group. After a wrong group no second stage could be right, so that stage need not be asked.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.data.stress.hierarchy import GROUP, WITHIN
from pytest_decisiongate.scoring.decisions import Amount, Decisions
from pytest_decisiongate.scoring.figures import Finding, share
from pytest_decisiongate.scoring.measures import right_in_two_stages
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.stats.resampling import Floats
from pytest_decisiongate.studies.summary import FINDING_LEVEL, Cell, Summary, Table, difference

_COLUMNS = ("asked as", "accuracy", "tokens each", "ms each", "$ a million")
_UNITS: dict[Amount, float] = {"input_tokens": 1, "seconds": 1e3, "cost": 1e6}


def summary(kind: str, cards: Mapping[str, Scorecard]) -> Summary | None:
    if not {BASE, GROUP, WITHIN} <= cards.keys():
        return None
    # Under --dg-limit, the samples of the conditions need not be the same.
    first, flat = cards[GROUP].table.joined(cards[BASE].table)
    if not first:
        return None
    second, _ = cards[WITHIN].table.joined(first)
    both = right_in_two_stages(first, second)
    lines = [
        ("flat", flat.correct, [flat]),
        ("two stages", both, [first, second]),
        ("  group", first.correct, [first]),
        ("  within it", second.correct, [second]),
    ]
    rows = [
        [name, share(right, of[0].clusters, weights=of[0].weight), *_usage(of, first)]
        for name, right, of in lines
    ]
    gain, p_value = difference(both, flat.correct, first.clusters, first.weight)
    subject = "the group first"
    table = Table(f"{subject}, against all options at once", _COLUMNS, rows, subject=subject)
    if p_value <= FINDING_LEVEL:
        return Summary(kind, [table], [Finding.of("hierarchy", gain=gain)])
    return Summary(kind, [table], notes=[Finding.of("hierarchy_within_noise", gain=gain)])


def _usage(stages: Sequence[Decisions], whole: Decisions) -> Iterator[Cell]:
    """For each decision of the `whole`, of which a second stage may have only some."""

    def total(table: Decisions, values: Floats) -> float:
        return float(np.nansum(values if table.weight is None else values * table.weight))

    for amount, unit in _UNITS.items():
        if any(each.total(amount) is None for each in stages):
            yield None
        else:
            spent = sum(total(each, each.shares(amount)) for each in stages)
            yield unit * spent / total(whole, np.ones(len(whole)))
