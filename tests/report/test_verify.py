import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from pytest_decisiongate.report import display
from pytest_decisiongate.report.files import digest_of_lines
from pytest_decisiongate.scoring.settings import Settings

from support.documents import QUESTIONS, decisions_of, scorecard_named

TEAM = {"team": QUESTIONS["team"]}
SCORECARDS = {
    "small": lambda: (decisions_of(TEAM, 40), {}),
    "mixed": lambda: (decisions_of(QUESTIONS), {}),
    "picks": lambda: (decisions_of(TEAM, picks=True), {}),
    "split": lambda: (
        decisions_of(TEAM),
        {"stated_raw": decisions_of(TEAM, raw=True), "calibration": decisions_of(TEAM, seed=1)},
    ),
}


@cache
def texts_of(name):
    decisions, variants = SCORECARDS[name]()
    with TemporaryDirectory() as folder:
        scorecard = scorecard_named(name, decisions, **variants)
        display.report(scorecard, Path(folder), Settings(risk=0.1))
        return {path.name: path.read_text(encoding="utf-8") for path in Path(folder).iterdir()}


@pytest.fixture
def verify(project):
    """Unless `signed` is off, the digest is made to fit, so that only recomputing can object."""

    def verify(name, card=lambda _: None, lines=lambda _: None, signed=True, by=None, **members):
        """`by` changes what verification.json says of the run and its software."""
        files = dict(texts_of(name))
        document = json.loads(files["scorecards.json"])
        card(document["scorecards"][0])
        lines(records := list(map(json.loads, files["decisions.jsonl"].splitlines())))
        edited = list(map(json.dumps, records))
        files["decisions.jsonl"] = "".join(f"{text}\n" for text in edited)
        if signed:
            document["decisions_sha256"] = digest_of_lines(text.encode() for text in edited)
        if by:
            inputs = json.loads(files["verification.json"]) | {"code_sha256": "another"}
            inputs["run"] |= by
            files["verification.json"] = json.dumps(inputs)
            digest = digest_of_lines([files["verification.json"].encode()])
            document |= by | {"verification_sha256": digest}
        files["scorecards.json"] = json.dumps(document | members)
        for file, text in files.items():
            project.write(f"report/{file}", "").write_bytes(text.replace("\n", "\r\n").encode())
        return project.decisiongate("verify", "report")

    return verify


def test_it_says_what_it_checked_and_what_it_did_not(verify):
    result = verify("small")
    assert result.status == 0, result
    checked, unchecked = result.text.split("Not checked:")
    assert "of 1 scorecard match the 40 lines" in checked
    assert "Rendered again, and the same: index.html, summary.md." in checked
    assert unchecked == " the excerpts of states, which no other file holds."


@pytest.mark.full
@pytest.mark.parametrize("name", ["mixed", "picks", "split"])
def test_every_kind_of_answer_verifies(verify, name):
    result = verify(name)
    assert result.status == 0, result


def test_a_mismatch_says_when_the_report_was_drawn_by_other_software(verify):
    def changed(card):
        card["measures"]["ece"].update(value=0.001)

    assert "another numpy" not in verify("small", changed).text
    older = verify("small", changed, by={"packages": {"numpy": "1.0"}})
    assert (older.status, "another numpy" in older.text) == (1, True)


def test_words_and_pages_are_checked_unless_another_release_wrote_them(verify):
    def reworded(card):
        card["thresholds"][0]["statement"] = "act at a confidence of 0.1 or more"
        card["added_later"] = 1

    assert "thresholds[0].statement is" in verify("small", reworded).text
    other = verify("small", reworded, by={"packages": {"pytest-decisiongate": "9.0"}})
    assert other.status == 0, other
    unchecked = other.text.split("Not checked:")[1]
    assert all(
        each in unchecked for each in ("the sentences", "index.html", "only another release")
    )


def test_an_interval_is_checked_unless_another_release_drew_it_otherwise(verify):
    def wider(card):
        card["measures"]["ece"].update(high=0.99)

    drawn_otherwise = {"resampling": {"seed": 1, "replicates": 10, "method": 0}}
    for edit in ({}, drawn_otherwise, {"by": {"written": "then"}}):
        assert "measures.ece.high is 0.99" in verify("small", wider, **edit).text
    other = verify("small", wider, by=drawn_otherwise)
    assert (other.status, "the ends of intervals" in other.text) == (0, True), other


def test_an_added_summary_is_a_mismatch(verify):
    result = verify("small", summaries=[{"suite": "small", "model": "m", "kind": "naming"}])
    assert (result.status, "the naming of m on small is present" in result.text) == (1, True)


def test_a_report_without_its_inputs_says_what_that_leaves_out(verify):
    result = verify("small", verification_sha256=None)
    assert (result.status, "the report has no verification.json" in result.text) == (0, True)


def test_pages_may_be_gone_but_the_inputs_may_not(verify, project):
    verify("small")
    (project.root / "report/index.html").unlink()
    result = project.decisiongate("verify", "report")
    assert (result.status, "index.html, which was removed" in result.text) == (0, True), result
    (project.root / "report/verification.json").unlink()
    result = project.decisiongate("verify", "report")
    assert (result.status, "verification.json" in result.text) == (2, True), result


def test_a_changed_figure_is_named(verify):
    result = verify("small", lambda card: card["measures"]["ece"].update(value=0.001))
    assert (
        result.status,
        "m on small: measures.ece is 0.001, recomputed as 0." in result.text,
    ) == (
        1,
        True,
    )


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "number", "edit", "named"),
    [
        ("mixed", 0, {"soft": {"low": 1}}, "measures.soft_rps"),
        ("mixed", 0, {"type": "choice"}, "measures.rps"),
        ("mixed", 1, {"gold": ["x", "y", "z"]}, "questions.tags.labels"),
        ("mixed", 3, {"probabilities": [0.5, 0.5]}, "measures.brier"),
        ("picks", 2, {"confidence": 0.3}, "measures.ece"),
        ("picks", 2, {"rejects": True}, "measures.aurc"),
        ("split", 2, {"raw": [0.7, 0.1, 0.1, 0.1]}, "raw.measures.log_loss"),
        ("split", -1, {"scaling": [3, 0.001]}, "scaling[0] is 3"),
        ("small", 2, {"gold": None}, "out_of_scope"),
        (
            "small",
            2,
            {"gold": "z"},
            "the line of i002, team: its gold label is not among the options",
        ),
        ("small", 2, {"confidence": 0.3}, "the line of i002, team: confidence is 0.3"),
        ("small", 2, {"predicted": "z"}, "the line of i002, team: its pick is no option"),
        ("small", 2, {"probabilities": [1, 1, 0, 0]}, "the probabilities sum to 2"),
        ("small", 2, {"segments": {"channel": "post"}}, "segments.channel.post is missing"),
        ("small", 2, {"cost": 5}, "usage.cost"),
        ("small", 2, {"output_tokens": 5}, "usage.output_tokens"),
        ("small", 2, {"truncated": ["state"]}, "truncated.decisions is 1, recomputed as 2"),
    ],
)
def test_an_edited_line_is_a_mismatch(verify, monkeypatch, name, number, edit, named):
    monkeypatch.setattr("pytest_decisiongate.cli.verify._MISMATCHES_SHOWN", 10**6)
    result = verify(name, lines=lambda lines: lines[number].update(edit))
    assert (result.status, named in result.text) == (1, True), result


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (list.pop, "decisions is 38, recomputed as 37"),
        (list.clear, "has no lines for it"),
        (lambda lines: lines.append(lines[3]), "the line of i003, team is there twice"),
        (lambda lines: lines.append(lines[3] | {"model": "\x1b[2J"}), "\\x1b[2J on small: 1 line"),
        (lambda lines: lines[-1].update(id="other"), "does not match decisions_sha256"),
    ],
    ids=["missing", "none", "twice", "extra", "no figure moves"],
)
def test_missing_extra_and_edited_lines(verify, monkeypatch, edit, named):
    monkeypatch.setattr("pytest_decisiongate.cli.verify._MISMATCHES_SHOWN", 10**6)
    result = verify("small", lines=edit, signed=False)
    assert (result.status, named in result.text) == (1, True), result


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"format": 4}, "Upgrade"),
        ({"scorecards": 3}, "is damaged"),
        ({"card": lambda card: card.pop("usage")}, "'scorecards.0.usage' is missing"),
        ({"card": lambda card: card.update(items=0.5)}, "'scorecards.0.items' is malformed"),
        ({"lines": lambda lines: lines.insert(1, "text")}, "line 2 is not a decision"),
        ({"lines": lambda lines: lines[0].pop("gold")}, "'gold' is missing"),
        ({"scorecards": [], "lines": list.clear}, "nothing to verify"),
    ],
)
def test_a_damaged_or_newer_report_cannot_be_checked(verify, edits, message):
    result = verify("small", **edits)
    assert (result.status, message in result.text) == (2, True), result


SUITE = """
data = "../../demo.csv"
state = "text"
stress = ["reorder", "hierarchy", "oos_option"]
out_of_scope = "label04"

[questions.team]
groups = { first = ["label00", "label01"], second = ["label02", "label03"] }
"""
MODEL = """
from random import Random

def decide(state, questions):
    keys = list(questions["team"]["criteria"])
    weights = [Random(f"{state} {keys} {key}").random() ** 4 for key in keys]
    return {"team": {key: weight / sum(weights) for key, weight in zip(keys, weights)}}
"""


@pytest.mark.full
@pytest.mark.parametrize("text", ["true", "false"], ids=["with text", "without"])
def test_a_real_run_under_stress_with_a_cascade(project, text):
    project.add_suite(size=70, options=5)
    project.write("fixtures/demo/suite.toml", SUITE)
    assert project.decisiongate("freeze").status == 0
    project.write("app.py", MODEL)
    project.write(
        "pyproject.toml",
        f"""
        [tool.decisiongate]
        report_text = {text}
        models.a = {{ backend = "python", model = "app:decide", served_temperature = 2 }}
        models.b = {{ backend = "tfidf" }}
        models.both = {{ backend = "cascade", first = "a", second = "b", threshold = 0.6 }}
        """,
    )
    run = project.pytest("evals", "-m", "gate", "--model=a", "--model=both", "--dg-report=report")
    result = project.decisiongate("verify", "report", "demo")
    assert result.status == 0, (run, result)
    assert "which answers flipped" in result.text
    assert "demo: matches its manifest" in result.text

    path = project.root / "report/scorecards.json"
    document = json.loads(path.read_bytes())
    cards = {each["condition"]: each for each in document["scorecards"] if each["model"] == "a"}
    cards["reorder"]["measures"]["flips"]["value"] /= 2
    cards["hierarchy_within"]["measures"]["hierarchical_accuracy"]["value"] = 1
    cards["oos_option"]["measures"]["false_rejection"] = None
    cards["base"]["raw"]["measures"]["ece"]["value"] = 0
    cards["base"]["thresholds"][0]["statement"] = "act at a confidence of 0.1 or more"
    path.write_text(json.dumps(document))
    result = project.decisiongate("verify", "report")
    assert (result.status, result.text.count("recomputed as")) == (1, 5), result
    assert "a on demo (reorder): measures.flips is" in result.text
