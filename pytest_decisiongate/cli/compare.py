"""`decisiongate compare`: models side by side, from stored answers or from reports."""

import json
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_decisiongate.analysis.comparison.models import Comparison
from pytest_decisiongate.analysis.comparison.summary import summary
from pytest_decisiongate.analysis.comparison.verdict import objections
from pytest_decisiongate.analysis.rows import Row
from pytest_decisiongate.analysis.scoring import decisions_of
from pytest_decisiongate.cli.shared import add_store_argument, say, stored_model
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.files import damaged
from pytest_decisiongate.report.lines import title
from pytest_decisiongate.report.reading import REMEDY, read_decision_lines, read_scorecards
from pytest_decisiongate.report.records import summary_record
from pytest_decisiongate.report.summaries import summary_lines
from pytest_decisiongate.run.dispatcher import NotStored
from pytest_decisiongate.run.settings import Settings, read_settings
from pytest_decisiongate.suites.frozen import BASE

_Found = dict[str, dict[str, list[Row]]]
"""Rows by model and suite."""


def add_compare(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("compare", help="hold models against the first one named, as a gate does")
    add = parser.add_argument
    add("sources", nargs="+", metavar="MODEL|DIR", help="a spec with stored answers, or a report")
    add("--suite", action="append", help="repeatable. Default: all that the first has answered")
    add("--condition", default=BASE)
    add("--margin", type=float, help="the loss of accuracy to rule out. Default: max_undetected")
    add_store_argument(parser)
    parser.set_defaults(run=_compare)


def _compare(options: Namespace) -> int:
    settings, contests = read_settings(Path.cwd()), _contests(options)
    margin = settings.max_undetected if options.margin is None else options.margin
    failed, samples = False, set(_samples(options))
    for found in contests:
        reference, *others = found
        suites = options.suite or sorted(found[reference])
        if not others or not suites or not set(suites) <= found[reference].keys():
            have = "; ".join(f"{name} has {', '.join(of) or 'none'}" for name, of in found.items())
            raise DecisionGateError(f"two models must have answered the same suite, and {have}.")
        for suite in suites:
            rows = {name: of[suite] for name, of in found.items() if suite in of}
            where = title(suite, options.condition)
            for name, verdict, passed in _verdicts(
                rows, others, where, margin, settings, sampled=suite in samples
            ):
                say(f"{name} against {reference} on {where}: {verdict}")
                failed |= not passed
    return int(failed)


def _samples(options: Namespace) -> Iterator[str]:
    """The suites of which some report has only a sample."""
    for folder in map(Path, options.sources):
        if (folder / "scorecards.json").is_file():
            for card in read_scorecards(folder).get("scorecards", ()):
                if card.get("sampled_from") and card.get("condition") == options.condition:
                    yield card["suite"]


def _verdicts(
    rows: dict[str, list[Row]],
    names: list[str],
    where: str,
    margin: float,
    settings: Settings,
    *,
    sampled: bool,
) -> Iterator[tuple[str, str, bool]]:
    """Prints the comparison first. The reference is the first of `rows`."""
    yield from ((name, "it has no answers", False) for name in names if name not in rows)
    reference, *others = rows
    if others:
        comparison = Comparison(rows)
        record = summary_record(summary(comparison, settings.comparison_margin), where, None)
        print(*summary_lines(record), sep="\n")
        for name in others:
            found = objections(comparison, name, reference, margin, settings, sampled=sampled)
            problems = "; ".join(found)
            loss = max(comparison.pair(name, reference).worst_loss, 0)
            passed = f"passes, with a loss of accuracy of at most {loss:.3f}"
            yield name, problems or passed, not problems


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


def _stored(spec: str, options: Namespace) -> Iterator[tuple[str, dict[str, list[Row]]]]:
    suites, absent = {}, []
    with stored_model(spec, options.store) as (run, model):
        for name in options.suite or run.project.suites:
            suite = run.suite(name)
            if suite.awaits_first_freeze or options.condition not in suite.manifest.conditions:
                continue
            if not suite.manifest.downloads:  # Edited rows must not pass for a suite never run.
                run.items(name, options.condition)
            try:
                suites[name] = list(map(Row.of, decisions_of(run, name, options.condition, model)))
            except DecisionGateError as error:
                if options.suite:
                    raise
                if not isinstance(error, NotStored | Unsupported):
                    say(f"Left out {model.name} on {title(name, options.condition)}: {error}")
                absent.append(error)
        if absent and not suites:
            raise next((each for each in absent if isinstance(each, NotStored)), absent[0])
    yield model.name, suites


def _reported(folder: Path, options: Namespace) -> Iterator[tuple[str, dict[str, list[Row]]]]:
    lines = read_decision_lines(folder, read_scorecards(folder))
    found: _Found = defaultdict(lambda: defaultdict(list))
    path = folder / "decisions.jsonl"
    for number, text in enumerate(lines, start=1):
        try:
            if text.strip() and (line := json.loads(text))["condition"] == options.condition:
                found[line["model"]][line["suite"]].append(Row.from_line(line))
        except (ValueError, KeyError, TypeError):
            raise damaged(path, f"line {number} is no decision", REMEDY) from None
    yield from found.items()
