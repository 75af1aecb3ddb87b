"""The target's updates, and the four sets of projects that are offered as its final state.

The sets are drawn first: some common projects, with and without each of two more. The right one
may be any corner of that square, and the history is then built backwards from it. So neither an
option's length nor its likeness to the others says which is right.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random

# All of one length, for the same reason.
PROJECTS = (
    *("Amber", "Birch", "Coral", "Delta", "Ember", "Flint"),
    *("Grove", "Heron", "Ivory", "Lotus", "Maple", "Raven"),
)
EARLIER, SKIPPED, ANOTHER = "earlier state", "skipped update", "another user"
FEWEST_FOR_EVERY_CLASS = 4
"""Fewer updates leave no room for one wrong option of each class."""
_FEWEST_FOR_A_WALK = 8
Projects = frozenset[str]
_CORNERS = ((False, False), (True, False), (True, True), (False, True))


@dataclass(frozen=True)
class History:
    changes: Sequence[str]
    """The project that each update joins or leaves."""
    final: Projects
    stale: Projects
    """The set before the last update."""
    sideways: Projects
    opposite: Projects
    """The corner that differs from the final set in both projects."""

    @property
    def classes(self) -> dict[Projects, str]:
        wrong = self.stale, self.sideways, self.opposite
        return {held: class_of(held, self.final, self.stale, len(self.changes)) for held in wrong}


def class_of(wrong: Projects, final: Projects, stale: Projects, updates: int) -> str:
    """Where a wrong option comes from."""
    if wrong == stale:
        return EARLIER
    if len(wrong ^ final) == 1:
        return ANOTHER if updates == 1 else SKIPPED
    return EARLIER if 1 < updates < FEWEST_FOR_EVERY_CLASS else ANOTHER


def draw_history(random: Random, updates: int, corner: int) -> History:
    last, second, *others = random.sample(PROJECTS, len(PROJECTS))
    held = zip((last, second), corner_of(corner), strict=True)
    final = frozenset([*others[: random.randint(2, 4)], *(name for name, is_in in held if is_in)])
    backwards = [last, second, random.choice(others)][:updates]
    if FEWEST_FOR_EVERY_CLASS <= updates < _FEWEST_FOR_A_WALK and random.random() < 2 / 3:
        # Short walks are so alike that stopping after one update would be right on most of them.
        backwards = [last, *random.sample(others, updates - 2), second]
    elif updates >= FEWEST_FOR_EVERY_CLASS:
        while True:
            backwards = _walk_back(random, updates, last, second, others)
            earlier = states(final, backwards)[1:]
            if second in backwards and final not in earlier and final ^ {second} not in earlier:
                break
    return History(backwards[::-1], final, final ^ {last}, final ^ {second}, final ^ {last, second})


def corner_of(number: int) -> tuple[bool, bool]:
    """Of a square of four options: whether the right one has each of its two features."""
    return _CORNERS[number % len(_CORNERS)]


def states(first: Projects, changes: Sequence[str]) -> list[Projects]:
    return list(accumulate(changes, lambda held, name: held ^ {name}, initial=first))


def _walk_back(
    random: Random, updates: int, last: str, second: str, others: Sequence[str]
) -> list[str]:
    """The two projects change in pairs, so that no earlier set is nearest to the opposite corner.

    A model that stops reading early would otherwise seem to confuse users.
    """
    backwards, pair = [last], [last, second]
    while len(backwards) < updates:
        if len(backwards) + 2 <= updates and random.random() < 1 / 3:
            backwards += pair
            pair.reverse()
        else:
            backwards.append(random.choice(others))
    return backwards
