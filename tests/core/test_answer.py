import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.validation import InvalidProbabilities, read_distribution


def read(*values):
    keys = [str(n) for n in range(len(values))]
    return read_distribution(
        dict(zip(keys, values, strict=True)), Question.choice(None, dict.fromkeys(keys))
    )


def test_values_are_looked_up_by_name_and_ties_go_to_the_option_asked_first():
    distribution = read_distribution(
        {"c": 0.4, "b": 0.4, "a": 0.2}, Question.choice(None, dict.fromkeys("abc"))
    )
    assert list(distribution.values) == [0.2, 0.4, 0.4]
    assert (distribution.predicted, distribution.adjusted) == ("b", False)


def test_float_noise_neither_breaks_a_tie_nor_makes_a_new_confidence():
    assert read(0.39999999999999997, 0.4, 0.2).predicted == "0"
    assert read(0.7999999999999998, 0.2).confidence == read(0.8, 0.2).confidence == 0.8


def test_a_shortfall_goes_to_the_zeros_and_leaves_the_confidence_alone():
    distribution = read(0.9, 0.09, 0, 0, 0, 0)
    assert list(distribution.values) == pytest.approx([0.9, 0.09, *[0.0025] * 4])
    assert (distribution.confidence, distribution.adjusted, distribution.step) == (0.9, True, 0.01)


def test_a_zero_takes_no_more_than_half_a_step():
    distribution = read(0.33, 0.33, 0.33, 0)
    assert list(distribution.values) == pytest.approx([*[0.995 / 3] * 3, 0.005])


def test_a_long_tail_may_hide_a_large_shortfall():
    assert read(0.6, *[0] * 149).confidence == 0.6


def test_an_excess_is_renormalised():
    assert read(*[0.03] * 39, 0.01).confidence == pytest.approx(0.03 / 1.18)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ((0,) * 250, "every probability is 0"),
        ((0.5, 0.45), "sum to 0.950"),
        ((0.6, 0.5, *[0] * 100), "sum to 1.100"),
        ((0.5123, 0.4001, *[0] * 100), "sum to 0.912"),
        ((1, 1, 1), "sum to 3.000"),
        ((70, 30), "70 is not a probability"),
        ((1.1, -0.1), "1.1 is not a probability"),
        ((math.nan, 1), "nan is not a probability"),
        ((True, False), "True is not a probability"),
        (("0.5", "0.5"), "'0.5' is not a probability"),
        ((None, 1), "None is not a probability"),
    ],
)
def test_what_rounding_cannot_explain_is_invalid(values, reason):
    with pytest.raises(InvalidProbabilities, match=reason):
        read(*values)


def test_a_value_may_lie_a_hair_outside_0_to_1():
    assert list(read(1.001, -0.001).values) == pytest.approx([1, 0])
    with pytest.raises(InvalidProbabilities, match=r"1\.002 is not a probability"):
        read(1.002, 0)


def test_each_question_is_judged_by_itself():
    question = Question.choice(None, {"a": None, "b": None})
    returned = {"good": {"a": 0.1, "b": 0.9}, "short": {"a": 1}, "long": {"a": 1, "b": 0, "c": 0}}
    names = [*returned, "absent", "declined"]
    answer = Answer.read(Reply(returned, {"declined": "no"}), dict.fromkeys(names, question))
    assert answer.probabilities == {"good": {"a": 0.1, "b": 0.9}}
    assert [answer.predicted(name) for name in names] == ["b", None, None, None, None]
    assert answer.unanswered == {
        "short": "invalid: no probability for 'b'",
        "long": "invalid: the option 'c' was not offered",
        "absent": "invalid: the reply leaves this question out",
        "declined": "no",
    }


@given(st.lists(st.floats(1e-6, 1), min_size=2, max_size=150), st.integers(2, 6))
def test_any_rounded_distribution_is_accepted_and_sums_to_one(weights, decimals):
    rounded = [round(weight / sum(weights), decimals) for weight in weights]
    distribution = read(*rounded)
    assert sum(distribution.values) == pytest.approx(1)
    assert int(distribution.predicted) == rounded.index(max(rounded))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.floats(0, 1) | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=5,
)


@given(JSON | st.fixed_dictionaries({"a": JSON, "b": JSON}))
def test_anything_gives_a_distribution_or_a_reason(returned):
    question = Question.choice(None, {"a": None, "b": None})
    answer = Answer.read(Reply({"q": returned}), {"q": question})
    assert answer.unanswered or sum(answer.probabilities["q"].values()) == pytest.approx(1)
