"""`c` means the same on each release of scikit-learn. `make test-newest` runs the newest."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model

from pytest_decisiongate.backends.local import wide_regression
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


@pytest.mark.parametrize("c", [0.1, 20, 1000])
@pytest.mark.parametrize("most_rows", [0, 1000], ids=["tall", "short"])
def test_the_solver_for_many_options_finds_scikit_learns_optimum(monkeypatch, c, most_rows):
    monkeypatch.setattr(wide_regression, "_MOST_ROWS_MULTIPLIED_OUT", most_rows)
    monkeypatch.setattr(wide_regression, "_AT_ONCE", 16)
    random = np.random.default_rng(0)
    gold = np.minimum(random.geometric(0.08, 200), 30)  # Some labels have a single row.
    counts = random.poisson(0.05 + (np.arange(150) // 5 == gold[:, None] - 1) * 0.4) + 0.0
    counts[1] = counts[0]  # One text, with two labels.
    counts[2] = 0
    features = sparse.csr_matrix(counts / np.maximum(np.linalg.norm(counts, axis=1), 1)[:, None])
    training, labels = features[:150], list(map(str, gold[:150]))
    exact = logistic_regression(training, labels, c)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        exact.set_params(solver="newton-cg", tol=1e-9).fit(training, labels)
    ours = wide_regression.WideRegression(training, labels, c)
    assert ours.classes_.tolist() == exact.classes_.tolist()
    gap = np.abs(ours.predict_proba(features) - exact.predict_proba(features)).max()
    assert gap < (0.02 if c > 20 else 0.002)
