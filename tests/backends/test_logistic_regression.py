"""`c` means the same on each release of scikit-learn. `make test-newest` runs the newest."""

import warnings

import numpy as np
import pytest
from sklearn import linear_model

from pytest_decisiongate.backends.local.trained import logistic_regression


@pytest.mark.parametrize("c", [0.05, 20])
def test_the_fit_is_the_optimum_for_c(c):
    features = np.random.default_rng(0).normal(size=(60, 3))
    gold = features[:, 0] > features[:, 1]
    fitted = logistic_regression(features, list(map(str, gold)), c)
    gradient = features.T @ (fitted.predict_proba(features)[:, 1] - gold)
    assert fitted.coef_[0] == pytest.approx(-c * gradient, rel=0.05, abs=0.01 * c)


def test_a_release_that_deprecates_c_is_given_its_inverse(monkeypatch):
    class Release110(linear_model.LogisticRegression):
        def __init__(self, *, alpha=1.0, C="deprecated", max_iter=100):
            self.alpha, self.C, self.max_iter = alpha, C, max_iter

        def fit(self, features, labels):
            if self.C != "deprecated":
                warnings.warn("'C' was deprecated in version 1.10", FutureWarning, stacklevel=2)
            return self

    monkeypatch.setattr(linear_model, "LogisticRegression", Release110)
    with warnings.catch_warnings(action="error"):
        assert logistic_regression([[0], [1]], ["a", "b"], 20).alpha == 0.05
