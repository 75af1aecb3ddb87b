"""Models whose backend comes from a user's own `backend` fixture."""

import inspect
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pytest


@dataclass(frozen=True)
class Override:
    origin: str
    """The file and name of the fixture."""
    wraps_ours: bool
    needs: tuple[tuple[str, str], ...]
    """The name and origin of each fixture that it is made from, itself included."""

    @classmethod
    def find(cls, metafunc: pytest.Metafunc, root: Path) -> Self | None:
        test = metafunc.definition
        chain = definitions(test, "backend") if "backend" in metafunc.fixturenames else ()
        if not chain or is_ours(chain[-1]):
            return None

        def needs(name: str, seen: set[str]) -> Iterator[tuple[str, str]]:
            if name not in seen:
                seen.add(name)
                theirs = [each for each in definitions(test, name) if not is_ours(each)]
                yield name, _origin(theirs[-1], root) if theirs else ""
                for definition in theirs:
                    for argument in definition.argnames:
                        yield from needs(argument, seen)

        innermost = next((each for each in chain[::-1] if "backend" not in each.argnames), None)
        wraps_ours = innermost is not None and is_ours(innermost)
        return cls(_origin(chain[-1], root), wraps_ours, tuple(needs("backend", set())))

    def recipe(self, test: pytest.Function) -> str:
        """All that this test's backend is made from. It may hold addresses in this process."""
        parameters = test.callspec.params
        return repr([(*need, parameters.get(need[0])) for need in self.needs])


def definitions(
    node: pytest.Item | pytest.Collector, name: str
) -> "Sequence[pytest.FixtureDef[Any]]":
    """Those of a fixture that a node sees, the one that wins last.

    pytest has no public way to tell before a test runs. By then it is too late to know which
    models a test needs, and so to plan, forecast and refuse a run before anything is paid.
    """
    return node.session._fixturemanager.getfixturedefs(name, node) or ()  # noqa: SLF001


def let_theirs_win(session: pytest.Session, names: Iterable[str]) -> None:
    """Since pytest 9.1, fixtures that are added during collection override the root conftest's."""
    if not hasattr(pytest, "register_fixture"):
        return
    for name in names:
        chain = definitions(session, name)
        for each in chain[:-1] if chain and is_ours(chain[-1]) else ():
            pytest.register_fixture(
                name=name,
                func=each.func,
                node=session,
                scope=each.scope,
                params=each.params,
                ids=each.ids,
            )


def portable(recipe: str) -> str:
    """A recipe as far as it is the same in every process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", recipe)


def is_ours(definition: "pytest.FixtureDef[Any]") -> bool:
    return str(definition.func.__module__).startswith("pytest_decisiongate.")


def _origin(definition: "pytest.FixtureDef[Any]", root: Path) -> str:
    function = inspect.unwrap(definition.func)
    file = Path(inspect.getfile(function))
    if "site-packages" in file.parts:
        return f"{function.__module__}::{function.__qualname__}"
    return f"{Path(os.path.relpath(file, root)).as_posix()}::{function.__qualname__}"
