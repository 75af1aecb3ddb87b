"""A real model's answers on Banking77's test rows."""

import csv
from functools import cache

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


@cache
def banking_answers(mirror, training_rows=10_003):
    """The gold label, pick and confidence of word TF-IDF with logistic regression."""
    tables = []
    for name in ("train", "test"):
        with (mirror / f"banking77/{name}.csv").open(encoding="utf-8", newline="") as file:
            tables.append(np.array(list(csv.reader(file))[1:], dtype=object))
    train, test = np.random.default_rng(0).permutation(tables[0])[:training_rows], tables[1]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=300)).fit(*train.T)
    probabilities = model.predict_proba(test[:, 0])
    return test[:, 1], model.classes_[probabilities.argmax(axis=1)], probabilities.max(axis=1)
