"""Finds the items whose text, or nearly that text, is in a model's training data."""

import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

LEVELS = ("exact", "normalised", "near")
_CHARACTER_JACCARD, _WORD_JACCARD = 0.8, 0.9
_PAIRS_AT_ONCE = 10_000_000
_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation, " "))


class Match(NamedTuple):
    level: str
    training_row: int


def overlaps(tested: Sequence[str], training: Sequence[str]) -> dict[int, Match]:
    """For each tested text that has one, by its place, a match at the strictest level."""
    plain_tested, plain_training = (list(map(_normalised, each)) for each in (tested, training))
    searches = (
        ("exact", _equal(tested, training)),
        ("normalised", _equal(plain_tested, plain_training)),
        ("near", _similar(plain_tested, plain_training, _five_grams, _CHARACTER_JACCARD)),
        ("near", _similar(plain_tested, plain_training, _words, _WORD_JACCARD)),
    )
    found: dict[int, Match] = {}
    for level, pairs in searches:
        for place, row in pairs:
            found.setdefault(place, Match(level, row))
    return dict(sorted(found.items()))


def _normalised(text: str) -> str:
    return " ".join(text.casefold().translate(_TO_SPACES).split())


def _five_grams(text: str) -> set[str]:
    return {text[start : start + 5] for start in range(len(text) - 4)}


def _words(text: str) -> set[str]:
    return set(text.split())


def _equal(tested: Sequence[str], training: Sequence[str]) -> Iterator[tuple[int, int]]:
    rows = {text: row for row, text in reversed(list(enumerate(training))) if text}
    return ((place, rows[text]) for place, text in enumerate(tested) if text in rows)


def _similar(
    tested: Sequence[str], training: Sequence[str], pieces: Callable[[str], set[str]], least: float
) -> Iterator[tuple[int, int]]:
    """The pairs with that Jaccard index. Shared pieces are counted by a sparse product."""
    from scipy.sparse import csr_array

    columns = {piece: n for n, piece in enumerate(set().union(*map(pieces, tested)))}

    def counted(texts: Iterable[str]) -> tuple[Any, Any]:
        sets = list(map(pieces, texts))
        known = [[columns[piece] for piece in each if piece in columns] for each in sets]
        starts = np.cumsum([0, *map(len, known)])
        cells = np.ones(starts[-1]), [column for row in known for column in row], starts
        return csr_array(cells, shape=(len(sets), len(columns))), np.array(list(map(len, sets)))

    ours, our_sizes = counted(tested)
    step = max(_PAIRS_AT_ONCE // len(tested), 1)
    for start in range(0, len(training) if columns else 0, step):
        theirs, their_sizes = counted(training[start : start + step])
        shared = (theirs @ ours.T).tocoo()
        union = their_sizes[shared.row] + our_sizes[shared.col] - shared.data
        near = shared.data >= least * union - 1e-9
        yield from zip(shared.col[near].tolist(), (start + shared.row[near]).tolist(), strict=True)
