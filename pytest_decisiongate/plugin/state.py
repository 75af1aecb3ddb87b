"""What the hooks and fixtures of one pytest process share."""

import time
import uuid
from functools import cached_property
from typing import TYPE_CHECKING

import pytest

from pytest_decisiongate.report.results import Results
from pytest_decisiongate.run.project import Project

if TYPE_CHECKING:
    from pytest_decisiongate.plugin.evaluation import Evaluation

WORKERS_GRACE = 0.5
"""The seconds that a worker waits, after Ctrl-C, for the answers that are in flight."""


class State:
    def __init__(self, config: pytest.Config, project: Project, foreign_model_option: bool) -> None:
        self.config = config
        self.project = project
        self.foreign_model_option = foreign_model_option
        """Whether `--model` was given, and belongs to a conftest or another plugin."""
        self.results = Results()
        self.interrupted = self.answers_came_home = False
        self.run_id, self.started_at = getattr(config, "workerinput", {}).get(
            "decisiongate", (uuid.uuid4().hex, time.time())
        )
        store = config.getoption("dg_store")
        here = config.invocation_params.dir
        self.store = here / store if store else project.default_store

    @cached_property
    def evaluation(self) -> "Evaluation":
        """Made when the first eval is collected, so that other runs import no numpy."""
        from pytest_decisiongate.plugin.evaluation import Evaluation

        return Evaluation(self)

    def stop_asking(self, grace: float = 0) -> None:
        """For good, and from any thread."""
        if self.is_evaluating:
            self.evaluation.run.board.is_halted = True
            self.evaluation.run.pause(grace)

    @property
    def is_evaluating(self) -> bool:
        return "evaluation" in vars(self)


STATE = pytest.StashKey[State]()
SKIP_IF_PASSED = pytest.StashKey[str]()
"""Why a check could not be made. Skipping at once would hide the rest of the test."""


def state_of(node: "pytest.Item | pytest.Collector") -> State:
    """That of the project which a test belongs to."""
    return node.config.stash[STATE]
