"""Compares what a report holds with what was recomputed, figure by figure."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_decisiongate.core.text import excerpt, to_json

_ABSENT = object()
_INTERVAL = ("low", "high")
# A temperature that is fitted again on another processor can differ in its last digits.
_TOLERANCE = 1e-6


@dataclass
class Differences:
    figures: int = 0
    """How many numbers were compared."""
    found: list[str] = field(default_factory=list)

    def compare(self, path: str, stored: Any, recomputed: Any) -> None:
        """The ends of intervals are passed over."""
        if isinstance(stored, Mapping) and isinstance(recomputed, Mapping):
            has_interval = all(isinstance(recomputed.get(end), float) for end in _INTERVAL)
            for name in {**recomputed, **stored}:
                if not (has_interval and name in _INTERVAL):
                    is_value = has_interval and name == "value"
                    inner = path if is_value else f"{path}.{name}".lstrip(".")
                    self.compare(inner, stored.get(name, _ABSENT), recomputed.get(name, _ABSENT))
        elif _is_list(stored) and _is_list(recomputed) and len(stored) == len(recomputed):
            for number, pair in enumerate(zip(stored, recomputed, strict=True)):
                self.compare(f"{path}[{number}]", *pair)
        else:
            self.figures += _is_number(recomputed)
            if not _agree(stored, recomputed):
                self.found.append(f"{path} is {_shown(stored)}, recomputed as {_shown(recomputed)}")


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


def _shown(value: Any) -> str:
    if value is _ABSENT:
        return "missing"
    if isinstance(value, float):
        return f"{value:.9g}"
    if _is_list(value):
        return f"a list of {len(value):,}"
    return "a table" if isinstance(value, Mapping) else excerpt(to_json(value), 40)
