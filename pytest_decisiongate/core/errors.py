"""Errors that are written for the user and shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from pytest_decisiongate.core.text import printable_lines

_LISTED_CHOICES = 15


class DecisionGateError(Exception):
    """A problem that the user can mend. The message says what, where and the remedy."""

    def __str__(self) -> str:
        """It may quote a label that a terminal or a CI system would act on."""
        return printable_lines(super().__str__())


class BadInput(DecisionGateError, ValueError):
    """An argument of the library cannot be what it was passed as."""


class Outage(DecisionGateError):
    """The model cannot answer at all: a bad key, spent credit, a server that stays down."""


class Unsupported(DecisionGateError):
    """The model cannot take this suite, so its tests skip."""


class PolicyMismatch(DecisionGateError):
    """A policy was given a question or a model version that it was not fitted for."""


class UnknownModel(DecisionGateError):
    """A comparison was asked about a model that did not run."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """The sentence that follows "unknown name": the near match, or else the choices."""
    known = list(choices)
    if near := get_close_matches(name, known, n=1):
        return f"Did you mean {near[0]!r}?"
    if not known:
        return "There are none."
    more = ", ..." if len(known) > _LISTED_CHOICES else "."
    return f"Choose from: {', '.join(map(repr, known[:_LISTED_CHOICES]))}{more}"
