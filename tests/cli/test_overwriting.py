"""A command replaces only an earlier file of the same kind and subject."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.project import Project

APP = """
def decide(state, questions, top=0.97):
    right = f"label{int(state.split()[-1]) % 4:02d}"
    keys = questions["team"]["criteria"]
    return {"team": {key: top if key == right else (1 - top) / 3 for key in keys}}

def other(state, questions):
    return decide(state, questions, 0.94)
"""
FIRST, SECOND = "--model=python:app:decide,name=first", "--model=python:app:other,name=second"
UPGRADED = SECOND.replace("second", "first")


@pytest.fixture(scope="module")
def _answered(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("answered") / "project")
    project.add_suite(100, extra='stress = ["reorder"]')
    project.add_suite(100, name="later")
    project.write("app.py", APP)
    assert project.pytest("evals", "-m", "gate", FIRST, SECOND, "--snapshot-update").status == 0
    return project.root


@pytest.fixture
def answered(project, _answered):
    shutil.copytree(_answered, project.root, dirs_exist_ok=True)
    return project


def refusal(project, name, *arguments):
    before = (project.root / name).read_bytes()
    result = project.decisiongate(*arguments)
    assert (result.status, (project.root / name).read_bytes() == before) == (2, True), result
    return result.text


def test_policy_replaces_only_the_same_suite_condition_and_model(answered):
    baseline = next(answered.root.glob("snapshots/*/demo-base-first.json"))
    for name in ("demo.csv", str(baseline)):
        assert "is not a policy" in refusal(answered, name, "policy", "demo", FIRST, "-o", name)
    assert "is not a file" in answered.decisiongate("policy", "demo", FIRST, "-o", "evals").text
    answered.write("policy.json", "")
    assert answered.decisiongate("policy", "demo", FIRST).status == 0
    for other in (("later", FIRST), ("demo", SECOND), ("demo", FIRST, "--condition=reorder")):
        told = refusal(answered, "policy.json", "policy", *other)
        assert "holds the policy of first on demo," in told
        assert "Name another file" in told
    assert answered.decisiongate("policy", "demo", UPGRADED).status == 0


def test_policy_mends_a_damaged_policy_and_keeps_a_newer_one(answered):
    answered.decisiongate("policy", "demo", FIRST)
    sound = (answered.root / "policy.json").read_text()
    conflicted = f"<<<<<<< ours\n{sound}=======\n{sound}>>>>>>> theirs\n"
    for damaged in (conflicted, sound[:-40]):
        answered.write("policy.json", damaged)
        assert "holds the policy of" in refusal(answered, "policy.json", "policy", "later", FIRST)
        assert answered.decisiongate("policy", "demo", FIRST).status == 0
        assert (answered.root / "policy.json").read_text() == sound
    answered.write("policy.json", sound[:20])
    assert "remove that file" in refusal(answered, "policy.json", "policy", "demo", FIRST)
    for text in (sound, conflicted):
        answered.write("policy.json", text.replace('"format": 1', '"format": 99', 1))
        assert "Upgrade" in refusal(answered, "policy.json", "policy", "demo", FIRST)


def test_export_replaces_only_the_same_models_export(answered):
    name = "answers.jsonl"
    assert answered.decisiongate("export", FIRST).status == 0
    exported = (answered.root / name).read_text()
    assert "holds the answers of first" in refusal(answered, name, "export", SECOND)
    assert answered.decisiongate("export", UPGRADED).status == 0

    answered.write(name, exported.replace('"demo"', '"theirs"').replace('"later"', '"too"'))
    assert "other suites (theirs, too)" in refusal(answered, name, "export", FIRST)

    answered.write(name, exported.replace('"model_name":"first",', ""))
    assert "does not name its model" in refusal(answered, name, "export", SECOND)
    assert answered.decisiongate("export", FIRST).status == 0
    assert json.loads((answered.root / name).read_text().splitlines()[0])["model_name"] == "first"


def test_freeze_replaces_only_frozen_lines_and_else_writes_nothing(project):
    project.add_suite()
    for _ in range(2):
        assert project.decisiongate("freeze", "-o", "out").status == 0
    project.write("demo.csv", (project.root / "demo.csv").read_text() + "new,state 40,label00\n")
    manifest = (project.root / "fixtures/demo/manifest.json").read_bytes()
    for folder, name in (("a", "base"), ("b", "training")):
        path = f"{folder}/demo/{name}.jsonl"
        project.write(path, '{"state": "mine", "gold": {"team": "label00"}}\n')
        assert "does not hold frozen" in refusal(project, path, "freeze", "-o", folder)
        assert len(list((project.root / folder / "demo").iterdir())) == 1
    assert (project.root / "fixtures/demo/manifest.json").read_bytes() == manifest
    assert project.decisiongate("freeze", "-o", "out").status == 0


def test_overlap_replaces_only_a_list_of_the_suites_ids(project):
    project.add_suite()
    project.write("train.csv", "text\nstate 3\n")
    project.write("theirs.txt", "t1\nt2\n")
    command = "overlap", "demo", "train.csv", "-o"
    for name in ("demo.csv", "theirs.txt"):
        assert "is not a list of ids of suite 'demo'" in refusal(project, name, *command, name)
    project.write("seen.txt", "i001\ni002\n")
    assert project.decisiongate(*command, "seen.txt").status == 1
    assert (project.root / "seen.txt").read_text() == "i003\n"


@pytest.mark.parametrize("version", [0, pytest.param(1, marks=pytest.mark.full)])
def test_another_programs_database_is_no_store(answered, server, version):
    name = "quiz/answers.sqlite"
    path = answered.write(name, "")
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"CREATE TABLE pupils (name); PRAGMA user_version = {version};")
    before = path.read_bytes()
    for arguments in ((".decisiongate", "--store=quiz"), ("quiz",)):
        assert "another program's database" in refusal(answered, name, "merge", *arguments)
    assert "Name a folder" in refusal(answered, name, "merge", ".decisiongate", f"--store={name}")
    answered.use(server)
    result = answered.pytest("evals", "-m", "gate", "--model=jev", "--dg-store=quiz")
    assert (result.status != 0, server.requests, path.read_bytes() == before) == (True, [], True)
    assert "another program's database" in result.text
