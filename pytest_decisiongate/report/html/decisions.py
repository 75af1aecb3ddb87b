"""The rows of the searchable table, which the page's script shows as they are."""

from typing import NamedTuple

from pytest_decisiongate.core.text import title
from pytest_decisiongate.report.html.wording import label, number, visible
from pytest_decisiongate.report.result import About, ChangeRecord, Listed, Listing, RunResult

MOST_ROWS = 4000


class DecisionTable(NamedTuple):
    rows: list[list[str]]
    counts: dict[str, tuple[int, int]]
    """For each kind of row, how many are listed and how many there are."""


def decision_table(result: RunResult) -> DecisionTable:
    listings = _listings(result)
    most = _even_share([len(listing.listed) for _, _, listing in listings])
    table = DecisionTable([], {})
    for kind, owner, listing in listings:
        part = owner.part if isinstance(owner, ChangeRecord) else ()
        where = ", ".join((title(owner.suite, owner.condition), *part))
        shown = listing.listed[:most]
        for each in shown:
            cells = kind, owner.model, where, *_cells(each)
            table.rows.append(list(map(visible, cells)))
        listed, count = table.counts.get(kind, (0, 0))
        table.counts[kind] = listed + len(shown), count + listing.count
    return table


def _listings(result: RunResult) -> list[tuple[str, About, Listing]]:
    cards = sorted(result.scorecards, key=lambda each: each.condition != "base")
    found: list[tuple[str, About, Listing | None]] = [
        *(("now wrong", change, change.now_wrong) for change in result.changes),
        *(("now right", change, change.now_right) for change in result.changes),
        *(("miss", card, card.misses) for card in cards),
    ]
    return [(kind, owner, listing) for kind, owner, listing in found if listing and listing.count]


def _even_share(sizes: list[int]) -> int:
    """The most that any one listing may have, so that all of them fit."""
    most = max(sizes, default=0)
    while most > 1 and sum(min(size, most) for size in sizes) > MOST_ROWS:
        most -= 1
    return most


def _cells(each: Listed) -> tuple[str, ...]:
    if each.predicted is None:
        answer = f"unanswered: {each.unanswered}"
    else:
        answer = f"{label(each.predicted, '')} {number(each.confidence)}"
    # A multi's answer is a set, which is none of its options.
    others = (f"{name} {number(p)}" for name, p in each.top if name != each.predicted)
    gold = label(each.gold, "(out of scope)")
    return each.id, each.question, each.state, gold, answer, ", ".join(others)
