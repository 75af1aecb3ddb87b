"""What some logs answer, for where no policy or suite says so."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_decisiongate.backends.logs.cells import Said, said_in
from pytest_decisiongate.backends.logs.sample import Sample
from pytest_decisiongate.backends.logs.stream import LogStream, StreamSettings
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import YES_OR_NO, Question, members
from pytest_decisiongate.data.gold import MAX_OPTIONS
from pytest_decisiongate.data.labels import folded, structured

_MOST_QUESTIONS, _FEWEST_SETS = 50, 0.05
_FORMS = {
    "choice": Question.choice(None, {}),
    "score": Question.score(None, {}),
    "noul": Question.noul(None),
    "multi": Question.multi(None, {}, "empty"),
}


def questions_in(paths: Sequence[Path], settings: StreamSettings) -> dict[str, Question]:
    """Those that all the logs answer, with every label that any line gives."""
    kinds = [_kinds(LogStream(path, {}, settings).sample, settings) for path in paths]
    shared = {n: _FORMS[kind] for n, kind in kinds[0].items() if all(n in each for each in kinds)}
    if all(len(each) == 1 for each in kinds) and not shared and any("label" in n for n in kinds):
        name, kind = next(pair for each in kinds for pair in each.items() if pair[0] != "label")
        shared = {name: _FORMS[kind]}  # A log with one unnamed question answers the other's.
    if not shared:
        have = (f"{shown(p)} has {', '.join(n)}" for p, n in zip(paths, kinds, strict=True))
        raise DecisionGateError(f"the logs have no question in common: {'; '.join(have)}.")
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    for path in paths:
        for answers in LogStream(path, shared, settings).answers():
            for name, said in answers.items():
                for label in () if isinstance(said, str) else _labels(said, settings.positive):
                    labels[name].setdefault(folded(label), label)
                if len(labels[name]) > MAX_OPTIONS:
                    raise DecisionGateError(
                        f"{shown(path)} has more than {MAX_OPTIONS:,} labels for {name!r}, "
                        "the limit. Name the column of picks with --predicted."
                    )
    return {name: _question(form, list(labels[name].values())) for name, form in shared.items()}


def _kinds(sample: Sample, settings: StreamSettings) -> dict[str, str]:
    """By question, the type that its first answers have."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for name, cell in _first_answers(sample, settings):
        found[name].update(filter(None, [_kind(cell)]))
    return {name: _commonest(each) for name, each in found.items()} or {"label": "choice"}


def _commonest(kinds: Counter[str]) -> str:
    """A multi's answer with one label or none looks like a choice, and most may be such."""
    if kinds["multi"] > _FEWEST_SETS * kinds.total():
        return "multi"
    return max(kinds, key=kinds.__getitem__, default="choice")


def _first_answers(sample: Sample, settings: StreamSettings) -> Iterator[tuple[str, Any]]:
    named = Counter(str(row.cells["question"]) for row in sample.filled("question"))
    # A log's `question` column may as well hold what the user asked.
    has_names = len(named) <= _MOST_QUESTIONS and min(named.values(), default=0) > 1
    columns = [
        "answer",
        settings.probabilities or "probabilities",
        settings.predicted or "predicted",
    ]
    for row in sample.rows:
        if isinstance(answers := structured(row, settings.answers or "answers"), dict):
            yield from ((str(name), cell) for name, cell in answers.items())
        elif cells := [structured(row, n) for n in columns if not row.is_blank(n)]:
            name = str(row.cells.get("question") or "") if has_names else "label"
            yield from [(name, cells[0])] if name else ()


def _kind(cell: Any) -> str | None:
    if isinstance(cell, dict) and isinstance(kind := cell.get("type"), str):
        return kind if kind in _FORMS else None
    if isinstance(cell, dict) and "noul" in cell:
        return "noul"
    if isinstance(said := said_in(cell, 0, _FORMS["multi"]), str):
        return None
    is_a_set = isinstance(said.choice, tuple) or (isinstance(cell, dict) and sum(said.values) > 1.1)
    return "multi" if is_a_set else "choice"


def _labels(said: Said, positive: str | None) -> Sequence[str]:
    if said.names or not said.values:
        return (*said.names, *members(said.choice))
    if len(said.values) > 1:
        return [str(place) for place in range(len(said.values))]
    return (f"not {positive}", positive) if positive else ("false", "true")


def _question(form: Question, labels: list[str]) -> Question:
    sides = sorted(YES_OR_NO.get(folded(label), "") for label in labels)
    if form.type == "noul" or (form.type == "choice" and sides == ["false", "true"]):
        return _FORMS["noul"]
    if form.type == "score":
        return Question.score(None, dict.fromkeys(sorted(labels, key=lambda n: (len(n), n))))
    options = dict.fromkeys(sorted(labels))
    return (
        Question.multi(None, options, "empty")
        if form.type == "multi"
        else Question.choice(None, options)
    )
