"""Gives an earlier report the members that it lacks. No other code looks into our own sentences."""

import re

from pytest_decisiongate.core.text import title
from pytest_decisiongate.report.result import About, Advice, RunResult, SummaryRecord, TableRecord

EARLIER_STATUSES = {"too little in common": "inconclusive", "undefined": "inconclusive"}


def add_missing_members(result: RunResult) -> None:
    if result.recorded and not result.new_baselines:
        subjects = {re.split(r", accepting|\. With", line)[0] for line in result.recorded}
        result.new_baselines = [
            About(suite=card.suite, condition=card.condition, model=card.model)
            for card in result.scorecards
            if f"{card.model} on {title(card.suite, card.condition)}" in subjects
        ]
    for summary in result.summaries:
        for table in (each for each in summary.tables if not (each.name or each.subject)):
            table.name, table.subject = _identified(summary.kind, table)
        if summary.kind == "findings" and not summary.advice:
            summary.advice = [_advice(summary, key, result) for key in summary.findings]


def _identified(kind: str, table: TableRecord) -> tuple[str, str]:
    """Only the tables that the page draws need a name."""
    match kind, table.columns:
        case "cardinality", [_, first, *_]:
            name = "by_count" if first == "accuracy" else "by_position"
            return name, table.title.partition(" by ")[0]
        case "composition", [_, "direct", "composed"]:
            return "ways", table.title.rpartition(", asked directly")[0]
        case "comparison", [_, _, unit, _, "frontier"]:
            return "seconds" if unit == "ms each" else "cost", ""
    return "", ""


def _advice(summary: SummaryRecord, key: str, result: RunResult) -> Advice:
    model, _, name = key.rpartition(" ")
    text = summary.findings[key].removeprefix(f"{model}: ")
    own = (each for each in result.summaries if (each.suite, each.model) == (summary.suite, model))
    quotes = [found for each in own for found, said in each.findings.items() if said in text]
    return Advice(model=model or None, name=name, text=text, quotes=quotes)
