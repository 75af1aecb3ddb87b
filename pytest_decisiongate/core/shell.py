"""Commands that are printed to be pasted."""

import re
import shlex
import sys
from collections.abc import Iterable


def quoted(word: str) -> str:
    """cmd.exe keeps single quotes, so Windows gets double ones, which PowerShell reads too."""
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    # A backslash is special only before a quote.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))
