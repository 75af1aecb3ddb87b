"""Models of known quality. Nothing here resembles or measures any real model."""

from dataclasses import replace

import numpy as np

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants


def softmax(logits):
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def calibrated(gold, options, rng, lead=7.5):
    """Probabilities that are calibrated by construction. The default lead is about 90% right."""
    logits = rng.normal(size=(len(gold), options))
    logits[:, 0] += rng.normal(lead + np.log(options / 20), 2, len(gold))
    probabilities = softmax(logits)
    # The truth is drawn from the probabilities, and then the options are renamed to fit gold.
    truth = (probabilities.cumsum(axis=1) < rng.random((len(gold), 1))).sum(axis=1)
    shift = np.minimum(truth, options - 1) - gold
    return np.take_along_axis(probabilities, (np.arange(options) + shift[:, None]) % options, 1)


def tempered(probabilities, temperature):
    return softmax(np.log(probabilities) / temperature)


def jittered(probabilities, rng):
    return softmax(np.log(probabilities) + rng.normal(0, 0.1, probabilities.shape))


def turned_wrong(probabilities, gold, count, rng):
    """Swap the top two options of `count` right answers."""
    changed = probabilities.copy()
    for row in rng.choice(np.flatnonzero(changed.argmax(axis=1) == gold), count, replace=False):
        second, first = np.argsort(changed[row])[-2:]
        changed[row, [first, second]] = changed[row, [second, first]]
    return changed


def hardest_refused(probabilities, share):
    """A row of NaN stands for a refusal."""
    confidence = probabilities.max(axis=1, keepdims=True)
    return np.where(confidence <= np.quantile(confidence, share), np.nan, probabilities)


# Each takes the baseline's probabilities, the gold options and a generator.
HARMLESS = {
    "jitter": lambda p, gold, rng: jittered(p, rng),
    "equally good": lambda p, gold, rng: calibrated(gold, p.shape[1], rng),
    "rounded": lambda p, gold, rng: p.round(2),
}
HARMFUL = {
    "temperature 1/3": lambda p, gold, rng: tempered(p, 1 / 3),
    "temperature 1.8": lambda p, gold, rng: tempered(p, 1.8),
    "24 turned wrong": lambda p, gold, rng: turned_wrong(p, gold, 24, rng),
    "hardest 30% refused": lambda p, gold, rng: hardest_refused(p, 0.3),
}


def scorecard_of(
    probabilities, gold, *, clusters=None, ids=None, version=None, sampled_from=None, **variants
):
    table = Decisions.of(*answered(probabilities, gold, clusters, ids, version))
    return Scorecard(Subject("suite", "base", "model", sampled_from), Variants(table, **variants))


def scorecard_from(items, answers):
    return Scorecard(Subject("suite", "base", "model"), Variants(Decisions.of(items, answers)))


def answered(probabilities, gold, clusters=None, ids=None, version=None, reject=None):
    """Items with one choice question, and their answers. A gold of -1 is out of scope."""
    probabilities = np.asarray(probabilities, dtype=float)
    labels = [f"label{n}" for n in range(probabilities.shape[1])]
    questions = {"q": replace(Question.choice(None, dict.fromkeys(labels)), reject=reject)}
    items, answers = [], []
    for n, (row, right) in enumerate(zip(probabilities.tolist(), gold, strict=True)):
        id_ = ids[n] if ids is not None else f"i{n:05d}"
        cluster = id_ if clusters is None else str(clusters[n])
        label = labels[int(right)] if right >= 0 else None
        items.append(Item(id_, f"state {id_}", questions, {"q": label}, cluster))
        returned = {"q": dict(zip(labels, row, strict=True))}
        answers.append(Answer.read(Reply(returned, version=version), questions))
    return items, answers


def mentions(gold, predicted):
    """The first three arguments of `macro_f1`, for one label a row."""
    return (
        np.tile(np.arange(len(gold)), 2),
        np.append(gold, predicted),
        np.tile(gold == predicted, 2),
    )
