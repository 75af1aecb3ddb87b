"""No key, state or command to a CI system gets out through what a model says or raises."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.server import Response

# Each secret begins with this, so that a search also finds one that was escaped or cut.
MARK = "Zq81"
ENV = {
    "GEMINI_API_KEY_PROD": f"{MARK}prod+/={'k' * 60}",
    "db_passwd": f"{MARK}lower\"'\\case",
    "POPPED_KEY": f"{MARK}popped-at-import",
    "MAX_TOKENS": "100000000",
}
MODEL = "--model=python:app:decide,name=app"
EVERYTHING = ("-vv", "-rA", "--dg-report=report", "--junitxml=junit.xml")
LEAKY = """
import json, os
from urllib.parse import quote, quote_plus
from pytest_decisiongate import Outage, Reply, Unsupported

KEY, PASSWORD = os.environ["GEMINI_API_KEY_PROD"], os.environ["db_passwd"]
POPPED = os.environ.pop("POPPED_KEY", "")
LATE = os.environ["Dotenv_Credentials"] = "zQ81".swapcase() + "set-after-the-start"
UNKNOWN = "zQ81".swapcase() + "-from-a-vault"
TOLD = " ".join([
    KEY, quote(KEY), quote_plus(KEY), repr(PASSWORD), json.dumps(PASSWORD), POPPED, LATE,
    f"https://me:{UNKNOWN}@host/?api_key={UNKNOWN}", repr({"x-api-key": UNKNOWN}),
    f"Authorization: Bearer {UNKNOWN}", "limit 100000000",
]) + "\\n::error::one\\n   ::warning file=a::two\\r::notice::3 ##[error]four ##vso[task.complete]"

class Client:
    def __repr__(self):
        return f"Client({KEY})"

def even(questions):
    return {q: dict.fromkeys(each["criteria"], 0.25) for q, each in questions.items()}
"""
DECIDE = """
def decide(state, questions):
    answer, number = even(questions), int(state.split()[-1])
    if number == 0:
        raise RuntimeError(TOLD)
    if number == 1:
        float(state)
    if number == 2:
        answer["team"]["label00"] = KEY
    if number == 3:
        answer["team"]["label00"] = Client()
    if number == 4:
        answer["team"][KEY] = 0
    if number == 5:
        return Reply(unanswered={"team": f"{state} has too many tokens for {KEY}"})
    answer["debug"] = {"x-api-key": UNKNOWN, "sent": [{"Authorization": UNKNOWN}]}
    return Reply(answer, version=f"v1 {KEY}", dropped={"team": [KEY]})
"""


def leaks(project, *results):
    files = [path for path in project.root.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    found = [path.name for path in files if MARK.encode() in path.read_bytes()]
    return found + [line for each in results for line in each.output.splitlines() if MARK in line]


def commands(*results):
    lines = [line for each in results for line in each.output.splitlines()]
    return [
        line
        for line in lines
        if line.lstrip().startswith("::") or "##[" in line or "##vso[" in line
    ]


def test_what_a_function_raises_or_returns_leaks_nowhere(project, workers):
    project.add_suite(8)
    project.write("app.py", LEAKY + DECIDE)
    result = project.pytest("evals", MODEL, "--runxfail", *EVERYTHING, *workers, **ENV)
    assert "RuntimeError: [redacted] [redacted]" in result.text
    assert "limit 100000000" in result.text
    exported = project.decisiongate("export", MODEL)
    assert exported.status == 0, exported
    assert (leaks(project, result, exported), commands(result)) == ([], [])


def test_an_export_holds_only_the_kind_of_each_failure(project):
    project.add_suite(8)
    project.write("app.py", LEAKY + DECIDE)
    project.pytest("evals", "-m", "gate", MODEL, **ENV)
    project.decisiongate("export", MODEL)
    text = (project.root / "answers.jsonl").read_text()
    kinds = [json.loads(line).get("unanswered", {}).get("team") for line in text.splitlines()]
    assert kinds == [*["raised"] * 2, *["invalid"] * 3, "(left out)", None, None]
    assert "state" not in text


def test_an_unredacted_store_or_recording_is_redacted_when_it_is_read(project):
    project.add_suite(4)
    project.write("app.py", "def decide(state, questions):\n    raise ValueError('HERE')")
    project.pytest("evals", "-m", "gate", MODEL)
    key = ENV["GEMINI_API_KEY_PROD"]
    with closing(sqlite3.connect(project.root / ".decisiongate/answers.sqlite")) as db, db:
        unchecked = "json_remove(reply, '$.checksum')"
        db.execute(f"UPDATE answers SET reply = replace({unchecked}, 'HERE', ?)", [key])
    lines = [
        {"id": "i000", "unanswered": {"team": f"raised ValueError: {key}"}},
        {"id": "i001", "error": "x" * 280 + key, "version": "v" * 180 + key},
    ]
    project.write("old.jsonl", "\n".join(map(json.dumps, lines)))
    models = MODEL, "--model=recorded:old.jsonl", "--dg-answers=offline"
    result = project.pytest("evals", *models, *EVERYTHING, **ENV)
    assert "raised ValueError: [redacted]" in result.text
    assert sorted(leaks(project, result)) == ["answers.sqlite", "old.jsonl"]


FIXTURE = """
import pytest
from app import TOLD, Outage, Unsupported

class Faulty:
    def __init__(self, member, error):
        self.name = f"{member}-{error.__name__}"
        def fault(*_):
            raise error(TOLD)
        setattr(self, member, fault)

    def answer(self, requests):
        return [{} for _ in requests]

FAULTS = [
    ("check", Unsupported), ("check", Outage), ("fit", Unsupported), ("fit", ValueError),
    ("load", Outage), ("answer", Unsupported), ("answer", SystemExit), ("forget", ValueError),
]

@pytest.fixture(params=FAULTS, ids=lambda each: each[0])
def backend(request):
    return Faulty(*request.param)
"""
OTHER_TESTS = """
import pytest

@pytest.mark.suite("demo")
def test_gate(scorecard):
    pass

@pytest.mark.suite("demo")
def test_latency(latency):
    latency.measure(1)

def test_adapter(conformance):
    conformance.check()
"""


def test_no_member_of_a_backend_leaks_in_any_kind_of_test(project):
    project.add_suite(8)
    project.write("app.py", LEAKY)
    project.write("conftest.py", FIXTURE)
    project.write("evals/test_demo.py", OTHER_TESTS)
    chosen = "-m", "demo or latency or adapter", "-k", "gate or latency or choice_keys"
    # A conftest removes its variable before the plugin is loaded, so that one cannot be known.
    env = ENV | {"POPPED_KEY": "", "PYTEST_ADDOPTS": "-p no:hypothesispytest -p no:anyio"}
    result = project.pytest("evals", *chosen, *EVERYTHING, **env)
    assert sum(result.outcomes.get(each, 0) for each in ("failed", "error", "skipped")) == 24
    assert result.text.count("[redacted] [redacted]") > 8
    assert (leaks(project, result), commands(result)) == ([], [])


PLUGINS = """
from app import TOLD

class Unclosable:
    def answer(self, requests):
        return [{} for _ in requests]

    def close(self):
        raise OSError(TOLD)

def unmakeable():
    raise ValueError(TOLD)
"""


@pytest.mark.parametrize(
    "models",
    [
        ("unclosable", "python:broken:decide", "python:slow:decide,timeout=0.05"),
        pytest.param(("unmakeable",), marks=pytest.mark.full),
    ],
    ids=lambda each: each[0],
)
def test_making_importing_timing_out_and_closing_leak_nothing(project, models):
    project.add_suite(4)
    project.write("app.py", LEAKY)
    project.write("conftest.py", "")
    project.write("theirs.py", PLUGINS)
    project.write("theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    project.write(
        "theirs-1.dist-info/entry_points.txt",
        "[decisiongate.backends]\nunclosable = theirs:Unclosable\nunmakeable = theirs:unmakeable\n",
    )
    project.write("broken.py", "from app import TOLD\nraise ValueError(TOLD)")
    project.write(
        "slow.py", f"import time\ndef decide(*_):\n    time.sleep(1)  # https://me:{MARK}@host"
    )
    specs = [f"--model={each}" for each in models]
    result = project.pytest("evals", "-m", "gate", *specs, *EVERYTHING, **ENV)
    assert "Error: [redacted] [redacted]" in result.text
    assert (leaks(project, result), commands(result)) == (["slow.py"], [])


def test_a_servers_message_is_redacted_before_it_is_cut(project, server):
    project.add_suite(4)
    project.use(server)
    server.respond = lambda _: Response(400, {"detail": "x" * 280 + ENV["GEMINI_API_KEY_PROD"]})
    result = project.pytest("evals", "--model=jev", *EVERYTHING, **ENV)
    assert "refused: HTTP 400: xxx" in result.text
    assert leaks(project, result) == []


def test_the_commands_own_errors_leak_nothing(project):
    project.add_suite(4)
    address = f"https://me:{MARK}@host/##[error]"
    results = [
        project.decisiongate("policy", "demo", f"--model={address},oops"),
        project.decisiongate("export", f"--model=python:{address},name=a"),
    ]
    assert [each.status for each in results] == [2, 2]
    assert (leaks(project, *results), commands(*results)) == ([], [])


def test_no_label_id_or_state_becomes_a_command(project):
    labels = ["::error::a", "##[error]b", "##vso[c]", "d ::warning::d"]
    rows = "".join(
        f"::error::{n},{'word ' * n}::error::x ##[group] {n},{labels[n % 4]}\n" for n in range(20)
    )
    project.write("rows.csv", f"id,text,team\n{rows}")
    project.write("app.py", LEAKY + "def decide(state, questions):\n    return even(questions)")
    spec = MODEL.removeprefix("--model=")
    results = [
        project.decisiongate("init", "rows.csv", "--state=text", "--label=team", "--id=id"),
        project.pytest("evals", MODEL, f"{MODEL}2", *EVERYTHING, **ENV),
        project.decisiongate("overlap", "rows", "rows.csv"),
        project.decisiongate("compare", spec, f"{spec}2"),
        project.decisiongate("suites"),
    ]
    assert [each.status for each in results] == [0, 0, 1, 0, 0], results
    assert commands(*results) == []
