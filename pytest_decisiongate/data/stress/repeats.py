"""The same options again: in the same order, or in another."""

from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.definition import Definition
from pytest_decisiongate.data.frozen import BASE, Condition, Contents
from pytest_decisiongate.data.stress.asking import Unsuitable, asked_again, offering, own_random


def retest(contents: Contents, definition: Definition) -> list[Condition]:
    return [Condition("retest", "retest", contents.base, references=(BASE,), repeat=True)]


def reorder(contents: Contents, definition: Definition) -> list[Condition]:
    def reordered(item: Item, name: str) -> Question:
        question = item.questions[name]
        if not _has_free_order(question):
            return question
        random, labels = own_random(definition.seed, "reorder", item, name), list(question.labels)
        while tuple(labels) == question.labels:
            random.shuffle(labels)
        return offering(question, labels)

    if not any(_has_free_order(q) for item in contents.base for q in item.questions.values()):
        raise Unsuitable("a choice or a multi, as the other types have a fixed order. Add one")
    references = (BASE, "retest") if "retest" in definition.stress else (BASE,)
    return [Condition("reorder", "reorder", asked_again(contents.base, reordered), references)]


def _has_free_order(question: Question) -> bool:
    return question.type in ("choice", "multi") and len(question.labels) > 1
