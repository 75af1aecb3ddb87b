"""Numbers and names as the page shows them."""

from collections.abc import Collection
from typing import Any

from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.scoring.measures import GATED

MISSING = "–"


def measure_name(name: str) -> str:
    return GATED[name][0].label if name in GATED else name


def visible(text: str) -> str:
    """Escape codes, and marks that turn the direction of text, are spelt out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c.isspace() else ascii(c)[1:-1] for c in text)


def number(value: float | None, decimals: int = 3) -> str:
    """A large number gives up decimals, and a tiny one is not passed off as 0."""
    if value is None:
        return MISSING
    if isinstance(value, int):
        return f"{value:,}"
    if 0 < value < 10**-decimals / 2:
        return f"<{10**-decimals:.{decimals}f}"
    whole_digits = len(str(int(abs(value))))
    return f"{value:z,.{max(decimals + 1 - whole_digits, 0)}f}"


def percent(share: float | None) -> str:
    """Only none is 0%, and only all is 100%."""
    if share is None:
        return MISSING
    text = f"{share:.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text) if 0 < share < 1 else text


def signed(change: float) -> str:
    return f"{change:+z.3f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    return f"{seconds:,.1f} s" if seconds >= 10 else f"{number(1000.0 * seconds, 2)} ms"


def label(value: Any, if_none: str) -> str:
    if value is None:
        return if_none
    return value if isinstance(value, str) else label_text(tuple(value))


def capitalised(text: str, names: Collection[str]) -> str:
    """A name keeps its case, and so does the p of a p-value."""
    first = text.partition(" ")[0].rstrip(",:")
    return text if first in names or first == "p" else text[:1].upper() + text[1:]
