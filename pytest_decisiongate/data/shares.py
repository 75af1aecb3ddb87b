"""From each label's share of the traffic to the weight of each row."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from pytest_decisiongate.core.errors import BadInput, suggest
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import YES_OR_NO, Label, Question
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.labels import folded

Counts = Mapping[Label | None, int]
"""The rows of each gold label. None is out of scope."""
_OUT_OF_SCOPE = "out_of_scope"
_ROUNDING = 1e-9


class Shares:
    """A declared mix of one question's labels, checked against the rows that are scored."""

    def __init__(
        self,
        given: Sequence[tuple[str, Any]],
        question: Question,
        counts: Counts,
        out_of_scope: str | None,
        where: str,
    ) -> None:
        """`where` names the setting in errors."""
        if question.type == "multi":
            raise BadInput(
                f"{where} needs one label a row, and this question is a multi. Give each row a "
                "weight instead."
            )
        labels = [label for label in {*question.labels, *counts} if isinstance(label, str)]
        exact: dict[str, str | None] = {_OUT_OF_SCOPE: None} if None in counts else {}
        exact |= {label: label for label in sorted(labels)}
        exact |= {out_of_scope: None} if out_of_scope else {}
        loose = {folded(name): label for name, label in exact.items()}
        loose |= YES_OR_NO if question.type == "noul" else {}
        self._shares: dict[Label | None, float] = {}
        for name, share in given:
            shown = repr(excerpt(name, 40))
            if name not in exact and folded(name) not in loose:
                raise BadInput(f"{where} has {shown}, which is not a label. {suggest(name, exact)}")
            label = exact[name] if name in exact else loose[folded(name)]
            if label in self._shares:
                raise BadInput(f"{where} has the label {shown} twice. Keep one.")
            if (
                isinstance(share, bool)
                or not isinstance(share, Real)
                or not 0 < float(share) < 1e100
            ):
                raise BadInput(
                    f"{where} gives {shown} the share {excerpt(repr(share), 40)}. Give it a number "
                    "above 0, such as 0.25. If the label never occurs, remove it and its rows."
                )
            if not counts.get(label):
                raise BadInput(
                    f"{where} gives {shown} a share, and no scored row has that label, so nothing "
                    "is known of that traffic. Label some rows of it, or remove its share."
                )
            self._shares[label] = float(share)
        if not self._shares:
            raise BadInput(f"{where} is empty. Give each label its share, or leave it out.")
        total, self._rest = math.fsum(self._shares.values()), 0.0
        if left_out := sorted(map(str, counts.keys() - self._shares.keys() - {None})):
            self._rest = 1 - total
            if self._rest <= _ROUNDING:
                more = f" and {len(left_out) - 1:,} more" if len(left_out) > 1 else ""
                raise BadInput(
                    f"{where} adds up to {total:g}, which leaves nothing for "
                    f"{excerpt(left_out[0], 40)!r}{more}. List every label, or write fractions "
                    "that add up to less than 1, as 0.05 for 5%."
                )

    def weights(self, counts: Counts) -> dict[Label | None, float]:
        """Of one row of each label. Out-of-scope rows with no share keep the one that they have."""
        weights = {
            label: self._shares[label] / counts[label] for label in counts.keys() & self._shares
        }
        others = counts.keys() - weights.keys() - {None}
        rows = sum(counts[label] for label in others)
        # Only calibration rows can have a label that no scored row has, and that has no share.
        each = self._rest / rows if rows and self._rest else min(weights.values(), default=1.0)
        weights |= dict.fromkeys(others, each)
        return {None: _mean(weights, counts)} | weights


def _mean(weights: Mapping[Label | None, float], counts: Counts) -> float:
    rows = sum(counts.get(label, 0) for label in weights)
    total = math.fsum(weight * counts.get(label, 0) for label, weight in weights.items())
    return total / rows if rows else 1.0


class SuiteShares:
    """The `shares` of a suite file. An item has one weight, for all of its questions."""

    def __init__(
        self, given: Mapping[str, Any], base: Sequence[Item], out_of_scope: str | None, file: str
    ) -> None:
        asked = {name: question for item in base for name, question in item.questions.items()}
        where, name = f"{file}: `shares`", next(iter(asked))
        if any(isinstance(each, Mapping) for each in given.values()):
            if len(given) > 1:
                raise BadInput(
                    f"{where} can follow the labels of only one question, as a row has one weight. "
                    "Keep one."
                )
            ((name, given),) = given.items()
            if name not in asked:
                raise BadInput(
                    f"{where} has a table for {name!r}, which is not a question. "
                    f"{suggest(name, asked)} Put a label that has a dot in quotes."
                )
        elif len(asked) > 1:
            raise BadInput(
                f"{where} must say whose labels it means, as there are several questions. Write "
                f"shares.{name} = {{ LABEL = SHARE, ... }}, or name another question."
            )
        self._question = name
        counts = self._counts(base)
        self._shares = Shares(list(given.items()), asked[name], counts, out_of_scope, where)

    def weights(self, items: Sequence[Item]) -> dict[str, float]:
        """By id. An item that has no label for the question has the mean weight."""
        counts, name = self._counts(items), self._question
        weights = self._shares.weights(counts)
        mean = _mean(weights, counts)
        return {item.id: weights[item.gold[name]] if name in item.gold else mean for item in items}

    def _counts(self, items: Sequence[Item]) -> Counts:
        return Counter(item.gold[self._question] for item in items if self._question in item.gold)


def weighted(items: Sequence[Item], weights: Mapping[str, float]) -> list[Item]:
    return [replace(item, weight=weights[item.id]) for item in items]
