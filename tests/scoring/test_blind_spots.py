"""Labels that a threshold's one risk hides, and the promise that can be made for them."""

import json

import numpy as np
import pytest
from scipy.stats import binom

from pytest_decisiongate import DecisionGateError, Policy, Reply, score
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.report.notes import essential_notes
from pytest_decisiongate.report.policy_checks import policy_findings
from pytest_decisiongate.report.policy_text import REAL_MIX
from pytest_decisiongate.report.records import scorecard_record
from pytest_decisiongate.scoring.policy_checks import check_policy
from pytest_decisiongate.scoring.settings import Settings

from support.simulated import scorecard_from

BLIND = "it is blind to 'angry' (102 of 107 rows are accepted as something else)"


def comments(found=5, angry=107, rows=3000, doubt=(0.02, 0.45), **more):
    """The model finds some of the angry comments, and has some doubt of the others."""
    rng, gold = np.random.default_rng(0), np.arange(rows) < angry
    chance = np.where(gold, rng.uniform(*doubt, rows), rng.beta(1, 25, rows))
    chance[:found] = 0.99
    labels = {"labels": ["angry", "calm"]}
    return score(np.where(gold, "angry", "calm"), np.c_[chance, 1 - chance], **labels, **more)


def confused(labels, rows_each, errors):
    """Of each label n, `errors[n]` rows are taken for the last label."""
    gold = np.repeat(np.arange(labels), rows_each)
    said = gold.copy()
    for label, count in enumerate(errors):
        said[label * rows_each :][:count] = labels - 1
    return score(gold, predicted=said, confidence=np.full(len(gold), 0.9))


def test_a_blind_label_is_named_beside_the_threshold_and_gets_no_policy():
    card = comments()
    assert card.threshold().coverage > 0.99
    assert str(card.threshold()).endswith(f"are wrong. But {BLIND}")
    assert BLIND in " ".join(str(card).split())
    assert f"at its threshold, {BLIND}" in essential_notes(scorecard_record(card, Settings()))
    with pytest.raises(DecisionGateError, match=r"102 of 107.*max_miss=\{'angry': 0.2\}"):
        card.policy()
    with pytest.raises(DecisionGateError, match="blind to 'angry'"):
        card.policy(max_miss={"calm": 0.5})


@pytest.mark.parametrize(("found", "is_blind"), [(53, True), (54, False)])
def test_blind_means_that_most_rows_are_missed(found, is_blind):
    assert bool(comments(found).threshold().blind_spots.missed) == is_blind


def test_rows_that_are_escalated_are_not_missed():
    card = comments(found=0, angry=300, doubt=(0.4, 0.49))
    assert card.label("angry").recall == 0
    assert "But" not in str(card.threshold(risk=0.02))
    assert card.policy(risk=0.02)


@pytest.mark.parametrize(
    ("labels", "rows_each", "errors", "named"),
    [(77, 2, 2, False), (77, 8, 5, False), (77, 8, 7, True), (150, 4, 4, False), (12, 4, 4, True)],
)
def test_more_labels_take_more_evidence(labels, rows_each, errors, named):
    threshold = confused(labels, rows_each, [errors]).threshold(risk=0.3)
    assert threshold.coverage == 1
    assert threshold.blind_spots.missed == [("0", errors, rows_each)] * named


def test_one_cluster_of_misses_is_one_miss():
    clusters = np.maximum(np.arange(3000), 6)
    found = (comments(0, 7, clusters=each).threshold(0.2) for each in (None, clusters))
    assert [(bool(each), len(each.blind_spots.missed)) for each in found] == [(True, 1), (True, 0)]


def test_the_worst_three_labels_are_named_and_the_others_counted():
    assert str(confused(150, 20, [16, 20, 18, 17, 19]).threshold()).endswith(
        "But it is blind to '1' (20 of 20 rows are accepted as something else), '4' (19 of 20), "
        "'2' (18 of 20) and 2 more labels; the risk is over the promise when it answers '149' "
        f"(90 of 110 accepted answers are wrong). {REAL_MIX}"
    )


def test_a_risky_answer_is_named_but_stops_no_policy():
    card = confused(20, 50, [1] * 15)
    assert card.threshold().blind_spots == ([], [("19", 15, 65)], None)
    assert card.policy()
    assert confused(20, 50, [1] * 5).threshold().blind_spots == ([], [], None)


def test_a_model_that_is_no_better_than_the_commonest_answer_gets_no_policy():
    card = score([1] * 198 + [0] * 2, [0.9] * 200)
    assert "no better than always answering '1', which is wrong on 1.0%" in str(card.threshold())
    for promised in (None, {1: 0.5}):
        with pytest.raises(DecisionGateError, match=r"no better than.*max_miss=\{0: 0.2\}"):
            card.policy(max_miss=promised)
    assert card.policy(max_miss={0: 1}).decide("label", 0.9)


def test_a_constant_answer_is_of_use_only_if_its_confidence_finds_the_others():
    assert score([1] * 90 + [0] * 10, [0.95] * 90 + [0.6] * 10).policy()
    lucky = score([1] * 194 + [0] * 6, [0.95] * 60 + [0.6] * 140)
    assert (lucky.threshold(0.04, 0.8).errors, lucky.threshold(0.04, 0.8).accepted) == (0, 60)
    with pytest.raises(DecisionGateError, match="no better than"):
        lucky.policy(0.04, 0.8)


def test_max_miss_raises_the_threshold_until_the_promise_is_certified(tmp_path):
    card, path = comments(), tmp_path / "policy.json"
    threshold = card.threshold(max_miss={"Angry": 0.2})
    assert "at most 20% of the rows labelled 'angry' are accepted as something" in str(threshold)
    assert (threshold.guarantee, 0.8 < threshold.coverage < 0.95) == (0.9, True)
    card.policy(max_miss={"angry": 0.2}).save(path)
    stored, policy = json.loads(path.read_bytes()), Policy.load(path)
    assert (stored["format"], policy.questions["label"].max_miss) == (4, {"angry": 0.2})

    rulings = [policy.decide("label", row) for row in card.table.matrix()]
    gold = card.table.gold.tolist()
    missed = sum(
        bool(n) and (n.label, m) == ("calm", "angry") for n, m in zip(rulings, gold, strict=True)
    )
    # The risk and the label each have half of the 10%.
    assert binom.cdf(missed, 107, 0.2) <= 0.05 < binom.cdf(missed + 1, 107, 0.2)
    assert sum(map(bool, rulings)) == threshold.accepted

    stored["questions"]["label"]["max_miss"] = {"angry": 20}
    path.write_text(json.dumps(stored))
    with pytest.raises(DecisionGateError, match="damaged"):
        Policy.load(path)


def test_a_promise_that_cannot_be_certified_says_why():
    assert str(comments().threshold(max_miss={"angry": 0.01})).endswith(
        "that takes at least 299 rows labelled 'angry', and there are 107"
    )
    assert comments(299, 299).threshold(max_miss={"angry": 0.01})
    assert not comments(298, 298).threshold(max_miss={"angry": 0.01})
    sure = comments(doubt=(0, 0)).threshold(max_miss={"angry": 0.2})
    assert "it takes 'angry' for something else at confidences up to 1," in str(sure)
    assert (sure.value, sure.labels_needed) == (None, None)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"angy": 0.1}, "not a label. Did you mean 'angry'"),
        *(({"angry": n}, "above 0 and at most 1") for n in (0, 5, np.nan, "0.1", True)),
        (0.1, "a share for each label"),
    ],
)
def test_a_promise_that_means_nothing_is_an_error(given, message):
    with pytest.raises(DecisionGateError, match=message):
        comments(rows=200).threshold(max_miss=given)


def test_a_multi_among_other_questions():
    questions = {
        "tags": Question.multi(None, dict.fromkeys(["a", "b", "rare"]), "empty"),
        "team": Question.choice(None, dict.fromkeys(["a", "rare"])),
    }
    items, answers = [], []
    for n in range(600):
        tag, team = "ab"[n % 2], ("a", "rare")[n % 2]
        gold = {"tags": (tag, "rare") if n < 15 else (tag,), "team": team}
        items.append(Item(f"i{n:03d}", "", questions, gold, f"i{n:03d}"))
        tags = {"a": 0, "b": 0, "rare": 0.3 if n < 15 else 0} | {tag: 1}
        reply = Reply({"tags": tags, "team": {"a": 0, "rare": 0} | {team: 1}})
        answers.append(Answer.read(reply, questions))
    card = scorecard_from(items, answers)
    with pytest.raises(DecisionGateError, match=r"'rare' \(15 of 15 .*\{'tags:rare': 0.2\}"):
        card.policy()
    one, both = (card.policy(max_miss={n: 0.2}).questions for n in ("tags:rare", "rare"))
    assert (one["tags"].evidence.accepted, one["team"].max_miss) == (585, {})
    assert both["tags"].max_miss == both["team"].max_miss == {"rare": 0.2}


def test_the_check_holds_a_policy_to_its_promise_for_a_label():
    policy = comments().policy(max_miss={"angry": 0.2})
    assert check_policy(policy, comments(), Settings()).passed
    check = check_policy(policy, comments(doubt=(0, 0.15)), Settings())
    assert [each.outcome for each in check.questions[0].rates] == ["holds", "broken"]
    assert "of 107 rows labelled 'angry' were accepted as something else" in policy_findings(check)


def test_the_check_fails_a_model_that_has_gone_blind_within_its_risk():
    check = check_policy(comments(found=100).policy(), comments(doubt=(0, 0.1)), Settings())
    assert (check.questions[0].rates[0].outcome, check.outcome) == ("holds", "broken")
    assert BLIND in policy_findings(check)
    assert check_policy(comments().policy(max_miss={"angry": 1}), comments(4), Settings()).passed
