"""The logs of the parts that are off by default: void entries, a value and a running count."""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from pytest_decisiongate.benchmarks.needle.history import PROJECTS, corner_of, states
from pytest_decisiongate.benchmarks.needle.logs import (
    LAST_UPDATE,
    Entry,
    any_days,
    bystanders,
    listed,
    other_users,
    own_users,
    update_days,
    written,
)
from pytest_decisiongate.core.text import counted

_RULES_OF_CONFLICTS = (
    "The log gives each user's projects on day 0. Joining adds a project and leaving removes it, "
    "but two kinds of entry are void and change nothing: one made after that user is locked and "
    "before they are unlocked, and one that contradicts an earlier entry of theirs on the same day."
)
_DESKS = range(100, 1000)
_STEPS = range(1, 10)


class Story(NamedTuple):
    """What every length of one scenario's log has in common."""

    entries: Sequence[Entry]
    asked: str
    options: Sequence[str]
    """The right one, its two neighbours, and the one that is least like it."""
    lure: str | None


def _conflicts(seed: str, conflicts: int, corner: int) -> Story:
    """Four updates that count, among void entries. Applying every entry gives the lure."""
    random, (target, other, *_) = Random(f"{seed}:conflicts"), own_users(seed)
    last, second, *rest = random.sample(PROJECTS, len(PROJECTS))
    features = zip((last, second), corner_of(corner), strict=True)
    final = frozenset([*rest[: random.randint(2, 4)], *(name for name, is_in in features if is_in)])
    changes = [*random.sample([second, *random.sample(rest, 2)], 3), last]
    held = states(final, changes[::-1])[::-1]

    def move(name: str, after: int) -> str:
        return f"{'leaves' if name in held[after] else 'joins'} {name}"

    # Each is a list of days, and each day a list of what the target does on it.
    updates = [[[move(name, n)]] for n, name in enumerate(changes)]
    for number in range(conflicts):
        # The first undoes a project that the options differ in. It is never the last entry, or
        # leaving that out would do.
        name = random.choice(rest) if number else second
        update = random.randrange(0 if number else changes.index(second), len(changes) - 1)
        if random.random() < 0.5:
            undone = random.choice([each for each in changes if each in rest]) if number else second
            update = changes.index(undone)
            if len(same_day := updates[update][0]) == 1:
                same_day.append(move(undone, update + 1))
                continue
        updates[update] += [["is locked"], [move(name, update + 1)], ["is unlocked"]]
    days = [day for update in updates for day in update]
    entries = written(random, target, [(0, f"starts in {listed(held[0])}")])
    for day, moves in zip(update_days(len(days)), days, strict=True):
        entries += _in_order(written(random, target, [(day, what) for what in moves]))
    # Another user's lock spans the last update, which still counts.
    lock = [(0, f"starts in {listed(frozenset(rest[-2:]))}"), (LAST_UPDATE - 1, "is locked")]
    entries += written(random, other, [*lock, (LAST_UPDATE + 1, "is unlocked")])
    options = [listed(final ^ set(names)) for names in ((), [last], [second], [last, second])]
    asked = f"{_RULES_OF_CONFLICTS} Which projects is user {target} in at the end of the log?"
    return Story(entries, asked, options, options[2] if conflicts else None)


def _overwritten(seed: str, updates: int, corner: int) -> Story:
    """On the last day four users pass their desks round, so each option is named as the others."""
    random, users = Random(f"{seed}:overwritten:{updates}"), own_users(seed)
    options, spare = _desks(seed)
    *earlier, before, last = 0, *update_days(updates)
    entries = []
    for n, user in enumerate(users):
        days = earlier if n == 0 else earlier[:1]
        own = [*random.sample(spare, len(days)), options[(n + 1) % len(users)], options[n]]
        *history, passed_on, final = _desk_entries(random, user, [*days, before, last], own)
        # In both rounds, the right desk is named first, second, third and last as often.
        entries += [
            *history,
            passed_on._replace(place=_turn(random, n + 1 - corner)),
            final._replace(place=_turn(random, n + corner)),
        ]
    asked = (
        "The log gives each user's desk on day 0, and a move replaces it. Users may share a desk. "
        f"Which desk is user {users[0]} at, at the end of the log?"
    )
    return Story(entries, asked, list(map(str, options)), str(options[1]))


def _running_count(seed: str, updates: int, corner: int) -> Story:
    """The options are the total with and without each of two steps, whose signs set its rank."""
    random, (target, *_) = Random(f"{seed}:running_count:{updates}"), own_users(seed)
    sizes = zip(sorted(random.sample(_STEPS, 2)), corner_of(corner), strict=True)
    last, second = random.sample([size if gains else -size for size, gains in sizes], 2)
    earlier = [second, *(_step(random) for _ in range(updates))][: updates - 1]
    steps = [*random.sample(earlier, len(earlier)), last]
    # Every option has three digits, and no total on the way is below 0.
    final = random.randint(600, 900)
    entries = _count_entries(random, target, update_days(updates), final - sum(steps), steps)
    options = [str(final - missed) for missed in (0, last, second, last + second)]
    asked = (
        "The log gives each user's points on day 0, and then every gain and loss. "
        f"How many points does user {target} have at the end of the log?"
    )
    return Story(entries, asked, options, options[1])


def _desk_bystanders(seed: str) -> Iterator[Entry]:
    random, (_, spare) = Random(f"{seed}:desk bystanders"), _desks(seed)
    for user in other_users(seed):
        days = [0, *any_days(random, random.randint(1, 8))]
        yield from _desk_entries(random, user, days, random.sample(spare, len(days)))


def _count_bystanders(seed: str) -> Iterator[Entry]:
    """Their totals are below every option."""
    random = Random(f"{seed}:count bystanders")
    for user in other_users(seed):
        days = any_days(random, random.randint(1, 8))
        steps = [_step(random) for _ in days]
        yield from _count_entries(random, user, days, random.randint(100, 500), steps)


def _desks(seed: str) -> tuple[list[int], list[int]]:
    """The four options, and all the others."""
    desks = Random(f"{seed}:desks").sample(_DESKS, len(_DESKS))
    return desks[:4], desks[4:]


def _desk_entries(
    random: Random, user: str, days: Sequence[int], desks: Sequence[int]
) -> list[Entry]:
    moves = zip(days, desks, strict=True)
    return written(
        random, user, [(d, f"{'moves to' if d else 'starts at'} desk {n}") for d, n in moves]
    )


def _count_entries(
    random: Random, user: str, days: Sequence[int], start: int, steps: Sequence[int]
) -> list[Entry]:
    changes = [
        f"{'gains' if step > 0 else 'loses'} {counted(abs(step), 'point')}" for step in steps
    ]
    return written(
        random, user, [(0, f"starts with {start} points"), *zip(days, changes, strict=True)]
    )


def _step(random: Random) -> int:
    return random.choice(_STEPS) * random.choice((-1, 1))


def _turn(random: Random, number: int) -> float:
    """A place within a day, in one of its four quarters."""
    return (number % 4 + random.random()) / 4


def _in_order(entries: Sequence[Entry]) -> list[Entry]:
    """Entries of one day, with places that keep them in this order."""
    places = sorted(entry.place for entry in entries)
    return [entry._replace(place=place) for entry, place in zip(entries, places, strict=True)]


class Kind(NamedTuple):
    draw: Callable[[str, int, int], Story]
    """Takes the scenario's seed, the level, and the corner that the right option is in."""
    bystanders: Callable[[str], Iterator[Entry]]


STORIES = {
    "conflicts": Kind(_conflicts, bystanders),
    "overwritten": Kind(_overwritten, _desk_bystanders),
    "running_count": Kind(_running_count, _count_bystanders),
}
