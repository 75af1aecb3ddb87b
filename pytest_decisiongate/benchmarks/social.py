"""The four tasks of Ziems et al. as one suite, whose scorecard pools their calibration."""

from dataclasses import replace

from pytest_decisiongate.benchmarks import derailment, emotion, politeness, power, ziems
from pytest_decisiongate.benchmarks.benchmark import Benchmark
from pytest_decisiongate.benchmarks.download import pins
from pytest_decisiongate.data.frozen import BASE, Condition, Contents

TASKS = (derailment.TASK, power.TASK, emotion.TASK, politeness.TASK)


def build(seed: int) -> Contents:
    items = [
        replace(item, id=f"{task.name}_{item.id}")
        for task in TASKS
        for item in task.build(seed).base
    ]
    downloads = pins(*(task.data for task in TASKS))
    return Contents([Condition(BASE, BASE, items)], training=[], downloads=downloads)


BENCHMARK = Benchmark(
    build,
    description="1,996 items: derailment, power, emotion and politeness together",
    labels="Those of the four: crowd workers, administrator status and hashtags",
    licence="Restricted, do not redistribute. The emotion task is for education and research only",
    citation=f"{ziems.CITATION}, and the four original corpora",
)
