"""Values inside a cell, named by a dotted path such as `response.body.answers`."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

ABSENT: Any = object()
_PRINTED_BY_NUMPY = re.compile(r"\[\s*+(?:\d++\.\d*+(?:e[+-]\d++)?(?:\s++|(?=\])))++\]", re.ASCII)


def same_name(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").split()).casefold()


def splits(path: str) -> Iterator[tuple[str, str]]:
    """Each name that the path could start with, longest first, and the rest of the path."""
    yield path, ""
    parts = path.split(".")
    for count in range(len(parts) - 1, 0, -1):
        if rest := ".".join(parts[count:]):
            yield ".".join(parts[:count]), rest


def inside(value: Any, path: str) -> Any:
    """What the path leads to, or ABSENT. A number is a place in a list."""
    if not path:
        return value
    if isinstance(value := unpacked(value), list):
        value = {str(place): each for place, each in enumerate(value)}
    if isinstance(value, dict):
        for name, rest in splits(path):
            if name in value:
                return inside(value[name], rest)
        members = {same_name(str(name)): each for name, each in value.items()}
        for name, rest in splits(same_name(path)):
            if name in members:
                return inside(members[name], rest)
    return ABSENT


def unpacked(cell: Any) -> Any:
    """The cell, or the list or object that its text spells as JSON or pandas would."""
    return parsed(cell) if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{") else cell


def parsed(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text.strip())
    if _PRINTED_BY_NUMPY.fullmatch(text.strip()):
        return list(map(float, text.strip()[1:-1].split()))
    return text
