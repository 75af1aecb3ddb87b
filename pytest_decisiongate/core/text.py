"""Small text helpers that several layers share."""

import hashlib
import json
import math
import re
from typing import Any

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
_GITHUB_COMMANDS = (
    "error|warning|notice|debug|group|endgroup|echo|add-mask|add-path|add-matcher|remove-matcher"
    "|set-env|set-output|save-state|stop-commands"
)
# GitHub runs `::name` at the start of a line, where wrapping can put any word, or a piece of a long
# one. The ids of tests have `::` within a word, and must stay fit to be copied.
_LOG_COMMAND = re.compile(
    rf"^\s*+:(?=:)|(?<!\S):(?=:[a-z])|:(?=:(?:{_GITHUB_COMMANDS})(?:::| ))|##(?:vso)?(?=\[)",
    re.IGNORECASE,
)


def to_json(value: Any) -> str:
    """Compact JSON in the given key order, since the order of options reaches the model."""
    return _COMPACT.encode(value)


def digest(text: str, length: int = 64) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def as_text(state: Any) -> str:
    """A state as text, for models that take nothing else."""
    return state if isinstance(state, str) else json.dumps(state, ensure_ascii=False)


def excerpt(text: str, width: int = 80) -> str:
    """One short line of somebody's text, with nothing in it that a terminal would act on."""
    return shortened(printable(" ".join(text[: 4 * width].split())), width)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def printable(text: str) -> str:
    """With invisible characters spelt out, and a backslash in what a CI system would run."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return _LOG_COMMAND.sub(r"\g<0>\\", text) if "::" in text or "##" in text else text


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def slug(text: str) -> str:
    """Text that is safe in a test id and in a file name on any system."""
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-.")


def title(suite: str, condition: str) -> str:
    return suite if condition == "base" else f"{suite} ({condition})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def dollars(amount: float) -> str:
    """With at least two significant digits, since one decision costs a sliver of a cent."""
    decimals = max(1 - math.floor(math.log10(amount)), 2) if amount > 0 else 0
    return f"${amount:,.{min(decimals, 12)}f}"


def shown_cut(cut: float | None) -> str:
    """A threshold, short enough to read and never below the certified one if someone copies it."""
    if cut is None:
        return "none"
    decimals = min(3 - int(math.log10(1 - cut)), 12) if cut < 1 else 0
    return f"{math.ceil(round(cut * 10**decimals, 3)) / 10**decimals:.12g}"
