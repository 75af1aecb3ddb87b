import re
import shutil
import sqlite3
import time
from contextlib import closing
from functools import partial
from random import Random
from types import SimpleNamespace

import pytest

from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.run.store import AnswerStore, Scope
from pytest_decisiongate.run.stored_reply import encode

from support.project import CHECKOUT


class History:
    """Runs that follow each other on a clock that only moves when read."""

    def __init__(self, store):
        self.store = store

    def scope(self, run, mode, model="m", condition="c"):
        return Scope(model, model, condition, run, time.time(), mode)

    def ran(self, run, keys, version="1", *, finished=True, mode="fresh", **where):
        scope = self.scope(run, mode, **where)
        for key in keys:
            self.store.put(scope, {key: (version, encode(Reply({"run": run}, version=version)))})
        if finished:
            self.store.finish(scope)

    def sources(self, mode, **where):
        found = self.store.get(self.scope("now", mode, **where), list("abc"))
        return {key: stored.reply.probabilities["run"] for key, stored in found}


@pytest.fixture
def history(tmp_path, monkeypatch):
    ticks = iter(range(1, 10**6))
    monkeypatch.setattr(time, "time", lambda: next(ticks))
    with closing(AnswerStore(tmp_path / "store")) as store:
        yield History(store)


def test_fresh_sees_no_earlier_run_and_no_model_sees_anothers(history):
    history.ran("first", "abc")
    assert history.sources("fresh") == history.sources("reuse", model="other") == {}


def test_reuse_takes_each_requests_newest_answer(history):
    history.ran("first", "abc")
    history.ran("second", "a")
    assert history.sources("reuse") == {"a": "second", "b": "first", "c": "first"}


@pytest.mark.parametrize("mode", ["reuse", "offline"])
def test_a_newer_version_retires_older_answers_and_refusals(history, mode):
    history.ran("old", "b", version=None)
    history.ran("old", "a", version="1")
    history.ran("new", "c", version=None)
    history.ran("new", "z", version="2", condition="another")
    assert history.sources(mode) == {"c": "new"}


def test_an_interrupted_run_resumes_as_itself(history):
    history.ran("first", "abc")
    history.ran("cut", "a", finished=False)
    assert history.sources("reuse") == {"a": "cut"}
    history.ran("resumed", "b", mode="reuse", finished=False)
    assert history.sources("offline") == {"a": "cut", "b": "resumed"}


def test_an_interruption_leaves_other_conditions_alone(history):
    history.ran("first", "abc")
    history.ran("cut", "z", finished=False, condition="another")
    assert len(history.sources("reuse")) == 3


def test_only_offline_replays_a_run_in_which_the_version_changed(history):
    history.ran("run", "ab", version="1")
    history.ran("run", "c", version="2")
    assert (len(history.sources("offline")), len(history.sources("reuse"))) == (3, 1)


def test_a_run_does_not_see_another_that_shares_the_store_at_the_same_time(history):
    scope = history.scope("mine", "reuse")
    history.ran("theirs", "abc")
    assert not list(history.store.get(scope, list("abc")))


def test_only_a_folder_that_we_made_ignores_itself(tmp_path):
    for folder in (tmp_path, tmp_path / "new"):
        AnswerStore(folder).close()
    assert list(tmp_path.rglob(".gitignore")) == [tmp_path / "new" / ".gitignore"]


def test_a_damaged_or_newer_store_is_refused(tmp_path):
    path = tmp_path / "answers.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(DecisionGateError, match="has format 99"):
        AnswerStore(tmp_path)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(DecisionGateError, match="is damaged"):
        AnswerStore(tmp_path)


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE orders (id); INSERT INTO orders VALUES (1);",
        "CREATE TABLE answers (id, survey); CREATE TABLE plans (id); PRAGMA user_version = 1;",
    ],
    ids=["no format", "its own format 1"],
)
def test_another_programs_database_is_refused_and_left_as_it_is(project, server, script):
    project.add_suite()
    project.use(server)
    path = project.write("theirs/answers.sqlite", "")
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)
    before = path.read_bytes()
    AnswerStore(project.root / "ours").close()
    for result in (
        project.pytest("evals", "-m", "gate", "--model=jev", "--dg-store=theirs"),
        project.decisiongate("merge", "theirs"),
        project.decisiongate("merge", "ours", "--store", "theirs"),
    ):
        assert result.status != 0, result
        assert "theirs/answers.sqlite is another program's database" in result.text
    assert (path.read_bytes(), server.take_count()) == (before, 0)


class Sqlite334(sqlite3.Connection):
    """Refuses the syntax that came after the release in RHEL 9 and Debian 11."""

    LATER = re.compile(
        r"ON CONFLICT\s+DO UPDATE|RETURNING|MATERIALIZED|DROP COLUMN|\bSTRICT\b|->|unixepoch"
        r"|(RIGHT|FULL)( OUTER)? JOIN|DISTINCT FROM|jsonb",
        re.IGNORECASE,
    )

    def _checked(self, sql):
        if found := self.LATER.search(sql):
            raise sqlite3.OperationalError(f'near "{found[0]}": syntax error')
        return sql

    def execute(self, sql, *values):
        return super().execute(self._checked(sql), *values)

    def executemany(self, sql, rows):
        return super().executemany(self._checked(sql), rows)

    def executescript(self, sql):
        return super().executescript(self._checked(sql))


def test_stores_are_written_merged_and_read_on_sqlite_3_34(project, monkeypatch):
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Sqlite334))
    with closing(AnswerStore(project.root / "job")) as store:
        job = History(store)
        job.ran("first", "abc")
        scope = job.scope("second", "fresh")
        store.put(scope, {"a": ("1", encode(Reply({"run": "second"})))})
        for _ in ("while it runs", "once it has finished"):
            merged = project.decisiongate("merge", "job", "--store", "all")
            assert merged.status == 0, merged
            store.finish(scope)
    with closing(AnswerStore(project.root / "all")) as store:
        assert (len(store.prunable(0)), store.prune(0)) == (1, 1)
        assert History(store).sources("reuse") == {"a": "second", "b": "first", "c": "first"}


@pytest.mark.parametrize(
    "change",
    [
        "reply = replace(reply, '0.75', '0.95')",
        "reply = replace(reply, 'checksum', 'checksun')",
        "request = 'b'",
        "version = '2'",
    ],
)
def test_a_row_that_changed_is_not_taken_for_an_answer_even_after_a_merge(
    history, tmp_path, change
):
    reply = encode(Reply({"run": 0.75}, version="1"))
    history.store.put(history.scope("first", "fresh"), {"a": ("1", reply)})
    assert history.sources("offline") == {"a": 0.75}
    with closing(sqlite3.connect(tmp_path / "store/answers.sqlite")) as db, db:
        db.execute(f"UPDATE answers SET {change}")
    with closing(AnswerStore(tmp_path / "merged")) as merged:
        assert sum(map(merged.take, history.store.pages())) == 1
        for store in (history.store, merged):
            with pytest.raises(DecisionGateError, match="has changed since it was stored"):
                History(store).sources("offline")


def test_an_older_store_keeps_its_format_until_an_answer_is_added(tmp_path):
    shutil.copy(CHECKOUT / "tests/compatibility/format_1/store/answers.sqlite", tmp_path)
    with (
        closing(AnswerStore(tmp_path)) as store,
        closing(sqlite3.connect(tmp_path / "answers.sqlite")) as db,
    ):
        model, key = db.execute("SELECT model, request FROM answers").fetchone()
        history, formats = History(store), []
        for run in ("first", "second"):
            assert list(store.get(history.scope("now", "offline", model), [key]))
            formats += db.execute("PRAGMA user_version").fetchone()
            history.ran(run, "a")
        assert (formats, history.sources("reuse")) == ([1, 2], {"a": "second"})


def test_pruning_replaced_answers_changes_nothing_that_a_run_would_take(history):
    random, removed = Random(0), 0
    for run in range(60):
        keys, version = random.sample("abc", 2), random.choice(["1", "1", "2", None])
        history.ran(str(run), keys, version, finished=random.random() < 0.8)
        if run % 3 == 0:
            before = history.sources("reuse"), history.sources("offline")
            listed = sum(each.answers for each in history.store.prunable(0))
            assert history.store.prune(0) == listed
            assert (history.sources("reuse"), history.sources("offline")) == before
            removed += listed
    assert removed > 100


def test_a_model_that_is_rolled_back_after_a_prune_still_has_its_answers(history):
    history.ran("first", "ab", "1")
    history.ran("second", "ab", "2")
    history.store.prune(0)
    history.ran("third", "c", "1")
    assert history.sources("reuse") == {"a": "first", "b": "first", "c": "third"}


@pytest.mark.parametrize(("kind", "journal"), [("nfs4", "delete"), ("ext4", "wal")])
def test_a_store_on_a_network_disk_does_not_use_wal(tmp_path, monkeypatch, kind, journal):
    mounts = [("/", "cifs"), (str(tmp_path), kind), (str(tmp_path / "other"), "nfs")]
    disks = [SimpleNamespace(mountpoint=place, fstype=each) for place, each in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda _: disks)
    AnswerStore(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "answers.sqlite")) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == (journal,)
