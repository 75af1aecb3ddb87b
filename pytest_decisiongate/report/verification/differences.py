"""Compares what a report holds with what was recomputed, member by member."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

from pytest_decisiongate.core.text import excerpt, to_json

ABSENT = object()
_INTERVAL = ("low", "high")
# A temperature that is fitted again on another processor can differ in its last digits.
_TOLERANCE = 1e-6


class Exemption(NamedTuple):
    """Members that cannot be compared."""

    what: str
    """What they are and why, as `verify` says it."""
    pattern: str
    """For the whole of a place, such as `scorecards.thresholds.statement`. An end of an interval is
    at `.(end)`. A member that one side lacks has `(not stored)` or `(not recomputed)` after it."""


@dataclass
class Differences:
    exemptions: Sequence[Exemption] = ()
    figures: int = 0
    """How many numbers were compared."""
    found: list[str] = field(default_factory=list)
    passed_over: set[str] = field(default_factory=set)

    def compare(self, place: str, stored: Any, recomputed: Any, path: str = "") -> None:
        """`place` is for exemptions. `path` is for people, and has the numbers of list items."""
        lack = "(not stored)" * (stored is ABSENT) + "(not recomputed)" * (recomputed is ABSENT)
        if exemption := _exemption(tuple(self.exemptions), place, lack):
            if stored is not ABSENT and stored:
                self.passed_over.add(exemption.what)
        elif isinstance(stored, Mapping) and isinstance(recomputed, Mapping):
            has_interval = all(isinstance(recomputed.get(end), float) for end in _INTERVAL)
            for name in {**recomputed, **stored}:
                self.compare(
                    f"{place}.{'(end)' if has_interval and name in _INTERVAL else name}",
                    stored.get(name, ABSENT),
                    recomputed.get(name, ABSENT),
                    path if has_interval and name == "value" else _inside(path, name),
                )
        elif _is_list(stored) and _is_list(recomputed) and len(stored) == len(recomputed):
            for number, (ours, again) in enumerate(zip(stored, recomputed, strict=True)):
                self.compare(place, ours, again, f"{path}[{number}]")
        else:
            self.figures += _is_number(recomputed)
            if not _agree(stored, recomputed):
                self.found.append(f"{path.rstrip(': ')} {_how(stored, recomputed)}")


@cache
def _exemption(exemptions: tuple[Exemption, ...], place: str, lack: str) -> Exemption | None:
    places = {place, place + lack}
    return next((n for n in exemptions if any(re.fullmatch(n.pattern, p) for p in places)), None)


def _inside(path: str, name: str) -> str:
    return f"{path}{name}" if not path or path.endswith(": ") else f"{path}.{name}"


def _agree(stored: Any, recomputed: Any) -> bool:
    if not (_is_number(stored) and _is_number(recomputed)):
        return type(stored) is type(recomputed) and stored == recomputed
    if isinstance(recomputed, int):
        return bool(stored == recomputed)
    return math.isclose(stored, recomputed, rel_tol=_TOLERANCE, abs_tol=1e-12)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _how(stored: Any, recomputed: Any) -> str:
    if isinstance(stored, str) and isinstance(recomputed, str):
        stored, recomputed = _where_they_part(stored, recomputed)
    return f"is {_shown(stored)}, recomputed as {_shown(recomputed)}"


def first_difference(stored: bytes, again: bytes) -> str | None:
    """Of a page and the same page rendered again."""
    lines = zip_longest(stored.rstrip().splitlines(), again.rstrip().splitlines(), fillvalue=b"")
    for number, pair in enumerate(lines, start=1):
        # An editor or a commit hook may strip the spaces at the end of a line.
        if pair[0].rstrip() != pair[1].rstrip():
            texts = _where_they_part(*(each.decode(errors="replace") for each in pair))
            has, gives = (excerpt(each, 50) for each in texts)
            return f"line {number:,}, has {has!r} where it should have {gives!r}"
    return None


def _where_they_part(one: str, other: str) -> tuple[str, str]:
    """Both texts from a little before their first difference."""
    same = next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), None)
    start = max((min(len(one), len(other)) if same is None else same) - 20, 0)
    lead = "..." * bool(start)
    return lead + one[start:], lead + other[start:]


def _shown(value: Any) -> str:
    if value is ABSENT:
        return "missing"
    if isinstance(value, float):
        return f"{value:.9g}"
    if _is_list(value):
        return f"a list of {len(value):,}"
    return "present" if isinstance(value, Mapping) else excerpt(to_json(value), 50)
