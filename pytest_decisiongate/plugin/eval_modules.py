"""Lets every project have an `evals` package, and test files of the same names.

Python keeps one module under a name. pytest would refuse the second project's file or, with
`--import-mode=importlib`, run the first one's in its place.
"""

import sys
from pathlib import Path
from types import ModuleType

import pytest

from pytest_decisiongate.run.project import EVALS

_SET_ASIDE = pytest.StashKey[dict[Path, dict[str, ModuleType]]]()
"""By the file or package that they came from."""


def make_room_for(path: Path, config: pytest.Config) -> None:
    """Before a test file, or a folder's conftest, is imported."""
    wanted = top_level(path)
    name = wanted.name.removesuffix(".py")
    held = _source(name)
    if held and held != wanted.resolve() and (_is_of_evals(held) or _is_of_evals(wanted)):
        set_aside(name, config)
    if name not in sys.modules:
        sys.modules.update(config.stash.get(_SET_ASIDE, {}).pop(wanted.resolve(), {}))


def set_aside(name: str, config: pytest.Config) -> None:
    if source := _source(name):
        names = [each for each in sys.modules if each.partition(".")[0] == name]
        kept = config.stash.setdefault(_SET_ASIDE, {}).setdefault(source, {})
        kept |= {each: sys.modules.pop(each) for each in names}


def top_level(path: Path) -> Path:
    """The outermost package that holds a file or folder, or else that itself."""
    while (path.parent / "__init__.py").is_file() and path.parent.name.isidentifier():
        path = path.parent
    return path


class FirstConftests:
    """pytest imports the conftests of the paths that it is given before it collects anything."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_plugin_registered(self, plugin: object) -> None:
        if getattr(plugin, "__name__", None) == f"{EVALS}.conftest":
            set_aside(EVALS, self._config)


def _source(name: str) -> Path | None:
    if not (file := getattr(sys.modules.get(name), "__file__", None)):
        return None
    path = Path(file)
    return (path.parent if path.name == "__init__.py" else path).resolve()


def _is_of_evals(source: Path) -> bool:
    if source.suffix == ".py":
        return source.parent.name == EVALS
    return source.name == EVALS and (source / "__init__.py").is_file()
