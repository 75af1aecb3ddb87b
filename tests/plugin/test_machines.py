"""Workers with folders of their own, and the stores of a CI matrix."""

import os
import shutil
import signal
import sys
import threading
import time

import pytest

from support.faults import assert_told_once
from support.server import first_option

MODELS = ("--model=jev", "--model=jev:jev-1.13.0,name=pinned")
NOTES_ITS_PROCESS = """
import os
from pathlib import Path

def pytest_runtest_setup():
    Path("worker.pid").write_text(str(os.getpid()))
"""


@pytest.fixture
def two_suites(project, server):
    project.add_suite(size=30)
    project.add_suite(size=20, options=3, name="other")
    project.use(server)
    return project


def far_workers(project):
    """The options for two workers, each with a new copy of the project and no store."""
    folders = [project.root.parent / name for name in ("left", "right")]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(project.root, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    return ["-d", *(f"--tx=popen//chdir={folder}" for folder in folders)]


def findings(project, folder):
    """The scorecards, but for what depends on the clock or on the run."""
    passing = ("usage", "reused")
    cards = project.scorecards(folder)
    return [{name: each for name, each in card.items() if name not in passing} for card in cards]


@pytest.mark.full
def test_remote_workers_equal_a_serial_run_and_send_their_answers_home(two_suites, server):
    project = two_suites
    assert project.pytest("evals", *MODELS, "--snapshot-update", "--dg-report=serial").status == 0
    assert server.take_count() == 100
    shutil.rmtree(project.root / ".decisiongate")

    def remotely(*arguments):
        return project.pytest(*far_workers(project), *MODELS, *arguments, cold=True)

    result = remotely("--dg-report=remote")
    assert (result.status, server.take_count()) == (0, 100), result
    assert all((project.root.parent / n / ".decisiongate").exists() for n in ("left", "right"))
    assert findings(project, "remote") == findings(project, "serial")
    assert "pinned on other: unchanged from the baseline" in result.text
    assert "demo, comparison" in result.text

    assert project.pytest("evals", *MODELS, "--dg-answers=offline").status == 0
    assert (remotely("--dg-answers=reuse").status, server.take_count()) == (0, 0)
    assert "its own disk" in remotely("--snapshot-update").text
    project.write(".decisiongate/answers.sqlite", "<<<<<<< HEAD" * 100)
    assert_told_once(remotely(), "answers.sqlite is damaged", status=4)


@pytest.mark.full
@pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
@pytest.mark.parametrize("fault", ["Ctrl-C here", "Ctrl-C everywhere", "the worker is killed"])
def test_a_gates_answers_come_home_from_a_run_that_is_cut_off(project, server, fault):
    project.add_suite(size=120)
    project.use(server)
    project.write("conftest.py", NOTES_ITS_PROCESS)
    halfway, go_on = threading.Event(), threading.Event()

    def respond(request):
        if len(server.requests) > 60:
            halfway.set()
            go_on.wait(60)
        time.sleep(0.05)
        return first_option(request)

    server.respond = respond
    options = "-m", "gate", "--model=jev", "--dg-concurrency=8"
    with project.start_pytest(*far_workers(project), *options, new_group=True) as process:
        assert halfway.wait(60)
        time.sleep(1)
        if fault == "the worker is killed":
            os.kill(int(next(project.root.parent.glob("*/worker.pid")).read_text()), signal.SIGKILL)
            go_on.set()
        else:
            (os.kill if fault == "Ctrl-C here" else os.killpg)(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    go_on.set()
    assert ("crashed" if "killed" in fault else "again with --dg-answers=reuse") in output
    assert project.pytest("evals", *options, "--dg-answers=reuse", "--snapshot-update").status == 0
    assert 120 <= server.take_count() <= 124


def test_the_last_job_of_a_matrix_gates_offline_on_the_merged_stores(two_suites, server):
    project, server.respond = two_suites, first_option
    for suite in ("demo", "other"):
        project.pytest(
            "evals",
            "-m",
            f"{suite} and gate",
            "--model=jev",
            f"--dg-store=jobs/{suite}",
            "--snapshot-update",
        )
    assert server.take_count() == 50
    merged = project.decisiongate("merge", "jobs/demo", "jobs/other", "jobs/demo")
    assert "demo: 30 new answers jobs/other: 20 new answers jobs/demo: 0 new" in merged.text
    gated = project.pytest("evals", "-m", "gate", "--model=jev", "--dg-answers=offline", CI="true")
    assert (gated.outcomes, server.take_count()) == ({"passed": 2}, 0)
    assert "has no answers.sqlite" in project.decisiongate("merge", "jobs").text
