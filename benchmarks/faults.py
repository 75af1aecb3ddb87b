"""Measures how much of a rate limit a run uses, and how soon Ctrl-C returns."""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.limits import RATE, FixedWindow, Limited, TokenBucket
from support.project import Project
from support.server import Response, Server, first_option

SERVER_SECONDS = 0.1
ANSWERED_FIRST = 10
SLOW_FUNCTION = f"""
import time
from pathlib import Path

def decide(state, questions):
    if int(state.split()[-1]) >= {ANSWERED_FIRST}:
        Path("stuck").touch()
        time.sleep(600)
    return {{"team": dict.fromkeys(questions["team"]["criteria"], 0.25)}}
"""


@contextmanager
def served_project(size):
    with tempfile.TemporaryDirectory() as folder, closing(Server()) as server:
        project = Project(Path(folder, "project"))
        project.add_suite(size)
        project.use(server)
        yield project, server


def rate_limits(requests):
    print(f"{requests} requests to a server that allows {RATE} a second")
    print(f"{'limit':14}{'Retry-After':13}{'used':>5}{'429s':>6}")
    for hints in (False, True):
        for limit in (TokenBucket(RATE), TokenBucket(5), TokenBucket(1), FixedWindow()):
            with served_project(requests) as (project, server):
                server.respond = limited = Limited(limit, hints, SERVER_SECONDS)
                result = project.pytest("evals", "--model=jev", "--dg-report=report", cold=True)
                if result.status or project.scorecards()[0]["unanswered"]:
                    sys.exit(f"An item was lost:\n{result.output}")
                if len(limited.answered) != requests:
                    sys.exit(f"{len(limited.answered)} answers were bought.")
            hint = "yes" if hints else "no"
            print(f"{limit!r:14}{hint:13}{limited.share_used:5.0%}{limited.turned_away:6}")


def seconds_to_stop(model, reply, workers):
    """`reply` is the server's after the first few, and None never comes."""
    released = threading.Event()
    with served_project(200) as (project, server):
        project.write("own.py", SLOW_FUNCTION)
        stuck = project.root / "stuck"

        def respond(request):
            if int(request["state"].split()[-1]) < ANSWERED_FIRST:
                return first_option(request)
            stuck.touch()
            if reply is None:
                released.wait()
            return reply or first_option(request)

        server.respond = respond
        with subprocess.Popen(
            [
                sys.executable,
                "-m",
                "pytest",
                "-p",
                "no:randomly",
                "evals",
                f"--model={model}",
                *workers,
            ],
            cwd=project.root,
            env=project.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            while not stuck.exists():
                if process.poll() is not None:
                    sys.exit(process.stdout.read())
                time.sleep(0.05)
            time.sleep(1)
            # A terminal signals the whole process group.
            os.killpg(process.pid, signal.SIGINT)
            started = time.monotonic()
            output = process.communicate()[0]
            seconds = time.monotonic() - started
        released.set()
    return seconds, "--dg-answers=reuse" in output


def interrupts(rounds):
    cases = {
        "requests that hang": ("jev", None),
        "a rate-limit pause": ("jev", Response(429, "", {"retry-after": "60"})),
        "a slow function": ("python:own:decide", None),
        "the same, in threads": ("python:own:decide,concurrency=4", None),
    }
    print(f"Seconds from Ctrl-C to the prompt, of {rounds} rounds")
    print(f"{'during':22}{'workers':>7}{'median':>8}{'most':>6}  says how to continue")
    for name, (model, reply) in cases.items():
        for workers in ("0", "2"):
            runs = [seconds_to_stop(model, reply, ["-n", workers]) for _ in range(rounds)]
            seconds, told = zip(*runs, strict=True)
            median = statistics.median(seconds)
            print(f"{name:22}{workers:>7}{median:8.1f}{max(seconds):6.1f}  {sum(told)} of {rounds}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("rate", "interrupt"))
    parser.add_argument("--requests", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    # A background job ignores Ctrl-C, and the runs that we interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if arguments.only != "interrupt":
        rate_limits(arguments.requests)
    if arguments.only != "rate":
        interrupts(arguments.rounds)
