"""Writes the files of `--dg-report`, and reads them again."""

import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_decisiongate.core.answer import LEFT_OUT, kind_of
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import (
    damaged,
    read_bytes,
    read_document,
    shown,
    write_json,
    write_lines,
)
from pytest_decisiongate.core.text import to_json
from pytest_decisiongate.report.folder import (
    DECISIONS,
    NEWEST_FORMATS,
    OVERVIEW,
    PAGE,
    PARTS,
    SCORECARDS,
    SUMMARY,
    VERIFICATION,
    remove,
    withdraw_pages,
)
from pytest_decisiongate.report.inputs import Inputs
from pytest_decisiongate.report.lines import SKIPPED_IN_CI
from pytest_decisiongate.report.markdown import summary_markdown
from pytest_decisiongate.report.migration import EARLIER_STATUSES, add_missing_members
from pytest_decisiongate.report.result import Gate, Key, RunResult

REMEDY = "Write it again with --dg-report."
_SEE_THE_LOG = "pytest's output says why"
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class EditedInputs(DecisionGateError):
    """`verification.json` is not the one that was written with `scorecards.json`."""


def write_reports(
    folder: Path, result: RunResult, decision_lines: Iterable[str], inputs: Inputs | None = None
) -> RunResult:
    """Returns the result as it was written. An earlier release's has no `inputs`."""
    lines = list(decision_lines)
    if not result.report_text:
        result = without_text(result)
        lines = _cut_reasons(result, lines)
        inputs = inputs and _inputs_without_text(inputs)
    result.decisions_sha256 = digest_of_lines(line.encode() for line in lines)
    withdraw_pages(folder)
    remove(folder / OVERVIEW)
    write_lines(folder / DECISIONS, lines)
    if inputs:
        write_lines(folder / VERIFICATION, [text := to_json(inputs.as_json())])
        result.verification_sha256 = digest_of_lines([text.encode()])
    write_json(folder / SCORECARDS, result.as_json())
    write_pages(folder, result)
    return result


def write_pages(folder: Path, result: RunResult) -> None:
    for name, text in pages(result).items():
        write_lines(folder / name, [text])


def pages(result: RunResult) -> dict[str, str]:
    from pytest_decisiongate.report.html.page import page  # Only a report needs jinja2.

    # The summary comes last, so that a run which fails to write the rest leaves no green one.
    return {PAGE: page(result), SUMMARY: summary_markdown(result)}


def read_result(folder: Path) -> RunResult:
    if holds_several(folder):
        raise DecisionGateError(
            f"{shown(folder)} has the reports of several projects. Name one of the folders in "
            f"{shown(folder / PARTS)}."
        )
    newest = NEWEST_FORMATS[SCORECARDS]
    document = read_document(folder / SCORECARDS, newest_format=newest, remedy=REMEDY)
    with as_damage_to(folder):
        # A result may start empty, but a file without its gates must not read as one with none.
        for name in ("scorecards", "summaries", "changes", "gates", "stopped"):
            if name not in document:
                raise KeyError(name)
        for change in document["changes"]:
            change["status"] = EARLIER_STATUSES.get(change["status"], change["status"])
        result = RunResult.model_validate(document)
    add_missing_members(result)
    return result


def read_decision_lines(folder: Path, result: RunResult) -> list[bytes]:
    """Only as they were written with `result`, the folder's `scorecards.json`."""
    lines = read_bytes(folder / DECISIONS).splitlines()
    if digest_of_lines(lines) != result.decisions_sha256:
        raise damaged(folder, "decisions.jsonl was edited", REMEDY)
    return lines


def read_inputs(folder: Path, result: RunResult) -> Inputs | None:
    """Only as they were written with `result`. None for the report of an earlier release."""
    if result.verification_sha256 is None:
        return None
    content = read_bytes(folder / VERIFICATION)
    if digest_of_lines(content.splitlines()) != result.verification_sha256:
        raise EditedInputs(str(damaged(folder, f"{VERIFICATION} was edited", REMEDY)))
    with as_damage_to(folder):
        return Inputs.model_validate(json.loads(content))


def holds_several(folder: Path) -> bool:
    return os.path.exists(folder / OVERVIEW) and not os.path.exists(folder / SCORECARDS)  # noqa: PTH110


@contextmanager
def as_damage_to(folder: Path) -> Iterator[None]:
    """For code that trusts what the folder's files hold."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        state = "missing" if first["type"] == "missing" else "malformed"
        raise damaged(folder, f"{'.'.join(map(str, first['loc']))!r} is {state}", REMEDY) from None
    except MALFORMED as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a member is malformed"
        raise damaged(folder, cause, REMEDY) from None


def digest_of_lines(lines: Iterable[bytes]) -> str:
    """That of the file as we write it, whatever line endings it has been given since."""
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line + b"\n")
    return digest.hexdigest()


def without_text(result: RunResult) -> RunResult:
    """A copy without the states, and the messages in its listings, which may quote one."""
    result = RunResult.model_validate(result.as_json())
    listings = [each for card in result.scorecards for each in (card.misses, card.other_errors)]
    listings += [each for c in result.changes for each in (c.now_wrong, c.now_right)]
    for listing in filter(None, listings):
        for each in listing.listed:
            each.state, each.unanswered = LEFT_OUT, _kind(each.unanswered)
    for card in result.scorecards:
        for suspect in card.suspects:
            suspect.state = LEFT_OUT
    for stop in result.stopped:
        stop.reason = LEFT_OUT
    result.gates = list(map(_gate_without_text, result.gates))
    return result


def _gate_without_text(gate: Gate) -> Gate:
    """A model or a test words the reason of a skip, and so may quote a state in it."""
    if gate.outcome == "skipped" and gate.reason:
        return gate.model_copy(update={"reason": _SEE_THE_LOG})
    if gate.reason and gate.reason.startswith(SKIPPED_IN_CI):
        return gate.model_copy(update={"reason": SKIPPED_IN_CI + _SEE_THE_LOG})
    return gate


def _cut_reasons(result: RunResult, texts: Iterable[str]) -> list[str]:
    """Returns the lines with only the kind of each reason, and counts those in the `result`."""
    kinds: dict[Key, Counter[str]] = defaultdict(Counter)
    lines = []
    for text in texts:
        lines.append(to_json(line := _line_without_text(json.loads(text))))
        if line["unanswered"]:
            kinds[line["suite"], line["condition"], line["model"]][line["unanswered"]] += 1
    for card in result.scorecards:
        card.unanswered_reasons = dict(kinds[card.key].most_common())
    return lines


def _inputs_without_text(inputs: Inputs) -> Inputs:
    inputs = Inputs.model_validate(inputs.as_json())
    if gates := inputs.run.get("gates"):
        inputs.run["gates"] = [_gate_without_text(Gate.model_validate(n)).as_json() for n in gates]
    for each in (*inputs.scorecards, *inputs.references, *inputs.required):
        for lines in (each.calibration, each.lines):
            lines[:] = map(_line_without_text, lines)
    return inputs


def _line_without_text(line: Mapping[str, Any]) -> dict[str, Any]:
    return {**line, "unanswered": _kind(line["unanswered"])}


def _kind(reason: str | None) -> str | None:
    return None if reason is None else kind_of(reason)
