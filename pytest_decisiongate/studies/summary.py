"""Tables and findings, in a form that every report can show without knowing their subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.core.question import Label, label_text
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding, Measure
from pytest_decisiongate.stats.contrast import contrast
from pytest_decisiongate.stats.resampling import Floats, Ints, codes, relative, sums_by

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


def difference(
    ours: NDArray[Any], theirs: NDArray[Any], clusters: Ints, weights: Floats | None = None
) -> tuple[Measure, float]:
    """The mean of a paired difference from -1 to 1, and the p-value of its being 0."""
    found = contrast(ours.astype(np.float64) - theirs, codes(clusters), weights=weights)
    return Measure(*found.difference), found.p_value


def commonest(labels: Column[Label], table: Decisions) -> Label:
    """In the traffic that the table stands for. Ties go by name, so that no order of rows shows."""
    totals = sums_by(labels.codes, relative(table.weight, len(table))).round(9)
    most = totals.max()
    tied = [label for label, total in zip(labels.values, totals, strict=False) if total == most]
    return min(tied, key=label_text)
