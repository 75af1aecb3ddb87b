"""The processor time and peak memory of a whole `tfidf` run on suites with many options."""

import argparse
import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

SHAPES = {  # Rows, options and words in a row.
    "short": (2000, 847, 12),
    "paragraphs": (2000, 500, 150),
    "tall": (10000, 1000, 12),
}
SYLLABLES = [a + b + c for a in "bdfghklmnprstvw" for b in "aeiou" for c in ("", "n", "r", "s")]


def made_up_rows(rows, options, words):
    """Words as unevenly common as in English. A fifth come from six that go with the label."""
    random = np.random.default_rng(0)
    vocabulary = ["".join(random.choice(SYLLABLES, random.integers(1, 4))) for _ in range(30000)]
    own = random.integers(200, 6000, (options, 6))
    for row in range(rows):
        label = row % options
        common = (len(vocabulary) ** random.random(words)).astype(int)
        chosen = np.where(random.random(words) < 0.2, random.choice(own[label], words), common)
        yield " ".join(vocabulary[n] for n in chosen), f"label{label}"


def measure(shape, folder):
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *made_up_rows(*SHAPES[shape])])
    init = ["-m", "pytest_decisiongate", "init", "rows.csv", "--state=text", "--label=label"]
    subprocess.run([sys.executable, *init], cwd=folder, check=True, capture_output=True)
    gate = ["-m", "pytest", "evals", "-m", "gate", "--snapshot-update"]
    process = subprocess.Popen([sys.executable, *gate], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, gigabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
    print(f"{shape} {SHAPES[shape]}: {seconds:.0f} CPU seconds, {gigabytes:.2f} GB, exit {status}")
    for baseline in folder.glob("snapshots/*/*.json"):
        print(" ", json.loads(baseline.read_bytes())["measures"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="+", choices=SHAPES)
    for shape in parser.parse_args().shapes:
        with TemporaryDirectory() as folder:
            measure(shape, Path(folder))
