"""What the terminal shows without -v: the verdict, the threshold, and what to do next."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pytest_decisiongate.core.shell import command_line
from pytest_decisiongate.core.text import excerpt, printable
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.report.findings import BALANCED
from pytest_decisiongate.report.lines import Message, said_once, wrapped
from pytest_decisiongate.report.notes import any_balanced, essential_notes
from pytest_decisiongate.report.notices import PolicyChecked, collapsed
from pytest_decisiongate.report.result import (
    Cell,
    RunResult,
    ScorecardRecord,
    SummaryRecord,
    TableRecord,
)
from pytest_decisiongate.report.run_verdict import gates_headline
from pytest_decisiongate.report.summaries import summaries_lines
from pytest_decisiongate.report.tables import table_lines
from pytest_decisiongate.report.terminal import heading, split_by_summaries, stress_notes
from pytest_decisiongate.studies.advice import OUT_OF_SCOPE

_MOST_ADVICE, _MOST_STATEMENTS = 2, 3
_UNASKED = ("findings", "composition", "costs")
"""The kinds of summary that come of a plain run. Only their findings are shown."""


def verdicts(result: RunResult, *, is_stopped: bool, has_failed: bool) -> list[Message]:
    found = collapsed(result.unwritten.notices, result.scorecards)
    all_passed = all(each.outcome == "passed" for each in result.gates)
    # A gate that records its baseline passes, and has judged nothing.
    is_judged = not any(each.is_recording for each in result.unwritten.notices)
    if result.gates and (not all_passed or (is_judged and not is_stopped)):
        headline = gates_headline(result.gates)
        if all_passed and any(each.sampled_from for each in result.scorecards):
            headline += " on a sample"
        if all_passed and has_failed:
            headline += ", but the run failed outside the gates; see pytest's output"
        found.insert(0, Message(f"{headline}.", all_passed and not has_failed))
    return found


def result_lines(result: RunResult, *, has_report: bool) -> Iterator[str]:
    tabled, summarised = split_by_summaries(result.scorecards, result.summaries)
    for _, group in groupby(tabled, key=lambda each: (each.suite, each.condition)):
        yield from _scorecards(list(group))
    yield from stress_notes(summarised)
    yield from summaries_lines([each for each in result.summaries if each.kind not in _UNASKED])
    if result.scorecards:
        yield from _next_steps(result, has_report)


def _scorecards(cards: Sequence[ScorecardRecord]) -> Iterator[str]:
    yield from wrapped(heading(cards[0]))
    thresholds = [(card, each) for card in cards for each in card.thresholds]
    has_statements = len(thresholds) <= _MOST_STATEMENTS
    for card, each in thresholds if has_statements else ():
        about = f"for {excerpt(each.question, 30)}, " * (len(card.thresholds) > 1)
        yield from wrapped(f"{card.model}: {about}{each.statement}.")
    columns = ["model", "accuracy", "calibration error (ECE)", "threshold", "accepts"]
    rows = [list(_cells(card))[: 3 if has_statements else None] for card in cards]
    yield from table_lines(TableRecord(title="", columns=columns[: len(rows[0])], rows=rows))
    noted = ((c.model, n) for c in cards for n in essential_notes(c, blind=not has_statements))
    for sentence in said_once(noted):
        yield from wrapped(f"{sentence}.")
    if not has_statements and any_balanced(cards):
        yield from wrapped(f"{BALANCED}.")
    yield ""


def _cells(card: ScorecardRecord) -> Iterator[Cell]:
    yield from (card.model, card.measures["accuracy"], card.measures["ece"])
    if len(card.thresholds) > 1:
        yield f"for {sum(n.acts for n in card.thresholds)} of {len(card.thresholds)} questions"
        yield None
    else:
        (only,) = card.thresholds
        yield from (only.shown, f"{only.coverage:.0%}" if only.acts else None)


def _findings(summary: SummaryRecord, result: RunResult) -> list[tuple[str | None, str]]:
    """Advice on an out-of-scope option waits for -v, unless one was tried."""
    is_tried = any(card.kind == "oos_option" for card in result.scorecards)
    if summary.advice:
        return [(n.model, n.text) for n in summary.advice if is_tried or n.name != OUT_OF_SCOPE]
    return [(summary.model, text) for text in summary.findings.values()]


def _next_steps(result: RunResult, has_report: bool) -> Iterator[str]:
    for suite, of_suite in groupby(result.summaries, key=lambda each: each.suite):
        found = [
            pair for each in of_suite if each.kind in _UNASKED for pair in _findings(each, result)
        ]
        for text in list(said_once(found))[:_MOST_ADVICE]:
            yield from wrapped(f"{suite}, {text}.")
    flags, notices = result.unwritten.model_flags, result.unwritten.notices
    ready = [
        card
        for card in result.scorecards
        if card.condition == BASE and card.model in flags and not card.sampled_from
        if any(each.acts for each in card.thresholds)
    ]
    is_settled = all(each.outcome != "failed" for each in result.gates)
    if (
        len(ready) == 1
        and is_settled
        and not any(isinstance(n.event, PolicyChecked) for n in notices)
    ):
        words = ["decisiongate", "policy", ready[0].suite, *flags[ready[0].model]]
        yield "To write that threshold to a file for production:"
        yield printable(f"  {command_line(words)}")
    yield f"Add -v for every measure{'' if has_report else ', or --dg-report=DIR for a page'}."
