"""`decisiongate report`: a report's pages again, or a whole report from stored answers."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pytest_decisiongate.cli.shared import add_store_argument, offline_run, say
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.files import damaged, shown
from pytest_decisiongate.core.text import title
from pytest_decisiongate.data.frozen import CALIBRATION
from pytest_decisiongate.report.files import (
    REMEDY,
    holds_several,
    read_decision_lines,
    read_inputs,
    read_result,
    write_pages,
    write_reports,
)
from pytest_decisiongate.report.folder import PAGE, check_replaceable
from pytest_decisiongate.report.gathering import add_scorecard, add_summaries, write_results
from pytest_decisiongate.report.overview import part_folders, read_overview, write_overview
from pytest_decisiongate.report.result import RunResult
from pytest_decisiongate.run.dispatcher import NotStored
from pytest_decisiongate.run.scorecards import provenance_of, scorecard_of
from pytest_decisiongate.run.session import Run
from pytest_decisiongate.run.spec import ModelSpec
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.scoring.settings import read_settings


def add_report(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("report", help="write a report's pages again, or one from stored answers")
    where = parser.add_mutually_exclusive_group(required=True).add_argument
    where("folder", nargs="?", type=Path, metavar="DIR", help="a folder of --dg-report")
    where("-o", "--output", type=Path, metavar="DIR", help="build a report from stored answers")
    add = parser.add_argument
    add("--model", action="append", metavar="SPEC", help="repeatable. Default: as for pytest")
    add("--suite", action="append", metavar="NAME", help="repeatable. Default: all with answers")
    add_store_argument(parser)
    parser.set_defaults(run=_report)


def _report(options: Namespace) -> int:
    if options.output:
        _build(options)
    elif options.model or options.suite or options.store:
        raise DecisionGateError("--model, --suite and --store build a new report, which needs -o.")
    else:
        _rewrite(options.folder)
    print(f"Open {shown((options.output or options.folder) / PAGE)}")
    return 0


def _rewrite(folder: Path) -> None:
    from jinja2 import UndefinedError

    try:
        if holds_several(folder):
            check_replaceable(folder)
            overview = read_overview(folder)
            parts = part_folders(folder, (each.project for each in overview.reports))
            results = {project: _rewrite_one(part) for project, part in parts.items()}
            write_overview(folder, results, overview.exit_status)
        else:
            _rewrite_one(folder)
    except (LookupError, TypeError, ValueError, AttributeError, UndefinedError) as error:
        raise damaged(folder, f"it is not a valid report ({error!r})", REMEDY) from None


def _rewrite_one(folder: Path) -> RunResult:
    result = read_result(folder)
    if result.report_text and not read_settings(Path.cwd()).report_text:
        texts = [line.decode() for line in read_decision_lines(folder, result)]
        result.report_text = False
        result = write_reports(folder, result, texts, read_inputs(folder, result))
        print("Took the texts out of every file, as report_text is false.")
    else:
        check_replaceable(folder)
        write_pages(folder, result)
    return result


def _build(options: Namespace) -> None:
    check_replaceable(options.output)
    result, models = RunResult(), options.model or []
    # One item of each condition shows cheaply which are worth reading in full.
    with offline_run(models, options.store, limit=1) as probe:
        suites = options.suite or [n for n in probe.project.suites if _is_here(probe.suite(n))]
        stored = {spec.name: list(_stored(probe, spec, suites)) for spec in probe.specs}
    with offline_run(models, options.store) as run:
        for spec in run.specs:
            for suite, condition in stored[spec.name]:
                try:
                    card = scorecard_of(run, suite, condition, run.model(spec), with_rules=True)
                except NotStored as error:
                    say(f"Left out {spec.name} on {title(suite, condition)}: {error.what}.")
                else:
                    about = run.settings, provenance_of(run, card, whole=True)
                    add_scorecard(result, card, *about, is_compared=True, for_report=True)
            _require_answers(result, spec, options.suite or ())
    add_summaries(result, run.settings)
    write_results(options.output, result, run.settings)


def _is_here(suite: Suite) -> bool:
    """A benchmark that is not in the cache would have to be downloaded to look for its answers."""
    if not suite.manifest_path.exists():
        return False
    return not suite.manifest.downloads or bool(suite.cache and suite.cache.exists())


def _stored(probe: Run, spec: ModelSpec, suites: Sequence[str]) -> Iterator[tuple[str, str]]:
    model = probe.model(spec)
    for suite in dict.fromkeys(suites):
        for condition in probe.suite(suite).manifest.conditions:
            try:
                if condition != CALIBRATION:
                    items = probe.items(suite, condition)
                    probe.source(suite, condition, model, items).wait_for(list(items.values()))
                    yield suite, condition
            except (NotStored, Unsupported):
                continue
            except DecisionGateError as error:
                say(f"Left out {spec.name} on {title(suite, condition)}: {error}")
                break


def _require_answers(result: RunResult, spec: ModelSpec, named: Sequence[str]) -> None:
    scored = {card.suite for card in result.scorecards if card.model == spec.name}
    absent = [suite for suite in named if suite not in scored]
    if absent or not scored:
        raise DecisionGateError(
            f"{spec.name} has no full set of stored answers to {', '.join(absent) or 'any suite'}, "
            "and this command never asks a model. Run its evals with pytest first."
        )
