"""A gate's measures as its properties in JUnit XML."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.scorecard import Scorecard

_COUNTS = ("decisions", "unanswered", "out_of_scope")


def add_properties(test: pytest.Item, scorecard: "Scorecard", prefix: str = "") -> None:
    """`record_property` would do the same, but warns under the default `junit_family`."""
    if test.config.getoption("xmlpath", None):
        test.user_properties += [(prefix + name, value) for name, value in _properties(scorecard)]


def _properties(scorecard: "Scorecard") -> Iterator[tuple[str, object]]:
    """Built-in types only, which is all that xdist can send. An undefined measure has none."""
    from pytest_decisiongate.scoring.figures import Measure
    from pytest_decisiongate.scoring.measures import MEASURES

    for name in ("suite", "condition", "model", *_COUNTS):
        yield name, getattr(scorecard, name)
    for name in MEASURES:
        if isinstance(measure := getattr(scorecard, name), Measure):
            yield name, float(measure)
            yield f"{name}.low", measure.low
            yield f"{name}.high", measure.high
