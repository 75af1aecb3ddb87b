"""What the `latency` fixture gives to a test."""

import numpy as np
import pytest

from pytest_decisiongate.core.backend import Backend
from pytest_decisiongate.core.text import digest, excerpt
from pytest_decisiongate.plugin.case import Case
from pytest_decisiongate.plugin.evaluation import Evaluation
from pytest_decisiongate.plugin.handles import fail
from pytest_decisiongate.run.stopwatch import Stopwatch


class Latency:
    """`p50` and `p95` are in seconds, once `measure` has run."""

    def __init__(
        self, evaluation: Evaluation, case: Case, backend: Backend, request: pytest.FixtureRequest
    ) -> None:
        self._evaluation, run = evaluation, evaluation.run
        self._model = model = evaluation.askable(case, backend, request.node)
        items = sorted(run.items(case.suite, case.condition).values(), key=lambda i: digest(i.id))
        with evaluation.context.outcomes(model.name):
            responder = run.responder(case.suite, case.condition, model)
            self._stopwatch = Stopwatch(model, responder, items, run.budget)
        self._benchmark = request.getfixturevalue("benchmark")
        if self._benchmark.disabled:
            pytest.skip("pytest-benchmark is disabled, so nothing would be timed")
        self._max_unanswered = run.settings.max_unanswered

    def __repr__(self) -> str:
        return "<Latency>"

    def measure(self, requests: int = 30) -> None:
        """Time that many single requests, after one to warm up."""
        __tracebackhide__ = True
        watch, benchmark = self._stopwatch, self._benchmark
        with self._evaluation.context.outcomes(self._model.name):
            benchmark.pedantic(watch.ask, setup=watch.ready, rounds=requests, warmup_rounds=1)
            watch.settle()
        reasons = [reason for answer in watch.answers for reason in answer.unanswered.values()]
        if len(reasons) > self._max_unanswered * sum(len(a.questions) for a in watch.answers):
            fail(f"these are the times of refusals, and not of answers: {excerpt(reasons[0], 300)}")
        self.p50, self.p95 = np.quantile(benchmark.stats.stats.data, [0.5, 0.95]).tolist()
        benchmark.extra_info |= {"p50": self.p50, "p95": self.p95}
