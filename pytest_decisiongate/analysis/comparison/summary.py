"""A comparison as tables, and the decision that follows from them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from pytest_decisiongate.analysis.comparison.cascade import Cascade, Unit, unit_of
from pytest_decisiongate.analysis.comparison.choice import LEVEL, Candidate, candidates, frontier
from pytest_decisiongate.analysis.comparison.models import Comparison
from pytest_decisiongate.analysis.comparison.pair import Pair
from pytest_decisiongate.analysis.measure import Measure
from pytest_decisiongate.analysis.summary import Cell, Summary, Table
from pytest_decisiongate.core.text import counted

_UNITS = {"cost": ("$/million", 1e6), "seconds": ("ms each", 1e3)}
_FEWEST_TASKS = 3
# Past this many models, the tables hold each against the most accurate only.
_MOST_FOR_ALL_PAIRS = 4


def summary(comparison: Comparison, margin: float, live: Collection[str] = ()) -> Summary:
    """`margin` is the accuracy that a cheaper choice may lose. `live` names the cascades."""
    views = {"all scheduled decisions, where unanswered is wrong": comparison}
    if comparison._valid not in (None, comparison):
        views["the decisions that every model answered"] = comparison.valid
    tables = [
        table
        for title, view in views.items()
        for table in _of_pairs(_pairs(view, comparison.models), title)
    ]
    pairs = _pairs(comparison, comparison.models)
    of_best = [pair for pair in pairs if pair.first == comparison.models[0]]
    findings = {f"lead over {p.second}": _lead(p) for p in of_best if p.adjusted_p_value <= LEVEL}
    notes = [_no_lead(comparison, pair) for pair in of_best if pair.adjusted_p_value > LEVEL]
    test = "McNemar's exact test" if pairs[0]._is_independent else "a swap test of whole clusters"
    family = counted(len(comparison._adjusted), "pair")
    notes.append(f"p is from {test}, with Holm's correction for {family} of models")

    if unit := unit_of(list(comparison._entrants.values())):
        found = candidates(comparison, unit, live)
        tables += [_of_costs(found, unit), *_of_cascades(comparison, found)]
        findings |= _decision(found, comparison.models[0], margin, unit)
        if unit == "seconds":
            notes.append("cost here is measured time; give each model a price or an hourly_rate")
    else:
        unpriced = [
            name for name, each in comparison._entrants.items() if each.each("cost") is None
        ]
        notes.append(
            f"none is chosen on cost, which is not known for {', '.join(unpriced) or 'any'}. Give "
            "it a price or an hourly_rate, which is 0 if it is free"
        )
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
    if sum(pairs[0]._leads) >= _FEWEST_TASKS:
        rows = [(f"{p.first} / {p.second}", *p._leads) for p in pairs]
        yield Table("questions led on those", ("A against B", "by A", "by B", "tied"), rows)


def _lead(pair: Pair) -> str:
    gap = pair.difference
    return (
        f"{pair.first} is more accurate than {pair.second}, by {gap:.3f} "
        f"[{gap.low:.3f}, {gap.high:.3f}]"
    )


def _no_lead(comparison: Comparison, pair: Pair) -> str:
    other_way = comparison.pair(pair.second, pair.first)
    return (
        f"no significant difference between {pair.first} and {pair.second}, which does not make "
        f"them equal: {pair.second} could be worse by up to {other_way.worst_loss:.3f}"
    )


def _of_costs(found: Sequence[Candidate], unit: Unit) -> Table:
    heading, scale = _UNITS[unit]
    kept = frontier(found)
    rows: list[Sequence[Cell]] = [
        (
            each.name,
            float(each.accuracy),
            scale * each.cost,
            each.worst_loss,
            "yes" if each in kept else "no",
        )
        for each in found
        if each in kept or each.cascade is None
    ]
    title = "cost, and the worst loss against any model, allowing for all that were tried"
    return Table(title, ("model", "accuracy", heading, "worst loss", "frontier"), rows)


def _of_cascades(comparison: Comparison, found: Sequence[Candidate]) -> Iterator[Table]:
    rows: list[Sequence[Cell]] = []
    for cheapest in (each.cascade for each in frontier(found) if each.cascade is not None):
        names = cheapest.first, cheapest.second
        variants = {cheapest._name: cheapest}
        variants["  most accurate"] = comparison.cascade(*names, goal="accurate", per="request")
        if _has_several_questions(cheapest):
            variants["  per decision, at best"] = comparison.cascade(*names)
        rows += [(name, *_cascade_cells(each)) for name, each in variants.items()]
    if rows:
        columns = ("cascade", "gain", "threshold", "escalated", "cost")
        yield Table("cascades, held out; cost as a share of the second stage's", columns, rows)


def _has_several_questions(cascade: Cascade) -> bool:
    rows = cascade._entrants[0].rows
    return len({row.id for row in rows}) < len(rows)


def _cascade_cells(cascade: Cascade) -> Iterator[Cell]:
    yield cascade.gain
    yield f"{cascade.threshold:.12g}" if cascade.threshold <= 1 else "all"
    yield cascade.escalated
    yield cascade.cost_fraction if isinstance(cascade.cost_fraction, Measure) else None


def _decision(found: Sequence[Candidate], best: str, margin: float, unit: Unit) -> dict[str, str]:
    top = next(each for each in found if each.name == best)
    chosen = next((each for each in found if each.worst_loss <= margin), top)
    what = "cost" if unit == "cost" else "time"
    if chosen.worst_loss > margin:
        return {
            "choice": f"no choice is safe yet: {best} leads, but may be up to "
            f"{top.worst_loss:.3f} less accurate than another. More items would settle it"
        }
    if chosen is top:
        cheaper = [each for each in found if each.cost < top.cost]
        if not cheaper:
            return {"choice": f"choose {best}: nothing is more accurate here, or takes less {what}"}
        nearest = min(cheaper, key=lambda each: each.worst_loss)
        return {
            "choice": f"choose {best}: nothing cheaper is shown to be within {margin:g} of its "
            f"accuracy. The nearest is {nearest.name}, at {nearest.cost / top.cost:.0%} of its "
            f"{what} and a loss of up to {nearest.worst_loss:.3f}"
        }
    share = f"{chosen.cost / top.cost:.0%}" if top.cost else "no more than all"
    sentence = (
        f"choose {chosen.name}: it takes {share} of the {what} of {best}, and loses at most "
        f"{chosen.worst_loss:.3f} of accuracy"
    )
    if (cascade := chosen.cascade) is not None:
        whole = " whole requests (per=request)" if _has_several_questions(cascade) else ""
        rule = f"Escalate{whole} below {cascade.threshold:.12g}"
        return {"cascade": f"{sentence}. {rule}, about {cascade.escalated:.0%} of decisions"}
    return {"choice": sentence}
