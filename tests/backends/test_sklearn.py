"""Saved scikit-learn pipelines, against their own `predict_proba`."""

import pickle
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.base
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder
from sklearn.svm import LinearSVC

from pytest_decisiongate.backends import create_backend
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.question import Question

TEXTS = ["refund my invoice", "reset my password", "the app crashes"] * 4
TEAMS = ["billing", "access", "bugs"] * 4
TEAM = Question.choice(None, dict.fromkeys(TEAMS))
FRAME = pd.DataFrame(
    {
        "id": range(12),
        "text": ["404", *TEXTS[1:]],
        "amount": [1.5, np.nan, 30] * 4,
        "zip": ["01234", "99", "99", np.nan] * 3,
        "tier": [1, 2] * 6,
        "vip": [True, False, False] * 4,
    }
)


def on_text(labels=TEAMS, classifier=None):
    steps = TfidfVectorizer(), MultinomialNB() if classifier is None else classifier
    return make_pipeline(*steps).fit(TEXTS, labels)


def on_columns():
    categories = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    columns = make_column_transformer(
        (TfidfVectorizer(), "text"),
        (make_pipeline(SimpleImputer(), MinMaxScaler()), slice("amount", "amount")),
        (categories, ["zip"]),
        (OneHotEncoder(), [4]),
        ("passthrough", ["vip"]),
    )
    return make_pipeline(columns, MultinomialNB())


@pytest.fixture
def saved(tmp_path):
    def saved(model, name="model.joblib", **settings):
        if isinstance(model, bytes):
            (tmp_path / name).write_bytes(model)
        else:
            joblib.dump(model, tmp_path / name, compress=3)
        return create_backend("sklearn", {"model": str(tmp_path / name), **settings}, None)

    return saved


def ask(backend, states=TEXTS[:3], question=TEAM):
    replies = backend.answer([Request(state, {"q": question}) for state in states])
    return [Answer.read(reply, {"q": question}) for reply in replies]


def table(answers, labels):
    return np.array([[each.probabilities["q"][label] for label in labels] for each in answers])


@pytest.mark.parametrize(
    ("classes", "question", "settings"),
    [
        (
            TEAMS,
            Question.choice(None, dict.fromkeys(["Billing", "access", "bugs"]), neutral=True),
            {},
        ),
        (np.int8([10, 2, 1] * 4), Question.score(None, dict.fromkeys(["10", "2", "1"])), {}),
        ([3.0, 2.0, 1.0] * 4, Question.score(None, dict.fromkeys("321")), {}),
        ([1, 0, 2] * 4, TEAM, {"labels": "access|billing|bugs"}),
        ([False, True, True] * 4, Question.noul(None), {}),
        ([0, 1, 1] * 4, Question.noul(None), {}),
        (["no", "yes", "yes"] * 4, Question.noul(None), {}),
    ],
)
def test_each_class_finds_its_option(saved, classes, question, settings):
    model = on_text(classes)
    places = [list(model.classes_).index(each) for each in dict.fromkeys(classes)]
    answers = ask(saved(model, **settings), question=question)
    expected = model.predict_proba(TEXTS[:3])[:, places]
    assert table(answers, question.labels) == pytest.approx(expected)


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, MultiOutputClassifier, ClassifierChain])
def test_multi_label(saved, wrapper):
    model = on_text(
        np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]] * 4), wrapper(MultinomialNB(alpha=0.1))
    )
    backend = saved(model, labels="a|b|c")
    answers = ask(backend, question=Question.multi(None, dict.fromkeys("ba"), "empty"))
    assert [each.predicted("q") for each in answers] == [("a",), ("a", "b"), ()]
    with pytest.raises(Unsupported, match="it is a multi-label classifier"):
        ask(backend, question=Question.choice(None, dict.fromkeys("abc")))


@pytest.mark.parametrize(
    "wrapped",
    [lambda m: m, lambda m: GridSearchCV(m, {}, cv=2), lambda m: CalibratedClassifierCV(m, cv=2)],
    ids=["pipeline", "search", "calibrated"],
)
def test_the_cells_of_a_csv_get_the_types_of_the_fit(saved, wrapped):
    model = wrapped(on_columns()).fit(FRAME, TEAMS)
    cells = FRAME.drop(columns="id").astype(object).fillna("").map(str).assign(unknown="x")
    states = cells[cells.columns[::-1]].to_dict("records")
    backend, expected = saved(model), model.predict_proba(FRAME)
    assert table(ask(backend, states), model.classes_) == pytest.approx(expected)
    assert table(ask(backend, states[:1]), model.classes_) == pytest.approx(expected[:1])


def test_a_bad_row_costs_only_itself_and_a_missing_column_is_named(saved):
    backend = saved(on_columns().fit(FRAME, TEAMS))
    states = FRAME.drop(columns="id").to_dict("records")[:5]
    states[3]["amount"] = "a lot"
    answers = ask(backend, states)
    assert list(map(bool, answers)) == [True, True, True, False, True]
    assert answers[3].unanswered["q"].startswith("raised ValueError")
    question = {"q": backend.own_question}
    assert backend.answer([Request(states[3], question)])[0].ask_again
    with pytest.raises(Unsupported, match=r"the state lacks: tier, vip\. List them under `state`"):
        ask(backend, [{"text": "a", "amount": 1, "zip": "99"}])
    with pytest.raises(Unsupported, match="the state lacks: amount, zip, tier, vip"):
        ask(backend, ["only a text"])


def test_arrays_dicts_and_a_frame_of_one_column(saved):
    numbers = [[1, 0.5], [0, 2], [3, 3]] * 4
    records = [{"n": n, "kind": str(kind)} for n, kind in numbers]
    one_column = make_column_transformer((TfidfVectorizer(), "text"))
    for steps, given, states in (
        ([], numbers, [{"a": str(a), "b": str(b)} for a, b in numbers]),
        ([DictVectorizer()], records, [{k: str(v) for k, v in each.items()} for each in records]),
        ([one_column], FRAME, list(FRAME["text"])),
    ):
        model = make_pipeline(*steps, MultinomialNB()).fit(given, TEAMS)
        answers = ask(saved(model), states)
        assert table(answers, model.classes_) == pytest.approx(model.predict_proba(given))


def test_one_call_for_a_batch(saved, monkeypatch):
    backend, calls, real = saved(on_text()), [], MultinomialNB.predict_proba
    monkeypatch.setattr(MultinomialNB, "predict_proba", lambda *a: calls.append(1) or real(*a))
    assert (len(ask(backend, TEXTS)), len(calls)) == (12, 1)


def test_the_version_and_the_identity_are_of_the_contents(saved):
    content = pickle.dumps(on_text())
    first, moved = saved(content, "a.pkl"), saved(content, "b.pkl")
    swapped = saved(on_text(TEAMS[::-1]), "a.pkl")
    assert first.identity == moved.identity != swapped.identity
    assert ask(first)[0].version == ask(moved)[0].version != ask(swapped)[0].version


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: b"text,label\n", "is not a model that can be loaded"),
        (lambda: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (lambda: b"cno_such_module\nCleaner\n.", "No module named 'no_such_module'. The module"),
        (lambda: {"model": on_text()}, "holds a dict, which is not a classifier"),
        (lambda: on_text(classifier=LinearSVC()), "no predict_proba. Wrap"),
        (lambda: make_pipeline(TfidfVectorizer(), MultinomialNB()), "Fit it before"),
        (lambda: on_text(list("xyz") * 4), "label 'billing', and its own are x, y, z"),
        (lambda: MultinomialNB().fit(np.eye(12), TEAMS), "reads 12 features, and the state has 1"),
        (
            lambda: on_text(np.c_[TEAMS, TEAMS], MultiOutputClassifier(MultinomialNB())),
            "predicts 2 targets",
        ),
    ],
)
def test_a_file_that_cannot_answer(saved, model, message):
    with pytest.raises((Outage, Unsupported), match=message):
        ask(saved(model()))


def test_no_such_file(tmp_path):
    with pytest.raises(DecisionGateError, match=r"absent\.joblib: No such file"):
        create_backend("sklearn", {"model": str(tmp_path / "absent.joblib")}, None)


def test_another_release_of_scikit_learn(saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.2.3")
        content = pickle.dumps(on_text())
    with pytest.raises(Outage, match=r"saved by scikit-learn 1\.2\.3.*check_version=false"):
        ask(saved(content))
    assert all(ask(saved(content, check_version="false")))


def test_a_skops_file_is_never_unpickled(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "skops", None)
    with pytest.raises(Outage, match=r"needs skops.*pytest-decisiongate\[skops\]"):
        ask(saved(pickle.dumps(on_text()), "model.skops"))


@pytest.mark.full
def test_skops_loads_only_trusted_types(saved):
    from skops import io

    assert ask(saved(io.dumps(on_text()), "model.skops"))[0].predicted("q") == "billing"
    model = on_text()
    model.note = FunctionTransformer(pickle.decode_long)
    with pytest.raises(Outage, match=r"add this setting: trusted=\S*pickle.decode_long") as refusal:
        ask(saved(io.dumps(model), "model.skops"))
    trusted = str(refusal.value).partition("trusted=")[2]
    assert all(ask(saved(io.dumps(model), "model.skops", trusted=trusted)))
