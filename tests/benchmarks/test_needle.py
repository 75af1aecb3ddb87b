"""What the needle test generates."""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from random import Random
from statistics import correlation

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_decisiongate.benchmarks import needle
from pytest_decisiongate.benchmarks.needle.history import (
    ANOTHER,
    EARLIER,
    SKIPPED,
    draw_history,
    states,
)
from pytest_decisiongate.benchmarks.needle.items import VERSION
from pytest_decisiongate.benchmarks.needle.settings import AXIS_OF_PART, FirstSettings, Settings
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.data.definition import DEFAULT_SEED
from pytest_decisiongate.data.frozen import item_lines
from pytest_decisiongate.data.manifest import Manifest
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.studies.needle import cells

from support.needle import items_of, question_of, unanswered
from support.needle_validator import Invalid, classes_of, depth_of, solve, validate
from support.project import CHECKOUT

GRIDS = ["default", "more", pytest.param("full", marks=pytest.mark.full)]


@pytest.mark.parametrize("grid", GRIDS)
def test_a_solver_that_reads_only_the_text_is_right_in_every_cell(grid):
    requests = set()
    for item in items_of(grid):
        validate(item)
        request, question = item.request, question_of(item)
        key = solve(request.state, question.wire())
        assert question.labels[question.keys.index(key)] == item.gold[item.cell.part]
        requests.add(request.digest())
    sizes = Counter(item.cell for item in items_of(grid))
    count, each = {"default": (40, 40), "more": (16, 40), "full": (255, 30)}[grid]
    assert (len(sizes), set(sizes.values()), len(requests)) == (count, {each}, count * each)


@pytest.mark.parametrize("grid", GRIDS[::2])
def test_the_shipped_manifests_are_current(grid):
    suite = Suite(CHECKOUT / "fixtures" / ("needle" if grid == "default" else "needle_full"))
    assert suite.build()[1] == suite.manifest


def test_a_suite_keeps_the_defaults_that_it_was_frozen_with(project):
    project.write("fixtures/needle/suite.toml", 'benchmark = "needle"\n')
    first = Manifest.of(needle.build(DEFAULT_SEED, FirstSettings()), DEFAULT_SEED)
    # That of the manifest which commit 9871ce0 shipped.
    assert first.conditions["base"].sha256 == (
        "564a6e401e509c8e3b853c7402ec353cacd5111619d4c211d58395da51f833fd"
    )
    assert "edition" not in first.text()
    path = project.write("fixtures/needle/manifest.json", first.text())
    assert Suite(path.parent).build()[1] == first
    path.write_text(first.text().replace('"seed"', '"edition": 3, "seed"'))
    with pytest.raises(DecisionGateError, match="frozen by a newer release"):
        Suite(path.parent).build()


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


def test_no_solver_beats_chance_by_where_or_how_often_an_option_is_named():
    right, sizes = Counter(), Counter(item.cell.part for item in items_of("more"))
    for item in items_of("more"):
        text, part, options = item.state, item.cell.part, question_of(item).labels
        for name, measure in (("first", text.find), ("last", text.rfind), ("count", text.count)):
            ranked = sorted(options, key=lambda option, of=measure: of(f" {option}."))
            right[part, name, ranked.index(item.gold[part])] += 1 / sizes[part]
        right[part, "size", sorted(options).index(item.gold[part])] += 1 / sizes[part]
    # A share of 0.25 among 160 requests, which come in pairs, has a standard error of 0.05.
    assert max(right.values()) < 0.36


def test_the_rendered_states_are_pinned_to_the_generators_version():
    short = needle.build(0, FirstSettings(updates=[2, 4], parts=["final_state"], orders=1)).base
    first = [*needle.build(DEFAULT_SEED, FirstSettings()).base[::7], *short]
    digests = [
        digest(to_json([i.state for i in each]), 16) for each in (first, items_of("more")[::7])
    ]
    assert (VERSION, digests) == (1, ["ac9bc27b9087d49a", "d554663d70f19112"])


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(700, 1500), st.integers(1, 32), st.floats(0, 1))
def test_the_rules_hold_for_any_seed(seed, length, updates, depth):
    axes = {"lengths": [length], "depths": [depth], "updates": [1, 2, 3, 4, updates]}
    axes |= {"lookalikes": [1, updates], "conflicts": [1, updates // 2]}
    for item in needle.build(seed, Settings(**axes, parts=list(AXIS_OF_PART), scenarios=1)).base:
        validate(item)
        if item.cell.part == "final_state":
            question = question_of(item)
            user = re.search(r"user (\d+)", question.instructions)[1]
            table = Decisions.of([item], [unanswered(item, "refused")])
            (classes,) = cells.classes_offered(table)
            assert classes == classes_of(item.state, user, question.labels)
            assert len(set(classes.values())) == 3 or item.cell.level < 4
        sent = to_json([item.state, item.request.wire_questions()])
        hidden = (item.id, item.cluster, "stale", "true", "depth", EARLIER, SKIPPED, ANOTHER)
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
    for item in needle.build(DEFAULT_SEED, Settings(scenarios=10, orders=3)).base:
        question = question_of(item)
        places[item.cluster, item.cell].add(question.labels.index(item.gold[item.cell.part]))
        if item.cell[:3] == ("selection", 3072, 4):
            depths.append(depth_of(item.state, question.instructions.split()[-2]))
    assert sorted(depths) == pytest.approx([(n + 0.5) / 30 for n in range(30)], abs=0.01)
    assert all(len(each) == 3 or cell.part == "judge_summary" for (_, cell), each in places.items())


def test_with_one_order_a_records_depth_does_not_tell_golds_place():
    items = [each for each in items_of("default") if each.cell[:3] == ("selection", 3072, 4)]
    places = [question_of(each).labels.index(each.gold["selection"]) for each in items]
    assert abs(correlation(places, [each.recipe["depth"] for each in items])) < 0.1


@pytest.mark.parametrize(
    ("part", "spoil", "problem"),
    [
        ("records", lambda lines: lines[:-9], "its length"),
        ("records", lambda lines: lines[::-1], "its depth"),
        ("records", lambda lines: [*lines[:-1], lines[0]], "repeated"),
        ("records", lambda lines: [*lines[:-1], "User 10317 has code 10000."], "nearly"),
        ("final_state", lambda lines: [*lines, lines[-1]], "not possible"),
        ("final_state", lambda lines: [x for x in lines if "Day 270" not in x], "gold is not"),
        ("overwritten", lambda lines: [x for x in lines if "Day 270" not in x], "gold is not"),
        ("running_count", lambda lines: [x for x in lines if "Day 270" not in x], "gold is not"),
        ("conflicts", lambda lines: [x for x in lines if "Day 270" not in x], "gold is not"),
        ("conflicts", lambda lines: lines[::-1], "not possible"),
    ],
)
def test_the_validator_notices_a_spoilt_text(part, spoil, problem):
    item = next(
        each for each in (*items_of("default"), *items_of("more")) if each.cell[:2] == (part, 384)
    )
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
        "from pytest_decisiongate.data.manifest import Manifest\n"
        "contents = needle.build(5)\n"
        "print(Manifest.of(contents, 5).text(), [i.request.digest() for i in contents.base])"
    )
    contents = needle.build(5)
    here = f"{Manifest.of(contents, 5).text()} {[i.request.digest() for i in contents.base]}\n"
    for seed in "12":
        command = [sys.executable, "-c", script]
        assert subprocess.check_output(command, env={"PYTHONHASHSEED": seed}, text=True) == here
