"""The time and memory of `decisiongate score` on large files: python benchmarks/score_file.py

Each figure is the CPU time and the peak of one whole command, with one thread.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from library import simulated

LABELS = 10


def write(path, rows):
    gold, values = simulated(rows, LABELS)
    header = ",".join(["label", *(f"p_{n}" for n in range(LABELS))])
    formats = ["%d", *["%.8f"] * LABELS]
    np.savetxt(path, np.column_stack([gold, values]), formats, ",", header=header, comments="")


def measure(path):
    """Seconds, and gigabytes."""
    command = [sys.executable, "-m", "pytest_decisiongate", "score", str(path)]
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return usage.ru_utime + usage.ru_stime, peak


def main():
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100_000, 1_000_000):
            write(path := Path(folder, "predictions.csv"), rows)
            found.append(measure(path))
            print(f"{rows:,} rows: {found[-1][0]:.1f} s, {found[-1][1]:.2f} GB")
    print(f"ratio {found[1][0] / found[0][0]:.1f}; the targets are 12, and 1.5 GB")


if __name__ == "__main__":
    main()
