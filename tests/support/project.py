"""A user's project in a scratch folder, driven through real commands."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import numpy as np

from pytest_decisiongate.cli.main import main

from support import warm
from support.server import Response, answered

CHECKOUT = Path(__file__).parents[2]
KEY = "ts_live_4f9d2c7be1a04c58"
EVAL = """
import pytest

pytestmark = pytest.mark.suite("{suite}")

def test_item(item, model):
    item.check(model.answer(item))

def test_no_regression(scorecard, baseline):
    baseline.check(scorecard)
"""
QUIET_PLUGINS = "-p no:hypothesispytest -p no:anyio -p no:benchmark --strict-markers"
_INHERITED = (
    "PATH",
    "HOME",
    "LANG",
    "SYSTEMROOT",
    "TMPDIR",
    "OPENBLAS_CORETYPE",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
    "PYTHONWARNINGS",
)
# Nothing listens here, so a request that is not for loopback fails without leaving the machine.
NO_NETWORK = "http://127.0.0.1:9"


@dataclass
class Result:
    status: int
    output: str

    @property
    def text(self):
        """The output with its line wrapping undone."""
        return " ".join(self.output.split())

    @property
    def outcomes(self):
        last = self.output.strip().splitlines()[-1]
        counts = {word.rstrip("s"): int(n) for n, word in re.findall(r"(\d+) ([a-z]+)", last)}
        return {word: n for word, n in counts.items() if word != "deselected"}

    @property
    def suggested_command(self):
        return shlex.split(re.findall(r"^  pytest (.+)$", self.output, re.MULTILINE)[-1])

    def __repr__(self):
        return f"exit {self.status}\n{self.output}"


class Project:
    def __init__(self, root):
        self.root = root
        self.env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "DECISIONGATE_CACHE": str(root.parent / "cache"),
            "HTTPS_PROXY": NO_NETWORK,
            "PYTEST_ADDOPTS": f"{QUIET_PLUGINS} -o decisiongate_verbose=true",
            "OMP_NUM_THREADS": "1",
            "COLUMNS": "80",
        }
        self.write("pyproject.toml", "")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def add_suite(self, size=40, options=4, name="demo", extra=""):
        """Item n has the state `state n`, and the gold option n modulo `options`."""
        rows = "".join(f"i{n:03d},state {n},label{n % options:02d}\n" for n in range(size))
        self.write(f"{name}.csv", f"id,text,team\n{rows}")
        definition = f'data = "../../{name}.csv"\nstate = "text"\nid = "id"\n{extra}\n'
        self.write(f"fixtures/{name}/suite.toml", f"{definition}[questions.team]\n")
        self.write(f"evals/test_{name}.py", EVAL.format(suite=name))
        assert self.decisiongate("freeze", name).status == 0
        return np.arange(size) % options

    def copy_shipped_evals(self):
        for folder in ("evals", "fixtures", "snapshots"):
            shutil.copytree(CHECKOUT / folder, self.root / folder, dirs_exist_ok=True)
        shutil.copy(CHECKOUT / "conftest.py", self.root)

    def use(self, server):
        self.env |= {"TYPESAFE_BASE_URL": server.url, "TYPESAFE_API_KEY": KEY}

    def start_pytest(self, *arguments, cwd=".", new_group=False, **env):
        # -P keeps the current folder off the path, as the `pytest` command does.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "pytest", *_in_order(arguments)],
            cwd=self.root / cwd,
            env=self.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=new_group,
        )

    def pytest(self, *arguments, cwd=".", cold=False, **env):
        """A run in a process of its own. Unless `cold`, that has the large libraries loaded."""
        if warm.AVAILABLE and not cold and "PYTHONPATH" not in env:
            return Result(*warm.run_pytest(_in_order(arguments), self.root / cwd, self.env | env))
        with self.start_pytest(*arguments, cwd=cwd, **env) as process:
            try:
                output = process.communicate(timeout=warm.TIMEOUT)[0]
            finally:
                process.kill()
        return Result(process.returncode, output)

    def decisiongate(self, *arguments):
        output = StringIO()
        with chdir(self.root), redirect_stdout(output), redirect_stderr(output):
            status = main(arguments)
        return Result(status, output.getvalue())

    def scorecards(self, folder="report"):
        return json.loads((self.root / folder / "scorecards.json").read_bytes())["scorecards"]

    def decisions(self, folder="report", *, timed=False):
        """Unless `timed`, without what differs from one run to the next."""
        lines = (self.root / folder / "decisions.jsonl").read_bytes().splitlines()
        return [json.loads(line) | ({} if timed else {"seconds": None}) for line in lines]

    def baselines(self):
        return {path.name: path.read_bytes() for path in self.root.glob("snapshots/*/*")}


def _in_order(arguments):
    return [*([] if "randomly" in arguments else ["-p", "no:randomly"]), *arguments]


def replying(probabilities, version="simulated-1"):
    """Answers `state n` with row n, and refuses a row of NaN."""

    def respond(request):
        row = probabilities[int(request["state"].split()[-1])]
        if np.isnan(row[0]):
            return Response(400, {"detail": {"error_type": "max_tokens_exceeded"}})
        keys = request["questions"]["team"]["criteria"]
        return answered({"team": dict(zip(keys, row.tolist(), strict=True))}, version)

    return respond
