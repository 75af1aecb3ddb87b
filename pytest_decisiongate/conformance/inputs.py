"""Every kind of input gets a valid answer, or an honest refusal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pytest_decisiongate.conformance import probes
from pytest_decisiongate.conformance.adapter import (
    STILL,
    Adapter,
    Fault,
    gap,
    truncated,
    truncation_note,
    unanswered_note,
)
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.question import QuestionType

_UNICODE_KEYS = ("café", "退款", "возврат", "🙂")
_UNICODE_STATES = (
    "Crème brûlée für Zoë",
    "我被扣了两次款",
    "أريد استرداد أموالي",
    "👩‍👩‍👧\n\t“ok”",
)
# Some 60,000 tokens: past the point where the known models cut or refuse.
_HALF = "Nothing else happened and the line stayed open. " * 3250
_FILLER = 2 * _HALF
_MOVED, _SWAYED = 1e-4, 0.05


def question_type(kind: QuestionType, adapter: Adapter) -> str:
    name, question = adapter.question(kind)
    states = probes.with_options(kind if kind != "noul" else "choice", 0)[2]
    answers = adapter.ask([Request(state, {name: question}) for state in states])
    dropped = sorted({part for each in answers for part in each.dropped.get(name, ())})
    return unanswered_note(answers) or (f"says it drops {', '.join(dropped)}" if dropped else "")


def several_questions(adapter: Adapter) -> str:
    first, second = probes.TOPICS[:2]
    states = [probes.about(f"{first[n]} and {second[n + 1]}") for n in (0, 1)]
    questions = adapter.questions_taken(probes.with_options("choice", 1)[:2])
    if len(questions) < 2:
        raise Unsupported("it takes one question only")
    together = adapter.ask([Request(state, questions) for state in states])
    alone = adapter.ask(
        [Request(states[0], {name: question}) for name, question in questions.items()]
    )
    solo = {name: list(each.values) for a in alone for name, each in a.distributions.items()}
    for name, distribution in together[0].distributions.items():
        values = list(distribution.values)
        if name in solo and _apart(values, solo[name]) > max(_SWAYED, adapter.tolerance):
            if len(set(values)) == 1:
                raise Fault(f"{name!r} has an answer alone, and a uniform one beside others")
            for other, theirs in solo.items():
                if len(theirs) == len(values) and _apart(values, theirs) < STILL:
                    raise Fault(f"asked with others, {name!r} gets the answer to {other!r}")
    moved = max(gap(each, together[0]) for each in alone)
    if moved > adapter.tolerance:
        return f"asked with others, an answer moves by up to {moved:.2g}"
    return unanswered_note(together)


def unicode(adapter: Adapter) -> str:
    name, plain = adapter.question()
    keys = tuple(f"{_UNICODE_KEYS[n % 4]} {n}" for n in range(len(plain.keys)))
    foreign = replace(plain, keys=keys, instructions="Worum geht es? 这是关于什么的？")
    answers = adapter.ask([Request(state, {name: plain}) for state in _UNICODE_STATES])
    answers += adapter.ask([Request(state, {name: foreign}) for state in _UNICODE_STATES])
    # Its tokenizer may know none of these letters, so this is no fault of the adapter's.
    alike = _are_the_same(answers[1], answers[2])
    return unanswered_note(answers) or ("Chinese and Arabic get the same answer" if alike else "")


def json_state(adapter: Adapter) -> str:
    question = dict([adapter.question()])
    texts = [probes.about(topic) for topic in probes.TOPICS[0][:2]]
    shapes: dict[str, list[Any]] = {
        "an object": [{"id": 7, "body": {"text": each, "seen": None}} for each in texts],
        "a list": [["Hello.", {"says": each, "urgent": False}] for each in texts],
    }
    text_matters = gap(*adapter.ask([Request(text, question) for text in texts])) > _MOVED
    for shape, states in shapes.items():
        answers = adapter.ask([Request(state, question) for state in states])
        if text_matters and _are_the_same(*answers) and not any(answers[0].truncated.values()):
            raise Fault(
                f"a text that moves its answer does not when it lies inside {shape}, so part of a "
                "JSON state never reaches the model"
            )
    return ""


def long_state(adapter: Adapter) -> str:
    question = dict([adapter.question()])
    texts = [probes.about(topic) for topic in probes.TOPICS[0][:2]]
    ends = {
        "start": [f"{text} {_FILLER}" for text in texts],
        "middle": [f"{_HALF}{text} {_HALF}" for text in texts],
        "end": [_FILLER + text for text in texts],
    }
    unread, read = [], []
    for end, states in ends.items():
        answers = adapter.ask([Request(state, question) for state in states], may_refuse=True)
        if any(each.unanswered or "state" in truncated(each) for each in answers):
            return unanswered_note(answers) or truncation_note(answers[0])
        if _are_the_same(*answers):
            unread.append(end)
        elif gap(*answers) > _MOVED:
            read.append(end)
    if unread and read:
        raise Fault(
            f"the {unread[0]} of a state of {len(_FILLER):,} characters has no effect, and its "
            f"{read[0]} has, so it is cut in silence. Refuse it, or say so in Reply.truncated"
        )
    if unread:
        raise Unsupported("no part of a long state moves its answer, so a cut cannot be seen")
    return f"the start, middle and end of {len(_FILLER):,} characters are read"


def _apart(first: Sequence[float], second: Sequence[float]) -> float:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def _are_the_same(first: Answer, second: Answer) -> bool:
    return not (first.unanswered or second.unanswered) and gap(first, second) < STILL
