"""Writing replaces only an earlier file of the same kind and subject."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import check_format, read_bytes, shown
from pytest_decisiongate.core.text import title

_MEMBER_ON_A_LINE = re.compile(rb'^  "(\w+)": ("[^"\n]*"|[\d.]+),', re.MULTILINE)


def earlier_content(path: Path) -> bytes:
    """What writing there would replace. An empty file, such as mktemp makes, is no loss."""
    try:
        if not (path.exists() or path.is_symlink()):
            return b""
        is_file = path.is_file()
    except OSError as error:
        raise DecisionGateError(f"cannot write {shown(path)}: {error.strerror}.") from None
    if not is_file:
        raise DecisionGateError(f"{shown(path)} exists and is not a file. Name another.")
    return read_bytes(path)


def not_replaced(path: Path, because: str, output: str = "file with -o") -> DecisionGateError:
    return DecisionGateError(
        f"{shown(path)} {because}, so it was left as it is. Name another {output}, or "
        "remove that file if it is to be replaced."
    )


def require_policy_of(
    path: Path, suite: str, condition: str, model: str, *, newest_format: int
) -> None:
    """The model's version is no part of it, since an upgrade is the usual reason to fit again."""
    if not (content := earlier_content(path)):
        return
    found = _top_level(content)
    for number in found.get("format", ()):
        if isinstance(number, int):
            check_format(path, number, newest_format)
    # A baseline has a format, a suite, a condition and a model too.
    if not found.keys() >= {"format", "suite", "condition", "model", "guarantee"}:
        raise not_replaced(
            path, "exists and is not a policy, or is damaged past recognition", "file"
        )
    ours = {"suite": suite, "condition": condition, "model": model}
    theirs = {
        name: next((str(each) for each in found[name] if each != own), own)
        for name, own in ours.items()
    }
    if theirs != ours:
        held = f"{theirs['model']} on {title(theirs['suite'], theirs['condition'])}"
        raise not_replaced(
            path,
            f"holds the policy of {held}, and not of {model} on {title(suite, condition)}",
            "file",
        )


def _top_level(content: bytes) -> dict[str, list[Any]]:
    """Each member's values. A policy that is cut short, or has a merge conflict, still has them."""
    with suppress(ValueError, RecursionError, AttributeError):
        return {name: [value] for name, value in json.loads(content).items()}
    found: dict[str, list[Any]] = {}
    for name, value in _MEMBER_ON_A_LINE.findall(content):
        with suppress(ValueError):
            parsed = json.loads(value)
            found.setdefault(name.decode(), []).append(parsed)
    return found
