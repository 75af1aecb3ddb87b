"""Makes each scorecard once in a process, for the gates and for the results."""

from typing import TYPE_CHECKING

import pytest

from pytest_decisiongate.analysis.comparison.models import Comparison
from pytest_decisiongate.analysis.decisions import Decisions
from pytest_decisiongate.analysis.rows import Row
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.scoring import score
from pytest_decisiongate.core.memory import no_collection
from pytest_decisiongate.plugin.case import Case, cannot_judge
from pytest_decisiongate.plugin.handles import fail
from pytest_decisiongate.plugin.junit import add_properties
from pytest_decisiongate.report.explanations import required_rows_missed, too_many_unanswered
from pytest_decisiongate.report.gathering import add_scorecard
from pytest_decisiongate.report.lines import title
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.suites.frozen import CALIBRATION

if TYPE_CHECKING:
    from pytest_decisiongate.plugin.evaluation import Evaluation


class Judging:
    def __init__(self, evaluation: "Evaluation") -> None:
        self._evaluation, self._run = evaluation, evaluation.run
        self._scorecards: dict[tuple[str, str, str], Scorecard] = {}

    def scorecard(self, suite: str, condition: str, model: Model) -> Scorecard:
        key = suite, condition, model.name
        if key not in self._scorecards:
            self._scorecards[key] = score(self._run, suite, condition, model, self.require_evidence)
        return self._scorecards[key]

    def comparison(self, case: Case, test: pytest.Function) -> tuple[list[Scorecard], Comparison]:
        if len(self._run.specs) < 2:
            cannot_judge("a comparison needs two models. Give --model for each.")
        models = map(self._run.model, self._run.specs)
        cards = [self._evaluation.scorecard(case, model, test) for model in models]
        for card in cards:
            add_properties(test, card, prefix=f"{card.model}.")
            self.require_evidence(card)
        return cards, Comparison({card.model: list(map(Row.of, card._decisions)) for card in cards})

    def require_evidence(self, scorecard: Scorecard) -> None:
        if reason := too_many_unanswered(scorecard, self._run.settings):
            fail(reason)

    def missed_required(self, scorecard: Scorecard) -> str | None:
        """What to say of the required rows that were missed, those outside a sample included."""
        suite, condition = scorecard.suite, scorecard.condition
        required = [item for item in self._run.suite(suite).items(condition) if item.required]
        if not required:
            return None
        source = self._run.sources[suite, condition, scorecard.model]
        with self._evaluation.outcomes(source.model, is_gate=True):
            decisions = Decisions.of(required, source.wait_for(required))
        if not (missed := decisions.where(lambda each: each.is_miss)):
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
                add_scorecard(
                    state.results,
                    self.scorecard(suite, condition, source.model),
                    self._run,
                    with_rows=self._evaluation.schedule.is_compared(suite, condition),
                    for_report=bool(state.config.option.dg_report),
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
