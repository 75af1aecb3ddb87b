"""A log in any form gives the rulings that production made."""

import gzip
import json
from importlib import import_module

import numpy as np
import pytest

import pytest_decisiongate as dg

from support.traffic import TEAMS, requests, router_policy, write_log, write_sheet

ROWS = requests(1, 300)[1]
ROWS[::7] = ROWS[::7].round(2)


def named(row):
    return dict(zip(TEAMS, row.tolist(), strict=True))


def top(row):
    return TEAMS[row.argmax()]


FORMS = {
    "answers": lambda row: {"answers": {"team": named(row)}},
    "a reply": lambda row: {
        "answers": {"team": {"type": "choice", "choice": top(row), "probabilities": named(row)}}
    },
    "a column": lambda row: {"predicted": top(row), "probabilities": named(row)},
    "other case": lambda row: {"Probabilities": {k.upper(): v for k, v in named(row).items()}},
    "by position": lambda row: {"probabilities": row.tolist()},
    "a column each": lambda row: {f"p_{name}": value for name, value in named(row).items()},
    "a ranking": lambda row: {"scores": [{"label": k, "score": v} for k, v in named(row).items()]},
}


def counts_in(log, policy=None, **columns):
    period = dg.monitor(policy or router_policy(), log, **columns).periods[0]
    return period.counts["team"], period.tally


def accepted(policy, rows=ROWS):
    return sum(bool(policy.decide("team", row, labels=TEAMS)) for row in rows)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_ruled_on_as_production_would(tmp_path, form):
    log = write_log(
        tmp_path / "log.jsonl", [{"id": n} | FORMS[form](r) for n, r in enumerate(ROWS)]
    )
    for policy in (router_policy(), router_policy(max_miss=(("fraud", 0.05),))):
        counts, tally = counts_in(log, policy)
        assert (counts.decisions, counts.accepted) == (300, accepted(policy))
        assert (counts.unanswered, tally.damage.count) == (0, 0)


def test_a_spreadsheets_log_and_picks_with_a_confidence(tmp_path):
    rows = ROWS[1::7]
    lines = [
        {"ID": n, "Prediction": top(r), "Confidence": str(r.max()).replace(".", ",")}
        for n, r in enumerate(rows)
    ]
    write_sheet(log := tmp_path / "log.csv", lines, delimiter=";")
    log.write_text(log.read_text() + "43;acc")
    counts, tally = counts_in(log)
    assert (counts.accepted, tally.damage.first_rows) == (accepted(router_policy(), rows), [45])


def test_a_multi_and_a_yes_or_no_question(tmp_path):
    rng = np.random.default_rng(0)
    chances = rng.beta(0.1, 0.2, (2000, 3))
    gold = (rng.random(chances.shape) < chances).astype(int)
    for card, rows in (
        (dg.score(gold, chances, labels=TEAMS, question="team"), chances),
        (dg.score(gold[:, 0] == 1, chances[:, 0], question="team"), chances[:, 0]),
    ):
        policy = card.policy(risk=0.02)
        rulings = [policy.decide("team", row) for row in rows[:200]]
        log = tmp_path / "log.jsonl"
        log.write_text("\n".join(each.log_line(n) for n, each in enumerate(rulings)))
        assert 0 < counts_in(log, policy)[0].accepted == sum(map(bool, rulings)) < 200


def test_damaged_lines_are_counted_and_skipped_and_failures_are_unanswered(tmp_path):
    lines = [json.dumps({"id": n} | FORMS["answers"](r)).encode() for n, r in enumerate(ROWS)]
    bad = [b'{"id": 1, "ans', b"\xff\xfe\x00", b"[1, 2]", b'{"text": "' + b"x" * 5_000_000 + b'"}']
    failed = [b'{"id": "a", "error": "timeout"}', b'{"id": "b", "answers": {"team": null}}']
    failed.append(json.dumps({"answers": {"team": dict.fromkeys(TEAMS, 0.9)}}).encode())
    others = [b'{"id": "c", "answers": {"urgent": 0.3}}', b""]
    content = b"\n".join([*lines[:5], *bad, *lines[5:], *failed, *others, lines[0][:40]])
    (log := tmp_path / "log.jsonl").write_bytes(content)
    counts, tally = counts_in(log)
    assert (counts.decisions, counts.unanswered) == (303, 3)
    assert counts.accepted == accepted(router_policy())
    assert tally.damage.first_rows == [6, 7, 8, 9, 310]
    assert "skipped 5 damaged lines of log.jsonl" in str(dg.monitor(router_policy(), log))


def test_a_packed_log_that_is_still_being_written(tmp_path):
    plain = write_log(tmp_path / "log.jsonl", map(FORMS["answers"], requests(1, 3000)[1]))
    (log := tmp_path / "log.jsonl.gz").write_bytes(gzip.compress(plain.read_bytes())[:-500])
    counts, tally = counts_in(log)
    assert (counts.decisions > 2800, tally.damage.count) == (True, 1)


def test_a_log_that_is_mostly_damaged_is_refused_with_a_reason(tmp_path):
    log = write_log(tmp_path / "log.jsonl", [FORMS["answers"](ROWS[0]), "a", "b"] * 20)
    with pytest.raises(dg.DecisionGateError, match=r"40 of 60 lines .* row 2: expected an object"):
        counts_in(log)


def test_the_limit_on_a_tables_rows_is_not_for_logs(tmp_path, monkeypatch):
    for module in ("", ".objects", ".separated", ".rows"):
        monkeypatch.setattr(
            import_module(f"pytest_decisiongate.data.tables{module}"), "MAX_ROWS", 100
        )
    lines = list(map(FORMS["a column each"], ROWS))
    write_sheet(tmp_path / "log.csv", lines)
    for log in (tmp_path / "log.csv", write_log(tmp_path / "log.jsonl", lines)):
        assert counts_in(log)[0].decisions == 300


@pytest.mark.parametrize(
    ("change", "alarm"),
    [
        (lambda given: given | {"sales": 0.0}, "has 'sales'"),
        (lambda given: {"access": 0.99, "billing": 0.01}, "has 'fraud'"),
    ],
)
def test_other_options_raise_an_alarm(tmp_path, change, alarm):
    lines = [
        {"answers": {"team": change(named(r)) if n < 12 else named(r)}} for n, r in enumerate(ROWS)
    ]
    found = dg.monitor(router_policy(), write_log(tmp_path / "log.jsonl", lines))
    assert (found.exit_code, alarm in " ".join(str(found).split())) == (1, True)


def test_a_ranking_of_the_top_two_raises_none(tmp_path):
    tops = [dict(sorted(named(row).items(), key=lambda each: -each[1])[:2]) for row in ROWS]
    log = write_log(tmp_path / "log.jsonl", [{"probabilities": each} for each in tops])
    assert dg.monitor(router_policy(), log)


def test_picks_are_refused_where_the_policy_needs_every_probability(tmp_path):
    lines = [{"predicted": top(row), "confidence": row.max()} for row in ROWS]
    policy = router_policy(max_miss=(("fraud", 0.02),))
    with pytest.raises(dg.DecisionGateError, match="without a probability for every label"):
        counts_in(write_log(tmp_path / "log.jsonl", lines), policy)


def test_the_lines_that_an_open_quote_swallows_are_counted(tmp_path):
    lines = [f"{n},{top(row)},{row.max()}" for n, row in enumerate(ROWS)]
    lines[100] = '100,"acc'
    (log := tmp_path / "log.csv").write_text("\n".join(["id,predicted,confidence", *lines]))
    with pytest.raises(dg.DecisionGateError, match=r"200 of 300 lines .* row 102: a quote"):
        counts_in(log)
