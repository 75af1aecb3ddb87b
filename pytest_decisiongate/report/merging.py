"""Says once what holds for several models."""

from collections.abc import Iterable, Iterator

from pytest_decisiongate.report.lines import Record


def said_once(sentences: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Takes each model's name with a sentence about it, or no name with one about all.

    Sentences that differ in a figure stay apart, or a mild case would stand for a grave one.
    """
    holders: dict[tuple[bool, str], list[str]] = {}
    for model, sentence in sentences:
        holders.setdefault((bool(model), sentence), []).append(model)
    for (is_named, sentence), models in holders.items():
        yield f"{', '.join(dict.fromkeys(models))}: {sentence}" if is_named else sentence


def finding_sentences(summary: Record) -> list[str]:
    if summary["kind"] != "findings":
        return list(summary["findings"].values())
    # These are named by model and rule, and their sentences begin with the model.
    found = [(name.rpartition(" ")[0], text) for name, text in summary["findings"].items()]
    return list(said_once((model, text.removeprefix(f"{model}: ")) for model, text in found))
