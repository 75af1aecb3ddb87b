"""The paper's answers on the real items. The answers are simulated, in the paper's layout."""

from functools import cache

import pytest

from pytest_decisiongate.backends.logs.matching import Target
from pytest_decisiongate.backends.recorded import Recorded
from pytest_decisiongate.benchmarks import find_benchmark
from pytest_decisiongate.data.definition import DEFAULT_SEED, BenchmarkDefinition
from pytest_decisiongate.data.stress import oos_option

from support import paper

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("mirror")]

JEV, DEBERTA = "jev-1.13.0", "baseline-deberta-large-d3"
# The paper's condition and question, and how many decisions Jev gets right there.
PUBLISHED = {
    "clinc": ("d2_k150", "intent", 548),
    "banking77": ("d2_banking77", "intent", 506),
    "goemotions": ("d3_goemotions", "emotion", 297),
    "derailment": ("d3_conv_go_awry", "conv_go_awry", 279),
    "power": ("d3_wiki_corpus", "wiki_corpus", 304),
    "emotion": ("d3_emotion", "emotion", 251),
    "politeness": ("d3_wiki_politeness", "wiki_politeness", 327),
}
COMPARISON = """
import pytest

pytestmark = pytest.mark.suite("politeness")

def test_paired(comparison):
    pair = comparison.pair("deberta", "jev")
    assert (pair.both_right, pair.first_only, pair.second_only) == (327, 36, 0)
    assert comparison.pair("deberta", "mine").not_worse(margin=0.02)
    assert not comparison.pair("mine", "jev").not_worse(margin=0.02)
"""


@cache
def built(name):
    return find_benchmark(name).build(DEFAULT_SEED)


def write_jev(clone, name):
    return paper.write_answers(clone, paper.answer_lines(built(name).base, JEV, *PUBLISHED[name]))


def right_in(folder, name, items, condition="base"):
    target = Target(name, condition, items, BenchmarkDefinition(benchmark=name))
    answers = Recorded(model=str(folder)).recording(target).answers
    return sum(answers[n.id].predicted(q) == n.expected(q) for n in items for q in n.questions)


def test_each_benchmark_has_the_items_that_the_reader_expects(tmp_path):
    for name, (_, _, right) in PUBLISHED.items():
        folder = write_jev(tmp_path, name)
        assert right_in(folder, name, built(name).base) == right
    assert right_in(folder, "social", built("social").base) == 279 + 304 + 251 + 327

    (asked,) = oos_option.conditions(built("clinc"), BenchmarkDefinition(benchmark="clinc"))
    paper.write_answers(
        tmp_path, paper.answer_lines(asked.items, JEV, "d2_k150_oos", "intent", 700)
    )
    assert right_in(folder, "clinc", asked.items, "oos_option") == 700


def test_a_team_holds_its_model_against_two_of_the_papers(project, mirror):
    project.env["DECISIONGATE_DATA"] = str(mirror)
    assert project.decisiongate("init", "--benchmark=politeness").status == 0
    project.write("evals/test_paired.py", COMPARISON)
    project.write(
        "app.py",
        "def decide(state, questions):\n"
        "    return {name: {'o1': 0.5, 'o2': 0.3, 'o3': 0.2} for name in questions}\n",
    )
    clone, items = project.root / "paper", built("politeness").base
    condition = PUBLISHED["politeness"][:2]
    write_jev(clone, "politeness")
    paper.write_answers(clone, paper.answer_lines(items, DEBERTA, *condition, 363))

    def run():
        return project.pytest(
            "evals/test_paired.py",
            "--model=python:app:decide,name=mine",
            f"--model=recorded:paper/results/answers/{JEV},name=jev",
            f"--model=recorded:paper/results/answers/{DEBERTA},name=deberta",
            "--dg-report=report",
        )

    result = run()
    assert (result.status, result.outcomes) == (0, {"passed": 1}), result
    accuracies = {n["model"]: n["measures"]["accuracy"]["value"] for n in project.scorecards()}
    assert accuracies == pytest.approx({"mine": 1 / 3, "jev": 0.657, "deberta": 0.729}, abs=5e-4)
    assert "the paper's published accuracy on politeness, 0.657" in result.text
    assert project.decisiongate("verify", "report").status == 0

    for lines, message in (
        (paper.answer_lines(items, JEV, *condition, 328), "reads as 328 right of 498"),
        (paper.answer_lines(items, JEV, *condition, 327, instructions="Other"), "request_hash"),
    ):
        paper.write_answers(clone, lines)
        result = run()
        assert (result.status != 0, "passed" in result.outcomes) == (True, False), result
        assert message in result.text
