"""Public benchmarks: one recipe a file, imported when chosen."""

from importlib import import_module
from typing import TYPE_CHECKING

from pytest_decisiongate.core.errors import DecisionGateError, suggest

if TYPE_CHECKING:
    from pytest_decisiongate.benchmarks.benchmark import Benchmark

BENCHMARKS = (
    "clinc",
    "banking77",
    "typed_decisions",
    "goemotions",
    "derailment",
    "power",
    "emotion",
    "politeness",
    "social",
    "fast_decisions",
    "rules",
    "needle",
)
"""Each is a module here that has a `BENCHMARK`."""


def find_benchmark(name: str) -> "Benchmark":
    if name not in BENCHMARKS:
        raise DecisionGateError(f"there is no benchmark {name!r}. {suggest(name, BENCHMARKS)}")
    benchmark: Benchmark = import_module(f"{__name__}.{name}").BENCHMARK
    return benchmark
