"""A chat server's silent cut of a prompt, seen in its counts of tokens."""

import random
import re
from itertools import takewhile
from operator import eq

import pytest

from pytest_decisiongate.core.backend import Request

from support.chat import GOOD, TEAM, prompt_of, refusal, said

CONTEXT = 1000


def tokens(text):
    """A word, a character of another script and a run of spaces are one token each."""
    return len(re.findall(r" ?[A-Za-z]+|\s+|.", text))


def counting(count):
    return lambda request: said(GOOD, {"prompt_tokens": count(prompt_of(request))})


def cut_states(backend, states):
    replies = backend.answer([Request(state, {"q": TEAM}) for state in states])
    assert not any(reply.unanswered for reply in replies)
    return {state for state, reply in zip(states, replies, strict=True) if reply.truncated}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kept", [CONTEXT, CONTEXT // 2 + 2], ids=["all that fits", "half"])
def test_exactly_the_cut_prompts_are_marked_in_any_order(server, chat, kept, seed):
    server.respond = counting(lambda text: kept if tokens(text) > CONTEXT else tokens(text))
    whole = [unit * size for unit in ("word ", "字") for size in (20, 450, 600, 850)]
    cut = [unit * size for unit in ("word ", "字") for size in (950, 1100, 3000)]
    states = random.Random(seed).sample(whole + cut, len(whole + cut))
    assert cut_states(chat(), states) == set(cut)


def test_a_lone_prompt_that_lost_a_twentieth_is_marked(server, chat):
    server.respond = counting(lambda text: min(tokens(text), CONTEXT))
    assert cut_states(chat(), ["word " * 950])
    server.take_count()
    assert (cut_states(chat(detect_cuts=False), ["word " * 950]), server.take_count()) == (set(), 1)


def test_a_cut_of_whole_passages_is_marked_when_it_is_large(server, chat):
    server.respond = counting(lambda text: 900 + min(len(text) // 400, 90))
    assert cut_states(chat(), ["word " * 3000])


def uncached_only():
    earlier = [""]

    def count(text):
        cached = max(len(list(takewhile(bool, map(eq, text, each)))) for each in earlier)
        earlier.append(text)
        return tokens(text[cached:])

    return counting(count)


def cached_apart(request):
    cached = {"cached_tokens": tokens(prompt_of(request))}
    return said(GOOD, {"prompt_tokens": 4, "prompt_tokens_details": cached})


def refusing(request):
    too_long = tokens(prompt_of(request)) > 4000
    return refusal("The prompt is too long.") if too_long else counting(tokens)(request)


@pytest.mark.parametrize(
    "respond", [counting(tokens), uncached_only(), cached_apart, refusing, lambda _: said(GOOD, {})]
)
def test_an_honest_server_raises_no_alarm(server, chat, respond):
    server.respond = respond
    spaced = [f"{'word ' * 700}{' ' * gap}end" for gap in (2, 5000, 20_000)]
    states = ["word " * 600, *spaced, "字" * 3000, "word " * 3000, "word " * 3600]
    assert cut_states(chat(), states) == set()


def test_few_requests_are_added_and_none_for_short_prompts(server, chat):
    server.respond, backend = counting(tokens), chat()
    cut_states(backend, ["word " * size for size in range(0, 300, 100)])
    assert server.take_count() == 3
    cut_states(backend, ["word " * size for size in range(500, 4000, 100)])
    assert server.take_count() == 35 + 3
