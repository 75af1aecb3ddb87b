"""Prints how far each model is, with its accuracy so far, while a long run waits for answers."""

import os
import threading
from collections.abc import Mapping

from pytest_decisiongate.core.secrets import redact
from pytest_decisiongate.core.text import printable_lines
from pytest_decisiongate.run.board import Board
from pytest_decisiongate.run.progress import Progress, progress_on

_FIRST_AFTER, _EVERY = 3.0, 10.0


class ProgressDisplay:
    def __init__(self, board: Board) -> None:
        self._board = board
        # Make this while output is not captured: the copy of stderr then stays the terminal.
        self._stderr = os.dup(2)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self, projects: Mapping[str, str]) -> None:
        """`projects` has the name of each, by its key."""
        self._prefixes = {key: f"{name}: " for key, name in projects.items() if len(projects) > 1}
        self._thread.start()

    def close(self) -> None:
        if not self._stopped.is_set():
            self._stopped.set()
            if self._thread.is_alive():
                self._thread.join()
            os.close(self._stderr)

    def _watch(self) -> None:
        wait = _FIRST_AFTER
        shown: set[str] = set()
        while not self._stopped.wait(wait):
            waiting = (each for each in progress_on(self._board) if not each.done)
            lines = [self._prefixes.get(each.project, "") + _line(each) for each in waiting]
            if news := [line for line in lines if line not in shown]:
                os.write(self._stderr, "".join(f"\n{line}" for line in news).encode() + b"\n")
                shown, wait = set(lines), _EVERY


def _line(progress: Progress) -> str:
    line = f"{progress.title}: {progress.answered:,} of {progress.requests:,} requests"
    if progress.decisions:
        line += f", accuracy {progress.right / progress.decisions:.3f} so far"
    # The activity may quote the source of a call that hangs.
    return printable_lines(f"{line}; {redact(progress.activity)}" if progress.activity else line)
