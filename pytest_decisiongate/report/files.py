"""The files of `--dg-report`."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from pytest_decisiongate.core.files import write_json, write_lines
from pytest_decisiongate.report.folder import (
    DECISIONS,
    FORMAT,
    OVERVIEW,
    PAGE,
    SCORECARDS,
    SUMMARY,
    check_replaceable,
    remove,
    withdraw_pages,
)
from pytest_decisiongate.report.lines import Record
from pytest_decisiongate.report.markdown import summary_markdown
from pytest_decisiongate.report.privacy import document_without_text, lines_without_text


def write_reports(folder: Path, document: Record, decision_lines: Iterable[str]) -> Record:
    """`document` has the members of `scorecards.json`. Returns it as it was written."""
    if not document.get("report_text", True):
        document = document_without_text(document)
        decision_lines = lines_without_text(decision_lines)
    lines = list(decision_lines)
    document = document | {"decisions_sha256": digest_of_lines(line.encode() for line in lines)}
    withdraw_pages(folder)
    remove(folder / OVERVIEW)
    write_lines(folder / DECISIONS, lines)
    write_json(folder / SCORECARDS, {"format": FORMAT, **document})
    # As it would be read, so that `decisiongate report` writes the same pages.
    written: Record = json.loads(json.dumps(document))
    _write_pages(folder, written)
    return written


def rewrite_pages(folder: Path, document: Record) -> None:
    check_replaceable(folder)
    _write_pages(folder, document)


def digest_of_lines(lines: Iterable[bytes]) -> str:
    """That of the file as we write it, whatever line endings it has been given since."""
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line + b"\n")
    return digest.hexdigest()


def _write_pages(folder: Path, document: Record) -> None:
    from pytest_decisiongate.report.html.page import page  # Only a report needs jinja2.

    # The summary comes last, so that a run which fails to write the rest leaves no green one.
    write_lines(folder / PAGE, [page(document)])
    write_lines(folder / SUMMARY, [summary_markdown(document)])
