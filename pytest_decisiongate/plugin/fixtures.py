"""The fixtures of an eval."""

from collections.abc import Generator
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from pytest_decisiongate.core.errors import DecisionGateError, UnknownModel
from pytest_decisiongate.plugin.case import SKIP_IF_PASSED, Case, cannot_judge
from pytest_decisiongate.plugin.outcomes import review_skip, review_skipped_module
from pytest_decisiongate.plugin.own_backends import definitions, is_ours
from pytest_decisiongate.plugin.state import STATES, state_of

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion

    from pytest_decisiongate.core.backend import Backend
    from pytest_decisiongate.plugin.adapters import Conformance
    from pytest_decisiongate.plugin.baselines import BaselineGate
    from pytest_decisiongate.plugin.handles import EvalItem, EvalModel
    from pytest_decisiongate.plugin.latency import Latency
    from pytest_decisiongate.plugin.policies import PolicyGate
    from pytest_decisiongate.scoring.scorecard import Scorecard
    from pytest_decisiongate.studies.comparison.models import Comparison

_SCORECARDS = pytest.StashKey[list["Scorecard"]]()


@pytest.fixture
def _decisiongate_case() -> Case:
    """Parametrization replaces this in every test that names a suite."""
    pytest.fail(
        "the fixtures item, model, backend, scorecard, baseline and policy need a suite. "
        'Add to the file: pytestmark = pytest.mark.suite("NAME")',
        pytrace=False,
    )


@pytest.fixture
def item(request: pytest.FixtureRequest, _decisiongate_case: Case) -> "EvalItem":
    """Each frozen item of the suite in turn. `item.check(answer)` judges an answer."""
    return state_of(request.node).evaluation.item(_decisiongate_case)


@pytest.fixture
def backend(request: pytest.FixtureRequest, _decisiongate_case: Case) -> "Backend":
    """The backend of each `--model` in turn. Override it to evaluate a backend of your own."""
    assert _decisiongate_case.spec
    chosen: Backend = state_of(request.node).evaluation.run.model(_decisiongate_case.spec).backend
    return chosen


@pytest.fixture
def model(
    request: pytest.FixtureRequest, _decisiongate_case: Case, backend: "Backend"
) -> "EvalModel":
    """Each model in turn. `model.answer(item)` gives its answer to an item."""
    evaluation, case = state_of(request.node).evaluation, _decisiongate_case
    return evaluation.handle(case, evaluation.model(case, backend, request.node))


@pytest.fixture
def scorecard(
    request: pytest.FixtureRequest, _decisiongate_case: Case, backend: "Backend"
) -> "Scorecard":
    """The measures of each model on the whole condition, whichever item tests were selected."""
    evaluation, case = state_of(request.node).evaluation, _decisiongate_case
    if {"scorecard", "policy"} <= set(request.node.fixturenames):
        from pytest_decisiongate.plugin.policies import require_policy_file

        require_policy_file(state_of(request.node), request.node)
    model = evaluation.model(case, backend, request.node)
    card = evaluation.scorecard(case, model, request.node)
    from pytest_decisiongate.plugin.judging import add_properties

    request.node.stash.setdefault(_SCORECARDS, []).append(card)
    add_properties(request.node, card)
    return card


@pytest.fixture
def baseline(
    request: pytest.FixtureRequest, _decisiongate_case: Case, snapshot: "SnapshotAssertion"
) -> "BaselineGate":
    """The stored baseline. `baseline.check(scorecard)` fails if the scorecard regressed."""
    from pytest_decisiongate.plugin.baselines import BaselineGate

    return BaselineGate(state_of(request.node), _decisiongate_case, snapshot, request.node)


@pytest.fixture
def policy(request: pytest.FixtureRequest, _decisiongate_case: Case) -> "PolicyGate":
    """`policy.check(scorecard, "policy.json")` fails if that policy no longer holds."""
    from pytest_decisiongate.plugin.policies import PolicyGate

    return PolicyGate(state_of(request.node), request.node)


@pytest.fixture
def comparison(request: pytest.FixtureRequest, _decisiongate_case: Case) -> "Comparison":
    """All the models of the run side by side: `.pair(a, b)` and `.cascade(a, b)`."""
    if not all(map(is_ours, definitions(request.node, "backend"))):
        pytest.fail(
            "`comparison` takes the models of --model, and would pass over your `backend` fixture. "
            "Make that backend an entry point, or use `decisiongate compare` on a report.",
            pytrace=False,
        )
    evaluation = state_of(request.node).evaluation
    cards = evaluation.every_scorecard(_decisiongate_case, request.node)
    request.node.stash.setdefault(_SCORECARDS, []).extend(cards)
    return evaluation.judging.comparison(cards, request.node)


@pytest.fixture
def latency(
    request: pytest.FixtureRequest, _decisiongate_case: Case, backend: "Backend"
) -> "Latency":
    """`latency.measure()` times each model's single requests through pytest-benchmark."""
    if hasattr(request.config, "workerinput"):
        pytest.skip("under xdist, other workers would be in the timings. Leave out -n")
    if not request.config.pluginmanager.hasplugin("benchmark"):
        pytest.skip("timing needs pytest-benchmark. Run: python -m pip install pytest-benchmark")
    from pytest_decisiongate.plugin.latency import Latency

    return Latency(state_of(request.node).evaluation, _decisiongate_case, backend, request)


@pytest.fixture
def conformance(
    request: pytest.FixtureRequest, _decisiongate_case: Case, backend: "Backend"
) -> "Conformance":
    """Each check of each model's adapter in turn. `conformance.check()` makes it."""
    from pytest_decisiongate.plugin.adapters import Conformance

    evaluation = state_of(request.node).evaluation
    return Conformance(evaluation, _decisiongate_case, backend, request.node)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: "pytest.FixtureDef[Any]", request: pytest.FixtureRequest
) -> Generator[None, object, object]:
    """Threads that work ahead must be done with a user's backend before it is torn down."""
    value = yield
    if fixturedef.argname == "backend" and not is_ours(fixturedef):
        for state in request.config.stash[STATES]:  # One of a wide scope may serve several.
            if state.is_evaluating:
                request.addfinalizer(partial(state.evaluation.release, value))
    return value


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    """Every gate, even a team's own assert, fails on too few answers or a missed required row."""
    __tracebackhide__ = True
    if _SCORECARDS not in pyfuncitem.stash:
        return (yield)
    judging, cards = state_of(pyfuncitem).evaluation.judging, pyfuncitem.stash[_SCORECARDS]
    missed = "\n".join(dict.fromkeys(filter(None, map(judging.missed_required, cards))))
    for card in cards:
        judging.require_evidence(card)
    try:
        called = yield
    except UnknownModel as error:
        cannot_judge(f"{error} Add it with --model.")
    except DecisionGateError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    if missed:
        raise pytest.fail.Exception(missed, pytrace=False)
    if reason := pyfuncitem.stash.get(SKIP_IF_PASSED, None):
        pytest.skip(reason)
    return called


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.skipped and not hasattr(report, "wasxfail"):
        review_skip(item, report, call.excinfo and call.excinfo.value)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    if report.skipped and isinstance(collector, pytest.Module):
        review_skipped_module(collector, report)
    return report
