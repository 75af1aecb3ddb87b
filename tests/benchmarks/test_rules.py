"""The `rules` benchmark: its cases are solvable, fair and paired as declared."""

import json
import re
import shutil
from collections import Counter
from functools import cache
from random import Random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pytest_decisiongate.benchmarks.rules import build, wording
from pytest_decisiongate.benchmarks.rules.factors import families, references
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.data.definition import DEFAULT_SEED
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants
from pytest_decisiongate.studies.composition import summary

from support import rules_readers
from support.project import CHECKOUT

SEEDS = st.integers(0, 2**32)
EDITS = {
    "policy": "limit",
    "number": "value",
    "exception": "waiver",
    "paraphrase": "style",
    "missing_fact": "value",
}
DOMAINS = {"refunds": "refund claim", "invoices": "invoice V", "handoff": "support chat"}
EVAL = """
import pytest

@pytest.mark.suite("rules")
def test_composed(scorecard):
    assert scorecard.composed.accuracy == 1
"""
contents = cache(build)


def answered(reader, state, questions):
    wire = {name: question.wire() for name, question in questions.items()}
    return Answer.read(Reply(reader(state, wire)), questions)


def solved(state, questions):
    answer = answered(rules_readers.exact, state, questions)
    return {name: answer.predicted(name) for name in questions}


@settings(max_examples=2)
@example(DEFAULT_SEED)
@given(SEEDS)
def test_a_solver_that_reads_only_the_text_is_always_right(seed):
    suite = contents(seed)
    for item in (item for condition in suite.conditions for item in condition.items):
        assert solved(item.state, item.questions) == item.gold, item.state
    for row in suite.training:
        domain = next(name for name, word in DOMAINS.items() if word in row.state)
        assert solved(row.state, wording.questions(domain, wording.ORDERED)) == row.gold


@settings(max_examples=6)
@example(DEFAULT_SEED)
@given(SEEDS)
def test_neither_the_place_nor_the_length_of_an_option_gives_it_away(seed):
    items = contents(seed).base
    for name in items[0].questions:
        golds, places, lengths = Counter(), Counter(), Counter()
        for item in items:
            question = item.questions[name]
            place = question.labels.index(item.gold[name])
            sizes = [len(text or "") for text in question.descriptions]
            golds[item.gold[name]] += 1
            places[place] += 1
            lengths[sorted(range(len(sizes)), key=sizes.__getitem__).index(place)] += 1
        assert max(*places.values(), *lengths.values()) <= max(golds.values()) + 0.05 * len(items)
        if name in wording.ORDERED:
            assert max(places.values()) / len(items) <= 1 / 3 + 0.05


@settings(max_examples=6)
@example(DEFAULT_SEED)
@given(SEEDS)
def test_the_panels_are_balanced_and_share_nothing(seed):
    suite = contents(seed)
    base, calibration = (condition.items for condition in suite.conditions)
    assert (len(base), len(calibration), len(suite.training), suite.leaks) == (600, 60, 120, 0)
    for panel, per_cell in ((base, 40), (calibration, 4)):
        cells = Counter(tuple(item.segments.values()) for item in panel)
        assert list(cells.values()) == [per_cell] * 15
        for first, second in zip(panel[::2], panel[1::2], strict=True):
            assert (first.cluster, first.questions) == (second.cluster, second.questions)
        assert len({item.cluster for item in panel}) == len(panel) / 2
    for domain in DOMAINS:
        actions = Counter(i.gold["action"] for i in base if i.segments["domain"] == domain)
        assert actions == {"allow": 84, "deny": 76, "ask": 40}
    assert len({row.state for row in (*base, *calibration, *suite.training)}) == 780

    def in_states(pattern, rows):
        return {found for row in rows for found in re.findall(pattern, row.state)}

    serial, waiver = r"[A-Z]-\d{5}", r"[^.:\n]*waiver[^.\n]*"
    assert not in_states(serial, calibration) & in_states(serial, suite.training)
    assert not in_states(waiver, base) & in_states(waiver, [*calibration, *suite.training])


@settings(max_examples=10)
@given(SEEDS)
def test_a_family_differs_in_one_fact_and_changes_its_action_as_declared(seed):
    changed = Counter()
    for perturbation, (first, second) in families(Random(seed), 20, wording.TEST_STYLES):
        differing = [name for name, value in vars(first).items() if value != vars(second)[name]]
        assert differing == [EDITS[perturbation]]
        if perturbation in ("number", "missing_fact"):
            assert (None in (first.value, second.value)) == (perturbation == "missing_fact")
        assert all(number is None or number > 1 for number in (first.value, first.limit))
        changed[perturbation] += references(first)["action"] != references(second)["action"]
    assert changed == dict.fromkeys(EDITS, 48) | {"paraphrase": 0, "missing_fact": 60}


def test_no_request_holds_a_label_a_factor_or_a_family():
    for item in (item for each in contents(DEFAULT_SEED).conditions for item in each.items):
        sent = json.dumps([item.request.state, item.request.wire_questions()]).lower()
        labels = [label for question in item.questions.values() for label in question.labels]
        hidden = {*labels, *DOMAINS, "paraphrase", "missing_fact", "style", "serial"}
        assert not hidden & set(re.findall(r"\w+", sent))
        assert item.cluster not in sent
        assert isinstance(item.state, str)
        assert item.questions["action"].keys == item.questions["limit"].keys == ("o1", "o2", "o3")


def test_the_seed_decides_everything_and_some_values_are_at_the_limit():
    assert build(1) == build(1) != contents(DEFAULT_SEED)
    cases = [facts for family in families(Random(0), 20, (0, 1)) for facts in family.variants]
    assert sum(facts.value == facts.limit for facts in cases) >= 20


def test_a_constant_action_is_diagnosed_and_a_faithful_model_is_not(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT)  # Loading a rule would leave it on the path.
    items = contents(DEFAULT_SEED).base
    subject = Subject("rules", "base", "planted", rules=Suite(CHECKOUT / "fixtures/rules").rules())
    for reader, findings in (
        (rules_readers.constant_action, ["compose", "constant_action"]),
        (rules_readers.exact, []),
    ):
        answers = [answered(reader, item.state, item.questions) for item in items]
        scorecard = Scorecard(subject, Variants(Decisions.of(items, answers)))
        names = [each.name for each in summary(scorecard).findings]
        assert (names, scorecard.composed.accuracy) == (findings, 1)


@pytest.mark.full
def test_a_real_run_tells_that_diagnosis_with_its_figures(project):
    shutil.copytree(CHECKOUT / "fixtures/rules", project.root / "fixtures/rules")
    project.write("evals/test_rules.py", EVAL)
    shutil.copy(rules_readers.__file__, project.root / "readers.py")
    models = [f"--model=python:readers:{name},name={name}" for name in ("constant_action", "exact")]
    result = project.pytest("evals", "-m", "rules", *models)
    assert result.status == 0, result
    assert max(map(len, result.output.partition("= decisiongate =")[2].splitlines())) <= 80
    constant, exact = result.text.split("on rules, composition")[1:]
    assert "accuracy 0.420 [" in constant
    assert "composing action by its rule changes accuracy by +0.580 [" in constant
    assert "'allow' in 600 of 600 answers, where gold has it in 252" in constant
    assert re.search(r"changes when it should 0\.000 \[.{12}\] 1\.000", constant)
    assert "paraphrase direct 0.300 - 1.000 paraphrase composed 1.000 - 1.000" in constant
    assert "allow 252 600 252 deny 228 0 228 ask 120 0 120" in constant
    assert "the best constant action, 'allow', scores 0.420" in exact
    assert re.search(r"both right 1\.000 \[.{12}\] 1\.000", exact)
    assert ("may be noise" in constant, "may be noise" in exact) == (False, True)
    assert "asked directly, action is" not in exact
    assert "disagrees" not in result.text
