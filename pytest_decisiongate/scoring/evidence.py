"""Whether a scorecard has enough answers for a gate to rest on it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.grid import within_limit

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.scorecard import Scorecard

_REASONS_SHOWN = 3


def unanswered_beyond(table: Decisions, limit: float) -> Decisions | None:
    """Out-of-scope items count too, but answering them cannot make up for the others."""
    table = within_limit(table)
    for rows in (table.labelled, table) if limit < 1 else ():
        if (~rows.is_answered).sum() > limit * len(rows) + 1e-9:
            return rows
    return None


def require_answers(card: "Scorecard", limit: float) -> None:
    for name, reference in card.subject.references.items():
        owed = within_limit(reference.table).labelled
        if (missing := int((~owed.is_answered).sum())) > limit * len(owed) + 1e-9:
            raise DecisionGateError(
                f"{card.model} left {missing:,} of {len(owed):,} decisions "
                f"of {name} unanswered, and {card.condition} is compared with those; "
                f"max_unanswered is {limit:.1%}."
            )
    if rows := unanswered_beyond(card.table, limit):
        raise DecisionGateError("\n".join(_explanation(card, rows, limit)))


def _explanation(card: "Scorecard", rows: Decisions, limit: float) -> Iterator[str]:
    missing = rows[~rows.is_answered]
    part = "".join(f"with {step} " for step in card.subject.parts)
    yield (
        f"{card.model} left {len(missing):,} of {len(rows):,} decisions {part}unanswered "
        f"({len(missing) / len(rows):.1%}); max_unanswered is {limit:.1%}."
    )
    for reason, count in missing.unanswered_reasons()[:_REASONS_SHOWN]:
        yield f"  {count:,} x {excerpt(reason, 300)}"
    if traceback := (missing.reason.at(0) or "").partition("\n")[2]:
        yield f"The traceback for item {excerpt(str(missing.id[0]))}:\n{traceback}"
