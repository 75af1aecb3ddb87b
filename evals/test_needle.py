"""Where does a model break? The default grid, which a laptop model can take."""

import pytest

pytestmark = pytest.mark.suite("needle")


def test_item(item, model):
    """A miss is an xfail, and so is a refusal. The summary shows where each begins."""
    item.check(model.answer(item))


def test_no_regression(scorecard, baseline):
    """A failure names the part and the axis. A length that the model refuses is its limit."""
    baseline.check(scorecard)
