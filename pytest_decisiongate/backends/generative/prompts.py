"""The prompt for one question: the state, the question, its options and the form of the reply."""

from collections.abc import Iterable
from string import ascii_uppercase
from typing import Any

from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import as_text, to_json

MOST_STATED_IN_FULL = 20
LISTED = 5
WORDS = ("A", "I")
"""The letters that can also begin a sentence, as in "I think" and "A refund"."""
LETTERS = [letter for letter in ascii_uppercase if letter not in WORDS]
"""For the options. A server's first token cannot tell one of the `WORDS` from a letter."""
ANSWER_OPENING, ANSWER_CLOSING = '{"answer": "', '"}'

_UNINSTRUCTED = {
    "choice": "Which option fits the input best?",
    "score": "Which level fits the input best?",
    "noul": "Which is the case for the input?",
}


def lists_top_only(question: Question) -> bool:
    return len(question.keys) > MOST_STATED_IN_FULL


def stated_prompt(state: Any, question: Question) -> str:
    if lists_top_only(question):
        wanted = f"the {LISTED} likeliest options, each once, with the probability that it is right"
        rule = "together they are at most 1"
        form = '{"top": [{"key": "<option key>", "p": <probability>}, ...]}'
    else:
        wanted, rule = "for every option the probability that it is right", "they sum to 1"
        form = "{" + ", ".join(f"{to_json(key)}: <probability>" for key in question.keys) + "}"
    return (
        f"{_asked(state, question)}\n\nGive {wanted}. Probabilities are numbers from 0 to 1, and "
        f"{rule}. Reply with JSON only, in this form:\n{form}"
    )


def key_prompt(state: Any, question: Question) -> str:
    return (
        f"{_asked(state, question)}\n\nChoose the option that is right. Reply with JSON only, in "
        f"this form:\n{ANSWER_OPENING}<option key>{ANSWER_CLOSING}"
    )


def plain_key_prompt(state: Any, question: Question) -> str:
    """For a model with no chat template. It continues with a space and a key."""
    return f"{_asked(state, question)}\n\nThe key of the right option follows.\nAnswer:"


def letter_prompt(state: Any, question: Question) -> str:
    bullets = (f"{letter}." for letter in LETTERS[: len(question.keys)])
    return (
        f"{_asked(state, question, bullets)}\n\n"
        "Reply with the letter of the option that is right, and nothing else."
    )


def _asked(state: Any, question: Question, bullets: Iterable[str] | None = None) -> str:
    options = zip(
        bullets or "-" * len(question.keys), question.keys, question.descriptions, strict=True
    )
    return "\n".join(
        [
            f"Input:\n{as_text(state)}\n",
            f"Question: {as_text(question.instructions or _UNINSTRUCTED[question.type])}\n",
            "Options, from the lowest level up:" if question.type == "score" else "Options:",
            *(f"{mark} {key}{f': {as_text(text)}' if text else ''}" for mark, key, text in options),
        ]
    )
