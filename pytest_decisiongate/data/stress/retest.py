"""The same requests again."""

from pytest_decisiongate.data.definition import Definition
from pytest_decisiongate.data.frozen import BASE, Condition, Contents


def conditions(contents: Contents, definition: Definition) -> list[Condition]:
    return [Condition("retest", "retest", contents.base, references=(BASE,), repeat=True)]
