"""Where one model's answers on one condition come from: asking, a recording or a cascade."""

from collections.abc import Sequence
from typing import Any, Protocol

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.run.model import Model


class Source(Protocol):
    model: Model
    selected: Sequence[Item]
    """What the run will need, in the order that it will need it."""

    def wait_for(self, items: Sequence[Item]) -> list[Answer]:
        """The items' answers. Raises `Outage` or `Unsupported` if they will not come."""

    def has_selected(self) -> bool:
        """Whether every selected item has its answer, without asking for any."""

    def provenance(self) -> dict[str, Any]:
        """Its members of a scorecard in `scorecards.json`."""
