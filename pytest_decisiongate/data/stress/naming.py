"""The same options under other keys."""

import re
from dataclasses import replace
from random import Random
from string import ascii_lowercase

from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import YES_OR_NO, Question
from pytest_decisiongate.data.definition import Definition
from pytest_decisiongate.data.frozen import BASE, Condition, Contents
from pytest_decisiongate.data.labels import folded
from pytest_decisiongate.data.stress.asking import (
    Unsuitable,
    asked_again,
    is_neutral,
    own_random,
)

_REFERENCE, _AGAIN = "no_yes", "no_yes_again"
# The keys of the negative and the positive option. None draws them at random.
_KEYS = {"zero_one": ("0", "1"), "random_names": None, "swapped": ("yes", "no")}
# "No: it is fine" loses its first word, and "No action is needed" does not.
_POLARITY_WORD = re.compile(r"\s*(yes|no|true|false)\s*([:,.;!]|[-–—]\s|$)\s*", re.IGNORECASE)
_PLAIN_RUBRICS = ("This does not apply.", "This applies.")


def conditions(contents: Contents, definition: Definition) -> list[Condition]:
    found = [*_of_binary_questions(contents, definition), *_of_choices(contents, definition)]
    if not found:
        raise Unsuitable("a yes/no question or a choice. Add one")
    return found


def _of_binary_questions(contents: Contents, definition: Definition) -> list[Condition]:
    def asked(keys: tuple[str, str] | None) -> list[Item]:
        def renamed(item: Item, name: str) -> Question | None:
            question = _as_two_rubrics(item.questions[name])
            if question is None or item.gold[name] is None:
                return None
            drawn = keys or _random_keys(own_random(definition.seed, "names", item, name))
            return replace(question, keys=drawn)

        return asked_again(contents.base, renamed)

    if not (plain := asked(("no", "yes"))):
        return []
    return [
        Condition(_REFERENCE, "naming", plain),
        Condition(_AGAIN, "naming", plain, references=(_REFERENCE,), repeat=True),
        *(
            Condition(title, "naming", asked(keys), references=(_REFERENCE, _AGAIN))
            for title, keys in _KEYS.items()
        ),
    ]


def _of_choices(contents: Contents, definition: Definition) -> list[Condition]:
    """Neutral keys where the suite offers names, and the names where it offers neutral keys."""
    choices = [q for item in contents.base for q in item.questions.values() if q.type == "choice"]
    if not choices:
        return []
    to_neutral = not any(map(is_neutral, choices))

    def renamed(item: Item, name: str) -> Question:
        question = item.questions[name]
        if question.type != "choice":
            return question
        pairs = zip(question.labels, question.descriptions, strict=True)
        options = {label: text or label for label, text in pairs}
        new = Question.choice(question.instructions, options, neutral=to_neutral)
        return replace(new, reject=question.reject)

    title = "neutral_keys" if to_neutral else "native_keys"
    references = (BASE, "retest") if "retest" in definition.stress else (BASE,)
    return [Condition(title, "naming", asked_again(contents.base, renamed), references)]


def _as_two_rubrics(question: Question) -> Question | None:
    """A choice with the negative first, whose descriptions alone tell the options apart."""
    if question.type not in ("noul", "choice") or len(question.labels) != 2:
        return None
    options = list(zip(question.labels, question.descriptions, strict=True))
    sides = [YES_OR_NO.get(folded(label)) for label in question.labels]
    if sides == ["true", "false"]:
        options.reverse()
    unsaid = _PLAIN_RUBRICS if set(sides) == {"true", "false"} else question.labels
    rubrics = {
        label: _without_polarity_word(text or "") or default
        for (label, text), default in zip(options, unsaid, strict=True)
    }
    return replace(Question.choice(question.instructions, rubrics), reject=question.reject)


def _without_polarity_word(rubric: str) -> str:
    word = _POLARITY_WORD.match(rubric)
    return rubric[word.end() :] if word else rubric


def _random_keys(random: Random) -> tuple[str, str]:
    letters = "".join(random.sample(ascii_lowercase, 10))
    return letters[:5], letters[5:]
