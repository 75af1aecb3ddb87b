"""Makes each scorecard once in a process, for the gates and for the result."""

from collections.abc import Sequence

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.data.frozen import CALIBRATION
from pytest_decisiongate.plugin.context import Context
from pytest_decisiongate.plugin.handles import fail
from pytest_decisiongate.plugin.schedule import Schedule
from pytest_decisiongate.report.gathering import add_required_miss, add_scorecard
from pytest_decisiongate.report.notices import MissedRequired, Notice
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.scorecards import provenance_of, scorecard_of
from pytest_decisiongate.run.session import Run
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.evidence import require_answers
from pytest_decisiongate.scoring.figures import Measure
from pytest_decisiongate.scoring.measures import MEASURES
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.studies.comparison.models import Comparison


class Judging:
    def __init__(self, context: Context, run: Run, schedule: Schedule) -> None:
        self._context, self._run, self._schedule = context, run, schedule
        self._scorecards: dict[tuple[str, str, str], Scorecard] = {}

    def scorecard(self, suite: str, condition: str, model: Model) -> Scorecard:
        key = suite, condition, model.name
        if key not in self._scorecards:
            card = scorecard_of(self._run, suite, condition, model, with_rules=True)
            limit = self._run.settings.max_unanswered
            self._scorecards[key] = card.with_subject(max_unanswered=limit)
        return self._scorecards[key]

    def comparison(self, cards: Sequence[Scorecard], test: pytest.Function) -> Comparison:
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
        with self._context.outcomes(scorecard.model, is_gate=True):
            decisions = Decisions.of(required, source.wait_for(required))
        if not (missed := decisions[decisions.missed]):
            return None
        notice = Notice.on(scorecard.subject, MissedRequired(missed, len(required)))
        self._context.unwritten.notices.append(notice)
        add_required_miss(self._context.result, scorecard, decisions)
        return str(notice)

    def record(self) -> None:
        """Add a scorecard to the result for each condition that is complete."""
        option, options = self._context.config.option, self._run.options
        whole, store = (
            bool(option.dg_report),
            [f"--store={option.dg_store}"] * bool(option.dg_store),
        )
        for spec in self._run.specs:
            named = [f"--model={spec.text}"] * (bool(options.models) or len(self._run.specs) > 1)
            self._context.unwritten.model_flags[spec.name] = named + store
        for (suite, condition, name), source in list(self._run.sources.items()):
            if self._is_complete(suite, condition, name):
                card = self.scorecard(suite, condition, source.model)
                add_scorecard(
                    self._context.result,
                    card,
                    self._run.settings,
                    provenance_of(self._run, card, whole=whole),
                    is_compared=self._schedule.is_compared(suite, condition),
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


def add_properties(test: pytest.Item, scorecard: Scorecard, prefix: str = "") -> None:
    """For JUnit XML. `record_property` would warn under the default `junit_family`."""
    if not test.config.getoption("xmlpath", None):
        return
    about = "suite", "condition", "model", "decisions", "unanswered", "out_of_scope"
    found = {name: getattr(scorecard, name) for name in about}
    for name in MEASURES:
        if isinstance(each := getattr(scorecard, name), Measure):  # xdist sends only plain floats.
            found |= {name: float(each), f"{name}.low": each.low, f"{name}.high": each.high}
    test.user_properties += [(prefix + name, value) for name, value in found.items()]
