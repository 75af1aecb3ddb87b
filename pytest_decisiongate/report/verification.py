"""Verifies a report folder, and keeps account of what that did and did not cover."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import damaged, read_bytes, shown
from pytest_decisiongate.core.text import counted, title
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.data.stress.hierarchy import GROUP, WITHIN
from pytest_decisiongate.report.differences import Differences, numbers_in
from pytest_decisiongate.report.files import digest_of_lines
from pytest_decisiongate.report.gathering import software_record
from pytest_decisiongate.report.lines import Record
from pytest_decisiongate.report.reading import REMEDY, read_scorecards
from pytest_decisiongate.report.records import scorecard_record, summary_record
from pytest_decisiongate.scoring.decision_lines import Impossible, line_name, lines_of, variants_of
from pytest_decisiongate.scoring.scorecard import Scorecard, Subject
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.studies.comparison import summary as compared
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.stress import SUMMARIES

_CHECKED = (
    *("decisions", "unanswered", "out_of_scope", "items", "measures", "scaled", "raw"),
    *("thresholds", "questions", "segments", "confusions", "suspects", "usage", "versions"),
    *("adjusted_sums", "unanswered_reasons", "truncated", "dropped", "figures"),
)
"""The members of a scorecard that follow from its lines."""
_NAMES = ("suite", "condition", "model")
_DIGEST = "decisions_sha256"
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_Key = tuple[str, ...]


@dataclass
class Verification:
    scorecards: int = 0
    lines: int = 0
    figures: int = 0
    mismatches: list[str] = field(default_factory=list)
    caveat: str | None = None
    checked: list[str] = field(default_factory=lambda: list(_CHECKED))
    trusted: set[str] = field(default_factory=set)
    """What was read from the lines, though it came from data that has none."""
    unchecked: set[str] = field(default_factory=set)
    """Members of scorecards."""
    unchecked_beside: set[str] = field(default_factory=set)
    """Members beside the scorecards."""
    rebuilt: dict[_Key, Scorecard] = field(default_factory=dict)
    summaries: set[str] = field(default_factory=set)
    """The kinds whose tables were checked."""


def verify_folder(folder: Path) -> Verification:
    path = folder / "scorecards.json"
    document = read_scorecards(folder)
    texts = read_bytes(folder / "decisions.jsonl").splitlines()
    by_scorecard = _by_scorecard(texts, folder / "decisions.jsonl")
    found = Verification(lines=len(texts))
    if document.get("report_text") is False:  # The reasons were pooled after they were counted.
        found.checked.remove("unanswered_reasons")
    try:
        cards = [(_key(card), card) for card in document["scorecards"]]
        is_as_written = document[_DIGEST] == digest_of_lines(texts)
        for key, card in cards:
            found.mismatches += [f"{_name(key)}: {m}" for m in _check(card, by_scorecard, found)]
        if not found.mismatches:
            found.mismatches += _check_summaries(document, found)
    except _MALFORMED as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a member is malformed"
        raise damaged(folder, cause, REMEDY) from None
    if not cards and not texts and is_as_written:
        raise DecisionGateError(f"{shown(path)} has no scorecard, so there is nothing to verify.")
    for key in sorted(by_scorecard.keys() - dict(cards).keys()):
        lines = counted(len(by_scorecard[key]), "line")
        found.mismatches.append(f"{_name(key)}: {lines} and no scorecard")
    if not is_as_written:
        found.mismatches.append(
            f"decisions.jsonl does not match {_DIGEST}: a line was added, removed or edited"
        )
    if found.mismatches and _was_drawn_otherwise(document):
        found.caveat = (
            "It was written with another numpy or method of resampling, which can move p-values "
            "and held-out figures a little. Its `packages` has the versions to verify it with."
        )
    found.scorecards = len(cards)
    found.unchecked_beside = _filled(document) - {"format", "scorecards", "summaries", _DIGEST}
    kinds = {each["kind"] for each in document["summaries"]} - found.summaries
    found.unchecked_beside |= {f"summaries of {kind}" for kind in kinds}
    return found


def _was_drawn_otherwise(document: Record) -> bool:
    def source(record: Record) -> object:
        packages = record.get("packages")
        return record.get("resampling"), isinstance(packages, dict) and packages.get("numpy")

    return source(document) != source(software_record())


def _by_scorecard(texts: Sequence[bytes], path: Path) -> dict[_Key, list[bytes]]:
    """The lines stay text until their turn, as all of them parsed can take gigabytes."""
    groups = defaultdict(list)
    for number, text in enumerate(texts, start=1):
        try:
            groups[_key(json.loads(text))].append(text)
        except _MALFORMED:
            raise damaged(path, f"line {number} is no decision", REMEDY) from None
    return dict(groups)


def _check(card: Record, texts: Mapping[_Key, list[bytes]], found: Verification) -> Iterator[str]:
    suite, condition, model = key = _key(card)
    lines = _parsed(texts.get(key, ()))
    first_stage = _parsed(texts.get((suite, GROUP, model), ()) if condition == WITHIN else ())
    if not lines:
        yield "decisions.jsonl has no line of it"
        return
    if twice := [a for a, b in pairwise(sorted(lines, key=_place)) if _place(a) == _place(b)]:
        yield f"{line_name(twice[0])} is there twice"
        return
    try:
        groups = Subject(suite, GROUP, model)
        references = {GROUP: Scorecard(groups, variants_of(first_stage))} if first_stage else {}
        about = {"kind": card["kind"], "computed_gold": card["computed_gold"]}
        subject = Subject(suite, condition, model, references=references, **about)
        scorecard = Scorecard(subject, variants_of(lines))
    except Impossible as error:
        yield str(error)
        return

    asked = {name: card["thresholds"][0][name] for name in ("risk", "guarantee")}
    recomputed = scorecard_record(scorecard, Settings(**asked))
    stored, again = (_figures(each, found.checked) for each in (card, recomputed))
    if condition == WITHIN and not first_stage:
        found.unchecked.add("measures.hierarchical_accuracy")
        for record in (stored, again):
            record["measures"] = record["measures"] | {"hierarchical_accuracy": None}
    of_figures = Differences()
    of_figures.compare("", stored, again)
    yield from of_figures.found
    for line, line_again in zip(lines, lines_of(scorecard), strict=True):
        of_line = Differences()
        if line != line_again | {n: list(v) for n, v in line_again.items() if type(v) is tuple}:
            of_line.compare("", {name: line.get(name) for name in line_again}, line_again)
        yield from (f"{line_name(line)}: {each}" for each in of_line.found)

    found.rebuilt[key] = scorecard.compact()
    found.figures += of_figures.figures
    found.unchecked |= _filled(card) - {*found.checked, *_NAMES, "kind"}
    if "scaling" in lines[0]:
        found.trusted.add("the temperatures that a calibration split gave")
    if any("flipped" in line for line in lines):
        found.trusted.add("which answers flipped")


def _check_summaries(document: Record, found: Verification) -> Iterator[str]:
    live = [card["model"] for card in document["scorecards"] if "escalated" in card]
    for stored in document["summaries"]:
        suite, kind = stored["suite"], stored["kind"]
        if again := _rebuilt_summary(stored, found.rebuilt, live):
            tables = Differences()
            tables.compare("tables", *([t["rows"] for t in s["tables"]] for s in (stored, again)))
            yield from (f"the {kind} of {suite}: {each}" for each in tables.found)
            found.figures += tables.figures
            found.summaries.add(kind)


def _rebuilt_summary(
    stored: Record, cards: Mapping[_Key, Scorecard], live: Sequence[str]
) -> Record | None:
    """None for a kind that needs more than the lines hold, or conditions that have none."""
    suite, model, kind = stored["suite"], stored["model"], stored["kind"]
    own = {c.condition: c for c in cards.values() if (c.suite, c.model) == (suite, model)}
    found = None
    if kind == "comparison":
        tables = {
            c.model: c.table for c in cards.values() if (c.suite, c.condition) == (suite, BASE)
        }
        found = compared.summary(Comparison(tables), 0, live)  # The margin moves no table.
    elif kind == "cardinality" or (kind == "hierarchy" and {BASE, GROUP} <= own.keys()):
        found = SUMMARIES[kind](kind, own)
    return summary_record(found, suite, model) if found else None


def _figures(card: Record, names: Sequence[str]) -> Record:
    figures = {name: card[name] for name in names if name in card}
    figures["suspects"] = [each | {"state": None} for each in card["suspects"]]
    figures["thresholds"] = list(map(_without_wording, card["thresholds"]))
    figures["raw"] = card["raw"] | {"unavailable": bool(card["raw"]["unavailable"])}
    return figures


def _without_wording(threshold: Any) -> Any:
    if not isinstance(threshold, dict) or "statement" not in threshold:
        return threshold
    inner = {name: _without_wording(each) for name, each in threshold.items()}
    return inner | {"statement": numbers_in(threshold["statement"])}


def _filled(record: Record) -> set[str]:
    return {name for name, value in record.items() if value}


def _parsed(texts: Sequence[bytes]) -> list[Record]:
    return list(map(json.loads, texts))


def _place(line: Record) -> tuple[str, str]:
    return line["id"], line["question"]


def _key(record: Record) -> _Key:
    return tuple(str(record[name]) for name in _NAMES)


def _name(key: _Key) -> str:
    suite, condition, model = key
    return f"{model} on {title(suite, condition)}"
