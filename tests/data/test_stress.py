import hashlib
import math

import pytest

from pytest_decisiongate.benchmarks import clinc
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.definition import DEFAULT_SEED, BenchmarkDefinition
from pytest_decisiongate.data.frozen import Condition, Contents
from pytest_decisiongate.data.stress import with_stress

LABELS = [f"label{n:03d}" for n in range(150)]


def stressed(contents, kind, **settings):
    definition = BenchmarkDefinition(benchmark="any", stress=[kind], **settings)
    return {each.name: each.items for each in with_stress(contents, definition).conditions}


def suite_of(question, size=1):
    labels = question.labels
    items = [
        Item(f"i{n}", "text", {"q": question}, {"q": labels[n % len(labels)]}, f"i{n}")
        for n in range(size)
    ]
    return Contents([Condition("base", "base", items)], [])


@pytest.mark.parametrize("neutral", [False, True])
def test_subsets_are_nested_and_gold_is_anywhere(neutral):
    question = Question.choice("?", dict.fromkeys(LABELS), neutral=neutral)
    found = stressed(suite_of(question, 150), "cardinality")
    for draw in (1, 2, 3):
        for items in zip(
            *(found[f"options_{k}_draw_{draw}"] for k in (5, 20, 50, 150)), strict=True
        ):
            sets = [set(item.questions["q"].labels) for item in items]
            assert {items[0].gold["q"]} < sets[0] < sets[1] < sets[2] < sets[3]
    for k in (5, 20, 50, 150):
        items = [item for draw in (1, 2, 3) for item in found[f"options_{k}_draw_{draw}"]]
        last = sum(item.questions["q"].labels[-1] == item.gold["q"] for item in items)
        assert abs(last - 450 / k) < 3 * math.sqrt(450 / k)
        assert (items[0].questions["q"].keys[-1] == f"o{k}") == neutral


def test_a_new_row_changes_no_other_rows_options():
    question = Question.choice("?", dict.fromkeys(LABELS[:8]))
    for kind in ("cardinality", "reorder"):
        fewer, more = (stressed(suite_of(question, size), kind) for size in (5, 6))
        assert all(more[name][:5] == items for name, items in fewer.items())


@pytest.mark.parametrize(
    ("question", "rubrics"),
    [
        (Question.noul("?", "No: it is fine.", "TRUE - it is bad"), ("it is fine.", "it is bad")),
        (
            Question.noul("?", "No action is needed", "Yes"),
            ("No action is needed", "This applies."),
        ),
        (Question.choice("?", {"Yes": "bad", "No": None}), ("This does not apply.", "bad")),
        (Question.choice("?", {"ham": None, "spam": "junk"}), ("ham", "junk")),
    ],
)
def test_only_the_keys_differ_between_the_names(question, rubrics):
    found = stressed(suite_of(question), "naming")
    asked = {name: items[0].questions["q"] for name, items in found.items()}
    keys = [asked[name].keys for name in ("no_yes", "no_yes_again", "zero_one", "swapped")]
    assert keys == [("no", "yes"), ("no", "yes"), ("0", "1"), ("yes", "no")]
    binary = [asked[name] for name in ("no_yes", "zero_one", "swapped", "random_names")]
    assert {(each.descriptions, each.labels) for each in binary} == {(rubrics, binary[0].labels)}


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("cardinality", "a choice with more than 5 options"),
        ("hierarchy", r"\[questions.NAME.groups\]"),
        ("naming", "a yes/no question or a choice"),
        ("reorder", "a choice or a multi"),
        ("reordered", "Did you mean 'reorder'"),
    ],
)
def test_a_kind_that_does_not_suit_the_suite(kind, message):
    with pytest.raises(DecisionGateError, match=message):
        stressed(suite_of(Question.score(None, dict.fromkeys("abc"))), kind)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ('a = ["label00", "LABEL01"], b = ["label02"]', "list 'label03' 0 times"),
        ('a = ["label00", "label01"], b = ["label01", "label02", "label03"]', "'label01' 2 times"),
        ('a = ["label00"], b = ["lable01"]', "which is not among the options. Did you mean"),
    ],
)
def test_each_option_is_in_one_group(project, groups, message):
    project.add_suite()
    path = project.root / "fixtures/demo/suite.toml"
    path.write_text(f"{path.read_text()}groups = {{ {groups} }}\n")
    assert message in project.decisiongate("freeze").output


@pytest.mark.full
def test_the_papers_test_vectors(mirror):
    contents = clinc.build(DEFAULT_SEED)
    found = stressed(contents, "cardinality", paper_subsets=True) | stressed(contents, "hierarchy")
    vectors = {
        "options_50_draw_1": "8bd4fef58a17fcaa",
        "options_20_draw_1": "0cf13376e201c110",
        "options_5_draw_1": "093b630f750747f5",
        "options_150_draw_2": "08082984572b78f4",
        "options_150_draw_3": "b9374a918bd507c2",
        "hierarchy_group": "03179e2ec58971cf",
        "hierarchy_within": "4c56efa07f2dc0c9",
    }
    for name, vector in vectors.items():
        lines = "".join(f"{i.id}\t{','.join(i.questions['intent'].labels)}\n" for i in found[name])
        assert hashlib.sha256(lines.encode()).hexdigest().startswith(vector), name
