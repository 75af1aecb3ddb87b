"""Each choice with out-of-scope rows gets a last option that says so."""

from dataclasses import replace
from functools import cache

from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.definition import Definition
from pytest_decisiongate.data.frozen import Condition, Contents
from pytest_decisiongate.data.stress.asking import Unsuitable


def conditions(contents: Contents, definition: Definition) -> list[Condition]:
    items = contents.base
    names = {
        name
        for item in items
        for name, gold in item.gold.items()
        if gold is None
        and item.questions[name].type == "choice"
        and not item.questions[name].reject
    }
    if not names:
        raise Unsuitable(
            "a choice question with out-of-scope rows and no option for them. Set `out_of_scope` "
            "in suite.toml to their label and leave it out of the `options`"
        )
    label = getattr(definition, "out_of_scope", None) or "oos"

    @cache
    def extended(question: Question) -> Question:
        key = label if question.keys == question.labels else f"o{len(question.keys) + 1}"
        return replace(
            question,
            keys=(*question.keys, key),
            labels=(*question.labels, label),
            descriptions=(*question.descriptions, definition.out_of_scope_description),
            reject=label,
        )

    def asked(item: Item) -> Item:
        questions = {n: extended(q) if n in names else q for n, q in item.questions.items()}
        return replace(item, questions=questions)

    return [Condition("oos_option", "oos_option", [asked(item) for item in items])]
