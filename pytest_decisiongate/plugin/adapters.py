"""What the `conformance` fixture gives to a test: one check of one model's adapter."""

from typing import Literal

import pytest

from pytest_decisiongate.conformance import CHECKS
from pytest_decisiongate.conformance.adapter import Adapter, Fault
from pytest_decisiongate.core.backend import Backend
from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.secrets import redact
from pytest_decisiongate.plugin.case import Case, in_ci
from pytest_decisiongate.plugin.evaluation import Evaluation
from pytest_decisiongate.plugin.handles import fail
from pytest_decisiongate.report.result import AdapterCheck
from pytest_decisiongate.report.terminal import NOT_PROVEN, PROOFS
from pytest_decisiongate.run.calls import BrokenBackend


class Conformance:
    def __init__(
        self, evaluation: Evaluation, case: Case, backend: Backend, test: pytest.Function
    ) -> None:
        if case.check is None:
            fail("name `conformance` among the test's arguments, so that it runs for each check.")
        model = evaluation.askable(case, backend, test)
        adapter = evaluation.adapters.get(model.name)
        if adapter is None or adapter.backend is not backend:
            adapter = evaluation.adapters[model.name] = Adapter(model, evaluation.run.budget)
        self._check, self._model, self._adapter = case.check, model.name, adapter
        self._context = evaluation.context

    def __repr__(self) -> str:
        return f"<Conformance {self._model} {self._check}>"

    def check(self) -> None:
        """Fail on a fault of the adapter. Skip if this model gives no way to judge."""
        __tracebackhide__ = True
        with self._context.outcomes(self._model):
            if reason := self._context.result.why_stopped(self._model):
                raise Outage(reason)
            try:
                self._note("ok", CHECKS[self._check](self._adapter))
            except (Fault, BrokenBackend) as fault:
                fail(f"{self._model}: {self._note('FAULT', str(fault))}")
            except Unsupported as reason:
                text = self._note("unproven", str(reason))
                if in_ci() and self._check in PROOFS and not any(map(self._proves, PROOFS)):
                    fail(f"{self._model}: {text}\n{NOT_PROVEN} In CI that fails.")
                raise pytest.skip.Exception(f"{self._model}: {text}") from None

    def _proves(self, check: str) -> bool:
        """Another worker may have that check. One that finds a fault fails by itself."""
        try:
            CHECKS[check](self._adapter)
        except Unsupported:
            return False
        except (Fault, BrokenBackend):
            pass
        return True

    def _note(self, status: Literal["ok", "FAULT", "unproven"], text: str) -> str:
        text = redact(text)
        found = AdapterCheck(self._check, status, text.partition("\n")[0])
        self._context.unwritten.conformance[self._model, list(CHECKS).index(self._check)] = found
        return text
