"""Each process adds its scorecards to the result, and the controller what follows from all.

`decisiongate verify` calls the same functions again, so each keeps its inputs for the report.
"""

import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.text import to_json
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.data.recorded_rule import rule_as_json
from pytest_decisiongate.report.files import write_reports
from pytest_decisiongate.report.findings import sentence
from pytest_decisiongate.report.inputs import (
    Inputs,
    check_inputs,
    code_sha256,
    rows_inputs,
    scorecard_inputs,
)
from pytest_decisiongate.report.notices import new_baselines, recorded_lines
from pytest_decisiongate.report.records import (
    change_record,
    required_miss,
    scorecard_record,
    summary_record,
)
from pytest_decisiongate.report.result import Advice, Gate, Resampling, RunResult, ScorecardRecord
from pytest_decisiongate.scoring.baseline import Baseline
from pytest_decisiongate.scoring.decision_lines import lines_of
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.scoring.gate import Verdict, judge
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats.resampling import METHOD, REPLICATES, SEED
from pytest_decisiongate.studies import advice, composition, costs
from pytest_decisiongate.studies.comparison import summary as compared
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.stress import SUMMARIES, stress_summaries
from pytest_decisiongate.studies.summary import Summary

RESAMPLING = Resampling(seed=SEED, replicates=REPLICATES, method=METHOD)
OF_THE_RUN = {
    "gates",
    "exit_status",
    "recorded",
    "new_baselines",
    "written",
    "packages",
    "resampling",
}
"""The members of a result that no decision shows."""
_PACKAGES = (
    *("pytest-decisiongate", "pytest", "numpy", "scipy", "scikit-learn"),
    *("torch", "transformers", "sentence-transformers", "gliner2", "laya", "decider-ai"),
)


def add_scorecard(
    result: RunResult,
    card: Scorecard,
    settings: Settings,
    provenance: Mapping[str, Any],
    *,
    is_compared: bool,
    for_report: bool,
) -> None:
    suite, condition, model = card.suite, card.condition, card.model
    key, unwritten = (suite, condition, model), result.unwritten
    result.scorecards.append(
        record := scorecard_record(card, settings, provenance, whole=for_report)
    )
    for summary in filter(None, _summaries_of(card)):
        _add(result, summary, suite, model)
    if condition == BASE:
        if fits := costs.priced_fits(card, settings):
            _add(result, costs.summary(fits), suite, model)
            unwritten.costs[key] = costs.DecisionCosts.of(fits)
        _advise(result, suite, model, advice.from_scorecard(card))
        if card.subject.suite_ids is None:  # That advice is to run a condition of a suite.
            unwritten.advice.pop((suite, model, advice.OUT_OF_SCOPE), None)
    if card.subject.kind in SUMMARIES or (is_compared and condition in (BASE, "oos_option")):
        unwritten.compared[key] = compact = card.compact()
        for other, reference in compact.subject.references.items():
            unwritten.compared.setdefault((suite, other, model), reference)
    if for_report:
        unwritten.decision_lines[key] = list(map(to_json, lines_of(card)))
        told = record.model_dump(include=set(provenance), exclude_unset=True)
        unwritten.inputs[key] = scorecard_inputs(card, provenance=told)
        if card.subject.rules and suite not in unwritten.rules:
            unwritten.rules[suite] = list(map(rule_as_json, card.subject.rules))


def add_check(
    result: RunResult,
    card: Scorecard,
    before: Baseline,
    settings: Settings,
    *,
    among: int,
    named: str | None,
    command: str | None,
    for_report: bool,
) -> Verdict:
    """Judges a scorecard against its baseline, which is of the `named` model or else its own."""
    verdict = judge(before, card, settings, among=among)
    result.changes.append(change_record(card, verdict, named, command, whole=for_report))
    if for_report:
        result.unwritten.checks.append(inputs := check_inputs(card, before, verdict, among, named))
        inputs.command = result.changes[-1].command
    return verdict


def add_required_miss(result: RunResult, card: Scorecard, required: Decisions) -> None:
    """`required` has all the required rows, those outside a sample included."""
    miss = required_miss(card, required[required.missed], len(set(required.id.tolist())))
    result.required_misses.append(miss)
    result.unwritten.required[miss.key] = rows_inputs(card, required)


def add_summaries(result: RunResult, settings: Settings) -> None:
    cards: dict[str, dict[str, dict[str, Scorecard]]] = defaultdict(lambda: defaultdict(dict))
    for _, card in sorted(result.unwritten.compared.items()):
        cards[card.suite][card.model][card.condition] = card
    for suite, by_model in cards.items():
        for model, of_model in by_model.items():
            _add_stress(result, suite, model, of_model)
        scored = {c.model: c for c in result.scorecards if (c.suite, c.condition) == (suite, BASE)}
        base = {m: of[BASE].table for m, of in by_model.items() if BASE in of and m in scored}
        if len(base) > 1 and all(table.labelled for table in base.values()):
            _add_comparison(result, Comparison(base), [scored[m] for m in base], settings)

    for suite, group in groupby(sorted(result.unwritten.advice.items()), lambda each: each[0][0]):
        record = summary_record(Summary("findings", []), suite, None)
        record.advice = [each for _, each in group]
        for each in record.advice:
            name, text = each.name, each.text
            if each.model:
                name, text = f"{each.model} {name}", f"{each.model}: {text}"
            record.findings[name] = text
        result.summaries.append(record)
    result.put_in_order()


def write_results(
    folder: Path,
    result: RunResult,
    settings: Settings,
    gates: Sequence[Gate] = (),
    exit_status: int | None = None,
) -> RunResult:
    result.put_in_order()
    result.recorded = recorded_lines(result.unwritten.notices)
    result.new_baselines = new_baselines(result.unwritten.notices)
    result.gates, result.exit_status = list(gates), exit_status
    result.report_text = settings.report_text
    result.written = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    result.packages, result.resampling = installed_packages(), RESAMPLING
    lines = chain.from_iterable(each for _, each in sorted(result.unwritten.decision_lines.items()))
    return write_reports(folder, result, lines, _inputs(result, settings))


def installed_packages() -> dict[str, str]:
    packages = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            packages[name] = version(name)
    return packages


def _inputs(result: RunResult, settings: Settings) -> Inputs:
    unwritten, compared = result.unwritten, result.unwritten.compared
    for key, each in unwritten.inputs.items():
        each.is_compared = key in compared
    unscored = (compared[key] for key in sorted(compared.keys() - unwritten.inputs.keys()))
    return Inputs(
        code_sha256=code_sha256(),
        # A model's settings may hold a secret, and move no figure.
        settings=settings.model_dump(exclude={"models", "default_models"}, exclude_unset=True),
        run=result.model_dump(include=OF_THE_RUN),
        scorecards=[each for _, each in sorted(unwritten.inputs.items())],
        references=[scorecard_inputs(each, lines=list(lines_of(each))) for each in unscored],
        required=[each for _, each in sorted(unwritten.required.items())],
        rules=dict(sorted(unwritten.rules.items())),
        checks=sorted(unwritten.checks, key=lambda each: each.key),
    )


def _summaries_of(card: Scorecard) -> Iterator[Summary | None]:
    """Those that only some suites have. Each gives None for a scorecard of another suite."""
    yield composition.summary(card)
    if card.subject.computed_gold:
        from pytest_decisiongate.studies.needle import summary as needle

        yield needle.summary(card)


def _add_stress(result: RunResult, suite: str, model: str, cards: Mapping[str, Scorecard]) -> None:
    for summary in stress_summaries(cards):
        _add(result, summary, suite, model)
    if {BASE, "oos_option"} <= cards.keys():
        # The option was tested, so "try one" gives way to what the test found.
        result.unwritten.advice.pop((suite, model, advice.OUT_OF_SCOPE), None)
        found = advice.on_the_option(cards[BASE].table, cards["oos_option"].table)
        _advise(result, suite, model, found)


def _add_comparison(
    result: RunResult, comparison: Comparison, cards: Sequence[ScorecardRecord], settings: Settings
) -> None:
    suite, live = cards[0].suite, [card.model for card in cards if card.escalated is not None]
    priced = {c.model: of for c in cards if (of := result.unwritten.costs.get(c.key))}
    _add(result, compared.summary(comparison, settings, live, priced), suite, None)
    learners = {card.model for card in cards if card.learns}
    _advise(result, suite, None, advice.on_training(comparison, learners, live))


def _add(result: RunResult, summary: Summary, suite: str, model: str | None) -> None:
    result.summaries.append(summary_record(summary, suite, model))
    _advise(result, suite, model, advice.from_summary(summary))


def _advise(result: RunResult, suite: str, model: str | None, findings: Iterable[Finding]) -> None:
    for each in findings:
        reasons = because if isinstance(because := each.facts.get("because"), list) else []
        quotes = sorted({reason.name for reason in reasons if isinstance(reason, Finding)})
        found = Advice(model=model, name=each.name, text=sentence(each), quotes=quotes)
        result.unwritten.advice.setdefault((suite, model or "", each.name), found)
