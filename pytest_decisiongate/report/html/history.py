"""The page of `decisiongate history`."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from pytest_decisiongate.report.folder import PAGE
from pytest_decisiongate.report.history import Entry, PastRun, events
from pytest_decisiongate.report.html.environment import rendered
from pytest_decisiongate.report.html.plots import Pen, Plot
from pytest_decisiongate.report.html.timelines import axis_of, timeline
from pytest_decisiongate.report.result import Interval
from pytest_decisiongate.scoring.measures import MEASURES

_DRAWN = (
    "accuracy",
    "macro_f1",
    "ece",
    "brier",
    "log_loss",
    "false_acceptance",
)
_MOST_QUESTIONS = 6


class _Suite(NamedTuple):
    name: str
    runs: Sequence[PastRun]
    plots: list[Plot]
    happened: Mapping[int, list[str]]


def history_page(runs: Sequence[PastRun], folder: Path) -> str:
    models = sorted({model for run in runs for _, model in run.entries})
    pens = {model: Pen.numbered(n) for n, model in enumerate(models)}
    names = sorted({suite for run in runs for suite, _ in run.entries})
    pages = {run.folder: os.path.relpath(run.folder / PAGE, folder) for run in runs}
    links = {of: quote(Path(page).as_posix()) for of, page in pages.items()}
    suites = [_suite(name, runs, pens) for name in names]
    return rendered("history.html", runs=runs, suites=suites, pens=pens, links=links)


def _suite(name: str, runs: Sequence[PastRun], pens: Mapping[str, Pen]) -> _Suite:
    runs = [run for run in runs if any(suite == name for suite, _ in run.entries)]
    words: dict[int, dict[str, None]] = defaultdict(dict)
    happened = defaultdict(list)
    for place, word, sentence in events(runs, name):
        words[place][word] = None
        happened[place].append(sentence)
    marks = {place: ", ".join(each) for place, each in words.items()}
    return _Suite(name, runs, list(_plots(name, runs, pens, marks)), happened)


def _plots(
    suite: str, runs: Sequence[PastRun], pens: Mapping[str, Pen], marks: Mapping[int, str]
) -> Iterator[Plot]:
    days, names = [run.written[:10] for run in runs], [run.folder.name for run in runs]
    times = axis_of("Run", days if len(set(days)) > 1 else names)
    entries = {model: [run.entries.get((suite, model)) for run in runs] for model in pens}
    entries = {model: each for model, each in entries.items() if any(each)}

    def plot(
        title: str, figure: Callable[[Entry], Interval | None], **kind: bool
    ) -> Iterator[Plot]:
        lines = {m: (pens[m], [n and figure(n) for n in of]) for m, of in entries.items()}
        if any(each for _, values in lines.values() for each in values):
            yield timeline(title, times, names, lines, events=marks, **kind)  # type: ignore[arg-type]

    asked = (name for each in entries.values() for n in each if n for name in n.coverage)
    questions = list(dict.fromkeys(asked))
    shares = (n.measures.get("unanswered_share") for of in entries.values() for n in of if n)
    for name in (*_DRAWN, *["unanswered_share"] * any(each and each.value for each in shares)):
        yield from plot(MEASURES[name].label, lambda n: n.measures.get(name), are_shares=False)  # noqa: B023
    for name in questions[:_MOST_QUESTIONS]:
        title = f"Coverage{f' of {name}' * (len(questions) > 1)} at the threshold to deploy"
        yield from plot(title, lambda n: n.coverage.get(name))  # noqa: B023
