"""What the parts of the terminal summary share."""

import textwrap
from typing import Any
from unicodedata import east_asian_width

from pytest_decisiongate.core.text import excerpt, printable

WIDTH = 80
MOST_MODELS = 3
"""Past this many, a model gets a row and not a column, and only the notes that matter."""
Record = dict[str, Any]
# Follows each character that takes two columns, so that `len` counts columns.
_SECOND_HALF = "\0"


def wrapped(text: str) -> list[str]:
    """With nothing that a terminal would act on. An address or a path stays whole, to be copied."""
    text = _spread(printable(text.replace("\n", " ").replace("\t", " ")))
    lines = textwrap.wrap(
        text, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    pieces = (piece.replace(_SECOND_HALF, "") for line in lines for piece in _broken(line))
    return list(map(printable, pieces))  # A break may have brought `::` to the start of a line.


def width(text: str) -> int:
    return len(_spread(text))


def padded(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def clipped(text: str, columns: int) -> str:
    """An excerpt that takes at most so many columns."""
    length = columns
    while width(short := excerpt(text, length)) > columns:
        length -= 1
    return short


def _spread(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c + _SECOND_HALF * (east_asian_width(c) in "WF") for c in text)


def _broken(line: str) -> list[str]:
    if len(line) <= WIDTH or "/" in line or "\\" in line.replace("\\x", ""):
        return [line]
    # One column is spare for a wide character that the break falls in.
    return textwrap.wrap(line, WIDTH - 1, subsequent_indent="  ")
