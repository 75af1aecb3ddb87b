"""Each pinned benchmark, on the real files."""

import hashlib
import json
import os
import subprocess
import sys
from collections import Counter
from functools import cache

import numpy as np
import pytest

from pytest_decisiongate.benchmarks import find_benchmark
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.data.definition import DEFAULT_SEED
from pytest_decisiongate.scoring.baseline_file import read_baseline
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants

from support.project import CHECKOUT

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("mirror")]

# Items, decisions, clusters and training rows.
SIZES = {
    "banking77": (616, 616, 616, 10_001),
    "typed_decisions": (400, 2000, 400, 0),
    "goemotions": (492, 492, 492, 9995),
    "derailment": (500, 500, 467, 0),
    "power": (500, 500, 498, 0),
    "emotion": (498, 498, 498, 0),
    "politeness": (498, 498, 498, 0),
    "social": (1996, 1996, 1961, 0),
}
SOCIAL = ("derailment", "power", "emotion", "politeness")
# Cross-fitting tfidf takes 25 s on each of these.
SLOW_TO_FIT = ("typed_decisions", "social")


@cache
def built(name):
    return find_benchmark(name).build(DEFAULT_SEED)


def items_of(name):
    return built(name).conditions[0].items


def sha256(lines):
    return hashlib.sha256("".join(f"{line}\n" for line in lines).encode()).hexdigest()


@pytest.mark.parametrize("name", SIZES)
def test_sizes_and_neutral_keys(name):
    items = items_of(name)
    questions = [question for item in items for question in item.questions.values()]
    ids, clusters = {item.id for item in items}, {item.cluster for item in items}
    assert (len(ids), len(questions), len(clusters), len(built(name).training)) == SIZES[name]
    assert all(item.gold[q] in item.questions[q].labels for item in items for q in item.questions)
    for question in (each for each in questions if each.type == "choice"):
        assert question.keys == tuple(f"o{n + 1}" for n in range(len(question.labels)))
        assert all(question.descriptions)


def papers_lines(name, task, question_id, native=None, instructions=None):
    """Our items as lines of the input file that Rafe and Das hash."""
    for item in items_of(name):
        (question,), (gold,) = item.questions.values(), item.gold.values()
        names, place = native or question.labels, question.labels.index(gold)
        asked = question.wire() | ({"instructions": instructions} if instructions else {})
        answer = {"type": "choice", "label": question.keys[place], "options": question.keys}
        row = {
            "key": f"d3_{task}|{item.id}",
            "dataset": "d3",
            "condition": f"d3_{task}",
            "item_id": item.id,
            "state": item.state,
            "questions": {question_id: asked},
            "gold": {question_id: answer | {"native_options": names, "soft": None}},
            "meta": {"task": task, "binary": False, "positive": None, "native_gold": names[place]},
        }
        yield json.dumps(row, ensure_ascii=False)


def test_emotion_is_the_papers_file():
    lines = papers_lines("emotion", "emotion", "emotion", list("ABCDEF"))
    assert sha256(lines) == "ccd5a620b9269d577a0f9672351b0eaa1b2f03fd0527eadaf9884e3078cc9f9b"


def test_politeness_is_the_papers_file():
    lines = papers_lines("politeness", "wiki_politeness", "wiki_politeness", ["1", "0", "-1"])
    assert sha256(lines) == "a98b22a9efbac95da3dca46eaa40f5ac0b3f024527aa823f8e73446f74596e68"


def test_goemotions_is_the_papers_file_once_it_has_the_instructions_of_emotion():
    borrowed = items_of("emotion")[0].questions["emotion"].instructions
    lines = papers_lines("goemotions", "goemotions", "emotion", instructions=borrowed)
    assert sha256(lines) == "3bb9ac4ad9d7b99c8002ca3e50b81c2c9eff2ab90335f668577e30d8fc924da6"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("banking77", "df0df5f40dfcc201"),
        ("derailment", "42eeea7cdd182c6d"),
        ("power", "02bd1ec9772fd639"),
    ],
)
def test_ids_labels_and_orders_where_the_wording_is_ours(name, expected):
    """Taken from items that gave the paper's digests when its wording was put in place of ours."""
    lines = (
        f"{item.id}\t{item.gold[q]}\t{','.join(question.labels)}"
        for item in items_of(name)
        for q, question in item.questions.items()
    )
    assert sha256(lines).startswith(expected)


@pytest.mark.parametrize("name", ["emotion", "politeness"])
def test_our_label_names_are_those_that_the_files_prompt_gives(name):
    question = items_of(name)[0].questions[name]
    assert question.labels == tuple(text.lower() for text in question.descriptions)


def test_goemotions_trains_on_groups_as_equal_as_the_data_allows():
    counts = Counter(example.gold["emotion"] for example in built("goemotions").training)
    expected = dict.fromkeys(("anger", "joy", "sadness", "surprise"), 2240)
    assert counts == pytest.approx(expected | {"disgust": 498, "fear": 541}, abs=5)


def test_social_makes_the_requests_of_its_four_tasks():
    def asked(item):
        return item.request.digest(), item.gold, item.cluster

    assert [(item.id, asked(item)) for item in items_of("social")] == [
        (f"{name}_{item.id}", asked(item)) for name in SOCIAL for item in items_of(name)
    ]


def test_another_seed_draws_another_sample():
    for name in ("banking77", "goemotions"):
        other = find_benchmark(name).build(1).conditions[0].items
        assert {item.id for item in other} != {item.id for item in items_of(name)}


def test_init_gives_the_committed_suite_and_freezing_gives_its_bytes_under_any_hash_seed(
    project, mirror
):
    for name in SIZES:
        result = project.decisiongate("init", "--benchmark", name)
        assert f"{SIZES[name][0]:,} rows to score" in result.text, result
        ours, theirs = (
            json.loads((root / "fixtures" / name / "manifest.json").read_bytes())
            for root in (CHECKOUT, project.root)
        )
        assert theirs == ours | {"conditions": {"base": ours["conditions"]["base"]}}

    def files(pattern):
        return {path: path.read_bytes() for path in project.root.glob(pattern)}

    def frozen(hash_seed):
        subprocess.run(
            [sys.executable, "-m", "pytest_decisiongate", "freeze", "--output=out"],
            cwd=project.root,
            env=os.environ | {"PYTHONHASHSEED": hash_seed, "DECISIONGATE_DATA": str(mirror)},
            check=True,
        )
        return files("fixtures/*/manifest.json"), files("out/*/*.jsonl")

    manifests, first = files("fixtures/*/manifest.json"), frozen("1")
    assert (first[0], len(first[1])) == (manifests, 2 * len(SIZES))
    assert frozen("2") == first


def test_tfidf_passes_against_the_committed_baselines(project, mirror):
    project.copy_shipped_evals()
    names = [name for name in SIZES if name not in SLOW_TO_FIT]
    markers = f"({' or '.join(names)}) and gate"
    result = project.pytest("evals", "-m", markers, CI="true", DECISIONGATE_DATA=str(mirror))
    assert (result.status, result.outcomes) == (0, {"passed": len(names)}), result


@cache
def guessing(name):
    """The scorecard of a simulated model that leans towards gold."""
    rng = np.random.default_rng(0)

    def answer(item):
        returned = {}
        for q, question in item.questions.items():
            shares = rng.dirichlet([2 if each == item.gold[q] else 1 for each in question.labels])
            returned[q] = dict(zip(question.keys, shares.tolist(), strict=True))
        return Answer.read(Reply(returned), item.questions)

    items = items_of(name)
    return Scorecard(
        Subject(name, "base", "model"), Variants(Decisions.of(items, map(answer, items)))
    )


@pytest.mark.parametrize("name", SLOW_TO_FIT)
def test_the_other_baselines_are_of_the_suites_as_they_are_now(name):
    stored = read_baseline(CHECKOUT / f"snapshots/test_{name}/{name}-base-tfidf.json")
    now = guessing(name).as_baseline()
    assert stored.header.questions == now.header.questions
    assert (stored.keys, stored.gold.tolist()) == (now.keys, now.gold.tolist())


def test_typed_decisions_has_every_soft_measure():
    card = guessing("typed_decisions").segment("workflow", "customer_service")
    assert card.decisions == 500
    assert min(card.soft_accuracy, card.soft_brier, card.soft_kl, card.rps, card.soft_rps) > 0


def test_social_pools_its_calibration_after_a_temperature_for_each_task():
    card = guessing("social")
    assert (card.scaled.decisions, card.scaled.ece > 0) == (1996, True)
    assert len({card.scaled_in_scope.question(name).temperature for name in SOCIAL}) == 4
