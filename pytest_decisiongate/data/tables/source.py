"""A table's file as lines of text: unpacked, decoded and held to the limits."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.data.tables.rows import MAX_ROW_BYTES, TOO_LONG, Table

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Text is decoded a block ahead of the rows. Marking a bad byte lets its own row report it.
_BAD_BYTE = "\udfff"
UNREADABLE = "\udffe\n"
"""Takes the place of a log's line that is too long, or of what its packing cut off."""
codecs.register_error(__name__, lambda error: (_BAD_BYTE, error.end))


class BadLine(Exception):
    """The reader adds the row's number, since a row may span lines."""


def lines(table: Table, limit: int = MAX_ROW_BYTES) -> Iterator[str]:
    """Each with its ending. None has more than `limit` characters."""
    with _opened(table) as file:
        start = file.peek(4)
        marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark))
        encoding = next(marked, table.encoding or "utf-8")
        try:
            with io.TextIOWrapper(file, encoding, errors=__name__, newline="") as text:
                for line in (read := iter(partial(text.readline, limit + 1), "")):
                    if len(line) > limit:
                        line = _past_the_limit(table, chain([line], read))
                    if not line.isascii() and _BAD_BYTE in line:
                        line = _with_bad_bytes(table, line, encoding)
                    yield line
        except EOFError:  # A packed log that is still being written.
            if not table.damage:
                raise
            yield UNREADABLE
        except (LookupError, UnicodeError):
            raise DecisionGateError(
                f"{shown(table.path)} cannot be read with the `encoding` {encoding!r}. "
                'Name one such as "windows-1252", "gbk" or "utf-16-le".'
            ) from None


def _past_the_limit(table: Table, pieces: Iterator[str]) -> str:
    if not table.damage:
        raise BadLine(TOO_LONG)
    next((piece for piece in pieces if piece[-1] in "\r\n"), None)
    return UNREADABLE


def _with_bad_bytes(table: Table, line: str, encoding: str) -> str:
    if not table.replaces_bad_bytes:
        raise BadLine(_not_in(encoding))
    note = (
        f"some characters of {shown(table.path)} are not {encoding.removesuffix('-sig')}. If a "
        "text looks garbled, name the encoding with --encoding"
    )
    if note not in table.notes:
        table.notes.append(note)
    return line.replace(_BAD_BYTE, "\N{REPLACEMENT CHARACTER}")


def _not_in(encoding: str) -> str:
    if encoding != "utf-8":
        name = encoding.removesuffix("-sig")
        return f"it is not text in {name}. Mend the row, or save the file again as UTF-8."
    return (
        "it is not UTF-8. If the rows before it are, retype this one. Otherwise save the file as "
        "UTF-8, or name its `encoding` (--encoding). For a file from Excel, try "
        'encoding = "windows-1252", or "windows-1251" for Cyrillic and "gbk" for Chinese.'
    )


def count_line_ends(table: Table) -> int:
    """A quick pass over the bytes, so that too large a file is refused before it is parsed."""
    feeds = returns = size = 0
    with _opened(table) as file:
        for block in iter(partial(file.read, 2**20), b""):
            # Looking for one is many times quicker than counting them.
            feeds += block.count(b"\n") if b"\n" in block else 0
            returns += block.count(b"\r") if b"\r" in block else 0
            size += len(block)
            if table.is_gzip:
                table.check_unpacked(size)
    return max(feeds, returns)


@contextmanager
def _opened(table: Table) -> Iterator[gzip.GzipFile | io.BufferedReader]:
    try:
        with gzip.GzipFile(table.path) if table.is_gzip else table.path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise DecisionGateError(
            f"{shown(table.path)} is not a whole gzip file. Copy or pack it again."
        ) from None
    except OSError as error:
        raise DecisionGateError(f"cannot read {shown(table.path)}: {error.strerror}.") from None
