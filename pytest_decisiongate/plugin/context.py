"""What one project's evals know of the pytest process that they run in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.plugin.case import skip_for
from pytest_decisiongate.run.project import Project

if TYPE_CHECKING:
    from pytest_decisiongate.report.result import RunResult, Unwritten

WORKERS_GRACE = 0.5
"""The seconds that a worker waits, after Ctrl-C, for the answers that are in flight."""


@dataclass(eq=False, repr=False)
class Context:
    config: pytest.Config
    project: Project
    key: str
    """Names the project in messages between the processes of a run."""
    run_id: str
    started_at: float
    board: Path
    """The folder that the processes of the run share."""
    foreign_model_option: bool
    interrupted: bool = False
    answers_came_home: bool = False

    @cached_property
    def result(self) -> "RunResult":
        """Made when there is something to add, so that a run with no eval imports no pydantic."""
        from pytest_decisiongate.report.result import RunResult

        return RunResult()

    @cached_property
    def unwritten(self) -> "Unwritten":
        return self.result.unwritten

    @property
    def has_result(self) -> bool:
        return "result" in vars(self)

    @property
    def has_evals(self) -> bool:
        return self.has_result and self.unwritten.has_evals

    @property
    def problem(self) -> str | None:
        return self.unwritten.problem if self.has_result else None

    @property
    def store(self) -> Path:
        store = self.config.getoption("dg_store")
        return self.config.invocation_params.dir / store if store else self.project.default_store

    @contextmanager
    def outcomes(self, model: str, *, is_gate: bool = False) -> Iterator[None]:
        """An outage is told once, in the summary, which also makes the run exit non-zero."""
        try:
            yield
        except Unsupported as reason:
            skip_for(model, str(reason))
        except DecisionGateError as error:
            if not self.result.why_stopped(model):
                self.result.stop(model, str(error))
            message = f"{model} stopped early; the decisiongate summary says why"
            if is_gate:
                raise pytest.fail.Exception(f"no scorecard: {message}", pytrace=False) from None
            raise pytest.skip.Exception(message) from None
