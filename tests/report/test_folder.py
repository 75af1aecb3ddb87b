"""A report replaces only an earlier one, and never leaves an earlier verdict standing unsaid."""

import shutil
import sys

import pytest

from support.project import CHECKOUT

RUN = ("evals", "--model=jev", "--dg-report=report")
STALE = "ERROR: STALE REPORT: report/summary.md is from an earlier run"
# Permissions do not bind root until it gives up its capabilities, which any process may do.
UNPRIVILEGED = """
import ctypes

VERSION_3 = 0x20080522
header, none = (ctypes.c_uint32 * 2)(VERSION_3, 0), (ctypes.c_uint32 * 6)()
assert ctypes.CDLL(None).capset(header, none) == 0
"""
THEIRS = {
    "index.html": "<!doctype html><title>Our docs on decisiongate</title>",
    "summary.md": "## Our summary",
    "scorecards.json": '{"format": 1, "scorecards": [{"hole": 1, "par": 4}]}',
    "decisions.jsonl": '{"id": 1, "decision": "approve"}',
    "verification.json": '{"verified": true}',
}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="drops Linux capabilities")


@pytest.fixture
def reported(project, server):
    """It has a report that the last release wrote, with its pages."""
    project.add_suite(size=8)
    project.use(server)
    shutil.copytree(CHECKOUT / "tests/compatibility/format_1/report", project.root / "report")
    assert project.decisiongate("report", "report").status == 0
    return project


@pytest.fixture
def read_only(reported):
    reported.write("conftest.py", UNPRIVILEGED)
    (reported.root / "report").chmod(0o555)
    yield reported
    (reported.root / "report").chmod(0o755)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def last_line(result):
    return result.output.strip().splitlines()[-1]


def test_a_file_of_the_users_stops_the_run_before_any_request(reported, server, workers):
    folder = reported.root / "report"
    reported.write("report/index.html", THEIRS["index.html"])
    before = contents(folder)
    result = reported.pytest(*RUN, *workers)
    assert (result.status, server.take_count(), contents(folder)) == (4, 0, before)
    assert "report/index.html is not part of a decisiongate report" in result.text
    assert last_line(result).startswith(STALE)


def test_the_command_replaces_only_our_files(reported, server):
    folder = reported.root / "report"
    reported.write("report/notes.txt", "stays")
    reported.write("report/summary.md", "❌ The run did not get as far as a report.\n")
    model = f"--model=jev,base_url={server.url}"
    assert reported.pytest("evals", model, "--dg-report=report").status == 0
    ours = contents(folder)
    build = ("report", model, "-o", "report")
    newer = ours["scorecards.json"].decode().replace('"format": 3', '"format": 4', 1)
    for name, text in (*THEIRS.items(), ("scorecards.json", newer)):
        reported.write(f"report/{name}", text)
        before = contents(folder)
        for command in (build, ("report", "report")):
            result = reported.decisiongate(*command)
            assert (result.status, contents(folder)) == (2, before), (name, result)
        (folder / name).write_bytes(ours[name])

    (folder / "scorecards.json").write_bytes(ours["scorecards.json"][:200])
    assert reported.decisiongate(*build).status == 0
    assert (contents(folder)["notes.txt"], len(reported.scorecards())) == (b"stays", 1)


@linux_only
def test_a_read_only_folder_is_found_first_and_named_last(read_only, server, workers):
    result = read_only.pytest(*RUN, *workers)
    assert (result.status, server.take_count()) == (4, 0)
    assert "cannot write report/: Permission denied" in result.text
    assert last_line(result).startswith(STALE)
    assert last_line(read_only.pytest(*RUN, "--no-such-option", *workers)).startswith(STALE)


@linux_only
@pytest.mark.full
@pytest.mark.parametrize(
    "ending",
    ["raise ImportError", "def pytest_configure(): raise KeyboardInterrupt"],
    ids=["a broken conftest", "Ctrl-C"],
)
def test_every_early_end_names_the_stale_report_last(read_only, workers, ending):
    read_only.write("conftest.py", UNPRIVILEGED + ending)
    result = read_only.pytest(*RUN, *workers, cold=True)
    assert (result.status != 0, last_line(result).startswith(STALE)) == (True, True), result


def test_a_mistake_in_the_options_withdraws_the_earlier_verdict(reported):
    result = reported.pytest("--dg-limit=0", *RUN)
    assert (result.status, "STALE" in result.text) == (4, False)
    assert not (reported.root / "report/index.html").exists()
    assert "did not get as far" in (reported.root / "report/summary.md").read_text(encoding="utf-8")
