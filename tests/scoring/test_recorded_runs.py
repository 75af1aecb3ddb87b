"""The gate on published runs of hosted models, in the folder that DECISIONGATE_RECORDED names."""

import csv
from collections import Counter, defaultdict
from itertools import permutations

import pytest

from pytest_decisiongate import compare, score
from pytest_decisiongate.scoring.gate import items_to_clear_an_equal
from pytest_decisiongate.scoring.settings import Settings


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def card(rows, gold):
    ids = [row["id"] for row in rows]
    picks = [row["predicted"] or None for row in rows]
    return score([gold[id_] for id_ in ids], predicted=picks, ids=ids)


@pytest.mark.full
def test_no_repeat_of_a_hosted_model_is_a_regression_and_the_inconclusive_were_warned_of(
    outside_data,
):
    folder = outside_data("DECISIONGATE_RECORDED") / "llm-stability"
    runs, outcomes = defaultdict(lambda: defaultdict(list)), Counter()
    for number in range(5):
        for row in rows_of(folder / f"run{number}.csv"):
            runs[row["suite"]][number].append(row)
    for suite, repeats in runs.items():
        gold = {row["id"]: row["label"] for row in rows_of(folder / "gold" / f"{suite}.csv")}
        for old, new in permutations([card(rows, gold) for rows in repeats.values()], 2):
            verdict = compare(old, new, max_unanswered=1)
            outcomes[verdict.status] += 1
            assert verdict or items_to_clear_an_equal(old, Settings())
    print(dict(outcomes))
    assert (outcomes.total(), outcomes["regressed"]) == (220, 0)


def test_gpt_4_of_june_2023_regressed_from_that_of_march(outside_data):
    folder = outside_data("DECISIONGATE_RECORDED") / "llmdrift"
    march, june = (rows_of(folder / f"gpt-4-{day}.csv") for day in ("0314", "0613"))
    gold = {row["id"]: row["label"] for row in march}
    verdict = compare(card(march, gold), card(june, gold))
    assert verdict.status == "regressed"
    assert verdict.changes[0][2:4] == pytest.approx((0.840, 0.511))
    assert repr(verdict).startswith("recall of 'yes' fell")
