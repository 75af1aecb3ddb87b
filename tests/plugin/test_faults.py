"""When a process or a disk fails, one clear message comes out and no paid answer is lost."""

import json
import os
import re
import signal
import sys
import threading
import time
from itertools import takewhile

import numpy as np
import pytest

from support.faults import assert_told_once
from support.project import replying
from support.server import first_option

pytestmark = pytest.mark.full
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="drops Linux capabilities")

FUNCTIONS = """
import time

def wait_for_a_lock():
    time.sleep(600)

def decide(state, questions):
    if state == "state 1":
        raise KeyError("no such customer")
    if state == "state 2":
        wait_for_a_lock()
    return "billing" if state == "state 3" else {"team": dict.fromkeys(questions["team"]["criteria"], 0.25)}
"""  # noqa: E501
WORKER_DIES = """
import os
from pathlib import Path

def pytest_runtest_call(item):
    if item.name.endswith("i020]") and not Path("died").exists():
        Path("died").touch()
        os._exit(1)
"""
DISK_FILLS = """
import resource, signal

def pytest_runtestloop():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))
"""
# Permissions do not bind root until it gives up its capabilities, which any process may do.
UNPRIVILEGED = """
import ctypes

VERSION_3 = 0x20080522
header, none = (ctypes.c_uint32 * 2)(VERSION_3, 0), (ctypes.c_uint32 * 6)()
assert ctypes.CDLL(None).capset(header, none) == 0
"""


@pytest.fixture
def paid(project, server):
    project.add_suite(size=120)
    project.use(server)
    return project


@pytest.fixture
def read_only(project):
    """Takes the right to write from a folder and all in it. What it returns gives that back."""
    modes = {}

    def restore():
        for path, mode in modes.items():
            path.chmod(mode)

    def protect(name):
        project.write("conftest.py", UNPRIVILEGED)
        (folder := project.root / name).mkdir(exist_ok=True)
        for path in (folder, *folder.rglob("*")):
            modes[path] = path.stat().st_mode
            path.chmod(modes[path] & ~0o222)
        return restore

    yield protect
    restore()


def slowly(request):
    time.sleep(0.03)
    return first_option(request)


@posix_only
@pytest.mark.parametrize("after", [1, 40, 110])
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_run_that_is_cut_off_repeats_only_what_was_in_flight(paid, server, how, after):
    reached = threading.Event()

    def respond(request):
        if len(server.requests) >= after:
            reached.set()
        return slowly(request)

    server.respond = respond
    with paid.start_pytest("evals", "--model=jev", "--dg-concurrency=4") as process:
        assert reached.wait(60)
        os.kill(process.pid, getattr(signal, how))
        output = process.communicate(timeout=60)[0]
    if how == "SIGINT" and after > 4:
        assert "--dg-answers=reuse" in output
    assert paid.pytest("evals", "--model=jev", "--dg-answers=reuse").status == 0
    assert 120 <= server.take_count() <= 124


def test_a_worker_that_dies_costs_one_test_and_what_it_had_in_flight(paid, server):
    paid.write("conftest.py", WORKER_DIES)
    server.respond = slowly
    result = paid.pytest(
        "evals", "--model=jev", "-n", "2", "--dg-concurrency=4", "--dg-report=report"
    )
    assert (result.status, result.outcomes["failed"]) == (1, 1)
    assert (paid.scorecards()[0]["decisions"], server.take_count() <= 124) == (120, True)


def test_a_gate_that_crashes_its_worker_is_reported_as_failed(paid):
    paid.write("conftest.py", "import os\ndef pytest_runtest_call(): os._exit(1)")
    assert paid.pytest("evals", "-m", "gate", "--model=jev", "-n2", "--dg-report=out").status == 1
    gates = json.loads((paid.root / "out/scorecards.json").read_bytes())["gates"]
    assert [gate["outcome"] for gate in gates] == ["failed"]


def test_two_runs_may_share_a_store(paid, server):
    server.respond = slowly
    runs = [paid.start_pytest("evals", "--model=jev", f"--dg-report={name}") for name in "ab"]
    assert [run.communicate(timeout=120) and run.returncode for run in runs] == [0, 0]
    assert paid.scorecards("a")[0]["measures"] == paid.scorecards("b")[0]["measures"]


@posix_only
def test_a_full_disk_stops_the_asking(paid, server):
    paid.write("conftest.py", DISK_FILLS.format(60_000))
    result = paid.pytest("evals", "--model=jev", "--dg-store=new", "--dg-concurrency=2", cold=True)
    assert (result.status, result.text.count("cannot use the answer store")) == (1, 1), result
    assert server.take_count() < 60


@posix_only
def test_a_full_disk_spoils_no_baseline(project):
    project.add_suite(size=120)
    update = ("evals", "-m", "gate", "--model=recorded:log.csv", "--snapshot-update")
    for confidence, limit in ((0.9, 10**9), (0.8, 2000)):
        picks = "".join(f"i{n:03d},label00,{confidence}\n" for n in range(120))
        project.write("log.csv", f"id,predicted,confidence\n{picks}")
        project.write("conftest.py", DISK_FILLS.format(limit))
        before = project.baselines()
        result = project.pytest(*update, "-p", "no:cacheprovider", cold=True)
    assert (result.status, project.baselines()) == (1, before), result
    assert ("cannot write" in result.text, "recorded snapshots" in result.text) == (True, False)


def test_a_store_that_cannot_be_made(paid, server):
    paid.write("taken", "a file")
    result = paid.pytest("evals", "--model=jev", "--dg-store=taken/store")
    assert (result.status, server.take_count()) == (1, 0)
    assert result.text.count("cannot use the answer store") == 1


@linux_only
@pytest.mark.parametrize("is_new", [True, False], ids=["empty", "used"])
def test_a_read_only_store(paid, server, read_only, is_new):
    if not is_new:
        paid.pytest("evals", "--model=jev", "-k", "i00")
    server.take_count()
    read_only(".decisiongate")
    result = paid.pytest("evals", "--model=jev", "--snapshot-update")
    assert_told_once(result, "cannot use the answer store")
    assert (server.take_count(), paid.baselines()) == (0, {})


@linux_only
def test_read_only_snapshots_keep_their_baseline_and_the_answers(paid, server, read_only):
    update = ("evals", "-m", "gate", "--model=jev", "--snapshot-update")
    paid.pytest(*update)
    before = paid.baselines()
    server.respond = replying(np.full((120, 4), 0.25))
    restore = read_only("snapshots")
    result = paid.pytest(*update)
    assert_told_once(result, "jev on demo: cannot write snapshots/test_demo/demo-base-jev.json")
    assert (paid.baselines(), "recorded" in result.text) == (before, False)

    restore()
    assert paid.pytest(*update, "--dg-answers=offline").status == 0
    assert (paid.baselines() != before, server.take_count()) == (True, 240)


@linux_only
def test_a_read_only_report_folder_stops_the_run_before_any_request(paid, server, read_only):
    read_only("report")
    result = paid.pytest("evals", "--model=jev", "--dg-report=report")
    assert_told_once(result, "cannot write report/", status=4)
    assert ("Reports are in" in result.text, server.take_count()) == (False, 0)


def test_a_function_that_raises_hangs_or_returns_nonsense(project):
    project.add_suite(size=4)
    project.write("own.py", FUNCTIONS)
    result = project.pytest(
        "evals", "-k", "item", "--model=python:own:decide,timeout=2", "--runxfail"
    )
    raises, hangs, nonsense = result.text.split("_ test_item[")[1:]
    assert "i001" in raises and 'raise KeyError("no such customer")' in raises  # noqa: PT018
    assert "timed out after 2 s" in hangs and "in wait_for_a_lock" in hangs  # noqa: PT018
    assert "returned str, not a dict" in nonsense


@pytest.mark.full
@pytest.mark.parametrize("setting", ["", ",concurrency=2"])
def test_a_hang_with_no_timeout_is_shown_with_its_item_and_place(project, setting, workers):
    project.add_suite(size=4)
    project.write("own.py", FUNCTIONS)
    project.write(
        "conftest.py", "from pytest_decisiongate.run import progress\nprogress.PATIENCE = 1"
    )
    arguments = "evals", f"--model=python:own:decide{setting}", *workers
    with project.start_pytest(*arguments, new_group=True) as process:
        give_up = threading.Timer(60, os.killpg, [process.pid, signal.SIGKILL])
        give_up.start()
        shown = "".join(takewhile(lambda line: "timeout=SECONDS" not in line, process.stdout))
        give_up.cancel()
        os.killpg(process.pid, signal.SIGKILL)
    assert "item i002 has had no answer for over 1 s" in shown
    assert re.findall(r", line \d+, in (\w+)", shown)[:2] == ["decide", "wait_for_a_lock"]
