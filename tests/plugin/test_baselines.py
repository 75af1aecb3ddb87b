import pytest

MODELS = """
import os

def good(state, questions):
    right = f"label{int(state.split()[1]) % 2:02d}"
    top = float(os.environ.get("TOP", 0.9))
    keys = questions["team"]["criteria"]
    return {"team": {key: top if key == right else 1 - top for key in keys}}

other = good
"""
GOOD, OTHER = "--model=python:models:good,name=good", "--model=python:models:other,name=other"


@pytest.fixture(autouse=True)
def _two_option_suite(project):
    project.add_suite(40, 2)
    project.write("models.py", MODELS)


def test_with_no_baseline_the_gate_skips_with_the_command_but_fails_in_ci(project):
    result = project.pytest("evals", GOOD)
    assert (result.status, result.outcomes) == (0, {"passed": 40, "skipped": 1})
    assert project.pytest("evals", GOOD, CI="true").outcomes == {"passed": 40, "failed": 1}
    assert project.pytest(*result.suggested_command).status == 0
    assert project.pytest("evals", GOOD, CI="true").outcomes == {"passed": 41}


def test_a_run_in_which_everything_skipped_is_not_green(project, workers):
    result = project.pytest("evals", "-m", "gate", GOOD, *workers)
    assert (result.status, "Every test skipped" in result.text) == (1, True)


def test_an_update_records_an_improvement_and_new_only_does_not(project):
    project.pytest("evals", GOOD, "--snapshot-update-new-only")
    (first,) = project.baselines().values()
    assert project.pytest("evals", GOOD, "--snapshot-update-new-only", TOP="0.99").status == 0
    assert project.baselines() == {"demo-base-good.json": first}
    project.pytest("evals", GOOD, "--snapshot-update", TOP="0.99")
    assert project.baselines()["demo-base-good.json"].count(b" 1, 0.99, ") == 40


def test_an_update_never_deletes_or_spoils_a_baseline_that_it_did_not_earn(project, workers):
    project.add_suite(10, 2, name="second")
    project.write("tests/test_own.py", "def test_own(snapshot):\n    assert snapshot == 1")
    project.write("snapshots/test_demo/README.md", "ours")
    project.pytest(GOOD, OTHER, "--snapshot-update", *workers)
    before = project.baselines()
    assert len(before) == 5

    # One suite is gone, one model is not chosen, and the other answers nothing that is valid.
    (project.root / "evals/test_second.py").unlink()
    assert project.pytest(GOOD, *workers).status == 0
    assert project.pytest(GOOD, "--snapshot-update", *workers, TOP="7").status == 1
    assert (
        project.pytest("--model=python:missing:f,name=good", "--snapshot-update", *workers).status
        == 1
    )
    assert project.baselines() == before


def test_a_damaged_baseline_fails_until_it_is_recorded_again_and_a_newer_one_is_kept(project):
    path = project.write("snapshots/test_demo/demo-base-good.json", "{")
    assert "is damaged" in project.pytest("evals", GOOD).text
    assert project.pytest("evals", GOOD, "--snapshot-update").status == 0
    path.write_text('{"format": 99}')
    assert project.pytest("evals", GOOD, "--snapshot-update").status == 4
    assert path.read_text() == '{"format": 99}'


def test_six_items_that_all_turn_wrong_do_not_pass(project):
    project.add_suite(6, 2)
    project.pytest("evals", GOOD, "--snapshot-update")
    result = project.pytest("evals", GOOD, TOP="0.1")
    assert (result.status, result.outcomes) == (1, {"xfailed": 6, "failed": 1})
    assert "inconclusive" in result.text
    assert "About 30 items would do" in result.text


def test_a_missing_baseline_does_not_skip_the_rest_of_its_test(project):
    gate = (project.root / "evals/test_demo.py").read_text()
    project.write("evals/test_demo.py", f"{gate}    assert scorecard.accuracy < 0.5\n")
    assert project.pytest("evals", "-m", "gate", GOOD).outcomes == {"failed": 1}


def test_accepting_a_samples_failure_records_no_older_answer(project):
    project.pytest("evals", GOOD, "--snapshot-update")
    failed = project.pytest("evals", GOOD, "--dg-limit=20", TOP="0.1")
    assert project.pytest(*failed.suggested_command, TOP="0.1").status == 0
    assert b'"accuracy": 0.0' in project.baselines()["demo-base-good.json"]
