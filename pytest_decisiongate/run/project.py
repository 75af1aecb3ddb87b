"""Finds the folder that holds `fixtures/` and `snapshots/`. pytest runs this at every start."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_decisiongate.core.errors import DecisionGateError, suggest

CONDITION_KINDS = ("cardinality", "hierarchy", "naming", "reorder", "oos_option", "retest")
OUR_MARKERS = ("suite", "gate", "stress", "adapter", "latency", *CONDITION_KINDS)
ADAPTER = "adapter"
EVALS = "evals"
"""The folder that `init` writes tests to."""
SNAPSHOTS = "snapshots"
LANDMARK = "fixtures/decisiongate.txt"
"""Marks a project that checks an adapter and has no suite yet."""
_PYTEST_WORDS = (
    *("and", "or", "not", "skip", "skipif", "xfail", "parametrize"),
    *("usefixtures", "filterwarnings", "tryfirst", "trylast"),
)


@dataclass(frozen=True)
class Project:
    root: Path
    suites: tuple[str, ...]

    @classmethod
    def find(cls, starts: Iterable[Path]) -> Self | None:
        """The nearest folder with a suite, at or above one of `starts` and in its repository."""
        for start in starts:
            for folder in (start, *start.parents):
                if project := cls.at(folder):
                    return project
                if is_repository(folder):
                    break
        return None

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        # These, unlike pathlib's, never raise for a path that cannot be looked at.
        if not os.path.isdir(folder / "fixtures"):  # noqa: PTH112
            return None
        files = sorted(glob.glob("fixtures/*/suite.toml", root_dir=folder))  # noqa: PTH207
        if files or os.path.exists(folder / LANDMARK):  # noqa: PTH110
            return cls(folder, tuple(Path(file).parent.name for file in files))
        return None

    @property
    def default_store(self) -> Path:
        return self.root / ".decisiongate"

    def suite_folder(self, name: str) -> Path:
        if name not in self.suites:
            raise DecisionGateError(
                f"there is no suite {name!r} in {self.root / 'fixtures'}. "
                + suggest(name, self.suites)
            )
        check_suite_name(name)
        return self.root / "fixtures" / name


def is_repository(folder: Path) -> bool:
    return os.path.exists(folder / ".git")  # noqa: PTH110


def is_suite_name(name: str) -> bool:
    taken = name in (*OUR_MARKERS, *_PYTEST_WORDS) or name.endswith("_stress")
    return re.fullmatch(r"[a-z][a-z0-9_]*", name) is not None and not taken


def check_suite_name(name: str) -> None:
    if not is_suite_name(name):
        raise DecisionGateError(
            f"{name!r} cannot name a suite. The name becomes a marker, so it must be a lower-case "
            "identifier, such as `support_tickets`, that is not a marker already."
        )
