"""Tables and findings, in a form that every report can show without knowing their subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.scoring.figures import Finding, Measure
from pytest_decisiongate.stats.contrast import contrast
from pytest_decisiongate.stats.resampling import Ints, codes

Cell = str | int | float | None
"""A `Measure` is a float, and keeps its interval."""

FINDING_LEVEL = 0.01
"""A finding needs a p-value this low, after allowing for all that its summary looked at."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    decimals: int = 3
    heatmap: bool = False
    """Whether the columns after the first all hold the same measure."""
    detail: bool = False
    """Whether the terminal shows it only where there is a finding for it to explain."""
    name: str = ""
    """What a report that draws it knows it by, as its title may be reworded."""
    subject: str = ""
    """What it is of, in fewer words than the title."""


@dataclass(frozen=True)
class Summary:
    kind: str
    tables: Sequence[Table]
    findings: Sequence[Finding] = ()
    """What the data show beyond noise."""
    notes: Sequence[Finding] = ()


def difference(ours: NDArray[Any], theirs: NDArray[Any], clusters: Ints) -> tuple[Measure, float]:
    """The mean of a paired difference from -1 to 1, and the p-value of its being 0."""
    found = contrast(ours.astype(np.float64) - theirs, codes(clusters))
    return Measure(*found.difference), found.p_value
