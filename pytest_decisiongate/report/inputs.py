"""`verification.json`: all that a result was made from, but for the lines of `decisions.jsonl`.

It has no state, and no digest of one. `verification/rebuilding.py` makes the result from it again.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, Literal

from pydantic import Field

from pytest_decisiongate.report.result import About, Stored
from pytest_decisiongate.scoring.baseline import Baseline
from pytest_decisiongate.scoring.baseline_file import baseline_text
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decision_lines import lines_of
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.gate import Verdict
from pytest_decisiongate.scoring.matching import Matching
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.variants import Variant, Variants

AS_THEY_ARE = {"kind", "repeat", "sampled_from", "exposed", "computed_gold", "states_probabilities"}
"""The members of a `Subject` that `ScorecardInputs` has under the same name."""
_SOURCE = (".py", ".html", ".css", ".js")


class ScorecardInputs(About):
    kind: str = "base"
    repeat: bool = False
    sampled_from: int | None = None
    exposed: bool = False
    computed_gold: bool = False
    states_probabilities: bool = False
    references: list[str] = Field(default=[])
    terms: dict[str, dict[str, Any]] = Field(default={})
    checked_labels: list[tuple[str, str]] = Field(default=[])
    has_suite: bool = True
    has_rules: bool = False
    is_compared: bool = False
    provenance: dict[str, Any] = Field(default={})
    calibration: list[Any] = Field(default=[])
    lines: list[Any] = Field(default=[])
    """Only of one that has none in `decisions.jsonl`."""


class CheckInputs(About):
    """Of one check against a baseline."""

    composed: bool
    variant: Variant
    parts: list[tuple[Literal["question", "segment", "without"], str, list[str]]]
    among: int
    named: str | None
    """The model of `--dg-baseline`."""
    command: str | None = None
    gone: list[str]
    """The baseline's ids that the suite no longer has."""
    baseline: dict[str, Any]


class Inputs(Stored):
    code_sha256: str = ""
    settings: dict[str, Any] = Field(default={})
    run: dict[str, Any] = Field(default={})
    """A copy of the result's members that say how the run went."""
    scorecards: list[ScorecardInputs] = Field(default=[])
    references: list[ScorecardInputs] = Field(default=[])
    """The conditions that a scorecard is held against, and that have none of their own."""
    required: list[ScorecardInputs] = Field(default=[])
    """The required rows of each scorecard that missed one."""
    rules: dict[str, list[dict[str, Any]]] = Field(default={})
    checks: list[CheckInputs] = Field(default=[])


def scorecard_inputs(card: Scorecard, **members: Any) -> ScorecardInputs:
    subject, calibration = card.subject, card.variants.calibration
    return ScorecardInputs(
        **_about(card),
        **{name: getattr(subject, name) for name in AS_THEY_ARE},
        references=list(subject.references),
        terms={question: asdict(each) for question, each in subject.terms.items()},
        checked_labels=list(subject.checked_labels),
        has_suite=subject.suite_ids is not None,
        has_rules=bool(subject.rules),
        calibration=[] if calibration is None else _lines(card, calibration),
        **members,
    )


def rows_inputs(card: Scorecard, rows: Decisions) -> ScorecardInputs:
    return ScorecardInputs(**_about(card), lines=_lines(card, rows))


def check_inputs(
    card: Scorecard, before: Baseline, verdict: Verdict, among: int, named: str | None
) -> CheckInputs:
    """The lines lack states and wording, so the baseline keeps only the mark of what was edited."""
    subject, reworded = card.subject, verdict.differences.reworded
    edited = card.table[Matching(before, card).is_edited].keys if verdict.differences.edited else []
    marked = replace(
        before,
        header=before.header.model_copy(update={"questions": dict.fromkeys(reworded, "reworded")}),
        state=Column.of(map(dict.fromkeys(edited, "edited").get, before.keys)),
    )
    ids = {id_ for id_, _ in before.keys}
    return CheckInputs(
        **_about(card),
        composed=subject.composed,
        variant=subject.variant,
        parts=[(kind, column, sorted(values)) for kind, column, values in subject.parts],
        among=among,
        named=named,
        gone=sorted(ids.difference(subject.suite_ids or ids)),
        baseline=json.loads(baseline_text(marked)),
    )


@cache
def code_sha256() -> str:
    """Tells releases apart, also those that were installed from commits with one version."""
    digest = hashlib.sha256()
    for each in _source_files(files("pytest_decisiongate")):
        digest.update(each.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _source_files(folder: Traversable) -> Iterator[Traversable]:
    for each in sorted(folder.iterdir(), key=lambda each: each.name):
        if each.is_dir():
            yield from _source_files(each)
        elif each.name.endswith(_SOURCE) and not each.name.startswith("."):
            yield each


def _lines(card: Scorecard, rows: Decisions) -> list[Mapping[str, Any]]:
    return list(lines_of(Scorecard(replace(card.subject, parts=()), Variants(rows))))


def _about(card: Scorecard) -> dict[str, Any]:
    return {name: getattr(card, name) for name in About.model_fields}
