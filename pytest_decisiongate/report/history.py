"""The reports of many runs, as the series that `decisiongate history` draws."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.report.files import read_result
from pytest_decisiongate.report.result import Interval
from pytest_decisiongate.report.run_verdict import RunVerdict, verdict


class Entry(NamedTuple):
    """One model on one suite, in one run."""

    measures: dict[str, Interval | None]
    coverage: dict[str, Interval | None]
    """By question, at that run's threshold to deploy."""
    versions: list[str]
    is_new_baseline: bool
    is_a_sample: bool
    items: str | None
    """The digest of the suite's rows."""


class PastRun(NamedTuple):
    folder: Path
    written: str
    verdict: RunVerdict
    entries: dict[tuple[str, str], Entry]
    """By suite and model. Only these figures are kept, as a year of whole reports is large."""


def past_runs(folders: Sequence[Path]) -> list[PastRun]:
    """The oldest first. Those of one minute stay in the order given."""
    return sorted(map(_past_run, folders), key=lambda each: each.written)


def _past_run(folder: Path) -> PastRun:
    result = read_result(folder)
    recorded = {each.key for each in result.new_baselines}
    entries = {
        (card.suite, card.model): Entry(
            card.measures,
            {each.question: each.measures["coverage"] for each in card.thresholds},
            card.versions,
            card.key in recorded,
            bool(card.sampled_from),
            card.origin.items if card.origin else None,
        )
        for card in result.scorecards
        if card.condition == BASE
    }
    return PastRun(folder, result.written or "", verdict(result), entries)


def events(runs: Sequence[PastRun], suite: str) -> Iterator[tuple[int, str, str]]:
    """Each with its run's place, a word for a plot, and a sentence."""
    versions: dict[str, list[str]] = {}
    items = None
    for place, run in enumerate(runs):
        for model, entry in ((m, each) for (s, m), each in run.entries.items() if s == suite):
            if (earlier := versions.get(model, entry.versions)) != entry.versions:
                old, new = (", ".join(each) or "unnamed" for each in (earlier, entry.versions))
                yield place, "version", f"the version of {model} changed from {old} to {new}"
            if entry.is_new_baseline:
                yield place, "baseline", f"a new baseline of {model} was accepted"
            if items and entry.items not in (None, items):
                yield place, "rows", "the suite's rows changed"
            if entry.is_a_sample:
                yield place, "sample", f"{model} was run on a sample"
            versions[model], items = entry.versions, entry.items or items
