"""What hosted services send, through a real run and its resumption."""

from collections import Counter

import pytest

from support.chat import prompt_of, refusal, said
from support.faults import assert_told_once
from support.server import Response, first_option
from support.services import FLAGGED, NO_CREDIT, PROVIDER_DOWN

pytestmark = pytest.mark.full

SIZE = 30
ANSWER = said('{"label00": 0.8, "label01": 0.2}')


@pytest.fixture
def run(project, server):
    project.add_suite(SIZE, options=2)
    model = f"--model=chat:m,base_url={server.url},concurrency=4"
    return lambda *more, settings="", **env: project.pytest(
        "evals", model + settings, "--dg-report=report", *more, **env
    )


def state_of(request):
    return prompt_of(request).splitlines()[1]


def unanswered(project):
    return [each["id"] for each in project.decisions() if each["unanswered"]]


@pytest.mark.parametrize(
    ("fault", "message"), [(NO_CREDIT, "Add credit"), (refusal("Konto leer"), "Konto leer")]
)
def test_spent_credit_stops_the_run_and_reuse_continues_it(project, server, run, fault, message):
    bought, credit = [], iter(range(10))

    def respond(request):
        if next(credit, None) is None:
            return fault
        bought.append(state_of(request))
        return ANSWER

    server.respond = respond
    result = run()
    assert_told_once(result, message)
    assert ("--dg-answers=reuse" in result.text, server.take_count() < 20) == (True, True)

    credit = iter(range(100))
    assert (run("--dg-answers=reuse").status, unanswered(project)) == (0, [])
    assert Counter(Counter(bought).values()) == {1: SIZE}


def test_reuse_asks_again_only_what_the_model_did_not_itself_refuse(project, server, run):
    passing = {"state 1": PROVIDER_DOWN, "state 2": said("{", finish_reason="error")}
    lasting = {
        "state 3": PROVIDER_DOWN,
        "state 4": FLAGGED,
        "state 5": refusal("The prompt is too long."),
        "state 6": said(None, message={"refusal": "No."}),
    }
    server.respond = lambda each: passing.pop(state_of(each), lasting.get(state_of(each), ANSWER))
    result = run()
    assert unanswered(project) == ["i003", "i004", "i005", "i006"], result

    lasting.clear()
    server.take_count()
    result = run("--dg-answers=reuse")
    assert unanswered(project) == ["i005", "i006"], result
    assert sorted(map(state_of, server.requests)) == ["state 3", "state 4"]


def test_a_secret_in_a_header_or_query_is_in_no_file_or_log(project, server, run):
    def respond(request):
        echo = f"{server.paths[0]} {server.headers[0]['x-who']}"
        reply = refusal(echo) if state_of(request) == "state 3" else ANSWER
        return Response(reply.status, reply.body | {"model": echo}, {"x-echo": echo})

    server.respond = respond
    settings = ",headers=x-who:${TENANT},query=who=${TENANT}"
    logs = "-rA", "--log-cli-level=DEBUG", "--log-file=log", "--log-file-level=DEBUG"
    result = run(*logs, settings=settings, TENANT="Zq81/of+a=tenant")
    assert "who=[redacted] [redacted]" in result.text, result
    files = [path.read_bytes() for path in project.root.rglob("*") if path.is_file()]
    assert b"Zq81" not in b"".join([result.output.encode(), *files])


def test_an_offline_run_does_not_import_httpx(project, server, run):
    server.respond = lambda _: ANSWER
    run()
    project.write("conftest.py", "import sys\nsys.modules['httpx'] = None")
    assert (run("--dg-answers=offline").status, unanswered(project)) == (0, [])


def test_reuse_does_not_mix_two_checkpoints_behind_one_alias(project, server):
    server.respond = lambda each: Response(body=first_option(each).body | {"model": each["model"]})
    project.add_suite(6)
    model = f"--model=systemone:kev-latest,base_url={server.url}"
    for checkpoint, chosen in (("runs/a", ("-k", "i000 or i001")), ("runs/b", ())):
        card = {"name": "kev-latest", "run": checkpoint}
        server.pages["/v1/models"] = Response(body={"models": [card]})
        result = project.pytest("evals", model, "--dg-answers=reuse", *chosen)
    assert "runs/b" in result.text, result
    result = project.pytest("evals", model, "--dg-answers=reuse")
    assert ("runs/b" in result.text, "runs/a" in result.text) == (True, False), result
