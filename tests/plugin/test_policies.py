"""From a run to a policy file, and back to a gate on it."""

import html
import json
import re

import numpy as np
import pytest

from pytest_decisiongate import Policy

from support.project import EVAL, replying
from support.simulated import calibrated, tempered

POLICY_TEST = "\ndef test_policy(scorecard, policy):\n    policy.check(scorecard)\n"
GATE = ("evals", "-m", "gate", "-k", "policy", "--model=jev")


@pytest.mark.full
def test_the_command_needs_stored_answers_and_its_policy_is_gated(project, server):
    gold = project.add_suite(400, 10)
    answers = calibrated(gold, 10, np.random.default_rng(0))
    project.write("evals/test_demo.py", EVAL.format(suite="demo") + POLICY_TEST)
    project.use(server)
    server.respond = replying(answers.round(2))
    spec = f"jev,base_url={server.url}"
    command = ("policy", "demo", "--model", spec, "--risk", "0.05", "-o", "policy.json")

    early = project.decisiongate(*command)
    assert (early.status, server.requests, "never asks a model" in early.text) == (2, [], True)
    first = project.pytest(*early.suggested_command, "--dg-report=report")
    assert "cannot read policy.json" in first.text
    assert project.decisiongate(*command).status == 0

    stored = json.loads((project.root / "policy.json").read_bytes())
    (reported,) = project.scorecards()[0]["thresholds"]
    assert (stored["versions"], stored["guarantee"]) == (["simulated-1"], 0.9)
    assert (reported["question"], reported["risk"], reported["guarantee"]) == ("team", 0.05, 0.9)
    assert stored["questions"]["team"]["threshold"] == reported["threshold"]
    assert 0.7 < reported["coverage"] < 1
    assert project.scorecards()[0]["usage"]["cost"] == pytest.approx(400 * 1000 * 0.042 / 1e6)
    assert project.pytest(*GATE).outcomes == {"passed": 1}

    server.respond = replying(tempered(answers, 2))
    result = project.pytest(*GATE)
    assert result.status == 1
    assert re.search(
        r"no longer holds .* when it was certified. That fall is beyond chance", result.text
    )
    server.respond = replying(answers, "simulated-2")
    assert "fitted for simulated-1, not for simulated-2" in project.pytest(*GATE).text

    others = (*GATE[:-1], "--model=jev,name=other", "--dg-answers=offline")
    assert project.pytest(*others).outcomes == {"skipped": 1}
    assert project.pytest(*others, CI="1").outcomes == {"failed": 1}

    before = (project.root / "policy.json").read_bytes()
    hopeless = project.decisiongate(*command, "--risk=0.001")
    assert (hopeless.status, "was not written" in hopeless.text) == (1, True)
    assert (project.root / "policy.json").read_bytes() == before


MODELS = """
import os
from pytest_decisiongate import Reply

def answer(state, questions, version, wrong):
    with open("calls", "a") as calls:
        calls.write(".")
    number, keys = int(state.split()[1]), list(questions["team"]["criteria"])
    top = keys[(number + (number < int(os.environ.get("WRONG", wrong)))) % len(keys)]
    chances = {key: 0.97 if key == top else 0.03 / (len(keys) - 1) for key in keys}
    return Reply({"team": chances}, version=version)

def old(state, questions):
    return answer(state, questions, "v1", 0)

def new(state, questions):
    return answer(state, questions, "v2", 1)
"""
OLD, NEW = (f"--model=python:models:{name},name={name}" for name in ("old", "new"))


@pytest.fixture
def fitted(project):
    project.add_suite(100)
    project.write("models.py", MODELS)
    project.write("evals/test_demo.py", EVAL.format(suite="demo") + POLICY_TEST)
    project.pytest("evals", "-k", "regression", OLD)
    assert project.decisiongate("policy", "demo", OLD).status == 0
    return project


@pytest.mark.full
def test_an_upgrade_is_told_whether_the_threshold_survives(fitted):
    upgrade = ("evals", "-k", "policy", NEW, "--dg-baseline=old")
    result = fitted.pytest(*upgrade, CI="1")
    assert result.outcomes == {"passed": 1}, result
    assert "policy.json was fitted for v1, and its threshold survives the upgrade" in result.text
    assert "1 of 100 accepted decisions were wrong (1.0%). The risk is at most 4.7%" in result.text
    assert "Before you deploy the new model, run `decisiongate policy`" in result.text

    result = fitted.pytest(*upgrade, WRONG="20")
    assert (result.status, "does not survive the upgrade" in result.text) == (1, True)
    result = fitted.pytest(*upgrade[:-1], CI="1")
    assert (result.status, "To judge an upgrade, add --dg-baseline=old" in result.text) == (1, True)


@pytest.mark.full
def test_a_policy_is_judged_on_another_suite_with_the_same_questions(fitted):
    for name, size, options in (("week", 200, 4), ("other", 20, 3)):
        fitted.add_suite(size, options, name)
        fitted.write(f"evals/test_{name}.py", EVAL.format(suite=name) + POLICY_TEST)
    result = fitted.pytest("evals", "-k", "policy", "-m", "week", OLD, CI="1")
    assert result.outcomes == {"passed": 1}, result
    assert "policy.json was fitted on demo, and on this suite it holds" in result.text

    result = fitted.pytest("evals", "-k", "policy", "-m", "week or other", OLD, WRONG="19")
    assert result.outcomes == {"failed": 2}
    assert "on this suite it is inconclusive" in result.text
    assert re.search(r"About 5\d0 labelled rows like these, in all, would settle it", result.text)
    assert "question 'team' has other instructions, options" in result.text


def test_a_missing_policy_is_noticed_before_the_model_is_asked(project):
    project.add_suite(60)
    project.write("models.py", MODELS)
    tests = """
        import pytest

        pytestmark = pytest.mark.suite("demo")

        def test_missing(scorecard, policy):
            "A docstring."
            policy.check(scorecard, path="polcy.json")

        def test_writes(scorecard, policy):
            scorecard.policy().save("own.json")
            policy.check(scorecard, "own.json")

        @pytest.fixture
        def saved(scorecard):
            scorecard.policy().save("policy.json")

        def test_fixture_writes(scorecard, policy, saved):
            policy.check(scorecard)
        """
    project.write("evals/test_demo.py", tests)
    result = project.pytest("evals", "-k", "missing", OLD)
    assert (result.status, (project.root / "calls").exists()) == (1, False)
    assert "cannot read polcy.json: there is no such file" in result.text
    assert project.pytest("evals", "-k", "writes", OLD).outcomes == {"passed": 2}


ANGRY = """
def decide(state, questions):
    number = int(state)
    chance = 0.9 if number < 2 else 0.3 if number < 20 else 0.01
    return {"mood": {"angry": chance, "calm": 1 - chance}}
"""


@pytest.mark.full
def test_a_model_that_is_blind_to_a_label_gets_a_policy_only_with_a_promise_for_it(project):
    rows = (f"{n},{'angry' if n < 20 else 'calm'}" for n in range(700))
    project.write("rows.csv", "\n".join(["n,mood", *rows]))
    definition = 'data = "../../rows.csv"\nstate = "n"\nquestions.mood = {}'
    project.write("fixtures/moods/suite.toml", definition)
    project.write("app.py", ANGRY)
    project.write("evals/test_moods.py", EVAL.format(suite="moods") + POLICY_TEST)
    project.decisiongate("freeze")
    model, told = "--model=python:app:decide", "blind to 'angry' (18 of 20 rows are accepted as"
    assert told in project.pytest("evals", "-k", "regression", model, "--dg-report=report").text
    for name in ("index.html", "summary.md"):
        text = html.unescape((project.root / "report" / name).read_text("utf-8"))
        assert told in text.replace("\\", "")
    assert project.decisiongate("verify", "report").status == 0

    refused = project.decisiongate("policy", "moods", model)
    assert (refused.status, told in refused.text) == (1, True)
    assert not (project.root / "policy.json").exists()
    remedy = refused.output.split()[-1]
    assert remedy == "--max-miss=angry=0.2"
    with pytest.raises(SystemExit, match="2"):
        project.decisiongate("policy", "moods", model, "--max-miss=angry")
    assert project.decisiongate("policy", "moods", model, remedy).status == 0
    policy = Policy.load(project.root / "policy.json")
    assert [bool(policy.decide("mood", {"angry": n, "calm": 1 - n})) for n in (0.3, 0.01)] == [0, 1]
    result = project.pytest("evals", "-k", "policy", model)
    assert result.outcomes == {"passed": 1}
    assert "0 of 20 rows labelled 'angry' were accepted as something else" in result.text


def test_several_questions_a_calibration_split_and_an_out_of_scope_option(project, workers):
    rows = [
        f"{n},{'none' if n % 10 == 9 else 'ab'[n % 2]},{n % 2},{n % 2 + 1},"
        + ("dev" if n < 100 else "test")
        for n in range(300)
    ]
    project.write("rows.csv", "\n".join(["n,team,urgent,level,part", *rows]))
    project.write(
        "fixtures/mixed/suite.toml",
        """
        data = "../../rows.csv"
        state = "n"
        split = "part"
        out_of_scope = "none"
        stress = ["oos_option"]
        questions.team = {}
        questions.urgent = { type = "noul", instructions = "Urgent?" }
        questions.level = { type = "score" }
        """,
    )
    project.write(
        "app.py",
        """
        def decide(state, questions):
            n = int(state)
            with open("calls", "a") as calls:
                calls.write("x")
            # It errs on calibration rows only, and is unsure out of scope.
            top = 0.25 if n < 100 and n % 4 == 0 else 0.6 if n % 10 == 9 else 0.75
            pair = (1 - top, top) if n % 2 else (top, 1 - top)
            team = dict(zip("ab", pair))
            if "none" in questions["team"]["criteria"]:
                rejects = n % 20 == 9 or n % 60 == 0
                team = {"a": 0, "b": 0, "none": 1} if rejects else team | {"none": 0}
            urgent, level = dict(zip((False, True), pair)), dict(enumerate(pair))
            return {"team": team, "urgent": urgent, "level": level}
        """,
    )
    project.write(
        "evals/test_mixed.py",
        """
        import pytest

        pytestmark = pytest.mark.suite("mixed")

        def test_item(item, model):
            item.check(model.answer(item))

        @pytest.mark.suite("mixed", condition="base")
        def test_base(scorecard):
            with pytest.raises(Exception, match="pass question="):
                scorecard.threshold()
            team = scorecard.threshold(question="team")
            assert (team.value, team.coverage, team.false_acceptance) == (0.75, 0.9, 0)
            assert 0.9 < scorecard.question("team").temperature < 1.4
            assert scorecard.scaled.threshold(question="team").decisions == 200
            assert scorecard.out_of_scope_auroc == 1

        @pytest.mark.suite("mixed", condition="oos_option")
        def test_option(scorecard):
            team = scorecard.question("team")
            assert (team.false_acceptance, team.false_rejection) == (0.5, 3 / 180)
            assert (team.at(0).false_acceptance, team.at(0).in_scope_coverage) == (0.5, 177 / 180)
            assert team.threshold().accepted == 177
        """,
    )
    project.decisiongate("freeze")
    result = project.pytest("evals", "--model=python:app:decide", *workers)
    assert result.outcomes == {"passed": 389, "xfailed": 13}, result
    assert (project.root / "calls").stat().st_size == 200 + 200 + 100
    assert max(map(len, result.output.partition("= decisiongate =")[2].splitlines())) <= 80

    command = ("policy", "mixed", "--model=python:app:decide", "--condition=oos_option")
    assert project.decisiongate(*command).status == 0
    policy = Policy.load(project.root / "policy.json")
    answers = [
        ("team", {"a": 0, "b": 0, "none": 1}),
        ("team", {"a": 0.75, "b": 0.25, "none": 0}),
        ("urgent", 0.25),
        ("urgent", {False: 0.45, True: 0.55}),
        ("level", {"0": 0.1, "1": 0.9}),
        ("level", {"1": 0.9, "2": 0.1}),
    ]
    rulings = [policy.decide(*each) for each in answers]
    assert [each.label for each in rulings] == ["none", "a", "false", "true", "2", "1"]
    assert [each.accepted for each in rulings] == [False, True, True, False, True, True]

    stored = json.loads((project.root / "policy.json").read_bytes())
    del stored["questions"]["level"]
    project.write("policy.json", json.dumps(stored))
    project.write("evals/test_mixed.py", EVAL.format(suite="mixed") + POLICY_TEST)
    result = project.pytest("evals", "-k", "policy", command[2], "--dg-answers=offline")
    assert "the policy was not fitted for a question 'level'" in result.text
