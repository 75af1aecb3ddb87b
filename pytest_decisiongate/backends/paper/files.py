"""The files of the paper's repository: where they lie, and what their lines hold."""

import gzip
import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pytest_decisiongate.backends.paper.conditions import PaperCondition
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.files import damaged, read_bytes, shown
from pytest_decisiongate.core.text import excerpt

RESTORE = "Restore it from the paper's repository, pozapas/system-one-models-survey."
_ANSWER_FILE = re.compile(r"(e2_)?d[123]_\w+__rep\d+\.jsonl(\.gz)?")
_Model = TypeVar("_Model", bound=BaseModel)


class Said(BaseModel):
    probs: dict[str, float] | None = None
    raw: Any = None


class AnswerLine(BaseModel):
    """The outcome of one request. A failure has an `error`, and no `answers`."""

    key: str
    condition: str
    rep: int
    model: str
    error: str | None = None
    answers: dict[str, Said | None] = {}
    revision: str | None = None
    request_hash: str | None = None
    usage_in: int | None = None
    latency_s: float | None = None


class Gold(BaseModel):
    label: str | None
    options: tuple[str, ...]
    native_options: tuple[str, ...]


class InputLine(BaseModel):
    item_id: str
    state: Any
    questions: dict[str, Any]
    gold: dict[str, Gold]


def is_answer_file(path: Path) -> bool:
    return bool(_ANSWER_FILE.fullmatch(path.name))


def check_is_a_models_folder(folder: Path) -> None:
    if any(map(is_answer_file, folder.glob("*.jsonl*"))):
        return
    for pattern in ("*/*.jsonl*", "answers/*/*.jsonl*", "results/answers/*/*.jsonl*"):
        if models := sorted({n.parent for n in folder.glob(pattern) if is_answer_file(n)}):
            raise DecisionGateError(
                f"{shown(folder)} has the answers of several models. Name one of the folders in "
                f"{shown(models[0].parent)}: {', '.join(each.name for each in models)}."
            )
    raise DecisionGateError(
        f"{shown(folder)} is a folder. Name a file of answers, or a model's folder under "
        "results/answers in a clone of the paper's repository."
    )


def answer_file(folder: Path, condition: PaperCondition) -> Path:
    name = f"{condition.name}__rep{condition.repeat}.jsonl"
    if path := _zipped_or_not(folder / name):
        return path
    # A trained classifier's folders differ in their last word.
    family = f"{folder.name.rpartition('-')[0]}-"
    beside = (n for n in sorted(folder.parent.glob("baseline-*")) if n.name.startswith(family))
    other = next((each.name for each in beside if _zipped_or_not(each / name)), None)
    hint = f". The folder {other} beside it has one" if other else ""
    raise Unsupported(f"{shown(folder)} has no file {name}.gz{hint}")


def answer_lines(path: Path) -> tuple[list[tuple[int, AnswerLine]], int]:
    """With their numbers, and a count of those that an interrupted run left half written."""
    content = _unzipped(path)
    _check_listed_hash(path, content)
    lines = list(_lines(path, content, AnswerLine))
    whole = [(number, line) for number, line in lines if line]
    return whole, len(lines) - len(whole)


def input_file(folder: Path, condition: PaperCondition) -> Path | None:
    """The clone has one only where the licence of the texts allows it."""
    clone = folder.resolve().parent.parent.parent
    return _zipped_or_not(clone / "harness" / "inputs" / f"{condition.name}.jsonl")


def input_lines(path: Path) -> dict[str, InputLine]:
    return {line.item_id: line for _, line in _lines(path, _unzipped(path), InputLine) if line}


def _zipped_or_not(path: Path) -> Path | None:
    return next(filter(Path.is_file, (path.with_name(f"{path.name}.gz"), path)), None)


def _unzipped(path: Path) -> bytes:
    content = read_bytes(path)
    try:
        return gzip.decompress(content) if path.suffix == ".gz" else content
    except (OSError, EOFError, zlib.error):
        raise damaged(path, "it does not unzip", RESTORE) from None


def _check_listed_hash(path: Path, content: bytes) -> None:
    folder = path.parent.resolve()
    if not (sums := folder.parent / "SHA256SUMS.txt").is_file():
        return
    name = f"answers/{folder.name}/{path.name.removesuffix('.gz')}"
    for line in read_bytes(sums).decode(errors="replace").splitlines():
        if line.split()[1:] == [name] and line.split()[0] != hashlib.sha256(content).hexdigest():
            raise damaged(path, f"its SHA-256 is not the one that {shown(sums)} lists", RESTORE)


def _lines(path: Path, content: bytes, form: type[_Model]) -> Iterator[tuple[int, _Model | None]]:
    for number, text in enumerate(content.splitlines(), start=1):
        if not text.strip():
            continue
        try:
            yield number, form.model_validate(json.loads(text))
        except ValidationError as error:
            first = error.errors()[0]
            member = excerpt(".".join(map(str, first["loc"])), 60) or "the line"
            cause = f"line {number} is not in the paper's layout ({member}: {first['msg']})"
            raise damaged(path, cause, RESTORE) from None
        except (ValueError, RecursionError):
            yield number, None
