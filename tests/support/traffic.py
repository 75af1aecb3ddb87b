"""Simulated production traffic for a three-team router, and people who label samples of it."""

import csv
import json
from functools import cache

import numpy as np

import pytest_decisiongate as dg

from support.simulated import calibrated

TEAMS = ["access", "billing", "fraud"]


def requests(seed, size, wrong=0.0, unknown=0.0):
    """Gold labels and probabilities. `wrong` and `unknown` are shares of the traffic that moved.

    Of the first the model is as sure as ever, and of the second, which are out of scope, it is not.
    """
    rng = np.random.default_rng(seed)
    gold = rng.choice(3, size, p=[0.5, 0.35, 0.15])
    rows = calibrated(gold, 3, rng, lead=5.5)
    labels = np.array(TEAMS, dtype=object)[(gold + (rng.random(size) < wrong)) % 3]
    is_unknown = rng.random(size) < unknown
    labels[is_unknown], rows[is_unknown] = (
        "out of scope",
        rng.dirichlet([1] * 3, is_unknown.sum()),
    )
    return labels, rows


@cache
def router_policy(**terms):
    gold, rows = requests(0, 3000)
    terms = {n: dict(each) if isinstance(each, tuple) else each for n, each in terms.items()}
    return dg.score(gold, rows, labels=TEAMS, question="team").policy(risk=0.05, **terms)


class Service:
    """It logs as the guide says to, and remembers what was right."""

    def __init__(self, folder, policy=None):
        self.folder, self.policy, self.gold = folder, policy or router_policy(), {}
        self.policy.save(folder / "policy.json")
        (folder / "logs").mkdir(exist_ok=True)

    def week(self, number, size=1500, **moved):
        path = self.folder / f"logs/week-{number:02d}.jsonl"
        with path.open("w", encoding="utf-8") as log:
            for n, (gold, row) in enumerate(zip(*requests(number, size, **moved), strict=True)):
                self.gold[id_ := f"w{number}-{n}"] = gold
                ruling = self.policy.decide("team", row, labels=TEAMS)
                print(ruling.log_line(id_, f"request {n}"), file=log)
        return path

    def label(self, sheet, column="team", keep=lambda place: True):
        rows = read_sheet(self.folder / sheet)
        for place, row in enumerate(rows):
            row[column] = self.gold[row["id"]] if keep(place) else ""
        write_sheet(self.folder / sheet, rows)
        return rows


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_sheet(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def write_log(path, lines):
    path.write_text("".join(json.dumps(each) + "\n" for each in lines), encoding="utf-8")
    return path
