"""Public benchmarks: each recipe is imported when chosen."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from pytest_decisiongate.core.errors import DecisionGateError, suggest

if TYPE_CHECKING:
    from pytest_decisiongate.benchmarks.benchmark import Benchmark

BENCHMARKS = {
    "clinc": "clinc:BENCHMARK",
    "banking77": "banking77:BENCHMARK",
    "typed_decisions": "typed_decisions:BENCHMARK",
    "goemotions": "goemotions:BENCHMARK",
    "derailment": "ziems:DERAILMENT",
    "power": "ziems:POWER",
    "emotion": "ziems:EMOTION",
    "politeness": "ziems:POLITENESS",
    "social": "ziems:SOCIAL",
    "fast_decisions": "fast_decisions:BENCHMARK",
    "rules": "rules:BENCHMARK",
    "needle": "needle:BENCHMARK",
}
"""Where each is defined in this package."""


def find_benchmark(name: str) -> "Benchmark":
    if name not in BENCHMARKS:
        raise DecisionGateError(f"there is no benchmark {name!r}. {suggest(name, BENCHMARKS)}")
    benchmark: Benchmark = resolve_name(f"{__name__}.{BENCHMARKS[name]}")
    return benchmark
