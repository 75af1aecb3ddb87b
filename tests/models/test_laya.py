import json
import shutil

import laya as library
import pytest
import torch

from pytest_decisiongate.backends.laya import Laya
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.question import Question

from support.checkpoints import largest_gap
from support.decision_models import (
    REQUESTS,
    TEAM,
    build_laya,
    offline_hub,
    scorecard_of,
    swap_two_tokens,
)

pytestmark = pytest.mark.full

ROUNDING = 1.001e-4


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_laya(tmp_path_factory.mktemp("laya"))


@pytest.fixture(scope="module")
def laya(folder):
    return Laya(model=str(folder))


def words(tokens):
    return " ".join("x" * tokens)


def options(count):
    return Question.choice("Which?", dict.fromkeys(f"option{n}" for n in range(count)))


def test_a_batch_agrees_with_predict_and_with_single_requests(laya):
    for request, reply in zip(REQUESTS, laya.answer(REQUESTS), strict=True):
        assert not Answer.read(reply, request.questions).unanswered
        assert not reply.truncated
        assert largest_gap(reply.probabilities, laya.native(request)) < ROUNDING
        assert largest_gap(reply.raw, laya.answer([request])[0].raw) < 1e-5
        usage = laya.loaded.predict(request.state, request.wire_questions())["usage"]
        assert reply.input_tokens == usage["input_tokens"]


def test_raw_is_the_library_at_temperature_one_before_it_rounds(folder, laya, monkeypatch):
    replies = laya.answer(REQUESTS)
    plain = Laya(model=str(folder))
    plain.loaded.temperature, plain.loaded.temperature_by_options = [1, 1, 1], {}
    monkeypatch.setattr(library.agent, "round", lambda value, _: value, raising=False)
    for request, reply in zip(REQUESTS, replies, strict=True):
        assert largest_gap(reply.raw, plain.native(request)) < 1e-5
        assert largest_gap(reply.raw, reply.probabilities) > 0.001


# "choice question:" is 15 tokens, "a:" is 2, and each option has a marker.
@pytest.mark.parametrize(
    ("state", "instructions", "description", "cut"),
    [
        (words(488), "x", None, []),
        (words(489), "x", None, ["state"]),
        ("hi", words(173), None, []),
        ("hi", words(174), None, ["instructions"]),
        ("hi", "x", words(46), []),
        ("hi", "x", words(47), ["options"]),
        ([words(600)], words(200), words(60), ["state", "instructions", "options"]),
    ],
    ids=lambda value: str(len(value or "")),
)
def test_each_cut_is_reported_from_its_first_token(laya, state, instructions, description, cut):
    question = Question.choice(instructions, {"a": description, "b": None})
    request = Request(state, {"q": question})
    (reply,) = laya.answer([request])
    assert reply.truncated.get("q", []) == cut
    assert largest_gap(reply.probabilities, laya.native(request)) < ROUNDING


def test_many_options_are_cut_unless_the_budgets_are_raised(folder, laya):
    request = Request(words(200), {"many": options(60), "team": TEAM})
    assert laya.answer([request])[0].truncated == {"many": ["instructions", "options"]}
    roomy = Laya(model=str(folder), max_len=1024, head_max_len=700)
    (reply,) = roomy.answer([request])
    assert not reply.truncated
    assert largest_gap(reply.probabilities, roomy.native(request)) < ROUNDING


def test_what_can_never_fit_is_unsupported_before_the_weights_load(folder):
    laya = Laya(model=str(folder))
    laya.check("q", options(124))
    with pytest.raises(Unsupported, match=r"'q' .* 125 options .* raise `max_len`"):
        laya.check("q", options(125))
    with pytest.raises(Unsupported, match="instructions"):
        laya.check("q", Question.noul(None, yes="It is"))
    assert "loaded" not in vars(laya)


def test_a_bad_question_or_state_costs_only_itself(laya):
    requests = [Request("hi", {"many": options(150), "team": TEAM}), Request("\ud800", {"q": TEAM})]
    partly, refused = laya.answer(requests)
    assert partly.unanswered["many"].startswith("too long: ")
    assert largest_gap(partly.probabilities, laya.native(Request("hi", {"team": TEAM}))) < ROUNDING
    assert refused.unanswered["q"].startswith("refused: ")


def test_loading_leaves_the_folder_as_it_was(folder, tmp_path):
    def version():
        return Laya(model=str(copy)).checkpoint.version

    copy = shutil.copytree(folder, tmp_path / "copy")
    before = version()
    Laya(model=str(copy)).answer(REQUESTS)
    assert version() == before
    library.load(str(copy))
    assert version() != before, "the library no longer rewrites the folder"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_device_and_dtype_take_effect_whatever_the_environment_says(folder, monkeypatch, dtype):
    monkeypatch.setenv("LAYA_CPU_AMP", "bf16" if dtype == "float32" else "")
    monkeypatch.setenv("LAYA_CUDA_AMP", "fp16")
    laya, seen = Laya(model=str(folder), dtype=dtype), set()
    scorer = laya.loaded.model.scorer
    scorer.register_forward_hook(lambda _, __, out: seen.add((out.device.type, out.dtype)))
    laya.answer(REQUESTS)
    assert seen == {(laya.device, getattr(torch, dtype))}


def test_float16_on_a_cpu_is_refused(folder):
    with pytest.raises(DecisionGateError, match="no float16 on a CPU"):
        Laya(model=str(folder), device="cpu", dtype="float16")


def test_a_fall_back_to_float32_stops_the_run(folder):
    def fail_in_bfloat16(module, inputs, output):
        if output.dtype == torch.bfloat16:
            raise RuntimeError("not implemented")

    # Only there does the library fall back.
    laya = Laya(model=str(folder), device="cpu", dtype="bfloat16")
    laya.loaded.model.scorer.register_forward_hook(fail_in_bfloat16)
    with pytest.raises(Outage, match="cannot compute in bfloat16"):
        laya.answer(REQUESTS)


def test_a_revision_pins_every_file_of_a_subfolder_too(folder, laya, tmp_path, monkeypatch):
    newer = build_laya(tmp_path / "newer", seed=1)
    swap_two_tokens(newer / "tokenizer/tokenizer.json")
    older = shutil.copytree(folder, tmp_path / "older")
    shutil.copytree(newer, older / "multilingual")
    pinned = Laya.pins[Laya.model]
    offline_hub(monkeypatch, tmp_path / "hub", Laya.model, {pinned: older, "b" * 40: newer})
    root, inner, newest = (
        backend.answer(REQUESTS)[0]
        for backend in (Laya(), Laya(subfolder="multilingual"), Laya(revision="main"))
    )
    assert root.raw == laya.answer(REQUESTS)[0].raw != newest.raw == inner.raw
    assert inner.version == f"{root.version}/multilingual" == f"{Laya.model}@{pinned}/multilingual"


def test_a_checkpoint_that_would_fetch_unpinned_files_is_refused(tmp_path):
    (tmp_path / "rl_agent_config.json").write_text(json.dumps({"encoder": "someone/encoder"}))
    with pytest.raises(Outage, match="it has no tokenizer, encoder"):
        Laya(model=str(tmp_path)).check("q", TEAM)


def test_a_run_has_the_raw_arm_and_counts_the_cuts(project, folder):
    card = scorecard_of(project, f"laya:{folder},max_len=400,name=tiny")
    assert (card["unanswered"], card["truncated"]["decisions"]) == (0, 3)
    assert card["raw"]["unavailable"] is None
    assert card["raw"]["measures"]["brier"]["value"] != card["measures"]["brier"]["value"]
