"""A gate that did not judge, or judged too little, must not look like one that passed."""

import json
import os
import stat

import pytest

from pytest_decisiongate import Policy, PolicyMismatch

from support.project import EVAL

MODELS = """
import os

def good(state, questions):
    with open("calls.txt", "a") as calls:
        calls.write(".")
    number = int(state.split()[1])
    broken = number < int(os.environ.get("BROKEN", 0))
    keys = list(questions["team"]["criteria"])
    top = keys[(number + broken) % len(keys)]
    return {"team": {key: 0.97 if key == top else 0.03 / (len(keys) - 1) for key in keys}}

def blind(state, questions):
    def even(keys):
        return {str(key): 1 / len(keys) for key in keys}

    def keys(wire):
        criteria = ["false", "true"] if wire["type"] == "noul" else wire["criteria"]
        return range(len(criteria)) if wire["type"] == "score" else criteria

    return {name: even(keys(wire)) for name, wire in questions.items()}
"""
GOOD = "--model=python:models:good,name=good"
GATE = ("evals", "-m", "gate", GOOD)
AT_MOST_TWO_OPTIONS = """
import pytest
from pytest_decisiongate import Unsupported

@pytest.fixture(scope="session")
def backend():
    import models

    class Small:
        name = "small"

        def check(self, name, question):
            if len(question.keys) > 2:
                raise Unsupported("it takes at most 2 options")

        def answer(self, requests):
            return [models.good(each.state, each.wire_questions()) for each in requests]

    return Small()
"""


@pytest.fixture(autouse=True)
def _suite(project):
    project.add_suite(60, 2)
    project.write("models.py", MODELS)


def calls(project):
    path = project.root / "calls.txt"
    count = len(path.read_text()) if path.exists() else 0
    path.unlink(missing_ok=True)
    return count


def test_the_gate_enforces_required_rows_and_names_them(project, workers):
    rows = "".join(f"i{n:03d},state {n},label{n % 2:02d},{n < 4}\n" for n in range(400))
    project.write("demo.csv", f"id,text,team,must\n{rows}")
    definition = project.root / "fixtures/demo/suite.toml"
    definition.write_text('required = "must"\n' + definition.read_text())
    project.decisiongate("freeze", "demo")
    # The baseline has the same misses, so only their being required can fail the gate.
    project.pytest(*GATE, "--snapshot-update", BROKEN="4")

    for sample in ((), ("--dg-limit=40",)):
        result = project.pytest(*GATE, *sample, *workers, "--dg-report=out", BROKEN="4")
        assert result.outcomes == {"failed": 1}, result
        assert "good on demo: missed 4 of 4 required rows" in result.text
        assert "row i003, team: expected label01, got label00" in result.text
        for name in ("summary.md", "index.html"):
            assert (
                "missed 4 of 4 required rows (i000, " in (project.root / "out" / name).read_text()
            )
    assert project.pytest(*GATE, *workers).outcomes == {"passed": 1}

    compares = "def test_two(comparison):\n    assert comparison.pair('good', 'b').not_worse(0.3)\n"
    project.write("evals/test_demo.py", EVAL.format(suite="demo") + compares)
    result = project.pytest(*GATE, "-k", "two", "--model=python:models:good,name=b", BROKEN="4")
    assert (result.outcomes, "b on demo: missed 4 of 4" in result.text) == ({"failed": 1}, True)


def test_a_suite_that_the_export_lacks_fails_in_ci_and_is_explained_elsewhere(project, workers):
    project.pytest(*GATE, "--snapshot-update")
    project.decisiongate("export", GOOD)
    project.add_suite(60, 2, name="renamed")
    gate = ("evals", "-m", "gate", "--model=recorded:answers.jsonl,name=good", *workers)

    result = project.pytest(*gate)
    assert (result.status, result.outcomes) == (0, {"passed": 1, "skipped": 1})
    assert "good on renamed: the gate skipped: no line of answers.jsonl has" in result.text
    result = project.pytest(*gate, CI="true")
    assert (result.status, result.outcomes) == (1, {"passed": 1, "error": 1})
    assert "This gate could not judge: good: no line of answers.jsonl has" in result.text


def test_a_model_may_skip_in_ci_only_a_suite_that_it_never_took(project):
    project.write("conftest.py", AT_MOST_TWO_OPTIONS)
    project.add_suite(60, 2, name="grows")
    project.add_suite(60, 3, name="never")
    gate = ("evals", "-m", "gate")
    project.pytest(*gate, "--snapshot-update")
    result = project.pytest(*gate, CI="true")
    assert (result.status, result.outcomes) == (0, {"passed": 2, "skipped": 1})

    project.add_suite(60, 3, name="grows")
    result = project.pytest(*gate, CI="true")
    assert (result.status, result.outcomes) == (1, {"passed": 1, "skipped": 1, "error": 1})
    assert "could not judge: small: it takes at most 2 options" in result.text


def test_a_gate_that_its_own_code_skips_fails_in_ci(project):
    skips = """
@pytest.mark.skipif(True, reason="no key")
def test_marked(scorecard):
    pass

def test_in_the_body(scorecard):
    pytest.skip("not today")

@pytest.mark.xfail
def test_known_to_fail(scorecard):
    assert scorecard.accuracy < 0.5
"""
    project.write("evals/test_demo.py", EVAL.format(suite="demo") + skips)
    project.pytest(*GATE, "--snapshot-update")
    result = project.pytest(*GATE, CI="true")
    assert result.outcomes == {"passed": 1, "failed": 1, "error": 1, "xfailed": 1}
    assert "good on demo: the gate failed, as it could not judge: no key" in result.text


def test_a_baseline_is_found_and_updated_wherever_it_lies(project):
    project.pytest(*GATE, "--snapshot-update")
    (project.root / "evals/test_demo.py").rename(project.root / "evals/test_routing.py")
    result = project.pytest(*GATE, BROKEN="60")
    assert "accuracy 1.000 -> 0.000" in result.text
    assert project.pytest(*result.suggested_command).status == 0
    (path,) = project.root.glob("snapshots/*/*")
    assert (path.parent.name, '"accuracy": 0.0' in path.read_text()) == ("test_demo", True)

    project.write(f"snapshots/old/{path.name}", path.read_text().replace("0.97", "0.9"))
    result = project.pytest(*GATE)
    assert (result.status, "are different baselines of the same thing" in result.text) == (1, True)


def test_two_modules_whose_backends_share_a_name_never_share_a_baseline(project):
    project.write("conftest.py", AT_MOST_TWO_OPTIONS)
    project.write("evals/test_other.py", EVAL.format(suite="demo"))
    project.pytest("evals/test_demo.py", "-m", "gate", "--snapshot-update")
    path = project.root / "snapshots/test_demo/demo-base-small.json"
    before = path.read_bytes()
    assert project.pytest("evals/test_other.py", "-m", "gate", CI="true").outcomes == {"failed": 1}
    project.pytest("evals/test_other.py", "-m", "gate", "--snapshot-update", BROKEN="30")
    assert (path.read_bytes(), len(list(project.root.glob("snapshots/*/*")))) == (before, 2)


def test_an_eval_file_that_skips_as_a_whole_fails_in_ci_if_it_is_selected(project, workers):
    project.pytest(*GATE, "--snapshot-update")
    project.add_suite(10, 2, name="other")
    skipping = 'import pytest\npytest.importorskip("our_missing_package")\n'
    project.write("evals/test_other.py", skipping + EVAL.format(suite="other"))
    result = project.pytest(*GATE, *workers, CI="true")
    assert (result.status, "the whole file skipped" in result.text) == (1, True)
    assert project.pytest("evals", "-m", "demo and gate", GOOD, CI="true").status == 0


def test_a_version_that_looks_like_a_secret_is_hidden_and_still_told_apart(project):
    versioned = """
from pytest_decisiongate import Reply

def versioned(state, questions):
    return Reply(good(state, questions), version=os.environ["MODEL_KEY"])
"""
    project.write("models.py", MODELS + versioned)
    model = "--model=python:models:versioned"
    project.pytest("evals", "-m", "gate", model, MODEL_KEY="router-2026-03")
    assert project.decisiongate("policy", "demo", model).status == 0
    path = project.root / "policy.json"
    assert "router-2026-03" not in path.read_text()
    Policy.load(path, version="router-2026-03")
    with pytest.raises(PolicyMismatch):
        Policy.load(path, version="router-2026-09")


@pytest.mark.parametrize("variable", ["JENKINS_URL", "TF_BUILD"])
def test_ci_is_known_without_its_usual_variable(project, variable):
    assert project.pytest(*GATE, **{variable: "True"}).outcomes == {"failed": 1}


def test_an_unchanged_sample_says_what_it_could_have_missed(project):
    project.pytest(*GATE, "--snapshot-update")
    result = project.pytest(*GATE, "--dg-limit=5", "--dg-report=sample")
    assert result.outcomes == {"failed": 1}
    assert "a sample of 5 of 60 items cannot rule out an accuracy loss of 0.366" in result.text
    assert "Raise --dg-limit to about 30, or leave it out" in result.text
    result = project.decisiongate("compare", "sample", "sample")
    assert (result.status, "inconclusive" in result.text) == (1, True)

    result = project.pytest(*GATE, "--dg-limit=40")
    assert result.outcomes == {"passed": 1}
    assert "in a sample of 40 of 60 items; an accuracy loss of up to 0.075" in result.text


def test_an_assert_that_passed_on_a_sample_is_not_reported_as_green(project):
    asserts = "def test_own(scorecard):\n    assert scorecard.accuracy > 0.9\n"
    project.write("evals/test_demo.py", EVAL.format(suite="demo") + asserts)
    result = project.pytest(*GATE, "-k", "own", "--dg-limit=5", "--dg-report=out")
    assert result.outcomes == {"passed": 1}
    headline = (project.root / "out/summary.md").read_text().splitlines()[0]
    assert ("on a sample" in headline, "✅" in headline) == (True, False)


def test_an_adapter_that_nothing_proves_fails_in_ci(project, workers):
    project.decisiongate("init", "--adapter")
    command = ("evals", "-m", "adapter", "--model=python:models:blind", *workers)
    result = project.pytest(*command)
    assert (result.status, "NOT PROVEN" in result.text) == (0, True), result
    result = project.pytest(*command, CI="true")
    assert (result.status, "NOT PROVEN" in result.text) == (1, True)


def test_a_fault_while_the_results_are_gathered_fails_the_run(project, workers):
    breaks = "from pytest_decisiongate.run.session import Run\nRun.finish = lambda *_: 1 / 0\n"
    project.write("conftest.py", breaks)
    result = project.pytest("evals", "-k", "test_item", GOOD, *workers)
    assert (result.status, "the run stopped: ZeroDivisionError" in result.text) == (1, True)


def test_no_result_is_true_by_default(project):
    bare = {
        "scorecard": "scorecard",
        "at": "scorecard.at(0.5)",
        "label": "scorecard.label('label00')",
        "comparison": "comparison",
        "pair": "comparison.pair('good', 'other')",
        "cascade": "comparison.cascade('good', 'other')",
    }
    tests = "".join(
        f"def test_{name}({code.partition('.')[0]}):\n    assert {code}\n"
        for name, code in bare.items()
    )
    tests += "def test_none(scorecard):\n    assert scorecard.threshold(risk=0.001)\n"
    tests += "def test_some(scorecard):\n    assert scorecard.threshold(risk=0.1)\n"
    marker = 'import pytest\npytestmark = pytest.mark.suite("demo")\n'
    project.write("evals/test_demo.py", marker + tests)
    result = project.pytest("evals", GOOD, "--model=python:models:good,name=other")
    assert result.outcomes == {"failed": 11, "passed": 2}
    assert "is neither true nor false. Test one of its figures, as in: assert pair." in result.text
    assert "assert <Threshold: no threshold can guarantee" in result.text


def test_baselines_and_policies_are_checked_before_anything_is_asked(project, workers):
    check = '\ndef test_policy(scorecard, policy):\n    policy.check(scorecard, f"p/{NAME}.json")\n'
    project.write("evals/test_demo.py", EVAL.format(suite="demo") + 'NAME = "good"' + check)
    project.pytest(*GATE, "--snapshot-update")
    assert project.decisiongate("policy", "demo", GOOD, "-o", "p/good.json").status == 0
    project.write("p/unrelated.json", "{")
    project.write("policy.json", '{"Version": "2012-10-17", "Statement": []}')
    calls(project)

    for name in ("snapshots/test_demo/demo-base-good.json", "p/good.json"):
        sound = (project.root / name).read_text()
        project.write(name, f"<<<<<<< HEAD\n{sound}=======\n{sound}>>>>>>> main\n")
        result = project.pytest("evals", GOOD, *workers)
        assert (result.status, calls(project)) == (4, 0)
        assert f"{name} is damaged: it has merge-conflict markers" in result.text
        project.write(name, sound)
    result = project.pytest("evals", GOOD, "--dg-baseline=god", *workers)
    assert (result.status, calls(project), "Did you mean 'good'?" in result.text) == (4, 0, True)
    assert project.pytest(*GATE, *workers).outcomes == {"passed": 2}


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_a_baseline_follows_the_umask(project):
    project.write("conftest.py", "import os\nos.umask(0o027)")
    project.pytest(*GATE, "--snapshot-update")
    (path,) = project.root.glob("snapshots/*/*")
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_without_takes_numbers_refuses_strangers_and_keeps_a_baseline_for_each_list(project):
    rows = "".join(f"{n},state {n},label{n % 2:02d}\n" for n in range(60))
    project.write("demo.csv", f"id,text,team\n{rows}")
    project.decisiongate("freeze", "demo")
    project.write(
        "evals/test_demo.py",
        """
        import numpy as np
        import pytest

        pytestmark = pytest.mark.suite("demo")

        def test_parts(scorecard, baseline):
            assert scorecard.without(np.array([0, 1, 2])).accuracy == 1
            baseline.check(scorecard.without([1, 2, 3]))
            baseline.check(scorecard.without(range(30)))

        def test_unknown(scorecard):
            scorecard.without(["1", "i002"])
        """,
    )
    result = project.pytest(*GATE, "--snapshot-update", BROKEN="3")
    assert result.outcomes == {"passed": 1, "failed": 1}
    assert "1 of 2 ids that are not in suite 'demo', such as 'i002'" in result.text
    sizes = {len(json.loads(each)["decisions"]): name for name, each in project.baselines().items()}
    assert sizes.keys() == {57, 30}

    # The first release gave this one name to every list.
    folder = project.root / "snapshots/test_demo"
    (folder / sizes[57]).rename(folder / "demo-base-good+items-left-out-16b45c.json")
    result = project.pytest(*GATE, "-k", "parts", BROKEN="3", CI="true")
    assert result.outcomes == {"passed": 1}, result


def test_each_question_has_its_share_of_a_requests_cost(project):
    rows = "".join(f"{n},state {n},{'ab'[n % 2]},{'xy'[n % 2]}\n" for n in range(10))
    project.write("two.csv", f"id,text,first,second\n{rows}")
    project.decisiongate("init", "two.csv", "--state=text", "--label=first", "--label=second")
    project.write(
        "evals/test_two.py",
        """
        import pytest

        pytestmark = pytest.mark.suite("two")

        def test_cost(scorecard):
            first = scorecard.question("first")
            assert (scorecard.cost, first.cost) == pytest.approx((0.2, 0.1))
            assert (scorecard.input_tokens, first.input_tokens) == (300, 150)
            assert first.cost_per_thousand == pytest.approx(10)
            assert first.latency_p50 == 2
        """,
    )
    priced = """
from pytest_decisiongate import Reply

def priced(state, questions):
    return Reply(blind(state, questions), cost=0.02, input_tokens=30, seconds=2)
"""
    project.write("models.py", MODELS + priced)
    result = project.pytest("evals", "-m", "two", "--model=python:models:priced")
    assert result.outcomes == {"passed": 1}, result
