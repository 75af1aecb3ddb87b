"""`sklearn:FILE` in real runs."""

import hashlib
import runpy
import sys
from types import SimpleNamespace

import joblib
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pytest_decisiongate.conformance import probes

from support.project import EVAL

pytestmark = pytest.mark.full

MODEL = "--model=sklearn:router.joblib,name=router"


def save(project, labels, *first_steps):
    """A model that gives `state n` the label at place n."""
    steps = *first_steps, CountVectorizer(token_pattern=r"\d+"), MultinomialNB(alpha=0.001)
    texts = [f"state {n}" for n in range(len(labels))]
    joblib.dump(make_pipeline(*steps).fit(texts, labels), project.root / "router.joblib")


def test_a_custom_step_and_a_label_that_the_suite_lacks(project, monkeypatch):
    stress = 'stress = ["cardinality", "reorder", "naming"]\noption_counts = [2]'
    gold = [f"label{n:02d}" for n in project.add_suite(size=12, extra=stress)]
    source = project.write(
        "cleaning.py", "def clean(texts):\n    return [t.lower() for t in texts]"
    )
    clean = runpy.run_path(str(source), run_name="cleaning")["clean"]
    monkeypatch.setitem(sys.modules, "cleaning", SimpleNamespace(clean=clean))
    save(project, [*gold[:9], "spam", "spam", "spam"], FunctionTransformer(clean))

    result = project.pytest(".", MODEL, "--snapshot-update", "--dg-report=../report", cwd="evals")
    assert "left 3 of 12 decisions unanswered" in result.text, result
    cards = {card["condition"]: card for card in project.scorecards()}
    digest = hashlib.sha256((project.root / "router.joblib").read_bytes()).hexdigest()
    assert cards["base"]["versions"] == [f"sha256:{digest[:16]}"]
    assert "its likeliest label is not an option: 'spam'" in result.text
    assert len(cards) > 5
    for name, card in cards.items():
        if name.startswith("options_"):
            assert card["unanswered"] == 0
        else:
            assert (card["unanswered"], card["measures"]["accuracy"]["value"]) == (3, 0.75)


def test_columns_of_a_csv(project):
    frame = pd.DataFrame({"text": ["404", "hi"] * 6, "amount": [0, 0, 50.5] * 4})
    frame["fraud"] = frame["amount"] > 1
    frame.assign(text=frame["text"] + [f" {n}" * (n > 0) for n in range(12)]).to_csv(
        project.root / "rows.csv", index=False
    )
    steps = make_column_transformer((CountVectorizer(), "text"), ("passthrough", ["amount"]))
    model = make_pipeline(steps, MultinomialNB()).fit(frame[["text", "amount"]], frame["fraud"])
    joblib.dump(model, project.root / "router.joblib")
    definition = 'data = "../../rows.csv"\nstate = ["amount", "text"]\n[questions.fraud]'
    project.write("fixtures/rows/suite.toml", definition)
    project.write("evals/test_rows.py", EVAL.format(suite="rows"))
    assert project.decisiongate("freeze", "rows").status == 0
    result = project.pytest("evals", MODEL, "--snapshot-update", "--runxfail")
    assert (result.status, result.outcomes) == (0, {"passed": 13}), result


def test_a_policy_notices_a_swapped_file(project):
    gold = [f"label{n:02d}" for n in project.add_suite(size=200)]
    save(project, gold)
    assert project.pytest("evals", "-m", "gate", MODEL, "--snapshot-update").status == 0
    made = project.decisiongate("policy", "demo", MODEL, "--risk=0.2", "-o", "policy.json")
    assert made.status == 0, made
    gate = "def test_policy(scorecard, policy):\n    policy.check(scorecard, 'policy.json')\n"
    project.write("evals/test_demo.py", EVAL.format(suite="demo").partition("def ")[0] + gate)
    save(project, [*gold, "label00"])
    result = project.pytest("evals", MODEL)
    assert result.status == 1, result
    assert "sha256:" in result.text.partition("FAILURES")[2].partition("decisiongate")[0], result


def test_the_adapter_checks(project):
    assert project.decisiongate("init", "--adapter").status == 0
    topics = probes.TOPICS[0]
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(topics, list("abcd"))
    joblib.dump(model, project.root / "router.joblib")
    result = project.pytest("evals", "-m", "adapter", MODEL, CI="true")
    assert result.status == 0, result
    assert result.outcomes["passed"] >= 6, result
