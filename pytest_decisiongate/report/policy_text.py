"""A policy in words. Production may print one, so this uses the standard library only."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_decisiongate.core.acting import ActingRule
from pytest_decisiongate.core.policy import Policy
from pytest_decisiongate.core.text import excerpt, shown_cut, title

REAL_MIX = "For the real mix of labels, set `shares` in suite.toml or score(), or weight the rows"
WAYS = {
    "policy": "the policy",
    "one_threshold": "one threshold",
    "automate_all": "automating everything",
    "review_all": "reviewing everything",
}
"""Those whose costs are compared."""


def policy_text(policy: Policy) -> str:
    promise = policy.promise
    lines = [f"The policy for {promise.model} on {title(promise.suite, promise.condition)}"]
    for name, part in policy.questions.items():
        evidence, overall = part.evidence, (policy.risk_of(name), promise.max_false_acceptance)
        said = ["it escalates everything"]
        if part.can_act:
            promises = promises_text(*overall, part.max_miss, part.max_risk)
            acting = acting_text(part, evidence.coverage, balanced=evidence.balanced)
            said = [acting + guarantee_text(promise.guarantee, promises)]
            said += [cost_text(evidence.costs)] if evidence.costs else []
            said += [REAL_MIX] * evidence.balanced
        lines.append(f"{excerpt(name, 40)}: {'. '.join(said)}.")
    return "\n".join(lines)


def acting_text(rule: ActingRule, coverage: float, *, balanced: bool) -> str:
    return f"{', '.join(_steps(rule))}, which is about {coverage:.0%} of {traffic(balanced)}"


def promises_text(
    risk: float | None,
    max_false_acceptance: float | None,
    max_miss: Mapping[str, float],
    max_risk: Mapping[str, float],
) -> str:
    limits = [
        (risk, "accepted decisions are wrong"),
        (max_false_acceptance, "out-of-scope ones are accepted"),
        *(
            (most, f"the rows labelled {_quoted(label)} are accepted as something else")
            for label, most in max_miss.items()
        ),
        *((most, f"the accepted {_quoted(n)} answers are wrong") for n, most in max_risk.items()),
    ]
    binding = ((most, what) for most, what in limits if most and most < 1)
    return _listed([f"at most {percent(most)} of {what}" for most, what in binding])


def guarantee_text(guarantee: float, promises: str) -> str:
    if not promises:
        return "; it promises no error rate"
    return f"; with {percent(guarantee)} certainty, {promises}"


def cost_text(costs: Mapping[str, Sequence[float]]) -> str:
    value, low, high = map(money, costs["policy"])
    others = [f"{money(costs[n][0])} for {way}" for n, way in WAYS.items() if n != "policy"]
    return f"On held-out rows a decision costs {value} [{low}, {high}], against {_listed(others)}"


def money(amount: float) -> str:
    """Costs are in the user's own unit."""
    return f"{amount:,.2f}" if abs(amount) >= 0.1 else f"{amount:.2g}"


def traffic(balanced: bool) -> str:
    return "traffic with every label equally common" if balanced else "the traffic"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def _steps(rule: ActingRule) -> Iterator[str]:
    if rule.cuts:
        yield "select each label at its own cut"
    if rule.costs:
        what = "the answer" if rule.type == "multi" else "the label with the least expected cost"
        yield f"take {what} if that is cheaper than a review"
    own = {n: cut for n, cut in rule.label_thresholds.items() if cut is not None}
    acts = [f"on {_quoted(label)}{_from(cut)}" for label, cut in own.items()]
    if rule.threshold is not None and set(rule.actions) - set(rule.label_thresholds):
        others = "on any other answer" if own else "on any answer" * (not rule.threshold)
        acts.append(f"{others}{_from(rule.threshold)}".lstrip())
    if rule.threshold or own or not rule.costs:
        has_moved = rule.scaled and rule.temperature != 1
        yield (
            f"act {' and '.join(acts)}"
            + f" after a temperature of {rule.temperature:.3g}" * has_moved
        )
    if exceptions := list(_exceptions(rule)):
        yield f"except where the model {', or '.join(exceptions)}"


def _exceptions(rule: ActingRule) -> Iterator[str]:
    never = [label for label, cut in rule.label_thresholds.items() if cut is None]
    yield from (f"answers {_quoted(label)}" for label in never if label not in rule.guards)
    for label, guard in rule.guards.items():
        doubt = f"gives {_quoted(label)} a probability of {guard.probability:.3g} or more"
        yield doubt if label in never else f"answers something else but {doubt}"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def _from(threshold: float) -> str:
    return f" at a confidence of {shown_cut(threshold)} or more" if threshold else ""


def _quoted(label: str) -> str:
    return repr(excerpt(label, 40))
