"""Shows a scorecard outside pytest: as text, in a notebook, as a picture, a frame or a report."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.report.folder import PAGE, check_replaceable
from pytest_decisiongate.report.frame import frame
from pytest_decisiongate.report.gathering import add_scorecard, add_summaries, write_results
from pytest_decisiongate.report.notebook import html
from pytest_decisiongate.report.records import scorecard_record
from pytest_decisiongate.report.result import RunResult
from pytest_decisiongate.report.terminal import scorecard_lines
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.studies.stress import SUMMARIES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["frame", "html", "plot", "report", "text"]
Provenance = Mapping[str, Any] | None


def text(card: Scorecard, settings: Settings | None = None, provenance: Provenance = None) -> str:
    if card.unavailable:
        return f"{card!r}: {card.unavailable}"
    alone = card.with_subject(suite=_suite(card))
    record = scorecard_record(alone, settings or Settings(), provenance or {}, whole=False)
    return "\n".join(scorecard_lines([record])).rstrip()


def plot(card: Scorecard) -> "Figure":
    if not card.table.has_confidence:
        raise DecisionGateError(
            "both plots are of confidence, and the predictions have none. Score probabilities, "
            "or pass `confidence` with `predicted`."
        )
    if not find_spec("matplotlib"):
        raise DecisionGateError(
            'plot() needs matplotlib. Install it with: pip install "matplotlib>=3.8"'
        )
    from pytest_decisiongate.report.drawing import drawing

    return drawing(card, f"{card.model} on {_suite(card)}")


def report(
    card: Scorecard, folder: Path, settings: Settings | None = None, provenance: Provenance = None
) -> Path:
    subject, settings, results = card.subject, settings or Settings(), RunResult()
    if subject.variant != "shipped" or subject.composed:
        raise DecisionGateError(
            f"a report holds the answers as the model gave them, and {card!r} has others. Call "
            f"report() without .{subject.qualifiers[0]}: that report has its figures too."
        )
    if any(part.kind == "question" for part in subject.parts):
        raise DecisionGateError(
            f"{card!r} shares its requests with other questions, so its report could not be "
            "verified. Call report() without .question(): that report has each question."
        )
    is_needle = any(isinstance(each, LazyItem) for each in card.table.state.values)
    if subject.kind in SUMMARIES or (subject.parts and is_needle):
        raise DecisionGateError(
            f"{card!r} is one piece of a study, and its report needs the others. Run pytest with "
            "--dg-report."
        )
    if subject.parts:  # It becomes a whole, as all of a report must follow from its own lines.
        alone = replace(subject, suite=_suite(card), parts=(), rules=(), references={})
        card = Scorecard(alone, replace(card.variants, shipped=card.table))
    check_replaceable(folder)
    add_scorecard(results, card, settings, provenance or {}, is_compared=False, for_report=True)
    add_summaries(results, settings)
    write_results(folder, results, settings)
    return folder / PAGE


def _suite(card: Scorecard) -> str:
    return ", ".join((card.suite, *card.subject.qualifiers))
