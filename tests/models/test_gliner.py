import json
import shutil
from dataclasses import replace

import pytest
import torch
from gliner2.classification import ClassificationSchema, Classifier, compile_schema

from pytest_decisiongate.backends.gliner import Gliner
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.question import Question

from support.checkpoints import largest_gap
from support.decision_models import (
    QUESTIONS,
    REQUESTS,
    TEAM,
    URGENCY,
    build_gliner,
    offline_hub,
    scorecard_of,
    swap_two_tokens,
)

pytestmark = pytest.mark.full

TAGS = Question.multi("Which apply?", {"refund": "Wants money", "bug": "Is broken"}, "top")
ASKED = [*REQUESTS, Request("Refund my broken app", QUESTIONS | {"tags": TAGS})]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_gliner(tmp_path_factory.mktemp("gliner"))


@pytest.fixture(scope="module")
def gliner(folder):
    return Gliner(model=str(folder))


def test_a_batch_agrees_with_the_native_decode_and_with_single_requests(gliner):
    for request, reply in zip(ASKED, gliner.answer(ASKED), strict=True):
        assert not Answer.read(reply, request.questions).unanswered
        assert not reply.truncated
        assert largest_gap(reply.probabilities, gliner.native(request)) < 1e-6
        assert largest_gap(reply.probabilities, gliner.answer([request])[0].probabilities) < 1e-6


def test_the_answers_depend_on_the_state(gliner):
    first, second = gliner.answer(REQUESTS[:2])
    assert largest_gap(first.probabilities, second.probabilities) > 0.001


def test_whole_vectors_agree_with_the_librarys_scorer(gliner):
    team = Question.choice("Which team?", {"tech": "Bugs", "billing": "Charges"})
    questions = {"team": team, "urgency": URGENCY, "tags": TAGS}
    schema = ClassificationSchema()
    schema.single("team", {"tech": "Bugs", "billing": "Charges"}, instruction="Which team?")
    schema.ordinal(
        "urgency", {"0": "Can wait", "1": "Soon", "2": "Today"}, instruction="How urgent?"
    )
    schema.multi("tags", {"refund": "Wants money", "bug": "Is broken"}, instruction="Which apply?")
    (scores,) = Classifier(gliner.loaded).batch_score(["It broke"], compile_schema(schema))
    expected = {
        name: {key: scores.probability(name, key) for key in question.keys}
        for name, question in questions.items()
    }
    (reply,) = gliner.answer([Request("It broke", questions)])
    assert largest_gap(reply.probabilities, expected) < 1e-6


def test_a_missing_description_is_left_out_of_the_prompt(gliner):
    (reply,) = gliner.answer([Request("hi", {"team": TEAM})])
    words = "team: Which team? tech: Bugs billing: Charges tech billing other (()) hi."
    markers = ["[P]", *["[DESCRIPTION]"] * 2, *["[L]"] * 3, "[SEP_TEXT]"]
    assert reply.input_tokens == len(words.replace(" ", "")) + len(markers)


@pytest.mark.parametrize(("bias", "any_passes"), [(-8, False), (0, True)])
def test_if_none_top_selects_what_the_library_does(folder, bias, any_passes):
    gliner = Gliner(model=str(folder))
    tags = Question.multi("Which apply?", dict.fromkeys("abcdefgh"), "top")
    requests = [Request(request.state, {"tags": tags}) for request in REQUESTS]
    # Centres the logits, so that some labels pass and some do not, and then shifts them.
    middle = torch.tensor(list(gliner.answer(requests)[0].probabilities["tags"].values())).logit()
    gliner.loaded.classifier[-1].bias.data += bias - middle.mean().item()
    replies = gliner.answer(requests)
    for request, reply in zip(requests, replies, strict=True):
        selected = Answer.read(reply, request.questions).predicted("tags")
        assert selected == tuple(gliner.native(request)["tags"])
    without = Answer.read(replies[0], {"tags": replace(tags, if_none="empty")}).predicted("tags")
    assert bool(without) == any_passes


def test_a_blank_option_is_refused_before_loading():
    with pytest.raises(Unsupported, match="blank"):
        Gliner().check("q", Question.choice(None, {" ": None, "b": None}))


def test_bad_requests_cost_only_themselves(gliner):
    good = Request("a [SEP_TEXT] (b)", {"q": Question.noul("Is it (so)?"), "q 2": TEAM})
    bad = [
        Request("hi", {"q": Question.noul("x"), "q: x": TEAM}),
        Request("hi", {"q": Question.choice(None, {" ": None, "b": None})}),
        Request("a lone \ud800", {"q": TEAM}),
        Request("hi", {"q": Question.noul("a lone \ud800")}),
    ]
    *refused, answered = gliner.answer([*bad, good])
    for request, reply in zip(bad, refused, strict=True):
        assert all(reply.unanswered[name].startswith("refused: ") for name in request.questions)
    assert largest_gap(answered.probabilities, gliner.native(good)) < 1e-6


def test_a_long_state_is_cut_at_the_limit_and_reported(folder, gliner):
    def ask(backend, state):
        return backend.answer([Request(state, {"team": TEAM})])[0]

    whole = ask(gliner, "one two.")
    limited = Gliner(model=str(folder), max_tokens=whole.input_tokens)
    assert ask(limited, "one two.") == whole
    for state in ("one two x", "one two " + "more." * 1_000_000):
        assert ask(limited, state) == replace(whole, truncated={"team": ["state"]})
    assert ask(limited, "unbreakable").unanswered["team"].startswith("too long: ")
    (crowded,) = limited.answer([Request("hi", QUESTIONS)])
    assert crowded.unanswered["angry"].startswith("too long: ")


def test_an_encoder_with_absolute_positions_is_not_overrun(tmp_path):
    gliner = Gliner(model=str(build_gliner(tmp_path, absolute_positions=True)))
    (reply,) = gliner.answer([Request("a " * 600, {"team": TEAM})])
    assert (reply.input_tokens, reply.truncated) == (512, {"team": ["state"]})


def test_a_boundary_checkpoints_temperature_is_applied_and_declared(tmp_path, gliner):
    def build(temperature):
        head = {"classification_temperature": temperature}
        folder = tmp_path / str(temperature)
        return Gliner(model=str(build_gliner(folder, architecture="boundary", boundary_head=head)))

    warm, plain = build(2), build(1)
    assert (warm.served_temperature, gliner.served_temperature) == (2, 1)
    shipped = warm.answer(ASKED)[-1].probabilities
    assert largest_gap(shipped, warm.native(ASKED[-1])) < 1e-6
    squares = {key: value**2 for key, value in shipped["team"].items()}
    undone = {"team": {key: value / sum(squares.values()) for key, value in squares.items()}}
    assert largest_gap(plain.answer(ASKED)[-1].probabilities, undone) < 1e-6


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_device_and_dtype_take_effect(folder, gliner, dtype):
    narrow = Gliner(model=str(folder), dtype=dtype)
    weights = {(each.device.type, each.dtype) for each in narrow.loaded.parameters()}
    assert weights == {(narrow.device, getattr(torch, dtype))}
    reply = narrow.answer(ASKED)[-1]
    assert not Answer.read(reply, ASKED[-1].questions).unanswered
    assert largest_gap(reply.probabilities, gliner.answer(ASKED)[-1].probabilities) > 1e-6


def test_a_revision_pins_every_file(folder, gliner, tmp_path, monkeypatch):
    newer = build_gliner(tmp_path / "newer", seed=1)
    swap_two_tokens(newer / "tokenizer.json")
    pinned = Gliner.pins[Gliner.model]
    offline_hub(monkeypatch, tmp_path / "hub", Gliner.model, {pinned: folder, "b" * 40: newer})
    expected = gliner.answer(ASKED)[0].probabilities
    reply = Gliner().answer(ASKED)[0]
    assert (reply.probabilities, reply.version) == (expected, f"{Gliner.model}@{pinned}")
    assert largest_gap(Gliner(revision="main").answer(ASKED)[0].probabilities, expected) > 0.01


def test_an_encoder_that_names_its_own_code_is_refused(folder, tmp_path):
    config = shutil.copytree(folder, tmp_path / "copy") / "encoder_config/config.json"
    own_code = {"auto_map": {"AutoModel": "modeling.Encoder"}}
    config.write_text(json.dumps(json.loads(config.read_bytes()) | own_code))
    with pytest.raises(Outage, match="code of its own"):
        Gliner(model=str(tmp_path / "copy")).load()


def test_a_run_counts_the_cuts(project, folder):
    card = scorecard_of(project, f"gliner:{folder},max_tokens=200,name=tiny")
    assert (card["unanswered"], card["truncated"]["decisions"]) == (0, 3)
