"""Reports to test the page on."""

import csv
import json

from pytest_decisiongate.report.files import write_reports
from pytest_decisiongate.report.records import scorecard_record
from pytest_decisiongate.report.result import RunResult
from pytest_decisiongate.scoring.settings import Settings

from support.project import EVAL

HOSTILE = (
    "=</script><script>alert(1)</script><img src=x onerror=alert(1)>|`$x$`[red]\x1b[31m{{7*7}}"
)
SHOWN = HOSTILE.replace("\x1b", "\\x1b")
SECRET = "hunter2"
MODEL = """
def good(state, questions):
    return _answer(state, questions, lambda n: n % 10 == 0)

def poor(state, questions):
    if state.endswith(" 7"):
        raise ValueError(f"cannot read {state}")
    return _answer(state, questions, lambda n: n % 2 == 0)

def _answer(state, questions, errs):
    n = int(state.split()[-1])
    ((name, question),) = questions.items()
    keys = sorted(question["criteria"])
    pick, sure = keys[(n + errs(n)) % 2], 0.6 + n / 200
    return {name: {key: sure if key == pick else 1 - sure for key in keys}}
"""


def add_hostile_suite(project, size=40):
    """Every state holds `HOSTILE` and `SECRET`, and so does the error of `poor`."""
    with project.write("demo.csv", "").open("w", encoding="utf-8", newline="") as file:
        rows = (
            (f"i{n}", f"{HOSTILE} {SECRET} {n}", (HOSTILE, "plain")[n % 2]) for n in range(size)
        )
        csv.writer(file).writerows([("id", "text", "team"), *rows])
    question = f'[questions.{json.dumps(HOSTILE)}]\nlabel = "team"\n'
    definition = f'data = "../../demo.csv"\nstate = "text"\nid = "id"\n{question}'
    project.write("fixtures/demo/suite.toml", definition)
    project.write("evals/test_demo.py", EVAL.format(suite="demo"))
    project.write("reported_models.py", MODEL)
    frozen = project.decisiongate("freeze")
    assert frozen.status == 0, frozen


def spec(function, name=None):
    return f"--model=python:reported_models:{function},name={name or function}"


def card_of(scorecard):
    """As `scorecards.json` has it, to be edited."""
    return scorecard_record(scorecard, Settings()).as_json()


def result_of(*cards, **members):
    return RunResult(scorecards=cards, **members)


def written(folder, result):
    write_reports(folder, RunResult.model_validate(result), [])
    return folder


def read(folder):
    return json.loads((folder / "scorecards.json").read_bytes())
