"""Opens a report that was written earlier."""

from pathlib import Path

from pytest_decisiongate.core.files import damaged, read_bytes, read_document
from pytest_decisiongate.report.files import FORMAT, digest_of_lines
from pytest_decisiongate.report.lines import Record

REMEDY = "Write it again with --dg-report."


def read_scorecards(folder: Path) -> Record:
    return read_document(folder / "scorecards.json", newest_format=FORMAT, remedy=REMEDY)


def read_decision_lines(folder: Path, document: Record) -> list[bytes]:
    """Only as they were written with `document`, the folder's `scorecards.json`."""
    lines = read_bytes(folder / "decisions.jsonl").splitlines()
    if digest_of_lines(lines) != document.get("decisions_sha256"):
        raise damaged(folder, "decisions.jsonl was edited", REMEDY)
    return lines
