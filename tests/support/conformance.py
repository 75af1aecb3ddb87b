"""Runs the adapter checks in this process."""

from pytest_decisiongate.conformance import CHECKS
from pytest_decisiongate.conformance.adapter import Adapter, Fault
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.run.budget import Budget
from pytest_decisiongate.run.calls import BrokenBackend
from pytest_decisiongate.run.model import Model


def findings(backend, checks=CHECKS):
    """The text of each check, by its status."""
    model = Model("model", backend, "identity", "slot", reusable=False)
    adapter = Adapter(model, Budget(board=None, most=None))
    found = {"ok": {}, "fault": {}, "unproven": {}}
    for name in checks:
        try:
            found["ok"][name] = CHECKS[name](adapter)
        except (Fault, BrokenBackend) as fault:
            found["fault"][name] = str(fault)
        except Unsupported as reason:
            found["unproven"][name] = str(reason)
    return found
