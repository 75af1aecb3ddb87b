"""The verdicts of `policy.check`, and how they are told."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest

from pytest_decisiongate import Policy, PolicyMismatch, score
from pytest_decisiongate.report.policy_checks import policy_findings, remedy
from pytest_decisiongate.scoring.policy_checks import check_policy
from pytest_decisiongate.scoring.settings import Settings

from support.simulated import calibrated, scorecard_of, tempered, turned_wrong

GOLD = np.arange(1000) % 10
P = calibrated(GOLD, 10, np.random.default_rng(0))
POLICY = scorecard_of(P.round(2), GOLD).policy()


def card_with(errors, rows, confidence=0.9, **more):
    said = np.arange(rows) % 2
    gold = said ^ (np.arange(rows) < errors)
    return score(gold, np.where(said, confidence, 1 - confidence), **more)


def checked(policy, card, **settings):
    return check_policy(policy, card, Settings(**settings))


@pytest.mark.parametrize(
    ("errors", "rows", "outcome", "told"),
    [
        (3, 200, "holds", "The risk is at most 3.9%, within the promised 5%."),
        (3, 90, "tolerated", "could be up to 8.4%, which rules out 10%; the promise is 5%."),
        (19, 200, "inconclusive", "from 6.3% to 13.7%, which does not rule out 10%;"),
        (0, 8, "inconclusive", "could be up to 31.3%, which does not rule out 10%;"),
        (30, 200, "broken", "The risk is at least 11.0%, which breaks the promised 5%."),
        (350, 5000, "broken", "The risk is at least 6.4%"),
    ],
)
def test_each_outcome_has_its_counts_and_a_bound(errors, rows, outcome, told):
    check = checked(card_with(0, 100).policy(), card_with(errors, rows))
    assert (check.outcome, check.passed) == (outcome, outcome in ("holds", "tolerated"))
    headline, risk, _ = policy_findings(check).split("\n")
    assert (headline == "holds") == (outcome == "holds")
    assert f"{errors:,} of {rows:,} accepted decisions were wrong ({errors / rows:.1%})" in risk
    assert told in risk
    (rate,) = check.questions[0].rates
    exact = binomtest(errors, rows).proportion_ci(0.9)
    assert (rate.low, rate.high) == pytest.approx((exact.low, exact.high), abs=1e-9)


@pytest.mark.parametrize(("errors", "rows"), [(0, 8), (3, 60), (19, 200), (7, 100)])
def test_the_labels_that_it_asks_for_give_a_verdict(errors, rows):
    policy = card_with(0, 100).policy()
    check = checked(policy, card_with(errors, rows))
    needed = check.questions[0].rates[0].labels_needed
    assert f"About {needed} labelled rows" in remedy(check)
    grown = card_with(round(errors * needed / rows), needed)
    assert checked(policy, grown).outcome != "inconclusive"


def test_a_lax_promise_is_not_doubled():
    policy, today = card_with(0, 100).policy(0.4), card_with(9, 20)
    assert checked(policy, today).outcome == "inconclusive"
    assert checked(policy, today, max_undetected=0.4).outcome == "tolerated"


def test_copies_in_a_cluster_are_not_more_evidence():
    check = checked(card_with(0, 100).policy(), card_with(0, 200, clusters=np.arange(200) // 10))
    assert check.outcome == "inconclusive"
    assert "they count as 20 independent decisions" in policy_findings(check)


@pytest.mark.parametrize(
    ("let_in", "outside", "outcome"),
    [(0, 100, "holds"), (4, 100, "tolerated"), (1, 20, "inconclusive"), (15, 100, "broken")],
)
def test_false_acceptance_has_the_same_outcomes(let_in, outside, outcome):
    def card(let_in, outside):
        rows = [[0.9, 0.1], [0.1, 0.9]] * 100 + [[0.9, 0.1]] * let_in
        return scorecard_of(rows + [[0.6, 0.4]] * (outside - let_in), [0, 1] * 100 + [-1] * outside)

    check = checked(card(0, 101).policy(None, max_false_acceptance=0.05), card(let_in, outside))
    assert check.outcome == outcome
    assert f"{let_in} of {outside} out-of-scope items were accepted" in policy_findings(check)


@pytest.mark.parametrize(
    ("today", "risk_broken", "coverage_fell"),
    [
        (calibrated(GOLD, 10, np.random.default_rng(1)), False, False),
        (turned_wrong(P, GOLD, 60, np.random.default_rng(1)), True, False),
        (tempered(P, 0.1), True, False),
        (tempered(P, 1.8), False, True),
    ],
)
def test_what_breaks_a_policy(today, risk_broken, coverage_fell):
    check = checked(POLICY, scorecard_of(today.round(2), GOLD))
    (found,) = check.questions
    assert (found.rates[0].outcome == "broken", found.coverage_fell) == (risk_broken, coverage_fell)
    assert check.passed == (not risk_broken and not coverage_fell)


def test_out_of_scope_rows_that_came_after_the_fit_count():
    today = scorecard_of([*P.round(2), *[np.eye(10)[3]] * 200], [*GOLD, *[-1] * 200])
    assert checked(POLICY, today).outcome == "broken"


def test_accepting_nothing_today_does_not_pass():
    check = checked(card_with(0, 100).policy(), card_with(0, 3, confidence=0.6))
    assert not check.passed
    assert "0 of 0 accepted decisions were wrong. " in policy_findings(check)


def test_only_the_very_answers_that_were_certified_pass_on_too_few_labels(tmp_path):
    card, path = card_with(0, 16), tmp_path / "policy.json"
    card.policy(guarantee=0.5).save(path)
    check = checked(Policy.load(path), card)
    assert (check.passed, check.questions[0].rates[0].outcome) == (True, "inconclusive")
    assert "the answers that it was certified on, with 50% certainty" in policy_findings(check)
    # The same counts from another model, and the same model on more rows.
    for other in (card_with(0, 16, confidence=0.91), card_with(0, 17)):
        assert checked(Policy.load(path), other).outcome == "inconclusive"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"risk": 0.01}))
    assert checked(Policy.load(path), card).outcome == "inconclusive"


def test_another_version_is_judged_only_as_an_upgrade():
    policy = scorecard_of(P, GOLD, version="v1").policy()
    same, newer = (scorecard_of(P, GOLD, version=each) for each in ("v1", "v2"))
    with pytest.raises(PolicyMismatch, match="fitted for v1, not for v2"):
        checked(policy, newer)
    found = [check_policy(policy, each, Settings(), may_be_upgrade=True) for each in (same, newer)]
    assert [(each.passed, each.upgrade) for each in found] == [(True, False), (True, True)]
