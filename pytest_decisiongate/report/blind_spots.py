"""The labels that a threshold gets wrong, in words."""

from collections.abc import Iterator, Sequence

from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.scoring.blind_spots import BlindSpots, LabelErrors

_MOST_NAMED = 3


def blind_spots_text(spots: BlindSpots, *, balanced: bool = False) -> str | None:
    """What follows "but", or None if there is nothing to tell."""
    return "; ".join(_clauses(spots, balanced)) or None


def _clauses(spots: BlindSpots, balanced: bool) -> Iterator[str]:
    if spots.missed:
        yield missed_text(spots.missed)
    if spots.risky:
        labels = _listed(spots.risky, "accepted answers are wrong")
        yield f"the risk is over the promise when it answers {labels}"
    if commonest := spots.as_good:
        whole = "these rows" if balanced else "the traffic"
        yield (
            f"it does no better than always answering {_quoted(label_text(commonest.answer))}, "
            f"which is wrong on {commonest.risk:.1%} of {whole}"
        )


def missed_text(missed: Sequence[LabelErrors]) -> str:
    return f"it is blind to {_listed(missed, 'rows are accepted as something else')}"


def _listed(labels: Sequence[LabelErrors], counts_of: str) -> str:
    """Only the first label says what its counts are of."""
    named = [
        f"{_quoted(label)} ({errors:,} of {rows:,}{'' if place else f' {counts_of}'})"
        for place, (label, errors, rows) in enumerate(labels[:_MOST_NAMED])
    ]
    if more := len(labels[_MOST_NAMED:]):
        named.append(counted(more, "more label"))
    return " and ".join(filter(None, (", ".join(named[:-1]), named[-1])))


def _quoted(label: str) -> str:
    return repr(excerpt(label, 40))
