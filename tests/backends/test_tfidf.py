import tracemalloc

import pytest

from pytest_decisiongate.backends.tfidf import Tfidf
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.run.bundling import bundled, bundled_example, unbundled

EXAMPLES = [
    Example("refund my invoice", {"team": "billing", "money": "true", "mood": "calm"}),
    Example({"text": "password reset now!"}, {"team": "access", "money": "false", "mood": "angry"}),
    Example("the app crashes", {"team": "bugs"}),
]


def ask(examples, state, questions):
    return Answer.read(Tfidf().fit(examples).answer([Request(state, questions)])[0], questions)


def test_every_question_type_under_any_keys_and_any_subset_of_labels():
    questions = {
        "team": Question.choice(None, dict.fromkeys(["unseen", "billing", "access"]), neutral=True),
        "money": Question.noul("?"),
        "mood": Question.score(None, dict.fromkeys(["calm", "angry"])),
        "untrained": Question.noul("?"),
    }
    answer = ask(EXAMPLES, "a password reset", questions)
    assert [answer.predicted(name) for name in questions] == ["access", "false", "angry", None]
    assert answer.probabilities["team"]["unseen"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("states", [("a", "b"), ("😀", "😡"), ("请退款", "无法登录")])
def test_states_with_no_long_words(states):
    examples = [Example(state, {"q": label}) for state, label in zip(states, "xy", strict=True)]
    assert (
        ask(examples, states[1], {"q": Question.choice(None, dict.fromkeys("xy"))}).predicted("q")
        == "y"
    )


def test_one_class_in_training_is_always_predicted():
    question = Question.choice(None, dict.fromkeys(["access", "bugs"]))
    assert ask(EXAMPLES[2:], "anything", {"team": question}).predicted("team") == "bugs"


def test_a_multis_labels_are_known_in_any_order_and_subset():
    def tags(labels):
        return {"tags": Question.multi(None, dict.fromkeys(labels), "empty")}

    rows = [Example(f"{word} {n}", {"tags": (word,)}) for word in ("rain", "tax") for n in range(5)]
    fitted = Tfidf().fit([bundled_example(each, tags(["rain", "tax"])) for each in rows])
    for questions, expected in ((tags(["tax", "rain"]), ("rain",)), (tags(["tax"]), ())):
        (reply,) = fitted.answer([bundled(Request("rain", questions))])
        assert Answer.read(unbundled(reply, questions), questions).predicted("tags") == expected


def test_many_options_take_little_memory():
    texts = {f"label{n}": " ".join(digest(f"{n} {m}", 6) for m in range(8)) for n in range(300)}
    examples = [Example(text, {"q": label}) for label, text in texts.items()]
    ask(EXAMPLES, "The imports are not counted.", {"money": Question.noul("?")})
    tracemalloc.start()
    try:
        answer = ask(examples, texts["label7"], {"q": Question.choice(None, dict.fromkeys(texts))})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert answer.predicted("q") == "label7"
    assert peak < 100e6  # scikit-learn's solver takes over ten times that.
