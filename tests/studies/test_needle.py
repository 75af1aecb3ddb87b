"""What the needle test's analysis makes of given answers."""

import json
import re
from collections import defaultdict
from functools import cache
from random import Random

import pytest

from pytest_decisiongate.benchmarks import needle
from pytest_decisiongate.benchmarks.needle.settings import Settings
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.distribution import Pick
from pytest_decisiongate.report.findings import by_name
from pytest_decisiongate.report.html.needle import legend
from pytest_decisiongate.report.records import summary_record
from pytest_decisiongate.scoring.decision_lines import lines_of, variants_of
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.studies.needle import cells
from pytest_decisiongate.studies.needle.findings import findings
from pytest_decisiongate.studies.needle.summary import summary

from support.needle import answers_of, card_of, items_of, question_of, unanswered
from support.needle import picking as answer
from support.needle_validator import classes_of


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
        ("refused: HTTP 500: context length", False),
        ("raised KeyError: 'context_length'", False),
        ("raised ValueError: too long", False),
        ("timed out after 5 s: it took too long", False),
        ("unreadable: 'This log is too long for me'", False),
    ],
)
def test_only_a_refusal_for_length_is_set_apart(reason, too_long):
    item = items_of("default")[0]
    answer = Answer.read(Reply.refusal(item.request, reason), item.questions)
    assert cells.too_long(Decisions.of([item], [answer])).tolist() == [too_long]


@cache
def picking(part, question, label):
    return Answer.read(Reply({part: Pick((), (), label, 1)}), {part: question})


def findings_for(pick):
    items = items_of("default")
    answers = [picking(item.cell.part, question_of(item), pick(item)) for item in items]
    return by_name(findings(Decisions.of(items, answers)))


@pytest.mark.parametrize("name", ["earlier_state", "skipped_update", "another_user"])
def test_a_leaning_to_one_class_of_error_is_found(name):
    def pick(item):
        if item.cell.part != "final_state":
            return item.gold[item.cell.part]
        user = re.search(r"user (\d+)", question_of(item).instructions)[1]
        classes = classes_of(item.state, user, question_of(item).labels)
        kinds = {kind.replace(" ", "_"): label for label, kind in classes.items()}
        return kinds.get(name, item.gold["final_state"])

    found = findings_for(pick)
    assert found.keys() & {"earlier_state", "skipped_update", "another_user"} == {name}
    assert "100% of its wrong final states" in found[name]


def test_guessing_among_more_options_is_no_finding():
    assert findings_for(lambda item: question_of(item).labels[0]) == {}


def table_of(card, title):
    (table,) = (each for each in summary(card).tables if title in each.title)
    return {name: rest for name, *rest in table.rows}


def test_the_frontier_is_the_longest_length_for_each_number_of_updates():
    def said(item):
        _, length, updates, _ = item.cell
        if (length, updates) == (4000, 1):
            return unanswered(item, "too long")
        # With 8 updates it is right again at the longest length, which must not count.
        is_wrong = (updates, length) in {(4, 4000), (8, 1000), (16, 500)}
        return answer(item, item.lure if is_wrong else item.gold["final_state"])

    axes = {"lengths": [500, 1000, 4000], "updates": [1, 2, 4, 8, 16]}
    items = needle.build(0, Settings(parts=["final_state"], scenarios=4, **axes)).base
    card = card_of(map(said, items), items)
    assert table_of(card, "frontier") == {"final_state": [1000, 4000, 1000, 500, "none"]}


def test_a_crash_stays_in_the_tables_as_unanswered():
    items, crash = items_of("default"), "raised KeyError: 'context_length'"
    said = [
        unanswered(item, crash) if item.cell.length == 3072 else right
        for item, right in zip(items, answers_of("faithful"), strict=True)
    ]
    assert table_of(card_of(said), "by part")["final_state"] == [0.5, pytest.approx(0.9), 0, 80]
    assert table_of(card_of(said), "final_state,") == {384: [1, 1], 3072: [0, 0]}


def test_the_new_axes_have_findings_and_count_their_lures():
    def said(item):
        gold = item.gold[item.cell.part]
        wrong = item.lure or next(each for each in question_of(item).labels if each != gold)
        return answer(item, wrong if item.cell.level > 1 else gold)

    card = card_of(map(said, items_of("more")), items_of("more"))
    assert by_name(summary(card).findings).keys() == {"conflicts", "lookalikes", "updates"}
    lures = table_of(card, "how often")
    assert (lures["conflicts at 4"], lures["overwritten at 1"]) == ([1], [0])
    heatmaps = [each for each in summary_record(summary(card), "", "").tables if each.heatmap]
    assert [legend(each).chances for each in heatmaps] == [[0.25, 0.25]] * 4


def test_the_summary_follows_from_a_reports_lines():
    items = items_of("default")
    said = [
        unanswered(item, "too long") if n % 7 == 0 else given
        for n, (item, given) in enumerate(zip(items, answers_of("two_updates"), strict=True))
    ]
    lines = json.loads(json.dumps(list(lines_of(card := card_of(said)))))
    ours, again = (
        summary_record(summary(each), "needle", "reader")
        for each in (card, Scorecard(card.subject, variants_of(lines)))
    )
    assert ours == again
    assert len(ours.tables) == 16


@pytest.mark.full
def test_errors_that_follow_no_factor_seldom_give_a_finding():
    random, alarms = Random(0), 0
    for _ in range(200):
        skill = defaultdict(lambda: random.uniform(0.4, 1))

        def pick(item, skill=skill):
            gold = item.gold[item.cell.part]
            wrong = [label for label in question_of(item).labels if label != gold]
            return gold if random.random() < skill[item.cluster] else random.choice(wrong)

        alarms += bool(findings_for(pick))
    print(f"{alarms} of 200 runs had a finding")
    assert alarms <= 6
