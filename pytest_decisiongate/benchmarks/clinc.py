"""CLINC-150 (Larson et al., 2019; CC BY 3.0), sampled as Rafe and Das sample it.

One random stream picks the items and then orders each item's options. The order of its calls is
the paper's, so the ids and option orders are too.
"""

import json
from dataclasses import replace
from random import Random

from pytest_decisiongate.benchmarks.benchmark import Benchmark
from pytest_decisiongate.benchmarks.download import Download, pins
from pytest_decisiongate.core.item import Example, Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.frozen import BASE, Condition, Contents

_UPSTREAM = (
    "https://raw.githubusercontent.com/clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/data"
)
DATA = Download(
    path="clinc150/data_full.json",
    url=f"{_UPSTREAM}/data_full.json",
    sha256="36923c3705a59e08fe9c3883d8bc2dd966ef93e22cb78ac41171782a698d56e0",
)
DOMAINS = Download(
    path="clinc150/domains.json",
    url=f"{_UPSTREAM}/domains.json",
    sha256="b947b579d3b8e74b06f93b01083d8efaff2888b43a3e362533bd88a6e1211b3a",
)
_INSTRUCTIONS = "A user said this to a virtual assistant. Which of these do they want?"
_PER_INTENT = 4
_OUT_OF_SCOPE = 200


def build(seed: int) -> Contents:
    splits = json.loads(DATA.read())
    texts: dict[str, list[str]] = {}
    for text, intent in splits["test"]:
        texts.setdefault(intent, []).append(text)
    intents = sorted(texts)

    random = Random(seed)
    rows: list[tuple[str, str, str | None]] = []
    for intent in intents:
        picks = sorted(random.sample(range(len(texts[intent])), _PER_INTENT))
        rows += [(f"{intent}_{n:02d}", texts[intent][n], intent) for n in picks]
    picks = sorted(random.sample(range(len(splits["oos_test"])), _OUT_OF_SCOPE))
    rows += [(f"oos_{n:04d}", splits["oos_test"][n][0], None) for n in picks]

    items = []
    for item_id, text, gold in rows:
        order = list(intents)
        random.shuffle(order)
        options = {intent: intent.replace("_", " ") for intent in order}
        question = Question.choice(_INSTRUCTIONS, options, neutral=True)
        items.append(Item(item_id, text, {"intent": question}, {"intent": gold}, cluster=item_id))

    domains = json.loads(DOMAINS.read())
    orders = {item_id: sorted(domains) for item_id, _, gold in rows if gold}
    for order in orders.values():
        random.shuffle(order)

    training = [Example(text, {"intent": intent}) for text, intent in splits["train"]]
    contents = Contents.without_leaks([Condition(BASE, BASE, items)], training)
    return replace(
        contents, downloads=pins(DATA, DOMAINS), groups={"intent": domains}, group_orders=orders
    )


BENCHMARK = Benchmark(
    build,
    description="600 requests to a virtual assistant over 150 intents, and 200 that are out of "
    "scope",
    labels="Crowd workers wrote each request for its intent",
    licence="CC BY 3.0",
    citation="Larson et al., An Evaluation Dataset for Intent Classification and Out-of-Scope "
    "Prediction, EMNLP-IJCNLP 2019",
    stress=("oos_option", "cardinality", "hierarchy", "naming", "reorder", "retest"),
)
