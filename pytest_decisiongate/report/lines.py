"""Text fitted to the terminal. rich is imported only when there is something for it to measure."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pytest_decisiongate.core.text import excerpt, printable

WIDTH = 80
MOST_MODELS = 3
"""Past this many, a model gets a row and not a column, and only the notes that matter."""
SKIPPED_IN_CI = "it could not judge, which fails in CI: "
"""Begins the reason of a gate that failed by skipping."""
_MOST_COMMANDS = 6
# Follows each character that takes two columns, so that `len` counts columns.
_SECOND_HALF = "\0"


class Message(NamedTuple):
    """One of those that close the terminal summary."""

    text: str
    good: bool
    commands: Sequence[str] = ()

    def lines(self) -> Iterator[str]:
        """A command or a line of a traceback stays whole."""
        first, *rest = self.text.split("\n")
        yield from wrapped(first)
        for line in rest:
            is_literal = line.startswith(("  File ", "    ")) or not line
            yield from [printable(line)] if is_literal else wrapped(line)
        yield from (printable(f"  {each}") for each in self.commands[:_MOST_COMMANDS])
        if more := self.commands[_MOST_COMMANDS:]:
            yield f"  and {len(more)} more commands, which -ra lists"


def said_once(sentences: Iterable[tuple[str | None, str]]) -> Iterator[str]:
    """Takes each model's name with a sentence about it, or no name with one about all.

    Sentences that differ in a figure stay apart, or a mild case would stand for a grave one.
    """
    holders: dict[tuple[bool, str], list[str]] = {}
    for model, sentence in sentences:
        holders.setdefault((bool(model), sentence), []).append(model or "")
    for (is_named, sentence), models in holders.items():
        yield f"{', '.join(dict.fromkeys(models))}: {sentence}" if is_named else sentence


def wrapped(text: str) -> list[str]:
    """With nothing that a terminal would act on. An address or a path stays whole, to be copied."""
    text = printable(text.replace("\n", " ").replace("\t", " "))
    text = "".join(c if c.isascii() else c + _SECOND_HALF * (width(c) - 1) for c in text)
    lines = textwrap.wrap(
        text, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    pieces = (piece.replace(_SECOND_HALF, "") for line in lines for piece in _broken(line))
    return list(map(printable, pieces))  # A break may have brought `::` to the start of a line.


def in_columns(rows: Sequence[Sequence[str]], widths: Sequence[int]) -> list[str]:
    """A line for each row. A column grows to hold its cells, which must be printable."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table, needed = Table.grid(), [0] * len(widths)
    for row in rows:
        table.add_row(*map(Text, row))  # A plain string would be read as markup.
        needed = [max(most, width(cell) + 1) for most, cell in zip(needed, row, strict=True)]
    for column, least, most in zip(table.columns, widths, needed, strict=False):
        column.width, column.no_wrap = max(least, most), True
    console = Console(width=sum((*widths, *needed)), height=1, force_jupyter=False)
    lines = console.render_lines(table, pad=False) if rows else []
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


def width(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)


def clipped(text: str, columns: int) -> str:
    """An excerpt that takes at most so many columns."""
    length = columns
    while width(short := excerpt(text, length)) > columns:
        length -= 1
    return short


def _broken(line: str) -> list[str]:
    if len(line) <= WIDTH or "/" in line or "\\" in line.replace("\\x", ""):
        return [line]
    # One column is spare for a wide character that the break falls in.
    return textwrap.wrap(line, WIDTH - 1, subsequent_indent="  ")
