"""The steps that the stress conditions share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from random import Random

from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question


class Unsuitable(Exception):
    """The suite lacks what a kind needs. The message names it, and then the remedy."""


def asked_again(
    items: Iterable[Item], change: Callable[[Item, str], Question | None]
) -> list[Item]:
    """Each item with its questions changed. None leaves one out, and an item with none goes."""
    changed = []
    for item in items:
        questions = {name: new for name in item.questions if (new := change(item, name))}
        if questions:
            gold = {name: item.gold[name] for name in questions}
            soft = {
                name: shares
                for name, shares in item.soft.items()
                if name in questions and set(shares) == set(questions[name].labels)
            }
            changed.append(replace(item, questions=questions, gold=gold, soft=soft, required=False))
    return changed


def offering(question: Question, labels: Sequence[str]) -> Question:
    """The question with these of its options, in this order. Neutral keys are numbered afresh."""
    texts = dict(zip(question.labels, question.descriptions, strict=True))
    new = Question.choice(
        None, {label: texts[label] for label in labels}, neutral=is_neutral(question)
    )
    reject = question.reject if question.reject in labels else None
    return replace(
        question, keys=new.keys, labels=new.labels, descriptions=new.descriptions, reject=reject
    )


def is_neutral(question: Question) -> bool:
    return question.type == "choice" and question.keys != question.labels


def is_scored_choice(item: Item, name: str) -> bool:
    return item.questions[name].type == "choice" and item.gold[name] is not None


def own_random(seed: int, purpose: str, item: Item, name: str) -> Random:
    """A stream for one decision, so that adding or removing a row changes no other."""
    return Random(f"{seed}:{purpose}:{item.id}:{name}")
