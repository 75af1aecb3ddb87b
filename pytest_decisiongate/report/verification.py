"""Verifies a report folder, and keeps account of what that did and did not cover."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.costs import Costs
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import damaged, read_bytes, shown
from pytest_decisiongate.core.text import counted, excerpt, title, to_json
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.data.stress.hierarchy import GROUP, WITHIN
from pytest_decisiongate.data.terms import Terms
from pytest_decisiongate.report.files import (
    MALFORMED,
    REMEDY,
    as_damage_to,
    digest_of_lines,
    read_result,
)
from pytest_decisiongate.report.gathering import RESAMPLING, installed_packages
from pytest_decisiongate.report.records import scorecard_record, summary_record
from pytest_decisiongate.report.result import (
    Key,
    PolicyRecord,
    RunResult,
    ScorecardRecord,
    Stored,
    SummaryRecord,
)
from pytest_decisiongate.scoring.decision_lines import (
    Impossible,
    Line,
    line_name,
    lines_of,
    variants_of,
)
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.studies.comparison import summary as compared
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.costs import DecisionCosts, priced_fits
from pytest_decisiongate.studies.stress import SUMMARIES

_CHECKED = (
    *("decisions", "unanswered", "out_of_scope", "items", "measures", "raw"),
    *("scaled", "scaled_in_scope"),
    *("thresholds", "questions", "segments", "confusions", "suspects", "usage", "versions"),
    *("adjusted_sums", "unanswered_reasons", "truncated", "dropped", "figures"),
    "effective_decisions",
)
"""The members of a scorecard that follow from its lines."""
_NAMES = ("suite", "condition", "model")
_DIGEST, _US, _STATEMENTS = "decisions_sha256", "pytest-decisiongate", "thresholds.statement"
_FIRST_FORMAT_OF_THESE_THRESHOLDS, _EARLIER_THRESHOLDS = 3, "thresholds.sample_coverage"
_ABSENT = object()
_INTERVAL = ("low", "high")
# A temperature that is fitted again on another processor can differ in its last digits.
_TOLERANCE = 1e-6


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
    rebuilt: dict[Key, Scorecard] = field(default_factory=dict)
    costs: dict[Key, DecisionCosts] = field(default_factory=dict)
    summaries: set[str] = field(default_factory=set)
    """The kinds whose tables were checked."""


def verify_folder(folder: Path) -> Verification:
    path = folder / "scorecards.json"
    result = read_result(folder)
    cards, texts = result.scorecards, read_bytes(folder / "decisions.jsonl").splitlines()
    by_scorecard = _by_scorecard(texts, folder / "decisions.jsonl")
    found, installed = Verification(lines=len(texts)), installed_packages()
    if not result.report_text:  # The reasons were pooled after they were counted.
        found.checked.remove("unanswered_reasons")
    if result.format < _FIRST_FORMAT_OF_THESE_THRESHOLDS:
        found.checked[found.checked.index("thresholds")] = _EARLIER_THRESHOLDS
    elif result.packages.get(_US, installed.get(_US)) != installed.get(_US):
        found.unchecked.add(_STATEMENTS)  # Another release may word them otherwise.
    is_as_written = result.decisions_sha256 == digest_of_lines(texts)
    with as_damage_to(folder):
        for card in cards:
            found.mismatches += [
                f"{_name(card.key)}: {m}" for m in _check(card, by_scorecard, found)
            ]
        if not found.mismatches:
            found.mismatches += _check_summaries(result, found)
    if not cards and not texts and is_as_written:
        raise DecisionGateError(f"{shown(path)} has no scorecard, so there is nothing to verify.")
    for key in sorted(by_scorecard.keys() - {card.key for card in cards}):
        lines = counted(len(by_scorecard[key]), "line")
        found.mismatches.append(f"{_name(key)}: {lines} and no scorecard")
    if not is_as_written:
        found.mismatches.append(
            f"decisions.jsonl does not match {_DIGEST}: a line was added, removed or edited"
        )
    drawn_by = result.resampling, result.packages.get("numpy")
    if found.mismatches and drawn_by != (RESAMPLING, installed["numpy"]):
        found.caveat = (
            "It was written with another numpy or method of resampling, which can move p-values "
            "and held-out figures a little. Its `packages` has the versions to verify it with."
        )
    found.scorecards = len(cards)
    found.unchecked_beside = _filled(result) - {"format", "scorecards", "summaries", _DIGEST}
    kinds = {each.kind for each in result.summaries} - found.summaries
    found.unchecked_beside |= {f"summaries of {kind}" for kind in kinds}
    return found


def _by_scorecard(texts: Sequence[bytes], path: Path) -> dict[Key, list[bytes]]:
    """The lines stay text until their turn, as all of them parsed can take gigabytes."""
    groups = defaultdict(list)
    for number, text in enumerate(texts, start=1):
        try:
            line = json.loads(text)
            groups[str(line["suite"]), str(line["condition"]), str(line["model"])].append(text)
        except MALFORMED:
            raise damaged(path, f"line {number} is no decision", REMEDY) from None
    return dict(groups)


def _check(
    card: ScorecardRecord, texts: Mapping[Key, list[bytes]], found: Verification
) -> Iterator[str]:
    suite, condition, model = key = card.key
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
        subject = Subject(
            suite,
            condition,
            model,
            kind=card.kind,
            references=references,
            computed_gold=card.computed_gold,
            terms={each.question: _terms(each.policy) for each in card.thresholds if each.policy},
        )
        variants = variants_of(lines)
        variants.scaled_means = "scaled" if card.scaled_in_scope else "scaled_in_scope"
        scorecard = Scorecard(subject, variants)
    except Impossible as error:
        yield str(error)
        return

    recomputed = scorecard_record(scorecard, settings := _settings(card))
    if fits := priced_fits(scorecard, settings):
        found.costs[key] = DecisionCosts.of(fits)
    stored, again = (_figures(each, found) for each in (card, recomputed))
    if condition == WITHIN and not first_stage:
        found.unchecked.add("measures.hierarchical_accuracy")
        for record in (stored, again):
            record["measures"] = record["measures"] | {"hierarchical_accuracy": None}
    if not card.scaled_in_scope:
        again = _without(again, {"scaled_in_scope", "traffic_ece"}, stored)
    of_figures = Differences()
    of_figures.compare("", stored, again)
    if _EARLIER_THRESHOLDS in found.checked:
        _compare_earlier_thresholds(card, scorecard, of_figures)
    yield from of_figures.found
    for line, line_again in zip(lines, lines_of(scorecard), strict=True):
        of_line = Differences()
        if line != line_again | {n: list(v) for n, v in line_again.items() if type(v) is tuple}:
            if not card.scaled_in_scope:
                line_again.pop("traffic_scaling", None)
            of_line.compare("", {name: line.get(name) for name in line_again}, line_again)
        yield from (f"{line_name(line)}: {each}" for each in of_line.found)

    found.rebuilt[key] = scorecard.compact()
    found.figures += of_figures.figures
    found.unchecked |= _filled(card) - {*found.checked, *_NAMES, "kind"}
    if "scaling" in lines[0]:
        found.trusted.add("the temperatures that a calibration split gave")
    if any("flipped" in line for line in lines):
        found.trusted.add("which answers flipped")


def _terms(policy: PolicyRecord) -> Terms:
    return Terms(policy.max_miss, policy.max_risk, Costs(**policy.costs) if policy.costs else None)


def _settings(card: ScorecardRecord) -> Settings:
    asked = card.thresholds[0].model_dump(include={"risk", "guarantee"})
    if any(each.policy and each.policy.risk is None for each in card.thresholds):
        del asked["risk"]
    return Settings(**asked)


def _compare_earlier_thresholds(
    card: ScorecardRecord, scorecard: Scorecard, differences: "Differences"
) -> None:
    """Another test chose them, so they cannot be chosen again. What they accept can be counted."""
    for number, record in enumerate(card.thresholds):
        nested = {
            "": record,
            ".in_scope_only": record.in_scope_only,
            ".empirical": record.empirical,
        }
        for path, each in nested.items():
            if each and each.threshold is not None:
                part = scorecard.question(each.question)
                at = part.at(each.threshold, out_of_scope_share=0 if path else None)
                name = f"thresholds[{number}]{path}.sample_coverage"
                differences.compare(name, each.sample_coverage, float(at.coverage))


def _check_summaries(result: RunResult, found: Verification) -> Iterator[str]:
    live = [card.model for card in result.scorecards if card.escalated is not None]
    for stored in result.summaries:
        suite, kind = stored.suite, stored.kind
        if again := _rebuilt_summary(stored, found.rebuilt, live, found.costs):
            tables = Differences()
            tables.compare(
                "tables", *([t.as_json()["rows"] for t in s.tables] for s in (stored, again))
            )
            yield from (f"the {kind} of {suite}: {each}" for each in tables.found)
            found.figures += tables.figures
            found.summaries.add(kind)


def _rebuilt_summary(
    stored: SummaryRecord,
    cards: Mapping[Key, Scorecard],
    live: Sequence[str],
    costs: Mapping[Key, DecisionCosts],
) -> SummaryRecord | None:
    """None for a kind that needs more than the lines hold, or conditions that have none."""
    suite, model, kind = stored.suite, stored.model, stored.kind
    own = {c.condition: c for c in cards.values() if (c.suite, c.model) == (suite, model)}
    found = None
    if kind == "comparison":
        tables = {
            c.model: c.table for c in cards.values() if (c.suite, c.condition) == (suite, BASE)
        }
        priced = {m: costs[key] for m in tables if (key := (suite, BASE, m)) in costs}
        # No setting moves a table.
        found = compared.summary(Comparison(tables), Settings(), live, priced)
    elif kind == "cardinality" or (kind == "hierarchy" and {BASE, GROUP} <= own.keys()):
        found = SUMMARIES[kind](kind, own)
    return summary_record(found, suite, model) if found else None


def _figures(card: ScorecardRecord, found: Verification) -> dict[str, Any]:
    figures = {name: each for name, each in card.as_json().items() if name in found.checked}
    figures["raw"]["unavailable"] = bool(card.raw.unavailable)
    for suspect in figures["suspects"]:
        del suspect["state"]
    for threshold in figures["thresholds"] if _STATEMENTS in found.unchecked else ():
        for each in (threshold, threshold.get("in_scope_only"), threshold.get("empirical")):
            for wording in ("statement", "blind_spots"):
                (each or {}).pop(wording, None)
    return figures


def _without(recomputed: Any, members: set[str], stored: Any) -> Any:
    """Leaves out these members wherever the report, which is an earlier one, lacks them."""
    if not (isinstance(recomputed, Mapping) and isinstance(stored, Mapping)):
        return recomputed
    return {
        name: _without(each, members, stored.get(name))
        for name, each in recomputed.items()
        if name in stored or name not in members
    }


def _filled(record: Stored) -> set[str]:
    return {name for name, value in record if value}


def _parsed(texts: Sequence[bytes]) -> list[Line]:
    return list(map(json.loads, texts))


def _place(line: Line) -> tuple[str, str]:
    return line["id"], line["question"]


def _name(key: Key) -> str:
    suite, condition, model = key
    return f"{model} on {title(suite, condition)}"


@dataclass
class Differences:
    """Between what a report holds and what was recomputed, figure by figure."""

    figures: int = 0
    """How many numbers were compared."""
    found: list[str] = field(default_factory=list)

    def compare(self, path: str, stored: Any, recomputed: Any) -> None:
        """The ends of intervals are passed over."""
        if isinstance(stored, Mapping) and isinstance(recomputed, Mapping):
            has_interval = all(isinstance(recomputed.get(end), float) for end in _INTERVAL)
            for name in {**recomputed, **stored}:
                if not (has_interval and name in _INTERVAL):
                    is_value = has_interval and name == "value"
                    inner = path if is_value else f"{path}.{name}".lstrip(".")
                    self.compare(inner, stored.get(name, _ABSENT), recomputed.get(name, _ABSENT))
        elif _is_list(stored) and _is_list(recomputed) and len(stored) == len(recomputed):
            for number, pair in enumerate(zip(stored, recomputed, strict=True)):
                self.compare(f"{path}[{number}]", *pair)
        else:
            self.figures += _is_number(recomputed)
            if not _agree(stored, recomputed):
                self.found.append(f"{path} is {_shown(stored)}, recomputed as {_shown(recomputed)}")


def _agree(stored: Any, recomputed: Any) -> bool:
    if not (_is_number(stored) and _is_number(recomputed)):
        return type(stored) is type(recomputed) and stored == recomputed
    if isinstance(recomputed, int):
        return bool(stored == recomputed)
    return math.isclose(stored, recomputed, rel_tol=_TOLERANCE, abs_tol=1e-12)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _shown(value: Any) -> str:
    if value is _ABSENT:
        return "missing"
    if isinstance(value, float):
        return f"{value:.9g}"
    if _is_list(value):
        return f"a list of {len(value):,}"
    return "a table" if isinstance(value, Mapping) else excerpt(to_json(value), 40)
