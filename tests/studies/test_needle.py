"""What the needle test's analysis makes of given answers."""

from collections import defaultdict
from functools import cache
from random import Random

import pytest

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.distribution import Pick
from pytest_decisiongate.report.findings import by_name
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.studies.needle import cells
from pytest_decisiongate.studies.needle.findings import findings

from support.needle import items_of, question_of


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
        kinds = {kind.replace(" ", "_"): label for label, kind in item.classes.items()}
        return kinds.get(name, item.gold[item.cell.part])

    found = findings_for(pick)
    assert found.keys() & {"earlier_state", "skipped_update", "another_user"} == {name}
    assert "100% of its wrong final states" in found[name]


def test_guessing_among_more_options_is_no_finding():
    assert findings_for(lambda item: question_of(item).labels[0]) == {}


@pytest.mark.full
def test_errors_that_follow_no_factor_seldom_give_a_finding():
    random, alarms = Random(0), 0
    for _ in range(500):
        skill = defaultdict(lambda: random.uniform(0.4, 1))

        def pick(item, skill=skill):
            gold = item.gold[item.cell.part]
            wrong = [label for label in question_of(item).labels if label != gold]
            return gold if random.random() < skill[item.cluster] else random.choice(wrong)

        alarms += bool(findings_for(pick))
    print(f"{alarms} of 500 runs had a finding")
    assert alarms <= 10
