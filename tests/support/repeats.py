"""A suite that is drawn from traffic in which a few texts come in again and again."""

import numpy as np

from pytest_decisiongate.run.suite import Suite

from support.simulated import answered, calibrated, scorecard_from

GOLD = np.random.default_rng(0).integers(4, size=50_000)
PROBABILITIES = calibrated(GOLD, 4, np.random.default_rng(1))
COMMON = 5


def chances(repeats):
    """Of each text. The first few make up that share of the traffic."""
    rare = np.full(len(GOLD) - COMMON, (1 - repeats) / (len(GOLD) - COMMON))
    return np.append(np.full(COMMON, repeats / COMMON), rare)


def scorecard_with_repeats(folder, rng, repeats, keys=""):
    drawn = rng.choice(len(GOLD), 600, p=chances(repeats))
    lines = [f"text {n},label{GOLD[n]}" for n in drawn]
    (folder / "rows.csv").write_text("\n".join(["text,q", *lines]))
    (folder / "suite.toml").write_text(f'data = "rows.csv"\nstate = "text"\n{keys}\n[questions.q]')
    items = Suite(folder).build()[0].base
    texts = [int(item.state.split()[1]) for item in items]
    return scorecard_from(items, answered(PROBABILITIES[texts], GOLD[texts])[1])
