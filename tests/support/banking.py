"""Real models' answers on Banking77 and CLINC-150."""

import csv
import json
from functools import cache

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

_FRAUD = ("compromised_card", "lost_or_stolen", "_not_recognised")


def _rows(mirror, name):
    with (mirror / f"banking77/{name}.csv").open(encoding="utf-8", newline="") as file:
        return np.array(list(csv.reader(file))[1:], dtype=object)


def _answers(train, test):
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=300)).fit(*train.T)
    return test[:, 1], model.predict_proba(test[:, 0]), model.classes_


@cache
def banking_probabilities(mirror, training_rows=10_003):
    """The gold labels, probabilities and classes of word TF-IDF with logistic regression."""
    train = np.random.default_rng(0).permutation(_rows(mirror, "train"))[:training_rows]
    return _answers(train, _rows(mirror, "test"))


def banking_answers(mirror, training_rows=10_003):
    """The gold label, pick and confidence of that model."""
    gold, probabilities, classes = banking_probabilities(mirror, training_rows)
    return gold, classes[probabilities.argmax(axis=1)], probabilities.max(axis=1)


@cache
def team_probabilities(mirror):
    """As `banking_probabilities`, for all the rows in six teams, of which 1,500 train."""
    rows = np.concatenate([_rows(mirror, "train"), _rows(mirror, "test")])
    rows[:, 1] = [_team(intent) for intent in rows[:, 1]]
    return _answers(*np.split(np.random.default_rng(0).permutation(rows), [1500]))


def _team(intent):
    if any(word in intent for word in _FRAUD):
        return "fraud"
    return next((n for n in ("top", "transfer", "exchange", "card") if n in intent), "other")


@cache
def clinc_probabilities(mirror):
    """As `banking_probabilities`, on CLINC-150. Out-of-scope rows have the label "oos"."""
    splits = json.loads((mirror / "clinc150/data_full.json").read_text("utf-8"))
    others = [row for name in splits if name != "train" for row in splits[name]]
    return _answers(np.array(splits["train"][::2], dtype=object), np.array(others, dtype=object))
