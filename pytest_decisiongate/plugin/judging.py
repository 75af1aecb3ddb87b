"""Makes each scorecard once in a process, for the gates and for the results."""

from typing import TYPE_CHECKING

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.memory import no_collection
from pytest_decisiongate.core.text import title
from pytest_decisiongate.data.frozen import CALIBRATION
from pytest_decisiongate.plugin.case import Case, cannot_judge
from pytest_decisiongate.plugin.handles import fail
from pytest_decisiongate.plugin.junit import add_properties
from pytest_decisiongate.report.explanations import required_rows_missed
from pytest_decisiongate.report.gathering import add_scorecard
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.scorecards import provenance_of, scorecard_of
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.evidence import require_answers
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.studies.comparison.models import Comparison

if TYPE_CHECKING:
    from pytest_decisiongate.plugin.evaluation import Evaluation


class Judging:
    def __init__(self, evaluation: "Evaluation") -> None:
        self._evaluation, self._run = evaluation, evaluation.run
        self._scorecards: dict[tuple[str, str, str], Scorecard] = {}

    def scorecard(self, suite: str, condition: str, model: Model) -> Scorecard:
        key = suite, condition, model.name
        if key not in self._scorecards:
            card = scorecard_of(self._run, suite, condition, model, with_rules=True)
            limit = self._run.settings.max_unanswered
            self._scorecards[key] = card.with_subject(max_unanswered=limit)
        return self._scorecards[key]

    def comparison(self, case: Case, test: pytest.Function) -> Comparison:
        if len(self._run.specs) < 2:
            cannot_judge("a comparison needs two models. Give --model for each.")
        models = map(self._run.model, self._run.specs)
        cards = [self._evaluation.scorecard(case, model, test) for model in models]
        for card in cards:
            add_properties(test, card, prefix=f"{card.model}.")
            self.require_evidence(card)
        return Comparison({card.model: card.table for card in cards})

    def require_evidence(self, scorecard: Scorecard) -> None:
        try:
            require_answers(scorecard, self._run.settings.max_unanswered)
        except DecisionGateError as error:
            fail(str(error))

    def missed_required(self, scorecard: Scorecard) -> str | None:
        """What to say of the required rows that were missed, those outside a sample included."""
        suite, condition = scorecard.suite, scorecard.condition
        required = [item for item in self._run.suite(suite).items(condition) if item.required]
        if not required:
            return None
        source = self._run.sources[suite, condition, scorecard.model]
        with self._evaluation.outcomes(source.model, is_gate=True):
            decisions = Decisions.of(required, source.wait_for(required))
        if not (missed := decisions[decisions.missed]):
            return None
        subject = f"{scorecard.model} on {title(suite, condition)}"
        message = f"{subject}: {required_rows_missed(missed, len(required))}"
        self._evaluation.state.results.verdicts[message] = False
        return message

    @no_collection()
    def record(self) -> None:
        """Add a scorecard to the results for each condition that is complete."""
        state = self._evaluation.state
        for (suite, condition, name), source in list(self._run.sources.items()):
            if self._is_complete(suite, condition, name):
                card, whole = (
                    self.scorecard(suite, condition, source.model),
                    bool(state.config.option.dg_report),
                )
                add_scorecard(
                    state.results,
                    card,
                    self._run.settings,
                    provenance_of(self._run, card, whole=whole),
                    is_compared=self._evaluation.schedule.is_compared(suite, condition),
                    for_report=whole,
                )

    def _is_complete(self, suite: str, condition: str, model: str) -> bool:
        """A gate made its scorecard, or item tests got every answer that one needs."""
        if (suite, condition, model) in self._scorecards:
            return True
        if condition == CALIBRATION or self._run.suite(suite).conditions_needed(condition):
            return False
        source = self._run.sources[suite, condition, model]
        is_whole = len(source.selected) == len(self._run.items(suite, condition))
        return is_whole and source.has_selected()
