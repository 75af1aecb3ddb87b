"""A team's own suite with a rule, through real runs."""

import json
import re

import pytest

RULE = """
def action(answers):
    return "ship" if answers["paid"] and answers["size"] == "small" else "hold"
"""
MODEL = """
import os
from pathlib import Path

def decide(state, questions):
    Path("asked").touch()
    number, paid, size = state.split()
    if os.environ.get("WORSE") and int(number) % 3 == 0:
        paid = {"yes": "no", "no": "yes"}[paid]
    yes, small = 0.9 if paid == "yes" else 0.1, 0.9 if size == "small" else 0.1
    answers = {
        "paid": {"true": yes, "false": 1 - yes},
        "size": {"small": small, "large": 1 - small},
        "action": {"ship": 0.6, "hold": 0.4},
    }
    if os.environ.get("REFUSE") and int(number) < 8:
        del answers["paid"]
    return answers
"""
SUITE = """
data = "../../orders.csv"
state = "text"
id = "id"
stress = ["reorder"]

[questions.paid]
type = "noul"
instructions = "Is it paid?"

[questions.size]

[questions.action]
rule = "shop.rules:action"
"""
EVAL = """
import pytest

@pytest.mark.suite("orders")
def test_composed(scorecard, baseline):
    baseline.check(scorecard.composed)
    assert scorecard.composed.accuracy >= 0.95
"""
RUN = ("evals", "-m", "orders", "--model=python:app:decide,name=app")


@pytest.fixture(autouse=True)
def _orders(project):
    rows = ["id,text,paid,size,action"]
    for n in range(80):
        paid, size = ("no", "yes")[n % 2], ("large", "small")[n % 4 < 2]
        action = "ship" if n % 4 == 1 or n == 6 else "hold"
        rows.append(f"o{n:02d},{n} {paid} {size},{paid},{size},{action}")
    project.write("orders.csv", "\n".join(rows))
    project.write("shop/rules.py", RULE)
    project.write("app.py", MODEL)
    project.write("fixtures/orders/suite.toml", SUITE)
    project.write("evals/test_orders.py", EVAL)
    assert project.decisiongate("freeze").status == 0


def composition(result):
    section = result.text.partition("app on orders, composition")[2]
    return re.split(" app on orders| ---| ===", section)[0]


def test_the_gate_goes_red_when_an_atom_gets_worse(project):
    recorded = project.pytest(*RUN, "--snapshot-update")
    assert recorded.status == 0, recorded
    ((name, content),) = project.baselines().items()
    assert name.startswith("orders-base-app+composed-")
    assert {row[1] for row in json.loads(content)["decisions"]} == {"action"}
    told = composition(recorded)
    assert "composing action by its rule changes accuracy by +0.725" in told
    assert "may be noise" not in told
    assert "disagrees with the gold action of 1 of 80 items" in told
    assert "the labels are wrong: o06" in told

    worse = project.pytest(*RUN, WORSE="1")
    assert worse.status == 1
    assert "app on orders, composed: accuracy" in worse.text
    assert "ship -> hold" in worse.text


@pytest.mark.full
def test_workers_tell_the_same_and_pass_against_the_baseline(project):
    recorded = project.pytest(*RUN, "--snapshot-update")
    spread = project.pytest(*RUN, "-n", "2", CI="1")
    assert "composed: unchanged from the baseline" in spread.text
    assert composition(spread) == composition(recorded) != ""


def test_refusals_that_the_whole_scorecard_can_bear_still_fail_the_composed_one(project):
    result = project.pytest(*RUN, "--snapshot-update", REFUSE="1")
    assert (result.status, project.baselines()) == (1, {})
    assert "left 8 of 80 decisions unanswered" in result.text
    assert "8 x the rule needs 'paid': invalid" in result.text


@pytest.mark.parametrize(
    ("source", "message", "arguments"),
    [
        pytest.param("def action(:", "cannot be loaded: SyntaxError", (), marks=pytest.mark.full),
        pytest.param("", "cannot be loaded: module", ("-n", "2"), marks=pytest.mark.full),
        (RULE.replace('"ship"', '"send"'), "paid = True, size = 'small', returned 'send'", ()),
    ],
    ids=["syntax", "absent", "no option"],
)
def test_a_faulty_rule_is_one_error_before_any_request(project, source, message, arguments):
    project.write("shop/rules.py", source)
    result = project.pytest(*RUN, *arguments)
    assert (result.status, result.text.count(message)) == (4, 1), result
    assert not (project.root / "asked").exists()


def test_no_other_suite_imports_the_rule(project):
    project.write("shop/rules.py", "open('imported', 'w').close()")
    project.add_suite()
    assert project.decisiongate("verify").status == 0
    result = project.pytest("evals", "-m", "demo and gate", RUN[-1])
    assert ("demo: 40 decisions" in result.text, "composition" in result.text) == (True, False)
    assert not (project.root / "imported").exists()


@pytest.mark.full
def test_a_stress_condition_is_not_composed_but_its_reference_is(project):
    project.write("shop/rules.py", "")
    assert project.pytest("evals", "-m", "orders_stress", RUN[-1]).status == 4
    project.write("shop/rules.py", RULE)
    result = project.pytest("evals", "-m", "orders_stress", RUN[-1])
    assert result.status == 1
    assert 'pytest.mark.suite("orders", condition="base")' in result.text
    assert result.text.count("on orders, composition") == 1


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('rule = "shop.rules"', 'Write rule = "package.module:function"'),
        (
            'rule = "shop.rules:action"\ntype = "multi"',
            "a multi-label question cannot have a `rule`",
        ),
    ],
)
def test_a_mistake_in_the_suite_file(project, lines, message):
    project.write("fixtures/orders/suite.toml", SUITE.replace('rule = "shop.rules:action"', lines))
    assert message in project.decisiongate("freeze").text
