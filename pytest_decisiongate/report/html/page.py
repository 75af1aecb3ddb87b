"""Puts the page together."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pytest_decisiongate.core.text import counted, dollars, shown_cut, title
from pytest_decisiongate.report.html import needle, plots, wording
from pytest_decisiongate.report.html.conditions import Condition, moved, questions_that_fit
from pytest_decisiongate.report.html.decisions import decision_table
from pytest_decisiongate.report.html.plots import Bars, Pen
from pytest_decisiongate.report.html.summaries import Kind, filled_places, shade
from pytest_decisiongate.report.result import (
    About,
    ChangeRecord,
    RunResult,
    ScorecardRecord,
    SummaryRecord,
)
from pytest_decisiongate.report.run_verdict import RunVerdict, is_alone, missed_rows, verdict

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
    style, script = _asset("page.css"), _asset("page.js")
    return (_environment().get_template("page.html")).render(
        result=result,
        pens=pens,
        verdict=verdict(result),
        is_alone=is_alone(result),
        findings=_findings(result.summaries),
        deployable=_deployable(result.scorecards),
        suites=[_suite(name, result, pens) for name in _by(result.scorecards, "suite")],
        table=decision_table(result),
        capitalised=partial(wording.capitalised, names=names),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
    )


def overview_page(overall: RunVerdict, projects: Sequence[tuple[str, str, RunVerdict]]) -> str:
    """That of a run on several projects, each with its name, its folder and its verdict."""
    template = _environment().get_template("overview.html")
    return template.render(verdict=overall, projects=projects, style=_asset("page.css"))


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


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(str(__package__)),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    numbers = wording.number, wording.percent, wording.signed, wording.duration, dollars, shown_cut
    others = counted, wording.measure_name, filled_places, shade, needle.legend, needle.across
    environment.filters |= {each.__name__: each for each in (*numbers, *others, missed_rows)}
    environment.tests |= {"moved": moved, "bars": lambda figure: isinstance(figure, Bars)}
    environment.globals |= {"frame": plots, "place": title, "label": wording.label}
    return environment


def _finalize(value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return wording.visible(value) if is_text else value


def _asset(name: str) -> Markup:
    return Markup(files(str(__package__)).joinpath(name).read_text(encoding="utf-8"))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
