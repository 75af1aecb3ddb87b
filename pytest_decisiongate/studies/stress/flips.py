"""How often the answer changes when only the names or the order do, or nothing at all."""

from collections.abc import Iterator, Mapping

import numpy as np

from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding, Measure, share
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.stats import ranking
from pytest_decisiongate.stats.resampling import Floats
from pytest_decisiongate.studies.summary import (
    FINDING_LEVEL,
    Cell,
    Summary,
    Table,
    commonest,
    difference,
)

_WORTH_TELLING = 0.01
_NEARLY_CONSTANT = 0.9
_COLUMNS = ("condition", "flips/100", "floor", "accuracy", "AUROC", "one class")


def summary(kind: str, cards: Mapping[str, Scorecard]) -> Summary:
    own = [card for card in cards.values() if card.subject.kind == kind]
    level = FINDING_LEVEL / len(own)
    found = [each for of in (_flips, _constant) for card in own for each in of(card, level)]
    notes = [Finding.of("flips_legend")]
    if any(len(card.subject.references) == 1 and not card.subject.repeat for card in own):
        notes.append(Finding.of("add_retest"))
    if any(card.subject.repeat and not card.subject.references for card in cards.values()):
        notes.append(Finding.of("noise_not_measured"))
    table = Table("answers that change", _COLUMNS, [list(_cells(card)) for card in own])
    return Summary(kind, [table], list({each.name: each for each in found}.values()), notes)


def _compared(card: Scorecard) -> tuple[Decisions, Floats | None]:
    """The decisions whose flips count, and whether each flips when nothing changes, if known."""
    rows = card.table[~np.isnan(card.table.flipped)]
    repeats = [each.table for each in card.subject.references.values() if each.subject.repeat]
    if not repeats or np.isnan(repeats[0].flipped).all():
        return rows, None
    return rows, np.append(repeats[0].flipped, np.nan)[rows.places_in(repeats[0].keys)]


def _cells(card: Scorecard) -> Iterator[Cell]:
    (rows, noise), scored, rate = _compared(card), card.table.labelled, card.flips
    floor = (
        None if noise is None else share(noise > 0, rows.clusters, ~np.isnan(noise), rows.weight)
    )
    yield card.condition
    yield (
        Measure(100 * rate, 100 * rate.low, 100 * rate.high) if isinstance(rate, Measure) else None
    )
    yield None if floor is None else 100 * floor
    yield share(scored.correct, scored.clusters, weights=scored.weight)
    yield _auroc(scored) if card.subject.kind == "naming" else None
    answered = scored.answered
    is_commonest = np.zeros(len(answered), dtype=bool)
    for _, of in answered.question.groups():
        is_commonest[of] = answered.pick[of].equals(commonest(answered.pick[of], answered[of]))
    yield answered.mean(is_commonest) if answered else None


def _flips(card: Scorecard, level: float) -> Iterator[Finding]:
    rows, noise = _compared(card)
    if not rows.flipped.any():
        return
    rate = 100 * rows.mean(rows.flipped)
    if card.subject.repeat:
        yield Finding.of("noise", rate=rate)
        return
    by_noise = np.zeros(len(rows)) if noise is None else np.nan_to_num(noise)
    excess, p_value = difference(rows.flipped, by_noise, rows.clusters, rows.weight)
    if excess > _WORTH_TELLING and p_value <= level:
        kind, name = "flips" if noise is None else "flips_beyond_noise", card.condition
        yield Finding.of(kind, name, condition=name, rate=rate, noise=rate - 100 * excess)


def _auroc(scored: Decisions) -> Measure | None:
    """Of the probability of the last option, which in a binary condition is the positive one."""
    rows = scored[scored.probabilities.present]
    positive = rows.places(rows.gold) == 1
    if (scored.sizes != 2).any() or positive.all() or not positive.any():
        return None
    return Measure(
        *ranking.auroc(rows.matrix()[:, 1], positive, rows.clusters, weights=rows.weight)
    )


def _constant(card: Scorecard, level: float) -> Iterator[Finding]:
    answered = card.table.labelled.answered
    for question, places in answered.question.groups():
        rows = answered[places]
        label = commonest(rows.pick, rows)
        picked, gold = rows.pick.equals(label), rows.gold.equals(label)
        if (said := rows.mean(picked)) >= _NEARLY_CONSTANT:
            excess, p_value = difference(picked, gold, rows.clusters, rows.weight)
            if excess > _WORTH_TELLING and p_value <= level / len(answered.questions):
                where = {"condition": card.condition, "question": question}
                yield Finding.of("constant", said=said, gold=said - excess, **where)
