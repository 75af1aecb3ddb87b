"""A multi whose gold always has a label."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.validation import read_distribution
from pytest_decisiongate.scoring.baseline_file import baseline_text, read_baseline
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.gate import judge, updated
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.studies.comparison.models import Comparison

from support.simulated import scorecard_from

LABELS = ("a", "b", "c")
PLAIN = Question.multi(None, dict.fromkeys(LABELS), "top")
SOME = replace(PLAIN, never_empty=True)
SUBSETS = [tuple(np.compress(marks, LABELS)) for marks in product((0, 1), repeat=3)]


def card_of(values, gold, question):
    asked = {"q": question}
    items = [Item(f"{n:04d}", "", asked, {"q": each}, str(n)) for n, each in enumerate(gold)]
    replies = (Reply({"q": dict(zip(LABELS, row, strict=True))}) for row in values.tolist())
    return scorecard_from(items, [Answer.read(reply, asked) for reply in replies])


def sample(rows=500):
    """Each label is drawn at its stated chance, and the rows with none are left out."""
    rng = np.random.default_rng(0)
    values = rng.beta(0.3, 0.7, (rows, 3))
    marks = rng.random((rows, 3)) < values
    kept = marks.any(axis=1)
    return values[kept], [tuple(np.compress(row, LABELS).tolist()) for row in marks[kept]]


@pytest.mark.parametrize(
    ("values", "confidence"),
    [
        ((0.3, 0.01, 0), 0.297 / 0.307),
        ((0, 0, 0), 1 / 3),
        ((3e-200, 1e-200, 0), 0.75),
        ((1, 1, 0), 1),
    ],
)
def test_confidence_leaves_out_the_empty_set(values, confidence):
    answer = read_distribution(dict(zip(LABELS, values, strict=True)), SOME)
    assert answer.confidence == pytest.approx(confidence)
    assert sum(map(answer.probability_of, SUBSETS)) == pytest.approx(1)
    assert SOME.frozen == PLAIN.frozen


@pytest.mark.parametrize("scaling", [Scaling(), Scaling(2.5, 0.001), Scaling(0.4)])
def test_the_table_agrees_with_production(scaling):
    values, gold = sample(60)
    values[:4] = [[0, 0, 0], [1, 0, 1], [1e-30, 0, 3e-30], [0.01, 0, 0]]
    table = card_of(values, gold, SOME).table
    scaled = table.scaled(Column.filled(scaling, len(table)))
    for row, label in enumerate(gold):
        answer = table.distribution(row).scaled(scaling)
        brier = sum((answer.probability_of(each) - (each == label)) ** 2 for each in SUBSETS)
        assert scaled.confidence[row] == answer.confidence
        assert scaled.gold_probability[row] == pytest.approx(answer.probability_of(label))
        assert scaled.brier[row] == pytest.approx(brier, abs=1e-9)


@pytest.mark.parametrize("variant", ["shipped", "scaled"])
@pytest.mark.parametrize(("then", "now"), [(PLAIN, SOME), (SOME, PLAIN)])
def test_a_baseline_is_judged_by_its_own_definition(tmp_path, then, now, variant):
    values, gold = sample()

    def card(values, question):
        return card_of(values, gold, question).with_subject(variant=variant)

    (path := tmp_path / "old.json").write_text(baseline_text(card(values, then).as_baseline()))
    before, settings = read_baseline(path), Settings()
    assert judge(before, card(values, now), settings).unchanged
    worse = np.where(np.arange(len(values))[:, None] % 4, values, values[:, ::-1])
    verdicts = [judge(before, card(worse, question), settings) for question in (then, now)]
    assert verdicts[1].status == "regressed"
    assert verdicts[0].changes == verdicts[1].changes
    assert "as the baseline defined it" in str(verdicts[1])
    recorded, _ = updated(before, card(values, now), settings)
    assert baseline_text(recorded) == baseline_text(card(values, now).as_baseline())


def test_an_update_keeps_the_definition_of_an_anchor():
    values, gold = sample()
    moved = values.copy()
    moved[:5] *= 0.9
    before = card_of(values, gold, PLAIN).as_baseline()
    recorded, _ = updated(before, card_of(moved, gold, SOME), Settings())
    assert recorded.is_anchored.sum() == 5
    assert not recorded.never_empty.any()


def test_the_same_answers_compare_as_equal_across_the_two_definitions():
    values, gold = sample(100)
    old, new = (card_of(values, gold, question).table for question in (PLAIN, SOME))
    assert old.brier.mean() > new.brier.mean() + 0.01
    found = Comparison({"old": old, "new": new})
    assert found.pair("old", "new").brier_difference == pytest.approx(0)
    assert found.whole["old"].confidence == pytest.approx(new.confidence)
