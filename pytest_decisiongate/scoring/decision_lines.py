"""A scorecard's decisions as the lines of `decisions.jsonl`, and back."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_decisiongate.core.distribution import Distribution, Pick, Scaling
from pytest_decisiongate.core.question import Label, Question, members
from pytest_decisiongate.core.validation import InvalidProbabilities, read_distribution
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import AMOUNTS, Decisions, Usage, answer_columns, parts
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.variants import Variant, Variants
from pytest_decisiongate.stats.resampling import Bools, Floats

Line = Mapping[str, Any]
_SCALINGS: dict[Variant, str] = {"scaled_in_scope": "scaling", "scaled": "traffic_scaling"}


class Impossible(Exception):
    """No run could have written this line."""

    def __init__(self, line: Line, reason: str) -> None:
        super().__init__(f"{line_name(line)}: {reason}")


def line_name(line: Line) -> str:
    return f"the line of {line['id']}, {line['question']}"


def lines_of(card: Scorecard) -> Iterator[dict[str, Any]]:
    """They hold all that the scorecard's figures follow from."""
    table, variants = card.table, card.variants
    ids, forms, requests = [id_ for id_, _ in table.keys], table.form.tolist(), table.usage.codes
    first_askers = dict(zip(requests.tolist()[::-1], ids[::-1], strict=True)) | {-1: None}
    askers = (first_askers[request] for request in requests.tolist())
    always = {
        "id": ids,
        "question": table.question.tolist(),
        "cluster": map(str, table.cluster.tolist()),
        "gold": table.gold.tolist(),
        "predicted": table.pick.tolist(),
        "confidence": _where(table.confidence >= 0, table.confidence),
        "unanswered": table.reason.tolist(),
        "truncated": (each or () for each in table.truncated.tolist()),
        "dropped": (each or () for each in table.dropped.tolist()),
        "version": table.version.tolist(),
        "brier": _known(table.brier),
        **{name: _known(table.shares(name)) for name in ("input_tokens", "cost", "seconds")},
        "options": (form.labels for form in forms),
        "probabilities": _probabilities(table),
    }
    where_set: dict[str, Any] = {
        "type": (None if form.type == "choice" else form.type for form in forms),
        "repeat_of": table.repeat_of.tolist(),
        "reject": (form.reject for form in forms),
        "if_none": (form.if_none for form in forms),
        "never_empty": (form.never_empty or None for form in forms),
        "soft": (each and dict(each) for each in table.soft.tolist()),
        "segments": (
            {
                name: value
                for name, value in zip(table.segments, row[1:], strict=True)
                if value is not None
            }
            or None
            for row in zip(ids, *(each.tolist() for each in table.segments.values()), strict=True)
        ),
        "lure": table.lure.tolist(),
        "output_tokens": _known(table.shares("output_tokens")),
        "step": _where(table.step > 0, table.step),
        "adjusted": _where(table.adjusted, table.adjusted),
        "rejects": _where(table.rejected & ~table.probabilities.present, table.rejected),
        "same_request_as": (None if a == id_ else a for a, id_ in zip(askers, ids, strict=True)),
        "served_temperature": [variants.served_temperature] * len(ids),
        "flipped": _where(~np.isnan(table.flipped), table.flipped > 0),
    }
    if variants.stated_raw:
        where_set["raw"] = _probabilities(table.joined(variants.stated_raw)[1])
    # Without a calibration split, the temperatures can be fitted again from the lines.
    for variant, member in _SCALINGS.items():
        if (temperatures := variants.temperatures(variant)).has_split:
            fitted = {name: temperatures.fitted(name) for name in table.questions}
            scalings = map(fitted.__getitem__, table.question.tolist())
            where_set[member] = [[each.temperature, each.zero] for each in scalings]
    if table.weight is not None:
        where_set["weight"] = table.weight.tolist()
    if table.from_balanced is not None:
        where_set["from_balanced"] = _where(table.from_balanced, table.from_balanced)
    subject = {"suite": card.suite, "condition": card.condition, "model": card.model}
    for cells, optional in zip(
        *(zip(*c.values(), strict=True) for c in (always, where_set)), strict=True
    ):
        named = zip(where_set, optional, strict=True)
        yield (
            subject
            | dict(zip(always, cells, strict=True))
            | {n: c for n, c in named if c is not None}
        )


def variants_of(lines: Sequence[Line]) -> Variants:
    """From one scorecard's lines. Raises `Impossible` for one that contradicts itself."""
    forms = [_form(line) for line in lines]
    gold = [_label(line["gold"]) for line in lines]
    for line, label in zip(lines, gold, strict=True):
        if not set(members(label)) <= set(line["options"]):
            raise Impossible(line, "its gold label is not among the options")

    def column(member: str) -> Column[Any]:
        return Column.of(line.get(member) for line in lines)

    segments = dict.fromkeys(name for line in lines for name in line.get("segments", ()))
    weights = [line["weight"] for line in lines if "weight" in lines[0]]
    for line, weight in zip(lines, weights, strict=False):
        if not 0 < weight < math.inf:
            raise Impossible(line, "its weight is not a number above 0")
    shared = {
        "id": np.array([line["id"] for line in lines], dtype=object),
        "question": Column.ranked([line["question"] for line in lines]),
        "cluster": Column.ranked([line["cluster"] for line in lines]),
        "repeat_of": column("repeat_of"),
        "weight": np.array(weights, dtype=np.float64) if weights else None,
        "from_balanced": np.array(["from_balanced" in line for line in lines], dtype=bool),
        "segments": {
            name: Column.of(line.get("segments", {}).get(name) for line in lines)
            for name in segments
        },
        "soft": Column.of_objects([line.get("soft") for line in lines]),
        "lure": column("lure"),
        "reason": column("unanswered"),
        "truncated": Column.of(parts(line["truncated"]) for line in lines),
        "dropped": Column.of(parts(line["dropped"]) for line in lines),
        "version": column("version"),
        "usage": _usage(lines),
        "flipped": np.array([line.get("flipped") for line in lines], dtype=np.float64),
    }
    shipped = Decisions.build(
        **shared, **answer_columns(forms, gold, list(map(_shipped, lines, forms)))
    )
    variants = Variants(shipped, served_temperature=lines[0].get("served_temperature"))
    if any("raw" in line for line in lines):
        raw = [
            _read(n, "raw", f) if "raw" in n else None for n, f in zip(lines, forms, strict=True)
        ]
        variants.stated_raw = Decisions.build(**shared, **answer_columns(forms, gold, raw))
    variants.stored_scalings = {
        variant: {line["question"]: Scaling(*line[member]) for line in lines}
        for variant, member in _SCALINGS.items()
        if member in lines[0]
    }
    return variants


def _where(rows: Bools, values: Floats | Bools) -> list[Any]:
    return list(np.where(rows, values.astype(object), None).tolist())  # type: ignore[call-overload]


def _known(values: Floats) -> list[Any]:
    return _where(~np.isnan(values), values)


def _probabilities(table: Decisions) -> Iterator[list[float] | None]:
    for row, (size, answered) in enumerate(zip(table.sizes, table.is_answered, strict=True)):
        values = table.probabilities.at(row)
        yield ([] if values is None else values[:size].tolist()) if answered else None


def _usage(lines: Sequence[Line]) -> Column[Usage]:
    by_item: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        by_item[line["id"]].append(line)
    requests = {}
    for id_, own in by_item.items():
        shares = ([n[name] for n in own if n.get(name) is not None] for name in AMOUNTS)
        answered = any(line["probabilities"] is not None for line in own)
        requests[id_] = Usage(len(own), answered, *(math.fsum(s) if s else None for s in shares))
    for line in lines:
        if line.get("same_request_as", line["id"]) not in requests:
            raise Impossible(line, f"it shares a request with {line['same_request_as']}, no item")
    return Column.of_objects([requests[line.get("same_request_as", line["id"])] for line in lines])


def _form(line: Line) -> Question:
    labels, rules = tuple(line["options"]), (line.get("reject"), line.get("if_none"))
    options, kind = (labels, labels, (None,) * len(labels)), line.get("type", "choice")
    return Question(kind, None, *options, *rules, never_empty="never_empty" in line)


def _shipped(line: Line, form: Question) -> Distribution | None:
    if line["probabilities"] is None:
        if line["unanswered"] is None:
            raise Impossible(line, "it has neither probabilities nor a reason to have none")
        return None
    if not line["probabilities"]:
        if (picked := _label(line["predicted"])) is None:
            raise Impossible(line, "it has neither probabilities nor a pick")
        confidence = math.nan if line["confidence"] is None else line["confidence"]
        return Pick(form.labels, (), picked, confidence, rejects="rejects" in line)
    # The values were written after their sum was closed, which hides how they were rounded.
    read = _read(line, "probabilities", form)
    if (picked := _label(line["predicted"])) != read.predicted:  # A log may have its own pick.
        if picked is None or not set(members(picked)) <= set(form.labels):
            raise Impossible(line, "its pick is no option")
        read = read.picking(picked)
    return replace(read, step=line.get("step", 0.0), adjusted="adjusted" in line)


def _read(line: Line, member: str, form: Question) -> Distribution:
    if len(line[member]) != len(form.labels):
        raise Impossible(line, f"its options and its {member} differ in number")
    try:
        return read_distribution(dict(zip(form.labels, line[member], strict=True)), form)
    except InvalidProbabilities as error:
        raise Impossible(line, str(error)) from None


def _label(written: str | list[str] | None) -> Label | None:
    return tuple(written) if isinstance(written, list) else written
