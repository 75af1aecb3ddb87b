"""The verdict on a whole run, which heads both `summary.md` and `index.html`."""

from collections import Counter
from typing import Literal, NamedTuple

from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.report.result import RequiredMiss, RunResult

INTERRUPTED = 2
MARKS = {"failed": "❌", "open": "⚠️", "passed": "✅"}
"""By tone, the worst first."""


class RunVerdict(NamedTuple):
    tone: Literal["failed", "open", "passed"]
    headline: str
    detail: str


def is_alone(result: RunResult) -> bool:
    """Whether `Scorecard.report` wrote it, so that there was no run to judge."""
    cards = result.scorecards
    is_unjudged = result.exit_status is None and not result.changes
    return len(cards) == 1 and cards[0].cost_basis is None and is_unjudged


def verdict(result: RunResult) -> RunVerdict:
    """Green needs a gate, every gate passed, and nothing else amiss in the run."""
    gates = Counter[str](each.outcome for each in result.gates)
    tally = ", ".join(f"{gates[o]:,} {o}" for o in ("failed", "passed", "skipped") if gates[o])
    tally = f"Gates: {tally}." if tally else ""
    if stopped := result.stopped:
        names = ", ".join(each.model for each in stopped)
        return RunVerdict(
            "failed", f"Stopped early: {names}", f"This report is incomplete. {tally}"
        )
    if gates["failed"]:
        of_all = f"{gates['failed']:,} of {counted(gates.total(), 'gate')}"
        return RunVerdict("failed", f"{of_all} failed", tally)
    if any(each.status != "passed" for each in result.changes):
        return RunVerdict("failed", "A check against a baseline did not pass", tally)
    if result.exit_status == INTERRUPTED:
        return RunVerdict(
            "failed", "The run was interrupted", f"This report is incomplete. {tally}"
        )
    if result.exit_status:
        cause = "The cause is outside the gates; see pytest's output."
        return RunVerdict("failed", "The run failed", f"{cause} {tally}")
    if recorded := result.recorded:  # Those that accept a regression come first.
        headline = f"{counted(len(recorded), 'baseline')} recorded, and not judged"
        more = "; and more" if len(recorded) > 1 else ""
        return RunVerdict("open", headline, f"For {excerpt(recorded[0], 400)}{more}. {tally}")
    if not gates and is_alone(result):
        (card,) = result.scorecards
        headline = f"{card.model} on {card.suite}"
        return RunVerdict("open", headline, f"Measured on {counted(card.decisions, 'decision')}.")
    if not gates["passed"]:
        return RunVerdict("open", "No verdict", f"No gate judged these figures. {tally}")
    if gates["skipped"]:
        headline = f"{gates['skipped']:,} of {counted(gates.total(), 'gate')} could not judge"
        return RunVerdict(
            "open",
            headline,
            f"{tally} Each skipped, was expected to fail or was never reached; pytest says why.",
        )
    headline = "The gate passed" if gates.total() == 1 else f"All {gates.total():,} gates passed"
    compared = f"{counted(len(result.changes), 'check')} against a baseline found no regression."
    none = "Nothing was held against a baseline."
    if not any(each.sampled_from for each in result.scorecards):
        return RunVerdict("passed", headline, compared if result.changes else none)
    # Only a check against a baseline weighs what a sample could have missed.
    checked = {each.key for each in result.changes}
    if all(each.key in checked for each in result.scorecards if each.sampled_from):
        return RunVerdict("passed", f"{headline} on a sample", compared)
    unknown = "The other items were not judged. Run without --dg-limit for a verdict on them."
    return RunVerdict("open", f"{headline} on a sample", unknown)


def missed_rows(miss: RequiredMiss) -> str:
    ids = ", ".join(excerpt(each, 40) for each in miss.ids)
    more = ", and more" if miss.missed > len(miss.ids) else ""
    return f"missed {miss.missed:,} of {counted(miss.required, 'required row')} ({ids}{more})"
