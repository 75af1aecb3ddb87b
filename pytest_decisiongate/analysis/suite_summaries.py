"""The summaries that only some suites have, each made from one scorecard and imported for it."""

from collections.abc import Iterator

from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.summary import Summary


def suite_summaries(scorecard: Scorecard) -> Iterator[Summary | None]:
    """Each gives None for a scorecard that is none of its business."""
    if scorecard._subject.rules():
        from pytest_decisiongate.analysis.composition import summary as composition

        yield composition.summary(scorecard)
    if scorecard._subject.computed_gold:
        from pytest_decisiongate.analysis.needle import summary as needle

        yield needle.summary(scorecard)
