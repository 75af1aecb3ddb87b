"""What decisions cost under the policy that a suite declares: for one model, and between models."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.scoring.figures import Finding, Measure
from pytest_decisiongate.scoring.policies import declared_fits
from pytest_decisiongate.scoring.question_fit import QuestionFit
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats.contrast import contrast
from pytest_decisiongate.stats.measures import mean_cost
from pytest_decisiongate.stats.resampling import Floats, codes
from pytest_decisiongate.studies.comparison.models import LEVEL, Comparison
from pytest_decisiongate.studies.summary import Cell, Summary, Table

_COLUMNS = {
    "policy": "the policy",
    "one_threshold": "one threshold",
    "automate_all": "automating everything",
    "review_all": "reviewing everything",
}


class DecisionCosts(NamedTuple):
    """What each of one model's decisions costs, under a policy that was fitted on other rows."""

    keys: list[tuple[str, str]]
    values: Floats
    worst: float

    @classmethod
    def of(cls, fits: Sequence[QuestionFit]) -> "DecisionCosts":
        priced = [(each, each.terms.costs) for each in fits if each.terms.costs]
        keys = [key for each, _ in priced for key in each.shipped.keys]
        values = np.concatenate([each.held_out_costs for each, _ in priced])
        return cls(keys, values, max(costs.worst for _, costs in priced))


def priced_fits(card: Scorecard, settings: Settings) -> list[QuestionFit]:
    """Those of the questions that the suite gives costs for."""
    fits = (
        declared_fits(card.with_subject(max_unanswered=1), settings) if card.subject.terms else {}
    )
    return [each for each in fits.values() if isinstance(each, QuestionFit) and each.terms.costs]


def summary(priced: Sequence[QuestionFit]) -> Summary:
    tables = [
        Table(
            f"the cost of a decision on {excerpt(each.question, 30)}, on held-out rows",
            ("", "cost"),
            [(way, each.costs[name]) for name, way in _COLUMNS.items()],
            name="costs",
        )
        for each in priced
    ]
    findings = [
        Finding.of("cost", f"cost of {each.question}", question=each.question, **each.costs)
        for each in priced
    ]
    risk = priced[0].plain_limits.risk
    return Summary("costs", tables, findings, [Finding.of("plain_threshold", risk=risk)])


def by_total_cost(
    comparison: Comparison, costs: Mapping[str, DecisionCosts]
) -> tuple[Table, Finding, list[Finding]]:
    """The models from the cheapest to the dearest, the choice that follows, and notes."""
    rows = comparison.whole[min(costs)]
    is_priced = np.all([rows.places_in(each.keys) >= 0 for each in costs.values()], axis=0)
    rows = rows[is_priced]
    clusters, worst = codes(rows.clusters), max(each.worst for each in costs.values())
    totals: dict[str, Floats] = {}
    prices: dict[str, float | None] = {}
    for name, each in costs.items():
        table = comparison.whole[name][is_priced]
        paid = np.nan_to_num(table.shares("cost"))
        prices[name] = None if table.total("cost") is None else rows.mean(paid)
        totals[name] = each.values[rows.places_in(each.keys)] + paid * (prices[name] is not None)
    means = {
        name: Measure(*mean_cost(each, clusters, worst=worst, weights=rows.weight))
        for name, each in totals.items()
    }
    best, *others = sorted(means, key=lambda name: (means[name], name))
    gaps = {
        name: contrast(totals[name] - totals[best], clusters, largest=worst, weights=rows.weight)
        for name in others
    }
    cells: list[Sequence[Cell]] = [
        (n, means[n], prices[n], Measure(*gaps[n].difference) if n in gaps else None)
        for n in (best, *others)
    ]
    title = "the total cost of a decision: reviews, mistakes and the model's price"
    ranking = Table(title, ("model", "total", "price", "over the least"), cells, name="total_cost")

    # The cheapest was picked for being so, which is as if every pair had been tested.
    level = LEVEL / (len(means) * len(others) / 2)
    rival = next((name for name in others if gaps[name].p_value > level), None)
    kind, rival = ("least_cost", others[0]) if rival is None else ("least_cost_so_far", rival)
    gap = Measure(*gaps[rival].difference)
    choice = Finding.of(kind, "choice", best=best, total=means[best], rival=rival, gap=gap)
    unpriced = ", ".join(name for name, price in prices.items() if price is None)
    return ranking, choice, [Finding.of("price_left_out", models=unpriced)] * bool(unpriced)
