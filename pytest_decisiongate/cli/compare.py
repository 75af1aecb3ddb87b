"""`decisiongate compare`: models side by side, from stored answers or from reports."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_decisiongate.cli.logs import (
    add_label_flags,
    add_log_flags,
    log_flags_given,
    log_settings,
    progress,
)
from pytest_decisiongate.cli.shared import add_store_argument, say, say_command, stored_model
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.files import damaged
from pytest_decisiongate.core.text import title
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.data.tables import is_a_table
from pytest_decisiongate.report.explanations import change_lines, headline, regressions
from pytest_decisiongate.report.files import REMEDY, read_decision_lines, read_result
from pytest_decisiongate.report.monitoring.shadow import pair_notes, shadow_sentences
from pytest_decisiongate.report.records import summary_record
from pytest_decisiongate.report.summaries import summary_lines
from pytest_decisiongate.run.dispatcher import NotStored
from pytest_decisiongate.run.scorecards import scorecard_of
from pytest_decisiongate.scoring.decision_lines import Impossible, Line, variants_of
from pytest_decisiongate.scoring.gate import judge_scorecards
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings, read_settings
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.comparison.pair import check_margin
from pytest_decisiongate.studies.comparison.summary import summary
from pytest_decisiongate.studies.monitoring.disagreements import LogPair
from pytest_decisiongate.studies.monitoring.shadow import shadow_verdicts

_Found = dict[str, dict[str, Scorecard]]
"""Scorecards by model and suite."""


def add_compare(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("compare", help="test whether models are worse than the first one named")
    add = parser.add_argument
    meaning = "a model that has been run, or a report. With --labels, the old log and the new"
    add("sources", nargs="+", metavar="MODEL|DIR|LOG", help=meaning)
    add("--suite", action="append", help="repeatable. Default: all that the first has answered")
    add("--condition", default=BASE)
    add("--margin", type=float, help="the loss of accuracy to rule out. Default: max_undetected")
    add_store_argument(parser)
    add_label_flags(parser)
    add_log_flags(parser)
    parser.set_defaults(run=_compare)


def _compare(options: Namespace) -> int:
    settings = read_settings(Path.cwd())
    if options.margin is not None:
        check_margin(options.margin)
        settings = settings.model_copy(update={"max_undetected": options.margin})
    if options.labels or options.random_labels or all(map(_is_a_log, options.sources)):
        return _compare_logs(options, settings)
    for flag in log_flags_given(options):
        raise DecisionGateError(f"{flag} is for comparing two logs, and these are not two files.")
    failed = False
    for found in _contests(options):
        reference, *others = found
        suites = options.suite or sorted(found[reference])
        if not others or not suites or not set(suites) <= found[reference].keys():
            have = "; ".join(f"{name} has {', '.join(of) or 'none'}" for name, of in found.items())
            raise DecisionGateError(f"two models must have answered the same suite, and {have}.")
        # Together, the candidates may cry wolf as often as one gate may.
        level = settings.false_alarm_rate / len(others)
        shared = settings.model_copy(update={"false_alarm_rate": level})
        for suite in suites:
            cards = {name: of[suite] for name, of in found.items() if suite in of}
            where = title(suite, options.condition)
            if len(cards) > 1:
                tables = Comparison({name: card.table for name, card in cards.items()})
                record = summary_record(summary(tables, settings), where, None)
                print(*summary_lines(record), sep="\n")
            for name in others:
                subject = f"{name} against {reference} on {where}"
                failed |= not _passes(subject, cards[reference], cards.get(name), shared)
    return int(failed)


def _is_a_log(source: str) -> bool:
    return os.path.isfile(source) and is_a_table(Path(source))  # noqa: PTH113


def _compare_logs(options: Namespace, settings: Settings) -> int:
    if len(options.sources) != 2:
        raise DecisionGateError("name two logs: the old model's, and then the new one's.")
    old, new = options.sources
    pair = LogPair(Path(old), Path(new), log_settings(options), progress())
    verdicts, notes = shadow_verdicts(pair, options.labels, options.random_labels, settings)
    for text in (text for each in verdicts for text in shadow_sentences(pair, each, settings)):
        say(text)
    for note in (*pair_notes(pair), *notes):
        say(f"Note: {note}.")
    if pair.differing and not (options.labels or options.random_labels):
        say("To draw the disagreements to label, which --labels then takes:")
        say_command(
            [
                "sample",
                old,
                f"--against={new}",
                "-o",
                "disagreements.csv",
                *log_flags_given(options),
            ]
        )
    return int(any(each.status != "passed" for each in verdicts))


def _passes(subject: str, old: Scorecard, new: Scorecard | None, settings: Settings) -> bool:
    if new is None:
        say(f"{subject}: it has no answers")
        return False
    verdict = judge_scorecards(old, new, settings)
    say(f"{subject}: {'passes, ' if verdict else ''}{headline(verdict)}")
    for line in change_lines(regressions(verdict)):
        print(line)
    return bool(verdict)


def _contests(options: Namespace) -> list[_Found]:
    """The models to compare, the reference first. Reports that share names are paired by them."""
    is_report = [Path(source, "scorecards.json").is_file() for source in options.sources]
    first, *later = sources = [
        dict(_reported(Path(source), options) if report else _stored(source, options))
        for source, report in zip(options.sources, is_report, strict=True)
    ]
    places = [
        f"{source} ({n})" if options.sources.count(source) > 1 else source
        for n, source in enumerate(options.sources, start=1)
    ]
    # Otherwise the reference would be another model, or one that was named would go unjudged.
    if empty := [place for place, each in zip(places, sources, strict=True) if not each]:
        raise DecisionGateError(f"the report {empty[0]} has no condition {options.condition!r}.")
    if all(is_report) and any(first.keys() & each.keys() for each in later):
        return [
            {
                f"{name} in {place}": each.get(name, {})
                for place, each in zip(places, sources, strict=True)
            }
            for name in first
        ]
    found: _Found = {}
    for place, each in zip(places, sources, strict=True):
        for name, suites in each.items():
            found[f"{name} in {place}" if name in found else name] = suites
    return [found]


def _stored(spec: str, options: Namespace) -> Iterator[tuple[str, dict[str, Scorecard]]]:
    suites, absent = {}, []
    with stored_model(spec, options.store) as (run, model):
        for name in options.suite or run.project.suites:
            suite = run.suite(name)
            if suite.awaits_first_freeze or options.condition not in suite.manifest.conditions:
                continue
            if not suite.manifest.downloads:  # Edited rows must not pass for a suite never run.
                run.items(name, options.condition)
            try:
                suites[name] = scorecard_of(
                    run, name, options.condition, model, with_calibration=False
                )
            except DecisionGateError as error:
                if options.suite:
                    raise
                if not isinstance(error, NotStored | Unsupported):
                    say(f"Left out {model.name} on {title(name, options.condition)}: {error}")
                absent.append(error)
        if absent and not suites:
            raise next((each for each in absent if isinstance(each, NotStored)), absent[0])
    yield model.name, suites


def _reported(folder: Path, options: Namespace) -> Iterator[tuple[str, dict[str, Scorecard]]]:
    result, condition = read_result(folder), options.condition
    lines: dict[tuple[str, str], list[Line]] = defaultdict(list)
    found: _Found = defaultdict(dict)
    try:
        for line in map(json.loads, read_decision_lines(folder, result)):
            if line["condition"] == condition:
                lines[line["suite"], line["model"]].append(line)
        for card in (each for each in result.scorecards if each.condition == condition):
            subject = Subject(card.suite, condition, card.model, card.sampled_from)
            variants = variants_of(lines[subject.suite, subject.model])
            found[subject.model][subject.suite] = Scorecard(subject, variants)
    except (ValueError, LookupError, TypeError, Impossible) as error:
        raise damaged(folder, f"it is not a valid report ({error})", REMEDY) from None
    yield from found.items()
