"""A production log of any length, as one table of decisions after another."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_decisiongate.backends.logs.sample import Settings
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.stats.resampling import Ints

Progress = Callable[[Path, int], None]
"""Is told after each batch how many lines of a log have been read."""


@dataclass(kw_only=True)
class StreamSettings(Settings):
    id: str | None = None
    text: str | None = None


@dataclass(frozen=True)
class Batch:
    """Some lines of a log, in their order. Damaged ones are left out."""

    rows: Ints
    """Their numbers in the file."""
    ids: Sequence[str]
    """A log with no ids has its row numbers here."""
    texts: Sequence[Any]
    """As they were logged, or None."""
    decisions: Mapping[str, Decisions]
    """By question, and with no gold. A decision's `id` is the place of its line in this batch.

    A line that answers only other questions has no decision. One that answers none is unanswered.
    """


@dataclass
class Tally:
    """What reading a log found, beside its decisions. It is whole after the last batch."""

    lines: int = 0
    damaged: int = 0
    first_damaged: list[int] = field(default_factory=list)
    """The numbers of the first few rows that were skipped."""
    versions: Counter[str] = field(default_factory=Counter)
    other_options: Counter[str] = field(default_factory=Counter)
    """By question, the answers with options that it lacks, or without some. They are unanswered."""
    odd_option: dict[str, str] = field(default_factory=dict)
    """By question, one option in which they differ."""
    notes: list[str] = field(default_factory=list)


class LogStream:
    def __init__(
        self,
        path: Path,
        questions: Mapping[str, Question],
        settings: StreamSettings,
        *,
        keeps_picks: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """A logged pick beside probabilities counts only if it `keeps_picks`, as a policy acts on
        the likeliest label. With no `questions`, the log needs no answers.
        """
        self.path, self.tally = path, Tally()
        raise NotImplementedError

    def __iter__(self) -> Iterator[Batch]:
        raise NotImplementedError


def questions_in(paths: Sequence[Path], settings: StreamSettings) -> dict[str, Question]:
    """For where no policy says so: what these logs answer, with every label that they give."""
    raise NotImplementedError
