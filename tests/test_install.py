"""The product as a user gets it: installed into a new environment, and run in an empty folder."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml

from pytest_decisiongate import score

from support.project import CHECKOUT
from support.simulated import calibrated

pytestmark = [pytest.mark.full, pytest.mark.skipif(sys.platform == "win32", reason="runs bash")]

TWO_COMMANDS = """
decisiongate init tickets.csv --state text --label team
pytest evals --model=jev --snapshot-update
"""


@pytest.fixture
def shell(project, server, tmp_path):
    """Runs a script in the project, with a new environment first on the path."""
    (project.root / "pyproject.toml").unlink()
    shutil.copy(CHECKOUT / "fixtures/tickets/tickets.csv", project.root)
    project.use(server)

    def shell(script, environment="first", **env):
        if not (tmp_path / environment).exists():
            subprocess.run([sys.executable, "-m", "venv", tmp_path / environment], check=True)
        path = f"{tmp_path / environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
        jev = {name: value for name, value in project.env.items() if name.startswith("TYPESAFE")}
        variables = os.environ | jev | {"PATH": path, "PYTEST_ADDOPTS": ""} | env
        result = subprocess.run(
            ["bash", "-ec", script], cwd=project.root, env=variables, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return shell


@pytest.fixture
def source(tmp_path):
    """A checkout of the plugin, which a test may remove."""
    source = tmp_path / "source"
    shutil.copytree(CHECKOUT / "pytest_decisiongate", source / "pytest_decisiongate")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    return source


@pytest.fixture
def github_job(shell, project, server, tmp_path):
    """Runs the documented job's commands in a new environment, on a project with a baseline."""

    def run():
        shutil.rmtree(project.root / ".decisiongate")
        (job,) = yaml.safe_load(recipe("yaml")[0])["jobs"].values()
        script = "\n".join(step["run"] for step in job["steps"] if "run" in step)
        summary = tmp_path / "step-summary.md"
        runner = {"environment": "runner", "CI": "true", "GITHUB_STEP_SUMMARY": str(summary)}
        runner |= job["env"] | {"GITHUB_OUTPUT": str(tmp_path / "output")}
        assert "unchanged from the baseline" in shell(script, **runner)
        assert summary.read_text("utf-8").startswith("## ✅ decisiongate")
        assert (server.take_count(), len(project.scorecards("reports"))) == (1090, 1)

    return run


def recipe(language):
    section = (CHECKOUT / "docs/gates.md").read_text("utf-8").partition("## GitHub Actions")[2]
    return re.findall(f"```{language}\n(.*?)```", section, re.DOTALL)


def test_from_a_path_and_then_in_the_documented_github_job(shell, server, source, github_job):
    shell(f"pip install -q {source}")
    assert not re.search("torch|xdist|pyarrow|pandas", shell("pip freeze"))
    assert "recorded snapshots/test_tickets/" in shell(TWO_COMMANDS)
    assert server.take_count() == 1090
    assert "by cross-validation" in shell("pytest evals -v --dg-limit=50", CI="")

    shell(recipe("sh")[-1], CHECKOUT=str(source))
    source.rename(source.with_name("out of the runner's reach"))
    github_job()


def test_an_editable_install_of_a_later_release_replaces_the_pin(shell, project, source):
    project.write("vendor/pytest_decisiongate-0.0.1-py3-none-any.whl", "")
    shell(f"pip install -q --no-deps -e {source}")
    shell(recipe("sh")[-1], CHECKOUT=str(source))
    shutil.rmtree(source)
    install = "pip install -q --no-deps -r requirements-evals.txt && pip list"
    assert "decisiongate" in shell(install, environment="runner")


def test_a_service_needs_no_dependency_and_can_run_its_own_pytest(shell, project, source):
    gold = np.arange(900) % 3
    card = score(gold, calibrated(gold, 3, np.random.default_rng(0)))
    costs = {"review": 2, "mistake": 5, "missed": {2: 50}}
    card.policy(costs=costs, max_miss={2: 0.1}).save(project.root / "policy.json")
    project.write(
        "test_service.py",
        """
        from pytest_decisiongate import Policy

        def test_routing():
            policy = Policy.load("policy.json")
            assert policy.decide("label", [1.0, 0.0, 0.0]).accepted
            assert policy.decide("label", [0.4, 0.3, 0.3]).shortlist[0] == 0
            assert "a decision costs" in str(policy)
        """,
    )
    assert shell(f"pip install -q --no-deps {source} && pip freeze").count("\n") == 1
    shell("python -c 'import test_service; test_service.test_routing()'")
    assert "1 passed" in shell("pip install -q pytest && pytest -W error")
    # The service may share its repository with the evals, and run only its own tests.
    project.add_suite()
    assert "1 passed" in shell("pytest -W error test_service.py")


def test_from_a_git_url_and_then_in_the_documented_github_job(
    shell, project, server, source, github_job
):
    commit = "git -c user.name=t -c user.email=t@example.com commit -qm source"
    shell(f"(cd {source} && git init -q && git add . && {commit})")
    shell(f"pip install -q git+file://localhost{source}")
    shell(TWO_COMMANDS)
    assert (len(project.baselines()), server.take_count()) == (1, 1090)

    shell(recipe("sh")[0])
    assert re.search("@[0-9a-f]{40}$", (project.root / "requirements-evals.txt").read_text())
    github_job()


def test_the_documented_job_reuses_only_a_servers_answers_in_a_pull_request(project, server):
    project.add_suite(size=12)
    project.use(server)
    (job,) = yaml.safe_load(recipe("yaml")[0])["jobs"].values()
    (script,) = (step["run"] for step in job["steps"] if step.get("id") == "gate")
    model = """
    def decide(state, questions):
        return {{"team": {{f"label0{{n}}": int(n == {}) for n in range(4)}}}}
    """
    project.write("own.py", model.format("int(state.split()[1]) % 4"))
    models = "--model=jev", "--model=python:own:decide"
    assert project.pytest("evals", "-m", "gate", *models, "--snapshot-update").status == 0
    server.take_count()

    def run(event, model):
        path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"  # noqa: PTH120
        env = project.env | {"GITHUB_EVENT_NAME": event, "MODEL": model, "PATH": path}
        result = subprocess.run(["bash", "-ec", script], cwd=project.root, env=env)
        return result.returncode, server.take_count()

    assert run("pull_request", "jev") == (0, 0)
    assert run("schedule", "jev") == (0, 12)
    project.write("own.py", model.format("(int(state.split()[1]) + 1) % 4"))
    assert run("pull_request", "python:own:decide") == (1, 0)
