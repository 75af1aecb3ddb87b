"""Which files in a report's folder are ours, and so may be replaced or withdrawn.

A file is known by its own content, as a user's may lie beside ours.
"""

import json
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import check_format, read_bytes, shown, write_lines

PAGE, SUMMARY = "index.html", "summary.md"
SCORECARDS, DECISIONS = "scorecards.json", "decisions.jsonl"
VERIFICATION = "verification.json"
OVERVIEW = "decisiongate-projects.json"
"""Takes the place of the three above in the report on several projects."""
NEWEST_FORMATS = {SCORECARDS: 3, OVERVIEW: 1}
PARTS = "projects"
"""The subfolder that then holds each project's report."""
_WITHDRAWN = "❌ The run did not get as far as a report."
_MEMBERS = {SCORECARDS: ("scorecards", "decisions_sha256"), OVERVIEW: ("reports", "exit_status")}


def check_replaceable(folder: Path) -> None:
    """Raises unless a report can be written there, over nothing but an earlier report of ours."""
    try:
        for each in (folder, *_parts(folder)):
            _check_files(each)
    except OSError as error:
        raise DecisionGateError(
            f"cannot write {shown(folder)}/: {error.strerror}. Name a folder for the report that "
            "can be written to."
        ) from None


def withdraw_pages(folder: Path) -> None:
    """The JSON files stay, and `decisiongate report` can write their pages again."""
    check_replaceable(folder)
    for each in (folder, *_parts(folder)):
        if any((each / name).exists() for name in _IS_OURS):
            write_lines(each / SUMMARY, [_WITHDRAWN])
            remove(each / PAGE)


def standing_page(folder: Path) -> Path | None:
    """A page there that still shows the verdict of an earlier run."""
    for path in (folder / SUMMARY, folder / PAGE):
        with suppress(OSError, DecisionGateError):
            if path.is_file() and _IS_OURS[path.name](path) and not is_withdrawn(path):
                return path
    return None


def pages_for(command: str, folder: Path) -> list[Path]:
    """Where `monitor` or `history` may write its page. A run's report keeps or takes the index."""
    pages, ours = [folder / f"{command}.html"], b'(?s).*<p class="product">decisiongate '
    require_ours(pages[0], ours + command.encode())
    if not any((folder / name).exists() for name in (SCORECARDS, OVERVIEW, SUMMARY)):
        require_ours(folder / PAGE, ours)
        pages.append(folder / PAGE)
    return pages


def require_ours(path: Path, opening: bytes) -> None:
    if os.path.lexists(path) and not (path.is_file() and re.match(opening, read_bytes(path))):
        raise DecisionGateError(
            f"{shown(path)} was not written by this command, which would replace it. Name another "
            "folder, or move that file."
        )


def remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise DecisionGateError(f"cannot remove {shown(path)}: {error.strerror}.") from None


def _check_files(folder: Path) -> None:
    for name, is_ours in _IS_OURS.items():
        if os.path.lexists(path := folder / name) and not (path.is_file() and is_ours(path)):
            raise DecisionGateError(
                f"{shown(path)} is not part of a decisiongate report, and the report would replace "
                "it. Name another folder for the report, or move that file."
            )
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    tempfile.TemporaryFile(dir=nearest).close()


def _parts(folder: Path) -> list[Path]:
    """The folders of the projects that the report there lists."""
    with suppress(DecisionGateError, ValueError, LookupError, TypeError, RecursionError):
        if (folder / OVERVIEW).is_file():
            listed = json.loads(read_bytes(folder / OVERVIEW))["reports"]
            return [folder / PARTS / Path(each["folder"]).name for each in listed]
    return []


def _is_our_document(path: Path) -> bool:
    content, (first, other) = read_bytes(path), _MEMBERS[path.name]
    if isinstance(document := _parsed(content), dict):
        found = document.get("format")
        if not isinstance(found, int) or first not in document:
            return False
        check_format(path, found, NEWEST_FORMATS[path.name])
        return other in document
    # One that was cut short, or has merge-conflict markers, is mended by writing it again.
    opening = re.match(rb'\{\r?\n  "format": (\d{1,9}),\r?\n  "%b": \[' % first.encode(), content)
    if opening:
        check_format(path, int(opening[1]), NEWEST_FORMATS[path.name])
    return opening is not None


def _are_our_decisions(path: Path) -> bool:
    if not (content := read_bytes(path)):  # That of a run which scored nothing.
        return True
    first = _parsed(content.partition(b"\n")[0])
    members = {"suite", "condition", "model", "id", "question", "brier", "probabilities"}
    return isinstance(first, dict) and members <= first.keys()


def _is_our_verification(path: Path) -> bool:
    return re.match(rb'\{\s*"code_sha256":', read_bytes(path)) is not None


def _is_our_summary(path: Path) -> bool:
    heading = "## (❌|⚠️|✅) decisiongate: ".encode()
    return is_withdrawn(path) or re.match(heading, read_bytes(path)) is not None


def is_withdrawn(path: Path) -> bool:
    return read_bytes(path).strip() == _WITHDRAWN.encode()


def _is_our_page(path: Path) -> bool:
    content = read_bytes(path)
    marks = " · decisiongate</title>", '<p class="product">decisiongate '
    return all(mark.encode() in content for mark in marks)


def _parsed(content: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(content)


_IS_OURS: dict[str, Callable[[Path], bool]] = {
    SCORECARDS: _is_our_document,
    OVERVIEW: _is_our_document,
    DECISIONS: _are_our_decisions,
    VERIFICATION: _is_our_verification,
    SUMMARY: _is_our_summary,
    PAGE: _is_our_page,
}
