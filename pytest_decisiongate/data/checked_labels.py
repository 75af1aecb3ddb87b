"""`checked.json`: the gold labels that a person has looked at again, and found right."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pytest_decisiongate.core.files import damaged, read_document, write_json
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import digest, to_json

FORMAT = 1
_REMEDY = "Restore it from git, or remove it to have those rows listed again."


def mark_of(item: Item, question: str) -> str:
    """A check lapses when the row's text or label is edited."""
    return digest(to_json([item.id, question, item.state, item.gold[question]]), 12)


def read_marks(path: Path) -> dict[str, str]:
    """With the id of each mark's item, for whoever reads the file."""
    if not path.exists():
        return {}
    marks = read_document(path, newest_format=FORMAT, remedy=_REMEDY).get("right")
    if not isinstance(marks, dict):
        raise damaged(path, "'right' is missing", _REMEDY)
    return marks


def write_marks(path: Path, marks: Mapping[str, str]) -> None:
    write_json(path, {"format": FORMAT, "right": dict(sorted(marks.items()))})


def checked_among(items: Iterable[Item], marks: Mapping[str, str]) -> list[tuple[str, str]]:
    ids = set(map(str, marks.values()))
    asked = ((item, name) for item in items if item.id in ids for name in item.gold)
    return [(item.id, name) for item, name in asked if mark_of(item, name) in marks]
