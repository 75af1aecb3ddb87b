"""A choice in two stages: first the group, then the option within the right group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.definition import Definition
from pytest_decisiongate.data.frozen import BASE, Condition, Contents
from pytest_decisiongate.data.stress.asking import (
    Unsuitable,
    asked_again,
    is_neutral,
    is_scored_choice,
    offering,
)

GROUP, WITHIN = "hierarchy_group", "hierarchy_within"


def conditions(contents: Contents, definition: Definition) -> list[Condition]:
    if not contents.groups:
        raise Unsuitable(
            "groups of options. List them in suite.toml under [questions.NAME.groups], as in "
            'money = ["billing", "sales"]'
        )
    group_of = {
        name: {label: group for group, labels in groups.items() for label in labels}
        for name, groups in contents.groups.items()
    }

    def first_stage(item: Item, name: str) -> Question | None:
        if name not in group_of or not is_scored_choice(item, name):
            return None
        question, groups = item.questions[name], contents.groups[name]
        order = contents.group_orders.get(item.id, groups)
        options = {group: _description(group, groups[group], question) for group in order}
        return Question.choice(question.instructions, options, neutral=is_neutral(question))

    def second_stage(item: Item, name: str) -> Question | None:
        if name not in group_of or not is_scored_choice(item, name):
            return None
        question, group = item.questions[name], group_of[name][str(item.gold[name])]
        labels = [label for label in question.labels if group_of[name][label] == group]
        return offering(question, labels) if len(labels) > 1 else None

    def with_groups_as_gold(item: Item) -> Item:
        gold: Mapping[str, str] = {q: group_of[q][str(label)] for q, label in item.gold.items()}
        return replace(item, gold=gold)

    first = list(map(with_groups_as_gold, asked_again(contents.base, first_stage)))
    if not (second := asked_again(contents.base, second_stage)):
        raise Unsuitable("an item whose group has two or more options. Merge some groups")
    return [
        Condition(GROUP, "hierarchy", first, relabel=group_of),
        Condition(WITHIN, "hierarchy", second, references=(BASE, GROUP)),
    ]


def _description(group: str, labels: Sequence[str], question: Question) -> str:
    """With its options listed. A bare name would measure the naming, and not the hierarchy."""
    texts = dict(zip(question.labels, question.descriptions, strict=True))
    return f"{group.replace('_', ' ')}: {'; '.join(texts[label] or label for label in labels)}"
