"""Logs of users who join and leave projects, with the target's history among them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

from pytest_decisiongate.benchmarks.needle.filler import Filler
from pytest_decisiongate.benchmarks.needle.history import (
    ANOTHER,
    PROJECTS,
    Projects,
    draw_history,
    states,
)
from pytest_decisiongate.benchmarks.needle.records import numbers

_DAYS = 300
LAST_UPDATE = 270
"""The day of the target's last update, however many it has. More updates then add no depth."""
_RESERVED_USERS = 4


class Entry(NamedTuple):
    day: int
    place: float
    """Orders the entries of one day."""
    text: str


class Log:
    """What every length of one scenario's log has in common, for one number of updates."""

    def __init__(self, seed: str, updates: int, corner: int, count: Callable[[str], int]) -> None:
        random = Random(f"{seed}:log:{updates}")
        self.history = history = draw_history(random, updates, corner)
        self.target, _, *users = islice(_users(seed), _RESERVED_USERS)
        days = [LAST_UPDATE * (n + 1) // updates for n in range(updates)]
        self._entries = _entries(random, self.target, history.final, history.changes, days)
        lookalikes = [held for held, kind in history.classes.items() if kind == ANOTHER]
        for user, held in zip(users, lookalikes, strict=False):
            self._entries += _bystander(random, user, held, 2)
        self.size = sum(count(entry.text) for entry in self._entries)

        moved = sorted(set(history.changes))
        named = sorted(history.final | history.opposite)
        candidates = [*random.sample(moved, len(moved)), *random.sample(named, len(named))]
        self.lookup_options = list(dict.fromkeys([history.changes[-1], *candidates]))[:4]
        """The project of the last update, then the target's other projects as far as they go."""

    def context(self, filler: Filler[Entry], length: int, summary: Projects | None) -> str:
        """A summary comes on top of `length`, so that the log is the same with and without one."""
        entries = sorted(self._entries + filler.lines[: filler.fitting(length - self.size)])
        lines = [entry.text for entry in entries]
        if summary is not None:
            lines.append(f"Summary: user {self.target} is now in {listed(summary)}.")
        return "\n".join(lines)


def bystanders(seed: str) -> Iterator[Entry]:
    """Endless entries, a user at a time and in the order of days, so that any cut is legal."""
    random = Random(f"{seed}:bystanders")
    for user in islice(_users(seed), _RESERVED_USERS, None):
        final = frozenset(random.sample(PROJECTS, random.randint(2, 6)))
        yield from _bystander(random, user, final, random.randint(1, 8))


def listed(projects: Projects) -> str:
    return ", ".join(sorted(projects)) or "no project"


def _users(seed: str) -> Iterator[str]:
    """The stream that the scenario's records come from, so that the target is the same."""
    return numbers(Random(f"{seed}:numbers"), guarded=2)


def _bystander(random: Random, user: str, final: Projects, updates: int) -> list[Entry]:
    changes = [random.choice(PROJECTS) for _ in range(updates)]
    days = sorted(random.sample(range(1, _DAYS + 1), updates))
    return _entries(random, user, final, changes, days)


def _entries(
    random: Random, user: str, final: Projects, changes: Sequence[str], days: Sequence[int]
) -> list[Entry]:
    start, *after = reversed(states(final, changes[::-1]))
    events = [(0, f"starts in {listed(start)}")]
    for day, name, held in zip(days, changes, after, strict=True):
        events.append((day, f"{'joins' if name in held else 'leaves'} {name}"))
    return [Entry(day, random.random(), f"Day {day}: user {user} {what}.") for day, what in events]
