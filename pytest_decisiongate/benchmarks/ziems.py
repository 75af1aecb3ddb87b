"""Four social-science tasks of Ziems et al. (2024), in the row order of Rafe and Das."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from random import Random

from pytest_decisiongate.benchmarks.benchmark import Benchmark, clustered
from pytest_decisiongate.benchmarks.download import Download, pins
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.frozen import BASE, Condition, Contents

_CITATION = "Ziems et al., Can Large Language Models Transform Computational Social Science?, 2024"
_TRUE_FIRST = {"True": "true", "False": "false"}
_OPTION = re.compile(r"[A-Z]+: (.*)")


@dataclass(frozen=True)
class Task:
    name: str
    """Also the name of its question."""
    folder: str
    sha256: str
    licence: str
    """Of the original corpus."""
    labels: Mapping[str, str]
    """Our name for each of the file's labels, in the order asked."""
    descriptions: tuple[str, ...] = ()
    """Of the options, where the file's prompt lists none."""

    @property
    def data(self) -> Download:
        return Download(
            path=f"ziems_css/{self.folder}/test.json",
            url="https://raw.githubusercontent.com/SALT-NLP/LLMs_for_CSS/"
            f"55183a64d7faaf6d5fc23eddf2bfc48ece4cacad/css_data/{self.folder}/test.json",
            sha256=self.sha256,
            terms="Its repository grants no licence, so do not redistribute the file or its texts. "
            f"The original corpus: {self.licence}.",
        )

    def benchmark(
        self, description: str, labels: str, citation: str, stress: tuple[str, ...] = ()
    ) -> Benchmark:
        licence = f"Restricted, do not redistribute. The original corpus: {self.licence}"
        cited = f"{citation}; {_CITATION}"
        return Benchmark(self.build, description, labels, licence, cited, stress)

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


_DERAILMENT = Task(
    "derailment",
    "conv_go_awry",
    "73066c069f1c20bcbc3e485a00a51374b58fcf1c1309c357bff5ab169b4dc31b",
    licence="no terms stated; its Wikipedia text is CC BY-SA",
    labels=_TRUE_FIRST,
    descriptions=(
        "Someone makes a personal attack later in this conversation.",
        "This conversation stays free of personal attacks.",
    ),
)
DERAILMENT = _DERAILMENT.benchmark(
    description="500 openings of Wikipedia talk-page threads: does a personal attack follow?",
    labels="Crowd workers judged whether each thread came to a personal attack",
    citation="Zhang et al., Conversations Gone Awry, ACL 2018",
    stress=("naming", "reorder", "retest"),
)

_POWER = Task(
    "power",
    "wiki_corpus",
    "2527eadaf90e8d1d4c38b2a258f1b5dceef5398139c907d7d55620463dc67d3a",
    licence="CC BY-SA 4.0",
    labels=_TRUE_FIRST,
    descriptions=(
        "This user holds a position of power.",
        "This user is an ordinary participant, without special power.",
    ),
)
POWER = _POWER.benchmark(
    description="500 Wikipedia talk-page threads: is the named user in a position of power?",
    labels="Whether the user is a Wikipedia administrator; not a rating of the text",
    citation="Danescu-Niculescu-Mizil et al., Echoes of Power, WWW 2012",
    stress=("naming", "reorder", "retest"),
)

_EMOTION = Task(
    "emotion",
    "emotion",
    "7e4c027ecae8b7bf3f462ca71b3b88c4ccb9f2abb333cd17ce20c9eaafeb2922",
    licence="educational and research use only",
    labels={"A": "fear", "B": "anger", "C": "joy", "D": "sadness", "E": "love", "F": "surprise"},
)
EMOTION = _EMOTION.benchmark(
    description="498 tweets over six emotions",
    labels="Taken from the tweets' hashtags, not from raters",
    citation="Saravia et al., CARER, EMNLP 2018",
)

_POLITENESS = Task(
    "politeness",
    "wiki_politeness",
    "7e8febd73229a4f6222047d466a552311e279c7632837c34468063aca71f2e32",
    licence="CC BY 4.0",
    labels={"1": "polite", "0": "neutral", "-1": "impolite"},
)
POLITENESS = _POLITENESS.benchmark(
    description="498 requests between Wikipedia editors: polite, neutral or impolite?",
    labels="Crowd workers rated each request, and the scores were cut into three classes",
    citation="Danescu-Niculescu-Mizil et al., A Computational Approach to Politeness, ACL 2013",
)


def _all_four(seed: int) -> Contents:
    """As one suite, whose scorecard pools their calibration."""
    tasks = _DERAILMENT, _POWER, _EMOTION, _POLITENESS
    items = [
        replace(item, id=f"{task.name}_{item.id}")
        for task in tasks
        for item in task.build(seed).base
    ]
    downloads = pins(*(task.data for task in tasks))
    return Contents([Condition(BASE, BASE, items)], training=[], downloads=downloads)


SOCIAL = Benchmark(
    _all_four,
    description="1,996 items: derailment, power, emotion and politeness together",
    labels="Those of the four: crowd workers, administrator status and hashtags",
    licence="Restricted, do not redistribute. The emotion task is for education and research only",
    citation=f"{_CITATION}, and the four original corpora",
)
