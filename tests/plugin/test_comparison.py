"""Several models in one run: comparisons, cascades and findings."""

import csv
import json
import re

import pytest

from support.project import EVAL

MODELS = """
import random
from pytest_decisiongate import Reply

def _answer(state, questions, name, skill, tokens):
    with open("calls.txt", "a") as file:
        file.writelines(f"{name}\\n" for _ in questions)
    answers = {}
    for question, asked in questions.items():
        draw, keys = random.Random(f"{name} {state} {question}"), list(asked["criteria"])
        sure = 1 - (1 - skill) * 3 * draw.random() ** 2
        gold = int(state.split()[1]) % 4
        pick = gold if draw.random() < sure else (gold + 1) % 4
        top = max(sure, 0.3)
        answers[question] = {k: top if n == pick else (1 - top) / 3 for n, k in enumerate(keys)}
    return Reply(answers, input_tokens=tokens * len(questions))

def small(state, questions):
    return _answer(state, questions, "small", 0.75, 100)

def large(state, questions):
    return _answer(state, questions, "large", 0.97, 100)
"""
SETTINGS = """
[tool.decisiongate]
comparison_margin = 0.1
[tool.decisiongate.models]
small = { backend = "python:models:small", price = 1 }
large = { backend = "python:models:large", price = 10 }
routed = { backend = "cascade", first = "small", second = "large", threshold = 0.8 }
"""
GATES = """
def test_large_is_no_worse(comparison):
    assert comparison.pair("large", "small").not_worse(margin=0.01)

def test_small_is_no_worse(comparison):
    assert comparison.pair("small", "large").not_worse(margin=0.01)

def test_the_cascade_saves(comparison):
    assert comparison.cascade("small", "large", margin=0.03).cost_fraction.high < 0.9

def test_another_model(comparison):
    comparison.pair("small", "lagre")
"""
SAME = """
def test_live_is_offline(comparison, scorecard):
    if scorecard.model != "routed":
        return
    sweep = comparison.cascade("small", "large", per="{per}").sweep()
    point = next(each for each in sweep if each.threshold >= 0.8)
    assert 0.2 < point.escalated < 0.9
    assert scorecard.accuracy == pytest.approx(point.accuracy)
    assert scorecard.cost_per_thousand == pytest.approx(point.cost_fraction * 1000 * 100 * 10 / 1e6)
"""
# Both are always right. Their Brier scores differ by less than the margin.
TIMID = """
def stating(top):
    def decide(state, questions):
        n, keys = int(state.split()[-1]), list(questions["team"]["criteria"])
        pick = keys[n % 4]
        return {"team": {key: top if key == pick else (1 - top) / 3 for key in keys}}

    return decide

sure, timid = stating(0.99), stating(0.95)
"""
CHANGE = r"(?i)(accuracy|ece|brier|log loss) (\S+ -> \S+ \S+ \[.*?\], p = [\d.]+)"
BOTH = ("--model=small", "--model=large")


def set_up(project, tests="", size=120):
    project.add_suite(size=size)
    project.write("models.py", MODELS)
    project.write("pyproject.toml", SETTINGS)
    project.write("evals/test_demo.py", EVAL.format(suite="demo") + tests)


def summaries(project):
    found = json.loads((project.root / "report/scorecards.json").read_bytes())["summaries"]
    return {each["kind"]: each for each in found}


@pytest.mark.full
def test_a_run_ends_with_a_decision_that_the_command_repeats_offline(project):
    set_up(project, GATES)
    result = project.pytest("evals", "-m", "gate", *BOTH, "--dg-report=report")
    assert result.outcomes == {"failed": 1, "passed": 2, "skipped": 3}
    assert "FAILED evals/test_demo.py::test_small_is_no_worse" in result.output
    assert "large is more accurate than small" in result.text
    assert "choose small then large: it takes" in result.text
    assert "billed tokens at $10 a million" in result.text
    assert "New spend in this run: $0.13" in result.text
    serial = summaries(project)

    again = project.pytest(
        "evals", "-k", "item", *BOTH, "--dg-report=report", "-n", "2", "--dg-answers=offline"
    )
    assert summaries(project) == serial
    assert "which once cost $0.12" in again.text
    assert "New spend" not in again.text

    table = result.output.partition("demo, comparison")[2].partition("* choose")[0]
    for sources, status in ((["small", "large"], 0), (["large", "small"], 1), (["report"], 1)):
        compared = project.decisiongate("compare", *sources)
        assert (compared.status, table in compared.output) == (status, True), compared
    assert re.search(r"small against large on demo: accuracy[\w, ]* regressed", compared.text, re.I)
    assert "never asks a model" in project.decisiongate("compare", "small", "tfidf").text
    same = project.decisiongate("compare", "report", "report")
    assert (same.status, same.text.count(": passes")) == (0, 2)
    project.pytest(
        "evals", "-k", "item", "--model=small", "--dg-report=part", "--dg-answers=offline"
    )
    lacking = project.decisiongate("compare", "report", "part")
    assert (lacking.status, "large in report on demo: it has no answers" in lacking.text) == (
        1,
        True,
    )


def test_the_command_and_a_baseline_agree_on_a_model_that_is_only_miscalibrated(project):
    project.add_suite(size=60)
    project.write("models.py", TIMID)
    project.write("evals/test_demo.py", EVAL.format(suite="demo"))
    sure, timid = (f"python:models:{name},name=m" for name in ("sure", "timid"))
    gate = ("evals", "-m", "gate")
    recorded = project.pytest(*gate, f"--model={sure}", "--snapshot-update", "--dg-report=old")
    assert recorded.status == 0, recorded
    checked = project.pytest(*gate, f"--model={timid}", "--dg-report=new")
    compared = project.decisiongate("compare", "old", "new")
    assert (checked.status, compared.status) == (1, 1)
    changes = [re.findall(CHANGE, each.text) for each in (checked, compared)]
    assert set(changes[0]) == set(changes[1])
    assert [name.lower() for name, _ in changes[1]] == ["ece", "log loss"]


def test_a_comparison_that_cannot_be_made_fails_in_ci(project):
    set_up(project, GATES, size=8)
    alone = project.pytest("evals", "-k", "large_is", "--model=small", CI="true")
    assert (alone.status, "needs two models" in alone.text) == (1, True)
    misspelt = project.pytest("evals", "-k", "another", *BOTH, CI="true")
    assert (misspelt.status, "Did you mean 'large'" in misspelt.text) == (1, True)


@pytest.mark.parametrize("per", ["decision", "request"])
@pytest.mark.full
def test_a_live_cascade_equals_the_offline_one_and_asks_only_what_is_doubted(project, per):
    set_up(project, SAME.format(per=per), size=40)
    suite = project.root / "fixtures/demo/suite.toml"
    suite.write_text(suite.read_text() + '[questions.second]\nlabel = "team"\n')
    project.decisiongate("freeze")
    routed = f"--model=routed,per={per}"
    workers = ("-n", "2") if per == "decision" else ()
    alone = project.pytest(
        "evals", routed, "-k", "not live", "--snapshot-update", "--dg-report=report", *workers
    )
    assert (alone.status, len(project.baselines())) == (0, 1), alone
    calls = (project.root / "calls.txt").read_text().split()
    assert calls.count("small") == 80
    assert calls.count("large") == round(80 * project.scorecards()[0]["escalated"]) < 70

    together = project.pytest("evals", "-k", "live", routed, *BOTH)
    assert together.outcomes == {"passed": 3}, together


@pytest.mark.full
@pytest.mark.parametrize(("cut_short", "resumed"), [("large", "routed"), ("routed", "large")])
def test_no_older_answer_fills_the_gaps_of_a_stage_that_was_cut_short(project, cut_short, resumed):
    set_up(project)
    gate = ("evals", "-m", "gate")
    project.pytest(*gate, "--model=large")
    assert project.pytest(*gate, f"--model={cut_short}", "--dg-max-cost=0.015").status == 1
    (project.root / "calls.txt").unlink()
    project.pytest(*gate, f"--model={resumed}", "--dg-answers=reuse")
    assert (project.root / "calls.txt").read_text().count("large") > 20


@pytest.mark.full
def test_a_comparison_does_not_pass_over_a_wrapped_backend(project):
    set_up(project, GATES + "@pytest.fixture\ndef backend(backend):\n    return backend\n", size=8)
    result = project.pytest("evals", "-k", "large_is", *BOTH)
    assert (result.status, "would pass over your `backend`" in result.text) == (1, True)


@pytest.mark.full
def test_the_published_comparisons(project, outside_data):
    folder = outside_data("DECISIONGATE_RECORDED") / "cfpb-product"
    options = json.loads((folder / "complaints-codebook.json").read_bytes())["columns"][0][
        "options"
    ]
    rows = csv.DictReader(
        (folder / "jev-product100/predictions.csv").read_text("utf-8").splitlines()
    )
    lines = [{"id": n, "text": f"row {n}", "q": row["product_group"]} for n, row in enumerate(rows)]
    project.write("rows.json", json.dumps(lines))
    definition = 'data = "../../rows.json"\nstate = "text"\nid = "id"\n[questions.q]\n'
    project.write("fixtures/cfpb/suite.toml", f"{definition}options = {json.dumps(list(options))}")
    project.decisiongate("freeze")
    for name in ("jev", "laya", "diffusiongemma"):
        answers = json.loads((folder / f"{name}-product100/answers.json").read_bytes())
        logged = (json.dumps({"id": a["row_index"], "answer": a["answer"]}) for a in answers)
        project.write(f"{name}.jsonl", "\n".join(logged))

    def compare(*names):
        return project.decisiongate("compare", *(f"recorded:{n}.jsonl,name={n}" for n in names))

    close = compare("jev", "diffusiongemma")
    assert "78 / 75 7 4 0.549" in close.text  # So 71 are right for both.
    assert (close.status, "no significant difference" in close.text) == (0, True)
    scheduled, _, valid = compare("jev", "laya").text.partition("every model answered (73)")
    assert ("75 / 50" in scheduled, "53 / 50" in valid) == (True, True)
