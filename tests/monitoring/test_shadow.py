"""Two models on one log."""

import numpy as np
import pytest

from support.traffic import TEAMS, read_sheet, write_log, write_sheet

SIZE = 3000
GOLD = np.arange(SIZE) % 3


def picks(seed, wrong):
    rng = np.random.default_rng(seed)
    return (GOLD + (rng.random(SIZE) < wrong) * rng.integers(1, 3, SIZE)) % 3


@pytest.fixture
def shadowed(project):
    """The old log has probabilities and texts, and the new one picks alone, in another order."""

    def shadowed(old, new, keep=lambda place: True):
        given = [dict(zip(TEAMS, np.roll([0.8, 0.1, 0.1], n).tolist(), strict=True)) for n in old]
        lines = [
            {"id": n, "text": f"text {n}", "answers": {"team": p}} for n, p in enumerate(given)
        ]
        write_log(project.root / "old.jsonl", lines)
        lines = [{"id": str(n), "predicted": TEAMS[pick].title()} for n, pick in enumerate(new)]
        write_log(project.root / "new.jsonl", lines[::-1])
        drawn = project.decisiongate("sample", "old.jsonl", "--against=new.jsonl", "-o", "d.csv")
        assert drawn.status == 0, drawn
        rows = read_sheet(project.root / "d.csv")
        assert all(old[int(row["id"])] != new[int(row["id"])] for row in rows)
        for place, row in enumerate(rows):
            row["team"] = TEAMS[GOLD[int(row["id"])]] * keep(place)
        write_sheet(project.root / "d.csv", rows)
        return project.decisiongate("compare", "old.jsonl", "new.jsonl", "--labels=d.csv")

    return shadowed


def test_a_worse_model_fails_and_the_other_way_round_passes(project, shadowed):
    old, new = picks(0, 0.03), picks(1, 0.09)
    result = shadowed(old, new)
    assert (result.status, "accuracy regressed" in result.text) == (1, True)
    low, high = map(float, result.text.partition("[")[2].partition("]")[0].split(","))
    assert low < (new == GOLD).mean() - (old == GOLD).mean() < high < 0
    assert project.decisiongate("compare", "new.jsonl", "old.jsonl", "--labels=d.csv").status == 0


def test_an_equal_model_passes(shadowed):
    result = shadowed(picks(0, 0.05), picks(1, 0.05))
    assert (result.status, "could have been missed" in result.text) == (0, True)


def test_blank_rows_could_hide_a_regression(shadowed):
    result = shadowed(picks(0, 0.05), picks(1, 0.05), keep=lambda place: place < 100)
    assert (result.status, "blank rows could hide" in result.text) == (1, True)


def test_a_model_that_logged_only_some_requests_is_not_passed(shadowed):
    result = shadowed(picks(0, 0.05), picks(1, 0.05)[:2000])
    assert (result.status, "only 66.7% of the old one's decisions" in result.text) == (1, True)


def test_a_sheet_of_other_logs_passes_nothing(project, shadowed):
    shadowed(picks(0, 0.05), picks(1, 0.05))
    lines = [{"id": n, "predicted": TEAMS[pick]} for n, pick in enumerate(picks(2, 0.05))]
    write_log(project.root / "third.jsonl", lines)
    result = project.decisiongate("compare", "old.jsonl", "third.jsonl", "--labels=d.csv")
    assert result.status != 0, result


def test_with_no_labels_it_says_how_to_get_them_unless_the_logs_agree(project, shadowed):
    shadowed(picks(0, 0.05), picks(1, 0.05))
    result = project.decisiongate("compare", "old.jsonl", "new.jsonl")
    assert (result.status, "decisiongate sample old.jsonl --against" in result.text) == (1, True)
    assert project.decisiongate("compare", "old.jsonl", "old.jsonl").status == 0


def test_a_sheet_of_which_only_some_columns_were_sorted_is_refused(project, shadowed):
    shadowed(picks(0, 0.03), picks(1, 0.09))
    rows = read_sheet(project.root / "d.csv")
    moved = [a | {"sample": b["sample"]} for a, b in zip(rows[::-1], rows, strict=True)]
    write_sheet(project.root / "d.csv", moved)
    result = project.decisiongate("compare", "old.jsonl", "new.jsonl", "--labels=d.csv")
    assert (result.status, "sorting only some columns" in result.text) == (2, True)


def test_a_multi_whose_answers_mostly_have_one_label(project):
    for name, second in (("old", 0.8), ("new", 0.4)):
        given = [{"a": 0.9, "b": 0.1 if n % 5 else second} for n in range(100)]
        lines = [{"id": n, "answers": {"tags": each}} for n, each in enumerate(given)]
        write_log(project.root / f"{name}.jsonl", lines)
    result = project.decisiongate("compare", "old.jsonl", "new.jsonl")
    assert "They disagree on 20 of 100" in result.text
