"""A backend under test. It is asked as a run would ask it, but never through the store."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, get_args

from pytest_decisiongate.conformance import probes
from pytest_decisiongate.core.answer import Answer, kind_of
from pytest_decisiongate.core.backend import Backend, Request
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.question import Question, QuestionType
from pytest_decisiongate.core.secrets import redact
from pytest_decisiongate.core.text import as_text, excerpt
from pytest_decisiongate.run.budget import Budget
from pytest_decisiongate.run.bundling import bundled_example
from pytest_decisiongate.run.calls import check_request, fitted_on, guarded, timed_replies
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.stored_reply import decode, encode

Probabilities = Mapping[str, Mapping[str, float]]
"""By question and key."""

STILL = 1e-9
"""Probabilities that are nearer than this have not moved at all."""


class Fault(Exception):
    """The adapter is wrong. The message says how."""


class Adapter:
    def __init__(self, model: Model, budget: Budget) -> None:
        self.backend: Backend = model.backend
        self.abilities, self.tolerance = model.abilities, model.abilities.tolerance
        self.as_sent = model.as_sent
        self._model, self._budget = model, budget

    @property
    def answering(self) -> Backend:
        return self._fitted if self.abilities.learns else self.backend

    def question(self, kind: QuestionType | None = None) -> tuple[str, Question]:
        """A plain question of that type, or of any type that the backend takes."""
        own = self.abilities.own_question
        if own and kind in (None, own.type):
            return "own", own
        if kind == "noul":
            return probes.noul(probes.TOPICS[0][0], described=True)
        return probes.with_options(kind or "choice", 0)[:2]

    def questions_taken(self, *others: tuple[str, Question]) -> dict[str, Question]:
        """A question of each type, and `others`, without those that the backend refuses."""
        taken = {}
        for name, question in (*map(self.question, get_args(QuestionType)), *others):
            with suppress(Unsupported):
                check_request(self.backend, self.as_sent(Request("", {name: question})))
                taken[name] = question
        return taken

    def ask_together(self, requests: Sequence[Request]) -> list[Answer]:
        """In one call. Nothing is held against the answers yet."""
        sent = [self.as_sent(Request(copy.deepcopy(r.state), dict(r.questions))) for r in requests]
        for request in sent:
            check_request(self.backend, request)
        guarded(self.abilities.forget)
        self._budget.require_room(self._model)
        replies = timed_replies(self.answering, sent)
        if sent != list(map(self.as_sent, requests)):
            raise Fault("it changed the request, which other models get too. Work on a copy")
        answers = []
        for request, reply in zip(requests, replies, strict=True):
            try:
                stored = decode(encode(reply))
            except (TypeError, ValueError) as error:
                raise Fault(redact(f"its reply cannot be stored as JSON: {error}")) from None
            answers.append(self._model.answer(stored, request.questions))
        self._budget.charge(self._model, answers)
        return answers

    def ask(self, requests: Sequence[Request], *, may_refuse: bool = False) -> list[Answer]:
        """One at a time. A model may decline now and then, but an invalid answer is a fault."""
        answers = [self.ask_together([request])[0] for request in requests]
        faulty = ("invalid",) if may_refuse else ("invalid", "raised")
        for request, answer in zip(requests, answers, strict=True):
            for name, reason in answer.unanswered.items():
                always = all(name in each.unanswered for each in answers)
                if kind_of(reason) in faulty or (always and not may_refuse):
                    kind, state = request.questions[name].type, as_text(request.state)
                    raise Fault(
                        f"the {kind} {name!r} on {excerpt(state, 50)!r} has no answer: {reason}"
                    )
        return answers

    @cached_property
    def _fitted(self) -> Backend:
        examples, multis = list(probes.examples()), probes.multis()
        if not self.abilities.multi_label:
            examples = [bundled_example(each, multis) for each in examples]
        return fitted_on(self.backend, examples)


def by_key(answer: Answer) -> Probabilities:
    return {
        name: dict(zip(answer.questions[name].keys, distribution.values, strict=True))
        for name, distribution in answer.distributions.items()
    }


def gaps(first: Probabilities, second: Mapping[str, Mapping[str, Any]]) -> list[float]:
    """For each probability that both have, how far apart they are."""
    return [
        abs(value - float(second[name][key]))
        for name, values in first.items()
        for key, value in values.items()
        if key in second.get(name, {})
    ]


def gap(first: Answer, second: Answer) -> float:
    return max(gaps(by_key(first), by_key(second)), default=0.0)


def unanswered_note(answers: Sequence[Answer]) -> str:
    reasons = [reason for answer in answers for reason in answer.unanswered.values()]
    if not reasons:
        return ""
    asked = sum(len(answer.questions) for answer in answers)
    return f"{len(reasons)} of {asked} unanswered, {excerpt(reasons[0].splitlines()[0], 160)}"


def truncated(answer: Answer) -> list[str]:
    return sorted({part for parts in answer.truncated.values() for part in parts})


def truncation_note(answer: Answer) -> str:
    return f"says it cuts the {' and '.join(parts)}" if (parts := truncated(answer)) else ""
