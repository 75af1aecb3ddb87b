import gzip
import json
import random
import tomllib

import pytest

from support.project import CHECKOUT

WORDS = {
    "billing": "invoice refund charge card",
    "access": "password login locked code",
    "bugs": "crash error broken freeze",
}
INIT = ("init", "Support Tickets.csv", "--state", "text", "--label", "team")


def tickets(count=90):
    rng = random.Random(0)
    teams = [list(WORDS)[n % 3] for n in range(count)]
    return [
        f"{' '.join(rng.sample(WORDS[team].split(), 2))} case{n},{team}"
        for n, team in enumerate(teams)
    ]


@pytest.fixture
def project(project):
    (project.root / "pyproject.toml").unlink()
    return project


def files(project):
    return {path: path.read_bytes() for path in project.root.parent.rglob("*") if path.is_file()}


def test_init_shows_what_it_understood_and_never_overwrites(project):
    rows = ["a,billing", "b,Billing", "c,access", "a,access", "d,", "e,other", "f,billing"]
    project.write("Support Tickets.csv", "\n".join(["text,team", *rows]))
    result = project.decisiongate(
        *INIT, "--out-of-scope", "other", "--instructions", 'Which "team"?'
    )
    for line in (
        "Suite support_tickets: 6 rows to score",
        "Question team, a choice with 2 options: billing (3), access (2), 1 out of scope",
        "skipped 1 row with no label: row 6",
        "1 duplicate of an earlier state: row 5",
        "1 state with conflicting labels: rows 2, 5",
        "pytest evals --model=jev --snapshot-update",
    ):
        assert line in result.text
    text = (project.root / "fixtures/support_tickets/suite.toml").read_text()
    assert tomllib.loads(text)["questions"]["team"]["instructions"] == 'Which "team"?'
    assert project.decisiongate("verify").status == 0

    before = files(project)
    again = project.decisiongate(*INIT)
    assert (again.status, "never overwrites" in again.text, files(project)) == (2, True, before)


def test_the_commented_options_can_be_switched_on_as_they_are(project):
    project.write("Support Tickets.csv", 'text,team\na,"x ""y"""\nb,z.1')
    project.decisiongate(*INIT)
    path = project.root / "fixtures/support_tickets/suite.toml"
    head, _, options = path.read_text().partition("# [questions")
    path.write_text(head + "[questions" + options.replace("\n# ", "\n"))
    assert project.decisiongate("verify").status == 0


def test_a_first_run_needs_no_key_and_edits_keep_the_baseline(project):
    rows = tickets()
    project.write("Support Tickets.csv", "\n".join(["text,team", *rows]))
    project.write("tests/test_support_tickets.py", "def test_unit(): pass")
    project.decisiongate(*INIT)
    first = project.pytest("--snapshot-update", "--dg-report=report", PYTEST_ADDOPTS="-W error -v")
    assert (first.status, "by cross-validation" in first.text) == (0, True), first
    assert project.scorecards()[0]["measures"]["accuracy"]["value"] > 0.9

    rows[0] = rows[0].replace("billing", "bugs")
    project.write("Support Tickets.csv", "\n".join(["text,team", *sorted(rows), "new crash,bugs"]))
    assert "run: decisiongate freeze support_tickets" in project.pytest("evals").text
    project.decisiongate("freeze")
    path = project.root / "evals/test_support_tickets.py"
    path.write_text(path.read_text().replace("\n# ", "\n"))
    result = project.pytest("evals", "-m", "gate", CI="1")
    assert result.outcomes == {"passed": 2}, result
    assert "1 decision added, 1 decision relabelled" in result.text


def test_types_are_guessed_only_where_a_choice_would_be_wrong(project):
    rows = [
        {"subject": "a", "body": "b", "answer": "yes", "urgent": "Yes", "tags": ["x"], "n": 1},
        {"subject": "c", "body": "", "answer": "no", "urgent": False, "tags": [], "n": 2.0},
        {"subject": "d", "body": "e", "answer": "no", "urgent": 1, "tags": ["x", "y"], "n": 0},
    ]
    project.write("log.jsonl", "\n".join(map(json.dumps, rows)))
    labels = [f"--label={name}" for name in ("answer", "urgent", "tags", "n")]
    assert (
        project.decisiongate("init", "log.jsonl", "--state=subject", "--state=body", *labels).status
        == 0
    )
    definition = tomllib.loads((project.root / "fixtures/log/suite.toml").read_text())
    assert [each["type"] for each in definition["questions"].values()] == [
        "choice",
        "noul",
        "multi",
        "choice",
    ]
    assert project.decisiongate("verify").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*INIT[:-1], "teem"), "no column 'teem'. Did you mean 'team'?"),
        (INIT[:-2], "with --label"),
        (("init", "missing.csv", *INIT[2:]), "cannot read missing.csv"),
        ((*INIT, "--type=yesno"), "Input should be 'choice', 'score', 'noul' or 'multi'"),
        ((*INIT, "--label=text"), "so models would see it"),
        (("init", "--benchmark=clink"), "Did you mean 'clinc'?"),
        *(
            ((*INIT, f"--name={name}"), "cannot name a suite")
            for name in ("../x", "a::b", "a\nb", '"', "😀", "gate")
        ),
    ],
)
def test_a_mistake_writes_nothing(project, arguments, message):
    project.write("Support Tickets.csv", "\n".join(["text,team", *tickets(6)]))
    before = files(project)
    result = project.decisiongate(*arguments)
    assert (result.status, message in result.text, files(project)) == (2, True, before), result


@pytest.mark.parametrize(
    ("stem", "name"), [("2026 Été", "data_2026_ete"), ("gate", "gate_data"), ("😀", "data")]
)
def test_any_file_name_gives_a_suite_name(project, stem, name):
    project.write(f"{stem}.csv", "\n".join(["text,team", *tickets(6)]))
    assert f"Suite {name}:" in project.decisiongate("init", f"{stem}.csv", *INIT[2:]).text


def test_odd_text_breaks_no_test_id_and_writes_nothing_elsewhere(project, workers):
    odd = ["../../up", "a::b[c]", 'it\'s "x"', "line\nbreak", "😀", "/", "x" * 300, "\x1b[31m\0"]
    rows = [{"id": each, "text": f"t{n}", "../te::am": odd[n % 6]} for n, each in enumerate(odd)]
    project.write("odd.jsonl", "\n".join(map(json.dumps, rows)))
    project.write(
        "app.py",
        """
        def decide(state, questions):
            return {name: dict.fromkeys(q["criteria"], 1 / 6) for name, q in questions.items()}
        """,
    )
    init = ("init", "odd.jsonl", "--state=text", "--label=../te::am", "--id=id", "--segment=id")
    assert project.decisiongate(*init).status == 0
    gate = project.root / "evals/test_odd.py"
    gate.write_text(
        gate.read_text() + "def test_part(scorecard, baseline):\n"
        "    baseline.check(scorecard.segment('id', '../../up'))\n"
    )
    before, model = set(files(project)), "--model=python:app:decide"
    result = project.pytest(
        "evals", model, "--snapshot-update", "--junitxml=j.xml", "-rx", *workers
    )
    assert (result.status, sum(result.outcomes.values()), "\x1b" in result.output) == (0, 10, False)
    written = {path.relative_to(project.root).parts[0] for path in set(files(project)) - before}
    assert written <= {
        "snapshots",
        ".decisiongate",
        ".pytest_cache",
        "__pycache__",
        "evals",
        "j.xml",
    }
    assert len(project.baselines()) == 2

    ids = [
        line
        for line in project.pytest("evals", model, "--co", "-q").output.splitlines()
        if "::" in line
    ]
    assert sum(project.pytest(*ids, model).outcomes.values()) == len(set(ids)) == 10


@pytest.mark.full
def test_a_benchmark_in_a_users_project_is_the_shipped_one(project, mirror):
    assert "800 rows to score" in project.decisiongate("init", "--benchmark", "clinc").text
    ours = json.loads((CHECKOUT / "fixtures/clinc/manifest.json").read_bytes())
    theirs = json.loads((project.root / "fixtures/clinc/manifest.json").read_bytes())
    assert theirs["conditions"] == {"base": ours["conditions"]["base"]}
    result = project.pytest(
        "evals", "-m", "clinc", "--setup-only", "-k", "oos_0002", DECISIONGATE_DATA=str(mirror)
    )
    assert result.status == 0, result


def test_labels_that_are_lists_of_other_labels_are_pointed_out(project):
    project.write("Support Tickets.csv", "text,team\na,x\nb,y\nc,x;y")
    assert 'set type = "multi"' in project.decisiongate(*INIT).text


def test_a_failure_to_write_leaves_nothing_half_done(project):
    project.write("Support Tickets.csv", "\n".join(["text,team", *tickets(6)]))
    project.write("evals", "a file where the folder should be")
    before = files(project)
    assert (project.decisiongate(*INIT).status, files(project)) == (2, before)


@pytest.mark.parametrize(
    ("answer", "understood"),
    [
        (("--unlabelled", "-1"), "3 rows to score Question team, a choice with 3 options"),
        (("--out-of-scope=-1",), "2 (1), 1 out of scope"),
        (("--unlabelled=",), "4 rows to score Question team, a choice with 4 options"),
    ],
)
def test_init_asks_what_minus_one_means(project, answer, understood):
    project.write("Support Tickets.csv", "text,team\na,0\nb,1\nc,-1\nd,2")
    before, asked = files(project), project.decisiongate(*INIT)
    assert (asked.status, files(project)) == (2, before)
    assert "what does the label -1 of 'team' mean, in row 4?" in asked.text
    assert understood in project.decisiongate(*INIT, *answer).text
    assert project.decisiongate("freeze").output.count("may mean") == 0
    assert project.decisiongate("verify").status == 0


def test_minus_one_on_a_scale_around_zero_is_only_pointed_out(project):
    project.write("Support Tickets.csv", "text,team\na,0\nb,1\nc,-1")
    result = project.decisiongate(*INIT)
    assert (result.status, "may mean that there is no label" in result.text) == (0, True)


def test_the_settings_for_reading_reach_the_suite_file(project):
    rows = "text^team^hot\ncafé^x#y^[0 0 1]\nb^z^[1 1 0]\n".encode("cp1252")
    (project.root / "tickets.csv.gz").write_bytes(gzip.compress(rows))
    settings = ("--label=hot", "--encoding=windows-1252", "--delimiter=^", "--separator=#")
    result = project.decisiongate("init", "tickets.csv.gz", *INIT[2:], *settings)
    assert result.text.count("a multi with 3 options") == 2
    assert "tickets: matches its manifest" in project.decisiongate("verify").text


def test_a_nested_label_gives_its_question_the_telling_part_of_its_path(project):
    rows = [{"text": x, "expect": {"team": x}, "intent": {"name": x}} for x in "ab"]
    project.write("log.json", json.dumps(rows))
    project.decisiongate(
        "init", "log.json", "--state=text", "--label=expect.team", "--label=intent.name"
    )
    questions = tomllib.loads((project.root / "fixtures/log/suite.toml").read_text())["questions"]
    assert {name: each["label"] for name, each in questions.items()} == {
        "team": "expect.team",
        "intent": "intent.name",
    }
    assert project.decisiongate("verify").status == 0


def test_an_out_of_scope_option_is_offered_and_scored(project):
    project.write("Support Tickets.csv", "\n".join(["text,team", *tickets(30)]))
    project.decisiongate(*INIT, "--out-of-scope=bugs")
    path = project.root / "fixtures/support_tickets/suite.toml"
    path.write_text(path.read_text() + 'options = ["access", "billing", "bugs"]\n')
    assert "new option 'bugs' of 'team', in 10 rows" in project.decisiongate("freeze").text
    project.write(
        "app.py",
        f"""
        def decide(state, questions):
            options = questions["team"]["criteria"]
            return {{"team": {{n: float(state.split()[0] in {WORDS}[n]) for n in options}}}}
        """,
    )
    models = ("--model=python:app:decide", "--model=tfidf")
    assert project.pytest("evals", *models, "--dg-report=report").status == 0
    found = {card["measures"]["false_acceptance"]["value"] for card in project.scorecards()}
    assert found == {0, 1}
