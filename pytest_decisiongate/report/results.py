"""What a run has found. It imports nothing large, as every pytest process holds one."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.scorecard import Scorecard


@dataclass
class Results:
    """What a process has found, as plain data that a worker can send to the controller."""

    has_evals: bool = False
    problem: str | None = None
    """A mistake that kept the run from starting."""
    scorecards: dict[str, dict[str, Any]] = field(default_factory=dict)
    decision_lines: dict[str, list[str]] = field(default_factory=dict)
    compared: dict[str, "Scorecard"] = field(default_factory=dict)
    """Those that comparisons and the summaries of stress need. Keyed like the two above."""
    advice: dict[str, str] = field(default_factory=dict)
    """By suite, model and rule."""
    spent: dict[str, float] = field(default_factory=dict)
    """By process."""
    summaries: dict[str, dict[str, Any]] = field(default_factory=dict)
    verdicts: dict[str, bool] = field(default_factory=dict)
    """Each verdict's line, and whether it is good."""
    changes: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What each regression gate found."""
    recorded: dict[str, bool] = field(default_factory=dict)
    """The line of each baseline that was written, and whether that accepted a regression."""
    gates_selected: dict[str, bool] = field(default_factory=dict)
    conformance: dict[str, dict[str, str]] = field(default_factory=dict)
    """What each check of each adapter found."""
    stopped: dict[str, str] = field(default_factory=dict)
    """Why each model stopped early."""

    def merge(self, other: "Results") -> None:
        for name, theirs in vars(other).items():
            ours = getattr(self, name)
            setattr(self, name, theirs | ours if isinstance(ours, dict) else ours or theirs)
