"""Harm that the pooled measures do not show."""

from dataclasses import replace

import numpy as np
import pytest

from pytest_decisiongate import compare, score
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.report.explanations import headline, notes_on
from pytest_decisiongate.scoring.gate import judge, updated
from pytest_decisiongate.scoring.settings import Settings

from support.simulated import answered, calibrated, scorecard_from, scorecard_of, tempered

GOLD = np.arange(600) % 10
P = calibrated(GOLD, 10, np.random.default_rng(0))
IDS = [f"i{n:05d}" for n in range(600)]


def regressed(verdict):
    return [(c.measure, c.question, c.label) for c in verdict.changes if c.regressed]


def card_of(questions, gold, replies):
    """`gold` and `replies` have a dict by question for each item."""
    items = [Item(id_, id_, questions, each, id_) for id_, each in zip(IDS, gold, strict=False)]
    return scorecard_from(items, [Answer.read(Reply(each), questions) for each in replies])


def traded(rows, right, still_right=0, **options):
    """`fraud` loses its right answers, and the other labels gain as many."""
    gold = ["fraud"] * rows + ["a", "b"] * 260
    before = ["fraud"] * right + ["a"] * (rows - right) + ["b", "a"] * 50 + ["a", "b"] * 210
    lost = right - still_right
    after = ["fraud"] * still_right + ["a"] * (rows - still_right) + before[rows:]
    after[rows : rows + lost] = gold[rows : rows + lost]
    old, new = (score(gold, predicted=picks, **options) for picks in (before, after))
    assert old.accuracy == pytest.approx(new.accuracy)
    return old, new


def test_a_label_that_collapses_while_others_improve_fails_and_is_named_first():
    verdict = compare(*traded(80, 70))
    assert regressed(verdict) == [("recall", None, "fraud")]
    assert headline(verdict) == "recall of 'fraud' fell from 0.88 to 0.00 on 80 decisions"
    assert "fraud -> a" in repr(verdict)


@pytest.mark.parametrize(
    ("rows", "right", "still_right", "status"),
    [(80, 70, 65, "passed"), (80, 70, 45, "regressed"), (300, 120, 50, "regressed")],
)
def test_a_label_may_lose_a_little_but_not_much(rows, right, still_right, status):
    assert compare(*traded(rows, right, still_right)).status == status


def test_the_margin_of_recall_can_be_widened():
    assert compare(*traded(80, 70, 45), margins={"recall": 0.5})


def test_a_label_too_small_to_test_that_lost_everything_is_named_in_the_pass():
    verdict = compare(*traded(3, 3))
    (note,) = notes_on(verdict)
    assert verdict.status == "passed"
    assert "'fraud' (it had 3)" in note


def test_copies_of_one_row_are_one_piece_of_evidence_on_a_label():
    verdict = compare(*traded(20, 20, clusters=[0] * 20 + [*range(1, 521)]), max_undetected=1)
    assert verdict.status == "passed"


def test_a_label_of_a_multi_can_collapse_in_answers_that_were_already_wrong():
    questions = {"tags": Question.multi(None, dict.fromkeys("xyz"), "empty")}
    gold = [{"tags": ("x", "y")}] * 100
    before, after = (
        card_of(questions, gold, [{"tags": dict(zip("xyz", said, strict=True))}] * 100)
        for said in ([0.9, 0.1, 0.1], [0.1, 0.9, 0.1])
    )
    assert regressed(compare(before, after)) == [("recall", None, "x")]


def test_better_calibration_that_breaks_the_threshold_fails_and_says_to_refit():
    probabilities = calibrated(GOLD, 10, np.random.default_rng(0), lead=6.5)
    old, new = scorecard_of(tempered(probabilities, 2), GOLD), scorecard_of(probabilities, GOLD)
    verdict = compare(old, new)
    (risk,) = (each for each in verdict.changes if each.regressed)
    assert new.ece < old.ece
    assert risk.threshold == pytest.approx(old.threshold().value, abs=1e-6)
    assert risk.after == pytest.approx(new.at(risk.threshold).realised_risk)
    assert headline(verdict).endswith("promised 5%. Refit the threshold before you ship this")


def test_a_rise_of_risk_within_the_promise_passes():
    probabilities = calibrated(GOLD, 10, np.random.default_rng(0), lead=6.5)
    old, new = (scorecard_of(tempered(probabilities, t), GOLD) for t in (1.1, 1))
    (risk,) = (each for each in compare(old, new).changes if each.measure == "risk")
    assert risk.before < risk.after <= 0.05
    assert not risk.regressed


def edited(count, *, same_ids):
    """The first rows get another text, and all go wrong."""
    wrong = np.where(np.arange(600)[:, None] < count, np.roll(np.eye(10)[GOLD], 1, axis=1), P)
    ids = IDS if same_ids else [f"new{n}" for n in range(count)] + IDS[count:]
    items, answers = answered(wrong, GOLD, ids=ids)
    items[:count] = [replace(item, state=f"edited {item.id}") for item in items[:count]]
    return compare(scorecard_of(P, GOLD), scorecard_from(items, answers))


def test_new_rows_that_go_wrong_fail_as_harder_rows():
    verdict = edited(118, same_ids=False)
    assert {each.test for each in verdict.changes if each.regressed} == {"new_rows"}
    assert "on 118 new or relabelled decisions, accuracy is 0.000" in headline(verdict)
    assert "harder rows, not a worse model" in headline(verdict)


def test_texts_edited_under_their_ids_fail_as_harder_rows():
    verdict = edited(118, same_ids=True)
    assert verdict.status == "regressed"
    assert "edited text, which points to harder rows, not a worse model" in repr(verdict)


def test_a_few_known_failures_can_be_added_and_are_not_called_unchanged():
    verdict = edited(3, same_ids=False)
    assert (verdict.status, verdict.unchanged) == ("passed", False)
    assert "are the baseline's" not in headline(verdict)


def test_a_model_that_is_worse_on_old_and_new_rows_is_not_excused():
    worse = calibrated(GOLD, 10, np.random.default_rng(1), lead=4)
    told = headline(compare(scorecard_of(P[:400], GOLD[:400]), scorecard_of(worse, GOLD)))
    assert "regressed" in told
    assert "200 new" in told
    assert "harder" not in told


def test_misses_that_move_further_off_on_a_score_fail():
    questions = {"stars": Question.score(None, dict.fromkeys("12345"))}

    def missing_by(levels):
        picks = [0] * 500 + [levels] * 100
        said = [dict(zip("01234", 0.05 + 0.75 * np.eye(5)[pick], strict=True)) for pick in picks]
        return card_of(questions, [{"stars": "1"}] * 600, [{"stars": each} for each in said])

    near, far = missing_by(1), missing_by(4)
    verdict = compare(near, far)
    (change,) = (each for each in verdict.changes if each.regressed)
    assert change.measure == "rps"
    assert (change.before, change.after) == pytest.approx((near.rps, far.rps), abs=1e-6)


def test_another_wrong_pick_is_a_changed_answer():
    old, new = (scorecard_of([row] * 40, [0] * 40) for row in ([0.1, 0.8, 0.1], [0.1, 0.1, 0.8]))
    verdict = compare(old, new)
    assert (verdict.status, verdict.unchanged) == ("passed", False)


def test_one_of_many_questions_cannot_fall_behind_anothers_rise():
    questions = {f"q{n}": Question.choice(None, dict.fromkeys("ab")) for n in range(120)}
    right, wrong = {"a": 0.9, "b": 0.1}, {"a": 0.1, "b": 0.9}

    def failing(question):
        replies = [dict.fromkeys(questions, right) | {question: wrong}] * 30
        return card_of(questions, [dict.fromkeys(questions, "a")] * 30, replies)

    found = regressed(compare(failing("q0"), failing("q99")))
    assert ("accuracy", "q99", None) in found
    assert {question for _, question, _ in found} == {"q99"}


@pytest.mark.parametrize(
    ("turned", "among", "status"), [(9, 1, "regressed"), (9, 20, "passed"), (24, 100, "regressed")]
)
def test_gates_that_share_a_rate_each_need_more_evidence_and_can_still_fail(turned, among, status):
    gold = [0, 1] * 300
    old, new = (
        score(gold, predicted=picks)
        for picks in (gold, [1 - g for g in gold[:turned]] + gold[turned:])
    )
    assert judge(old.as_baseline(), new, Settings(), among=among).status == status


def picks_of(gold, wrong):
    """With ids. The rows that are `wrong` get the next label."""
    picks = np.array(gold)
    picks[wrong] = (picks[wrong] + 1) % 10
    return score(gold, predicted=picks, ids=range(len(gold)))


def test_a_threshold_in_the_last_digits_is_tested():
    doubt = 1 - P.max(axis=1)
    old, new = (
        score(GOLD, predicted=P.argmax(axis=1), confidence=1 - scale * doubt)
        for scale in (1e-7, 1e-9)
    )
    assert old.threshold().value > 0.9999999
    assert new.at(old.threshold().value).realised_risk > 0.05
    assert regressed(compare(old, new)) == [("risk", None, None)]


def test_gains_elsewhere_do_not_forgive_a_label_that_erodes():
    gold, statuses = np.append([0] * 80, 1 + np.arange(920) % 9), []
    runs = [
        picks_of(gold, np.s_[left : 80 + wrong])
        for left, wrong in ((70, 250), (54, 200), (38, 150))
    ]
    baseline = runs[0].as_baseline()
    for run in runs[1:]:
        baseline, verdict = updated(baseline, run, Settings())
        statuses.append(verdict.status)
    assert statuses == ["passed", "regressed"]
    assert headline(verdict).startswith("recall of '0' since the anchor fell from 0.88 to 0.47")


def test_accepting_harder_rows_keeps_the_anchor_of_the_others():
    gold = np.arange(610) % 10
    first = picks_of(gold[:600], np.r_[:45])
    baseline, verdict = updated(
        first.as_baseline(), picks_of(gold, np.r_[:49, 600:610]), Settings()
    )
    assert {each.test for each in verdict.changes if each.regressed} == {"new_rows"}
    assert baseline.is_anchored.sum() == 4


@pytest.mark.parametrize(("rows", "status"), [(20, "regressed"), (2, "passed")])
def test_a_rare_label_whose_rows_are_edited_and_go_wrong(rows, status):
    gold = np.append(["fraud"] * rows, ["a", "b"] * 2500)
    ids = np.arange(len(gold))
    old = score(gold, predicted=gold, ids=ids)
    new = score(gold, predicted=np.where(ids < rows, "a", gold), ids=ids + 9000 * (ids < rows))
    verdict = compare(old, new)
    assert verdict.status == status
    assert "recall of 'fraud'" in repr(verdict)


def test_a_pass_names_a_hard_label_that_lost_much():
    verdict = compare(*traded(80, 40, 24))
    assert verdict
    assert "recall of 'fraud' went from 0.50 to 0.30. That may be chance" in notes_on(verdict)
