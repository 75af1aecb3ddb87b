"""What the backends that match a state against each option's text share."""

from collections.abc import Mapping, Sequence

from pytest_decisiongate.backends.local.computing import softmax
from pytest_decisiongate.core.question import Question


def option_texts(question: Question) -> list[str | None]:
    """What stands for each option. A noul's instructions stand for a yes with no description."""
    if question.type == "noul":
        no, yes = question.descriptions
        return [no, yes or question.instructions]
    pairs = zip(question.keys, question.descriptions, strict=True)
    return [text or key.replace("_", " ") for key, text in pairs]


def instructions_apart(question: Question) -> str | None:
    """The instructions, unless they already stand for an option."""
    as_option = question.type == "noul" and not question.descriptions[1]
    return None if as_option else question.instructions


def names_dropped(question: Question) -> list[str]:
    """A description replaces its option's name, which is a loss unless the keys are neutral."""
    named = question.type in ("choice", "multi") and question.keys == question.labels
    return ["option names"] if named and any(question.descriptions) else []


def from_logits(logits: Sequence[float], question: Question) -> Mapping[str, float]:
    if question.type == "multi":
        values = [softmax([0, logit])[1] for logit in logits]
    else:
        values = softmax(logits)
    return dict(zip(question.keys, values, strict=True))
