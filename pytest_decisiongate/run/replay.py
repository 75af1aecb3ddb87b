"""A recorded model's answers on one condition. They are read from its file, never the store."""

from collections.abc import Sequence
from typing import Any

from pytest_decisiongate.backends.logs.matching import Target
from pytest_decisiongate.backends.recorded import Recorded, Recording
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.suite import Suite


def recording_of(file: Recorded, suite: Suite, condition: str) -> Recording:
    suites = [each.parent.name for each in suite.folder.parent.glob("*/suite.toml")]
    items, conditions = suite.items(condition), suite.manifest.conditions
    return file.recording(
        Target(suite.name, condition, items, suite.definition, suites, conditions)
    )


class Replay:
    def __init__(
        self, model: Model, suite: Suite, condition: str, selected: Sequence[Item]
    ) -> None:
        self.model, self.selected = model, selected
        self._recording = recording_of(model.backend, suite, condition)
        self._answers = {i: model.timed_cost(each) for i, each in self._recording.answers.items()}

    def wait_for(self, items: Sequence[Item]) -> list[Answer]:
        return [self._answers[item.id] for item in items]

    def has_selected(self) -> bool:
        return True

    def provenance(self) -> dict[str, Any]:
        recording = self._recording
        return {
            "unverified": recording.unverified,
            "unmatched": recording.unmatched,
            "unknown_picks": recording.unknown_picks,
            "reading": recording.notes,
        }
