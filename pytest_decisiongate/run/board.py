"""What the processes of one run tell each other: who is asking, how far it is, and why it stopped.

It is a folder of small files under the store, which lasts as long as the run.
"""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import write_lines
from pytest_decisiongate.core.text import digest

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass
class Progress:
    title: str
    requests: int = 0
    answered: int = 0
    decisions: int = 0
    right: int = 0
    activity: str = ""
    """What the backend is doing instead of answering, such as training."""

    @property
    def done(self) -> bool:
        return self.answered >= self.requests


class Board:
    def __init__(self, store: Path, run: str) -> None:
        self._folder = store / f"run-{run}"
        self._folders = {self._folder: ""}
        """Those of every project in the run, with its name."""
        self.is_halted = False
        """Whether this process is to ask nothing more, of any model."""

    def join(self, stores: Mapping[Path, str]) -> None:
        """Share locks, spending and progress among the projects of a run, named by their stores."""
        self._folders = {store / self._folder.name: name for store, name in stores.items()}

    def lock(self, name: str) -> "BaseFileLock":
        """An operating-system lock, which dies with its process. Any thread may release it."""
        from filelock import FileLock

        folder = next(iter(self._folders))
        folder.mkdir(exist_ok=True)
        return FileLock(folder / f"{digest(name, 16)}.lock", thread_local=False)

    def claim(self, name: str, owner: str) -> bool:
        """Whether the name is `owner`'s. It goes to the first in the whole run to ask."""
        path = self._folder / f"{digest(name, 16)}.claim"
        with self.lock("claims"):
            if not path.exists():
                write_lines(path, [digest(owner)])
            return path.read_text(encoding="utf-8").strip() == digest(owner)

    def stop(self, model: str, reason: str) -> None:
        # On a full disk the other processes will find a reason of their own.
        with suppress(DecisionGateError):
            if self.reason_stopped(model) is None:
                write_lines(self._stop_file(model), [json.dumps(reason)])

    def reason_stopped(self, model: str) -> str | None:
        if self.is_halted:
            return "the run was interrupted."
        path = self._stop_file(model)
        return json.loads(path.read_bytes()) if path.exists() else None

    def post(self, progress: Progress) -> None:
        path = self._folder / f"{digest(progress.title, 16)}-{os.getpid()}.progress"
        with suppress(DecisionGateError):
            write_lines(path, [json.dumps(vars(progress))])

    def progress(self) -> list[Progress]:
        """The progress of each condition and model, added up over the processes."""
        totals: dict[str, Progress] = {}
        with suppress(OSError):
            for path in self._files("*.progress"):
                part = Progress(**json.loads(path.read_bytes()))
                if len(self._folders) > 1:
                    part.title = f"{self._folders[path.parent]}: {part.title}"
                total = totals.setdefault(part.title, Progress(part.title, part.requests))
                total.answered += part.answered
                total.decisions += part.decisions
                total.right += part.right
                total.activity = total.activity or part.activity
        return list(totals.values())

    def post_spent(self, amount: float) -> None:
        write_lines(self._folder / f"{os.getpid()}.spent", [repr(amount)])

    def spent(self) -> float:
        """By all the processes, on all the projects."""
        return sum(float(path.read_bytes()) for path in self._files("*.spent"))

    def remove(self) -> None:
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)

    def _files(self, pattern: str) -> list[Path]:
        return sorted(path for folder in self._folders for path in folder.glob(pattern))

    def _stop_file(self, model: str) -> Path:
        return self._folder / f"{digest(model, 16)}.stopped"
