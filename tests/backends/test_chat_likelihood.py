"""Reading probabilities from a chat server's logprobs."""

import math

import pytest

from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.question import Question

from support.chat import MANY, first_tokens, prompt_of, said, values


def test_likelihood_adds_up_the_spellings_of_each_letter(server, ask_chat):
    chances = [("B", 0.3), ("The", 0.15), (" B", 0.1), ("ĠA", 0.1), ("(a", 0.1), ("C.", 0.2)]
    answer = ask_chat(first_tokens([*chances, ("D", 0.02), ("Both", 0.01)]), readout="likelihood")
    assert values(answer) == pytest.approx([0.25, 0.5, 0.25])
    assert answer.dropped == {}
    (request,) = server.requests
    assert "A. billing: Charges\nB. access\nC. other" in prompt_of(request)
    del request["messages"], request["model"]
    assert request == {"temperature": 1, "max_tokens": 1, "logprobs": True, "top_logprobs": 20}


@pytest.mark.parametrize(
    ("chances", "weights"),
    [
        ([("A", 0.6), ("B", 0.2), ("The", 0.02)], [0.6, 0.2, 0.01]),
        ([("A", 0.9)], [0.9, 0.025, 0.025]),
        ([("A", 0.6), ("B", 0.4), ("C", 0)], [0.6, 0.4, 5e-8]),
    ],
)
def test_an_absent_letter_is_below_the_last_entry_and_above_zero(ask_chat, chances, weights):
    answer = ask_chat(first_tokens(chances), readout="likelihood")
    assert values(answer) == pytest.approx([each / sum(weights) for each in weights])
    assert answer.dropped == {"q": ["an unlisted letter, estimated"]}


def test_the_drawn_token_counts_once_whether_or_not_it_is_listed(ask_chat):
    drawn = {"token": " A", "logprob": math.log(0.6)}
    for listed in ([], [("ĠA", 0.6)]):
        response = first_tokens([*listed, ("ĠB", 0.3), ("▁C", 0.1)], drawn)
        assert values(ask_chat(response, readout="likelihood")) == pytest.approx([0.6, 0.3, 0.1])


def test_logprobs_in_the_shape_of_completions(ask_chat):
    listed = {"B": math.log(0.2), "A": math.log(0.1), "C": math.log(0.1)}
    logprobs = {"tokens": ["B"], "token_logprobs": [listed["B"]], "top_logprobs": [listed]}
    answer = ask_chat(said("B", logprobs=logprobs), readout="likelihood")
    assert values(answer) == pytest.approx([0.25, 0.5, 0.25])
    assert answer.dropped == {"q": ["over half the mass, on no letter"]}


@pytest.mark.parametrize(
    ("chances", "reason"),
    [([("The", 0.9)], "no option's letter"), ([("A", 1), ("B", 1)], "the server's logprobs add")],
)
def test_unreadable_logprobs(ask_chat, chances, reason):
    answer = ask_chat(first_tokens(chances), readout="likelihood")
    assert answer.unanswered["q"].startswith(f"unreadable: {reason}")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (said("A"), "ignores logprobs"),
        (said("A", logprobs={"content": None}), "ignores logprobs"),
        (
            said("A", logprobs={"content": [{"token": "A", "logprob": 0, "top_logprobs": []}]}),
            "ignores logprobs",
        ),
        (said(""), "no logprobs. Set readout=stated"),
        (said("", message={"reasoning_content": "Hm"}), "thinks before it answers"),
        (first_tokens([("<think>", 0.99), ("A", 0.001)]), "thinks before it answers"),
    ],
)
def test_a_server_that_cannot_give_likelihoods_is_an_outage(ask_chat, response, message):
    with pytest.raises(Outage, match=message):
        ask_chat(response, readout="likelihood", unreadable="uniform")


def test_more_options_than_logprobs_is_known_before_a_request(chat):
    chat().check("q", MANY)
    chat(readout="likelihood", top_logprobs=25).check("q", MANY)
    with pytest.raises(Unsupported, match="at most 20 options, and 'q' has 25: raise top_logprobs"):
        chat(readout="likelihood").check("q", MANY)
    with pytest.raises(Unsupported, match="at most 26 options, and 'q' has 27: set readout=stated"):
        chat(readout="likelihood", top_logprobs=99).check(
            "q", Question.choice(None, dict.fromkeys(map(str, range(27))))
        )


@pytest.mark.parametrize("floor", [-100, -9999.0, -math.inf])
def test_a_servers_floor_for_logprobs_is_no_probability(ask_chat, floor):
    response = first_tokens([("A", 0.6), ("B", 0.4), ("C", 0)])
    response.body["choices"][0]["logprobs"]["content"][0]["top_logprobs"][2]["logprob"] = floor
    answer = ask_chat(response, readout="likelihood")
    assert values(answer) == pytest.approx([0.6, 0.4, 5e-8])
    assert answer.dropped == {"q": ["an unlisted letter, estimated"]}


def test_only_the_first_token_is_read_as_speculative_decoding_zeroes_the_rest(ask_chat):
    response = first_tokens([("A", 0.5), ("B", 0.3), ("C", 0.2)])
    drafted = {"token": "B", "logprob": 0.0}
    response.body["choices"][0]["logprobs"]["content"] += [drafted | {"top_logprobs": [drafted]}]
    answer = ask_chat(response, readout="likelihood", max_tokens=2)
    assert values(answer) == pytest.approx([0.5, 0.3, 0.2])
