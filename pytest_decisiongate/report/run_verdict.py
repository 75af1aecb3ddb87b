"""The verdict on a whole run, which heads both `summary.md` and `index.html`."""

from collections import Counter
from typing import Literal, NamedTuple

from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.report.lines import Record

_INTERRUPTED = 2


class Verdict(NamedTuple):
    tone: Literal["failed", "open", "passed"]
    headline: str
    detail: str


def is_alone(document: Record) -> bool:
    """Whether `Scorecard.report` wrote it, so that there was no run to judge."""
    cards = document["scorecards"]
    return len(cards) == 1 and "cost_basis" not in cards[0] and document.get("exit_status") is None


def verdict(document: Record) -> Verdict:
    """Green needs a gate, every gate passed, and nothing else amiss in the run."""
    gates = Counter(each["outcome"] for each in document["gates"])
    tally = ", ".join(f"{gates[o]:,} {o}" for o in ("failed", "passed", "skipped") if gates[o])
    tally = f"Gates: {tally}." if tally else ""
    if stopped := document["stopped"]:
        names = ", ".join(each["model"] for each in stopped)
        return Verdict("failed", f"Stopped early: {names}", f"This report is incomplete. {tally}")
    if gates["failed"]:
        of_all = f"{gates['failed']:,} of {counted(gates.total(), 'gate')}"
        return Verdict("failed", f"{of_all} failed", tally)
    if any(each["status"] != "passed" for each in document["changes"]):
        return Verdict("failed", "A check against a baseline did not pass", tally)
    if document.get("exit_status") == _INTERRUPTED:
        return Verdict("failed", "The run was interrupted", f"This report is incomplete. {tally}")
    if document.get("exit_status"):
        cause = "The cause is outside the gates; see pytest's output."
        return Verdict("failed", "The run failed", f"{cause} {tally}")
    if recorded := document.get("recorded"):  # Those that accept a regression come first.
        headline = f"{counted(len(recorded), 'baseline')} recorded, and not judged"
        more = "; and more" if len(recorded) > 1 else ""
        return Verdict("open", headline, f"For {excerpt(recorded[0], 400)}{more}. {tally}")
    if not gates and is_alone(document):
        (card,) = document["scorecards"]
        headline = f"{card['model']} on {card['suite']}"
        return Verdict("open", headline, f"Measured on {counted(card['decisions'], 'decision')}.")
    if not gates["passed"]:
        return Verdict("open", "No verdict", f"No gate judged these figures. {tally}")
    if gates["skipped"]:
        headline = f"{gates['skipped']:,} of {counted(gates.total(), 'gate')} could not judge"
        return Verdict(
            "open",
            headline,
            f"{tally} Each skipped, was expected to fail or was never reached; pytest says why.",
        )
    headline = "The gate passed" if gates.total() == 1 else f"All {gates.total():,} gates passed"
    compared = (
        f"{counted(len(document['changes']), 'check')} against a baseline found no regression."
    )
    none = "Nothing was held against a baseline."
    return Verdict("passed", headline, compared if document["changes"] else none)
