"""Policies with promises by label, costs, cuts and shortlists, from the library to production."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import pytest_decisiongate as dg
from pytest_decisiongate import Reply
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.scoring.policy_checks import check_policy
from pytest_decisiongate.scoring.settings import Settings

from support.policies import applied
from support.simulated import calibrated, scorecard_from, tempered

LABELS = ["billing", "access", "refund", "fraud"]
COSTS = {"review": 2, "mistake": 5, "missed": {"fraud": 200}}
KINDS = {
    "plain": {},
    "miss": {"max_miss": {"fraud": 0.05}},
    "risk": {"max_risk": {"refund": 0.05, "access": 0.2}},
    "never": {"max_risk": {"refund": 0}},
    "one-sided": {"risk": None, "max_miss": {"fraud": 0.05}},
    "costs": {"costs": COSTS},
    "wrong": {"costs": COSTS | {"wrong": {"refund": 40}}},
    "all": {
        "risk": 0.05,
        "costs": COSTS,
        "max_miss": {"fraud": 0.05},
        "max_risk": {"access": 0.05},
    },
}


def routed(size=1500, seed=0, decimals=15, temperature=0.7):
    rng = np.random.default_rng(seed)
    gold = rng.choice(4, size, p=[0.4, 0.25, 0.23, 0.12])
    rows = tempered(calibrated(gold, 4, rng, lead=6), temperature).round(decimals)
    return np.array(LABELS)[gold], rows


def card_of(gold, rows, **more):
    return dg.score(gold, rows, labels=LABELS, **more)


def tagged(size=1200, seed=0):
    """A model that is shy of every label, and most of the rare one."""
    rng = np.random.default_rng(seed)
    gold = rng.random((size, 3)) < [0.5, 0.3, 0.06]
    logits = np.where(gold, 2.5, -2.5) + rng.normal(0, 1.2, gold.shape) - [1, 1.5, 3.5]
    return gold.astype(int), 1 / (1 + np.exp(-logits))


def reloaded(policy, tmp_path):
    policy.save(tmp_path / "policy.json")
    return dg.Policy.load(tmp_path / "policy.json")


def assert_replays(policy, card, rows, is_right):
    rulings = [policy.decide("label", row) for row in rows]
    evidence = policy.questions["label"].evidence
    wrong = sum(each.accepted and not is_right(n, each.label) for n, each in enumerate(rulings))
    assert (sum(map(bool, rulings)), wrong) == (evidence.accepted, evidence.errors)
    assert evidence.accepted
    table, accepted = applied(policy, card)
    assert [rulings[n].accepted for n in table.id.tolist()] == accepted.tolist()
    assert all((each.reason is None) == each.accepted for each in rulings)
    assert check_policy(policy, card, Settings()).passed
    return rulings


@pytest.mark.parametrize("decimals", [2, 15])
@pytest.mark.parametrize("kind", [*KINDS, "scaled"])
def test_replaying_the_rows_gives_the_counts_that_were_certified(tmp_path, kind, decimals):
    gold, rows = routed(decimals=decimals)
    card = card_of(gold, rows)
    policy = (card.scaled if kind == "scaled" else card).policy(**KINDS.get(kind, KINDS["miss"]))
    assert_replays(reloaded(policy, tmp_path), card, rows, lambda n, label: label == gold[n])


@pytest.mark.parametrize(
    "terms",
    [{"risk": None}, {"risk": 0.2}, {"costs": {"review": 1, "mistake": 4, "missed": {2: 30}}}],
    ids=["cuts", "risk", "costs"],
)
def test_replaying_a_multi_with_its_own_cuts(tmp_path, terms):
    gold, rows = tagged()
    card = dg.score(gold, rows)
    policy = reloaded(card.tuned.policy(**terms), tmp_path)
    assert_replays(policy, card, rows, lambda n, label: label == tuple(np.flatnonzero(gold[n])))
    assert policy.questions["label"].cuts["2"] < 0.15


def test_cuts_are_scored_on_other_rows_than_fitted_them():
    card = dg.score(*tagged())
    assert card.tuned.macro_f1 > card.macro_f1 + 0.15
    rng = np.random.default_rng(0)
    gold, noise = rng.random((200, 60)) < 0.03, rng.random((200, 60))
    chance = dg.score(gold.astype(int), noise).tuned
    fitted = chance.variants.cuts.fitted("label")
    in_sample = dg.score(gold.astype(int), 1.0 * (noise >= list(fitted.values())))
    assert chance.macro_f1 < 0.065 < in_sample.macro_f1
    with pytest.raises(dg.DecisionGateError, match="cannot be combined"):
        card.tuned.scaled  # noqa: B018
    with pytest.raises(dg.DecisionGateError, match="only a multi-label question"):
        card_of(*routed(100)).tuned.policy()


def test_least_cost_is_the_rule_that_a_user_would_write():
    gold, rows = routed(temperature=1)
    policy = card_of(gold, rows).policy(costs=COSTS | {"wrong": {"refund": 40}})
    prices = np.array([[0, 5, 5, 200], [5, 0, 5, 200], [40, 40, 0, 240], [5, 5, 5, 0]])
    expected = tempered(rows, policy.questions["label"].temperature) @ prices.T
    rulings = [policy.decide("label", row) for row in rows]
    acts = expected.min(axis=1) < 2
    assert [each.accepted for each in rulings] == acts.tolist()
    assert [n.label for n in rulings if n] == [LABELS[n] for n in expected.argmin(axis=1)[acts]]
    assert {each.reason for each in rulings} == {None, "a review costs less"}
    assert policy.risk_of("label") is None


def test_the_cost_is_told_beside_the_plain_ways():
    gold, rows = routed()
    policy = card_of(gold, rows).policy(costs=COSTS)
    costs = policy.questions["label"].evidence.costs
    picks = np.array(LABELS)[rows.argmax(axis=1)]
    automated = np.where(picks == gold, 0, np.where(gold == "fraud", 200, 5)).mean()
    assert (costs["automate_all"][0], costs["review_all"]) == (pytest.approx(automated), [2, 2, 2])
    value, low, high = costs["policy"]
    assert low < value < high
    assert value < min(costs["one_threshold"][0], 2)
    assert "promises no error rate" in str(policy)
    assert f"a decision costs {value:.2f} [{low:.2f}, {high:.2f}], against" in str(policy)


def yes_or_no(size=2000):
    rng = np.random.default_rng(1)
    chance = 1 / (1 + np.exp(-rng.normal(-1.5, 3, size)))
    return dg.score(rng.random(size) < chance, chance)


def test_a_band_for_a_yes_or_no_question():
    policy = yes_or_no().policy(risk=None, max_risk={True: 0.1, False: 0.02})
    grid = np.linspace(0.001, 0.999, 999)
    said = [n.label if n else None for n in (policy.decide("label", each) for each in grid)]
    assert list(dict.fromkeys(said)) == [False, None, True]
    no_below, yes_above = grid[said.index(None)], grid[said.index(True)]
    assert no_below < 1 - yes_above < 0.5
    assert re.search("act on 'false' at a confidence of .* and on 'true' at a", str(policy))


def test_a_one_sided_gate_never_acts_on_the_other_side():
    policy = yes_or_no().policy(risk=None, max_miss={True: 0.05})
    rulings = [policy.decide("label", each) for each in (0.001, 0.45, 0.999)]
    assert [n.reason for n in rulings] == [None, "may be true", "this answer is never acted on"]
    assert "at most 5% of the rows labelled 'true' are accepted as something else" in str(policy)


def test_a_promise_that_cannot_be_certified_says_which_and_how_many_rows_would_do():
    card = card_of(*routed(400))
    with pytest.raises(
        dg.DecisionGateError, match=r"at least 299 rows labelled 'fraud', and there"
    ):
        card.policy(max_miss={"fraud": 0.01})
    with pytest.raises(dg.DecisionGateError, match=r"for 'refund', that takes about [\d,]+ rows"):
        card.policy(max_risk={"refund": 0.01})


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"max_risk": {"refnud": 0.01}}, "names 'refnud', which is not a label. Did you mean"),
        ({"max_risk": {"refund": 5}}, "5% is 0.05"),
        ({"max_miss": 0.05}, "gives a share for each label"),
        ({"max_miss": {"fraud": 0.1, "Fraud": 0.2}}, "contradicts itself"),
        ({"max_risk": dict.fromkeys(LABELS, 0)}, "contradict acting at all"),
        ({"costs": COSTS | {"review": -1}}, "the cost of a review is a number from 0 up"),
        ({"costs": COSTS | {"missed": {"fraud": float("nan")}}}, "from 0 up, not nan"),
        ({"costs": COSTS | {"missed": {"scam": 9}}}, "missed names 'scam'"),
        ({"costs": {"review": 2}}, "costs need `mistake`"),
        ({"costs": COSTS | {"mised": {}}}, "no key 'mised'. Did you mean"),
        ({"costs": {"review": 0, "mistake": 5}}, "a review costs less"),
        ({"risk": None}, "a policy needs a risk"),
        ({"risk": "5%"}, "risk is a share between 0 and 1"),
    ],
)
def test_bad_terms(terms, message):
    with pytest.raises(dg.DecisionGateError, match=re.escape(message)):
        card_of(*routed(300)).policy(**terms)


def test_picks_alone_take_promises_and_no_costs():
    gold, rows = routed()
    card = dg.score(gold, predicted=np.array(LABELS)[rows.argmax(axis=1)], confidence=rows.max(1))
    policy = card.policy(max_miss={"fraud": 0.05}, max_risk={"refund": 0.05})
    assert check_policy(policy, card, Settings()).passed
    with pytest.raises(dg.DecisionGateError, match="these answers are picks"):
        card.policy(costs=COSTS)


def test_the_check_finds_a_broken_promise_that_the_overall_risk_hides():
    gold, rows = routed(4000)
    policy = card_of(gold, rows).policy(risk=0.1, max_risk={"access": 0.03})
    gold, rows = routed(4000, seed=1)
    gold[np.flatnonzero((gold == "access") & (rows[:, 1] > 0.999))[:40]] = "billing"
    (found,) = check_policy(policy, card_of(gold, rows), Settings()).questions
    broken = [(each.figure, each.label) for each in found.rates if each.outcome == "broken"]
    assert broken == [("risk of a label", "access")]


@pytest.mark.parametrize("decimals", [2, 15])
def test_a_shortlist_holds_the_right_label_of_escalated_decisions(decimals):
    def answers(seed):
        rng = np.random.default_rng(seed)
        gold = rng.integers(40, size=3000)
        rows = tempered(calibrated(gold, 40, rng, lead=5.5), 0.6).round(decimals)
        return gold, rows / rows.sum(axis=1, keepdims=True) if decimals > 2 else rows

    policy = dg.score(*answers(0)).policy(risk=0.1)
    gold, rows = answers(1)
    rulings = [policy.decide("label", row) for row in rows]
    held = [right in n.shortlist for right, n in zip(gold, rulings, strict=True) if not n]
    assert 0.93 < np.mean(held) < 0.985
    assert all(not n.shortlist if n else n.shortlist[0] == n.label for n in rulings if n.label)
    unanswered = policy.decide("label", None)
    assert (unanswered.reason, len(unanswered.shortlist)) == ("no valid probabilities", 40)


def test_only_a_policy_that_an_earlier_release_could_misread_gets_the_new_format(tmp_path):
    gold, rows = routed()
    card = dg.score(gold, [dict(zip(LABELS, row, strict=True)) for row in rows])
    for kind, terms in KINDS.items():
        card.policy(**terms).save(path := tmp_path / f"{kind}.json")
        assert json.loads(path.read_bytes())["format"] == (1 if kind == "plain" else 4)


@pytest.mark.parametrize(
    "damage",
    [
        {"guards": {"scam": {"probability": 0.1, "confidence": 0.9}}},
        {"guards": {"fraud": {"probability": 7, "confidence": 0.9}}},
        {"costs": {"review": -2, "mistake": 5}},
        {"label_thresholds": {"fraud": "high"}},
        {"shortlist": {"least": 2}},
    ],
)
def test_a_damaged_rule_is_refused(tmp_path, damage):
    card_of(*routed(600)).policy(costs=COSTS).save(path := tmp_path / "policy.json")
    stored = json.loads(path.read_bytes())
    stored["questions"]["label"] |= damage
    path.write_text(json.dumps(stored), encoding="utf-8")
    with pytest.raises(dg.DecisionGateError, match="damaged"):
        dg.Policy.load(path)


def test_a_multi_that_is_never_empty_is_deployed_and_checked_as_it_was_fitted(tmp_path):
    gold, rows = tagged()
    gold, rows = (each[gold.any(axis=1)] for each in (gold, rows))
    plain = dg.score(gold, rows)
    cards = {}
    for never_empty in (False, True):
        forms = [
            replace(n, if_none="top", never_empty=never_empty) for n in plain.table.form.values
        ]
        asked = {"label": forms[0]}
        labels = [tuple(map(str, np.flatnonzero(each))) for each in gold]
        items = [Item(f"{n:04d}", "", asked, {"label": of}, str(n)) for n, of in enumerate(labels)]
        replies = (Reply({"label": dict(zip("012", row, strict=True))}) for row in rows.tolist())
        cards[never_empty] = scorecard_from(items, [Answer.read(each, asked) for each in replies])
    for card in cards.values():
        policy = reloaded(card.policy(risk=0.1, max_miss={"2": 1}), tmp_path)
        accepted = sum(policy.decide("label", row, labels=range(3)).accepted for row in rows)
        assert accepted == policy.questions["label"].evidence.accepted
        for other in cards.values():
            assert check_policy(policy, other, Settings()).questions[0].unchanged
