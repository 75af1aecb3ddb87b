"""Banking77 (Casanueva et al., 2020; CC BY 4.0), sampled as Rafe and Das sample it.

One random stream picks an intent's rows and orders the options of each before the next intent.
"""

import csv
import io
from dataclasses import replace
from random import Random

from pytest_decisiongate.benchmarks.benchmark import Benchmark, clustered
from pytest_decisiongate.benchmarks.download import Download, pins
from pytest_decisiongate.core.item import Example, Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.frozen import BASE, Condition, Contents

_FOLDER = (
    "https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/"
    "57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data"
)
TEST = Download(
    path="banking77/test.csv",
    url=f"{_FOLDER}/test.csv",
    sha256="d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
)
TRAIN = Download(
    path="banking77/train.csv",
    url=f"{_FOLDER}/train.csv",
    sha256="b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
)
_INSTRUCTIONS = "A customer wrote this to their bank. Which of these is it about?"
_PER_INTENT = 8


def build(seed: int) -> Contents:
    rows = _rows(TEST)
    # The paper's class order, in which the one capitalised name does not come first.
    intents = sorted({intent for _, intent in rows}, key=str.lower)

    random = Random(f"{seed}-banking77")
    items = []
    for gold in intents:
        numbers = [n for n, (_, intent) in enumerate(rows) if intent == gold]
        for number in sorted(random.sample(numbers, _PER_INTENT)):
            order = list(intents)
            random.shuffle(order)
            options = {intent: intent.replace("_", " ") for intent in order}
            questions = {"intent": Question.choice(_INSTRUCTIONS, options, neutral=True)}
            item_id = f"b77_{number:05d}"
            items.append(Item(item_id, rows[number][0], questions, {"intent": gold}, item_id))

    training = [Example(text, {"intent": intent}) for text, intent in _rows(TRAIN)]
    contents = Contents.without_leaks([Condition(BASE, BASE, clustered(items))], training)
    return replace(contents, downloads=pins(TEST, TRAIN))


def _rows(file: Download) -> list[tuple[str, str]]:
    rows = csv.DictReader(io.StringIO(file.read().decode(), newline=""))
    return [(row["text"], row["category"]) for row in rows]


BENCHMARK = Benchmark(
    build,
    description="616 queries to an online bank over 77 intents",
    labels="The intents that PolyAI's authors published with the queries",
    licence="CC BY 4.0",
    citation="Casanueva et al., Efficient Intent Detection with Dual Sentence Encoders, "
    "NLP for ConvAI at ACL 2020",
    stress=("cardinality",),
)
