"""The rows of the searchable table, which the page's script shows as they are."""

from collections.abc import Iterator
from typing import NamedTuple

from pytest_decisiongate.core.text import title
from pytest_decisiongate.report.html.wording import label, number, visible
from pytest_decisiongate.report.lines import Record

MOST_ROWS = 4000
_TURNS = {"now_wrong": "now wrong", "now_right": "now right"}
_MISS = "miss"


class DecisionTable(NamedTuple):
    rows: list[list[str]]
    counts: dict[str, tuple[int, int]]
    """For each kind of row, how many are listed and how many there are."""


def decision_table(document: Record) -> DecisionTable:
    listings = list(_listings(document))
    most = _even_share([len(listing["listed"]) for _, _, listing in listings])
    table = DecisionTable([], {})
    for kind, owner, listing in listings:
        where = ", ".join((title(owner["suite"], owner["condition"]), *owner.get("part", ())))
        shown = listing["listed"][:most]
        for each in shown:
            cells = kind, owner["model"], where, *_cells(each)
            table.rows.append(list(map(visible, cells)))
        listed, count = table.counts.get(kind, (0, 0))
        table.counts[kind] = listed + len(shown), count + listing["count"]
    return table


def _listings(document: Record) -> Iterator[tuple[str, Record, Record]]:
    for member, kind in _TURNS.items():
        for change in document["changes"]:
            if change.get(member, {}).get("count"):
                yield kind, change, change[member]
    for card in sorted(document["scorecards"], key=lambda each: each["condition"] != "base"):
        if card.get("misses", {}).get("count"):
            yield _MISS, card, card["misses"]


def _even_share(sizes: list[int]) -> int:
    """The most that any one listing may have, so that all of them fit."""
    most = max(sizes, default=0)
    while most > 1 and sum(min(size, most) for size in sizes) > MOST_ROWS:
        most -= 1
    return most


def _cells(each: Record) -> tuple[str, ...]:
    if each["predicted"] is None:
        answer = f"unanswered: {each['unanswered']}"
    else:
        answer = f"{label(each['predicted'], '')} {number(each['confidence'])}"
    # A multi's answer is a set, which is none of its options.
    others = (f"{name} {number(p)}" for name, p in each["top"] if name != each["predicted"])
    gold = label(each["gold"], "(out of scope)")
    return each["id"], each["question"], each["state"], gold, answer, ", ".join(others)
