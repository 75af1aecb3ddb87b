"""p-values for a family of differences."""

import numpy as np
import pytest

from pytest_decisiongate.stats.family import family_p_values


def test_family_p_values_are_exact_and_allow_for_the_other_differences():
    assert family_p_values(np.ones((50, 10))) == pytest.approx(1 / 1024)
    assert family_p_values(np.array([[0.0] * 10, [-1.0] * 10])) == pytest.approx(1)
    assert family_p_values(np.kron(np.eye(2), np.ones(5))) == pytest.approx(1 - (31 / 32) ** 2)
    assert family_p_values(np.ones((1, 40)))[0] < 0.001
