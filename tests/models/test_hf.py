import pytest
from transformers import AutoModel

from pytest_decisiongate.backends import create_backend
from pytest_decisiongate.backends.hf import Classifier
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.question import Question

from support.checkpoints import build_classifier, largest_gap

pytestmark = pytest.mark.full


def ask(backend, question, state="I was charged twice"):
    backend.check("q", question)
    return backend.answer([Request(state, {"q": question})])[0]


def native(backend, state="I was charged twice"):
    return backend.native(Request(state, {"q": backend.own_question}))["q"]


def test_labels_are_matched_by_name_in_any_order_subset_and_keys(tmp_path):
    backend = Classifier(model=build_classifier(tmp_path, ["BILLING", "sign-in", "Lost card"]))
    own = native(backend)
    question = Question.choice("Which?", dict.fromkeys(["lost_card", "billing"]), neutral=True)
    reply = ask(backend, question)
    share = own["Lost card"] / (own["Lost card"] + own["BILLING"])
    assert reply.probabilities["q"] == pytest.approx({"o1": share, "o2": 1 - share}, abs=1e-6)
    unseen = ["instructions", "labels that are not options, rescaled away"]
    assert (reply.dropped, reply.truncated) == ({"q": unseen}, {})


def test_a_pick_that_the_suite_lacks_is_wrong(tmp_path):
    backend = Classifier(model=build_classifier(tmp_path, "abc"))
    least, middle, pick = sorted("abc", key=native(backend).get)
    lacking = ask(backend, Question.choice(None, dict.fromkeys([least, middle])))
    assert f"likeliest label is not an option: {pick!r}" in lacking.unanswered["q"]
    assert not ask(backend, Question.choice(None, dict.fromkeys([least, pick]))).unanswered


def test_unnamed_outputs_are_never_guessed(tmp_path):
    folder = build_classifier(tmp_path, ["LABEL_0", "LABEL_1"])
    with pytest.raises(Unsupported, match="LABEL_0, LABEL_1"):
        ask(Classifier(model=folder), Question.noul("Spam?"))
    named = create_backend("hf", {"model": folder, "labels": "yes|no"}, None)
    yes = ask(named, Question.noul("Spam?")).probabilities["q"]["true"]
    assert yes == pytest.approx(native(Classifier(model=folder))["LABEL_0"], abs=1e-6)
    with pytest.raises(Outage, match="has 2 outputs"):
        ask(Classifier(model=folder, labels=["yes"]), Question.noul("Spam?"))


def test_a_multi_label_head_gives_independent_probabilities(tmp_path):
    folder = build_classifier(tmp_path, "abc", problem_type="multi_label_classification")
    backend = Classifier(model=folder)
    reply = ask(backend, Question.multi(None, dict.fromkeys("ca"), "empty"))
    assert largest_gap({"q": native(backend)}, reply.probabilities) < 1e-6
    with pytest.raises(Unsupported, match="multi-label classifier"):
        ask(backend, Question.choice(None, dict.fromkeys("ab")))


@pytest.mark.parametrize(("tokens", "cut"), [(128, {}), (129, {"q": ["state"]})])
def test_a_cut_is_reported_from_the_first_token_lost(tmp_path, tokens, cut):
    backend = Classifier(model=build_classifier(tmp_path, "ab"))
    assert ask(backend, backend.own_question, "x " * tokens).truncated == cut


def test_an_encoder_with_no_trained_head_is_refused(tmp_path):
    AutoModel.from_pretrained(build_classifier(tmp_path, "ab")).save_pretrained(tmp_path)
    with pytest.raises(Outage, match="answers would be random"):
        Classifier(model=str(tmp_path)).load()
