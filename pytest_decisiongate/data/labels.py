"""Labels as people type them."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar

from pytest_decisiongate.core.errors import suggest
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.tables.paths import parsed, unpacked
from pytest_decisiongate.data.tables.rows import Row

_QUOTED = "|".join(rf"{quote}(?:[^{quote}\\]|\\.)*+{quote}" for quote in "'\"")
_WHOLE_NUMBER = re.compile(r"-?\d+[.,]0")
_MISSING = {
    *("", "null", "(null)", "nil", "nan", "na", "n/a", "#n/a", "n.a.", "<na>", "\\n", "undefined"),
    *("(blank)", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "??", "???", "tbd"),
}

T = TypeVar("T")


def tidy(text: str) -> str:
    """A label without what an editor or a spreadsheet adds: `1.0` is `1`, but `007` stays."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return text[:-2] if _WHOLE_NUMBER.fullmatch(text) else text


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """What is left of a label when spellings that mean the same are made equal."""
    return tidy(text).casefold()


def is_missing(text: str) -> bool:
    """Python writes `None`. In lower case it is a common name for a class."""
    return text.strip() == "None" or text.strip().casefold() in _MISSING


def look_up(
    row: Row, column: str, meanings: Mapping[str, T], remedy: str = "", text: str | None = None
) -> T:
    """The meaning of a cell, or of `text` in it, among `meanings` keyed by folded text."""
    text = row.text(column) if text is None else text
    if (key := folded(text)) not in meanings:
        known = suggest(key, filter(None, meanings))
        raise row.error(column, f"{excerpt(text, 40)!r} is not known. {known} {remedy}".strip())
    return meanings[key]


def structured(row: Row, column: str) -> Any:
    """The cell, or the list or object that its text spells as JSON or pandas would."""
    return unpacked(row.cells.get(column))


def listed(row: Row, column: str, separator: str | None) -> list[str]:
    """The labels in a cell that holds any number of them."""
    cell = row.cells.get(column)
    if not isinstance(cell, list):
        text = cell.strip() if isinstance(cell, str) else row.text(column)
        # JSON, Python and numpy quote each label; numpy puts no commas between them.
        if re.fullmatch(rf"[\[({{](?:[\s,]*+(?:{_QUOTED}))*+[\s,]*+[\])}}]", text):
            cell = [parsed(each) for each in re.findall(_QUOTED, text)]
        else:
            text = re.sub(r"(?s)^[\[{](.*)[\]}]$", r"\1", text)
            cell = text.split(separator) if separator else re.split(r"[;|,\n]", text)
    if any(isinstance(each, dict | list) or each is None for each in cell):
        raise row.error(column, "expected a list of labels.")
    return [label for each in cell if (label := tidy(str(each)))]
