"""From a run's answers to a scorecard."""

from collections.abc import Callable
from contextlib import suppress

from pytest_decisiongate.analysis.arms import Arms
from pytest_decisiongate.analysis.decisions import Decisions
from pytest_decisiongate.analysis.rows import Row
from pytest_decisiongate.analysis.scorecard import Scorecard, Subject
from pytest_decisiongate.analysis.stress import SUMMARIES
from pytest_decisiongate.analysis.stress.sheet import Sheet
from pytest_decisiongate.benchmarks import find_benchmark
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.memory import no_collection
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.session import Run
from pytest_decisiongate.suites.frozen import BASE, CALIBRATION


def score(
    run: Run, suite: str, condition: str, model: Model, vet: Callable[[Scorecard], None]
) -> Scorecard:
    """Waits for every answer of the condition, and of those that it needs."""
    frozen = run.suite(suite).manifest.conditions

    def decisions(name: str) -> Decisions:
        return decisions_of(run, suite, name, model)

    def sheet(name: str, of: Decisions) -> Sheet:
        each = frozen[name]
        # A model may have changed since a stored answer, and that would be taken for noise.
        may_be_stale = run.options.answers == "reuse" and not model.reusable and each.repeat
        sources = (run.source(suite, other, model, ()) for other in each.references)
        if may_be_stale and any(source.provenance().get("reused") for source in sources):
            return Sheet(each.kind, (), each.repeat, list(map(Row.of, of)))
        return Sheet(each.kind, each.references, each.repeat, list(map(Row.of, of)))

    # The first asking comes before the repeat.
    sheets = {name: sheet(name, decisions(name)) for name in frozen[condition].references}
    shipped = decisions(condition)
    if frozen[condition].kind in SUMMARIES:
        sheets[condition] = sheet(condition, shipped)
    calibration = None
    if CALIBRATION in run.suite(suite).conditions_needed(condition):
        with suppress(Unsupported):  # A recording may lack these rows, and is then cross-fitted.
            calibration = decisions(CALIBRATION)
    arms = Arms(shipped, calibration, getattr(model.backend, "served_temperature", None))
    whole = len(frozen[condition].items)
    sampled_from = whole if whole > len(run.items(suite, condition)) else None
    benchmark = getattr(run.suite(suite).definition, "benchmark", None)
    subject = Subject(
        suite,
        condition,
        model.name,
        sampled_from,
        kind=frozen[condition].kind,
        exposed=not model.trained_on.isdisjoint({suite, benchmark}),
        sheets=sheets,
        rules=run.suite(suite).rules if condition == BASE else tuple,
        computed_gold=benchmark is not None and find_benchmark(benchmark).computed_gold,
        suite_ids={id_ for each in frozen.values() for id_ in each.items},
    )
    return Scorecard(subject, arms, vet)


def decisions_of(run: Run, suite: str, condition: str, model: Model) -> Decisions:
    items = run.items(suite, condition)
    source = run.source(suite, condition, model, list(items))
    answers = source.wait_for(list(items.values()))
    with no_collection():
        return Decisions.of(items.values(), answers)
