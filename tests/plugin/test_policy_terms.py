"""Promises by label and costs in suite.toml, through the command, the reports and the check."""

import json

import pytest

from pytest_decisiongate import Policy

MODELS = """
import random
from pytest_decisiongate import Reply

def answer(state, questions, doubt):
    n, keys = int(state.split()[-1]), list(questions["team"]["criteria"])
    weights = [random.Random(f"{n} {key}").expovariate(1) ** 3 for key in keys]
    weights[n % 4] += 40 if n % 4 else doubt
    return {key: each / sum(weights) for key, each in zip(keys, weights)}

def careful(state, questions):
    return Reply({"team": answer(state, questions, 40)}, cost=0.01)

def careless(state, questions):
    return Reply({"team": answer(state, questions, 3)}, cost=0.001)
"""
TERMS = """
max_miss = { label00 = 0.15 }
costs = { review = 2, mistake = 5, missed = { Label00 = 50 } }
"""
CAREFUL, CARELESS = (f"--model=python:app:{n},name={n}" for n in ("careful", "careless"))


@pytest.fixture
def declare(project):
    project.write("app.py", MODELS)
    project.add_suite(size=400)
    project.write(
        "evals/test_demo.py",
        """
        import pytest
        pytestmark = pytest.mark.suite("demo")

        def test_scored(scorecard):
            assert scorecard.accuracy > 0.5

        def test_policy(scorecard, policy):
            policy.check(scorecard)
        """,
    )
    path = project.root / "fixtures/demo/suite.toml"
    plain = path.read_text()
    return lambda terms: path.write_text(plain + terms)


def test_from_the_suite_file_to_the_reports_the_policy_and_its_check(project, declare, workers):
    declare(TERMS)
    result = project.pytest("-k", "scored", CAREFUL, CARELESS, "--dg-report=report", *workers)
    assert result.status == 0, result
    page, markdown = (
        (project.root / "report" / n).read_text() for n in ("index.html", "summary.md")
    )
    for text in (result.text, page.replace("&#39;", "'"), markdown):
        assert "take the label with the least expected cost" in text.lower()
        assert "at most 15% of the rows labelled 'label00' are accepted as something" in text
        assert "for reviewing everything" in text
        assert "choose careful: a decision costs" in text.lower()
    summaries = json.loads((project.root / "report/scorecards.json").read_bytes())["summaries"]
    first = {(n["kind"], n["model"]): n["tables"][0]["rows"] for n in summaries if n.get("tables")}
    (name, total, price, _), _ = first["comparison", None]
    assert (name, price) == ("careful", pytest.approx(0.01))
    assert total["value"] == pytest.approx(first["costs", "careful"][0][1]["value"] + 0.01)
    assert project.decisiongate("verify", "report").status == 0

    written = project.decisiongate("policy", "demo", CAREFUL, "--max-risk=label01=0.1")
    assert (written.status, "a decision costs" in written.text) == (0, True), written
    part = Policy.load(project.root / "policy.json").questions["team"]
    assert (part.max_miss, part.max_risk) == ({"label00": 0.15}, {"label01": 0.1})
    assert part.costs.missed == {"label00": 50}
    checked = project.pytest("-k", "test_policy", CAREFUL, "--dg-answers=offline")
    assert (checked.status, "accepted 'label01' answers were wrong" in checked.text) == (0, True)

    declare(TERMS.replace("0.15", "0.05"))
    stricter = project.pytest("-k", "test_policy", CAREFUL, "--dg-answers=offline")
    assert stricter.status == 1
    assert "was not fitted for the max_miss of 0.05 for 'label00'" in stricter.text


def test_the_command_takes_costs_and_says_what_cannot_be_certified(project, declare):
    assert project.pytest("-k", "scored", CAREFUL).status == 0
    command = "policy", "demo", CAREFUL
    refused = project.decisiongate(*command, "--max-miss=label00=0.01")
    assert (refused.status, "at least 299 rows labelled 'label00'" in refused.text) == (1, True)
    assert "need both --review-cost" in project.decisiongate(*command, "--review-cost=2").text
    twice = project.decisiongate(*command, "--max-risk=label01=0.1", "--max-risk=label01=0.2")
    assert (twice.status, "both 0.1 and 0.2" in twice.text) == (2, True)
    assert not (project.root / "policy.json").exists()
    costs = "--review-cost=2", "--mistake-cost=5", "--wrong-cost=label02=9", "--risk=0.1"
    assert project.decisiongate(*command, *costs).status == 0
    policy = Policy.load(project.root / "policy.json")
    assert (policy.risk_of("team"), policy.questions["team"].costs.wrong) == (0.1, {"label02": 9})


def test_a_mistake_in_the_terms_stops_a_run_before_it_asks(project, declare):
    declare("max_miss = { label0 = 0.1 }")
    project.write("app.py", "def careful(state, questions): open('asked', 'w').close()")
    result = project.pytest("-k", "scored", CAREFUL)
    assert "suite.toml, [questions.team]: max_miss names 'label0', which is not" in result.text
    assert (result.status != 0, (project.root / "asked").exists()) == (True, False)
