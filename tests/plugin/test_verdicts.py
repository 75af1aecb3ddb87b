"""The gate's verdicts on a simulated server of known quality, through real pytest runs."""

import shutil

import numpy as np
import pytest

from support.project import Project, replying
from support.server import Response, Server
from support.simulated import HARMFUL, HARMLESS, calibrated

GATE = ("evals", "-m", "gate", "--model=jev")
GOLD = np.arange(600) % 20
BEFORE = calibrated(GOLD, 20, np.random.default_rng(1))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project, server = Project(tmp_path_factory.mktemp("recorded") / "project"), Server()
    project.add_suite(600, 20)
    project.use(server)
    server.respond = replying(BEFORE)
    result = project.pytest(*GATE, "--snapshot-update")
    server.close()
    assert result.status == 0, result
    return project.root


@pytest.fixture
def project(project, recorded, server):
    shutil.copytree(
        recorded, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )
    project.use(server)
    return project


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_passes(project, server, name):
    server.respond = replying(HARMLESS[name](BEFORE, GOLD, np.random.default_rng(2)))
    result = project.pytest(*GATE)
    assert (result.status, result.outcomes) == (0, {"passed": 1}), result
    assert "no regression; an accuracy loss of up to 0.0" in result.text
    assert ("rounded probability vectors" in result.text) == (name == "rounded")


def test_one_passing_503_passes(project, server):
    faults = [Response(503, "")]
    server.respond = lambda request: (
        faults.pop() if request["state"] == "state 7" and faults else replying(BEFORE)(request)
    )
    result = project.pytest(*GATE)
    assert (result.status, server.take_count()) == (0, 601), result
    assert "unchanged from the baseline" in result.text


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("temperature 1/3", "ECE"),
        ("temperature 1.8", "ECE"),
        ("24 turned wrong", "24 decisions went from right to wrong"),
        ("hardest 30% refused", "left 180 of 600 decisions unanswered (30.0%)"),
    ],
)
def test_a_harmful_change_fails(project, server, name, reason):
    server.respond = replying(HARMFUL[name](BEFORE, GOLD, np.random.default_rng(2)))
    result = project.pytest(*GATE)
    assert (result.status, result.outcomes) == (1, {"failed": 1}), result
    assert reason in result.text.partition("= decisiongate =")[0]


def test_a_failure_explains_itself_and_its_command_accepts_what_was_reviewed(
    project, server, workers
):
    server.respond = replying(
        HARMFUL["24 turned wrong"](BEFORE, GOLD, np.random.default_rng(2)), "simulated-2"
    )
    failed = project.pytest(*GATE, *workers)
    accuracy = (BEFORE.argmax(axis=1) == GOLD).mean()
    assert f"accuracy {accuracy:.3f} -> {accuracy - 0.04:.3f} -0.040 [-0.0" in failed.text
    assert "the answering version changed from simulated-1 to simulated-2" in failed.text
    assert failed.output.count("\n    state ") >= 3
    assert "Traceback" not in failed.output

    server.take_count()
    accepted = project.pytest(*failed.suggested_command, TYPESAFE_API_KEY="")
    assert (accepted.status, server.take_count()) == (0, 0), accepted
    assert "accepting accuracy" in accepted.text
    assert project.pytest(*GATE).status == 0


def test_an_upgrade_is_gated_against_another_models_baseline(project, server):
    server.respond = replying(HARMFUL["temperature 1.8"](BEFORE, GOLD, None))
    upgrade = ("evals", "-m", "gate", "--model=jev:jev-2", "--dg-answers=reuse")
    assert "against jev's baseline, ECE" in project.pytest(*upgrade, "--dg-baseline=jev").text
    unknown = project.pytest(*upgrade, "--dg-baseline=jevv")
    assert (unknown.status, "Did you mean 'jev'?" in unknown.text) == (4, True)
    update = project.pytest(*upgrade, "--dg-baseline=jev", "--snapshot-update")
    assert (update.status, "cannot write a baseline" in update.text) == (4, True)


def test_a_limited_run_declares_its_sample_and_cannot_write_a_baseline(project, server):
    server.respond = replying(BEFORE)
    result = project.pytest("evals", "--model=jev", "--dg-limit=50")
    assert (result.status, server.take_count(), sum(result.outcomes.values())) == (0, 50, 51)
    assert "a sample of 50 of 600 items" in result.text
    assert project.pytest(*GATE, "--dg-limit=50", "--snapshot-update").status == 4


def test_a_changed_question_is_still_compared_and_named(project, server):
    server.respond = replying(BEFORE)
    path = project.root / "fixtures/demo/suite.toml"
    path.write_text(path.read_text() + 'instructions = "Which?"\n')
    project.decisiongate("freeze")
    result = project.pytest(*GATE)
    assert (result.status, "the wording of question 'team' changed" in result.text) == (0, True)
