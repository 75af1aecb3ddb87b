"""A report with no `verification.json` is rebuilt from what its scorecards say of themselves."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.data.stress.hierarchy import GROUP, WITHIN
from pytest_decisiongate.report.gathering import OF_THE_RUN
from pytest_decisiongate.report.inputs import AS_THEY_ARE, Inputs, ScorecardInputs
from pytest_decisiongate.report.result import About, Key, RunResult, ScorecardRecord
from pytest_decisiongate.report.verification import exemptions
from pytest_decisiongate.report.verification.differences import Differences, Exemption
from pytest_decisiongate.report.verification.rebuilding import Rebuilding, name_of
from pytest_decisiongate.scoring.decision_lines import Line
from pytest_decisiongate.scoring.scorecard import Scorecard

SUMMARIES = ("comparison", "cardinality", "hierarchy")
"""The kinds whose tables follow from the lines alone."""
_FIRST_FORMAT_OF_THESE_THRESHOLDS = 3
_PROVENANCE = {
    *("learns", "cross_fitted", "training_rows_left_out", "unverified", "unmatched"),
    *("unknown_picks", "reading", "escalated", "reused", "cost_basis", "origin"),
}


class EarlierRebuilding(Rebuilding):
    def __init__(self, stored: RunResult, texts: Mapping[Key, Sequence[bytes]]) -> None:
        self._cards = {each.key: each for each in stored.scorecards}
        self._has_earlier_thresholds = stored.format < _FIRST_FORMAT_OF_THESE_THRESHOLDS
        self._has_text = stored.report_text
        thresholds = [each for card in stored.scorecards for each in card.thresholds]
        settings = thresholds[0].model_dump(include={"risk", "guarantee"}) if thresholds else {}
        if any(each.policy and each.policy.risk is None for each in thresholds):
            del settings["risk"]
        compared = {each.suite for each in stored.summaries if each.kind in SUMMARIES}
        described = [self._of(each, each.suite in compared) for each in stored.scorecards]
        run = stored.model_dump(include=OF_THE_RUN)
        super().__init__(Inputs(settings=settings, run=run, scorecards=described), texts)

    def exemptions(self) -> Iterator[Exemption]:
        yield from exemptions.WITHOUT_INPUTS
        if not self._has_text:
            yield exemptions.POOLED_REASONS
        if self._has_earlier_thresholds:
            yield exemptions.EARLIER_THRESHOLDS
        if any(c == WITHIN and (s, GROUP, m) not in self._cards for s, c, m in self._cards):
            yield exemptions.ONE_STAGE

    def scorecard(self, described: ScorecardInputs, lines: Sequence[Line]) -> Scorecard:
        card, stored = super().scorecard(described, lines), self._cards[described.key]
        card.variants.scaled_means = "scaled" if stored.scaled_in_scope else "scaled_in_scope"
        if self._has_earlier_thresholds:
            found = (f"{name_of(stored.key)}: {each}" for each in _of_thresholds(stored, card))
            self.faults += [each for each in found if each not in self.faults]
        return card

    def _of(self, card: ScorecardRecord, is_compared: bool) -> ScorecardInputs:
        stages = (BASE, GROUP) if card.condition == WITHIN else ()
        return ScorecardInputs(
            **card.model_dump(include=AS_THEY_ARE | About.model_fields.keys()),
            references=[name for name in stages if (card.suite, name, card.model) in self._cards],
            terms={each.question: each.policy.as_json() for each in card.thresholds if each.policy},
            is_compared=is_compared,
            provenance=card.model_dump(include=_PROVENANCE, exclude_unset=True),
        )


def _of_thresholds(stored: ScorecardRecord, card: Scorecard) -> list[str]:
    """Another test chose them, so they cannot be chosen again. What they accept can be counted."""
    differences = Differences()
    for number, record in enumerate(stored.thresholds):
        nested = {
            "": record,
            ".in_scope_only": record.in_scope_only,
            ".empirical": record.empirical,
        }
        for path, each in nested.items():
            if each and each.threshold is not None:
                part = card.question(each.question)
                at = part.at(each.threshold, out_of_scope_share=0 if path else None)
                name = f"thresholds[{number}]{path}.sample_coverage"
                differences.compare("", each.sample_coverage, float(at.coverage), name)
    return differences.found
