"""Each process adds its scorecards to the results, and the controller what follows from all."""

import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from itertools import chain
from pathlib import Path

from pytest_decisiongate.core.text import to_json
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.report.files import write_reports
from pytest_decisiongate.report.findings import sentence
from pytest_decisiongate.report.lines import Record
from pytest_decisiongate.report.records import scorecard_record, summary_record
from pytest_decisiongate.report.results import Results
from pytest_decisiongate.scoring.decision_lines import lines_of
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats.resampling import METHOD, REPLICATES, SEED
from pytest_decisiongate.studies import advice, composition
from pytest_decisiongate.studies.comparison import summary as compared
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.stress import SUMMARIES, stress_summaries
from pytest_decisiongate.studies.summary import Summary

# Summaries are shown in the order of their keys, so that the decision comes last.
_PLACES = {"findings": 1, "comparison": 2}
_PACKAGES = (
    *("pytest-decisiongate", "pytest", "numpy", "scipy", "scikit-learn"),
    *("torch", "transformers", "sentence-transformers", "gliner2", "laya", "decider-ai"),
)


def add_scorecard(
    results: Results,
    card: Scorecard,
    settings: Settings,
    provenance: Record,
    *,
    is_compared: bool,
    for_report: bool,
) -> None:
    suite, condition, model = card.suite, card.condition, card.model
    name = f"{suite}\t{condition}\t{model}"
    results.scorecards[name] = scorecard_record(card, settings, whole=for_report) | provenance
    for summary in filter(None, _summaries_of(card)):
        _add(results, summary, suite, model)
    if condition == BASE:
        _advise(results, suite, model, advice.from_scorecard(card))
    if card.subject.kind in SUMMARIES or (is_compared and condition in (BASE, "oos_option")):
        results.compared[name] = compact = card.compact()
        for other, reference in compact.subject.references.items():
            results.compared.setdefault(f"{suite}\t{other}\t{model}", reference)
    if for_report:
        results.decision_lines[name] = list(map(to_json, lines_of(card)))


def add_summaries(results: Results, settings: Settings) -> None:
    cards: dict[str, dict[str, dict[str, Scorecard]]] = defaultdict(lambda: defaultdict(dict))
    for _, card in sorted(results.compared.items()):
        cards[card.suite][card.model][card.condition] = card
    for suite, by_model in cards.items():
        for model, of_model in by_model.items():
            _add_stress(results, suite, model, of_model)
        base = {
            model: of_model[BASE].table
            for model, of_model in by_model.items()
            if BASE in of_model and f"{suite}\t{BASE}\t{model}" in results.scorecards
        }
        if len(base) > 1 and all(table.labelled for table in base.values()):
            _add_comparison(results, suite, Comparison(base), settings)

    findings: dict[str, dict[str, str]] = defaultdict(dict)
    for name, text in sorted(results.advice.items()):
        suite, model, rule = name.split("\t")
        findings[suite][f"{model} {rule}".strip()] = f"{model}: {text}" if model else text
    for suite, found in findings.items():
        record = summary_record(Summary("findings", []), suite, None) | {"findings": found}
        results.summaries[f"{_PLACES['findings']}\t{suite}"] = record


def write_results(
    folder: Path,
    results: Results,
    settings: Settings,
    gates: Sequence[Record] = (),
    exit_status: int | None = None,
) -> Record:
    document = {
        "scorecards": [each for _, each in sorted(results.scorecards.items())],
        "summaries": [each for _, each in sorted(results.summaries.items())],
        "recorded": sorted(results.recorded, key=lambda line: (not results.recorded[line], line)),
        "changes": [each for _, each in sorted(results.changes.items())],
        "gates": gates,
        "stopped": [{"model": name, "reason": why} for name, why in results.stopped.items()],
        "exit_status": exit_status,
        "report_text": settings.report_text,
        "written": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        **software_record(),
    }
    lines = chain.from_iterable(each for _, each in sorted(results.decision_lines.items()))
    return write_reports(folder, document, lines)


def software_record() -> Record:
    packages = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            packages[name] = version(name)
    resampling = {"seed": SEED, "replicates": REPLICATES, "method": METHOD}
    return {"packages": packages, "resampling": resampling}


def _summaries_of(card: Scorecard) -> Iterator[Summary | None]:
    """Those that only some suites have. Each gives None for a scorecard of another suite."""
    yield composition.summary(card)
    if card.subject.computed_gold:
        from pytest_decisiongate.studies.needle import summary as needle

        yield needle.summary(card)


def _add_stress(results: Results, suite: str, model: str, cards: Mapping[str, Scorecard]) -> None:
    for summary in stress_summaries(cards):
        _add(results, summary, suite, model)
    if {BASE, "oos_option"} <= cards.keys():
        # The option was tested, so "try one" gives way to what the test found.
        results.advice.pop(f"{suite}\t{model}\t{advice.OUT_OF_SCOPE}", None)
        found = advice.on_the_option(cards[BASE].table, cards["oos_option"].table)
        _advise(results, suite, model, found)


def _add_comparison(
    results: Results, suite: str, comparison: Comparison, settings: Settings
) -> None:
    cards = {model: results.scorecards[f"{suite}\t{BASE}\t{model}"] for model in comparison.models}
    live = [model for model, card in cards.items() if "escalated" in card]
    _add(results, compared.summary(comparison, settings.comparison_margin, live), suite, None)
    learners = {model for model, card in cards.items() if card.get("learns")}
    _advise(results, suite, "", advice.on_training(comparison, learners, live))


def _add(results: Results, summary: Summary, suite: str, model: str | None) -> None:
    name = f"{_PLACES.get(summary.kind, 0)}\t{suite}\t{summary.kind}\t{model}"
    results.summaries[name] = summary_record(summary, suite, model)
    _advise(results, suite, model or "", advice.from_summary(summary))


def _advise(results: Results, suite: str, model: str, findings: Iterable[Finding]) -> None:
    for each in findings:
        results.advice.setdefault(f"{suite}\t{model}\t{each.name}", sentence(each))
