"""Show whether a decision model's probabilities deserve trust.

The names listed here, the pytest fixtures and options, and the `decisiongate` command are the
public interface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_decisiongate.core.backend import Backend, Reply, Request
    from pytest_decisiongate.core.errors import (
        DecisionGateError,
        Outage,
        PolicyMismatch,
        Unsupported,
    )
    from pytest_decisiongate.core.policy import Policy
    from pytest_decisiongate.scoring.gate import Verdict, compare
    from pytest_decisiongate.scoring.score import score
    from pytest_decisiongate.scoring.scorecard import Scorecard
    from pytest_decisiongate.studies.monitoring.monitor import Monitoring, monitor

__all__ = [
    "Backend",
    "DecisionGateError",
    "Monitoring",
    "Outage",
    "Policy",
    "PolicyMismatch",
    "Reply",
    "Request",
    "Scorecard",
    "Unsupported",
    "Verdict",
    "compare",
    "monitor",
    "score",
]

# pytest imports this package at every start, so the names load on first use.
_HOMES = {
    **dict.fromkeys(("Backend", "Reply", "Request"), "core.backend"),
    **dict.fromkeys(
        ("DecisionGateError", "Outage", "PolicyMismatch", "Unsupported"), "core.errors"
    ),
    **dict.fromkeys(("Verdict", "compare"), "scoring.gate"),
    **dict.fromkeys(("Monitoring", "monitor"), "studies.monitoring.monitor"),
    "Policy": "core.policy",
    "Scorecard": "scoring.scorecard",
    "score": "scoring.score",
}

if not TYPE_CHECKING:  # A type checker would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
