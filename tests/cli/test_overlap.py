import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_decisiongate.run.model import trained_on
from pytest_decisiongate.studies.overlap import overlaps

LONG = "my parcel has been stuck at the depot in the north of town since last friday morning"
GATE = """
def test_clean(scorecard):
    assert scorecard.exposed
    with open("seen.txt") as seen:
        assert scorecard.without(seen.read().splitlines()).decisions == 38
"""


def test_each_item_is_counted_at_its_strictest_level():
    shuffled = " ".join(reversed(LONG.split()))
    tested = ["Refund me!", "WHERE  is it?", f"{LONG}s", shuffled, "refund me now please", "?!"]
    found = overlaps(tested, ["...", "refund me", "Refund me!", "where is it", LONG])
    assert found == {0: ("exact", 2), 1: ("normalised", 3), 2: ("near", 4), 3: ("near", 4)}


TEXTS = st.lists(st.text("ab ", min_size=6, max_size=14), min_size=1, max_size=6)


@given(TEXTS, TEXTS)
def test_it_finds_what_comparing_every_pair_finds(tested, training):
    def jaccard(first, second):
        return len(first & second) / max(len(first | second), 1)

    def alike(*pair):
        a, b = (" ".join(text.split()) for text in pair)
        grams = [{text[n : n + 5] for n in range(len(text) - 4)} for text in (a, b)]
        words = [set(text.split()) for text in (a, b)]
        return pair[0] == pair[1] or jaccard(*grams) >= 0.8 or jaccard(*words) >= 0.9

    expected = [n for n, text in enumerate(tested) if any(alike(text, row) for row in training)]
    assert list(overlaps(tested, training)) == expected


def test_from_a_training_file_to_a_scorecard_without_its_items(project):
    project.add_suite()
    project.write(
        "train.csv", "Our training rows;\n\nText;label\nstate 3;a\nSTATE 17!;b\n;c\nother;d\n"
    )
    eval_file = project.root / "evals/test_demo.py"
    eval_file.write_text(eval_file.read_text() + GATE)
    found = project.decisiongate("overlap", "demo", "train.csv", "-o", "seen.txt")
    assert (found.status, (project.root / "seen.txt").read_text()) == (1, "i003\ni017\n")
    assert "2 of 40 items match 3 rows: exact: 1 i003: state 3 row 4: state 3" in found.text

    result = project.pytest("evals", "-k", "clean", "--model=tfidf,trained_on=demo|clinc")
    assert result.outcomes == {"passed": 1}
    assert "declared to have been trained on this data" in result.text
    rescored = project.decisiongate("overlap", "demo", "train.csv", "--model=tfidf")
    assert "decisions 40 38" in rescored.text

    project.write("blank.csv", "text,label\n,a\n")
    assert "has no text in 'text'" in project.decisiongate("overlap", "demo", "blank.csv").text
    project.write("clean.jsonl", '{"body": "something else"}\n')
    assert project.decisiongate("overlap", "demo", "clean.jsonl", "--state=body").status == 0
    assert (
        "overwrite" in project.decisiongate("overlap", "demo", "train.csv", "-o", "train.csv").text
    )


@pytest.mark.parametrize(
    ("model", "suites"),
    [
        ("Mapika/decider-2b", {"clinc", "emotion", "social"}),
        ("kev-latest", {"banking77"}),
        ("MoritzLaurer/deberta-v3-base-zeroshot-v2.0", {"banking77", "emotion", "social"}),
        ("MoritzLaurer/deberta-v3-base-zeroshot-v2.0-c", set()),
        ("jev-latest", set()),
    ],
)
def test_published_exposure(model, suites):
    assert trained_on(type("Backend", (), {"model": model}), []) == suites
