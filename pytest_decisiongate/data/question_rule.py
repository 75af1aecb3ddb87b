"""A team's function from the other questions' answers to one question's label.

It is run once along every path that answers could lead it down. That finds its mistakes before a
request is paid for, and lets probabilities be pushed through it exactly.
"""

import inspect
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple, NoReturn

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.question import NOUL_KEYS, Label, Question, members
from pytest_decisiongate.core.secrets import users_traceback
from pytest_decisiongate.core.text import excerpt

MOST_PATHS = 50_000


class Atom(NamedTuple):
    """What a rule can look at: a question's label, or whether a multi has one of its labels."""

    question: str
    member: str | None = None

    def value_in(self, label: Label) -> str:
        return str(label) if self.member is None else NOUL_KEYS[self.member in members(label)]


class Path(NamedTuple):
    read: Mapping[Atom, str]
    """What the rule looked at, in that order, and what it saw."""
    label: str


class ComposingRule(ABC):
    name: str
    """Of the question that it decides."""
    paths: list[Path]
    atoms: list[Atom]

    @abstractmethod
    def values(self, atom: Atom) -> tuple[str, ...]: ...

    def apply(self, labels: Mapping[str, Label | None]) -> tuple[str | None, list[str]]:
        """The rule's label and the questions that it read. None if it lacked the last of them."""
        lacking: list[str] = []

        def look_up(atom: Atom) -> str:
            label = labels.get(atom.question)
            if label is not None and atom.value_in(label) in self.values(atom):
                return atom.value_in(label)
            # The rule could catch an exception, so it runs on and its result is thrown away.
            lacking.append(atom.question)
            return self.values(atom)[0]

        path = self._follow(look_up)
        read = list(dict.fromkeys(atom.question for atom in path.read))
        return (None, read[: read.index(lacking[0]) + 1]) if lacking else (path.label, read)

    @abstractmethod
    def _follow(self, look_up: Callable[[Atom], str]) -> Path: ...


class QuestionRule(ComposingRule):
    def __init__(self, suite: str, name: str, target: str, asked: Mapping[str, Question]) -> None:
        """Imports `target` and tries it out. `asked` has all the suite's questions."""
        self.name = name
        self._title = f"the rule {target}, for question {name!r} of suite {suite!r},"
        if name not in asked:
            raise DecisionGateError(f"{self._title} has no labelled row to be scored on.")
        self._question = asked[name]
        self._others = {other: each for other, each in asked.items() if other != name}
        self._function = self._load(target)
        self.paths = self._explore()
        self.atoms = list(dict.fromkeys(atom for path in self.paths for atom in path.read))
        if not self.atoms:
            raise DecisionGateError(f"{self._title} looks at no other question's answer.")

    def values(self, atom: Atom) -> tuple[str, ...]:
        return self._others[atom.question].labels if atom.member is None else NOUL_KEYS

    def _load(self, target: str) -> Callable[..., Any]:
        try:
            function = pkgutil.resolve_name(target)
        except (ModuleNotFoundError, AttributeError) as error:
            raise DecisionGateError(
                f"{self._title} cannot be loaded: {error}. The module must be installed, or lie "
                "in the folder that holds fixtures/."
            ) from None
        except (Exception, SystemExit) as error:
            raise DecisionGateError(
                f"{self._title} cannot be loaded: {users_traceback(error)}"
            ) from None
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise DecisionGateError(f"{self._title} is not a plain function.")
        return function  # type: ignore[no-any-return]

    def _explore(self) -> list[Path]:
        paths: list[Path] = []
        starts: list[dict[Atom, str]] = [{}]
        while starts:
            start = starts.pop()
            paths.append(path := self._follow_from(start))
            steps = list(path.read.items())
            if steps[: len(start)] != list(start.items()):
                raise DecisionGateError(
                    f"{self._title} does not always do the same with the same answers. "
                    "It must depend on nothing else."
                )
            for depth, (atom, _) in enumerate(steps[len(start) :], len(start)):
                starts += [dict(steps[:depth]) | {atom: other} for other in self.values(atom)[1:]]
            if len(paths) + len(starts) > MOST_PATHS:
                raise DecisionGateError(
                    f"{self._title} can meet more than {MOST_PATHS:,} combinations of answers, "
                    "the limit. Have it return as soon as it can, and look at an answer only "
                    "where it needs it."
                )
        return paths

    def _follow_from(self, start: Mapping[Atom, str]) -> Path:
        return self._follow(lambda atom: start[atom] if atom in start else self.values(atom)[0])

    def _follow(self, look_up: Callable[[Atom], str]) -> Path:
        read: dict[Atom, str] = {}

        def reading(atom: Atom) -> str:
            if atom not in read:
                read[atom] = look_up(atom)
            return read[atom]

        try:
            returned = self._function(_Answers(self._others, reading))
        except _Misuse as error:
            raise DecisionGateError(f"{self._title} {error}") from None
        except (Exception, SystemExit) as error:
            raise DecisionGateError(
                f"{self._title}{self._given(read)} raised {users_traceback(error)}"
            ) from None
        is_noul, labels = self._question.type == "noul", self._question.labels
        label = NOUL_KEYS[returned] if is_noul and isinstance(returned, bool) else returned
        if not isinstance(label, str) or label not in labels:
            remedy = "Return True or False." if is_noul else suggest(str(label), labels)
            raise DecisionGateError(
                f"{self._title}{self._given(read)} returned {excerpt(repr(returned), 40)}, which "
                f"is no option. {remedy}"
            )
        return Path(read, labels[labels.index(label)])

    def _given(self, read: Mapping[Atom, str]) -> str:
        def shown(atom: Atom, value: str) -> str:
            if atom.member is not None:
                return f"{atom.member!r} {'in' if value == 'true' else 'not in'} {atom.question}"
            is_noul = self._others[atom.question].type == "noul"
            return f"{atom.question} = {value.title() if is_noul else repr(value)}"

        return f" given {', '.join(shown(*step) for step in read.items())}," if read else ""


class _Misuse(BaseException):
    """Neither `answers.get()` nor a rule's own `except Exception` can hide this."""


class _Answers(Mapping[str, object]):
    def __init__(self, questions: Mapping[str, Question], read: Callable[[Atom], str]) -> None:
        self._questions, self._read = questions, read

    def __getitem__(self, name: str) -> object:
        if name not in self._questions:
            known = suggest(str(name), self._questions)
            raise _Misuse(f"looks up {name!r}, which is none of the other questions. {known}")
        question = self._questions[name]
        if question.type == "multi":
            return _Selected(name, question.labels, self._read)
        label = self._read(Atom(name))
        return label == "true" if question.type == "noul" else _Label(label)

    def __iter__(self) -> Iterator[str]:
        return iter(self._questions)

    def __len__(self) -> int:
        return len(self._questions)


class _Label(str):
    """Refuses what a string would silently get wrong: "no" is true, and "high" < "low"."""

    __slots__ = ()

    def __bool__(self) -> NoReturn:
        raise _Misuse(
            f"takes the label {self!r} as true or false, and every label would be true. Compare "
            'it with ==, or give its question type = "noul".'
        )

    def _refuse_order(self, _: object) -> NoReturn:
        raise _Misuse(
            f"compares the label {self!r} by size, and labels are text. Use == or `in`, or int() "
            "on a label that is a number."
        )

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | float):
            raise _Misuse(
                f"compares the label {self!r} with {other!r}, and labels are text. Put that in "
                "quotes, or use int() on the label."
            )
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__
    __lt__ = __le__ = __gt__ = __ge__ = _refuse_order


class _Selected(Set[str]):
    """A multi's labels. Each is read only when asked for, as there are too many subsets to try."""

    def __init__(self, name: str, labels: tuple[str, ...], read: Callable[[Atom], str]) -> None:
        self._name, self._labels, self._read = name, labels, read

    def __contains__(self, label: object) -> bool:
        if label not in self._labels:
            known = suggest(str(label), self._labels)
            raise _Misuse(f"looks for {label!r} in {self._name}, which has no such label. {known}")
        return self._read(Atom(self._name, str(label))) == "true"

    def __iter__(self) -> Iterator[str]:
        return (label for label in self._labels if label in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)

    @classmethod
    def _from_iterable(cls, labels: Iterable[Any]) -> frozenset[Any]:
        """What `&`, `|` and `-` return."""
        return frozenset(labels)
