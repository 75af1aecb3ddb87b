"""The loader, on made-up files of the documented schema. No real file is at hand."""

import hashlib
import json
import shutil

import pytest

from pytest_decisiongate.benchmarks import fast_decisions
from pytest_decisiongate.core.errors import DecisionGateError

from support.project import CHECKOUT

TASKS = [
    {"task": "is_urgent", "true_label": ["no"], "labels": ["yes", "no"]},
    {"task": "kind", "true_label": ["b_c"], "labels": ["b_c", "a"], "multi_label": False},
    {"task": "tags", "true_label": ["z", "x"], "labels": ["z", "y", "x"], "multi_label": True},
]
MODEL = """
def decide(state, questions):
    def answer(question):
        if question["type"] == "multi":
            return {"x": 0.4, "y": 0.1, "z": 0.1}
        return {"o1": 0.75, "o2": 0.25}

    return {name: answer(question) for name, question in questions.items()}
"""


def line(text, tasks=TASKS):
    document = {"input": text, "output": {"classifications": tasks}}
    return f"{json.dumps(document, ensure_ascii=False)}\n"


@pytest.fixture
def files(project, tmp_path, monkeypatch):
    folder = tmp_path / "mirror" / "fast_decisions"
    folder.mkdir(parents=True)
    for domain in fast_decisions.DOMAINS:
        tasks = TASKS if domain == "screen_tags" else TASKS[:1]
        lines = line(f"{domain}: é\nand\u2028more", tasks) + line("twice", tasks)
        (folder / f"{domain}.jsonl").write_bytes(lines.encode())
        sha256 = hashlib.sha256(lines.encode()).hexdigest()
        monkeypatch.setitem(fast_decisions.DOMAINS, domain, sha256)
    monkeypatch.setenv("DECISIONGATE_DATA", str(folder.parent))
    project.env["DECISIONGATE_DATA"] = str(folder.parent)
    return folder


def test_the_items(files):
    items = fast_decisions.build(0).conditions[0].items
    assert (len({item.id for item in items}), len({item.cluster for item in items})) == (34, 18)
    item = items[-2]
    assert (item.id, item.segments) == ("screen_tags_001", {"domain": "screen_tags"})
    assert item.state == "screen_tags: é\nand\u2028more"
    assert item.gold == {
        "screen_tags.is_urgent": "no",
        "screen_tags.kind": "b_c",
        "screen_tags.tags": ("x", "z"),
    }
    _, kind, tags = item.questions.values()
    assert kind.wire()["criteria"] == {"o1": "b c", "o2": "a"}
    assert (tags.type, tags.labels, tags.if_none) == ("multi", ("x", "y", "z"), "top")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("<html>Sign in</html>", "line 1: Invalid JSON"),
        (line("a") + '{"input": "b"}', "line 2, output: Field required"),
        (line("a", [TASKS[0] | {"true_label": ["maybe"]}]), "a true label is not among"),
        (line("a", [TASKS[2] | {"multi_label": False}]), "needs one true label"),
        (line("a", TASKS[:1] * 2), "a task is listed twice"),
    ],
    ids=["empty", "html", "member", "label", "several", "twice"],
)
def test_a_file_that_departs_from_the_schema_is_named(files, content, message):
    (files / "news_topic.jsonl").write_text(content)
    with pytest.raises(DecisionGateError, match=rf"news_topic\.jsonl.*{message}.*Delete the file"):
        fast_decisions.build(0)


def test_the_first_freeze_is_by_name_and_its_hashes_catch_a_later_change(project, files):
    folder = project.root / "fixtures/fast_decisions"
    folder.mkdir(parents=True)
    shutil.copy(CHECKOUT / "fixtures/fast_decisions/suite.toml", folder)
    note = "fast_decisions: skipped until you run: decisiongate freeze fast_decisions\n"
    for command in ("freeze", "verify"):
        result = project.decisiongate(command)
        assert (result.status, result.output) == (0, note)
    assert project.decisiongate("verify", "fast_decisions").status == 2

    assert "froze 34 items" in project.decisiongate("freeze", "fast_decisions").text
    assert json.loads((folder / "manifest.json").read_bytes())["downloads"] == {
        f"fast_decisions/{path.name}": hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files.iterdir()
    }
    assert "matches its manifest" in project.decisiongate("verify").text
    with (files / "paper_field.jsonl").open("a") as file:
        file.write("\n")
    result = project.decisiongate("verify")
    assert (result.status, "downloads changed" in result.text) == (1, True)


def test_files_that_differ_from_the_published_hashes_are_frozen_only_if_accepted(project, files):
    def edit(name):
        with (files / name).open("a") as file:
            file.write("\n")

    edit("paper_field.jsonl")
    result = project.decisiongate("init", "--benchmark=fast_decisions")
    assert result.status == 2
    for words in ("1 of the 17", "paper_field.jsonl", "one third party", "--accept-downloads"):
        assert words in result.text
    assert not (project.root / "fixtures").exists()

    result = project.decisiongate("init", "--benchmark=fast_decisions", "--accept-downloads")
    assert result.status == 0, result
    assert [project.decisiongate(each).status for each in ("verify", "freeze")] == [0, 0]

    # What was accepted once is no leave for the next change.
    edit("news_topic.jsonl")
    result = project.decisiongate("freeze")
    assert (result.status, "2 of the 17" in result.text) == (2, True)
    assert project.decisiongate("verify").status == 1
    assert project.decisiongate("freeze", "--accept-downloads").status == 0
    assert project.decisiongate("verify").status == 0


@pytest.mark.full
def test_from_init_to_a_scorecard(project, files):
    assert "34 rows to score" in project.decisiongate("init", "--benchmark=fast_decisions").text
    project.write("app.py", MODEL)
    result = project.pytest("evals", "--model=python:app:decide", "--dg-report=report")
    assert result.status == 0, result
    (card,) = project.scorecards()
    assert (card["decisions"], card["unanswered"], len(card["segments"]["domain"])) == (38, 0, 17)
    tags = [each for each in project.decisions() if each["question"] == "screen_tags.tags"]
    assert [each["predicted"] for each in tags] == [["x"], ["x"]]
