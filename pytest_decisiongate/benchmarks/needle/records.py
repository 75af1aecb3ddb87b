"""One scenario's users and codes, and the contexts that hide the target's among them."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import accumulate, islice
from random import Random

from pytest_decisiongate.benchmarks.needle.filler import Filler
from pytest_decisiongate.benchmarks.needle.settings import MOST_OPTIONS


class Records:
    """The first record is the target's, and the next ones hold the wrong options."""

    def __init__(self, seed: str, count: Callable[[str], int]) -> None:
        self._seed = seed
        self._users, self.codes = zip(*islice(self._pairs(), MOST_OPTIONS), strict=True)
        self.target: str = self._users[0]
        self._lines = list(map(_line, self._users, self.codes))
        self._count = cache(count)

    def size(self, present: int, lookalikes: int = 0) -> int:
        return sum(map(self._count, [self._lines[0], *self._others(present, lookalikes)]))

    def fillers(self) -> Iterator[str]:
        """Endless records, which no option comes from."""
        return (_line(*pair) for pair in islice(self._pairs(), MOST_OPTIONS, None))

    def context(
        self, filler: Filler[str], length: int, present: int, depth: float, lookalikes: int = 0
    ) -> str:
        """With the first `present` records: the target's at `depth`, and the rest anywhere.

        The first `lookalikes` of the rest are under ids that are one slip from the target's.
        """
        taken = filler.fitting(length - self.size(present, lookalikes))
        lines, sizes = filler.lines[:taken], filler.sizes[:taken]
        random = Random(f"{self._seed}:places:{depth}")
        for line in self._others(present, lookalikes):
            place = int(random.random() * (len(lines) + 1))
            lines.insert(place, line)
            sizes.insert(place, self._count(line))
        starts = list(accumulate(sizes, initial=0))
        lines.insert(bisect_left(starts, depth * starts[-1]), self._lines[0])
        return "\n".join(lines)

    def _others(self, present: int, lookalikes: int) -> list[str]:
        near = map(_line, self._lookalikes[:lookalikes], self.codes[1:])
        return [*near, *self._lines[1 + lookalikes : present]]

    @cached_property
    def _lookalikes(self) -> list[str]:
        near = {each for each in _slips(self.target) if each[0] != "0"}
        ids = sorted(near - {self.target})
        return Random(f"{self._seed}:lookalikes").sample(ids, len(ids))

    def _pairs(self) -> Iterator[tuple[str, str]]:
        drawn = numbers(Random(f"{self._seed}:numbers"), guarded=2)
        return zip(drawn, drawn, strict=True)


def _line(user: str, code: str) -> str:
    return f"User {user} has code {code}."


def numbers(random: Random, guarded: int) -> Iterator[str]:
    """Distinct ids and codes. None is a slip of the pen away from one of the first `guarded`."""
    taken: set[str] = set()
    while True:
        if (number := str(random.randrange(10_000, 100_000))) not in taken:
            taken.add(number)
            if guarded:
                taken.update(_slips(number))
                guarded -= 1
            yield number


def _slips(number: str) -> Iterator[str]:
    """The number with one digit changed, or two neighbours swapped."""
    for at in range(len(number)):
        yield from (f"{number[:at]}{digit}{number[at + 1 :]}" for digit in range(10))
        yield number[:at] + number[at : at + 2][::-1] + number[at + 2 :]
