"""What a log's lines say of their request: the version that answered, its cost and its time."""

from collections.abc import Sequence
from typing import Any

from pytest_decisiongate.backends.wire import amount
from pytest_decisiongate.core.backend import is_list_of_parts
from pytest_decisiongate.core.secrets import redacted_version
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.tables.rows import Row

DETAILS = ("version", "model", "usage", "seconds", "latency_ms", "truncated", "dropped")


def details(rows: Sequence[Row]) -> dict[str, Any]:
    """Lines that repeat the same figures were one request. Those that differ are added up."""
    if all(row.cells.keys().isdisjoint(DETAILS) for row in rows):
        return {}
    requests = dict.fromkeys(map(_usage, rows))
    tokens_in, tokens_out, cost, seconds = map(_total, zip(*requests, strict=True))
    version = redacted_version(rows[-1].text("version") or rows[-1].text("model"))
    return {
        "version": excerpt(version, 200) or None,
        "input_tokens": None if tokens_in is None else round(tokens_in),
        "output_tokens": None if tokens_out is None else round(tokens_out),
        "cost": cost,
        "seconds": seconds,
        "truncated": _parts(rows, "truncated"),
        "dropped": _parts(rows, "dropped"),
    }


def _usage(row: Row) -> tuple[float | None, ...]:
    usage = each if isinstance(each := row.cells.get("usage"), dict) else {}
    billed = (amount(usage.get(name)) for name in ("input_tokens", "output_tokens", "cost"))
    seconds, milliseconds = (amount(row.cells.get(name)) for name in ("seconds", "latency_ms"))
    return *billed, seconds if milliseconds is None else milliseconds / 1000


def _total(amounts: Sequence[float | None]) -> float | None:
    known = [each for each in amounts if each is not None]
    return amount(sum(known)) if known else None


def _parts(rows: Sequence[Row], member: str) -> dict[str, Sequence[str]]:
    """A log may have a column of this name for something else."""
    cells = [cell for row in rows if isinstance(cell := row.cells.get(member), dict)]
    return {q: parts for cell in cells for q, parts in cell.items() if is_list_of_parts(parts)}
