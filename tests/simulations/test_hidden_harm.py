"""The gate's tests of labels, thresholds, new rows and the anchor: their power and their cost."""

import numpy as np
import pytest

from pytest_decisiongate import score
from pytest_decisiongate.scoring.gate import items_to_clear_an_equal, judge, updated
from pytest_decisiongate.scoring.settings import Settings

from support.simulated import calibrated, tempered

SETTINGS = Settings()


def card(probabilities, gold):
    labels, ids = range(probabilities.shape[1]), [f"i{n:05d}" for n in range(len(gold))]
    return score(gold, probabilities, labels=labels, ids=ids)


def uneven_gold(items, labels, rng):
    sizes = 1 / np.sqrt(1 + np.arange(labels))
    return rng.choice(labels, items, p=sizes / sizes.sum())


@pytest.mark.parametrize("labels", [2, 20, 150])
@pytest.mark.parametrize("items", [200, 600, pytest.param(5000, marks=pytest.mark.full)])
def test_false_alarms_with_every_test_on(simulation, items, labels):
    """Three equally good models that err independently. The last also meets a fifth more rows."""
    failed = []
    for seed in simulation.draws(2):
        rng = np.random.default_rng([items, labels, seed])
        gold, kept = uneven_gold(items, labels, rng), items * 5 // 6
        lead = 5.5 if labels == 2 else 7.5
        first, second = (
            card(calibrated(gold, labels, rng, lead)[:kept], gold[:kept]) for _ in "ab"
        )
        baseline = second.as_baseline().carrying(
            first.as_baseline(), np.arange(kept), keep_anchor=True
        )
        verdict = judge(baseline, card(calibrated(gold, labels, rng, lead), gold), SETTINGS)
        assert {each.test for each in verdict.changes} == {"baseline", "anchor", "new_rows"}
        failed.append(verdict.status == "regressed")
    simulation.at_most(0.01, failed, "called a regression")


def test_false_alarms_of_labels_when_some_are_hard_and_errors_are_independent(simulation):
    flagged = []
    for seed in simulation.draws(4):
        rng = np.random.default_rng(seed)
        gold, recall = uneven_gold(2000, 77, rng), rng.beta(3, 1, 77)
        runs = (np.where(rng.random(2000) < recall[gold], gold, (gold + 1) % 77) for _ in "ab")
        old, new = (score(gold, predicted=picks) for picks in runs)
        changes = judge(old.as_baseline(), new, SETTINGS).changes
        flagged.append(any(each.regressed for each in changes if each.label))
    simulation.at_most(0.0025, flagged, "a label was flagged")


@pytest.mark.parametrize("labels", [2, 20, 60, 150])
def test_a_label_of_ten_rows_that_is_lost_while_the_others_improve(simulation, labels):
    missed = []
    for seed in simulation.draws(4):
        rng = np.random.default_rng(seed)
        gold = np.append([0] * 10, rng.integers(1, labels, 590))
        before = calibrated(gold, labels, rng, 5.5 if labels == 2 else 7.5)
        after, right = before.copy(), before.argmax(axis=1) == gold
        lost = np.flatnonzero(right & (gold == 0))
        gained = rng.permutation(np.flatnonzero(~right & (gold > 0)))[: len(lost)]
        after[lost] = np.roll(after[lost], 1, axis=1)
        for row in gained:
            after[row] = np.roll(after[row], gold[row] - after[row].argmax())
        verdict = judge(card(before, gold).as_baseline(), card(after, gold), SETTINGS)
        missed.append(not any(each.regressed for each in verdict.changes if each.label == "0"))
    simulation.at_most(0.05, missed, "not named")


def test_a_threshold_whose_risk_goes_from_3_to_10_percent(simulation):
    """An underconfident model is recalibrated, which improves every pooled measure."""
    missed, risks = [], []
    for seed in simulation.draws(6):
        rng = np.random.default_rng(seed)
        gold = rng.integers(20, size=600)
        after = calibrated(gold, 20, rng, 6.35)
        old, new = card(tempered(after, 2), gold), card(after, gold)
        if old.threshold():
            verdict = judge(old.as_baseline(), new, SETTINGS)
            (risk,) = (each for each in verdict.changes if each.measure == "risk")
            missed.append(not risk.regressed)
            risks.append((risk.before, risk.after))
    simulation.at_most(0.05, missed, "risk {:.3f} -> {:.3f} missed".format(*np.mean(risks, axis=0)))


def test_ten_updates_that_each_lose_a_little(simulation):
    """Each model errs independently of the others, which is the hardest case."""
    missed, ends = [], []
    for seed in simulation.draws(2):
        rng = np.random.default_rng(seed)
        gold = rng.integers(20, size=600)
        cards = [card(calibrated(gold, 20, rng, lead), gold) for lead in np.linspace(7.5, 6.3, 11)]
        baseline, verdict = cards[0].as_baseline(), None
        for each in cards[1:]:
            baseline, verdict = updated(baseline, each, SETTINGS)
            if not verdict:
                break
        missed.append(verdict.status != "regressed")
        ends.append([cards[step].table.correct.mean() for step in (0, -1)])
    simulation.at_most(0.05, missed, "{:.3f} -> {:.3f} all green".format(*np.mean(ends, axis=0)))


@pytest.mark.parametrize("accuracy", [0.6, 0.9])
def test_as_many_items_as_a_new_baseline_asks_for_clear_an_equal_model(simulation, accuracy):
    def run(items, rng):
        return score(
            [0, 1] * (items // 2), predicted=(np.arange(items) + (rng.random(items) > accuracy)) % 2
        )

    typical = score([0] * 100, predicted=(np.arange(100) >= 100 * accuracy) * 1)
    _, needed = items_to_clear_an_equal(typical, SETTINGS)
    generators = map(np.random.default_rng, simulation.draws(20))
    verdicts = [judge(run(needed, g).as_baseline(), run(needed, g), SETTINGS) for g in generators]
    simulation.at_most(0.1, [each.status == "inconclusive" for each in verdicts], f"at {needed}")
