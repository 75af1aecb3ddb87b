"""The speed and memory of `score`, as ratios in one run: python benchmarks/library.py

Each figure is from a fresh process with one thread, and is the least CPU time of three. Imports and
making the data are not timed. The peak is that of the whole process, its data included.
"""

import os
import resource
import subprocess
import sys
import time

import numpy as np

from pytest_decisiongate import score

ROUNDS = 3


def simulated(rows, labels):
    """Made in place, so that the peak is the library's. The model is calibrated."""
    generator = np.random.default_rng(0)
    values = generator.standard_exponential((rows, labels))
    values[np.arange(rows), generator.integers(labels, size=rows)] *= 5 * labels
    values /= values.sum(axis=1, keepdims=True)
    gold = (values.cumsum(axis=1) > generator.random((rows, 1))).argmax(axis=1)
    return gold, values


def ours(gold, values):
    card = score(gold, values)
    return card.accuracy, card.ece, card.brier, card.log_loss


def with_scipy(gold, values):
    """The same four figures, from a few numbers a row. ECE's ten bins are fixed beforehand."""
    from scipy.stats import bootstrap

    chance, confidence = values[np.arange(len(gold)), gold], values.max(axis=1)
    correct = values.argmax(axis=1) == gold
    losses = 1.0 * correct, np.vecdot(values, values) - 2 * chance + 1, -np.log(chance)
    bins, gaps = confidence.argsort().argsort() * 10 // len(gold), confidence - correct

    def figures(rows):
        ece = np.abs(np.bincount(bins[rows], gaps[rows])).sum() / len(rows)
        return np.array([ece, *(each[rows].mean() for each in losses)])

    options = {"n_resamples": 1000, "method": "percentile", "vectorized": False, "batch": 20}
    return bootstrap((np.arange(len(gold)),), figures, **options)


def measure(who, rows, labels):
    if who == "scipy":
        import scipy.stats  # noqa: F401
    data, start = simulated(int(rows), int(labels)), time.process_time()
    (with_scipy if who == "scipy" else ours)(*data)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024))


def least(*work):
    """Seconds, and gigabytes."""
    command = [sys.executable, __file__, *map(str, work)]
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    runs = [subprocess.check_output(command, env=env).split() for _ in range(ROUNDS)]
    return min(float(each[0]) for each in runs), max(float(each[1]) for each in runs)


def main():
    (wide, _), (theirs, _) = (least(who, 100_000, 150) for who in ("score", "scipy"))
    print(
        f"100,000 by 150: {wide:.2f} s, {wide / theirs:.2f} of scipy.stats.bootstrap's "
        f"{theirs:.2f} s (target: 0.33)"
    )
    (small, _), (large, peak) = (least("score", rows, 10) for rows in (100_000, 1_000_000))
    print(
        f"1,000,000 by 10: {large:.2f} s, {large / small:.1f} times the {small:.2f} s of 100,000 "
        f"(target: 12), and {peak:.2f} GB (target: 1)"
    )


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
