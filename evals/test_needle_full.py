"""The full needle grid: 68 million tokens, so try --dg-dry-run first.

It maps a model once, in the ten scenarios of the published test. The gate is on `needle`.
"""

import pytest

pytestmark = pytest.mark.suite("needle_full")


def test_item(item, model):
    """A miss is an xfail, and so is a refusal. The summary shows where each begins."""
    item.check(model.answer(item))
