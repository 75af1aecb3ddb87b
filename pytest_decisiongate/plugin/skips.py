"""A gate that skips has judged nothing. That fails in CI, and is explained anywhere else."""

import re

import pytest

from pytest_decisiongate.plugin.case import case_of, in_ci, parameter_of
from pytest_decisiongate.plugin.markers import could_select
from pytest_decisiongate.plugin.state import STATES, state_of

NOTHING_TO_JUDGE = pytest.StashKey[bool]()
"""Set on a gate that may skip even in CI, since no baseline or policy goes unchecked by that."""
EXPLAINED = pytest.StashKey[bool]()
"""Set on a gate whose skip needs no further line in the summary."""


def review_skip(test: pytest.Item, report: pytest.TestReport) -> None:
    is_gate = parameter_of(test) is not None and test.get_closest_marker("gate")
    if not is_gate or not isinstance(report.longrepr, tuple):
        return
    reason = report.longrepr[2].removeprefix("Skipped").removeprefix(": ") or "it is marked to skip"
    verb = "skipped"
    if in_ci() and NOTHING_TO_JUDGE not in test.stash:
        verb, report.outcome = "failed, as it could not judge", "failed"
        report.longrepr = (
            f"This gate could not judge: {reason}\n"
            "In CI that fails. If it is not meant to run there, leave it out with -m or -k."
        )
    if EXPLAINED not in test.stash:
        subject = test.name
        if (case := case_of(test)) and case.model_name:
            reason = reason.removeprefix(f"{case.model_name}: ")
            stress = "" if case.condition == "base" else f" ({case.condition})"
            subject = f"{case.model_name} on {case.suite}{stress}"
        state_of(test).results.verdicts[f"{subject}: the gate {verb}: {reason}"] = False


def review_skipped_module(module: pytest.Module, report: pytest.CollectReport) -> None:
    """A file that skips as it is imported has no tests to fail, so its text must tell."""
    state = module.config.stash[STATES].of_file(module.path)
    if not state or not in_ci() or not isinstance(report.longrepr, tuple):
        return
    source, known = module.path.read_text("utf-8", "replace"), state.project.suites
    suites = set(re.findall(r"""mark\.suite\(\s*["'](\w+)""", source)).intersection(known)
    expression = module.config.option.markexpr
    if re.search(r"\b(scorecard|comparison)\b", source) and any(
        could_select(expression, {suite, "gate"}, known) for suite in suites
    ):
        state.results.has_evals = True
        state.results.stopped[module.nodeid] = (
            f"its gates could not judge, as the whole file skipped ({report.longrepr[2]}). In CI "
            "that fails. If it is not meant to run there, leave it out with -m or --ignore."
        )
