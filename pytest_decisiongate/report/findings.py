"""The sentence for each kind of finding.

A template names the finding's facts. After the colon, `name` shortens a user's text, `quoted` also
quotes it, `#noun` counts that noun, `money` is a cost, and `traffic` says what traffic the figures
are for.
"""

from collections.abc import Iterable
from string import Formatter
from typing import TYPE_CHECKING, Any

from pytest_decisiongate.core.text import counted, excerpt, shown_cut
from pytest_decisiongate.report import policy_text
from pytest_decisiongate.report.blind_spots import blind_spots_text
from pytest_decisiongate.scoring.figures import Finding

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.question_fit import QuestionFit
    from pytest_decisiongate.scoring.threshold import Threshold

BALANCED = "A threshold from balanced rows is for traffic with every label equally common"
_GAIN = "{gain:+.3f} [{gain.low:+.3f}, {gain.high:+.3f}]"
_TOO_MANY_WRONG = (
    "at any threshold that accepts {coverage:.0%} of {balanced:traffic}, {risk:.1%} or more "
    "are wrong"
)
_WRONG_STATES = "after {updates} or more updates, {high:.0%} of its wrong final states are "
_GUESSING = ", where guessing would give {low:.0%}"
_ESCALATE = "below {cut:.12g}, about {share:.0%} of decisions"
_HOLM = "with Holm's correction for {pairs:#pair} of models"
_STAYS_1 = "the temperature of {questions:quoted} stays 1: "

TEMPLATES = {
    # Why there is no threshold
    "no_confidence": "the predictions have no confidence",
    "too_few_labels": "{labels:#label} {verb} too few",
    "too_few_clusters": "{labels:#label} in {clusters:#cluster} are too few",
    "more_labels_would_do": "{too_few}; about {more:,} more should be enough",
    "too_few_answers": "too few decisions were answered",
    "nothing_to_certify": "no row is left to certify",
    "too_many_wrong": _TOO_MANY_WRONG + ", and more labels are unlikely to help",
    "perhaps_too_many_wrong": _TOO_MANY_WRONG + ", and {too_few} to tell if more would help",
    "out_of_scope_too_sure": "too few out-of-scope rows are less confident than the others",
    "under_the_grid": "this method has no threshold under {lowest}",
    "no_number_of_labels": "even {most:,} labels like these would not show it",
    "too_few_of_label": "that takes at least {needed:#row} labelled {label:quoted}, and there "
    "are {rows:,}",
    "misses_too_sure": "it takes {label:quoted} for something else at confidences up to "
    "{confidence:.4g}, and too few answers are surer than that",
    "too_few_with_label": "for {label:quoted}, that takes about {needed:#row} that the model "
    "answers with that label. There are {rows:,}, of which {wrong:,} are wrong",
    "too_wrong_with_label": "{wrong:,} of the {rows:#row} that the model answers with "
    "{label:quoted} are wrong, and so are too many of the surest. More labels are unlikely to help",
    "review_costs_less": "a review costs less than acting on any of the answers is expected to",
    "no_answer_is_left": "no answer is left that a promise would cover",
    "after_guards": "once the answers that may be {labels:quoted} are escalated, {why}",
    # Costs
    "cost": "under its policy a decision on {question:name} costs {policy:money} "
    "[{policy.low:money}, {policy.high:money}], against {one_threshold:money} for one threshold, "
    "{automate_all:money} for automating everything and {review_all:money} for reviewing "
    "everything",
    "plain_threshold": "the one threshold is guaranteed a risk of {risk:exact}, and knows no costs",
    "least_cost": "choose {best}: a decision costs {total:money} in all, which is {gap:money} "
    "[{gap.low:money}, {gap.high:money}] less than with {rival}",
    "least_cost_so_far": "no choice is safe yet: {best} costs least, at {total:money} a decision "
    "in all, but its saving over {rival} of {gap:money} [{gap.low:money}, {gap.high:money}] may "
    "be chance. More items would settle it",
    "least_cost_before_price": "choose {best} if its price is under {gap.low:money} a decision: "
    "before that price a decision costs {total:money}, which is {gap:money} [{gap.low:money}, "
    "{gap.high:money}] less than with {rival}",
    "least_cost_is_review": "no choice is safe yet: no model has a policy that costs less than "
    "reviewing everything",
    "cost_left_out": "the ranking by total cost leaves out {models}, as an expected cost takes a "
    "probability for every label",
    "price_left_out": "the total leaves out the price of {models}, which is not known. Give it a "
    "price or an hourly_rate",
    # Temperatures
    "temperature_not_fitted": _STAYS_1 + "fitting one takes at least {fewest} {rows}",
    "temperature_few_mistakes": _STAYS_1 + "the {rows} have too few mistakes to fit one",
    "temperature_lowest": _STAYS_1 + "its probabilities are so flat that even {low:g}, the lowest "
    "that is tried, leaves the model too unsure",
    "temperature_highest": _STAYS_1 + "even {high:g}, the highest that is tried, leaves the model "
    "too sure on the {rows}",
    "temperature_no_help": _STAYS_1 + "no other value did better on held-out rows",
    # Advice
    "neutral_names": "use neutral option names: {because}",
    "fewer_options": "shorten the option list: {because}",
    "compile_state": "work out the current state in code before asking: {because}",
    "compose": "compose the action in code: {because}",
    "try_an_option": "confidence alone is a weak filter for out-of-scope items: {accepted:.0%} "
    "[{accepted.low:.0%}, {accepted.high:.0%}] of them reach the confidence that {kept:.0%} of "
    'in-scope answers do. Try an out-of-scope option: add "oos_option" to `stress` in suite.toml',
    "add_an_option": "add an out-of-scope option: it lowers the share of such items that get a "
    "label from {before:.0%} to {after:.0%}",
    "train": "a trained classifier wins here: {best} is {lead:.3f} more accurate than {second}, "
    "the best model that needs no labels",
    "recalibrate": "recalibrate before you read its probabilities as chances: a temperature takes "
    "ECE{traffic} from {before:.3f} to {after:.3f}. In production, use ruling.calibrated. If you "
    "recalibrate the model itself, you must refit the threshold",
    "tune_cuts": "give each label of {question:name} a cut of its own: on held-out rows that takes "
    "macro-F1 from {before:.3f} to {after:.3f}. See scorecard.tuned, and `decisiongate policy "
    "--tuned`",
    "likelihoods": "use key likelihoods (readout=likelihood): {unreadable:.0%} of its stated "
    "probabilities were unreadable",
    # Stress
    "noise": "asked the same again, it changes {rate:.1f} answers in 100",
    "flips": "under {condition} it changes {rate:.1f} answers in 100",
    "flips_beyond_noise": "under {condition} it changes {rate:.1f} answers in 100, where noise "
    "changes {noise:.1f}",
    "constant": "under {condition} it gives {question:name} one answer {said:.0%} of the time, "
    "where gold does {gold:.0%}, so few flips would prove nothing",
    "flips_legend": "floor is the flips when nothing changes, and one class the share of the "
    "commonest answer",
    "add_retest": 'add "retest" to `stress` to tell these flips from noise',
    "noise_not_measured": "noise is not measured against stored answers; use --dg-answers=fresh",
    "hierarchy": f"two stages change accuracy by {_GAIN}",
    "hierarchy_within_noise": f"two stages change accuracy by {_GAIN}, which is within noise",
    "option_count": "accuracy{of} falls from {before:.3f} at {fewest} options to {after:.3f} at "
    "{most}, more than guessing explains",
    "position": "of {count} options it picks one in the {fifth} fifth {said:.0%} of the time, "
    "where gold is {gold:.0%} of the time",
    # Composition
    "composed": "composing {question:name} by its rule changes accuracy by " + _GAIN,
    "composed_within_noise": "composing {question:name} by its rule changes accuracy by "
    f"{_GAIN}, which may be noise",
    "constant_action": "asked directly, {question:name} is {label:quoted} in {count:,} of "
    "{answers:,} answers, where gold has it in {gold:,}",
    "best_constant": "the best constant {question:name}, {label:quoted}, scores {accuracy:.3f}",
    "rule_disagrees": "on the gold answers to the other questions, the rule disagrees with the "
    "gold {question:name} of {count:,} of {items:#item}, so the rule or the labels are wrong: "
    "{ids:name}",
    # The needle test
    "drop": "in {heatmap} from {high:.2f} at {start:,} to {low:.2f} at {value:,}",
    "drops_with_length": "with length, mean accuracy falls {places}",
    "drops_with_depth": "with depth, mean accuracy falls {places}",
    "drops_with_options": "with the number of options, mean accuracy falls {places}",
    "drops_with_updates": "with the number of updates, mean accuracy falls {places}",
    "drops_with_lookalikes": "with the number of look-alike ids, mean accuracy falls {places}",
    "drops_with_conflicts": "with the number of void entries, mean accuracy falls {places}",
    "state_tracking": "it gets {low:.0%} of final states right, and {high:.0%} of event lookups "
    "on the same logs",
    "stale_summary_followed": "it picks the stale set {high:.0%} of the time when a summary "
    "states it, and {low:.0%} when the summary is true",
    "stale_summary_missed": "it catches {low:.0%} of stale summaries, while it accepts "
    "{high:.0%} of true ones",
    "earlier_state": f"{_WRONG_STATES}the set before the last update{_GUESSING}",
    "skipped_update": f"{_WRONG_STATES}the set with an update skipped{_GUESSING}",
    "another_user": f"{_WRONG_STATES}another user's set{_GUESSING}",
    "too_long": "{count:,} of {requests:,} requests were too long for the model, so those lengths "
    "count as beyond its reach. The other tables leave them out. The overall accuracy counts a "
    "refused request as wrong, and scores the answer to a cut one",
    "too_few_scenarios": "a finding needs at least 7 scenarios, and there are {scenarios}",
    # Monitoring
    "coverage_fell": "it accepts {now:.1%} of the traffic, against {then:.1%} in {of}",
    "confidence_fell": "{now:.1%} of the decisions have a confidence under {cut:.3g}, against "
    "{then:.1%} in {of}",
    "answers_fell": "{now:.1%} of the decisions are unanswered or say out of scope, against "
    "{then:.1%} in {of}",
    "other_version": "{versions:name} answered {count:#line}, and the policy is for "
    "{expected:name}",
    "new_version": "{versions:name} answered {count:#line}, where {expected:name} answered most "
    "of the first period",
    "other_options": "the options of {count:#answer} are not the policy's: only one of the two has "
    "{one:quoted}",
    "no_decisions": "the log has no decision on this question",
    # Comparisons
    "lead": "{first} is more accurate than {second}, by {gap:.3f} [{gap.low:.3f}, {gap.high:.3f}]",
    "tie": "no significant difference between {best} and {other}, which does not make them "
    "equal: {other} could be worse by up to {loss:.3f}",
    "ties": "no significant difference between {best} and any of {others}, which does not make "
    "them equal: they could be worse by up to {loss:.3f}",
    "mcnemar": f"p is from McNemar's exact test, {_HOLM}",
    "swap_test": f"p is from a swap test of whole clusters, {_HOLM}",
    "counts_unweighted": "accuracies and p are weighted, and the counts are of rows",
    "cost_is_time": "cost here is measured time; give each model a price or an hourly_rate",
    "cost_unknown": "none is chosen on cost, which is not known for {models}. Give it a price or "
    "an hourly_rate, which is 0 if it is free",
    "tokens_unknown": "none is chosen on cost, as the replies of {models} report no tokens "
    "to put a price on. Have them report input_tokens or a cost, or give an hourly_rate, which is "
    "0 if it is free",
    "no_safe_choice": "no choice is safe yet: {best} leads, but may be up to {loss:.3f} less "
    "accurate than another. More items would settle it",
    "accurate_but_unusable": "no choice is safe yet: the accurate one can seldom be acted on, as "
    "{why}",
    "cheaper_is_undecided": "no choice is safe yet: {safe} is good enough, but {cheaper} takes "
    "{share:.0%} of its {what} and is not shown to be worse. So far, {gap}. More items would "
    "settle it",
    "may_lose": "it may lose up to {loss:.3f} of accuracy",
    "shortfall": "at a guaranteed risk of {risk:exact}, {name} may act on {ours:.0%} of "
    "{balanced:traffic} and {widest} on {theirs:.0%}",
    "blind": "{name} misses most rows labelled {label:quoted}, so no policy would be made for it",
    "adds_nothing": "{name} does no better than the commonest answer, so no policy would be made "
    "for it",
    "choice": "{sentences:sentences}",
    "acts_on": "It may act on {coverage:.0%} of {balanced:traffic}",
    "none_can_be_acted_on": "no choice is safe yet, as no model has a threshold to deploy. On "
    "accuracy and cost alone, you would {reason}",
    "passed_over": "A cheaper one is as accurate, but {why}",
    "best_is_usable": "choose {best}: nothing cheaper is both as accurate and as safe to act on",
    "best_is_cheapest": "choose {best}: nothing is more accurate here, or takes less {what}",
    "best_is_worth_it": "choose {best}: nothing cheaper is shown to be within {margin:g} of its "
    "accuracy. The nearest is {nearest}, at {share:.0%} of its {what} and a loss of up to "
    "{loss:.3f}",
    "cheaper_will_do": "choose {chosen}: it takes {share:.0%} of the {what} of {best}, and loses "
    "at most {loss:.3f} of accuracy",
    "cascade": "{choice}. Escalate " + _ESCALATE,
    "cascade_of_requests": "{choice}. Escalate whole requests (per=request) " + _ESCALATE,
}


class _Wording(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Finding):
            return sentence(value)
        if isinstance(value, list):
            joint = {"name": ", ", "quoted": " and ", "sentences": ". "}.get(format_spec, "; ")
            return joint.join(self.format_field(each, format_spec) for each in value)
        if format_spec in ("name", "quoted"):
            return excerpt(value, 30) if format_spec == "name" else repr(excerpt(value, 30))
        if format_spec == "traffic":
            return policy_text.traffic(value)
        if format_spec == "exact":
            return policy_text.percent(value)
        if format_spec == "money":
            return policy_text.money(value)
        if format_spec.startswith("#"):
            return counted(value, format_spec.removeprefix("#"))
        return format(value, format_spec)


def sentence(finding: Finding, *, balanced: bool = False) -> str:
    return _Wording().format(TEMPLATES[finding.kind], **{"balanced": balanced, **finding.facts})


def by_name(findings: Iterable[Finding]) -> dict[str, str]:
    """Those that share a name share a sentence."""
    named: dict[str, list[str]] = {}
    for each in findings:
        named.setdefault(each.name, []).append(sentence(each))
    return {name: "; ".join(sentences) for name, sentences in named.items()}


def threshold_statement(threshold: "Threshold") -> str:
    spots = blind_spots_text(threshold.blind_spots, balanced=threshold.is_balanced)
    return _promise(threshold) + (f". But {spots}" if spots else "")


def fit_statement(fit: "QuestionFit") -> str:
    limits, terms, balanced = fit.limits, fit.terms, fit.shipped.is_balanced
    promises = policy_text.promises_text(
        limits.risk, limits.false_acceptance, terms.max_miss, terms.max_risk
    )
    if fit.obstacle:
        what = f"no threshold can guarantee that {promises}" if promises else "it acts on nothing"
        return f"{what}: {sentence(fit.obstacle, balanced=balanced)}"
    acting = policy_text.acting_text(fit.rule, float(fit.acceptance.coverage), balanced=balanced)
    spots = blind_spots_text(fit.blind_spots, balanced=balanced)
    return (
        acting
        + policy_text.guarantee_text(fit.guarantee, promises)
        + f". But {spots}" * bool(spots)
    )


def _promise(threshold: "Threshold") -> str:
    overall, guarantee = (threshold.risk, threshold.max_false_acceptance), threshold.guarantee
    promises = policy_text.promises_text(*overall, threshold.max_miss, {})
    if threshold.value is None:
        verb = "can guarantee" if guarantee else "shows"
        why = sentence(threshold.obstacle, balanced=threshold.is_balanced)
        return f"no threshold {verb} that {promises}: {why}"
    cut = f"act at a confidence of {shown_cut(threshold.value)} or more"
    if threshold.temperature != 1:
        cut += f" after a temperature of {threshold.temperature:.3g}"
    traffic = policy_text.traffic(threshold.is_balanced)
    cut += f", which is about {threshold.coverage:.0%} of {traffic}"
    if guarantee:
        return cut + policy_text.guarantee_text(guarantee, promises)
    bound = threshold.risk_bound
    doubt = f": the true risk could be {bound:.1%}" if isinstance(bound, float) else ""
    return f"{cut}; in this sample, {promises}, but that is no guarantee{doubt}"
