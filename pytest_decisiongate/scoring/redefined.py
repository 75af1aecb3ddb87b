"""The same answers under the other definition of a multi's confidence.

A baseline or a policy is judged by the definition that it was made with.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.variants import Variants
from pytest_decisiongate.stats.resampling import Bools


def redefined(variants: Variants, never_empty: Mapping[str, bool]) -> Variants:
    """For the questions that are named. Whether a temperature helps is then decided afresh."""

    def changed(table: Decisions) -> Decisions:
        is_named = table.question.map(never_empty.__contains__, False)
        wanted = table.question.map(lambda name: never_empty.get(name, False), False)
        return with_never_empty(table, np.where(is_named, wanted, table.never_empty))

    if (shipped := changed(variants.shipped)) is variants.shipped:
        return variants
    calibration, raw = (
        each and changed(each) for each in (variants.calibration, variants.stated_raw)
    )
    return replace(variants, shipped=shipped, calibration=calibration, stated_raw=raw)


def with_never_empty(table: Decisions, wanted: Bools) -> Decisions:
    """Row by row. Only a multi can change."""
    if not (differs := table.is_type("multi") & (table.never_empty != wanted)).any():
        return table
    others = [replace(form, never_empty=not form.never_empty) for form in table.form.values]
    forms = Column.where(differs, Column(others, table.form.codes), table.form)
    table, confidence = replace(table, form=forms), table.confidence.copy()
    for row in np.flatnonzero(differs & table.probabilities.present).tolist():
        answer = table.distribution(row)
        assert answer
        confidence[row] = answer.picking(answer.predicted).confidence
    return replace(table, confidence=confidence).with_losses()
