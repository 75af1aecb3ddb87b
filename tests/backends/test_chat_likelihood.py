"""Reading probabilities from a chat server's logprobs."""

import math

import pytest

from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.question import Question

from support.chat import MANY, first_tokens, prompt_of, said, values


def test_likelihood_adds_up_the_spellings_of_each_letter(server, ask_chat):
    chances = [("C", 0.3), ("The", 0.15), (" C", 0.1), ("ĠB", 0.1), ("(b", 0.1), ("D.", 0.2)]
    answer = ask_chat(first_tokens([*chances, ("E", 0.02), ("Both", 0.01)]), readout="likelihood")
    assert values(answer) == pytest.approx([0.25, 0.5, 0.25])
    assert answer.dropped == {}
    (request,) = server.requests
    assert "B. billing: Charges\nC. access\nD. other" in prompt_of(request)
    del request["messages"], request["model"]
    assert request == {"temperature": 1, "max_tokens": 1, "logprobs": True, "top_logprobs": 20}


@pytest.mark.parametrize(
    ("chances", "weights"),
    [
        ([("B", 0.6), ("C", 0.2), ("The", 0.02)], [0.6, 0.2, 0.01]),
        ([("B", 0.9)], [0.9, 0.025, 0.025]),
        ([("B", 0.6), ("C", 0.4), ("D", 0)], [0.6, 0.4, 5e-8]),
    ],
)
def test_an_absent_letter_is_below_the_last_entry_and_above_zero(ask_chat, chances, weights):
    answer = ask_chat(first_tokens(chances), readout="likelihood")
    assert values(answer) == pytest.approx([each / sum(weights) for each in weights])
    assert answer.dropped == {"q": ["an unlisted letter, estimated"]}


def test_the_drawn_token_counts_once_whether_or_not_it_is_listed(ask_chat):
    drawn = {"token": " B", "logprob": math.log(0.6)}
    for listed in ([], [("ĠB", 0.6)]):
        response = first_tokens([*listed, ("ĠC", 0.3), ("▁D", 0.1)], drawn)
        assert values(ask_chat(response, readout="likelihood")) == pytest.approx([0.6, 0.3, 0.1])


def test_logprobs_in_the_shape_of_completions(ask_chat):
    listed = {"C": math.log(0.2), "B": math.log(0.1), "D": math.log(0.1)}
    logprobs = {"tokens": ["C"], "token_logprobs": [listed["C"]], "top_logprobs": [listed]}
    answer = ask_chat(said("C", logprobs=logprobs), readout="likelihood")
    assert values(answer) == pytest.approx([0.25, 0.5, 0.25])
    assert answer.dropped == {"q": ["over half the mass, on no letter"]}


@pytest.mark.parametrize(
    ("chances", "reason"),
    [([("The", 0.9)], "no option's letter"), ([("B", 1), ("C", 1)], "the server's logprobs add")],
)
def test_unreadable_logprobs(ask_chat, chances, reason):
    answer = ask_chat(first_tokens(chances), readout="likelihood")
    assert answer.unanswered["q"].startswith(f"unreadable: {reason}")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (said("B"), "ignores logprobs"),
        (said("B", logprobs={"content": None}), "ignores logprobs"),
        (
            said("B", logprobs={"content": [{"token": "B", "logprob": 0, "top_logprobs": []}]}),
            "ignores logprobs",
        ),
        (said(""), "no logprobs. Set readout=stated"),
        (said("", message={"reasoning_content": "Hm"}), "thinks before it answers"),
        (first_tokens([("<think>", 0.99), ("B", 0.001)]), "thinks before it answers"),
    ],
)
def test_a_server_that_cannot_give_likelihoods_is_an_outage(ask_chat, response, message):
    with pytest.raises(Outage, match=message):
        ask_chat(response, readout="likelihood", unreadable="uniform")


def test_more_options_than_logprobs_is_known_before_a_request(chat):
    chat().check("q", MANY)
    most = Question.choice(None, dict.fromkeys(map(str, range(24))))
    chat(readout="likelihood", top_logprobs=24).check("q", most)
    with pytest.raises(Unsupported, match="at most 20 options, and 'q' has 24: raise top_logprobs"):
        chat(readout="likelihood").check("q", most)
    with pytest.raises(Unsupported, match="at most 24 options, and 'q' has 25: set readout=stated"):
        chat(readout="likelihood", top_logprobs=99).check(
            "q", Question.choice(None, dict.fromkeys(map(str, range(25))))
        )


@pytest.mark.parametrize("floor", [-100, -9999.0, -math.inf])
def test_a_servers_floor_for_logprobs_is_no_probability(ask_chat, floor):
    response = first_tokens([("B", 0.6), ("C", 0.4), ("D", 0)])
    response.body["choices"][0]["logprobs"]["content"][0]["top_logprobs"][2]["logprob"] = floor
    answer = ask_chat(response, readout="likelihood")
    assert values(answer) == pytest.approx([0.6, 0.4, 5e-8])
    assert answer.dropped == {"q": ["an unlisted letter, estimated"]}


def test_only_the_first_token_is_read_as_speculative_decoding_zeroes_the_rest(ask_chat):
    response = first_tokens([("B", 0.5), ("C", 0.3), ("D", 0.2)])
    drafted = {"token": "C", "logprob": 0.0}
    response.body["choices"][0]["logprobs"]["content"] += [drafted | {"top_logprobs": [drafted]}]
    answer = ask_chat(response, readout="likelihood", max_tokens=2)
    assert values(answer) == pytest.approx([0.5, 0.3, 0.2])


@pytest.mark.parametrize("word", ["A", " a", "I"])
def test_a_word_that_begins_a_sentence_is_no_option(server, chat, word):
    question = Question.choice(None, dict.fromkeys(map(str, range(10))))
    server.respond = lambda _: first_tokens([(word, 0.9), ("J", 0.06), ("B", 0.03)])
    (reply,) = chat(readout="likelihood").answer([Request("Money back?", {"q": question})])
    assert "H. 6\nJ. 7\n" in prompt_of(server.requests[-1])
    assert max(reply.probabilities["q"], key=reply.probabilities["q"].get) == "7"
    assert "over half the mass, on no letter" in reply.dropped["q"]
