"""The rows of the searchable table, which the page's script shows as they are."""

from typing import NamedTuple

from pytest_decisiongate.core.text import shortened
from pytest_decisiongate.report.html.wording import label, number, visible
from pytest_decisiongate.report.listings import SHORT_STATE
from pytest_decisiongate.report.result import About, ChangeRecord, Listed, Listing, RunResult

MOST_ROWS, _ROOM_FOR_STATES = 12_000, 4_000_000
COLUMNS = (
    *("kind", "model", "suite", "condition", "part", "id", "question", "text", "gold"),
    *("answer", "confidence", "next_likeliest", "accepted", "label_in_doubt", "baseline_answer"),
)
"""Of a row, and of the file that the page offers. `text` is a place among the states."""
KINDS = {
    "now wrong": "decisions that are now wrong",
    "now right": "decisions that are now right",
    "miss": "misses",
    "out of scope": "out-of-scope items that were given a label",
    "changed by the policy": "right answers that the policy's costs changed",
}


class DecisionTable(NamedTuple):
    rows: list[list[str | int]]
    states: list[str]
    """Each once, as several questions and models share one."""
    counts: dict[str, tuple[int, int]]
    """For each kind of row, how many are listed and how many there are."""

    def choices(self, column: str) -> list[str]:
        return sorted({str(row[COLUMNS.index(column)]) for row in self.rows})


def decision_table(result: RunResult) -> DecisionTable:
    listings = _listings(result)
    most = _even_share([len(listing.listed) for _, _, listing in listings])
    table, places, room = DecisionTable([], [], {}), dict[str, int](), _ROOM_FOR_STATES
    for kind, owner, listing in listings:
        part = ", ".join(owner.part if isinstance(owner, ChangeRecord) else ())
        shown = listing.listed[:most]
        for each in shown:
            if each.state not in places:
                places[each.state] = len(places)
                state = each.state if room > 0 else shortened(each.state, SHORT_STATE)
                table.states.append(visible(state))
                room -= len(state)
            about = kind, owner.model, owner.suite, owner.condition, part, each.id, each.question
            table.rows.append(
                [*map(visible, about), places[each.state], *map(visible, _cells(each))]
            )
        listed, count = table.counts.get(kind, (0, 0))
        table.counts[kind] = listed + len(shown), count + listing.count
    return table


def _listings(result: RunResult) -> list[tuple[str, About, Listing]]:
    found: list[tuple[str, About, Listing | None]] = [
        *(("now wrong", change, change.now_wrong) for change in result.changes),
        *(("now right", change, change.now_right) for change in result.changes),
    ]
    for card in sorted(result.scorecards, key=lambda each: each.condition != "base"):
        found.append(("miss", card, card.misses))
        if others := card.other_errors:
            changed = [each for each in others.listed if each.gold is not None]
            outside = [each for each in others.listed if each.gold is None]
            found += [
                ("out of scope", card, Listing(count=others.count - len(changed), listed=outside)),
                ("changed by the policy", card, Listing(count=len(changed), listed=changed)),
            ]
    return [(kind, owner, listing) for kind, owner, listing in found if listing and listing.count]


def _even_share(sizes: list[int]) -> int:
    """The most that any one listing may have, so that all of them fit."""
    most = max(sizes, default=0)
    while most > 1 and sum(min(size, most) for size in sizes) > MOST_ROWS:
        most -= 1
    return most


def _cells(each: Listed) -> tuple[str, ...]:
    answer = label(each.predicted, f"unanswered: {each.unanswered}")
    # A multi's answer is a set, which is none of its options.
    others = (f"{name} {number(p)}" for name, p in each.top if name != each.predicted)
    flags = ("yes" if flag else "" for flag in (each.accepted, each.is_suspect))
    before = ""
    if then := each.before:
        before = label(then.predicted, "another answer" if then.answered else "unanswered")
        before += f" {_confidence(then.confidence)}"
    said = answer, _confidence(each.confidence), ", ".join(others)
    return label(each.gold, "(out of scope)"), *said, *flags, before.strip()


def _confidence(value: float | None) -> str:
    return "" if value is None else number(value)
