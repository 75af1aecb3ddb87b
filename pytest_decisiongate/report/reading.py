"""Opens a report that was written earlier."""

import os
from pathlib import Path

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import damaged, read_bytes, read_document, shown
from pytest_decisiongate.report.files import digest_of_lines
from pytest_decisiongate.report.folder import DECISIONS, FORMAT, OVERVIEW, PARTS, SCORECARDS
from pytest_decisiongate.report.lines import Record

REMEDY = "Write it again with --dg-report."


def read_scorecards(folder: Path) -> Record:
    if holds_several(folder):
        raise DecisionGateError(
            f"{shown(folder)} has the reports of several projects. Name one of the folders in "
            f"{shown(folder / PARTS)}."
        )
    return read_document(folder / SCORECARDS, newest_format=FORMAT, remedy=REMEDY)


def holds_several(folder: Path) -> bool:
    return os.path.exists(folder / OVERVIEW) and not os.path.exists(folder / SCORECARDS)  # noqa: PTH110


def read_overview(folder: Path) -> Record:
    return read_document(folder / OVERVIEW, newest_format=FORMAT, remedy=REMEDY)


def read_decision_lines(folder: Path, document: Record) -> list[bytes]:
    """Only as they were written with `document`, the folder's `scorecards.json`."""
    lines = read_bytes(folder / DECISIONS).splitlines()
    if digest_of_lines(lines) != document.get("decisions_sha256"):
        raise damaged(folder, "decisions.jsonl was edited", REMEDY)
    return lines
