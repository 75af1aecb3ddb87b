"""Reads a social-science task of Ziems et al. (2024), in the row order of Rafe and Das."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from pytest_decisiongate.benchmarks.benchmark import clustered
from pytest_decisiongate.benchmarks.download import Download, pins
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.frozen import BASE, Condition, Contents

CITATION = "Ziems et al., Can Large Language Models Transform Computational Social Science?, 2024"
TRUE_FIRST = {"True": "true", "False": "false"}
_OPTION = re.compile(r"[A-Z]+: (.*)")


def task_file(folder: str, sha256: str, licence: str) -> Download:
    return Download(
        path=f"ziems_css/{folder}/test.json",
        url="https://raw.githubusercontent.com/SALT-NLP/LLMs_for_CSS/"
        f"55183a64d7faaf6d5fc23eddf2bfc48ece4cacad/css_data/{folder}/test.json",
        sha256=sha256,
        terms="Its repository grants no licence, so do not redistribute the file or its texts. "
        f"The original corpus: {licence}.",
    )


@dataclass(frozen=True)
class Task:
    name: str
    """Also the name of its question."""
    data: Download
    labels: Mapping[str, str]
    """Our name for each of the file's labels, in the order asked."""
    descriptions: tuple[str, ...] = ()
    """Of the options, where the file's prompt lists none."""

    def build(self, seed: int) -> Contents:
        columns = json.loads(self.data.read())
        gold = {row: str(label) for row, label in columns["labels"].items()}
        items = [
            Item(
                row,
                columns["context"][row],
                {self.name: self._question(columns["prompts"][row])},
                {self.name: self.labels[gold[row]]},
                cluster=f"{self.name}_{row}",
            )
            for row in _shuffled(gold, Random(seed))
        ]
        # The files name no conversation. Branches of one thread open with the same line.
        items = clustered(items, lambda text: text.strip().partition("\n")[0])
        return Contents([Condition(BASE, BASE, items)], training=[], downloads=pins(self.data))

    def _question(self, prompt: str) -> Question:
        instructions, listed = [], []
        for line in prompt.strip().split("\n"):
            if option := _OPTION.fullmatch(line):
                listed.append(option[1].strip())
            elif not line.startswith("Constraint:"):  # That line is for chat models.
                instructions.append(line)
        options = dict(zip(self.labels.values(), self.descriptions or listed, strict=True))
        return Question.choice(" ".join(instructions).strip(), options, neutral=True)


def _shuffled(gold: Mapping[str, str], random: Random) -> list[str]:
    """The shuffle within each label is redundant, but the paper's order depends on it."""
    order = []
    for label in sorted(set(gold.values())):
        rows = sorted(row for row in gold if gold[row] == label)
        random.shuffle(rows)
        order += rows
    random.shuffle(order)
    return order
