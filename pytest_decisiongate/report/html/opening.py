"""What the page opens with, below the verdict: the thresholds to deploy, and the findings."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from pytest_decisiongate.report.lines import Record

_FIRST = {"comparison": 0, "findings": 1}
_CHOICES = ("choice", "cascade")


class Finding(NamedTuple):
    suite: str
    model: str | None
    text: str


def deployable(scorecards: Sequence[Record]) -> list[Record]:
    """Those of the base condition. Those whose thresholds accept the most come first."""
    plain = [card for card in scorecards if card["condition"] == "base"]
    return sorted(plain, key=lambda card: -max(t["coverage"] or 0 for t in card["thresholds"]))


def findings(summaries: Sequence[Record], models: Collection[str]) -> list[Finding]:
    """The choice of a model, then advice, then each finding that no advice quotes."""
    found: list[Finding] = []
    for summary in sorted(summaries, key=lambda each: _FIRST.get(each["kind"], len(_FIRST))):
        for new in _of(summary, models):
            if not any(old[:2] == new[:2] and new.text in old.text for old in found):
                found.append(new)
    return found


def _of(summary: Record, models: Collection[str]) -> Iterator[Finding]:
    for _, text in sorted(summary["findings"].items(), key=lambda each: each[0] not in _CHOICES):
        model, _, advice = text.partition(": ")
        if summary["kind"] == "findings" and model in models:
            yield Finding(summary["suite"], model, advice)
        else:
            yield Finding(summary["suite"], summary["model"], text)
