"""Whether the labels of a sample were made equally common, as those of most benchmarks are."""

import math
from collections.abc import Collection

import numpy as np

_LEVEL = 0.01
# With fewer rows a label, leaving out the labels that have none makes any counts look even.
_FEWEST_EACH = 5
_TERMS = 500


def is_balanced(counts: Collection[int], options: int) -> bool:
    """The counts are equal, or more so than in 99% of samples from traffic that is itself even.

    `counts` are of the labels that occur, among so many `options`.
    """
    rows = np.array(list(counts), dtype=np.float64)
    if len(rows) < 2:
        return False
    if not np.ptp(rows):
        return bool(rows[0] > 1 or len(rows) >= options)
    mean = float(rows.mean())
    statistic = float(((rows - mean) ** 2).sum()) / mean
    return mean >= _FEWEST_EACH and _is_too_small(statistic, len(rows) - 1)


def _is_too_small(statistic: float, freedom: int) -> bool:
    """For a chi-squared variable. Its series is summed here, as scipy is slow to import."""
    if statistic >= freedom:
        return False
    shape, half = freedom / 2, statistic / 2
    series = 1 + float(np.cumprod(half / (shape + np.arange(1, _TERMS))).sum())
    return math.exp(shape * math.log(half) - half - math.lgamma(shape + 1)) * series < _LEVEL
