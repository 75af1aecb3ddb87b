"""A download that breaks off gets one message, and leaves nothing that a later run would trust."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pytest_decisiongate.benchmarks import banking77
from pytest_decisiongate.benchmarks.download import Download

from support.faults import assert_told_once
from support.project import EVAL

pytestmark = pytest.mark.full

ROWS = "text,category\n" + "".join(f"state {n},intent_{n % 2}\n" for n in range(16))
FROM_LOOPBACK = """
from pytest_decisiongate.benchmarks import banking77
from pytest_decisiongate.benchmarks.download import Download

banking77.TEST = banking77.TRAIN = Download("banking77/rows.csv", {url!r}, {sha256!r})
"""
JEV = ("evals", "--model=jev", "--snapshot-update")


class Upstream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        if self.server.states_length:
            self.send_header("Content-Length", len(ROWS))
        self.end_headers()
        self.wfile.write(ROWS[: self.server.sends].encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def upstream(project, server, monkeypatch, tmp_path):
    """The source of a benchmark that the project has frozen, on another machine."""
    with HTTPServer(("127.0.0.1", 0), Upstream) as upstream:
        upstream.states_length, upstream.sends = True, None
        threading.Thread(target=upstream.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{upstream.server_port}/rows.csv"
        sha256 = hashlib.sha256(ROWS.encode()).hexdigest()
        for name in ("TEST", "TRAIN"):
            monkeypatch.setattr(banking77, name, Download("banking77/rows.csv", url, sha256))
        monkeypatch.setenv("DECISIONGATE_CACHE", str(tmp_path / "elsewhere"))
        project.write("conftest.py", FROM_LOOPBACK.format(url=url, sha256=sha256))
        project.write("fixtures/bank/suite.toml", 'benchmark = "banking77"')
        project.write("evals/test_bank.py", EVAL.format(suite="bank"))
        assert project.decisiongate("freeze", "bank").status == 0
        project.use(server)
        yield upstream
        upstream.shutdown()


@pytest.mark.parametrize(
    ("states_length", "cause"),
    [(True, "the connection broke off"), (False, "what arrived has another SHA-256")],
)
def test_a_download_that_is_cut_short(project, server, upstream, tmp_path, states_length, cause):
    upstream.states_length, upstream.sends = states_length, len(ROWS) // 2
    result = project.pytest(*JEV)
    assert_told_once(result, f"rows.csv ({cause}", status=4)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert (server.requests, project.baselines()) == ([], {})

    upstream.sends = None
    assert (project.pytest(*JEV).status, server.take_count()) == (0, 16)
