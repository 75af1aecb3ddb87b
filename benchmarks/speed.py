"""Times the plugin from data to verdict: against its rivals, against bare pytest, and at scale."""

import argparse
import csv
import json
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from pytest_decisiongate.benchmarks import clinc

RIVALS = {"decguard": "0.1.1", "jevassert": "0.2.1"}
RIVAL_RETRIES = 2  # With 64 in flight, decguard now and then loses a request to a timeout.
INSTRUCTIONS = "Which of these does the user want?"
CHECKOUT = Path(__file__).resolve().parents[1]
MODELS = """
def _answer(state, questions, shift):
    keys = list(questions["intent"]["criteria"])
    number = int(state.split()[-1])
    top = 0.5 + number % 997 / 2000
    rest = dict.fromkeys(keys, (1 - top) / (len(keys) - 1))
    return {"intent": rest | {keys[(number + shift) % len(keys)]: top}}

def right(state, questions):
    return _answer(state, questions, 0)

def wrong(state, questions):
    return _answer(state, questions, 1)

def usual(state, questions):
    return _answer(state, questions, state.endswith("7"))
"""
PARSE_LOG = """
import json

with open("log.jsonl", encoding="utf-8") as log:
    for line in log:
        json.loads(line)
"""


class Bench:
    def __init__(self, folder, rounds, *, here):
        self.folder, self.rounds, self.here = folder, rounds, here
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TYPESAFE_API_KEY": "none"}
        if here:  # Of the plugins that a developer has, only those that come with ours are loaded.
            passed_on = ("PYTHONPATH", "OMP_NUM_THREADS")
            self.env |= {name: os.environ[name] for name in passed_on if name in os.environ}
            self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        # Otherwise each tool has an environment of its own, as a user would install it.
        self.ours = Path(sys.executable).parent if here else self.installed("ours", CHECKOUT)
        self.pytest = f"{self.ours}/pytest -q {'-p decisiongate -p syrupy' if here else ''}"

    @cached_property
    def bare_pytest(self):
        return f"{self.ours if self.here else self.installed('bare', 'pytest')}/pytest -q"

    def run(self, where, command, retries=0):
        """The seconds that it took, its peak megabytes, and its seconds of processor time."""
        started = time.perf_counter()
        with (self.folder / "last.log").open("w") as log:
            streams = {"stdout": log, "stderr": log}
            process = subprocess.Popen(command, shell=True, cwd=where, env=self.env, **streams)
            _, status, usage = os.wait4(process.pid, 0)
        if status and retries:
            print(f"Failed, not counted, and run again: {command}", flush=True)
            return self.run(where, command, retries - 1)
        if status:
            sys.exit(f"{command}\n{(self.folder / 'last.log').read_text()[-3000:]}")
        return (
            time.perf_counter() - started,
            usage.ru_maxrss / 1024,
            usage.ru_utime + usage.ru_stime,
        )

    def compare(self, title, target, ours, others, rounds=None):
        """In turns, so that a change in the machine's load hits all. Against the fastest other."""
        runs = [
            {name: self.run(*job) for name, job in {"ours": ours, **others}.items()}
            for _ in range(rounds or self.rounds)
        ]
        seconds = {name: statistics.median(each[name][0] for each in runs) for name in runs[0]}
        fastest = min(others, key=seconds.get)
        ratio = statistics.median(each["ours"][0] / each[fastest][0] for each in runs)
        busy = {name: statistics.median(each[name][2] for each in runs) for name in runs[0]}
        times = ", ".join(f"{n} {seconds[n]:.2f} s ({busy[n]:.2f} s busy)" for n in seconds)
        peak = max(each["ours"][1] for each in runs)
        print(f"{title}: {ratio:.2f} (target {target}); {times}; {peak:.0f} MB", flush=True)

    def project(self, name, rows, ids=False):
        where = self.folder / name
        shutil.rmtree(where, ignore_errors=True)
        where.mkdir(parents=True)
        with (where / "rows.csv").open("w", newline="", encoding="utf-8") as file:
            header = ("id", "text", "intent") if ids else ("text", "intent")
            csv.writer(file).writerows([header, *rows])
        (where / "models.py").write_text(MODELS)
        (where / "pyproject.toml").touch()
        init = f"init rows.csv --state text --label intent --instructions '{INSTRUCTIONS}'"
        self.run(where, f"{self.ours}/decisiongate {init} {'--id id' if ids else ''}")
        return where

    def numbered(self, size):
        return self.project(f"n{size}", [(f"row {n}", f"i{n % 150:03d}") for n in range(size)])

    def empty_tests(self, size):
        where = self.folder / f"empty{size}"
        where.mkdir(exist_ok=True)
        test = f"@pytest.mark.parametrize('n', range({size}))\ndef test_empty(n): pass"
        (where / "test_empty.py").write_text(f"import pytest\n{test}\n")
        (where / "pyproject.toml").touch()
        return where

    @contextmanager
    def server(self, rows):
        (self.folder / "gold.json").write_text(json.dumps(dict(rows)))
        script = Path(__file__).with_name("server.py")
        command = [sys.executable, script, self.folder / "gold.json", "0.1"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            self.env["TYPESAFE_BASE_URL"] = f"http://127.0.0.1:{int(process.stdout.readline())}"
            try:
                yield self.env["TYPESAFE_BASE_URL"]
            finally:
                process.kill()

    def rival(self, name):
        return self.installed(name, f"{name}=={RIVALS[name]}") / name

    def installed(self, name, requirement):
        """The folder of programs of an environment that has it."""
        home = self.folder / "environments" / name
        if not home.exists():
            subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-qq", requirement], check=True)
        return home / "bin"


def write_rivals_files(where, rows, url):
    """JSON is YAML, and keeps the labels `yes` and `no` as text."""
    labels = sorted({label for _, label in rows})
    backend = {"provider": "systemone", "url": f"{url}/v1/systemone", "model": "jev-latest"}
    decision = {"name": "intent", "type": "choice", "description": INSTRUCTIONS, "options": labels}
    question = {"type": "choice", "instructions": INSTRUCTIONS}
    documents = {
        "decguard.yaml": [
            {"schema_version": "0.1", "decision": decision, "backend": backend}
            | {"dataset": "cases.jsonl", "requirements": {"min_accuracy": 0.8, "max_ece": 0.1}}
        ],
        "cases.jsonl": [{"input": text, "expected": label} for text, label in rows],
        "clinc/pack.yaml": [
            {"spec": 0, "id": "clinc", "version": "0.1.0", "license": "CC-BY-3.0", "tested": None}
            | {"description": "CLINC", "state": {"description": "A request", "fields": ["text"]}}
            | {
                "questions": {
                    "intent": question | {"options": {n: n for n in [*labels, "unknown"]}}
                }
            }
        ],
        "clinc/cases.jsonl": [
            {"id": f"c{n}", "state": {"text": text}, "expect": {"intent": label}}
            for n, (text, label) in enumerate(rows)
        ],
        "clinc/gates.yaml": [{"min_accuracy": 0.8, "max_ece": 0.2}],
    }
    (where / "clinc").mkdir()
    for name, lines in documents.items():
        (where / name).write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def rivals(bench):
    rows = random.Random(0).sample(json.loads(clinc.DATA.read())["test"], 800)
    where, decguard, jevassert = bench.project("clinc", rows), *map(bench.rival, RIVALS)
    ours = f"{bench.pytest} evals --model=jev"

    def theirs(in_flight=None):
        first, second = (f"--{n}concurrency {in_flight}" if in_flight else "" for n in ("max-", ""))
        record = f"{jevassert} record clinc -o run.jsonl {second}"
        check = f"{jevassert} check clinc -p run.jsonl --target-precision 0.95"
        return {
            "decguard": (
                where,
                f"{decguard} test decguard.yaml -o run.json {first}",
                RIVAL_RETRIES,
            ),
            "jevassert": (where, f"{record} && {check}", RIVAL_RETRIES),
        }

    with bench.server(rows) as url:
        write_rivals_files(where, rows, url)
        bench.run(where, f"{ours} --snapshot-update")
        bench.compare("100 ms server, defaults", 0.5, (where, ours), theirs())
        tuned = f"{ours} --dg-concurrency=64"
        bench.compare("64 in flight, gates only", 1.0, (where, f"{tuned} -m gate"), theirs(64))
        bench.compare("64 in flight, all tests", 1.25, (where, tuned), theirs(64))


def offline(bench):
    for size, target in ((800, 2), (20_000, 1.5)):
        where, ours = bench.numbered(size), f"{bench.pytest} evals --model=python:models:usual"
        bench.run(where, f"{ours} -m gate --snapshot-update")
        ours += " --dg-answers=offline"
        bare = {"bare pytest": (bench.empty_tests(size), bench.bare_pytest)}
        bench.compare(f"offline, {size:,} items", target, (where, ours), bare)


def recorded(bench, size=100_000):
    chance, labels = random.Random(0), [f"intent_{n}" for n in range(10)]
    rows = [(f"t{n}", f"The text of ticket {n}", chance.choice(labels)) for n in range(size)]
    where = bench.project("recorded", rows, ids=True)
    with (where / "log.jsonl").open("w", encoding="utf-8") as log:
        for id_, _, gold in rows:
            weights = [math.exp(chance.gauss(3 * (label == gold), 1)) for label in labels]
            total = sum(weights)
            said = {label: weight / total for label, weight in zip(labels, weights, strict=True)}
            print(json.dumps({"id": id_, "answers": {"intent": said}}), file=log)
    (where / "parse.py").write_text(PARSE_LOG)
    ours = f"{bench.pytest} evals -m gate --model=recorded:log.jsonl"
    bench.run(where, f"{ours} --snapshot-update")
    parse = {"json.loads": (where, f"{bench.ours}/python parse.py")}
    bench.compare(f"a log of {size:,} lines, gates only", 10, (where, ours), parse)


def monitor(bench, size=5_000_000):
    """A service's own lines, of which 50,000 differ but for their ids."""
    import numpy as np

    import pytest_decisiongate as dg

    rng, labels = np.random.default_rng(0), [f"intent_{n}" for n in range(10)]
    gold = rng.integers(10, size=50_000)
    rows = np.exp(rng.normal(3 * np.eye(10)[gold]))
    rows /= rows.sum(axis=1, keepdims=True)
    (where := bench.folder / "monitor").mkdir(exist_ok=True)
    policy = dg.score(np.array(labels)[gold], rows, labels=labels).policy(risk=0.02)
    policy.save(where / "policy.json")
    lines = [policy.decide("label", row).log_line("ID", "The text of a ticket") for row in rows]
    with (where / "log.jsonl").open("w", encoding="utf-8") as log:
        log.writelines(f"{lines[n % len(lines)].replace('ID', str(n))}\n" for n in range(size))
    (where / "parse.py").write_text(PARSE_LOG)
    ours = f"{bench.ours}/decisiongate monitor policy.json log.jsonl"
    parse = {"json.loads": (where, f"{bench.ours}/python parse.py")}
    bench.compare(f"monitoring {size:,} lines", "3, 1,000 MB", (where, ours), parse, rounds=1)


def misses(bench):
    where, ours = bench.numbered(800), f"{bench.pytest} evals -k test_item --model=python:models:"
    bench.compare(
        "every item missed", 1.2, (where, f"{ours}wrong"), {"none": (where, f"{ours}right")}
    )


def scale(bench):
    ours = f"{bench.pytest} evals -m gate --model=python:models:usual"
    small, large = bench.numbered(10_000), bench.numbered(100_000)
    for where in (small, large):
        bench.run(where, f"{ours} --snapshot-update")
    others = {"10,000": (small, ours)}
    bench.compare("100,000 items, gates only", "12, 1,500 MB", (large, ours), others, rounds=3)


def start_up(bench):
    where = bench.empty_tests(1)
    without = {"without": (where, f"{bench.pytest} -p no:decisiongate")}
    bench.compare("an unrelated project", 1.03, (where, bench.pytest), without, rounds=101)


def main():
    parts = {
        each.__name__: each
        for each in (rivals, offline, recorded, monitor, misses, scale, start_up)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="kept between runs. Default: a temporary one")
    parser.add_argument(
        "--here", action="store_true", help="run what this interpreter has installed"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(folder, options.rounds, here=options.here)
        for name in options.only or parts:
            parts[name](bench)


if __name__ == "__main__":
    main()
