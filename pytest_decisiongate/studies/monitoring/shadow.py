"""Is a new model worse than the old one on live traffic? Only their disagreements need labels."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import bdtrc

from pytest_decisiongate.core.acting import OUT_OF_SCOPE
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import Label
from pytest_decisiongate.data.labels import folded
from pytest_decisiongate.data.sheets.drawn import FilledRow, FilledSheet
from pytest_decisiongate.data.sheets.reading import read_sheets
from pytest_decisiongate.scoring.figures import Measure
from pytest_decisiongate.scoring.gate import Status
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats import paired
from pytest_decisiongate.studies.monitoring.disagreements import Disagreement, LogPair
from pytest_decisiongate.studies.monitoring.labels import check_alignment

Doubt = Literal["too_little_shared", "too_many_unanswered", "too_few_labels", "blank_rows"]


class Judged(NamedTuple):
    """The sampled decisions on which the two models disagree, by which of them is right."""

    old: int
    new: int
    neither: int
    blank: int

    @property
    def labelled(self) -> int:
        return self.old + self.new + self.neither


@dataclass(frozen=True)
class ShadowVerdict:
    question: str
    judged: Judged
    status: Status
    doubt: Doubt | None
    change: Measure
    """Of accuracy on all the traffic that both logs have, from the old model to the new."""
    undetected: float
    p_value: float


def shadow_verdicts(
    pair: LogPair, labels: Sequence[Path], random_labels: Sequence[Path], settings: Settings
) -> tuple[list[ShadowVerdict], list[str]]:
    """With notes on the sheets."""
    returned = read_sheets(labels, pair.questions, random_labels, is_open=True)
    found, lost = _found(pair, returned.sheets, returned.notes)
    verdicts = []
    for name in pair.questions:
        rows = [(row, line.picks[name]) for row, line in found if name in line.picks]
        said = [[_is_right(n, row.gold[name]) for n in of] for row, of in rows if name in row.gold]
        old, new = (sum(each[side] for each in said) for side in (0, 1))
        blank = len(rows) - len(said) + lost * bool(pair.differing[name])
        verdicts.append(
            verdict_on(pair, name, Judged(old, new, len(said) - old - new, blank), settings)
        )
    return verdicts, returned.notes


def _found(
    pair: LogPair, sheets: Sequence[FilledSheet], notes: list[str]
) -> tuple[list[tuple[FilledRow, Disagreement]], int]:
    """Each sampled disagreement once, and how many drawn rows are gone."""
    wanted: dict[str, list[tuple[int, FilledRow]]] = defaultdict(list)
    for number, sheet in enumerate(sheets):
        for row in sheet.rows:
            wanted[row.draw.mark if row.draw else f"id {row.id}"].append((number, row))
    by_sheet: list[list[tuple[FilledRow, Disagreement]]] = [[] for _ in sheets]
    for line in (line for batch in pair for line in batch):
        for number, row in (*wanted.get(line.mark, ()), *wanted.get(f"id {line.id}", ())):
            if row.id == line.id or (row.draw and row.draw.row == line.row):
                by_sheet[number].append((row, line))
    found: dict[int, tuple[FilledRow, Disagreement]] = {}
    lost = 0
    for sheet, own in zip(sheets, by_sheet, strict=True):
        name = shown(sheet.paths[0])
        if (draw := sheet.rows[0].draw) and 2 * len(own) <= len(sheet.rows):
            notes.append(f"{name} was left out, as it was not drawn from these two logs")
            continue
        if draw and not math.isclose(draw.size / draw.chance, pair.lines_differing, rel_tol=0.01):
            raise DecisionGateError(
                f"{name} was drawn from {round(draw.size / draw.chance):,} disagreements, and the "
                f"logs now have {pair.lines_differing:,}. Name the logs as they were then."
            )
        check_alignment(sheet, [(row.id, line.id) for row, line in own])
        lost += sheet.deleted + len(sheet.rows) - len(own) if draw else 0
        for row, line in own:
            earlier = found[line.row][0].gold if line.row in found else {}
            found[line.row] = row._replace(gold={**earlier, **row.gold}), line
    return list(found.values()), lost


def _is_right(pick: Label | None, gold: Label | None) -> bool:
    if gold is None:
        return isinstance(pick, str) and folded(pick).replace("_", " ") in (OUT_OF_SCOPE, "oos")
    return pick == gold


def verdict_on(pair: LogPair, name: str, judged: Judged, settings: Settings) -> ShadowVerdict:
    shared, level = pair.shared[name], settings.false_alarm_rate / len(pair.questions)
    share = pair.differing[name] / (shared or 1)

    def regressed(counts: Judged) -> bool:
        matters = -_change(counts, share) > settings.margin("accuracy")
        return matters and _chance_of_the_loss(counts) <= level

    def doubts() -> Iterator[Doubt]:
        if not shared or shared < settings.min_shared * pair.decisions[0][name]:
            yield "too_little_shared"
        if max(each[name] for each in pair.unanswered) > settings.max_unanswered * shared:
            yield "too_many_unanswered"
        if regressed(judged._replace(old=judged.old + judged.blank)):
            yield "blank_rows"
        if undetected > settings.max_undetected or (share and not judged.labelled):
            yield "too_few_labels"

    turned = judged._replace(old=judged.new, new=judged.old)
    low, high = (
        -_loss_bound(judged, share, shared, 0.025),
        _loss_bound(turned, share, shared, 0.025),
    )
    undetected = max(_loss_bound(judged, share, shared, 0.05), 0)
    doubt = None if regressed(judged) else next(doubts(), None)
    status: Status = "regressed" if regressed(judged) else "inconclusive" if doubt else "passed"
    change = Measure(_change(judged, share), low, high)
    return ShadowVerdict(
        name, judged, status, doubt, change, undetected, _chance_of_the_loss(judged)
    )


def _change(judged: Judged, share: float) -> float:
    return share * (judged.new - judged.old) / (judged.labelled or 1)


def _chance_of_the_loss(judged: Judged) -> float:
    """The sign test, which is what the gate's swaps come to for accuracy alone."""
    return float(bdtrc(judged.old - 1, judged.old + judged.new, 0.5)) if judged.old else 1.0


def _loss_bound(judged: Judged, share: float, decisions: int, level: float) -> float:
    """The gate's bound on the disagreements, at their `share`, which is itself from a sample."""
    if not judged.labelled:
        return share
    kinds = np.repeat([0, 1, 2], judged[:3])
    bound = paired.accuracy_loss_bound(kinds == 0, kinds == 1, np.arange(len(kinds)), level=level)
    loss = -_change(judged, share)
    of_share = NormalDist().inv_cdf(level) * loss * math.sqrt((1 - share) / (share * decisions))
    return loss + math.hypot(share * bound - loss, of_share)
