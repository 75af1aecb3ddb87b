"""One scenario's users and codes, and the contexts that hide the target's among them."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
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
        self._sizes = list(map(count, self._lines))

    def size(self, present: int) -> int:
        return sum(self._sizes[:present])

    def others(self) -> Iterator[str]:
        """Endless records, which no option comes from."""
        return (_line(*pair) for pair in islice(self._pairs(), MOST_OPTIONS, None))

    def context(self, filler: Filler[str], length: int, present: int, depth: float) -> str:
        """With the first `present` records: the target's at `depth`, and the rest anywhere."""
        taken = filler.fitting(length - self.size(present))
        lines, sizes = filler.lines[:taken], filler.sizes[:taken]
        random = Random(f"{self._seed}:places:{depth}")
        for line, size in zip(self._lines[1:present], self._sizes[1:present], strict=True):
            place = int(random.random() * (len(lines) + 1))
            lines.insert(place, line)
            sizes.insert(place, size)
        starts = list(accumulate(sizes, initial=0))
        lines.insert(bisect_left(starts, depth * starts[-1]), self._lines[0])
        return "\n".join(lines)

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
