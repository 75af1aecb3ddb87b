"""What `decisiongate freeze` says has changed."""

import json

import pytest

ROWS = [
    "a,one,fraud",
    "b,two,fraud",
    "c,three,access",
    "d,four,access",
    "e,five,other",
    "f,six,bugs",
]
SUITE = 'data = "../../rows.csv"\nstate = "text"\nid = "id"\nout_of_scope = "other"\n'


@pytest.fixture
def freeze(project):
    def freeze(rows, question=""):
        project.write("rows.csv", "\n".join(["id,text,team", *rows]))
        project.write("fixtures/demo/suite.toml", f"{SUITE}[questions.team]\n{question}")
        result = project.decisiongate("freeze")
        assert result.status == 0, result
        return [line.strip() for line in result.output.splitlines()[1:]]

    return freeze


def test_rows_added_removed_and_relabelled_and_the_options(freeze):
    assert freeze(ROWS) == []
    edited = [
        "g,new,fraud",
        "a,one,frad",
        "c,three,other",
        "d,four,access",
        "e,five,access",
        "b,two,fraud",
    ]
    assert freeze([*edited, "h,more,sales", "i,most,sales"]) == [
        "added 3 rows: rows 2, 8, 9",
        "removed 1 row: id f",
        "relabelled 3 rows in 'team':",
        "'access' to out of scope: row 4",
        "'fraud' to 'frad': row 3",
        "out of scope to 'access': row 6",
        "new option 'frad' of 'team', in 1 row: row 3. Did you mean 'fraud'?",
        "new option 'sales' of 'team', in 2 rows: rows 8, 9",
        "'bugs' is no longer an option of 'team'",
        "the option 'frad' of 'team' (row 3) may be a misspelling of 'fraud'. Correct it.",
    ]


def test_another_order_of_rows_or_options_relabels_nothing(freeze):
    freeze(ROWS)
    assert freeze(ROWS[::-1], 'options = ["fraud", "bugs", "access"]') == []


def test_a_multi(freeze):
    question = 'type = "multi"\nblank = "none"'
    freeze(ROWS, question)
    assert freeze(["a,one,fraud;bugs", "b,two,", *ROWS[2:]], question) == [
        "relabelled 2 rows in 'team':",
        "'fraud' to 'bugs' + 'fraud': row 2",
        "'fraud' to no label: row 3",
    ]


def test_a_manifest_with_no_labels_still_matches_and_gains_them(freeze, project):
    freeze(ROWS)
    path = project.root / "fixtures/demo/manifest.json"
    path.write_text(
        json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "labels"})
    )
    assert project.decisiongate("verify").status == 0
    added, unknown = freeze([*ROWS, "g,new,bugs"])
    assert (added, "earlier manifest has no labels" in unknown) == ("added 1 row: row 8", True)
    assert "'bugs' to 'fraud': row 8" in freeze([*ROWS, "g,new,fraud"])
