"""Edits every number of reports from real runs, which together have every kind of table."""

import json
import re
import shutil
from functools import reduce
from operator import getitem

import pytest

from pytest_decisiongate.report.files import read_result
from pytest_decisiongate.report.result import RunResult
from pytest_decisiongate.report.verification.checking import Recomputed
from pytest_decisiongate.report.verification.differences import first_difference

from support.needle import add_needle
from support.project import Project

pytestmark = pytest.mark.full

CANNOT_BE_CHECKED = {"state": "the excerpts of states, which no other file holds"}
"""Each member with a digit in it that may be edited unnoticed, and what `verify` says of it."""
KINDS = {
    *("cardinality", "hierarchy", "naming", "reorder", "retest"),
    *("composition", "costs", "needle", "comparison", "findings"),
}
TICKETS = """
data = "../../tickets.csv"
state = "text"
id = "id"
weight = "weight"
out_of_scope = "other"
stress = ["cardinality", "hierarchy", "oos_option", "reorder", "retest"]
option_counts = [2]

[questions.team]
groups = { first = ["a", "b"], second = ["c", "d"] }
max_miss = { a = 0.5 }
costs = { review = 2, mistake = 5, missed = { a = 20 } }
"""
ORDERS = """
data = "../../orders.csv"
state = "text"
id = "id"
split = "split"
required = "required"
segments = ["shop"]
stress = ["naming"]

[questions.paid]
type = "noul"
instructions = "Is it paid?"

[questions.tags]
type = "multi"

[questions.action]
rule = "rules:action"
"""
RULE = """
def action(answers):
    return "ship" if answers["paid"] and "x" not in answers["tags"] else "hold"
"""
MODELS = """
import os
from random import Random
from pytest_decisiongate import Reply

def answer(state, questions, lead):
    if state.split()[1] == "7" and os.environ.get("WORSE"):
        return Reply({}, dict.fromkeys(questions, f"refused: {state}"), cost=0)
    found = {}
    for name, question in questions.items():
        described = question.get("criteria") or {"true": "", "false": ""}
        random = Random(f"{state} {name} {list(described)} {lead}")
        weights = {k: random.random() ** 2 + lead * (k in state.split()) for k in described}
        total = 1 + lead if question["type"] == "multi" else sum(weights.values())
        found[name] = {key: each / total for key, each in weights.items()}
    return Reply(found, cost=lead / 1000, input_tokens=len(state))

def strong(state, questions):
    return answer(state, questions, 0.2 if os.environ.get("WORSE") else 3)

def weak(state, questions):
    return answer(state, questions, 0.5)

def steady(state, questions):
    return answer(state, questions, 3)
"""
EVALS = """
import pytest

@pytest.mark.suite("tickets")
def test_tickets(scorecard, baseline):
    baseline.check(scorecard)

@pytest.mark.suite("orders")
def test_orders(scorecard):
    assert scorecard.decisions

PARTS = {
    "composed": lambda card: card.composed.scaled,
    "tuned": lambda card: card.question("tags").tuned,
    "some": lambda card: card.segment("shop", "north").without(["o03"]),
}

@pytest.mark.parametrize("part", PARTS)
@pytest.mark.suite("orders", condition="base")
def test_part(scorecard, baseline, part):
    baseline.check(PARTS[part](scorecard))
"""
NEEDLE = """
import pytest

@pytest.mark.suite("needle")
def test_needle(scorecard, baseline):
    baseline.check(scorecard)
"""
STRONG, WEAK, STEADY = (f"--model=python:app:{n},name={n}" for n in ("strong", "weak", "steady"))


def write_rows(project, *, later):
    """Later, a row is gone, some are new and one text is edited."""
    tickets = ["id,text,team,weight"]
    for n in range(later, 60 + 4 * later):
        team, edit = "abcd"[n % 4] if n % 12 != 11 else "other", " again" * (later and n == 5)
        tickets.append(f"t{n:02d},SECRET {n} {team}{edit},{team},{1 + n % 3}")
    project.write("tickets.csv", "\n".join(tickets))
    orders = ["id,text,paid,tags,action,shop,required,split"]
    for n in range(90):
        paid, tags = ("false", "true")[n % 2], ("x", "y", "x y")[n % 3]
        action = "ship" if (paid, tags) == ("true", "y") or n == 2 else "hold"
        labels = f"{paid},{tags.replace(' ', ';')},{action}"
        others = ("north", "south")[n % 5 == 0], str(later and n < 9), ("test", "val")[n >= 50]
        orders.append(f"o{n:02d},SECRET {n} {paid} {tags} {action},{labels},{','.join(others)}")
    project.write("orders.csv", "\n".join(orders))
    frozen = project.decisiongate("freeze", "tickets", "orders")
    assert frozen.status == 0, frozen


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Each folder in its `reports` is of a run against earlier baselines."""
    project = Project(tmp_path_factory.mktemp("verify") / "project")
    files = {"app.py": MODELS, "rules.py": RULE, "evals/test_all.py": EVALS}
    files |= {"fixtures/tickets/suite.toml": TICKETS, "fixtures/orders/suite.toml": ORDERS}
    for name, text in files.items():
        project.write(name, text)
    write_rows(project, later=False)
    recorded = project.pytest("evals", STRONG, "--snapshot-update")
    assert recorded.status == 0, recorded
    write_rows(project, later=True)

    def report(name, *arguments):
        run = project.pytest(*arguments, f"--dg-report=reports/{name}", WORSE="1")
        assert "Reports are in" in run.text, run

    report("workers", "evals", STRONG, WEAK, "-n", "2")
    project.write("pyproject.toml", "[tool.decisiongate]\nreport_text = false\nrisk = 0.2")
    kinds = "reorder or naming"  # Some of these are held against a condition that is not scored.
    report("sample", "evals", WEAK, STEADY, "--dg-baseline=strong", "--dg-limit=40", "-m", kinds)
    report("no_text", "evals", STRONG, "-k", "test_part")

    parts = '["records", "final_state", "with_summary", "judge_summary"]'
    add_needle(project, f"parts = {parts}\nscenarios = 4\nlengths = [384, 768]\ndepths = [0.5]")
    project.write("evals/test_needle.py", NEEDLE)
    reader = "evals/test_needle.py", "--model=python:needle_readers:{},name=reader"
    assert project.pytest(reader[0], reader[1].format("faithful"), "--snapshot-update").status == 0
    report("needle", reader[0], reader[1].format("two_updates"))
    project.write("rules.py", "raise SystemExit('verify must not import this')")
    return project


@pytest.fixture(params=["workers", "sample", "no_text", "needle"])
def folder(project, request):
    return project.root / "reports" / request.param


def with_digits(value, path=()):
    """The path of every number, and of every text that has one."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from with_digits(value[key], (*path, key))
    elif re.search(r"\d", str(value)):
        yield path


def edited(value):
    if isinstance(value, str):
        return re.sub(r"\d", lambda digit: str((int(digit[0]) + 1) % 10), value, count=1)
    return value - 1 if isinstance(value, int) else value * 1.0001 + 1e-9


def edit(document, path):
    owner = reduce(getitem, path[:-1], document)
    owner[path[-1]] = edited(owner[path[-1]])


def test_the_reports_have_every_kind_of_table(project):
    results = [read_result(each) for each in (project.root / "reports").iterdir()]
    assert {each.kind for result in results for each in result.summaries} == KINDS
    cards = [each for result in results for each in result.scorecards]
    changes = [each for result in results for each in result.changes]
    assert any(card.effective_decisions and card.thresholds[0].policy for card in cards)
    assert any(each.other_regressions and each.now_wrong.listed for each in changes)
    assert any("was edited" in note for each in changes for note in each.notes)
    assert {"composed", "tuned", "items left out"} <= {n for each in changes for n in each.part}
    assert any(result.required_misses for result in results)
    assert any(each.baseline and "a sample of" in each.headline for each in changes)
    assert json.loads((project.root / "reports/sample/verification.json").read_bytes())[
        "references"
    ]


def test_every_number_is_checked_or_listed(folder):
    recomputed = Recomputed(folder)
    sound = recomputed.check(read_result(folder))
    assert (sound.mismatches, sound.pages) == ([], ["index.html", "summary.md"])
    assert sound.unchecked == set(CANNOT_BE_CHECKED.values())

    # Each edit has a mismatch of its own, so one comparison stands for one with each edit.
    document = json.loads((folder / "scorecards.json").read_bytes())
    digests = {"decisions_sha256", "verification_sha256"}  # The test of whole runs edits these.
    paths = [n for n in with_digits(document) if n[-1] not in {*CANNOT_BE_CHECKED, *digests}]
    # Names pair the entries of the two results, and so cannot be edited along with the rest.
    paths = [path for path in paths if not (len(path) == 3 and path[-1] == "condition")]
    for path in paths:
        edit(document, path)
    found = recomputed.check(RunResult.model_validate(document)).mismatches
    assert len(found) == len(paths) > 500


def test_every_number_of_the_pages_is_checked(folder):
    for name in ("index.html", "summary.md"):
        for line in (folder / name).read_text(encoding="utf-8").splitlines():
            for digit in list(re.finditer(r"\d(?!\d)", line))[:100]:
                other = line[: digit.start()] + edited(line[digit.start() :])
                assert first_difference(other.encode(), line.encode())


@pytest.mark.parametrize(
    ("name", "where", "named"),
    [
        ("scorecards.json", ("changes", 0, "measures", 0, "low"), "measures[0].low is"),
        ("scorecards.json", ("summaries", 0, "tables", 0, "rows", 0, 2, "high"), "composition"),
        ("scorecards.json", ("verification_sha256",), "verification.json does not match"),
        ("scorecards.json", ("decisions_sha256",), "decisions.jsonl does not match"),
        ("verification.json", '"among":', "verification.json does not match"),
        ("index.html", "<td>0.", "index.html, line"),
        ("summary.md", "| 0.", "summary.md, line"),
    ],
)
def test_one_edit_makes_the_command_exit_1(project, tmp_path, name, where, named):
    path = shutil.copytree(project.root / "reports/no_text", tmp_path / "report") / name
    text = path.read_text(encoding="utf-8")
    if isinstance(where, tuple):
        edit(document := json.loads(text), where)
        text = json.dumps(document)
    else:
        before, mark, after = text.partition(where)
        assert mark
        text = before + mark + edited(after)
    path.write_text(text, encoding="utf-8")
    result = project.decisiongate("verify", str(path.parent))
    assert (result.status, named in result.text) == (1, True), result


def test_taking_the_states_out_leaves_a_report_that_verifies(project, tmp_path):
    folder = shutil.copytree(project.root / "reports/workers", tmp_path / "report")
    assert "Took the texts out" in project.decisiongate("report", str(folder)).text
    for each in (folder, project.root / "reports/no_text", project.root / "reports/sample"):
        assert not any(b"SECRET" in path.read_bytes() for path in each.iterdir())
    checks = json.loads((folder / "verification.json").read_bytes())["checks"]
    states = {line[-1].get("state") for n in checks for line in n["baseline"]["decisions"]}
    assert states == {None, "edited"}
    result = project.decisiongate("verify", str(folder))
    assert result.status == 0, result
