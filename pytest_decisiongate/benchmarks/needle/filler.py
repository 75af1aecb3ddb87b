"""The lines around a needle."""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Generic, TypeVar

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes, shown
from pytest_decisiongate.core.text import digest

Line = TypeVar("Line")
_MOST_BYTES = 10_000_000
_LONGEST_LINE = 100
_PHRASES = (
    "Before the rain came,|Late in the autumn,|On market days,|After a long winter,|At low tide,"
    "|Once the road was dry,|For want of a better plan,|Against all advice,|As the light failed,"
    "|In the week of the fair,|Soon after dawn,|When the river rose,",
    "the ferry keeper|a retired teacher|the youngest baker|our neighbour|the night porter"
    "|a travelling printer|the old surveyor|her cousin|the village doctor|a patient gardener"
    "|the harbour pilot|an apprentice",
    "mended|sketched|borrowed|measured|sold|painted|forgot|carried off|asked about|inspected"
    "|wrote about|quarrelled over",
    "a broken ladder|the copper kettle|some fishing nets|an oak table|the weather vane"
    "|a crate of pears|the garden gate|a faded map|the spare oars|a brass lamp|two wool blankets"
    "|the kitchen clock",
    "behind the mill.|and then walked home.|without telling anyone.|near the north bridge."
    "|while the others slept.|and thought little of it.|in the empty square.|with great care."
    "|beside the canal.|for the second time.|under the lime trees.|to pass the time.",
)


class Filler(Generic[Line]):
    """A longer context takes more of the same list."""

    def __init__(self, lines: Iterable[Line], count: Callable[[Line], int], most: int) -> None:
        """Keeps the first of `lines`, which may be endless, up to `most` tokens."""
        self.lines: list[Line] = []
        self.sizes: list[int] = []
        self._ends: list[int] = []
        total = 0
        for line in lines:
            size = count(line)
            if (total := total + size) > most:
                break
            self.lines.append(line)
            self.sizes.append(size)
            self._ends.append(total)

    def fitting(self, tokens: int) -> int:
        """How many of the lines fit in so many tokens."""
        return bisect_right(self._ends, tokens)


@dataclass(frozen=True)
class Prose:
    """Prose to hide records in, a sentence a line: our own, or that of a user's file."""

    lines: Sequence[str] = ()
    """Those of a user's file. Without any, the sentences are made up."""
    sha256: str | None = None

    def stream(self, random: Random) -> Iterator[str]:
        """A file is read from a random line, and round again if it is short."""
        start = random.randrange(len(self.lines) or 1)
        phrases = [each.split("|") for each in _PHRASES]
        while True:
            if self.lines:
                yield self.lines[start % len(self.lines)]
                start += 1
            else:
                yield " ".join(map(random.choice, phrases))


def read_prose(name: str | None, folder: Path) -> Prose:
    if name is None:
        return Prose()
    path = folder / name
    if path.exists() and (not path.is_file() or path.stat().st_size > _MOST_BYTES):
        raise DecisionGateError(f"the filler {shown(path)} must be a file of at most 10 MB.")
    try:
        # Spacing is dropped, so a change of line endings leaves the digest as it is.
        text = " ".join(read_bytes(path).decode("utf-8-sig").split())
    except UnicodeDecodeError:
        raise DecisionGateError(f"{shown(path)} is not UTF-8. Save it as UTF-8.") from None
    if not text:
        raise DecisionGateError(f"the filler {shown(path)} has no text.")
    if record := re.search(r"user \d{5} has code", text, re.IGNORECASE):
        raise DecisionGateError(
            f"the filler {shown(path)} has {record[0]!r}, which reads as a record. Remove it."
        )
    sentences = re.split(r"(?<=[.!?]) ", text)
    return Prose([line for each in sentences for line in _wrapped(each)], digest(text))


def _wrapped(sentence: str) -> Iterator[str]:
    """In pieces, as textwrap takes quadratic time on text with no spaces."""
    for start in range(0, len(sentence), 10_000):
        yield from textwrap.wrap(sentence[start : start + 10_000], _LONGEST_LINE)
