"""What `Policy.decide` takes. A broken reply is escalated, and a program's mistake is raised."""

import json
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from pytest_decisiongate import Policy, PolicyMismatch

from support.project import CHECKOUT

QUESTIONS = {
    "team": ("choice", ["billing", "access", "other"]),
    "digit": ("choice", ["0", "1", "2"]),
    "month": ("choice", [str(n) for n in range(12)]),
    "flag": ("choice", ["False", "True"]),
    "urgent": ("noul", ["false", "true"]),
    "level": ("score", ["low", "mid", "high"]),
    "priority": ("score", ["2", "1", "0"]),
    "tags": ("multi", ["login", "money"]),
}
CLASSES = ["access", "billing", "other"]
ROW = [0.015, 0.98, 0.005]
SURE = dict(zip(CLASSES, ROW, strict=True))


class Tensor:
    """As much of a torch tensor as is used, since the core tests run without torch."""

    def __init__(self, values):
        self.shape, self.tolist = np.shape(values), lambda: values


class Column:
    """The same of a polars Series, which has no index."""

    def __init__(self, values):
        self.shape, self.to_list = (len(values),), lambda: values


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    document = json.loads((CHECKOUT / "tests/compatibility/format_1/policy.json").read_bytes())
    rule = document["questions"]["team"] | {"threshold": 0.8, "scaled": False, "reject": None}
    document["questions"] = {
        name: rule | {"type": kind, "labels": labels} for name, (kind, labels) in QUESTIONS.items()
    }
    path = tmp_path_factory.mktemp("policy") / "policy.json"
    path.write_text(json.dumps(document))
    return Policy.load(path)


def decide(policy, question, given, labels):
    return policy.decide(question, given, **({} if labels is None else {"labels": labels}))


def test_a_classifiers_rows_get_the_rulings_of_the_same_mappings(policy):
    features = np.random.default_rng(0).normal(size=(90, 3))
    model = LogisticRegression().fit(features, np.array(CLASSES)[features.argmax(axis=1)])
    rows = model.predict_proba(features)
    expected = [policy.decide("team", dict(zip(CLASSES, row, strict=True))) for row in rows]
    frame = pd.DataFrame(rows, columns=model.classes_)
    assert [policy.decide("team", row) for _, row in frame.iterrows()] == expected
    assert [policy.decide("team", row, labels=model.classes_) for row in rows] == expected
    assert {each.accepted for each in expected} == {True, False}


@pytest.mark.parametrize(
    ("question", "given", "labels", "label"),
    [
        ("team", ROW, CLASSES, "billing"),
        ("team", tuple(ROW), pd.Index(CLASSES), "billing"),
        ("team", np.float32(ROW), np.array(CLASSES), "billing"),
        ("team", np.float16(ROW), SURE.keys(), "billing"),
        ("team", np.longdouble(ROW), CLASSES, "billing"),
        ("team", SURE.values(), CLASSES, "billing"),
        ("team", Tensor(ROW), CLASSES, "billing"),
        ("team", Column(ROW), Column(CLASSES), "billing"),
        ("team", pd.Series(ROW), CLASSES, "billing"),
        ("team", pd.Series(SURE), None, "billing"),
        ("team", pd.Series(SURE, dtype="Float32"), CLASSES[::-1], "billing"),
        ("team", {np.str_(k): np.float32([v]) for k, v in SURE.items()}, None, "billing"),
        ("team", {k: Decimal(str(v)) for k, v in SURE.items()}, None, "billing"),
        ("digit", dict(zip(np.arange(3), ROW, strict=True)), None, "1"),
        ("digit", ROW, np.array([1.0, 2.0, 0.0]), "2"),
        ("digit", pd.Series(ROW), None, "1"),
        ("digit", pd.Series(ROW), [2, 0, 1], "0"),
        ("flag", [0.1, 0.9], np.array([False, True]), "True"),
        ("urgent", {np.False_: 0.1, np.True_: 0.9}, None, "true"),
        ("urgent", [0.1, 0.9], np.array([0, 1]), "true"),
        ("urgent", [0.1, 0.9], ["Yes", "No"], "false"),
        ("urgent", np.float32(0.9), None, "true"),
        ("urgent", [0.9], None, "true"),
        ("urgent", np.array([[0.1]]), None, "false"),
        ("level", [0.9, 0.1, 0], ["high", "low", "mid"], "high"),
        ("level", [0.9, 0.1, 0], [0, 1, 2], "low"),
        ("priority", [0.9, 0.1, 0], [0, 1, 2], "0"),
        ("priority", {"0": 0.9, "1": 0.1, "2": 0}, None, "2"),
        ("tags", np.array([0.95, 0.02]), ["money", "login"], ("money",)),
    ],
)
def test_each_form_of_a_sure_answer_is_accepted(policy, question, given, labels, label):
    ruling = decide(policy, question, given, labels)
    assert (ruling.label, ruling.accepted) == (label, True)


@pytest.mark.parametrize(
    ("question", "given", "labels", "error", "message"),
    [
        *(
            ("team", form(ROW), None, TypeError, "`labels=model.classes_`")
            for form in (list, tuple, np.array, Tensor, Column, pd.Series)
        ),
        ("urgent", np.array([0.1, 0.9]), None, TypeError, "a bare row"),
        ("level", pd.Series(ROW), None, TypeError, "a bare row"),
        ("month", pd.Series(np.eye(12)[2]), None, TypeError, "a bare row"),
        ("team", ROW[:2], CLASSES, ValueError, "2 values and 3 labels"),
        ("team", ROW, ["access", "billing", "access"], ValueError, "'access' more than once"),
        ("team", ROW, set(CLASSES), TypeError, "`labels` cannot be a set"),
        ("team", ROW, dict(enumerate(CLASSES)), TypeError, "`labels` cannot be a dict"),
        ("team", ROW, "abc", TypeError, "`labels` cannot be a str"),
        ("team", SURE, ["a", "b", "c"], ValueError, "labels of their own"),
        ("team", ROW, [0, 1, 2], PolicyMismatch, "'0' is in only one"),
        ("tags", [0.9], ["money"], PolicyMismatch, "'login' is in only one"),
        ("team", np.array([ROW]), CLASSES, TypeError, "ndarray, 1 by 3.*one row at a time"),
        ("team", [ROW] * 3, CLASSES, TypeError, "one row at a time"),
        ("team", pd.DataFrame([SURE]), None, TypeError, "DataFrame, 1 by 3"),
        ("urgent", pd.DataFrame({"false": [0.9]}), None, TypeError, "DataFrame, 1 by 1"),
        ("team", pd.DataFrame([SURE]).to_dict(), None, TypeError, "'access' holds a dict"),
        ("team", {"model": "v1", "answers": {}}, None, TypeError, "probabilities alone"),
        ("team", {"team": SURE}, None, TypeError, "'team' holds a dict"),
        ("urgent", {"type": "noul", "noul": 0.9}, None, TypeError, "chance of yes alone"),
        ("team", [{"label": "billing", "score": 0.98}], None, TypeError, "a list of mappings"),
        ("team", "billing", None, TypeError, "a single str"),
        ("team", json.dumps(SURE).encode(), None, TypeError, "a single bytes"),
        ("team", 0.98, None, TypeError, "a single float"),
        ("team", SimpleNamespace(**SURE), None, TypeError, "a single SimpleNamespace"),
        ("urgent", "0.9", None, TypeError, "a single str"),
        ("urgent", np.True_, None, TypeError, "a single bool"),
        ("tags", {"login": True, "money": False}, None, TypeError, "only True and False"),
        ("team", {k: str(v) for k, v in SURE.items()}, None, TypeError, "numbers as text"),
    ],
)
def test_a_mistake_in_the_program_is_raised(policy, question, given, labels, error, message):
    with pytest.raises(error, match=message):
        decide(policy, question, given, labels)


@pytest.mark.parametrize(
    ("question", "given", "labels"),
    [
        ("team", None, CLASSES),
        ("team", np.nan, None),
        ("team", pd.NA, None),
        ("team", np.array([np.nan, 0.98, 0.02]), CLASSES),
        ("team", [None, 0.98, 0.02], CLASSES),
        ("team", [0.9, 0.9, 0.9], CLASSES),
        ("team", SURE | {"other": "unsure"}, None),
        ("team", pd.Series(SURE | {"other": None}, dtype="Float64"), None),
        ("team", pd.Series({"billing": 0.9}), None),
        ("urgent", pd.Series({"false": 0.9}), None),
        ("urgent", np.array([np.nan]), None),
        ("urgent", 1.7, None),
    ],
)
def test_a_broken_reply_is_escalated(policy, question, given, labels):
    ruling = decide(policy, question, given, labels)
    assert (ruling.label, ruling.accepted) == (None, False)


def test_a_ruling_is_true_only_if_it_is_accepted(policy):
    assert [bool(policy.decide("urgent", each)) for each in (0.1, 0.6, None)] == [
        True,
        False,
        False,
    ]
