"""--dg-dry-run, --dg-max-cost, hourly rates and -m latency."""

import re
import time

import pytest

from support.server import Response, first_option

JEV = "--model=jev,price=1000"  # The server bills 1,000 tokens, so each request costs $1.
LATENCY = """
def test_latency(latency):
    latency.measure(requests=5)
    assert 0 < latency.p50 <= latency.p95
"""


@pytest.fixture
def paid(project, server):
    project.add_suite(size=60)
    project.use(server)
    return project


def test_the_cap_holds_to_the_requests_in_flight_and_the_run_continues(paid, server, workers):
    server.respond = lambda request: time.sleep(0.01) or first_option(request)
    capped = paid.pytest("evals", JEV, "--dg-max-cost=20", "--dg-concurrency=4", *workers)
    spent = server.take_count()
    assert (capped.status, 20 <= spent <= 23) == (1, True), capped
    assert "--dg-max-cost is $20" in capped.text
    assert f"New spend in this run: ${spent}.00" in capped.text

    forecast = paid.pytest("evals", JEV, "--dg-answers=reuse", "--dg-dry-run", *workers)
    assert (forecast.status, server.take_count()) == (0, 0)
    assert f"{60 - spent} requests ({spent} more are stored)" in forecast.text
    assert paid.pytest("evals", JEV, "--dg-answers=reuse").status == 0
    assert server.take_count() == 60 - spent


def test_the_cap_is_for_the_whole_run_and_spares_what_is_free(paid, server):
    models = (JEV, f"{JEV},name=second,long_context=true", "--model=tfidf")
    result = paid.pytest(
        "evals",
        "-m",
        "gate",
        *models,
        "--dg-max-cost=70",
        "--dg-concurrency=1",
        "--dg-report=report",
    )
    assert (result.status, server.take_count()) == (1, 70)
    assert [card["model"] for card in paid.scorecards()] == ["jev", "tfidf"]


def test_a_cap_cannot_hold_without_a_price(paid, server):
    model = f"--model=systemone:m,base_url={server.url}"
    result = paid.pytest("evals", model, "--dg-max-cost=1", "--dg-concurrency=1")
    assert (result.status, server.take_count()) == (1, 1)
    assert "Give it a price" in result.text


def test_a_dry_run_counts_every_kind_of_model(paid, server):
    chat = f"--model=chat:m,base_url={server.url},input_price=1,output_price=4"
    cascade = "--model=cascade,first=tfidf,second=jev:jev-1.13.0,threshold=0.5"
    models = (
        "--model=jev",
        chat,
        cascade,
        "--model=python:absent:f",
        "--model=jev,name=few,max_options=2",
    )
    result = paid.pytest("evals", *models, "--dg-dry-run", TYPESAFE_API_KEY="")
    assert (result.status, server.take_count()) == (0, 0)
    tokens, cost = re.search(
        r" jev on demo: 60 requests, about (\S+) tokens, about \$(\S+)", result.text
    ).groups()
    assert float(cost) == pytest.approx(int(tokens.replace(",", "")) * 0.042 / 1e6, rel=0.05)
    for line in (
        r"chat-m on demo: 60 requests, about \S+ tokens, about \$",
        r"cascade \(tfidf\) on demo: 60 requests, about \S+ tokens, no cost",
        r"cascade \(jev-jev-1.13.0\) on demo: 60 requests, about \S+ tokens, about \S+ at most",
        r"python-absent-f on demo: 60 requests, about \S+ tokens, an unknown cost",
        r"few on demo: skips: it takes at most 2 options",
    ):
        assert re.search(line, result.text), line


def test_an_hourly_rate_prices_the_seconds_that_were_first_measured(paid):
    command = ("evals", "-m", "gate", "--model=tfidf,hourly_rate=3600", "--dg-report=report")
    paid.pytest(*command)
    (first,), seconds = (
        paid.scorecards(),
        sum(each["seconds"] for each in paid.decisions(timed=True)),
    )
    assert first["usage"]["cost_per_thousand"] == pytest.approx(1000 * seconds / 60)
    assert first["cost_basis"] == "measured seconds at $3600 an hour"
    paid.pytest(*command)
    assert paid.scorecards()[0]["usage"] == first["usage"]


@pytest.mark.full
def test_latency_goes_through_pytest_benchmark_and_never_the_store(paid, server):
    eval_file = paid.root / "evals/test_demo.py"
    eval_file.write_text(eval_file.read_text() + LATENCY)
    command = ("evals", "-m", "latency", "--model=jev", "--dg-answers=reuse", "-rs")
    assert "pip install pytest-benchmark" in paid.pytest(*command).text
    assert (
        "<Function test_latency" not in paid.pytest("evals", "-m", "demo", "--collect-only").output
    )

    paid.env["PYTEST_ADDOPTS"] = paid.env["PYTEST_ADDOPTS"].replace("-p no:benchmark", "")
    assert paid.pytest(*command, "--benchmark-save=first").outcomes == {"passed": 1}
    assert (server.take_count(), server.most_in_flight) == (6, 1)
    assert len(list(paid.root.glob(".benchmarks/*/0001_first.json"))) == 1
    assert "under xdist, other workers" in paid.pytest(*command, "-n", "1").text

    server.respond = lambda _: Response(400, {"detail": "too long"})
    assert "the times of refusals" in paid.pytest(*command).text
