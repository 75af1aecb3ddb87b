"""`compare`, and a policy from `score`."""

import json

import numpy as np
import pandas as pd
import pytest

from pytest_decisiongate import DecisionGateError, Policy, PolicyMismatch, compare, score

from support.library import ROWS, TEAMS, classified, teams
from support.simulated import jittered, scorecard_of, turned_wrong

Y, P = classified()
IDS = np.array([f"t{n}" for n in range(ROWS)])
ORDER = np.random.default_rng(0).permutation(ROWS)
WORSE = turned_wrong(P, Y, 40, np.random.default_rng(0))


def test_a_verdict_is_true_only_if_it_passed_and_explains_itself():
    old = score(Y, P)
    verdicts = [
        compare(old, score(Y, n)) for n in (P, jittered(P, np.random.default_rng(0)), WORSE)
    ]
    verdicts.append(compare(score(Y[:9], P[:9]), score(Y[:9], P[:9] * 0.997 + 0.001)))
    assert [each.status for each in verdicts] == ["passed", "passed", "regressed", "inconclusive"]
    assert list(map(bool, verdicts)) == [True, True, False, False]
    assert "could have been missed" in str(verdicts[1])
    assert "40 decisions went from right to wrong" in str(verdicts[2])
    assert "items would do" in str(verdicts[3])
    assert not compare(old, score(Y, WORSE), margins={"accuracy": 0.5}).changes[0].regressed
    with pytest.raises(TypeError, match=r"`new` is a ndarray. Pass what score\(\) returns"):
        compare(old, P)


def test_rows_in_another_order_are_paired_by_id():
    old = score(Y, P, ids=IDS)
    shuffled = compare(old, score(Y[ORDER], WORSE[ORDER], ids=IDS[ORDER]))
    assert shuffled.changes == compare(old, score(Y, WORSE, ids=IDS)).changes
    assert compare(old, score(Y, P)).doubt == "too_little_shared"


def test_rows_in_another_order_are_not_paired_by_number_though_most_labels_agree():
    gold = np.arange(ROWS) < 12
    chance = np.where(gold, 0.9, 0.1)
    verdict = compare(score(gold, chance), score(gold[ORDER], chance[ORDER]))
    assert (verdict.status, verdict.doubt) == ("inconclusive", "rows_differ")
    assert "pass `ids`" in str(verdict)


def test_a_verdict_does_not_depend_on_the_order_that_both_have():
    def changes(order):
        wrong = (np.arange(ROWS) % every == 0 for every in (17, 13))
        return compare(*(score(Y[order], predicted=((Y + n) % 3)[order]) for n in wrong)).changes

    assert changes(ORDER) == changes(np.arange(ROWS))


def test_picks_are_compared_with_picks_only():
    old, new = (score(Y, predicted=each.argmax(axis=1)) for each in (P, WORSE))
    assert [compare(old, each).status for each in (old, new)] == ["passed", "regressed"]
    assert "accuracy" in str(compare(old, new))
    assert compare(score(Y, P), old).doubt == "no_calibration"


def test_too_many_unanswered_prove_nothing():
    card = score(Y, np.where(np.arange(ROWS)[:, None] < 40, np.nan, P))
    assert compare(card, card).doubt == "too_many_unanswered"
    assert compare(card, card, max_unanswered=0.2)
    assert compare(score(Y, P), card).status == "regressed"


def cases():
    gold, two = classified(2)
    holed = np.where(np.arange(ROWS)[:, None] < 3, np.nan, P)
    tags = np.random.default_rng(0).beta(0.1, 0.1, (ROWS, 3))
    yield "array", Y, holed, {}
    yield "float16", Y, P.astype(np.float16), {}
    yield "float32", Y, P.astype(np.float32), {}
    yield "rounded", Y, P.round(2), {}
    yield "one column", gold, two[:, 1].astype(np.float32), {}
    yield "dicts", teams()[0], pd.DataFrame(P, columns=TEAMS).to_dict("records"), {}
    yield "rejecting", Y, P, {"out_of_scope": 2}
    yield "several labels", tags > np.random.default_rng(1).random(tags.shape), tags, {}


@pytest.mark.parametrize("case", list(cases()), ids=lambda case: case[0])
def test_a_saved_policy_rules_as_the_scorecard_did_row_for_row(case, tmp_path):
    _, gold, rows, named = case
    card = score(gold, rows, **named)
    card.policy().save(tmp_path / "policy.json")
    policy, frame = Policy.load(tmp_path / "policy.json"), card.to_frame("polars")
    rulings = [policy.decide("label", row) for row in rows]
    labels = [list(n.label) if isinstance(n.label, tuple) else n.label for n in rulings]
    assert labels == frame["predicted"].to_list()
    assert [each.confidence for each in rulings] == frame["confidence"].fill_null(0).to_list()
    threshold, wrong = card.threshold(), frame.filter(list(map(bool, rulings)))["correct"].not_()
    assert (len(wrong), wrong.sum()) == (threshold.accepted, threshold.errors)


def test_a_bare_row_needs_labels_unless_the_policy_was_fitted_on_an_array():
    gold, row = teams()[0], [0.005, 0.99, 0.005]
    of_array = score(gold, P, labels=TEAMS, question="team").scaled.policy(0.2)
    assert of_array.decide("team", row).label == "billing"
    assert of_array.decide("team", pd.Series(row, ["billing", "cards", "access"])).label == "cards"
    with pytest.raises(PolicyMismatch, match="'team'"):
        of_array.decide("label", row)
    with pytest.raises(TypeError, match=r"labels=model\.classes_"):
        score(gold, pd.DataFrame(P, columns=TEAMS)).policy().decide("label", row)


def test_a_policy_from_picks_is_a_threshold_on_their_confidence():
    card = score(Y, predicted=P.argmax(axis=1), confidence=P.max(axis=1))
    policy = card.policy()
    rulings = [policy.decide("label", dict(enumerate(row))) for row in P]
    assert sum(map(bool, rulings)) == card.threshold().accepted
    with pytest.raises(DecisionGateError, match=r"would accept nothing.* no confidence"):
        score(Y, predicted=Y).policy()


def test_the_format_is_2_only_where_format_1_could_not_hold_the_policy(tmp_path):
    named = score(teams()[0], pd.DataFrame(P, columns=TEAMS))
    for n, (card, number) in enumerate([(score(Y, P), 2), (named, 1), (scorecard_of(P, Y), 1)]):
        card.policy().save(path := tmp_path / f"{n}.json")
        assert json.loads(path.read_bytes())["format"] == number


def test_saving_replaces_only_the_same_models_policy(tmp_path):
    policy, path = score(Y, P).policy(), tmp_path / "policy.json"
    policy.save(path)
    policy.save(str(path))
    with pytest.raises(DecisionGateError, match="holds the policy of model"):
        score(Y, P, name="other").policy().save(path)
    path.write_text('{"mine": 1}')
    with pytest.raises(DecisionGateError, match="is not a policy"):
        policy.save(path)
    assert path.read_text() == '{"mine": 1}'
