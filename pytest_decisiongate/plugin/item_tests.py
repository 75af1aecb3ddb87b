"""Hands `item` and `model` straight to the tests that take ours.

Setting up four fixtures costs pytest more than all the rest of an item test. Where another
fixture asks for one of the two, ours gives what was handed over here.
"""

from collections.abc import Mapping
from typing import Any

import pytest

from pytest_decisiongate.plugin.case import CASE, case_of
from pytest_decisiongate.plugin.own_backends import is_ours
from pytest_decisiongate.plugin.state import state_of

_FIXTURES = frozenset(("item", "model", "backend"))


class ItemTests:
    def __init__(self) -> None:
        self._is_plain: dict[int, bool] = {}

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Runs before pytest's own set-up, which leaves alone the arguments that are filled in."""
        case = case_of(item)
        if not (case and case.item_id and case.spec and isinstance(item, pytest.Function)):
            return
        # The tests of one function share this, and pytest has no public name for it.
        fixtures = item._fixtureinfo  # noqa: SLF001
        if id(fixtures) not in self._is_plain:
            self._is_plain[id(fixtures)] = _takes_only_ours(fixtures.name2fixturedefs)
        if self._is_plain[id(fixtures)]:
            evaluation = state_of(item).evaluation
            model = evaluation.run.model(case.spec)
            item.funcargs |= {
                CASE: case,
                "request": item._request,  # noqa: SLF001
                "item": evaluation.item(case),
                "backend": model.backend,
                "model": evaluation.handle(case, model),
            }


def _takes_only_ours(definitions: Mapping[str, Any]) -> bool:
    return definitions.keys() >= _FIXTURES and all(
        is_ours(each) for name in _FIXTURES for each in definitions[name]
    )
