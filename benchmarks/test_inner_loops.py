"""The work that is done for every item or decision. Run: pytest benchmarks"""

import numpy as np
import pytest

from pytest_decisiongate import score
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.validation import read_distribution
from pytest_decisiongate.report.records import scorecard_record
from pytest_decisiongate.run.stored_reply import decode, encode
from pytest_decisiongate.scoring.gate import judge
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats.resampling import unit_weights

from support.simulated import calibrated, scorecard_of, tempered

OPTIONS = 150
QUESTION = Question.choice("Which?", dict.fromkeys(f"option {n}" for n in range(OPTIONS)))


def simulated(items, seed=0):
    gold = np.random.default_rng(0).integers(OPTIONS, size=items)
    return calibrated(gold, OPTIONS, np.random.default_rng(seed), lead=10), gold


@pytest.fixture(params=[2, 17], ids=["rounded", "unrounded"])
def returned(request):
    values = simulated(1)[0][0].round(request.param)
    return dict(zip(QUESTION.keys, values.tolist(), strict=True))


def test_key_of_a_request(benchmark):
    benchmark(Request("How do I reset my password?", {"intent": QUESTION}).digest)


def test_encoding_a_reply(benchmark, returned):
    benchmark(encode, Reply({"intent": returned}))


def test_decoding_a_reply(benchmark, returned):
    reply = Reply({"intent": returned})
    assert benchmark(decode, encode(reply)) == reply


def test_validation(benchmark, returned):
    benchmark(read_distribution, returned, QUESTION)


def test_applying_a_temperature(benchmark, returned):
    benchmark(read_distribution(returned, QUESTION).scaled, Scaling(1.3, 1e-4))


@pytest.mark.parametrize(
    "terms",
    [{}, {"costs": {"review": 2, "mistake": 5}}, {"max_miss": {"3": 0.05}, "max_risk": {"1": 0.1}}],
    ids=["threshold", "costs", "promises"],
)
@pytest.mark.parametrize("top", [0.999, 0.4], ids=["accepted", "escalated"])
def test_one_decision_of_a_policy(benchmark, terms, top):
    gold = np.arange(4000) % 10
    rows = tempered(calibrated(gold, 10, np.random.default_rng(0)), 0.7)
    policy = score(gold, rows).policy(**terms)
    answer = dict.fromkeys("0123456789", (1 - top) / 9) | {"5": top}
    assert benchmark(policy.decide, "label", answer).accepted == (top > 0.5)


def afresh(items, seed=0):
    """A scorecard keeps its figures, and the resamples are kept too."""
    unit_weights.cache_clear()
    return scorecard_of(*simulated(items, seed))


@pytest.mark.parametrize("items", [800, 20_000])
def test_every_figure_of_a_scorecard(benchmark, items):
    benchmark.pedantic(scorecard_record, setup=lambda: ((afresh(items), Settings()), {}), rounds=3)


@pytest.mark.parametrize("items", [800, 20_000])
def test_the_regression_gate(benchmark, items):
    before = afresh(items).as_baseline()
    benchmark.pedantic(judge, setup=lambda: ((before, afresh(items, 1), Settings()), {}), rounds=3)
