"""What the hooks and fixtures of one pytest process share."""

import os
import time
import uuid
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.plugin.context import Context
from pytest_decisiongate.run.board import new_board_folder
from pytest_decisiongate.run.project import Project, is_repository

if TYPE_CHECKING:
    from pytest_decisiongate.plugin.evaluation import Evaluation


class State(Context):
    """One project's part of the run."""

    @cached_property
    def evaluation(self) -> "Evaluation":
        """Made when the first eval is collected, so that other runs import no numpy."""
        from pytest_decisiongate.plugin.evaluation import Evaluation

        return Evaluation(self)

    def stop_asking(self, grace: float = 0) -> None:
        """For good, and from any thread."""
        if self.is_evaluating:
            self.evaluation.run.board.stop(None, Outage("the run was interrupted."))
            self.evaluation.run.pause(grace)

    @property
    def is_evaluating(self) -> bool:
        return "evaluation" in vars(self)


class States:
    """The projects that the run has met so far."""

    def __init__(
        self, config: pytest.Config, on_new: Callable[[State], None], *, foreign_model_option: bool
    ) -> None:
        self.config = config
        self.foreign_model_option = foreign_model_option
        """Whether `--model` was given, and belongs to a conftest or another plugin."""
        first = uuid.uuid4().hex, time.time(), None
        given = getattr(config, "workerinput", {}).get("decisiongate", first)
        self.run_id, self.started_at, board = given
        self.has_remote_workers = given is not first and board is None
        """Each of those has a board of its own."""
        self.board = Path(board) if board else new_board_folder()
        self.home: State | None = None
        """That of the project which the command line points to, known before collection."""
        self._on_new = on_new
        self._by_root: dict[Path, State] = {}
        self._by_folder: dict[Path, State | None] = {}
        self._by_file: dict[Path, State | None] = {}
        self._nearest_to: dict[Path, Project | None] = {}

    def __iter__(self) -> Iterator[State]:
        return iter([state for _, state in sorted(self._by_root.items())])

    def __len__(self) -> int:
        return len(self._by_root)

    def start_at(self, project: Project) -> None:
        self.home = self._add(project, key="")

    def in_folder(self, folder: Path) -> State | None:
        """That of the nearest project at or above the folder."""
        if folder not in self._by_folder:
            project = self._nearest(folder.resolve()) or self._nearest(folder)
            self._by_folder[folder] = self._of(project) if project else None
        return self._by_folder[folder]

    def of_file(self, file: Path) -> State | None:
        """A file in no project, such as one in a submodule, takes the one that pytest ran in."""
        if file not in self._by_file:  # It is asked several times for each test.
            here, top = self.config.invocation_params.dir, self.config.rootpath
            self._by_file[file] = (
                self.in_folder(file.parent)
                or self.in_folder(here)
                or (self.in_folder(top) if file.is_relative_to(top) else None)
            )
        return self._by_file[file]

    def with_key(self, key: str) -> State:
        if self.home and not key:
            return self.home
        root = (self.config.rootpath.resolve() / key).resolve()
        return self._of(Project.at(root) or Project(root, ()))

    @property
    def evaluated(self) -> list[State]:
        """Those with a selected eval."""
        return [state for state in self if state.has_evals]

    def name(self, state: State) -> str:
        """A project's folder, from the nearest one that holds the current folder and them all."""
        roots = [each.project.root.resolve() for each in (state, *self.evaluated)]
        above = Path(os.path.commonpath([self.config.invocation_params.dir.resolve(), *roots]))
        return "(root)" if roots[0] == above else roots[0].relative_to(above).as_posix()

    @property
    def problem(self) -> str | None:
        """What kept the run from starting."""
        problems = {each: each.problem for each in self if each.problem}
        if len(self) == 1 or (len(problems) > 1 and len(set(problems.values())) == 1):
            return next(iter(problems.values()), None)
        told = (f"in {self.name(state)}: {problem}" for state, problem in problems.items())
        return "\n".join(told) or None

    def _nearest(self, folder: Path) -> Project | None:
        if folder not in self._nearest_to:
            project = Project.at(folder)
            if not (project or folder == folder.parent or is_repository(folder)):
                project = self._nearest(folder.parent)
            self._nearest_to[folder] = project
        return self._nearest_to[folder]

    def _of(self, project: Project) -> State:
        root = project.root.resolve()
        if root in self._by_root:
            return self._by_root[root]
        return self._add(project, os.path.relpath(root, self.config.rootpath.resolve()))

    def _add(self, project: Project, key: str) -> State:
        of_the_run = self.run_id, self.started_at, self.board, self.foreign_model_option
        state = self._by_root[project.root.resolve()] = State(
            self.config, project, key, *of_the_run
        )
        self._on_new(state)
        return state


STATES = pytest.StashKey[States]()


def state_of(node: "pytest.Item | pytest.Collector") -> State:
    """That of the project which a test belongs to.

    Collection refuses an eval that is in none, but syrupy asks about unit tests too.
    """
    states = node.config.stash[STATES]
    return states.of_file(node.path) or next(iter(states))


def no_suite(name: object, test_file: Path) -> str:
    return (
        f"decisiongate found no fixtures/{name}/suite.toml in the folders at or above "
        f"{test_file.parent}."
    )
