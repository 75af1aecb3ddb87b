"""The files that we store: UTF-8 with LF, never half written, each with a format number."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError

# The part that starts with bars is the common ancestor, which git's diff3 style adds.
_CONFLICT = re.compile(
    rb"^<{7} [^\n]*\n(?P<ours>(?:(?![|=<]{7}).*\n)*+)(?:\|{7}.*\n(?:(?![=<]{7}).*\n)*+)?"
    rb"={7}\r?\n(?P<theirs>(?:(?![><]{7}).*\n)*+)>{7}.*\n?",
    re.MULTILINE,
)


class NewerFormat(DecisionGateError):
    """A later release wrote this file, so it must be neither read nor overwritten."""


def write_lines(path: Path, lines: Iterable[str]) -> None:
    scratch = path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{line}\n" for line in lines)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise DecisionGateError(f"cannot write {shown(path)}: {error.strerror}.") from None


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    write_lines(path, [json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)])


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DecisionGateError(f"cannot read {shown(path)}: {error.strerror}.") from None


def read_document(path: Path, *, newest_format: int, remedy: str) -> dict[str, Any]:
    """One of our JSON files. `remedy` tells the user how to replace a damaged one."""
    return document_in(read_bytes(path), path, newest_format=newest_format, remedy=remedy)


def document_in(content: bytes, path: Path, *, newest_format: int, remedy: str) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        conflicted = b"\n<<<<<<< " in b"\n" + content
        cause = "it has merge-conflict markers" if conflicted else str(error)
        raise damaged(path, cause, remedy) from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise damaged(path, "it has no format number", remedy)
    check_format(path, document["format"], newest_format)
    return document


def sides_of_conflict(content: bytes) -> tuple[bytes, bytes] | None:
    """The file as the current branch and the other would have it, if git left a conflict in it."""
    if not _CONFLICT.search(content):
        return None
    return _CONFLICT.sub(rb"\g<ours>", content), _CONFLICT.sub(rb"\g<theirs>", content)


def check_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise NewerFormat(
            f"{shown(path)} has format {found}, and this release reads up to {newest}. "
            "Upgrade pytest-decisiongate."
        )


def damaged(path: Path, cause: str, remedy: str) -> DecisionGateError:
    return DecisionGateError(f"{shown(path)} is damaged: {cause}. {remedy}")


def shown(path: Path) -> str:
    """A path as the user would type it."""
    path = Path(os.path.normpath(path))
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()
