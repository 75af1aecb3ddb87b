"""From a run's answers to a scorecard."""

from collections import Counter
from contextlib import suppress
from typing import Any

from pytest_decisiongate.benchmarks import find_benchmark
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.data.frozen import BASE, CALIBRATION
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.session import Run
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants
from pytest_decisiongate.stats.balance import is_balanced


def scorecard_of(
    run: Run,
    suite: str,
    condition: str,
    model: Model,
    *,
    with_rules: bool = False,
    with_calibration: bool = True,
) -> Scorecard:
    """Waits for every answer of the condition, and of those that it needs.

    `with_rules` imports the suite's rules, which runs the team's code.
    """
    frozen, cards = run.suite(suite).manifest.conditions, dict[str, Scorecard]()
    benchmark = getattr(run.suite(suite).definition, "benchmark", None)
    suite_ids = {id_ for each in frozen.values() for id_ in each.items}
    # The first asking comes before the repeat.
    needed = [*frozen[condition].references, condition]
    variants = {name: _variants(run, suite, name, model) for name in needed}
    for name in sorted(needed, key=lambda name: _depth(run, suite, name)):
        asked, references = frozen[name], frozen[name].references
        # A model may have changed since a stored answer, and that would be taken for noise.
        if asked.repeat and run.options.answers == "reuse" and not model.reusable:
            sources = (run.source(suite, other, model, ()) for other in references)
            references = [] if any(s.provenance().get("reused") for s in sources) else references
        against = {other: cards[other] for other in references if other in cards}
        if references and references[0] in against and asked.kind != "hierarchy":
            table = variants[name].shipped.with_flips(
                cards[references[0]].table, repeat=asked.repeat
            )
            variants[name].shipped = table
        subject = Subject(
            suite,
            name,
            model.name,
            sampled_from=len(asked.items)
            if len(asked.items) > len(run.items(suite, name))
            else None,
            kind=asked.kind,
            repeat=asked.repeat,
            references=against,
            exposed=not model.trained_on.isdisjoint({suite, benchmark}),
            computed_gold=benchmark is not None and find_benchmark(benchmark).computed_gold,
            states_probabilities=model.abilities.readout == "stated",
            rules=run.suite(suite).rules() if with_rules and condition == BASE else (),
            terms=run.suite(suite).terms,
            checked_labels=run.suite(suite).checked_labels,
            suite_ids=suite_ids,
        )
        cards[name] = Scorecard(subject, variants[name])
    card = cards[condition]
    if with_calibration and CALIBRATION in run.suite(suite).conditions_needed(condition):
        with suppress(Unsupported):  # A recording may lack these rows, and is then cross-fitted.
            card.variants.calibration = _variants(run, suite, CALIBRATION, model).shipped
    return card


def provenance_of(run: Run, card: Scorecard, *, whole: bool) -> dict[str, Any]:
    """Where a scorecard's answers came from, as its members in `scorecards.json`."""
    source, manifest = (
        run.sources[card.suite, card.condition, card.model],
        run.suite(card.suite).manifest,
    )
    origin = {
        "model": source.model.identity,
        "seed": manifest.seed,
        "items": manifest.conditions[card.condition].sha256,
        "training": manifest.training.sha256 if manifest.training.rows else None,
        "downloads": manifest.downloads,
    }
    found = source.provenance() | {"cost_basis": source.model.cost_basis}
    return found | {"origin": origin} if whole else found


def _depth(run: Run, suite: str, condition: str) -> int:
    """A condition comes after all that it is held against."""
    references = run.suite(suite).manifest.conditions[condition].references
    return 1 + max((_depth(run, suite, name) for name in references), default=0)


def _variants(run: Run, suite: str, condition: str, model: Model) -> Variants:
    items = run.items(suite, condition)
    answers = run.source(suite, condition, model, list(items)).wait_for(list(items.values()))
    has_raw = any(answer.raw for answer in answers)
    balanced = _balanced_questions(run.suite(suite), condition, sampled=len(items))

    def table(*, raw: bool) -> Decisions:
        found = Decisions.of(items.values(), answers, raw=raw)
        return found.sampled_from_balanced(balanced) if balanced else found

    return Variants(
        table(raw=False),
        served_temperature=model.abilities.served_temperature,
        stated_raw=table(raw=True) if has_raw else None,
    )


def _balanced_questions(suite: Suite, condition: str, sampled: int) -> list[str]:
    """Those that are known to be, where the counts of the rows that are scored may not show it."""
    items, benchmark = suite.items(condition), getattr(suite.definition, "benchmark", None)
    by_recipe = benchmark is not None and find_benchmark(benchmark).balanced
    if sampled == len(items) and not by_recipe:
        return []
    asked = {name: question for item in items for name, question in item.questions.items()}
    found = []
    for name, question in asked.items():
        counts = Counter(gold for item in items if isinstance(gold := item.gold.get(name), str))
        if by_recipe or is_balanced(counts.values(), len(question.labels)):
            found.append(name)
    return found
