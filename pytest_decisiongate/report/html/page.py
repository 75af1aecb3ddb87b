"""Puts the page together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from pytest_decisiongate.report.html import wording
from pytest_decisiongate.report.html.conditions import Condition, moved, questions_that_fit
from pytest_decisiongate.report.html.decisions import COLUMNS, KINDS, decision_table
from pytest_decisiongate.report.html.environment import rendered
from pytest_decisiongate.report.html.plots import Pen
from pytest_decisiongate.report.html.summaries import Kind
from pytest_decisiongate.report.result import (
    About,
    ChangeRecord,
    RunResult,
    ScorecardRecord,
    SummaryRecord,
)
from pytest_decisiongate.report.run_verdict import RunVerdict, is_alone, verdict

_FIRST = {"comparison": 0, "findings": 1}
_CHOICES = ("choice", "cascade")


class Suite(NamedTuple):
    name: str
    conditions: list[Condition]
    """Base first."""
    in_full: list[Condition]
    """Those that no summary stands for."""
    kinds: list[Kind]
    changes: list[ChangeRecord]

    @property
    def moved(self) -> list[ChangeRecord]:
        """The checks against a baseline that have something to show, the failed ones first."""
        found = [
            c for c in self.changes if c.notes or c.other_regressions or any(map(moved, c.measures))
        ]
        return sorted(found, key=lambda c: (c.status == "passed", c.condition != "base"))


def page(result: RunResult) -> str:
    owners: list[About | SummaryRecord] = [*result.scorecards, *result.changes, *result.summaries]
    models = sorted({each.model for each in owners if each.model is not None})
    pens = {model: Pen.numbered(n) for n, model in enumerate(models)}
    names = {*models, *(name for card in result.scorecards for name in card.questions)}
    return rendered(
        "page.html",
        result=result,
        pens=pens,
        verdict=verdict(result),
        is_alone=is_alone(result),
        findings=_findings(result.summaries),
        deployable=_deployable(result.scorecards),
        suites=[_suite(name, result, pens) for name in _by(result.scorecards, "suite")],
        table=decision_table(result),
        columns=COLUMNS,
        kinds=KINDS,
        capitalised=partial(wording.capitalised, names=names),
    )


def overview_page(overall: RunVerdict, projects: Sequence[tuple[str, str, RunVerdict]]) -> str:
    """That of a run on several projects, each with its name, its folder and its verdict."""
    return rendered("overview.html", verdict=overall, projects=projects)


def _deployable(scorecards: Sequence[ScorecardRecord]) -> list[ScorecardRecord]:
    """Those of the base condition. Those whose thresholds accept the most come first."""
    plain = [card for card in scorecards if card.condition == "base"]
    return sorted(plain, key=lambda card: -max(t.coverage or 0 for t in card.thresholds))


def _findings(summaries: Sequence[SummaryRecord]) -> list[tuple[str, str | None, str]]:
    """The choice of a model, then advice, then each finding that no advice quotes."""
    quoted = {(s.suite, a.model, name) for s in summaries for a in s.advice for name in a.quotes}
    found = []
    for each in sorted(summaries, key=lambda each: _FIRST.get(each.kind, len(_FIRST))):
        names = [] if each.advice else sorted(each.findings, key=lambda n: n not in _CHOICES)
        about = each.suite, each.model
        found += [(each.suite, advice.model, advice.text) for advice in each.advice]
        found += [(*about, each.findings[name]) for name in names if (*about, name) not in quoted]
    return list(dict.fromkeys(found))


def _suite(name: str, result: RunResult, pens: Mapping[str, Pen]) -> Suite:
    cards, summaries, changes = (
        _by(each, "suite")[name] for each in (result.scorecards, result.summaries, result.changes)
    )
    whole = _by((each for each in changes if not each.part), "condition")
    drawn = questions_that_fit(result.scorecards)
    conditions = [
        Condition(same, {each.model: each for each in whole[condition]}, pens, drawn)
        for condition, same in _by(cards, "condition").items()
    ]
    conditions.sort(key=lambda each: each.name != "base")
    by_kind = _by((each for each in summaries if each.kind != "findings"), "kind")
    in_full = [each for each in conditions if each.cards[0].kind not in by_kind]
    kinds = [Kind(kind, records, pens) for kind, records in by_kind.items()]
    kinds.sort(key=lambda each: each.name != "comparison")
    return Suite(name, conditions, in_full, kinds, changes)


def _by(records: Iterable[Any], member: str) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for record in records:
        groups[getattr(record, member)].append(record)
    return groups
