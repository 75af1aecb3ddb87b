"""The one parameter of an eval, from which its fixtures are made, and how an eval skips."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

import pytest

from pytest_decisiongate.plugin.own_backends import Override

if TYPE_CHECKING:
    from pytest_decisiongate.run.spec import ModelSpec

CASE = "_decisiongate_case"
SKIP_IF_PASSED = pytest.StashKey[str]()
"""Why a check could not be made. Skipping at once would hide the rest of the test."""
NOTHING_TO_JUDGE = pytest.StashKey[bool]()
"""Set on a gate that may skip even in CI, since no baseline or policy goes unchecked by that."""
EXPLAINED = pytest.StashKey[bool]()
"""Set on a gate whose skip or regression needs no further line in the summary."""
MODEL_AND_REASON = "decisiongate_skip"
"""An attribute of the exception that `skip_for` raises."""
# Jenkins, Azure Pipelines, TeamCity, Bamboo, CodeBuild and GoCD do not always set CI.
_CI_VARIABLES = (
    *("CI", "GITHUB_ACTIONS", "JENKINS_URL", "JENKINS_HOME", "TF_BUILD", "TEAMCITY_VERSION"),
    *("bamboo_buildKey", "CODEBUILD_BUILD_ID", "GO_PIPELINE_NAME"),
)


@dataclass(frozen=True, repr=False)
class Case:
    suite: str
    condition: str
    spec: "ModelSpec | None" = None
    override: Override | None = None
    item_id: str | None = None
    check: str | None = None
    """One of the adapter checks, which need no suite."""

    @property
    def model_name(self) -> str | None:
        """As far as it is known before the `backend` fixture has run."""
        return self.spec.name if self.spec else "custom" if self.override else None

    def __repr__(self) -> str:
        parts = self.suite, self.condition, self.model_name, self.item_id, self.check
        return f"<{' '.join(filter(None, parts))}>"


def parameter_of(test: pytest.Item) -> object:
    callspec = getattr(test, "callspec", None)
    return callspec.params.get(CASE) if callspec else None


def case_of(test: pytest.Item) -> Case | None:
    case = parameter_of(test)
    return case if isinstance(case, Case) else None


def in_ci() -> bool:
    return any(os.environ.get(name) for name in _CI_VARIABLES)


def cannot_judge(reason: str) -> NoReturn:
    """Skip, but fail in CI, where a gate must not pass for lack of evidence."""
    if in_ci():
        raise pytest.fail.Exception(reason, pytrace=False) from None
    raise pytest.skip.Exception(reason) from None


def skip_for(model: str, reason: str) -> NoReturn:
    skip = pytest.skip.Exception(f"{model}: {reason}")
    setattr(skip, MODEL_AND_REASON, (model, reason))
    raise skip from None
