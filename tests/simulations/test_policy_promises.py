"""All the promises of a policy, held against the population that its rows were drawn from."""

import csv
from functools import cache

import numpy as np
import pytest
from mapie.classification import SplitConformalClassifier
from mapie.risk_control import BinaryClassificationController
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import TunedThresholdClassifierCV

import pytest_decisiongate as dg
from pytest_decisiongate.scoring.applying import costs_of

from support.banking import banking_probabilities, team_probabilities
from support.policies import applied, fitted
from support.simulated import calibrated, tempered

SIZE = 60_000
PROMISES = {"risk": 0.05, "max_miss": {3: 0.1}, "max_risk": {0: 0.03, 1: 0.1}}
COSTS = {"review": 2, "mistake": 5, "missed": {3: 50}}


class Given(ClassifierMixin, BaseEstimator):
    """Lets other libraries work on the same probabilities, which stand in for its features."""

    def fit(self, features, gold):
        self.classes_ = np.unique(gold)
        return self

    def predict_proba(self, features):
        return np.asarray(features)

    def predict(self, features):
        return self.classes_[np.argmax(features, axis=1)]


@cache
def population(kind):
    """Gold, probabilities, each row's weight in the traffic, and the card of them all."""
    rng = np.random.default_rng(0)
    gold = rng.choice(4, SIZE, p=[0.45, 0.3, 0.2, 0.05])
    rows, weights = calibrated(gold, 4, rng, lead=6), np.ones(SIZE)
    if kind == "miscalibrated":  # Too sure, and biased against the rare class.
        rows = tempered(rows * [2, 1, 1, 0.3], 0.5)
    elif kind == "ties":
        rows = tempered(rows, 0.7).round(2)
    elif kind == "weights":  # The hard rows stand for more of the traffic.
        weights = np.where(rows.max(axis=1) < 0.9, 2.0, 1.0)
    elif kind == "at the limits":  # Confidence says nothing, and the risk is just over the promise.
        is_wrong = rng.random(SIZE) < np.array([0.09, 0.02, 0.015, 0.03])[gold]
        picks = np.where(is_wrong, np.array([2, 2, 1, 2])[gold], gold)
        rows = rng.dirichlet(np.ones(4), SIZE) * (rest := rng.uniform(0, 0.4, (SIZE, 1)))
        rows[np.arange(SIZE), picks] += 1 - rest[:, 0]
    return gold, rows, weights, dg.score(gold, rows)


def broken(policy, card, weights):
    table, accepted = applied(policy, card)
    weights, part = weights[table.id], policy.questions["label"]
    gold, picks = (np.array(each.tolist()) for each in (table.gold, table.pick))
    wrong = accepted & (gold != picks)
    among = [(accepted, policy.risk_of("label") or 1)]
    among += [(gold == label, most) for label, most in part.max_miss.items()]
    among += [(accepted & (picks == label), most) for label, most in part.max_risk.items()]
    is_broken = any(weights @ (wrong & rows) > most * (weights @ rows) for rows, most in among)
    return is_broken, np.average(accepted, weights=weights)


@pytest.mark.full
@pytest.mark.parametrize("costs", [None, COSTS], ids=["promises", "with costs"])
@pytest.mark.parametrize("kind", ["rare", "ties", "miscalibrated", "weights", "at the limits"])
def test_the_promises_hold_together(simulation, kind, costs):
    gold, rows, weights, whole = population(kind)

    def deployed(seed):
        drawn = np.random.default_rng(seed).integers(SIZE, size=2000)
        card = dg.score(gold[drawn], rows[drawn], weights=weights[drawn])
        policy = fitted(card, **PROMISES, costs=costs)
        return (True, *broken(policy, whole, weights)) if policy else (False, False, 0)

    made, failed, coverage = np.transpose([deployed(seed) for seed in simulation.draws(6)])
    told = f"a policy in {made.mean():.0%}, coverage {coverage.mean():.2f}, any promise broken"
    simulation.at_most(0.1, failed > 0, told)
    assert kind == "at the limits" or coverage.mean() > (0.1 if kind == "weights" else 0.5)


@pytest.mark.full
@pytest.mark.filterwarnings("ignore::UserWarning")  # MAPIE's, where it finds no threshold.
def test_max_risk_against_mapies_control_of_precision(simulation):
    rng = np.random.default_rng(0)
    chance = 1 / (1 + np.exp(-rng.normal(-1, 3, SIZE)))
    gold, rows = 1 * (rng.random(SIZE) < chance), np.column_stack([1 - chance, chance])

    def cuts(seed):
        drawn = np.random.default_rng(seed).integers(SIZE, size=1500)
        policy = fitted(dg.score(gold[drawn], rows[drawn]), risk=None, max_risk={1: 0.1})
        theirs = BinaryClassificationController(np.asarray, "precision", 0.9, confidence_level=0.9)
        theirs.calibrate(rows[drawn], gold[drawn])
        ours = policy and policy.questions["label"].label_thresholds["1"]
        return ours or 2, theirs.best_predict_param or 2

    acts = chance >= np.array([cuts(seed) for seed in simulation.draws(10)]).T[..., None]
    ours, theirs = acts.mean(axis=(1, 2))
    over = (acts & (gold == 0)).sum(axis=2) > 0.1 * acts.sum(axis=2)
    simulation.at_most(0.1, over[0], f"acts on {ours:.3f}, MAPIE {theirs:.3f} ({over[1].sum()})")
    assert ours > theirs


@pytest.mark.full
def test_the_banking_case(simulation, mirror):
    gold, rows, labels = team_probabilities(mirror)
    whole = dg.score(gold, rows, labels=labels)
    costs = {"review": 2, "mistake": 5, "missed": {"fraud": 200}}
    is_fraud = whole.table.gold.equals("fraud")

    def deployed(seed):
        drawn = np.random.default_rng(seed).integers(len(gold), size=1200)
        card = dg.score(gold[drawn], rows[drawn], labels=labels)
        cheapest = card.policy(costs=costs)
        policies = fitted(card), cheapest, fitted(card, max_miss={"fraud": 0.05})
        for policy in (*policies, fitted(card, risk=0.05, costs=costs)):
            if policy is None:  # Then a person reviews everything.
                yield 2, 0, 0, False, True
                continue
            table, accepted = applied(policy, whole)
            cost = costs_of(table, accepted, cheapest.questions["label"].costs).mean()
            _, low, high = policy.questions["label"].evidence.costs.get("policy", [0, 0, 0])
            missed = (accepted & ~table.correct)[is_fraud].mean()
            yield cost, accepted.mean(), missed, missed > 0.05, low <= cost <= high

    found = np.array([list(deployed(seed)) for seed in simulation.draws(8)])
    plain, cheapest, guarded, _ = means = found.mean(axis=0)
    print(f"\ncost, coverage, frauds missed, draws over 5%, interval covers:\n{means.round(3)}")
    assert cheapest[0] <= 0.65 * plain[0]
    assert guarded[1] >= 0.36
    simulation.at_most(0.1, found[:, 2, 3] > 0, "max_miss broken")
    simulation.at_most(0.05, found[:, 1, 4] == 0, "the interval misses the true cost")


@pytest.mark.full
@pytest.mark.parametrize("decimals", [15, 2])
def test_shortlists_on_banking77(simulation, mirror, decimals):
    gold, exact, labels = banking_probabilities(mirror)
    rows = exact.round(decimals)

    def listed(seed):
        fitting, rest = np.split(np.random.default_rng(seed).permutation(len(gold)), [1500])
        policy = dg.score(gold[fitting], rows[fitting], labels=labels).policy(risk=0.02)
        rulings = {n: ruling for n in rest if not (ruling := policy.decide("label", rows[n]))}
        ours = [(gold[n] in each.shortlist, len(each.shortlist)) for n, each in rulings.items()]
        places = np.searchsorted(labels, gold)
        sets = SplitConformalClassifier(Given().fit(rows, places), 0.95)
        sets = sets.conformalize(exact[fitting], places[fitting]).predict_set(exact[[*rulings]])[1]
        theirs = sets[np.arange(len(sets)), places[[*rulings]], 0].mean(), sets.sum(axis=1).mean()
        return *np.mean(ours, axis=0), *theirs

    found = np.mean([listed(seed) for seed in simulation.draws(6)], axis=0)
    print(f"\ncovered and size, then MAPIE's from all rows: {found.round(3)}")
    assert found[0] >= 0.94 > found[2]
    assert found[1] <= 8 or decimals == 2


@pytest.mark.full
def test_cuts_on_goemotions_against_scikit_learn(mirror):
    def read(name):
        with (mirror / f"goemotions/{name}.tsv").open(encoding="utf-8", newline="") as file:
            texts, labels, _ = zip(*csv.reader(file, delimiter="\t"), strict=True)
        return texts, np.array([[str(n) in each.split(",") for n in range(28)] for each in labels])

    (texts, gold), *others = map(read, ("train", "dev", "test"))
    words = TfidfVectorizer().fit(texts)
    features = words.transform(texts)
    models = [LogisticRegression(C=4, solver="liblinear").fit(features, n) for n in gold.T]
    (dev, dev_gold), (test, test_gold) = (
        (np.stack([each.predict_proba(x) for each in models], axis=1), y)
        for x, y in ((words.transform(texts), y) for texts, y in others)
    )
    theirs = [
        TunedThresholdClassifierCV(
            Given().fit(None, [0, 1]), scoring="f1", cv="prefit", refit=False
        )
        .fit(dev[:, n], 1 * dev_gold[:, n])
        .predict(test[:, n])
        for n in range(28)
    ]
    policy = dg.score(1 * dev_gold, dev[..., 1]).tuned.policy(risk=None)
    ours = [np.isin(range(28), policy.decide("label", row).label) for row in test[..., 1]]
    fixed, tuned, found = (
        f1_score(test_gold, np.array(each), average="macro")
        for each in (test[..., 1] >= 0.5, np.transpose(theirs), ours)
    )
    print(f"\nmacro-F1 at 0.5 {fixed:.4f}, scikit-learn {tuned:.4f}, ours {found:.4f}")
    assert found >= tuned > fixed
