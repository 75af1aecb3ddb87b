"""What `policy.check` found, in words."""

import math
from collections.abc import Iterator

from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.report.blind_spots import missed_text
from pytest_decisiongate.scoring.policy_checks import PolicyCheck, QuestionCheck, RateCheck

_VERDICTS = {
    "broken": "no longer holds",
    "holds": "holds",
    "tolerated": "passes, though these labels do not confirm its promise",
    "inconclusive": "is inconclusive: there are too few labels to tell if it keeps its promise",
}
_OF_AN_UPGRADE = {
    "broken": "its threshold does not survive the upgrade",
    "holds": "its threshold survives the upgrade",
    "tolerated": "its threshold passes the upgrade, though these labels do not confirm its promise",
    "inconclusive": "it is inconclusive: there are too few labels to tell if its threshold "
    "survives the upgrade",
}
_COUNTED = {
    "risk": "accepted decisions were wrong",
    "false acceptance": "out-of-scope items were accepted",
    "risk of a label": "accepted {label!r} answers were wrong",
    "misses": "rows labelled {label!r} were accepted as something else",
}


def policy_findings(check: PolicyCheck) -> str:
    """What follows the policy's name: the verdict, then one line for each figure."""
    if not check.questions:
        return "accepts nothing, so it holds"
    lines = [_headline(check)]
    for each in check.questions:
        lines += [f"  {excerpt(each.question, 30)}: {line}" for line in _lines(each)]
    if check.upgrade and check.passed:
        lines.append("Before you deploy the new model, run `decisiongate policy` for it.")
    return "\n".join(lines)


def remedy(check: PolicyCheck) -> str:
    """For a check that failed."""
    if check.outcome == "broken":
        return "Run `decisiongate policy` to certify a threshold on these answers."
    rates = [rate for each in check.questions if not each.unchanged for rate in each.rates]
    if needed := max(each.labels_needed or 0 for each in rates):
        return f"About {needed:,} labelled rows like these, in all, would settle it."
    return "Judge it on more labelled rows."


def _headline(check: PolicyCheck) -> str:
    promise, verdict = check.promise, _VERDICTS[check.outcome]
    if check.upgrade:
        where = f" on {promise.suite}" if check.other_suite else ""
        fitted = " and ".join(promise.versions) or promise.model
        return f"was fitted for {fitted}{where}, and {_OF_AN_UPGRADE[check.outcome]}"
    if check.outcome == "tolerated" and all(each.unchanged for each in check.questions):
        return (
            "passes: these are the answers that it was certified on, with "
            f"{100 * promise.guarantee:g}% certainty"
        )
    if check.other_suite:
        here = verdict.replace("no longer holds", "does not hold")
        return f"was fitted on {promise.suite}, and on this suite it {here}"
    return verdict


def _lines(check: QuestionCheck) -> Iterator[str]:
    for each in check.rates:
        share = check.part.out_of_scope_share if each.figure == "risk" else None
        yield f"{_counts(each, share)}. {_meaning(each)}."
    if check.blind:
        yield f"{missed_text(check.blind)}."
    coverage = f"it accepts {check.coverage:.1%} of {counted(check.decisions, 'decision')}"
    then = f"{check.part.evidence.sample_coverage:.1%} when it was certified"
    fall = " That fall is beyond chance." if check.coverage_fell and not check.unchanged else ""
    yield f"{coverage}, against {then}.{fall}"


def _counts(check: RateCheck, out_of_scope_share: float | None) -> str:
    rate = f"{check.rate:.1%}"
    if out_of_scope_share is not None:
        rate += f" if {100 * out_of_scope_share:g}% of the traffic is out of scope"
    if check.trials < check.rows:
        rate += f"; they count as {counted(check.trials, 'independent decision')}"
    what = _COUNTED[check.figure].format(label=excerpt(check.label or "", 40))
    counts = f"{check.events:,} of {check.rows:,} {what}"
    return f"{counts} ({rate})" if check.rows else counts


def _meaning(check: RateCheck) -> str:
    promised, tolerated = (f"{100 * n:g}%" for n in (check.limit.promised, check.limit.tolerated))
    # Rounded outwards, so that a bound never looks better than it is.
    low, high = math.floor(1000 * check.low) / 1000, math.ceil(1000 * check.high) / 1000
    name = "The risk" if check.figure == "risk" else "The true share"
    if check.outcome == "broken":
        return f"{name} is at least {low:.1%}, which breaks the promised {promised}"
    if check.outcome == "holds":
        return f"{name} is at most {high:.1%}, within the promised {promised}"
    ruled_out = "rules out" if check.outcome == "tolerated" else "does not rule out"
    span = f"is likely from {low:.1%} to" if low > check.limit.promised else "could be up to"
    return f"{name} {span} {high:.1%}, which {ruled_out} {tolerated}; the promise is {promised}"
