"""Questions for a chat model, and replies as its server sends them."""

import json
import math

from pytest_decisiongate.core.question import Question

from support.server import Response

TEAM = Question.choice("Which team?", {"billing": "Charges", "access": None, "other": None})
MANY = Question.choice("Which?", {f"label {n}": None for n in range(25)}, neutral=True)
GOOD = '{"billing": 0.7, "access": 0.2, "other": 0.1}'


def said(content, usage=None, message=None, **choice):
    choice = {"message": {"content": content} | (message or {}), "finish_reason": "stop"} | choice
    usage = {"prompt_tokens": 100, "completion_tokens": 10} if usage is None else usage
    return Response(body={"model": "m-1", "choices": [choice], "usage": usage})


def first_tokens(chances, drawn=None):
    listed = [{"token": token, "logprob": math.log(p) if p else -9999.0} for token, p in chances]
    first = (drawn or listed[0]) | {"top_logprobs": listed}
    return said(first["token"], finish_reason="length", logprobs={"content": [first]})


def top(*pairs):
    return json.dumps({"top": [{"key": key, "p": p} for key, p in pairs]})


def refusal(message, status=400):
    return Response(status, {"error": {"message": message}})


def prompt_of(request):
    return request["messages"][0]["content"]


def values(answer):
    return list(answer.probabilities["q"].values())
