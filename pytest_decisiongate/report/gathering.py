"""Each process adds its scorecards to the results, and the controller what follows from all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from pytest_decisiongate.analysis import advice
from pytest_decisiongate.analysis.comparison import summary as compared
from pytest_decisiongate.analysis.comparison.models import Comparison
from pytest_decisiongate.analysis.rows import Row
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.stress import stress_summaries
from pytest_decisiongate.analysis.stress.sheet import Sheet
from pytest_decisiongate.analysis.suite_summaries import suite_summaries
from pytest_decisiongate.analysis.summary import Summary
from pytest_decisiongate.report.decision_lines import decision_lines
from pytest_decisiongate.report.files import write_reports
from pytest_decisiongate.report.lines import Record
from pytest_decisiongate.report.page_records import origin_record, page_record, software_record
from pytest_decisiongate.report.records import scorecard_record, summary_record
from pytest_decisiongate.report.results import Results
from pytest_decisiongate.run.project import Project
from pytest_decisiongate.run.session import Run
from pytest_decisiongate.run.settings import Settings, read_settings
from pytest_decisiongate.suites.frozen import BASE

# Summaries are shown in the order of their keys, so that the decision comes last.
_PLACES = {"findings": 1, "comparison": 2}


def add_scorecard(
    results: Results, scorecard: Scorecard, run: Run, *, with_rows: bool, for_report: bool
) -> None:
    suite, condition, model = scorecard.suite, scorecard.condition, scorecard.model
    source = run.sources[suite, condition, model]
    name, basis = f"{suite}\t{condition}\t{model}", {"cost_basis": source.model.cost_basis}
    record = scorecard_record(scorecard, run.settings, whole=for_report)
    record |= source.provenance() | basis
    results.scorecards[name] = record
    for summary in filter(None, suite_summaries(scorecard)):
        _add(results, summary, suite, model)
    if condition == BASE:
        states = getattr(source.model.backend, "readout", None) == "stated"
        _advise(
            results, suite, model, advice.from_scorecard(scorecard, states_probabilities=states)
        )
    for other, sheet in scorecard._subject.sheets.items():
        results.sheets[f"{suite}\t{other}\t{model}"] = sheet
    if with_rows and name not in results.sheets and condition in (BASE, "oos_option"):
        results.sheets[name] = Sheet(condition, (), False, list(map(Row.of, scorecard._decisions)))
    if for_report:
        record |= page_record(scorecard, record["thresholds"])
        record["origin"] = origin_record(run.suite(suite).manifest, condition, source.model)
        results.decision_lines[name] = list(decision_lines(scorecard))


def add_summaries(results: Results, project: Project) -> None:
    sheets: dict[str, dict[str, dict[str, Sheet]]] = defaultdict(lambda: defaultdict(dict))
    for name, (kind, references, repeat, rows) in sorted(results.sheets.items()):
        suite, condition, model = name.split("\t")
        sheets[suite][model][condition] = Sheet(kind, references, repeat, [Row(*r) for r in rows])
    for suite, by_model in sheets.items():
        for model, of_model in by_model.items():
            _add_stress(results, suite, model, of_model)
        base = {
            model: of_model[BASE].rows
            for model, of_model in by_model.items()
            if BASE in of_model and f"{suite}\t{BASE}\t{model}" in results.scorecards
        }
        if len(base) > 1 and all(any(row.gold for row in rows) for rows in base.values()):
            _add_comparison(results, suite, Comparison(base), read_settings(project.root))

    findings: dict[str, dict[str, str]] = defaultdict(dict)
    for name, sentence in sorted(results.advice.items()):
        suite, model, rule = name.split("\t")
        findings[suite][f"{model} {rule}".strip()] = f"{model}: {sentence}" if model else sentence
    for suite, found in findings.items():
        _add(results, Summary("findings", [], found), suite, None)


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


def _add_stress(results: Results, suite: str, model: str, sheets: Mapping[str, Sheet]) -> None:
    for summary in stress_summaries(sheets):
        _add(results, summary, suite, model)
    if {BASE, "oos_option"} <= sheets.keys():
        # The option was tested, so "try one" gives way to what the test found.
        results.advice.pop(f"{suite}\t{model}\t{advice.OUT_OF_SCOPE}", None)
        _advise(
            results,
            suite,
            model,
            advice.on_the_option(sheets[BASE].rows, sheets["oos_option"].rows),
        )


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


def _advise(results: Results, suite: str, model: str, rules: Iterable[tuple[str, str]]) -> None:
    for rule, sentence in rules:
        results.advice.setdefault(f"{suite}\t{model}\t{rule}", sentence)
