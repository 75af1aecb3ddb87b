"""A stored file that is damaged or too new gets one message, and turns nothing green."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from support.faults import assert_told_once
from support.project import Project
from support.server import Server

pytestmark = pytest.mark.full

JEV = ("evals", "--model=jev")
MANIFEST = "fixtures/demo/manifest.json"
BASELINE = "snapshots/test_demo/demo-base-jev.json"
STORE = ".decisiongate/answers.sqlite"
NEWER = "has format 99, and this release reads up to"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recorded") / "project")
    project.add_suite()
    with closing(Server()) as server:
        project.use(server)
        assert project.pytest(*JEV, "--snapshot-update").status == 0
        yield project, server


@pytest.fixture
def server(first_run):
    """The one that gave the stored answers, as its address is part of their key."""
    first_run[1].take_count()
    return first_run[1]


@pytest.fixture
def recorded(project, first_run, server):
    shutil.copytree(first_run[0].root, project.root, dirs_exist_ok=True)
    project.use(server)
    return project


def edited(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def executed(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return damage


def in_one_row(reply):
    return executed(f"UPDATE answers SET reply = {reply} WHERE id = 20")


corrupt = edited(lambda content: content[:100] + b"\xff\x00" * ((len(content) - 100) // 2))
truncated = edited(lambda content: content[: len(content) // 2])
conflicted = edited(lambda both: b"<<<<<<< HEAD\n%b=======\n%b>>>>>>> theirs\n" % (both, both))
JSON_DAMAGE = [
    pytest.param(corrupt, "is damaged", id="corrupt"),
    pytest.param(truncated, "is damaged", id="truncated"),
    pytest.param(conflicted, "is damaged: it has merge-conflict markers", id="conflicted"),
    pytest.param(
        edited(lambda text: re.sub(rb'"format": \d', b'"format": 99', text)), NEWER, id="newer"
    ),
]


@pytest.mark.parametrize(("damage", "message"), JSON_DAMAGE)
def test_a_manifest_stops_the_run_before_any_request(recorded, server, damage, message):
    damage(recorded.root / MANIFEST)
    before = recorded.baselines()
    result = recorded.pytest(*JEV, "--snapshot-update")
    assert_told_once(result, f"{MANIFEST} {message}", status=4)
    assert (server.take_count(), recorded.baselines()) == (0, before)


@pytest.mark.parametrize(("damage", "message"), JSON_DAMAGE)
def test_a_baseline_stops_the_run_before_any_request(recorded, server, damage, message):
    (recorded.root / STORE).unlink()  # Stored answers would keep the count at 0 either way.
    damage(recorded.root / BASELINE)
    before = recorded.baselines()
    result = recorded.pytest(*JEV, "--snapshot-update-new-only")
    assert_told_once(result, f"{BASELINE} {message}", status=4)
    assert (server.take_count(), recorded.baselines()) == (0, before)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        pytest.param(corrupt, "is damaged", id="corrupt"),
        pytest.param(truncated, "is damaged", id="truncated"),
        pytest.param(conflicted, "is damaged", id="conflicted"),
        pytest.param(executed("PRAGMA user_version = 99"), NEWER, id="newer"),
        pytest.param(in_one_row("substr(reply, 1, 30)"), "is damaged", id="row cut short"),
        pytest.param(
            in_one_row("replace(reply, 'version', 'vers1on')"), "is damaged", id="row garbled"
        ),
        pytest.param(in_one_row("CAST(x'7bfffe' AS TEXT)"), "is damaged", id="row not text"),
    ],
)
def test_a_store_is_neither_trusted_nor_replaced(recorded, server, damage, message):
    damage(store := recorded.root / STORE)
    before = store.read_bytes(), recorded.baselines()
    result = recorded.pytest(*JEV, "--dg-answers=reuse", "--snapshot-update")
    assert_told_once(result, f"{STORE} {message}")
    assert (server.take_count(), "accuracy" in result.text) == (0, False)
    assert (store.read_bytes(), recorded.baselines()) == before
