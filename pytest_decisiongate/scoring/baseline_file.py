"""A baseline's file: JSON with one decision a line, so that a diff shows which ones changed.

Each line can be read without the header, since a merge may join the lines of two formats.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from pytest_decisiongate.core.files import damaged, document_in, read_bytes, sides_of_conflict
from pytest_decisiongate.scoring.baseline import Baseline, Header, Outcomes
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.stats.calibration import ece
from pytest_decisiongate.stats.resampling import Floats, relative

FORMAT = 2
_REMEDY = "Restore it from version control, or record it again with --snapshot-update."
_Flag = Annotated[int, Field(ge=0, le=1)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Brier = Annotated[float, Field(ge=0, le=2)]
_LogLoss = Annotated[float, Field(ge=0, le=14)]
_encode = json.JSONEncoder(ensure_ascii=False).encode


class _Details(TypedDict, total=False):
    pick: str | None
    """Left out where it is the gold label. None where format 1 did not store it."""
    rps: _Share
    flipped: _Flag | None
    rejected: _Flag


class _MoreDetails(_Details, total=False):
    state: str
    weight: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    never_empty: _Flag
    anchor: tuple[_Flag, _Share | None, _Brier | None, _LogLoss | None, _Details]


class _Line(NamedTuple):
    id: str
    question: str
    gold: str | None
    correct: _Flag
    confidence: _Share | None
    brier: _Brier | None
    log_loss: _LogLoss | None
    details: _MoreDetails


class Merged(NamedTuple):
    baseline: Baseline
    disputed: int
    """The decisions that both branches recorded with other answers. The current branch's stand."""


def read_baseline(path: Path) -> Baseline:
    return baseline_in(read_bytes(path), path)


def baseline_in(content: bytes, path: Path) -> Baseline:
    remedy = "Run: decisiongate freeze" if sides_of_conflict(content) else _REMEDY
    return _baseline(*_parsed(path, content, remedy))


def merged(path: Path, gold: Mapping[tuple[str, str], str | None]) -> Merged | None:
    """The decisions of both sides of a merge conflict, or None if the file has none.

    `gold` has the label digest of each decision that the merged suite has.
    """
    if not (sides := sides_of_conflict(read_bytes(path))):
        return None
    (header, first), (_, second) = (_parsed(path, side, _REMEDY) for side in sides)
    ours, theirs = ({line[:2]: line for line in lines} for lines in (first, second))
    lines, disputed = [], 0
    for key in sorted(ours.keys() | theirs.keys()):
        found = [side[key] for side in (ours, theirs) if key in side]
        # A line that only one side has was added by it, or removed by the other.
        if key in gold or len(found) == 2:
            found = [line for line in found if line.gold == gold.get(key)] or found
            disputed += found[0] != found[-1]
            lines.append(found[0])
    return Merged(_baseline(header, lines), disputed)


def baseline_text(baseline: Baseline) -> str:
    legend = {"measures": _measures(baseline), "columns": ", ".join(_Line._fields)}
    members = {"format": FORMAT} | baseline.header.model_dump() | legend
    header = json.dumps(members, indent=2, ensure_ascii=False)
    gold, anchored = baseline.gold.tolist(), baseline.is_anchored
    anchors = _cells(baseline.anchor.rows(anchored), baseline.gold[anchored].tolist())
    columns = gold, _of_rows(baseline), anchored.tolist(), _cells(baseline.outcomes, gold)
    lines = []
    for key, label, of_row, has_anchor, cells in zip(baseline.keys, *columns, strict=True):
        cells[-1] |= of_row
        cells[-1] |= {"anchor": next(anchors)} if has_anchor else {}
        lines.append(f"    {_encode([*key, label, *cells])}")
    decisions = ",\n".join(lines)
    return f'{header[:-2]},\n  "decisions": [\n{decisions}\n  ]\n}}\n'


def _of_rows(baseline: Baseline) -> Iterator[dict[str, Any]]:
    """The details that an outcome and its anchor share."""
    states = baseline.state.tolist()
    weights = [0] * len(states) if baseline.weight is None else baseline.weight.tolist()
    for state, weight, never_empty in zip(states, weights, baseline.never_empty, strict=True):
        found = {"state": state, "weight": float(f"{weight:.6g}"), "never_empty": int(never_empty)}
        yield {name: value for name, value in found.items() if value}


def _cells(outcomes: Outcomes, gold: Sequence[str | None]) -> Iterator[list[Any]]:
    figures = np.transpose(outcomes.figures).tolist()
    for row, pick, label in zip(figures, outcomes.pick.tolist(), gold, strict=True):
        correct, *losses, rps, flipped, answered, rejected = (
            None if math.isnan(cell) else cell for cell in row
        )
        details: dict[str, Any] = (
            {"pick": pick} if answered and not (pick and pick == label) else {}
        )
        details |= {} if rps is None else {"rps": rps}
        details |= {} if flipped is None else {"flipped": int(flipped)}
        details |= {"rejected": 1} if rejected else {}
        yield [int(bool(correct)), *losses, details]


def _measures(baseline: Baseline) -> dict[str, float | None]:
    """For the people who read a diff."""
    run = baseline.outcomes.rows(baseline.gold.present)
    weights = relative(baseline.weight, len(baseline.keys))[baseline.gold.present]
    rows = np.flatnonzero(~np.isnan(run.confidence))
    sure = run.confidence[rows], run.correct[rows] > 0, np.arange(len(rows))
    return {
        "accuracy": _mean(run.correct, weights),
        "unanswered_share": _mean(1 - run.answered, weights),
        "ece": round(ece(*sure, weights=weights[rows]).value, 4) if len(rows) else None,
        "brier": _mean(run.brier, weights),
        "log_loss": _mean(run.log_loss, weights),
    }


def _mean(column: Floats, weights: Floats) -> float | None:
    known = ~np.isnan(column)
    return (
        round(float(np.average(column[known], weights=weights[known])), 4) if known.any() else None
    )


def _from_format_1(line: Any) -> Any:
    """Its lines end after log loss, or with whether the answer flipped."""
    if type(line) is not list or len(line) not in (7, 8) or isinstance(line[-1], dict):
        return line
    details = {"flipped": line[7] if line[7:] else None, "rejected": line[2] is None and line[3]}
    return [*line[:7], details if line[4] is None else details | {"pick": None}]


def _with_both_losses(line: _Line) -> _Line:
    for *_, brier, log_loss, _ in (line, line.details.get("anchor", line)):
        if (brier is None) != (log_loss is None):
            raise ValueError
    return line


def _parsed(path: Path, content: bytes, remedy: str) -> tuple[Header, list[_Line]]:
    document = document_in(content, path, newest_format=FORMAT, remedy=remedy)
    line = Annotated[_Line, BeforeValidator(_from_format_1), AfterValidator(_with_both_losses)]
    try:
        header = Header.model_validate(document)
        return header, TypeAdapter(list[line]).validate_python(document.get("decisions"))
    except ValidationError as error:
        (where, *_) = error.errors()[0]["loc"] or ["decisions"]
        what = where if isinstance(where, str) else f"decision {where + 1}"
        raise damaged(path, f"{what} is missing or wrong", remedy) from None


def _baseline(header: Header, lines: Sequence[_Line]) -> Baseline:
    gold = [line.gold for line in lines]
    anchor = outcomes = _outcomes([line[3:] for line in lines], gold)
    if any("anchor" in line.details for line in lines):
        anchor = _outcomes([line.details.get("anchor", line[3:]) for line in lines], gold)
    state = Column.of(line.details.get("state") for line in lines)
    weights = np.array([line.details.get("weight", np.nan) for line in lines])
    # Only a merge gives some lines a weight and others none.
    weight = None if np.isnan(weights).all() else np.nan_to_num(weights, nan=np.nanmean(weights))
    never_empty = np.array([line.details.get("never_empty", 0) for line in lines], dtype=bool)
    keys = [line[:2] for line in lines]
    return Baseline(header, keys, Column.of(gold), state, outcomes, anchor, weight, never_empty)


def _outcomes(rows: Sequence[Sequence[Any]], gold: Sequence[str | None]) -> Outcomes:
    figures, picks = [], []
    for (correct, *losses, details), label in zip(rows, gold, strict=True):
        answered = bool(correct) or losses[0] is not None or "pick" in details
        others = details.get("rps"), details.get("flipped"), answered, details.get("rejected", 0)
        figures.append((correct, *losses, *others))
        picks.append(details.get("pick", label) if answered else None)
    columns = np.array(figures, dtype=np.float64).reshape(len(rows), len(Outcomes._fields) - 1).T
    return Outcomes._make([*columns, Column.of(picks)])
