"""Real answers that others recorded and scored: 100 consumer complaints, ten products.

They come from the source distribution of jev-col 0.7.1, in the folder that DECISIONGATE_RECORDED
names.
"""

import csv
import json

import numpy as np
import pytest

from pytest_decisiongate.backends.systemone import read_reply
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants
from pytest_decisiongate.stats.measures import macro_f1

from support.simulated import mentions

pytestmark = pytest.mark.full


@pytest.mark.parametrize(
    ("model", "right", "unanswered", "published_f1"),
    [("jev", 75, 0, 0.4961), ("laya", 50, 27, 0.4586), ("diffusiongemma", 78, 0, 0.5091)],
)
def test_published_figures(outside_data, model, right, unanswered, published_f1):
    folder = outside_data("DECISIONGATE_RECORDED") / "cfpb-product"
    options = json.loads((folder / "complaints-codebook.json").read_bytes())["columns"][0][
        "options"
    ]
    folder /= f"{model}-product100"
    rows = list(csv.DictReader((folder / "predictions.csv").read_text("utf-8").splitlines()))
    recorded = {
        each["row_index"]: each["answer"]
        for each in json.loads((folder / "answers.json").read_bytes())
    }
    questions = {"q": Question.choice(None, options)}
    items = [
        Item(f"{n:03d}", "", questions, {"q": row["product_group"]}, str(n))
        for n, row in enumerate(rows)
    ]
    texts = [
        json.dumps({"answers": {"q": recorded[n]} if n in recorded else {}}) for n in range(100)
    ]
    answers = [Answer.read(read_reply(text, items[0].request, 0), questions) for text in texts]

    card = Scorecard(Subject("cfpb", "base", model), Variants(Decisions.of(items, answers)))
    assert (card.accuracy, card.unanswered) == (right / 100, unanswered)

    # The publisher scores the service's own pick, which differs from ours on one tie of Jev's.
    ties = [n for n in recorded if recorded[n]["choice"] != answers[n].predicted("q")]
    assert ties == ([39] if model == "jev" else [])
    labels = list(options)
    gold = np.array([labels.index(items[n].gold["q"]) for n in recorded])
    picked = np.array([labels.index(answer["choice"]) for answer in recorded.values()])
    f1 = macro_f1(*mentions(gold, picked), np.arange(len(gold)), classes=10)
    assert f1.value == pytest.approx(published_f1, abs=5e-5)
