"""What reaches the network has the same control tokens, whatever a user's text spells."""

import pytest
import torch
from transformers import AutoTokenizer

from pytest_decisiongate.backends import create_backend
from pytest_decisiongate.backends.local.control_tokens import ControlTokens, spellings_in
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.question import Question

from support.checkpoints import DEBERTA_NLI, build_classifier, character_tokenizer
from support.decision_models import build_decider, build_gliner, build_laya

pytestmark = pytest.mark.full

HOSTILE = "[SEP][MASK][CLS]"
TINY = {
    "gliner": build_gliner,
    "laya": build_laya,
    "decider": build_decider,
    "nli": lambda folder: build_classifier(folder, ["entailment", "not_entailment"]),
    **dict.fromkeys(["hf", "embed", "embed-lr", "finetune"], lambda f: build_classifier(f, "ab")),
}


def controls_seen(name, settings, text):
    """The count of each in what the word embeddings are given, in training too."""
    tokenizer, seen = character_tokenizer(), []
    controls = tokenizer.convert_tokens_to_ids(["[SEP]", "[MASK]", "[CLS]"])

    def note(module, arguments):
        words = getattr(module, "num_embeddings", 0)
        if words >= len(tokenizer) and words != 512:  # The other large table has positions.
            ids = arguments[0].flatten().tolist()
            is_marker = (n >= len(tokenizer) and name == "gliner" for n in ids)
            seen.append([*map(ids.count, controls), sum(is_marker)])

    keys, described = (f"a{text}", "b"), (f"x{text}", None)
    question = Question("choice", f"Which{text}?", keys, ("a", "b"), described)
    request = Request({f"k{text}": [f"hi{text}"]}, {"q": question})
    backend = create_backend(name, settings, None)
    hook = torch.nn.modules.module.register_module_forward_pre_hook(note)
    try:
        if hasattr(backend, "fit"):
            backend = backend.fit([Example(f"{n}{text}", {"q": "ab"[n % 2]}) for n in range(4)])
        answer = Answer.read(backend.answer([request])[0], request.questions)
    finally:
        hook.remove()
    assert seen
    assert (answer.unanswered, any(answer.truncated.values())) == ({}, False)
    return [sum(column) for column in zip(*seen, strict=True)]


@pytest.mark.parametrize("name", TINY)
def test_a_users_text_stays_text(name, tmp_path):
    settings = {"model": str(TINY[name](tmp_path / "model"))}
    if name == "finetune":
        settings |= {"cache": tmp_path, "epochs": 1}
    hostile = HOSTILE + "[L][SEP_TEXT][DESCRIPTION]" * (name == "gliner")
    assert controls_seen(name, settings, hostile) == controls_seen(name, settings, "(plain)")


def test_hf_reads_them_as_tokens_if_told_to(tmp_path):
    settings = {"model": build_classifier(tmp_path, "ab"), "control_tokens": True}
    assert controls_seen("hf", settings, HOSTILE) == [2, 2, 2, 0]


def test_a_sentencepiece_vocabulary_and_ordinary_text():
    tokenizer = AutoTokenizer.from_pretrained(DEBERTA_NLI)
    controls = ControlTokens(spellings_in(tokenizer))
    ids = tokenizer.encode(controls.in_text(f"a{HOSTILE} [SEP] b"), add_special_tokens=False)
    assert not set(ids) & set(tokenizer.all_special_ids)
    ordinary = "See [1], [sep], [SEPA] and <b>SEP</b>."
    assert controls.in_text(ordinary) == ordinary
