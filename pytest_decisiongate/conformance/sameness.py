"""Answers that should agree: in a batch and alone, now and again, from us and from the library."""

from collections.abc import Sequence
from dataclasses import replace

from pytest_decisiongate.conformance import probes
from pytest_decisiongate.conformance.adapter import STILL, Adapter, Fault, by_key, gap, gaps
from pytest_decisiongate.core.abilities import Abilities
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.question import Question, QuestionType
from pytest_decisiongate.run.calls import guarded

# Padding and half precision move a sound adapter's probabilities by less than this.
_BATCH_SLACK = 0.05


def batch(adapter: Adapter) -> str:
    requests = _varied_requests(adapter)
    if (size := adapter.abilities.batch_size or len(requests)) == 1:
        return "its batch_size is 1"
    alone = adapter.ask(requests)
    noise = _largest_gap(alone, adapter.ask(requests))
    blocks = (requests[start : start + size] for start in range(0, len(requests), size))
    together = [answer for block in blocks for answer in adapter.ask_together(block)]
    for number, (own, batched) in enumerate(zip(alone, together, strict=True), start=1):
        if not noise and (lost := batched.unanswered.keys() - own.unanswered.keys()):
            reason = batched.unanswered[min(lost)]
            raise Fault(f"request {number} is answered alone, but not in a batch: {reason}")
        apart = gap(own, batched)
        for other, theirs in enumerate(alone, start=1):
            shared = theirs.questions == batched.questions and not theirs.unanswered
            if shared and apart > adapter.tolerance + 3 * noise + 10 * gap(theirs, batched):
                raise Fault(f"in a batch, request {number} gets the answer to request {other}")
    if (moved := _largest_gap(alone, together)) > max(_BATCH_SLACK, adapter.tolerance) + 3 * noise:
        raise Fault(
            f"in a batch, an answer moves by {moved:.2g}. Is each request given its own "
            "questions, and is padding masked?"
        )
    return f"largest gap to single requests {moved:.2g}"


def repeat(adapter: Adapter) -> str:
    requests = _varied_requests(adapter)
    first = adapter.ask(requests)
    # The other way round, so that what one request leaves behind meets another.
    moved = _largest_gap(first, adapter.ask(requests[::-1])[::-1])
    if moved > adapter.tolerance and adapter.abilities.reusable:
        raise Fault(f"it says that its answers can be reused, but one moved by {moved:.2g}")
    return f"asked again, an answer moves by up to {moved:.2g}" if moved else "identical"


def option_order(kind: QuestionType | None, adapter: Adapter) -> str:
    name, plain = adapter.question(kind)
    state, places = probes.about(probes.TOPICS[0][0]), list(range(len(plain.keys)))
    renamed = tuple(f"{label} again" for label in plain.labels)
    questions = [
        plain,
        _in_order(plain, places[::-1]),
        _in_order(plain, [*places[1:], 0]),
        replace(plain, keys=renamed, descriptions=tuple(f"form {n}" for n in places)),
    ]
    answers = adapter.ask([Request(state, {name: question}) for question in questions])
    if any(each.unanswered for each in answers):
        raise Unsupported("it left one of the orders unanswered")
    first, *reordered, reworded = answers
    moved = max(gap(first, each) for each in reordered)

    def same_by_place(other: Answer) -> bool:
        vectors = (each.distributions[name].values for each in (first, other))
        return all(abs(a - b) < STILL for a, b in zip(*vectors, strict=True))

    # A model that only likes a position would not notice other options.
    if moved > STILL and all(map(same_by_place, reordered)) and not same_by_place(reworded):
        raise Fault(
            "the same probabilities come back in the same places whatever the order of the "
            "options, so the model gets them sorted and the keys are matched to the wrong ones"
        )
    if moved > adapter.tolerance:
        return f"in another order, a probability moves by up to {moved:.2g}"
    return "order makes no difference"


def native(adapter: Adapter) -> str:
    if not Abilities(adapter.answering).has_native:
        raise Unsupported("it has no native(request) to be audited against")
    predict = adapter.answering.native  # type: ignore[attr-defined]
    state = probes.about(probes.TOPICS[0][0])
    questions = adapter.questions_taken()
    requests = [*_varied_requests(adapter), Request({"text": f"{state} Grüße"}, questions)]
    requests += [Request(state, {name: question}) for name, question in questions.items()]
    sent = list(map(adapter.as_sent, requests))
    found = [
        apart
        for request, answer in zip(sent, adapter.ask(sent), strict=True)
        for apart in guarded(gaps, by_key(answer), guarded(predict, request))
    ]
    if not found:
        raise Fault("native(request) gives no probability under a question's name and key")
    finding = f"largest gap to the library {max(found):.2g}, over {len(found)} probabilities"
    if not all(apart <= adapter.tolerance for apart in found):
        raise Fault(f"{finding}; its tolerance is {adapter.tolerance:g}")
    return finding


def _varied_requests(adapter: Adapter) -> list[Request]:
    """States whose lengths are in no order, and a question that is not the same for them all."""
    name, plain = adapter.question()
    backwards = _in_order(plain, range(len(plain.keys) - 1, -1, -1))
    other = replace(backwards, keys=tuple(f"o{n + 1}" for n in range(len(plain.keys))))
    first, second, third, fourth = probes.TOPICS[0]
    # Some are ambiguous, since probabilities near 0 and 1 hide a gap.
    topics = (first, second, third, fourth, second, f"{fourth} or {first}", "something", third)
    return [
        Request(
            probes.about(topic) + " Please help." * more, {name: other if more in (1, 7) else plain}
        )
        for topic, more in zip(topics, (2, 0, 5, 1, 3, 7, 4, 6), strict=True)
    ]


def _largest_gap(first: Sequence[Answer], second: Sequence[Answer]) -> float:
    return max(map(gap, first, second))


def _in_order(question: Question, order: Sequence[int]) -> Question:
    return replace(
        question,
        keys=tuple(question.keys[n] for n in order),
        labels=tuple(question.labels[n] for n in order),
        descriptions=tuple(question.descriptions[n] for n in order),
    )
