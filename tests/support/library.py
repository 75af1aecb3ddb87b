"""A scikit-learn model's answers, as a user of `score` has them."""

from functools import cache

import numpy as np
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from pytest_decisiongate.scoring.figures import Measure

TEAMS = ["access", "billing", "cards"]
ROWS = 400


@cache
def classified(classes=3):
    """The gold column of each row, and the probabilities. Neither can be written to."""
    shape = {"n_informative": 6, "n_clusters_per_class": 1, "class_sep": 1.3}
    x, y = make_classification(2 * ROWS, n_classes=classes, random_state=0, **shape)
    values = LogisticRegression().fit(x[ROWS:], y[ROWS:]).predict_proba(x[:ROWS])
    y.flags.writeable = values.flags.writeable = False
    return y[:ROWS], values


def teams():
    gold, values = classified()
    return np.array(TEAMS)[gold], values


def figures(card, names=("accuracy", "macro_f1", "ece", "brier", "log_loss")):
    """With their intervals."""
    found = (getattr(card, name) for name in names)
    return [(float(n), n.low, n.high) if isinstance(n, Measure) else None for n in found]
