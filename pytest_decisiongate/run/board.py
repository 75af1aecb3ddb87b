"""What the processes of one run tell each other: who is asking, how far it is, why it stopped.

It is a temporary folder of locks and one table of notes, which lasts as long as the run.
"""

import json
import shutil
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.text import digest

if TYPE_CHECKING:
    from filelock import BaseFileLock

_SET_UP = """PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS notes (kind, project, name, value, PRIMARY KEY (kind, project, name))"""


def new_board_folder() -> Path:
    """It is made on first use."""
    return Path(tempfile.gettempdir(), f"decisiongate-{uuid.uuid4().hex}")


class Board:
    def __init__(self, folder: Path, project: str = "") -> None:
        self.project = project
        self._folder = folder
        self._stops: dict[str | None, tuple[bool, str]] = {}
        """Kept here too, for when the disk is full."""

    def lock(self, name: str) -> "BaseFileLock":
        """An operating-system lock, which dies with its process. Any thread may release it."""
        from filelock import FileLock

        return FileLock(self._folder / f"{digest(name, 16)}.lock", thread_local=False)

    def post(self, kind: str, name: str, value: object, *, replace: bool = True) -> None:
        query = f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO notes VALUES (?, ?, ?, ?)"
        self._execute(query, [kind, self.project, name, json.dumps(value)])

    def read(self, kind: str) -> dict[tuple[str, str], Any]:
        """The notes of all the processes, by project and name."""
        query = "SELECT project, name, value FROM notes WHERE kind = ?"
        rows = self._execute(query, [kind]) if self._folder.exists() else []
        return {(project, name): json.loads(value) for project, name, value in rows}

    def claim(self, name: str, owner: str) -> bool:
        """Whether the name is `owner`'s. It goes to the first in the whole run to ask."""
        self.post("claim", name, owner, replace=False)
        return bool(self.read("claim")[self.project, name] == owner)

    def stop(self, subject: str | None, reason: DecisionGateError) -> None:
        """The first reason stands. A `subject` of None stops every model, in this process only."""
        note = self._stops.setdefault(subject, (isinstance(reason, Unsupported), str(reason)))
        if subject:
            with suppress(DecisionGateError):  # The others will find a reason of their own.
                self.post("stop", subject, note, replace=False)

    def raise_if_stopped(self, *subjects: str) -> None:
        told = {} if self._stops.keys() & {None, *subjects} else self.read("stop")
        for subject in (None, *subjects):
            if note := self._stops.get(subject) or told.get((self.project, subject or "")):
                is_unsupported, reason = note
                raise Unsupported(reason) if is_unsupported else Outage(reason)

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _execute(self, query: str, values: Sequence[str]) -> list[Any]:
        import sqlite3

        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with closing(sqlite3.connect(self._folder / "notes", timeout=60)) as db, db:
                return db.executescript(_SET_UP).execute(query, values).fetchall()
        except (sqlite3.Error, OSError) as error:
            raise DecisionGateError(
                f"cannot use the temporary folder {self._folder.parent}: {error}. "
                "Check the disk, or name another folder in TMPDIR."
            ) from None
