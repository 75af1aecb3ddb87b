"""Keeps a spreadsheet from running a CSV cell as a formula, and undoes that in our own sheets."""

import re

DRAW_COLUMN = "sample"
DRAW = re.compile(r"([0-9a-f]{8})/(\d{1,9})/(\d{1,12})/([\d.e-]+)/([0-9a-f]{8})/([0-9a-f]{4})")
"""The cell by which a row of `decisiongate sample` is known."""
_FORMULA = re.compile(r"'*+\s*+[-=+@\N{FULLWIDTH EQUALS SIGN}]|'*+[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
