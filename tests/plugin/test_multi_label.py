"""A multi through every kind of backend."""

import pytest

from pytest_decisiongate import Policy

from support.project import EVAL
from support.server import Response

TAGS = ("urgent", "money", "login")
NATIVE = """
def decide(state, questions):
    assert questions["tags"]["type"] == "multi"
    return {"tags": {tag: 0.9 if tag in state else 0.2 for tag in questions["tags"]["criteria"]}}
"""


@pytest.fixture(autouse=True)
def _suite(project):
    sets = [[tag for bit, tag in enumerate(TAGS) if n >> bit & 1] for n in range(80)]
    rows = [f"case{n} {' '.join(tags)},{';'.join(tags)}" for n, tags in enumerate(sets)]
    project.write("rows.csv", "\n".join(["text,tags", *rows]))
    project.write("app.py", NATIVE)
    project.decisiongate("init", "rows.csv", "--state=text", "--label=tags", "--type=multi")
    project.write("evals/test_rows.py", EVAL.format(suite="rows"))


def test_bundled_nouls_give_what_a_native_backend_gives(project, server):
    def respond(request):
        answers = {
            name: {
                "type": q["type"],
                "noul": 0.9 if q["instructions"].split()[-1] in request["state"] else 0.2,
            }
            for name, q in request["questions"].items()
        }
        return Response(body={"answers": answers})

    server.respond = respond
    project.use(server)
    models = ("--model=jev", "--model=python:app:decide,name=native", "--model=tfidf")
    result = project.pytest("evals", *models, "--dg-report=report", "--snapshot-update")
    assert result.status == 0, result
    assert [len(request["questions"]) for request in server.requests] == [3] * 80
    assert "tags selects the labels of 0.5 or more, or else none" in result.text
    jev, native, tfidf = project.scorecards()
    assert jev["measures"] == native["measures"]
    assert (jev["measures"]["accuracy"]["value"], tfidf["measures"]["accuracy"]["value"] > 0.9) == (
        1,
        True,
    )
    assert jev["questions"]["tags"]["decode"] == {"at_least": 0.5, "if_none": "empty"}
    assert {tuple(line["gold"]) for line in project.decisions()} >= {(), ("login", "money")}

    spec = f"--model=jev,base_url={server.url}"
    assert (
        project.pytest(*project.decisiongate("export", spec).suggested_command, CI="1").status == 0
    )
    assert project.decisiongate("policy", "rows", spec).status == 0
    ruling = Policy.load(project.root / "policy.json").decide(
        "tags", {"urgent": 0.9, "money": 0.9, "login": 0.2}
    )
    assert (ruling.label, ruling.confidence, ruling.accepted) == (("money", "urgent"), 0.648, True)


def test_falling_back_to_the_top_label_is_a_recorded_change(project):
    model = "--model=python:app:decide"
    project.pytest("evals", model, "--snapshot-update")
    path = project.root / "fixtures/rows/suite.toml"
    path.write_text(path.read_text().replace('if_none = "empty"', 'if_none = "top"'))
    project.decisiongate("freeze")
    result = project.pytest("evals", model)
    assert result.outcomes == {"passed": 70, "xfailed": 10, "failed": 1}
    assert "no label -> login at 0.13" in result.text
    assert "the wording of question 'tags' changed" in result.text
