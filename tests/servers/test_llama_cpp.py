import json
from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from pytest_decisiongate.backends.chat import Chat
from pytest_decisiongate.backends.generative.prompts import letter_prompt
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.question import Question

from support.checkpoints import SMOLLM

TEAM = Question.choice("Which team?", {"billing": "Charges", "access": "Sign-in", "other": None})
# So small a model's numbers seldom add up. Every other fault is one that the schema rules out.
BAD_NUMBERS = ("do not sum", "is 0", "no probability", "twice", "less likely", "max_tokens")


@pytest.fixture
def ask(llama_cpp):
    def ask(state, question, **settings):
        backend = Chat(model="smol", base_url=f"{llama_cpp}/v1", **settings)
        try:
            return backend.answer([Request(state, {"q": question})])[0]
        finally:
            backend.close()

    return ask


def test_an_eval_by_likelihood(llama_cpp, evaluate, project):
    result = evaluate(f"chat:smol,base_url={llama_cpp}/v1,readout=likelihood,concurrency=1")
    assert result.status == 0, result
    (card,) = project.scorecards()
    assert (card["decisions"], card["unanswered"], card["versions"]) == (12, 0, ["smol"])


def test_an_eval_by_stated_probabilities(llama_cpp, evaluate, project):
    result = evaluate(f"chat:smol,base_url={llama_cpp}/v1,max_tokens=60,concurrency=1")
    (card,) = project.scorecards()
    assert (card["decisions"], card["versions"]) == (12, ["smol"]), result
    for reason in card["unanswered_reasons"]:
        assert reason.startswith("unreadable: ")
        assert any(each in reason for each in BAD_NUMBERS)


def test_a_stated_answer_is_read(ask):
    state = '{"billing": 0.7, "access": 0.2, "other": 0.1}'
    reply = ask(state, replace(TEAM, instructions="Repeat the input."), max_tokens=60)
    assert reply.probabilities == {"q": json.loads(state)}


def test_the_schema_of_a_top_list_is_enforced(ask):
    question = Question.choice("Which number?", dict.fromkeys(map(str, range(1, 22))))
    reply = ask("Seven.", question, max_tokens=200)
    assert reply.probabilities or any(each in reply.unanswered["q"] for each in BAD_NUMBERS[:-1])


def test_likelihoods_match_the_same_weights_in_torch(ask):
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM)
    messages = [{"role": "user", "content": letter_prompt("I was charged twice.", TEAM)}]
    inputs = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )
    with torch.no_grad():
        logits = AutoModelForCausalLM.from_pretrained(SMOLLM, dtype="float32")(**inputs).logits
    expected = logits[0, -1, tokenizer.convert_tokens_to_ids(list("BCD"))].softmax(0).tolist()
    reply = ask("I was charged twice.", TEAM, readout="likelihood", top_logprobs=100)
    assert list(reply.probabilities["q"].values()) == pytest.approx(expected, abs=0.02)


def test_a_prompt_past_the_context_is_unanswered(ask):
    reply = ask("word " * 2000, TEAM, readout="likelihood")
    assert reply.unanswered["q"].startswith("too long: HTTP 400")
