"""Decisions as a threshold sees them, and what each possible threshold would accept."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from pytest_decisiongate.stats.resampling import Bools, Floats, Ints, relative

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Traffic:
    score: Floats
    """The confidence, or -1 for a decision that no threshold accepts."""
    wrong: Bools
    """Whether acting on the decision is an error, as it always is out of scope."""
    out_of_scope: Bools
    clusters: Ints
    weights: Floats
    """At most 1, so that no decision counts as more evidence than it is."""
    sampling_weights: Floats
    """The weights before a declared share rescaled them, which are never 0."""

    @classmethod
    def at_share(
        cls,
        score: Floats,
        wrong: Bools,
        out_of_scope: Bools,
        clusters: Ints,
        share: float | None,
        weights: Floats | None = None,
    ) -> "Traffic":
        """Traffic of which `share` is out of scope. None keeps the share that the sample has."""
        sampling = weights = relative(weights, len(score))
        if share is not None:
            outside, inside = (weights[kind].sum() or 1 for kind in (out_of_scope, ~out_of_scope))
            weights = weights * np.where(out_of_scope, share / outside, (1 - share) / inside)
        weights = weights / (weights.max(initial=0) or 1)
        return cls(score, wrong | out_of_scope, out_of_scope, clusters, weights, sampling)

    def rows(self, keep: Ints) -> "Traffic":
        return Traffic(*(getattr(self, column.name)[keep] for column in fields(self)))

    def among(self, rows: Bools) -> "Traffic":
        """These rows as a traffic of their own, in which the heaviest counts as one decision."""
        part = self.rows(np.flatnonzero(rows))
        return replace(part, weights=part.weights / (part.weights.max(initial=0) or 1))

    def redundancy(self, rows: Bools) -> float:
        """How many of these rows are worth one independent decision, were each cluster all alike.

        Kish's design effect is the mean size of the rows' clusters. It is too kind when a few large
        clusters lie among many small ones, as a sample shows few of them, so the sizes are squared.
        """
        sizes = np.bincount(self.clusters[rows])[self.clusters[rows]]
        weights = self.sampling_weights[rows]
        return float(np.sqrt(np.average(sizes**2.0, weights=weights))) if len(sizes) else 1.0

    def evidence(self, events: Bools, among: Bools) -> tuple[int, int]:
        """The events and trials among some rows, as the independent ones that they are worth."""
        among = among & (self.weights > 0)
        if not among.any():
            return 0, 0
        redundancy = max(self.redundancy(among), self.redundancy(events & (self.weights > 0)))
        counts = self.weights[among & events].sum(), self.weights[among].sum()
        happened, trials = cautious(counts[0] / redundancy, counts[1] / redundancy)
        return int(happened), int(trials)

    @cached_property
    def sweep(self) -> "Sweep":
        rows = np.flatnonzero((self.score >= 0) & (self.weights > 0))
        rows = rows[np.argsort(-self.score[rows], kind="stable")]
        # A row that no threshold accepts is no evidence, so its weight takes nothing from others.
        heaviest = self.weights[rows].max(initial=0) or 1
        score, weights = self.score[rows], self.weights[rows] / heaviest
        ends = np.flatnonzero(np.diff(score, append=-1) < 0)
        accepted, wrong = weights.cumsum()[ends], (weights * self.wrong[rows]).cumsum()[ends]
        # A cut that happens to leave out the large clusters, or their errors, is no surer for it.
        usable = (self.score >= 0) & (self.weights > 0)
        redundancy = max(self.redundancy(usable), self.redundancy(usable & self.wrong))
        return Sweep(
            cuts=score[ends],
            coverage=accepted * heaviest / (self.weights.sum() or 1),
            risk=wrong / accepted,
            errors=wrong / redundancy,
            trials=accepted / redundancy,
            most_trials=min(
                int(np.count_nonzero(np.bincount(self.clusters[rows]))), int(np.ceil(weights.sum()))
            ),
        )


@dataclass(frozen=True)
class Sweep:
    """One entry for each distinct confidence, from the highest down. A cut accepts its ties."""

    cuts: Floats
    coverage: Floats
    risk: Floats
    errors: Floats
    """With `trials`, the independent decisions that the accepted ones are worth."""
    trials: Floats
    most_trials: int


def cautious(events: Floats, trials: Floats) -> tuple[Ints, Ints]:
    """Whole counts, rounded so that they show no lower a rate."""
    whole = np.floor(trials + _ROUNDING).astype(np.intp)
    return np.minimum(np.ceil(events - _ROUNDING).astype(np.intp), whole), whole
