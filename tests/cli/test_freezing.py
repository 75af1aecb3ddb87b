import hashlib
import json

from support.project import CHECKOUT


def test_verify_fails_after_an_edit_until_the_suite_is_frozen_again(project):
    project.add_suite()
    rows = (project.root / "demo.csv").read_text()
    project.write("demo.csv", rows.replace("\n", "\r\n"))
    assert project.decisiongate("verify").status == 0

    project.write("demo.csv", rows + "new,more,label00\n")
    result = project.decisiongate("verify")
    assert result.status == 1
    assert "1 item added. If that is intended, run: decisiongate freeze demo" in result.text
    assert "froze 41 items" in project.decisiongate("freeze", "fixtures/demo/").text
    assert project.decisiongate("verify", "demo").status == 0


def test_the_manifest_has_the_hash_of_the_frozen_lines(project):
    project.add_suite()
    project.decisiongate("freeze", "--output", "out")
    manifest = json.loads((project.root / "fixtures/demo/manifest.json").read_bytes())
    lines = (project.root / "out/demo/base.jsonl").read_bytes()
    assert (manifest["format"], manifest["seed"]) == (1, 20260924)
    assert manifest["conditions"]["base"]["sha256"] == hashlib.sha256(lines).hexdigest()
    assert manifest["conditions"]["base"]["items"] == [
        json.loads(x)["id"] for x in lines.splitlines()
    ]


def test_freeze_mends_a_damaged_manifest_and_leaves_a_newer_one_alone(project):
    project.add_suite()
    project.write("fixtures/demo/manifest.json", '{"format": 1}')
    assert "is damaged: seed is missing" in project.decisiongate("verify").text
    assert project.decisiongate("freeze").status == 0
    path = project.write("fixtures/demo/manifest.json", '{"format": 9}')
    assert (project.decisiongate("freeze").status, path.read_text()) == (2, '{"format": 9}')


def test_one_suites_mistake_does_not_stop_the_others(project):
    project.add_suite()
    project.write("fixtures/Bad-Name/suite.toml", "")
    result = project.decisiongate("freeze")
    assert result.status == 2
    assert "'Bad-Name' cannot name a suite" in result.text
    assert "demo: froze 40 items" in result.text
    assert "Did you mean 'demo'" in project.decisiongate("freeze", "dem").text


def test_outside_a_project(project):
    result = project.decisiongate("verify")
    assert (result.status, "there is no fixtures/<suite>/suite.toml" in result.text) == (2, True)


def test_the_shipped_tickets_match_their_manifest(project):
    project.root = CHECKOUT
    assert project.decisiongate("verify", "tickets").status == 0


def test_a_project_with_no_suite_is_not_called_verified(project):
    project.write("fixtures/decisiongate.txt", "")
    for command in ("freeze", "verify"):
        result = project.decisiongate(command)
        assert result.status == 2
        assert "this project has no suite" in result.text
