"""A comparison as tables, and the decision that follows from them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from math import comb

from pytest_decisiongate.scoring.figures import Finding, Measure
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.studies.comparison.cascade import Cascade, Unit, unit_of
from pytest_decisiongate.studies.comparison.choice import Chooser
from pytest_decisiongate.studies.comparison.models import LEVEL, Candidate, Comparison
from pytest_decisiongate.studies.comparison.pair import Pair
from pytest_decisiongate.studies.costs import DecisionCosts, by_total_cost
from pytest_decisiongate.studies.summary import Cell, Summary, Table

_UNITS = {"cost": ("$/million", 1e6), "seconds": ("ms each", 1e3)}
_FEWEST_TASKS = 3
# Past this many models, the tables hold each against the most accurate only.
_MOST_FOR_ALL_PAIRS = 4
_MOST_TIES_TOLD_APART = 2


def summary(
    comparison: Comparison,
    settings: Settings,
    live: Collection[str] = (),
    costs: Mapping[str, DecisionCosts] | None = None,
) -> Summary:
    """`live` names the models that are cascades. With `costs`, the choice is made on those."""
    names, best = comparison.models, comparison.models[0]
    pairs = _pairs(comparison, names)
    tables = list(_of_pairs(pairs, "all decisions, where unanswered is wrong"))
    if comparison.answered_by_all.any() and not comparison.answered_by_all.all():
        tables += _of_pairs(
            _pairs(comparison.valid, names), "the decisions that every model answered"
        )
    of_best = pairs[: len(names) - 1]
    findings = [
        Finding.of("lead", f"lead over {p.second}", first=best, second=p.second, gap=p.difference)
        for p in of_best
        if p.adjusted_p_value <= LEVEL
    ]
    notes = list(_ties(comparison, [p.second for p in of_best if p.adjusted_p_value > LEVEL]))
    test = "mcnemar" if pairs[0].counts_alike else "swap_test"
    notes.append(Finding.of(test, pairs=comb(len(names), 2)))
    notes += [Finding.of("counts_unweighted")] * (comparison.tables[best].weight is not None)

    if costs and (left_out := [name for name in names if name not in costs]):
        notes.append(Finding.of("cost_left_out", models=", ".join(left_out)))
    if costs and len(costs) > 1:
        ranking, choice, on_prices = by_total_cost(comparison, costs)
        return Summary("comparison", [ranking, *tables], [choice, *findings], notes + on_prices)
    if unit := unit_of(comparison.tables.values()):
        found = comparison.candidates(unit, live)
        tables += [_of_costs(found, unit), *_of_cascades(comparison, found)]
        findings.append(Chooser(comparison, found, unit, settings).finding())
        notes += [Finding.of("cost_is_time")] if unit == "seconds" else []
    else:
        unpriced = [name for name, t in comparison.tables.items() if t.total("cost") is None]
        silent = [n for n in unpriced if comparison.tables[n].total("input_tokens") is None]
        kind = "tokens_unknown" if silent else "cost_unknown"
        notes.append(Finding.of(kind, models=", ".join(silent or unpriced) or "any"))
    return Summary("comparison", tables, findings, notes)


def _pairs(comparison: Comparison, names: Sequence[str]) -> list[Pair]:
    every = list(combinations(names, 2))
    shown = every if len(names) <= _MOST_FOR_ALL_PAIRS else every[: len(names) - 1]
    return [comparison.pair(*each) for each in shown]


def _of_pairs(pairs: Sequence[Pair], title: str) -> Iterator[Table]:
    yield Table(
        f"accuracy on {title} ({pairs[0].decisions:,})",
        ("A against B", "A - B", "right", "A alone", "B alone", "p"),
        [
            (
                f"{p.first} / {p.second}",
                p.difference,
                f"{p.both_right + p.first_only:,} / {p.both_right + p.second_only:,}",
                p.first_only,
                p.second_only,
                p.adjusted_p_value,
            )
            for p in pairs
        ],
    )
    if sum(pairs[0].leads) >= _FEWEST_TASKS:
        rows = [(f"{p.first} / {p.second}", *p.leads) for p in pairs]
        yield Table("questions led on those", ("A against B", "by A", "by B", "tied"), rows)


def _ties(comparison: Comparison, others: list[str]) -> Iterator[Finding]:
    best = comparison.models[0]
    losses = {name: comparison.pair(name, best).worst_loss for name in others}
    if len(others) > _MOST_TIES_TOLD_APART:
        yield Finding.of("ties", best=best, others=", ".join(others), loss=max(losses.values()))
    else:
        yield from (Finding.of("tie", best=best, other=n, loss=loss) for n, loss in losses.items())


def _frontier(by_cost: Sequence[Candidate]) -> dict[str, Candidate]:
    """Those that nothing as cheap is as accurate as."""
    kept: dict[str, Candidate] = {}
    for each in by_cost:
        if all(each.accuracy > cheaper.accuracy for cheaper in kept.values()):
            kept[each.name] = each
    return kept


def _of_costs(found: Sequence[Candidate], unit: Unit) -> Table:
    (heading, scale), kept = _UNITS[unit], _frontier(found)
    rows: list[Sequence[Cell]] = [
        (name, accuracy, scale * cost, worst_loss, "yes" if name in kept else "no")
        for name, accuracy, cost, worst_loss, _, cascade in found
        if name in kept or cascade is None
    ]
    title = "cost, and the most accuracy that each could lose against the best"
    columns = "model", "accuracy", heading, "worst loss", "frontier"
    return Table(title, columns, rows, name=unit)


def _of_cascades(comparison: Comparison, found: Sequence[Candidate]) -> Iterator[Table]:
    rows: list[Sequence[Cell]] = []
    for cheapest in (c.cascade for c in _frontier(found).values() if c.cascade is not None):
        names = cheapest.first, cheapest.second
        variants = {cheapest.name: cheapest}
        variants["  most accurate"] = comparison.cascade(*names, goal="accurate", per="request")
        if cheapest.has_several_questions:
            variants["  per decision, at best"] = comparison.cascade(*names)
        rows += [(name, *_cascade_cells(each)) for name, each in variants.items()]
    if rows:
        columns = ("cascade", "gain", "threshold", "escalated", "cost")
        yield Table("cascades, held out; cost as a share of the second stage's", columns, rows)


def _cascade_cells(cascade: Cascade) -> Iterator[Cell]:
    yield cascade.gain
    yield f"{cascade.threshold:.12g}" if cascade.threshold <= 1 else "all"
    yield cascade.escalated
    yield cascade.cost_fraction if isinstance(cascade.cost_fraction, Measure) else None
