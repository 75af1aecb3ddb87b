"""What `policy.check` found, in words."""

from collections.abc import Sequence

from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.scoring.policies import PromiseCheck


def policy_findings(checks: Sequence[PromiseCheck]) -> str:
    """What follows the policy's name: the verdict, then one line for each figure."""
    if not checks:
        return "accepts nothing, so it holds"
    lines = ["holds"]
    if any(each.broken for each in checks):
        lines = ["no longer holds"]
    elif any(each.inconclusive for each in checks):
        lines = ["is inconclusive: too few decisions to rule out a rise of max_undetected"]
    for each in checks:
        now, share = "undefined" if each.now is None else f"{each.now:.3f}", each.out_of_scope_share
        figure = each.figure + ("" if share is None else f" at {100 * share:g}% out of scope")
        promise = "certified at" if each.figure == "coverage" else "promised at most"
        mark = "  <- beyond chance" if each.broken else "  <- too few" if each.inconclusive else ""
        question = excerpt(each.question, 30)
        lines.append(f"  {question}: {figure} {now}, {promise} {each.promised:.3f}{mark}")
    return "\n".join(lines)
