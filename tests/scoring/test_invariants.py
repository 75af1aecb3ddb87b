"""What must hold of every measure and finding, and between the table and production's code."""

import ast
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pytest_decisiongate
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.validation import InvalidProbabilities, read_distribution
from pytest_decisiongate.data.stress.hierarchy import GROUP, WITHIN
from pytest_decisiongate.report.findings import TEMPLATES
from pytest_decisiongate.scoring import probabilities as matrix
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions, GoldStatus
from pytest_decisiongate.scoring.measures import MEASURES
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants

ROWS = 1500
FORMS = {
    "unrounded": lambda p, rng: p,
    "two decimals": lambda p, rng: p.round(2),
    "four decimals": lambda p, rng: p.round(4),
    "single precision": lambda p, rng: p.astype(np.float32).astype(float),
    "half precision": lambda p, rng: p.astype(np.float16).astype(float),
    "near a half step of confidence": lambda p, rng: p.round(12) + 5e-13,
    "ties": lambda p, rng: tied(p),
    "ties but for noise": lambda p, rng: tied(p) * (1 + rng.integers(-30, 30, p.shape) * 1e-13),
}
SCALINGS = [Scaling(), Scaling(0.05), Scaling(0.7, 1e-4), Scaling(1, 0.004), Scaling(20, 1e-6)]


def tied(probabilities):
    counts = np.ceil(3 * probabilities / probabilities.max(axis=1, keepdims=True) - 0.1)
    return counts / counts.sum(axis=1, keepdims=True)


def drawn(form, options, seed=0):
    rng = np.random.default_rng(seed)
    return FORMS[form](rng.dirichlet([0.3] * options, ROWS), rng)


def question_of(options, multi=False):
    labels = dict.fromkeys(map(str, range(options)))
    return Question.multi(None, labels, "empty") if multi else Question.choice(None, labels)


def in_production(row, question):
    try:
        return read_distribution(dict(zip(question.keys, row, strict=True)), question)
    except InvalidProbabilities:
        return None


@pytest.mark.parametrize("options", [2, 5, 40])
@pytest.mark.parametrize("form", FORMS)
def test_a_matrix_is_valid_where_production_finds_it_so(form, options):
    given, question = drawn(form, options), question_of(options)
    given[::3, 0] = (given[::3, 0] + np.resize([0.004, 0.01, -0.01, 0.02, -0.1], 500)).clip(0, 1)
    expected = [in_production(row, question) for row in given.tolist()]
    values, valid, step, adjusted = matrix.checked(given.copy())
    assert valid.tolist() == [each is not None for each in expected]
    assert 0 < valid.mean() < 1
    expected = list(filter(None, expected))
    assert step[valid].tolist() == [each.step for each in expected]
    assert adjusted[valid].tolist() == [each.adjusted for each in expected]
    np.testing.assert_allclose(values[valid], [each.values for each in expected], atol=2e-12)


@pytest.mark.parametrize("multi", [False, True], ids=["choice", "multi"])
@pytest.mark.parametrize("options", [2, 5, 40])
@pytest.mark.parametrize("form", FORMS)
def test_a_matrix_has_the_very_picks_and_confidences_of_production(form, options, multi):
    given, question = drawn(form, options), question_of(options, multi)
    card = pytest_decisiongate.score(
        [["0", "1"] if multi else "0"] * ROWS, given, labels=question.labels
    )
    expected = [in_production(row, question) for row in given[card.table.id.astype(int)].tolist()]
    assert card.table.pick.tolist() == [each.predicted for each in expected]
    assert card.table.confidence.tolist() == [each.confidence for each in expected]


@pytest.mark.parametrize("form", FORMS)
def test_a_temperature_gives_the_very_confidences_of_production(form):
    """One table holds choices and multis of several sizes, each row at its own temperature."""
    items, answers = [], []
    for options, multi in ((2, False), (3, True), (5, False), (12, True), (40, False)):
        asked = {"q": question_of(options, multi)}
        for row in drawn(form, options)[:400].tolist():
            id_ = f"{len(items):04d}"
            items.append(Item(id_, "", asked, {"q": ("0",) if multi else "0"}, id_))
            reply = Reply({"q": dict(zip(asked["q"].keys, row, strict=True))})
            answers.append(Answer.read(reply, asked))
    scalings = Column(SCALINGS, np.random.default_rng(1).integers(len(SCALINGS), size=len(items)))
    table = Decisions.of(items, answers).scaled(scalings)
    expected = [said.distributions["q"].scaled(scalings.at(n)) for n, said in enumerate(answers)]
    assert table.pick.tolist() == [each.predicted for each in expected]
    assert table.confidence.tolist() == [each.confidence for each in expected]
    assert table.step.tolist() == [each.step for each in expected]


QUESTIONS = {
    "team": replace(Question.choice(None, dict.fromkeys(["a", "b", "c", "none"])), reject="none"),
    "level": Question.score(None, dict.fromkeys(["low", "middle", "high"])),
}


def table_of(rows, seed):
    """A table on which every measure is defined. Each row's content follows from its number.

    Ids follow the order of `rows`, so sorting by id cannot hide a dependence on it.
    """
    items, answers = [], []
    for place, n in enumerate(rows):
        truth, model = np.random.default_rng(n), np.random.default_rng([n, seed])
        gold, soft, said = {}, {}, {}
        for name, question in QUESTIONS.items():
            shares = truth.dirichlet([1] * 3)
            gold[name] = question.labels[shares.argmax()]
            soft[name] = dict(zip(question.labels, shares, strict=False))
            stated = model.dirichlet(np.append(5 * shares, 1)[: len(question.labels)]).round(2)
            said[name] = dict(zip(question.keys, stated.tolist(), strict=True))
        gold["team"] = None if n % 7 == 0 else gold["team"]
        items.append(Item(f"{place:04d}", "", QUESTIONS, gold, f"c{n % 60}", soft=soft))
        answers.append(Answer.read(Reply(said if n % 11 else {}), QUESTIONS))
    return Decisions.of(items, answers)


def figures(rows, unlabelled=()):
    def marked(table):
        is_hidden = np.isin(np.repeat(rows, len(QUESTIONS)), unlabelled)
        status = np.where(is_hidden, GoldStatus.UNLABELLED, table.gold_status).astype(np.int8)
        return replace(table, gold_status=status)

    first_stage = Scorecard(Subject("s", GROUP, "m"), Variants(marked(table_of(rows, 1))))
    table = marked(table_of(rows, 2)).with_flips(first_stage.table, repeat=True)
    card = Scorecard(Subject("s", WITHIN, "m", references={GROUP: first_stage}), Variants(table))
    found = {name: getattr(card, name) for name in MEASURES}
    found |= {f"scaled {name}": getattr(card.scaled, name) for name in MEASURES}
    return {name: [float(each), each.low, each.high] for name, each in found.items()}


@pytest.mark.parametrize("seed", range(3))
def test_no_measure_depends_on_row_order(seed):
    shuffled = figures(np.random.default_rng(seed).permutation(150))
    for name, figure in figures(np.arange(150)).items():
        assert shuffled[name] == pytest.approx(figure, abs=1e-6), name


def test_no_measure_counts_an_unlabelled_row():
    rows = np.random.default_rng(0).permutation(200)
    with_more = figures(rows, unlabelled=range(150, 200))
    for name, figure in figures(rows[rows < 150]).items():
        assert with_more[name] == pytest.approx(figure, abs=1e-6), name


# The kinds that are not spelt out in a call of `Finding.of`, but chosen just before it.
CHOSEN_KINDS = {
    "threshold.py": [
        *("too_few_clusters", "too_few_labels", "too_many_wrong", "perhaps_too_many_wrong")
    ],
    "temperatures.py": [
        f"temperature_{why}"
        for why in ("not_fitted", "few_mistakes", "lowest", "highest", "no_help")
    ],
    "advice.py": ["neutral_names", "fewer_options", "compile_state", "compose"],
    "flips.py": ["flips", "flips_beyond_noise"],
    "summary.py": ["mcnemar", "swap_test", "tokens_unknown", "cost_unknown"],
    "certifying.py": [*("too_few_with_label", "too_wrong_with_label")],
    "costs.py": [
        "least_cost",
        "least_cost_so_far",
        "least_cost_before_price",
        "least_cost_is_review",
    ],
    "periods.py": ["other_version", "new_version"],
    "choice.py": ["cascade", "cascade_of_requests"],
    "findings.py": [
        *(f"drops_with_{axis}" for axis in ("length", "depth", "options", "updates")),
        *("drops_with_lookalikes", "drops_with_conflicts"),
        *("earlier_state", "skipped_update", "another_user"),
    ],
}


def test_every_kind_of_finding_has_a_template_and_every_template_a_kind():
    def spelt(node):
        if isinstance(node, ast.IfExp):
            return [*spelt(node.body), *spelt(node.orelse)]
        return [node.value] if isinstance(node, ast.Constant) else CHOSEN_KINDS[path.name]

    kinds = set()
    for path in Path(pytest_decisiongate.__file__).parent.rglob("*.py"):
        if "Finding.of(" in (source := path.read_text("utf-8")):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and ast.unparse(node.func) == "Finding.of":
                    kinds.update(spelt(node.args[0]))
    assert kinds == TEMPLATES.keys()
