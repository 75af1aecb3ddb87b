import time
from contextlib import closing

import pytest

from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.run.store import AnswerStore, Scope
from pytest_decisiongate.run.stored_reply import encode


@pytest.fixture
def stored(project, monkeypatch):
    """50 answers of a retired model, and two runs of 100 answers by the present one."""
    project.add_suite(4)
    now = time.time()
    runs = [("retired-1", 90, 50), ("present-1", 10, 100), ("present-1", 1, 100)]
    with closing(AnswerStore(project.root / ".decisiongate")) as store, monkeypatch.context() as m:
        for version, days, count in runs:
            m.setattr(time, "time", lambda days=days: now - days * 86_400)
            reply = version, encode(Reply({"team": "x" * 2000}, version=version))
            scope = Scope(version, version, "demo/base", f"run {days}", time.time(), "fresh")
            store.put(scope, {str(n): reply for n in range(count)})
    return project


def runs_in(project):
    with closing(AnswerStore(project.root / ".decisiongate")) as store:
        return {row[3] for page in store.pages() for row in page.answers}


def test_it_only_says_what_it_would_remove(stored):
    result = stored.decisiongate("prune", "--older-than", "30")
    assert "Replaced by newer answers: present-1: 100 answers" in result.text
    assert "asked for again: retired-1: 50 answers" in result.text
    assert "Add --yes to remove 150 answers" in result.text
    assert (result.status, runs_in(stored)) == (0, {"run 90", "run 10", "run 1"})


def test_with_yes_it_removes_those_and_frees_their_space(stored):
    file = stored.root / ".decisiongate/answers.sqlite"
    size = file.stat().st_size
    assert "Removed 100 answers" in stored.decisiongate("prune", "--yes").text
    assert runs_in(stored) == {"run 90", "run 1"}
    assert "nothing to remove" in stored.decisiongate("prune", "--yes").text
    assert "Removed 50 answers" in stored.decisiongate("prune", "--older-than=30", "--yes").text
    assert runs_in(stored) == {"run 1"}
    assert file.stat().st_size < size / 2


@pytest.mark.parametrize("mistake", ["--older-than=-1", "--older-than=nan", "--store=elsewhere"])
def test_a_mistake_removes_and_creates_nothing(stored, mistake):
    assert stored.decisiongate("prune", "--yes", mistake).status == 2
    assert (len(runs_in(stored)), (stored.root / "elsewhere").exists()) == (3, False)
