"""Writing evals: outcomes, selection, a team's own gates and its own models."""

import json

import pytest

from support.project import EVAL

ALWAYS_FIRST = """
def decide(state, questions):
    if state == "state 3":
        raise ValueError("cannot read this one")
    return {"team": dict(zip(questions["team"]["criteria"], (0.7, 0.2, 0.06, 0.04)))}
"""
MINE = "--model=python:app:decide,name=mine"


def test_a_miss_is_an_xfail_until_runxfail_shows_it(project):
    project.add_suite(4)
    project.write("app.py", ALWAYS_FIRST)
    result = project.pytest("evals", "-m", "not gate", MINE)
    assert (result.status, result.outcomes) == (0, {"passed": 1, "xfailed": 3})
    result = project.pytest("evals", "-m", "not gate", MINE, "--runxfail")
    assert result.outcomes == {"passed": 1, "failed": 3}
    assert (
        "label00 at 0.70, expected label02 0.700 label00 0.200 label01 "
        "0.060 label02 (gold) state: state 2" in result.text
    )
    assert "unanswered, raised ValueError: cannot read this one" in result.text
    assert 'app.py", line 4, in decide' in result.text


def test_every_question_type_on_json_states_with_required_items_and_segments(project):
    rows = [
        {
            "id": "a/b::c 😀",
            "s": {"n": 1},
            "team": "x",
            "urgent": True,
            "mood": "cross",
            "via": "chat",
        },
        {
            "id": "b",
            "s": {"n": 2},
            "team": "y",
            "urgent": False,
            "mood": "calm",
            "via": "mail",
            "must": 1,
        },
        {"id": "c", "s": {"n": 3}, "team": "other", "urgent": True, "via": "chat"},
    ]
    project.write("rows.jsonl", "\n".join(map(json.dumps, rows)))
    project.write(
        "fixtures/mixed/suite.toml",
        """
        data = "../../rows.jsonl"
        state = "s"
        id = "id"
        required = "must"
        segments = ["via"]
        out_of_scope = "other"
        questions.team = {}
        questions.urgent = { type = "noul", instructions = "Urgent?" }
        questions.mood = { type = "score", options = ["calm", "cross"] }
        """,
    )
    project.write(
        "app.py",
        """
        import numpy

        def decide(state, questions):
            assert state.pop("n")
            team = dict(zip("xy", numpy.array([0.8, 0.2], dtype="float32")))
            return {"team": team, "urgent": {False: 0.1, True: 0.9}, "mood": {0: 0.4, 1: 0.6}}
        """,
    )
    project.write(
        "evals/test_mixed.py",
        EVAL.format(suite="mixed")
        + """
def test_own_gate(scorecard, baseline):
    assert (scorecard.decisions, scorecard.out_of_scope) == (7, 1)
    assert scorecard.question("urgent").accuracy == 2 / 3
    assert scorecard.segment("via", "Chat").accuracy == 1
    baseline.check(scorecard.segment("via", "chat"))
""",
    )
    project.decisiongate("freeze")
    result = project.pytest("evals", MINE, "--dg-report=report", "--snapshot-update", "-v")
    assert result.outcomes == {"passed": 2, "failed": 3}, result
    assert "test_item[mine-b] FAILED" in result.text
    assert "mine on mixed: missed 1 of 1 required row" in result.text
    assert "test_item[mine-a-b-c-" in result.text
    assert "question urgent" in result.text
    assert len(project.baselines()) == 2

    (card,) = project.scorecards()
    assert (card["suite"], card["condition"], card["model"], card["decisions"]) == (
        "mixed",
        "base",
        "mine",
        7,
    )
    assert card["questions"]["mood"]["measures"]["accuracy"]["value"] == 0.5
    lines = {(line["id"], line["question"]): line for line in project.decisions()}
    mood = lines["b", "mood"]
    assert (mood["gold"], mood["predicted"], mood["confidence"]) == ("calm", "cross", 0.6)
    assert (mood["options"], lines["c", "team"]["gold"], len(lines)) == (["calm", "cross"], None, 8)


def test_a_teams_own_gate_needs_evidence_too_on_the_whole_and_on_a_part(project):
    project.add_suite(40, extra='segments = ["id"]')
    project.write("app.py", ALWAYS_FIRST)
    project.write(
        "evals/test_demo.py",
        """
        import pytest
        pytestmark = pytest.mark.suite("demo")

        def test_whole(scorecard):
            assert scorecard.ece < 1

        def test_part(scorecard):
            assert scorecard.segment("id", "i003").accuracy >= 0
        """,
    )
    result = project.pytest("evals", MINE)
    assert result.outcomes == {"passed": 1, "failed": 1}
    assert "left 1 of 1 decisions with id=i003 unanswered" in result.text
    project.write("pyproject.toml", "[tool.decisiongate]\nmax_unanswered = 0.01")
    assert project.pytest("evals", MINE).outcomes == {"failed": 2}


def test_models_can_be_named_in_the_settings_and_run_from_any_folder(project):
    project.add_suite(2, 2)
    project.write("app.py", "def decide(s, q): return {'team': {'label00': 1, 'label01': 0}}")
    project.write(
        "pyproject.toml",
        """
        [tool.decisiongate]
        default_models = ["mine"]
        models.mine = { backend = "python", model = "app:decide" }
        """,
    )
    result = project.pytest("-v", "--snapshot-update", cwd="evals")
    assert "test_item[mine-i000] PASSED" in result.text
    assert list(project.baselines()) == ["demo-base-mine.json"]


def test_a_backend_that_breaks_stops_with_its_traceback_and_without_secrets(project):
    project.add_suite(4)
    project.write("app.py", "import os\nraise RuntimeError(os.environ['MY_API_KEY'])")
    result = project.pytest("evals", MINE, MY_API_KEY="very-secret-value")
    assert result.status == 1
    assert "mine stopped: the backend raised RuntimeError: [redacted]" in result.text
    assert 'app.py", line 2' in result.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "1 item added.\nIf that is intended, run: decisiongate freeze demo"),
        (("--model=jevv",), "Did you mean 'jev'?"),
    ],
    ids=["stale rows", "unknown model"],
)
def test_a_mistake_stops_the_run_with_one_message(project, workers, arguments, message):
    project.add_suite(4)
    project.write("demo.csv", (project.root / "demo.csv").read_text() + "new,more,label00\n")
    result = project.pytest("evals", *arguments, *workers)
    assert (result.status, result.output.count(message)) == (4, 1), result
    assert "Traceback" not in result.output


def test_selecting_one_suite_reads_no_other(project):
    project.add_suite(4)
    project.add_suite(4, name="broken")
    project.write("fixtures/broken/manifest.json", "{")
    assert "5/7 tests collected" in project.pytest("evals", "--co", "-m", "demo").text
    assert (
        "1/4 tests collected" in project.pytest("evals", "--co", "-m", "gate and not broken").text
    )
    assert "manifest.json is damaged" in project.pytest("evals", "-m", "broken").text


def test_a_marker_that_a_hook_adds_can_select_evals(project):
    project.add_suite(4)
    project.write("pyproject.toml", '[tool.pytest.ini_options]\nmarkers = ["slow"]')
    project.write(
        "conftest.py",
        "def pytest_collection_modifyitems(items):\n    for each in items: each.add_marker('slow')",
    )
    assert "5 tests collected" in project.pytest("evals", "--co", "-m", "slow").text


def test_evals_that_could_only_seem_to_run_are_refused(project):
    project.add_suite(4)
    project.write("app.py", ALWAYS_FIRST)
    header = 'import pytest\npytestmark = [pytest.mark.suite("demo")]\n'
    edit = "def test_edit(item, model):\n    item.state = 'other'\n"
    project.write("evals/test_edit.py", header + edit)
    assert project.pytest("evals/test_edit.py", MINE).outcomes == {"failed": 4}
    project.write("evals/test_two.py", f"{header}pytestmark *= 2\n{edit}")
    assert "two suite markers" in project.pytest("evals/test_two.py").text
