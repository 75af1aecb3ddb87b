"""`decisiongate monitor`, `sample` and `refit`, on a simulated service."""

import json
import re
import shlex

import pytest
from bs4 import BeautifulSoup

import pytest_decisiongate as dg
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.studies.monitoring.refit import labelled_lines

from support.traffic import (
    TEAMS,
    Service,
    read_sheet,
    requests,
    router_policy,
    write_log,
    write_sheet,
)


def monitor(project, *flags):
    logs = sorted(each.relative_to(project.root).as_posix() for each in project.root.glob("logs/*"))
    return project.decisiongate("monitor", "policy.json", *logs, *flags)


def suggested(result):
    return shlex.split(re.findall(r"^  decisiongate (.+)$", result.output, re.MULTILINE)[-1])


def test_with_no_labels_it_sees_drift_and_claims_no_risk(project, service):
    service.week(1), service.week(2)
    calm = monitor(project, "--json")
    (question,) = json.loads(calm.output)["questions"]
    assert (calm.status, question["status"], question["drifted"]) == (0, "unknown", False)
    assert question["risk"] is None
    assert project.decisiongate(*suggested(monitor(project))).status == 0

    service.week(3, unknown=0.2)
    result = monitor(project)
    assert result.status == 1
    assert "The traffic has drifted in week-03.jsonl" in result.text
    service.week(4)
    assert (monitor(project).status, "1 earlier period" in monitor(project).text) == (0, True)


def test_another_version_raises_an_alarm(project, service):
    for number, version in enumerate(("v1", "v2"), start=1):
        log = service.week(number)
        log.write_text(log.read_text().replace('{"id"', f'{{"model": "{version}", "id"'))
    result = monitor(project)
    assert (result.status, "v2 answered 1,500 lines" in result.text) == (1, True)


def test_a_breach_that_confidence_hides_is_found_dated_and_mended(project, audited, service):
    for number in (1, 2, 3):
        audited(number)
    assert monitor(project, "--labels=labels").status == 0
    for number in (4, 5):
        audited(number, wrong=0.15)
    result = monitor(project, "--labels=labels")
    assert result.status == 1
    assert "The promise is broken. No drift" in result.text
    assert "since about week-04.jsonl" in result.text
    refit = project.decisiongate(*suggested(result))
    assert (refit.status, "have a person review every decision" in refit.text) == (1, True)
    assert not (project.root / "fixtures").exists()


@pytest.mark.full
def test_refitting_after_new_intents_keeps_the_promise_again(project, audited, service):
    for number in (1, 2, 3):
        audited(number, size=4000, unknown=0.15)
    result = monitor(project, "--labels=labels")
    assert "The promise is broken" in result.text, result
    if (refit := project.decisiongate(*suggested(result))).status:
        draw = suggested(refit)
        assert project.decisiongate(*draw).status == 0
        service.label(draw[-1])
        refit = project.decisiongate(*suggested(result))
    assert refit.status == 0, refit
    (path,) = project.root.glob("policy-*.json")
    new = dg.Policy.load(path)
    assert new.questions["team"].threshold > service.policy.questions["team"].threshold

    # Its own sheets cannot vouch for it.
    logs = sorted(project.root.glob("logs/*"))
    assert dg.monitor(new, logs, "labels").exit_code == 3
    (project.root / "later").mkdir()
    later = Service(project.root / "later", new)
    lines = map(json.loads, later.week(9, size=20_000, unknown=0.15).read_text().splitlines())
    taken = [(n["answers"]["team"], later.gold[n["id"]]) for n in lines if n["accepted"]]
    assert sum(max(given, key=given.get) != gold for given, gold in taken) / len(taken) < 0.05

    (suite,) = project.root.glob("fixtures/*")
    spec = f"--model=recorded:fixtures/{suite.name}/rows.jsonl"
    assert project.decisiongate("report", spec, f"--suite={suite.name}", "-o", "out").status == 0


def test_few_labels_are_inconclusive_and_more_rule_out_twice_the_risk(project, audited, service):
    service.policy = strict = dg.score(*requests(0, 12_000), labels=TEAMS, question="team").policy(
        risk=0.1, max_risk={"access": 0.02, "billing": 0.02}
    )
    strict.save(project.root / "policy.json")
    audited(1, budget=20)
    result = monitor(project, "--labels=labels")
    assert (result.status, "cannot yet tell" in result.text) == (3, True)
    audited(2, budget=400), audited(3, budget=400)
    found = dg.monitor(strict, sorted(project.root.glob("logs/*")), "labels")
    promises = found.question("team").promises
    assert [each.label for each in promises if each.is_ruled_out][:1] == [None]
    assert {each.label for each in promises} == {None, "access", "billing"}


def test_a_promise_by_class_can_break_alone(project, audited, service):
    service.policy = router_policy(max_miss=(("fraud", 0.05),))
    service.policy.save(project.root / "policy.json")
    for number in (1, 2, 3):
        audited(number, budget=400)
        rows = read_sheet(sheet := project.root / f"labels/week-{number:02d}.csv")
        for row in rows[::12]:  # Fraud that looks like anything else.
            row["team"] = "fraud"
        write_sheet(sheet, rows)
    result = monitor(project, "--labels=labels", "--json")
    promises = json.loads(result.output)["questions"][0]["promises"]
    assert [n["status"] for n in promises if n["label"] == "fraud"] == ["broken"]


def test_blank_rows_that_could_hide_a_breach_keep_it_from_holding(project, audited, service):
    log = audited(1, budget=600)
    rows = service.label("labels/week-01.csv")
    lines = map(json.loads, log.read_text().splitlines())
    picks = {n["id"]: max(n["answers"]["team"], key=n["answers"]["team"].get) for n in lines}
    for place, row in enumerate(rows):
        row["team"] = picks[row["id"]] if place % 5 else ""
    write_sheet(project.root / "labels/week-01.csv", rows)
    result = monitor(project, "--labels=labels")
    assert (result.status, "blank rows could hide a breach" in result.text) == (3, True)
    write_sheet(project.root / "labels/week-01.csv", [row for row in rows if row["team"]])
    assert monitor(project, "--labels=labels").status == 3  # Deleted rows are blank rows.
    write_sheet(project.root / "labels/week-01.csv", [n | {"team": picks[n["id"]]} for n in rows])
    assert "The promise holds" in monitor(project, "--labels=labels").text


def test_labels_from_the_queue_count_only_if_declared_random(project, service):
    service.week(1)
    rows = [{"id": id_, "team": gold} for id_, gold in list(service.gold.items())[:400]]
    write_sheet(project.root / "queue.csv", rows)
    result = monitor(project, "--labels=queue.csv")
    assert (result.status, "queue.csv was left out" in result.text) == (3, True)
    declared = json.loads(monitor(project, "--random-labels=queue.csv", "--json").output)
    assert 0 < declared["questions"][0]["risk"]["value"] < 0.1


def test_the_page_has_no_text_and_replaces_only_its_own(project, audited):
    audited(1), audited(2, unknown=0.3)
    for _ in range(2):
        assert monitor(project, "--labels=labels", "--report=reports").status == 1
    page = BeautifulSoup((project.root / "reports/index.html").read_text("utf-8"), "html.parser")
    assert "drifted in week-02.jsonl" in page.h1.text
    assert [n.text for n in page.select("figcaption")][:2] == [
        "Wrong among the accepted",
        "Accepted share of the traffic",
    ]
    assert all("request 1" not in n.read_text("utf-8") for n in project.root.glob("reports/*"))
    project.write("site/index.html", "mine")
    assert monitor(project, "--report=site").status == 2
    assert (project.root / "site/index.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("logs", "message"),
    [(["logs"], "is a folder"), (["none.jsonl"], "no such file"), (["policy.json"] * 2, "twice")],
)
def test_what_is_no_list_of_logs(project, service, logs, message):
    result = project.decisiongate("monitor", "policy.json", *logs)
    assert (result.status, message in result.text) == (2, True)


def test_a_request_that_two_samples_drew_counts_once(project, audited, service):
    log = audited(1, size=80)
    once = dg.monitor("policy.json", log, "labels").question("team").estimate
    project.decisiongate("sample", str(log), "--policy=policy.json", "-o", "labels/again.csv")
    rows = service.label("labels/again.csv")
    found = dg.monitor("policy.json", log, "labels")
    twice = found.question("team").estimate
    assert (twice.rows, twice.rate.high) == (once.rows, pytest.approx(once.rate.high))
    assert len(labelled_lines(found.audits)) == 80
    write_sheet(project.root / "labels/again.csv", [row | {"team": "fraud"} for row in rows])
    with pytest.raises(dg.DecisionGateError, match="drawn twice, and has two different labels"):
        dg.monitor("policy.json", log, "labels")


def test_a_uniform_sample_of_a_log_with_a_line_for_each_question(project, service):
    lines = list(map(json.loads, (log := service.week(1, size=300)).read_text().splitlines()))
    part = service.policy.questions["team"]
    policy = dg.Policy(service.policy.promise, {"team": part, "desk": part})
    others = [line | {"answers": {"desk": line["answers"]["team"]}} for line in lines]
    write_log(log, lines + others)
    project.decisiongate("sample", str(log), "--question=team", "-o", "uniform.csv")
    service.label("uniform.csv")
    assert dg.monitor(policy, log, "uniform.csv").question("team").estimate.rows > 100


def refitted_items(project, policy, answers, labels):
    """The suite that `refit` writes, and what it says. The logged `answers` are by question."""
    policy.save(project.root / "own.json")
    write_log(project.root / "log.jsonl", [{"id": n, "answers": a} for n, a in enumerate(answers)])
    write_sheet(project.root / "own.csv", [{"id": n} | each for n, each in enumerate(labels)])
    result = project.decisiongate("refit", "own.json", "log.jsonl", "--random-labels=own.csv")
    assert result.status == 0, result
    return {n.id: n for n in Suite(project.root / "fixtures/audit_log").items("base")}, result


def test_the_refitted_suite_keeps_the_option_for_out_of_scope(project, service):
    gold, rows = requests(1, 600)
    policy = dg.score(gold, rows, labels=TEAMS, question="team", out_of_scope="fraud").policy()
    answers = [{"team": dict(zip(TEAMS, row, strict=True))} for row in rows]
    items, _ = refitted_items(project, policy, answers, [{"team": each} for each in gold])
    assert items["0"].questions["team"].reject == "fraud"
    again = dg.monitor("policy-audit_log.json", "log.jsonl", random_labels="own.csv")
    assert "this policy was fitted on it" in again.notes[0]


def test_a_blank_multi_is_not_refitted_as_the_empty_set(project, service):
    gold, rows = requests(1, 600)
    sets = [TEAMS[:2], *([each] for each in gold[1:])]
    tags = dg.score(sets, rows, labels=TEAMS, question="tags").policy()
    policy = dg.Policy(service.policy.promise, {**service.policy.questions, **tags.questions})
    given = (dict(zip(TEAMS, row, strict=True)) for row in rows)
    answers = [{"team": each, "tags": each} for each in given]
    labels = [dict.fromkeys(policy.questions, each) for each in gold]
    labels[0]["tags"], labels[1]["tags"] = "", "none"
    items, result = refitted_items(project, policy, answers, labels)
    assert ("tags" in items["0"].gold, items["1"].gold["tags"]) == (False, ())
    assert "blank or deleted labels of 1 row" in result.text


def test_old_labels_are_not_said_to_vouch_for_later_periods(project, audited, service):
    log = audited(1, budget=300)
    lines = map(json.loads, log.read_text().splitlines())
    service.gold |= {
        n["id"]: max(n["answers"]["team"], key=n["answers"]["team"].get) for n in lines
    }
    service.label("labels/week-01.csv")
    service.week(2, size=100)
    project.write("labels/week-02.ods", "")
    text = monitor(project, "--labels=labels").text
    assert "The promise held up to week-01.jsonl" in text
    assert "week-02.ods was left out" in text


def test_logs_in_a_shells_order_get_a_note(project, service):
    service.week(9, size=50).rename("logs/week-9.jsonl"), service.week(10, size=50)
    assert "took logs/week-9.jsonl as the latest period" in monitor(project).text
