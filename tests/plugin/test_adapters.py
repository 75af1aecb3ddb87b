"""`-m adapter` in real runs, and what replies say of cuts."""

import re
import shutil

import pytest

from pytest_decisiongate.backends import BUILT_IN
from pytest_decisiongate.conformance import CHECKS

from support.guides import code_blocks
from support.project import CHECKOUT
from support.server import Response

BOTH = """
import pytest
from adapters import SwapsYesAndNo, WordMatch

@pytest.fixture(scope="session", params=[WordMatch, SwapsYesAndNo])
def backend(request):
    backend = request.param()
    backend.name = request.param.__name__
    return backend
"""
CUTS = """
from pytest_decisiongate import Reply

def decide(state, questions):
    keys = list(questions["team"]["criteria"])
    sharp, flat = ({key: top if key == keys[0] else (1 - top) / 3 for key in keys} for top in (0.7, 0.4))
    cut = {"team": ["state"]} if state.endswith("0") else {}
    return Reply({"team": sharp}, raw={"team": flat}, truncated=cut, dropped={"team": ["descriptions"]})
"""  # noqa: E501
GATE = """
def test_counts(scorecard):
    assert (scorecard.truncated, scorecard.dropped) == (4, 40)
"""


@pytest.fixture
def bare(project):
    """A project with no suite."""
    assert project.decisiongate("init", "--adapter").status == 0
    return project


def test_a_broken_adapter_fails_beside_a_sound_one(bare, workers):
    shutil.copy(CHECKOUT / "tests/support/adapters.py", bare.root)
    bare.write("conftest.py", BOTH)
    result = bare.pytest("evals", "-m", "adapter", *workers)
    sound, broken = (result.text.partition(f"adapter of {n}")[2] for n in ("WordMatch", "Swaps"))
    assert result.status == 1
    assert "noul_keys FAULT in 16 of 16 easy pairs" in broken
    assert "noul_keys ok the model solves 16 of 16" in sound
    assert (result.outcomes["failed"], sum(result.outcomes.values())) == (2, 2 * len(CHECKS))
    assert not (bare.root / ".decisiongate").exists()


def test_init_never_overwrites(bare):
    assert "never overwrites" in bare.decisiongate("init", "--adapter").output


def test_an_outage_is_told_once_and_offline_asks_nothing(bare, server):
    bare.use(server)
    server.respond = lambda _: Response(401, {"detail": "bad key"})
    result = bare.pytest("evals", "-m", "adapter", "--model=jev")
    assert (result.status, result.text.count("bad key"), server.take_count()) == (1, 1, 1)
    result = bare.pytest("evals", "--model=jev", "--dg-answers=offline")
    assert (result.status, server.take_count()) == (1, 0)


def test_the_documented_backend_conforms(bare):
    page = (CHECKOUT / "docs/adapters.md").read_text("utf-8")
    bare.write("site/overlap.py", code_blocks("guides/adapter.md", "python")[0])
    group, entry = re.search(r'entry-points\."(.+)"\]\n(.+)', page).groups()
    bare.write("site/overlap-1.dist-info/METADATA", "Name: overlap\nVersion: 1\n")
    entry = entry.replace('"', "")
    bare.write("site/overlap-1.dist-info/entry_points.txt", f"[{group}]\n{entry}\n")
    command = re.search(r"^pytest (.*--model=overlap.*)$", page, re.MULTILINE)[1]
    result = bare.pytest(*command.split(), PYTHONPATH=str(bare.root / "site"))
    assert (result.status, result.outcomes) == (0, {"passed": len(CHECKS) - 1, "skipped": 1})


def test_cuts_are_counted_and_survive_an_export(project):
    project.add_suite()
    project.write("cuts.py", CUTS)
    eval_file = project.root / "evals/test_demo.py"
    eval_file.write_text(eval_file.read_text() + GATE)
    model = "--model=python:cuts:decide,name=cuts"
    result = project.pytest("evals", "-k", "counts", model, "--dg-report=report")
    assert result.outcomes == {"passed": 1}
    assert "cuts: it saw only part of the input in 4 decisions" in result.text
    assert "cuts: the model does not read option descriptions" in result.text
    assert [each["truncated"] for each in project.decisions()[:2]] == [["state"], []]
    (card,) = project.scorecards()
    assert card["raw"]["measures"]["ece"]["value"] == pytest.approx(0.4 - 0.25)

    assert project.decisiongate("export", model).status == 0
    replayed = project.pytest("evals", "-k", "counts", "--model=recorded:answers.jsonl")
    assert replayed.outcomes == {"passed": 1}


def test_a_repeated_text_in_another_cluster_is_not_trained_on(project):
    project.add_suite(extra='cluster = "id"')
    rows = "".join(f"i{n},{'same' if n < 20 else f'text {n}'},{'ab'[n % 2]}\n" for n in range(40))
    project.write("demo.csv", f"id,text,team\n{rows}")
    project.decisiongate("freeze")
    result = project.pytest("evals", "-m", "gate")
    assert "left out 80 training rows with the text of an item" in result.text


def test_models_lists_every_backend_and_how_to_install_one(project, monkeypatch):
    monkeypatch.setattr("pytest_decisiongate.backends.laya.Laya.libraries", ("no-such-library",))
    result = project.decisiongate("models")
    assert re.findall(r"^([\w-]+) \((?:not )?installed\): \w", result.output, re.M) == [*BUILT_IN]
    assert "laya (not installed)" in result.output
    assert 'pip install "pytest-decisiongate[laya]"' in result.output
    assert "settings: c=20.0" in result.output
