"""The verdict on a whole run, which heads both `summary.md` and `index.html`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.report.explanations import measure_name
from pytest_decisiongate.report.result import ChangeRecord, Gate, RequiredMiss, RunResult

INTERRUPTED = 2
_MOST_FIGURES = 6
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
        return RunVerdict("failed", gates_headline(result.gates), tally)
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
    headline = gates_headline(result.gates)
    if gates["skipped"]:
        return RunVerdict("open", headline, tally)
    compared = f"{counted(len(result.changes), 'check')} against a baseline found no regression."
    none = "Nothing was compared with a baseline."
    if not any(each.sampled_from for each in result.scorecards):
        return RunVerdict("passed", headline, compared if result.changes else none)
    # Only a check against a baseline weighs what a sample could have missed.
    checked = {each.key for each in result.changes}
    if all(each.key in checked for each in result.scorecards if each.sampled_from):
        return RunVerdict("passed", f"{headline} on a sample", compared)
    unknown = "The other items were not judged. Run without --dg-limit for a verdict on them."
    return RunVerdict("open", f"{headline} on a sample", unknown)


def gates_headline(gates: Sequence[Gate]) -> str:
    counts = Counter[str](each.outcome for each in gates)
    for outcome, what in (("failed", "failed"), ("skipped", "could not judge")):
        if counts[outcome]:
            return f"{counts[outcome]:,} of {counted(len(gates), 'gate')} {what}"
    return "The gate passed" if len(gates) == 1 else f"All {len(gates):,} gates passed"


def what_fell(change: ChangeRecord) -> Iterator[str]:
    """Each figure that regressed, and then how many decisions flipped."""
    measures = [each for each in change.measures if each.regressed]
    pooled = {(each.measure, each.after) for each in measures if not each.question}
    named = [(each.name, each) for each in change.other_regressions] + [
        (measure_name(n.measure) + f" of {excerpt(n.question or '', 30)}" * bool(n.question), n)
        for n in measures
        if not n.question or (n.measure, n.after) not in pooled
    ]
    for name, each in named[:_MOST_FIGURES]:
        yield f"{name} went from {each.before:.3f} to {each.after:.3f}"
    if change.lost or change.gained:
        lost, gained = counted(len(change.lost), "decision"), len(change.gained)
        yield f"{lost} flipped from right to wrong, and {gained:,} from wrong to right"


def missed_rows(miss: RequiredMiss) -> str:
    ids = ", ".join(excerpt(each, 40) for each in miss.ids)
    more = ", and more" if miss.missed > len(miss.ids) else ""
    return f"missed {miss.missed:,} of {counted(miss.required, 'required row')} ({ids}{more})"
