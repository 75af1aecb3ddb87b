"""Logs of users who join and leave projects, with the target's history among them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
RULES = (
    "The log gives each user's projects on day 0. Joining adds a project, leaving removes it, and "
    "nothing else changes them."
)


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
        self.target, _, *users = own_users(seed)
        days = update_days(updates)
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
        text = log_text(self._entries, filler, length - self.size)
        if summary is None:
            return text
        return f"{text}\nSummary: user {self.target} is now in {listed(summary)}."


def log_text(entries: Sequence[Entry], filler: Filler[Entry], room: int) -> str:
    """The entries, among as much filler as fits in `room` tokens."""
    every = sorted([*entries, *filler.lines[: filler.fitting(room)]])
    return "\n".join(entry.text for entry in every)


def update_days(updates: int) -> list[int]:
    return [LAST_UPDATE * (n + 1) // updates for n in range(updates)]


def any_days(random: Random, updates: int) -> list[int]:
    return sorted(random.sample(range(1, _DAYS + 1), updates))


def written(random: Random, user: str, events: Iterable[tuple[int, str]]) -> list[Entry]:
    return [Entry(day, random.random(), f"Day {day}: user {user} {what}.") for day, what in events]


def bystanders(seed: str) -> Iterator[Entry]:
    """Endless entries, a user at a time and in the order of days, so that any cut is legal."""
    random = Random(f"{seed}:bystanders")
    for user in other_users(seed):
        final = frozenset(random.sample(PROJECTS, random.randint(2, 6)))
        yield from _bystander(random, user, final, random.randint(1, 8))


def listed(projects: Projects) -> str:
    return ", ".join(sorted(projects)) or "no project"


def projects_in(label: str) -> Projects:
    """The reverse of `listed`."""
    return frozenset(label.split(", ")) - {listed(frozenset())}


def own_users(seed: str) -> list[str]:
    """The target, and those that a part may set beside it."""
    return list(islice(_users(seed), _RESERVED_USERS))


def other_users(seed: str) -> Iterator[str]:
    return islice(_users(seed), _RESERVED_USERS, None)


def _users(seed: str) -> Iterator[str]:
    """The stream that the scenario's records come from, so that the target is the same."""
    return numbers(Random(f"{seed}:numbers"), guarded=2)


def _bystander(random: Random, user: str, final: Projects, updates: int) -> list[Entry]:
    changes = [random.choice(PROJECTS) for _ in range(updates)]
    return _entries(random, user, final, changes, any_days(random, updates))


def _entries(
    random: Random, user: str, final: Projects, changes: Sequence[str], days: Sequence[int]
) -> list[Entry]:
    start, *after = reversed(states(final, changes[::-1]))
    events = [(0, f"starts in {listed(start)}")]
    for day, name, held in zip(days, changes, after, strict=True):
        events.append((day, f"{'joins' if name in held else 'leaves'} {name}"))
    return written(random, user, events)
