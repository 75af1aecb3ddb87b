"""Rows that stand for traffic, in the library, the gate and comparisons."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import pytest_decisiongate as dg
from pytest_decisiongate.scoring.baseline_file import baseline_text, read_baseline
from pytest_decisiongate.scoring.gate import judge
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats.balance import is_balanced
from pytest_decisiongate.stats.cascade import Stages
from pytest_decisiongate.studies.comparison.models import Comparison

from support.simulated import calibrated, turned_wrong

ROWS = ["a"] * 4 + ["b"] * 2 + ["c"] * 2 + ["other"] * 2
GOLD = np.arange(900) % 3
ANSWERS = calibrated(GOLD, 3, np.random.default_rng(0))


def mix(shares):
    card = dg.score(ROWS, predicted=["a"] * 10, out_of_scope="other", shares=shares)
    weights = pd.Series(card.table.weight).groupby([g or "other" for g in card.table.gold.tolist()])
    return (weights.sum() / card.table.weight.sum()).tolist()


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ({"a": 0.5, "b": 0.25, "c": 0.25}, [0.4, 0.2, 0.2, 0.2]),
        ({"A": 10, "b": 30, "c": 60}, [0.08, 0.24, 0.48, 0.2]),
        (pd.Series({"a": 100, "b": 300, "c": 500, "other": 100}), [0.1, 0.3, 0.5, 0.1]),
        ({"c": 0.7}, [0.16, 0.08, 0.56, 0.2]),
        ({"other": 0.6}, [0.2, 0.1, 0.1, 0.6]),
    ],
)
def test_each_label_gets_its_share(shares, expected):
    assert mix(shares) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ({"othr": 0.1}, "'othr', which is not a label. Did you mean 'other'"),
        ({"a": 5}, "adds up to 5, which leaves nothing for 'b' and 1 more"),
        ({"a": 0.1, "A": 0.2}, "twice"),
        ({}, "is empty"),
        ([0.5, 0.5], "a share for each label"),
        *(({"a": each}, "a number above 0") for each in (0, -1, "5", None, True, np.nan, np.inf)),
    ],
)
def test_shares_that_cannot_be_used(shares, message):
    with pytest.raises(ValueError, match=message):
        mix(shares)


def test_shares_need_rows_one_label_a_row_and_no_weights():
    with pytest.raises(ValueError, match="no scored row has that label"):
        dg.score(GOLD[GOLD < 2], ANSWERS[GOLD < 2], shares={2: 0.1})
    with pytest.raises(ValueError, match="is a multi"):
        dg.score([[0, 2], [1]], [[0.9, 0.1, 0.9], [0.1, 0.9, 0.2]], shares={0: 0.5})
    with pytest.raises(ValueError, match="Pass one of them"):
        dg.score(GOLD, ANSWERS, weights=GOLD + 1, shares={0: 0.5})


def test_balance_is_the_lower_tail_of_chi_squared():
    rng, found = np.random.default_rng(0), set()
    for labels in (3, 10, 77, 1000):
        for spread in np.linspace(1, 12, 30):
            counts = rng.normal(100, spread, labels).round()
            tail = chi2.cdf(((counts - counts.mean()) ** 2).sum() / counts.mean(), labels - 1)
            assert is_balanced(counts, labels) == (tail < 0.01)
            found.add(tail < 0.01)
    assert found == {True, False}
    assert not is_balanced([1] * 12, 77)
    assert not is_balanced([50], 2)


def test_a_threshold_says_what_traffic_it_is_for():
    balanced, said = dg.score(GOLD, ANSWERS), "of traffic with every label equally common"
    for threshold in (balanced.threshold(), balanced.scaled.threshold()):
        assert said in str(threshold)
        assert "`shares`" in str(threshold)
    assert " ".join(str(balanced).split()).count("`shares`") == 1
    declared = dg.score(GOLD, ANSWERS, shares=dict.fromkeys(range(3), 1))
    rows = (GOLD > 0) | (np.arange(900) < 300)
    for card in (declared, dg.score(GOLD[rows], ANSWERS[rows])):
        assert "of the traffic" in str(card.threshold())
        assert "`shares`" not in str(card)


def stored(card, tmp_path):
    (path := tmp_path / "baseline.json").write_text(baseline_text(card.as_baseline()))
    return read_baseline(path)


def test_a_changed_mix_is_no_regression_and_hides_none(tmp_path):
    heavy = np.arange(900) < 300
    worse = ANSWERS.copy()
    worse[heavy] = turned_wrong(ANSWERS[heavy], GOLD[heavy], 40, np.random.default_rng(0))
    before, same, hidden = (
        dg.score(GOLD, answers, ids=range(900), weights=np.where(heavy, weight, 1))
        for answers, weight in ((ANSWERS, 3), (ANSWERS, 0.001), (worse, 0.001))
    )
    verdict = judge(stored(before, tmp_path), same, Settings())
    assert verdict
    assert "the weights changed" in str(verdict)
    assert "weights" not in str(judge(stored(before, tmp_path), before, Settings()))
    assert judge(stored(same, tmp_path), hidden, Settings())
    verdict = judge(stored(before, tmp_path), hidden, Settings())
    assert verdict.status == "regressed"
    assert "regressed at the baseline's weights" in str(verdict)
    assert verdict.changes[0].worsening < 0.001


def test_a_comparison_ranks_by_the_traffic():
    def table(wrong):
        picks = np.where(wrong & (np.arange(900) % 2 == 0), (GOLD + 1) % 3, GOLD)
        answers = {"predicted": picks, "confidence": np.full(900, 0.9), "ids": range(900)}
        return dg.score(GOLD, **answers, shares={0: 0.9}).table

    tables = {"fails common": table(GOLD == 0), "fails rare": table(GOLD > 0)}
    found = Comparison(tables)
    assert found.models == ["fails rare", "fails common"]
    assert found.pair(*found.models).difference == pytest.approx(0.4)
    assert found.pair(*found.models).not_worse(0)
    assert found.cascade(*tables).accuracy == pytest.approx(0.95)
    unweighted = Comparison({name: replace(each, weight=None) for name, each in tables.items()})
    assert unweighted.models == ["fails common", "fails rare"]


def test_a_cascade_weighs_a_row_as_so_many_copies():
    rng = np.random.default_rng(0)
    columns = rng.random(50), *(rng.random((2, 50)) < [[0.6], [0.9]]), *rng.random((2, 50))
    weights = rng.integers(1, 9, 50)
    ours, copied = Stages(*columns, 1.0 * weights), Stages(*(c.repeat(weights) for c in columns))
    assert np.allclose(ours.sweep, copied.sweep)
    assert ours.threshold("cheapest", 0.1) == copied.threshold("cheapest", 0.1)
