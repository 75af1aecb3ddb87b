"""Clusters of two variants: does the answer move when the right one does, and only then?"""

from collections import defaultdict
from collections.abc import Sequence

from pytest_decisiongate.analysis.measure import Measure
from pytest_decisiongate.analysis.rows import Row, share

Pair = tuple[Row, Row]
PAIR_FIGURES = ("both right", "changes when it should", "stays when it should")


def pairs_of(rows: Sequence[Row]) -> list[Pair]:
    """Empty unless the suite is made of pairs. A sample or a missing label may break a few."""
    clusters: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        clusters[row.cluster].append(row)
    pairs = [(each[0], each[1]) for each in clusters.values() if len(each) == 2]
    is_paired = 4 * len(pairs) > len(rows) and max(map(len, clusters.values())) == 2
    return pairs if is_paired else []


def pair_figures(pairs: Sequence[Pair]) -> list[Measure | None]:
    """The shares that `PAIR_FIGURES` names. A pair with an unanswered side fails each."""
    differing = [_judged(pair) for pair in pairs if pair[0].gold != pair[1].gold]
    alike = [_judged(pair) for pair in pairs if pair[0].gold == pair[1].gold]
    both = [first._replace(correct=first.correct and second.correct) for first, second in pairs]
    return [share(rows, lambda row: row.correct) for rows in (both, differing, alike)]


def _judged(pair: Pair) -> Row:
    """The first row, correct if the answer changed exactly when gold did."""
    first, second = pair
    answered = first.predicted is not None and second.predicted is not None
    follows = (first.predicted == second.predicted) == (first.gold == second.gold)
    return first._replace(correct=answered and follows)
