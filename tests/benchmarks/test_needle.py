"""The needle test: what it generates, and what it says of models with planted faults."""

import json
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_decisiongate.analysis.decisions import Decisions
from pytest_decisiongate.analysis.needle.findings import findings
from pytest_decisiongate.analysis.needle.outcomes import Outcome
from pytest_decisiongate.benchmarks import needle
from pytest_decisiongate.benchmarks.needle.history import draw_history, states
from pytest_decisiongate.benchmarks.needle.items import VERSION
from pytest_decisiongate.benchmarks.needle.settings import Settings
from pytest_decisiongate.benchmarks.needle.validator import Invalid, depth_of, solve, validate
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.stats.family import family_p_values
from pytest_decisiongate.suites.definition import DEFAULT_SEED
from pytest_decisiongate.suites.frozen import item_lines
from pytest_decisiongate.suites.manifest import Manifest

from support import needle_readers
from support.project import CHECKOUT

GRIDS = ["default", pytest.param("full", marks=pytest.mark.full)]
GATE = """
import pytest

@pytest.mark.suite("needle")
def test_gate(scorecard):
    assert scorecard.segment("part", "records").segment("depth", 0.1).accuracy == 1
    assert scorecard.segment("updates", 1).segment("length", 384).decisions
"""
FINDINGS = {
    "faithful": set(),
    "two_updates": {"state_tracking", "updates"},
    "trusting": {"stale_summary_followed", "stale_summary_missed"},
    "short_sighted": {"length", "depth"},
    "cutting": set(),
}


@cache
def items_of(grid):
    return needle.build(DEFAULT_SEED, Settings(grid=grid)).base


def question_of(item):
    return item.questions[item.cell.part]


def add_needle(project, table="", extra=""):
    definition = f'benchmark = "needle"\n{extra}\n[settings]\n{table}'
    project.write("fixtures/needle/suite.toml", definition)
    project.write("evals/test_needle.py", (CHECKOUT / "evals/test_needle.py").read_text())
    shutil.copy(needle_readers.__file__, project.root)
    return project.decisiongate("freeze", "needle")


def run(project, readers, *arguments):
    models = [f"--model=python:needle_readers:{name},name={name}" for name in readers]
    result = project.pytest("evals", *models, "--dg-report=report", *arguments)
    assert result.status == 0, result
    ours = result.output.partition("= decisiongate =")[2].partition("short test summary")[0]
    assert max(map(len, ours.splitlines())) <= 80
    assert not any(note in ours for note in ("check the label", "lowest F1", "commonest mistakes"))
    report = json.loads((project.root / "report/scorecards.json").read_bytes())
    return result, {each["model"]: each for each in report["summaries"] if each["kind"] == "needle"}


def rows_of(summary, title):
    """A table's rows, without intervals."""
    (table,) = (each for each in summary["tables"] if each["title"].startswith(title))
    return [[c["value"] if isinstance(c, dict) else c for c in row] for row in table["rows"]]


@pytest.mark.parametrize("grid", GRIDS)
def test_a_solver_that_reads_only_the_text_is_right_in_every_cell(grid):
    requests = set()
    for item in items_of(grid):
        validate(item)
        request, question = item.request, question_of(item)
        key = solve(request.state, question.wire())
        assert question.labels[question.keys.index(key)] == item.gold[item.cell.part]
        requests.add(request.digest())
    cells = Counter(item.cell for item in items_of(grid))
    assert (len(cells), set(cells.values())) == ({"default": 40, "full": 255}[grid], {30})
    assert len(requests) == 30 * len(cells)


@pytest.mark.parametrize("grid", GRIDS)
def test_the_shipped_manifests_are_current(grid):
    suite = Suite(CHECKOUT / "fixtures" / ("needle" if grid == "default" else "needle_full"))
    assert suite.build()[1] == suite.manifest


def blind_picks(texts):
    """What each solver picks that goes by the options alone."""
    size = len(texts)
    yield from ((("place", n), texts[min(n, size - 1)]) for n in range(64))
    yield from ((("fifth", n), texts[size * n // 5]) for n in range(5))
    for ties, order in (("first", texts), ("last", texts[::-1])):
        ranked = sorted(order, key=len)
        for name, rank in (("shortest", 0), ("low", (size - 1) // 2), ("high", size // 2)):
            yield (name, ties), ranked[rank]
            yield (
                (name, ties, "of its length"),
                next(text for text in order if len(text) == len(ranked[rank])),
            )
        yield ("longest", ties), max(order, key=len)
    sets = [set(text.split(", ")) for text in texts]
    yield "central", min(texts, key=lambda t: sum(len(set(t.split(", ")) ^ s) for s in sets[:4]))


@pytest.mark.parametrize("grid", GRIDS)
def test_no_solver_beats_chance_by_the_options_alone(grid):
    excess, sizes = defaultdict(float), Counter(item.cell.part for item in items_of(grid))
    for item in items_of(grid):
        question, part = question_of(item), item.cell.part
        gold = question.descriptions[question.labels.index(item.gold[part])]
        for solver, pick in blind_picks(question.descriptions):
            excess[part, solver] += ((pick == gold) - 1 / len(question.keys)) / sizes[part]
    assert {solver: gain for solver, gain in excess.items() if gain > 0.05} == {}


def test_the_rendered_states_are_pinned_to_the_generators_version():
    short = needle.build(0, Settings(updates=[2, 4], parts=["final_state"], orders=1)).base
    texts = [item.state for item in [*items_of("default")[::7], *short]]
    assert (VERSION, digest(to_json(texts), 16)) == (1, "ac9bc27b9087d49a")


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(700, 1500), st.integers(1, 32), st.floats(0, 1))
def test_the_rules_hold_for_any_seed(seed, length, updates, depth):
    axes = {"lengths": [length], "depths": [depth], "updates": [1, 2, 3, 4, updates]}
    for item in needle.build(seed, Settings(**axes, scenarios=1, orders=1)).base:
        validate(item)
        if item.stale and item.cell.level >= 4:
            assert len(set(item.classes.values())) == 3
        sent = to_json([item.state, item.request.wire_questions()])
        hidden = (item.id, item.cluster, "stale", "true", "depth", *item.classes.values())
        assert not [word for word in hidden if word in sent]


@pytest.mark.parametrize("updates", [1, 2, 3, 4, 5, 6, 7, 8, 16])
def test_stopping_early_is_no_short_cut_to_the_final_state(updates):
    random, right = Random(0), Counter()
    for corner in range(300):
        history = draw_history(random, updates, corner)
        offered = [history.final, *history.classes]
        for unread, held in enumerate(states(history.final, history.changes[::-1])):
            right[unread] += min(offered, key=lambda each: len(each ^ held)) == history.final
    assert right.pop(0) == 300
    assert max(right.values()) < 0.4 * 300


def test_contexts_are_nested_and_the_log_parts_share_their_logs():
    lines, logs = defaultdict(dict), defaultdict(set)
    for item in items_of("default")[:240]:
        cell = item.cell
        lines[item.cluster, item.order, cell._replace(length=0)][cell.length] = item.state
        if cell.axis == "updates":
            logs[item.cluster, cell.length, cell.level].add(item.state.partition("\nSummary")[0])
    assert all(set(each[384].split("\n")) < set(each[3072].split("\n")) for each in lines.values())
    assert set(map(len, logs.values())) == {1}


def test_other_lengths_and_updates_leave_a_cell_as_it_is():
    wide = {item.id: item for item in items_of("default")}
    for item in needle.build(DEFAULT_SEED, Settings(lengths=[384], updates=[8])).base[::5]:
        assert item.request == wide[item.id].request


def test_selection_varies_the_depth_and_gold_changes_its_place():
    depths, places = [], defaultdict(set)
    for item in items_of("default"):
        question = question_of(item)
        places[item.cluster, item.cell].add(question.labels.index(item.gold[item.cell.part]))
        if item.cell[:3] == ("selection", 3072, 4):
            depths.append(depth_of(item.state, question.instructions.split()[-2]))
    assert sorted(depths) == pytest.approx([(n + 0.5) / 30 for n in range(30)], abs=0.01)
    assert all(len(each) == 3 or cell.part == "judge_summary" for (_, cell), each in places.items())


@pytest.mark.parametrize(
    ("part", "spoil", "problem"),
    [
        ("records", lambda lines: lines[:-9], "its length"),
        ("records", lambda lines: lines[::-1], "its depth"),
        ("records", lambda lines: [*lines[:-1], lines[0]], "repeated"),
        ("records", lambda lines: [*lines[:-1], "User 10317 has code 10000."], "nearly"),
        ("final_state", lambda lines: [*lines, lines[-1]], "not possible"),
        ("final_state", lambda lines: [x for x in lines if "Day 270" not in x], "gold is not"),
    ],
)
def test_the_validator_notices_a_spoilt_text(part, spoil, problem):
    item = next(each for each in items_of("default") if each.cell[:2] == (part, 384))
    with pytest.raises(Invalid, match=problem):
        validate(replace(item, render=lambda: "\n".join(spoil(item.state.split("\n")))))


def test_copying_and_freezing_render_nothing():
    item = replace(items_of("default")[0], render=lambda: pytest.fail("rendered"))
    copy = replace(item, required=True)
    assert isinstance(copy, Item)
    assert "recipe" in repr(copy)
    line = json.loads(next(item_lines([copy])))
    assert ("state" in line, line["recipe"]["version"]) == (False, VERSION)


@pytest.mark.full
def test_freezing_under_another_hash_seed_gives_the_same_bytes_and_states():
    script = (
        "from pytest_decisiongate.benchmarks import needle\n"
        "from pytest_decisiongate.suites.manifest import Manifest\n"
        "contents = needle.build(5)\n"
        "print(Manifest.of(contents, 5).text(), [i.request.digest() for i in contents.base])"
    )
    contents = needle.build(5)
    here = f"{Manifest.of(contents, 5).text()} {[i.request.digest() for i in contents.base]}\n"
    for seed in "12":
        command = [sys.executable, "-c", script]
        assert subprocess.check_output(command, env={"PYTHONHASHSEED": seed}, text=True) == here


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("length = [512]", "[settings]: unknown key 'length'. Did you mean 'lengths'?"),
        ('parts = ["record"]', "there is no part 'record'. Did you mean 'records'?"),
        ("lengths = [1_000_000_000]", "less than or equal to 131072"),
        ("updates = []", "list 1 to 10 values"),
        ('grid = "full"\nscenarios = 100', "76,500 requests, and the limit is 50,000"),
        ("options = [64]", "64 records take 640 tokens in selection"),
        ("updates = [64]", "raise `lengths` or lower `updates`"),
        ('filler = "absent.txt"', "cannot read fixtures/needle/absent.txt"),
        ('filler = "."', "must be a file"),
    ],
)
def test_a_mistake_in_the_settings_is_named(project, table, message):
    result = add_needle(project, table)
    assert (result.status, message in result.text) == (2, True), result


def test_another_benchmark_refuses_settings(project):
    project.write("fixtures/clinc/suite.toml", 'benchmark = "clinc"\n[settings]\ngrid = "full"')
    assert "clinc takes no [settings]" in project.decisiongate("freeze").text


def test_a_filler_file_is_used_and_held_to_its_digest(project):
    prose = "".join(f"Entry {n} tells of a walk, café and all.\n" for n in range(50))
    path = project.write("fixtures/needle/essays.txt", prose)
    add_needle(project, 'filler = "essays.txt"\nparts = ["prose"]\nscenarios = 1')
    suite = Suite(path.parent)
    assert list(suite.manifest.downloads) == ["filler"]
    for item in suite.items("base"):
        validate(item)
        assert "tells of a walk" in item.state
    path.write_bytes(prose.replace("\n", "\r\n").encode())
    assert project.decisiongate("verify").status == 0
    path.write_text("Other words.")
    assert project.decisiongate("verify").status == 1
    path.write_text("User 12345 has code 54321.")
    assert "reads as a record" in project.decisiongate("freeze").text


@pytest.mark.full
def test_a_named_tokenizer_sets_the_lengths(project):
    tokenizers = pytest.importorskip("tokenizers")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, unk_token="?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    words.enable_padding(length=99)
    path = project.write("fixtures/needle/words.json", words.to_str())
    add_needle(project, 'tokenizer = "words.json"\nscenarios = 1')
    suite = Suite(path.parent)
    assert list(suite.manifest.downloads) == ["tokenizer"]
    for item in suite.items("base"):
        validate(item, lambda line: len(line.split()))
    path.write_text("{}")
    assert "not a usable" in project.decisiongate("freeze").text


def test_init_shows_settings_that_are_the_defaults(project):
    result = project.decisiongate("init", "--benchmark", "needle")
    assert (result.status, "tfidf" in result.text) == (0, False), result
    path = project.root / "fixtures/needle/suite.toml"
    head, _, table = path.read_text().partition("# [settings]\n")
    lines = [x[2:] for x in table.splitlines() if not x.startswith(("# filler", "# tokenizer"))]
    path.write_text("\n".join([head, "[settings]", *lines]))
    assert "updates = [1, 8]" in lines
    assert project.decisiongate("verify").status == 0


def check_diagnoses(project, table):
    add_needle(project, table)
    project.write("evals/test_needle.py", GATE)
    _, summaries = run(project, FINDINGS)
    assert {name: set(each["findings"]) for name, each in summaries.items()} == FINDINGS
    assert not (project.root.parent / "cache").exists()
    return summaries


def test_planted_faults_are_diagnosed(project):
    parts = '["records", "event_lookup", "final_state", "with_summary", "judge_summary"]'
    summaries = check_diagnoses(project, f"parts = {parts}\ndepths = [0.1, 0.9]\norders = 2")
    assert "in final_state at 8" in summaries["two_updates"]["findings"]["updates"]
    assert "in records at 3,072" in summaries["short_sighted"]["findings"]["length"]
    assert rows_of(summaries["trusting"], "how often") == [[1, 1, 0, 0], [8, 1, 0, 0]]
    assert rows_of(summaries["faithful"], "how often") == [[1, 0, 0, 1], [8, 0, 0, 1]]
    assert rows_of(summaries["faithful"], "by part")[0] == ["records", 1, pytest.approx(0.9), 0]
    earlier, skipped, another = rows_of(summaries["two_updates"], "wrong final states")
    assert earlier[3] + skipped[3] == pytest.approx(1)
    assert another == [8, "another user", 0, 0, pytest.approx(1 / 3)]
    assert rows_of(summaries["cutting"], "records") == [[384, 1, 1], [3072, None, None]]
    assert rows_of(summaries["cutting"], "input") == [[384, 280, 0, 0], [3072, 280, 0, 280]]


@pytest.mark.full
def test_planted_faults_are_diagnosed_on_the_default_grid(project):
    check_diagnoses(project, "")


@pytest.mark.full
def test_the_full_grid_names_the_first_drop_in_80_columns(project):
    add_needle(project, 'grid = "full"')
    project.write("evals/test_needle.py", GATE.replace("384", "1024"))
    found = run(project, ["two_updates"])[1]["two_updates"]["findings"]
    assert "first drops in final_state at 4 (0.00, from 1.00 at 1)" in found["updates"]
    assert found.keys() == {"state_tracking", "updates", "earlier_state"}


def test_the_shipped_eval_suits_a_model_that_refuses_and_skips_one_that_learns(project):
    add_needle(project, 'parts = ["final_state"]\nupdates = [4]\norders = 1')
    result, summaries = run(project, ["refusing"], "--model=tfidf", "-rs")
    assert result.outcomes == {"passed": 10, "xfailed": 10, "skipped": 20}
    assert "tfidf: it learns from examples" in result.text
    assert rows_of(summaries["refusing"], "final_state") == [[384, 1], [3072, None]]
    assert rows_of(summaries["refusing"], "input")[1] == [3072, 10, 10, 0]
    assert summaries["refusing"]["findings"] == {}


@pytest.mark.full
def test_stress_conditions_and_exports_work_on_lazy_items(project, workers):
    add_needle(project, "scenarios = 2\norders = 1", 'stress = ["reorder", "retest"]')
    _, summaries = run(project, ["faithful"], *workers)
    accuracies = {each["condition"]: each["measures"]["accuracy"] for each in project.scorecards()}
    assert accuracies["base"]["value"] == 1
    assert "at least 7 scenarios" in summaries["faithful"]["notes"][0]
    model = "--model=python:needle_readers:faithful,name=faithful"
    assert project.decisiongate("export", model).status == 0
    result = project.pytest("evals", "--model=recorded:answers.jsonl")
    assert result.outcomes == {"passed": 240}, result


@pytest.mark.parametrize(
    ("reason", "too_long"),
    [
        ("too long: 9,000 tokens, and the model has 512 positions", True),
        ("refused: HTTP 400: max_tokens_exceeded", True),
        ("refused: HTTP 413: no message", True),
        ("refused: HTTP 400: This model's maximum context length is 4096 tokens", True),
        ("refused: HTTP 400: the request exceeds the available context size", True),
        ("refused: the model declined this question", False),
        ("refused: HTTP 400: too many options", False),
        ("unreadable: 'This log is too long for me'", False),
    ],
)
def test_only_a_refusal_for_length_is_set_apart(reason, too_long):
    item = items_of("default")[0]
    answer = Answer.read(Reply.refusal(item.request, reason), item.questions)
    (decision,) = Decisions.of([item], [answer])
    assert Outcome.of(decision, item).too_long is too_long


def outcomes_of(pick):
    picks = ((item, pick(item)) for item in items_of("default"))
    return [Outcome(i, p == i.gold[i.cell.part], p, None, False) for i, p in picks]


@pytest.mark.parametrize("name", ["earlier_state", "skipped_update", "another_user"])
def test_a_leaning_to_one_class_of_error_is_found(name):
    def pick(item):
        kinds = {kind.replace(" ", "_"): label for label, kind in item.classes.items()}
        return kinds.get(name, item.gold[item.cell.part])

    found = findings(outcomes_of(pick))
    assert found.keys() & {"earlier_state", "skipped_update", "another_user"} == {name}
    assert "100% of its wrong final states" in found[name]


def test_guessing_among_more_options_is_no_finding():
    assert findings(outcomes_of(lambda item: question_of(item).labels[0])) == {}


@pytest.mark.full
def test_errors_that_follow_no_factor_seldom_give_a_finding():
    random, alarms = Random(0), 0
    for _ in range(500):
        skill = defaultdict(lambda: random.uniform(0.4, 1))

        def pick(item, skill=skill):
            gold = item.gold[item.cell.part]
            wrong = [label for label in question_of(item).labels if label != gold]
            return gold if random.random() < skill[item.cluster] else random.choice(wrong)

        alarms += bool(findings(outcomes_of(pick)))
    print(f"{alarms} of 500 runs had a finding")
    assert alarms <= 10


def test_family_p_values_are_exact_and_allow_for_the_other_differences():
    assert family_p_values(np.ones((50, 10))) == pytest.approx(1 / 1024)
    assert family_p_values(np.array([[0.0] * 10, [-1.0] * 10])) == pytest.approx(1)
    assert family_p_values(np.kron(np.eye(2), np.ones(5))) == pytest.approx(1 - (31 / 32) ** 2)
    assert family_p_values(np.ones((1, 40)))[0] < 0.001
