"""Keeps one project's code from answering for another's.

A process has one module of each name, and models are asked from threads, so two projects cannot
take turns with a name. Each name goes to the one project that needs it, or the run is refused.
"""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.plugin.case import Case
from pytest_decisiongate.plugin.eval_modules import top_level
from pytest_decisiongate.plugin.state import State, States
from pytest_decisiongate.run.project import EVALS, Project
from pytest_decisiongate.run.spec import parse_spec

Evals = Sequence[tuple[Case, pytest.Function]]


class OwnModules:
    """An import finder, which takes each claimed name from its project whatever `sys.path` says."""

    def __init__(self, states: States) -> None:
        self._states = states
        self._roots: dict[str, Path] = {}
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        states.config.add_cleanup(lambda: sys.meta_path.remove(self))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, [str(self._roots[name])]) if name in self._roots else None
        if spec and spec.submodule_search_locations is not None:
            # Those of a package without __init__.py would follow sys.path.
            spec.submodule_search_locations = [str(self._roots[name] / name)]
        return spec

    def claim(self, state: State, evals: Evals) -> None:
        """Raises if a module that the evals need would be another project's."""
        root = state.project.root.resolve()
        tests = {test.path.resolve() for _, test in evals}
        conftests = {
            folder / "conftest.py"
            for test in tests
            for folder in test.parents
            if folder.is_relative_to(root)
        }
        needed = _needed(root, _named_modules(state, evals), tests | conftests)
        for name, is_own in sorted(needed.items()):
            if other := self._rival(name, root) if is_own else self._lender(name, root):
                raise DecisionGateError(
                    f"its evals need the module {name!r}, and would get {shown(other)} instead, "
                    "since one process has one module of each name. Run each project by itself, "
                    "from its own folder, or give the modules different names."
                )

    def _rival(self, name: str, root: Path) -> Path | None:
        if (first := self._roots.setdefault(name, root)) != root:
            return _entry(first, name)
        imported = _places(getattr(sys.modules.get(name), "__spec__", None))
        around = [self._states.config.rootpath.resolve(), *self._other_roots(root)]
        for place in imported:
            project = Project.find([place])
            if not (project and project.root == root) and any(map(place.is_relative_to, around)):
                return place
        return None

    def _lender(self, name: str, root: Path) -> Path | None:
        """A project that lacks the module may take it from one above it, but from no other."""
        others = [each for each in self._other_roots(root) if not root.is_relative_to(each)]
        places = [_entry(each, name) for each in others if _files(each, name)]
        with suppress(ImportError, ValueError):
            places += _places(importlib.util.find_spec(name))
        for place in places:
            if any(place.is_relative_to(each) for each in others):
                project = Project.find([place])
                if not (project and project.root == root):
                    return place
        return None

    def _other_roots(self, root: Path) -> list[Path]:
        return [other for each in self._states if (other := each.project.root.resolve()) != root]


def _named_modules(state: State, evals: Evals) -> Iterator[str]:
    """Those of `python:` models and of rules."""
    run = state.evaluation.run
    specs = list(run.specs) if any(case.spec or not case.override for case, _ in evals) else []
    for spec in [each for each in specs if each.backend == "cascade"]:
        stages = filter(None, map(spec.settings.get, ("first", "second")))
        specs += [parse_spec(str(text), run.settings.models) for text in stages]
    targets = [spec.settings.get("model") for spec in specs if spec.backend == "python"]
    for suite in {case.suite for case, _ in evals if not case.check}:
        questions = getattr(run.suite(suite).definition, "questions", {})
        targets += [question.rule for question in questions.values()]
    return (str(target).partition(":")[0] for target in targets if target)


def _needed(root: Path, modules: Iterable[str], test_files: set[Path]) -> dict[str, bool]:
    """The top-level names that import statements lead to, and whether the project has each."""
    needed: dict[str, bool] = {}
    seen = set(test_files)
    # pytest has imported the test files, each while its own `evals` package had that name.
    waiting = [(module, True) for module in modules]
    waiting += [each for file in test_files for each in _imports(file)]
    while waiting:
        module, is_to_come = waiting.pop()
        name, files = module.partition(".")[0], _files(root, module)
        if name.isidentifier() and name not in sys.stdlib_module_names:
            if is_to_come or name != EVALS:
                needed[name] = needed.get(name, False) or bool(files)
            for file in set(files) - seen:
                seen.add(file)
                waiting += [(each, is_to_come or later) for each, later in _imports(file, root)]
    return needed


def _imports(file: Path, root: Path | None = None) -> Iterator[tuple[str, bool]]:
    """The modules that a file may import, and whether it does so only in a function."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):  # Importing it will say what is wrong.
        return
    package = file.relative_to(root or top_level(file).parent).parent.parts
    functions = (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
    deferred = {inner for function in functions for inner in ast.walk(function)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node in deferred) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) - node.level + 1] if node.level else ()
            for alias in node.names:
                yield ".".join(filter(None, (*above, node.module, alias.name))), node in deferred


def _files(root: Path, module: str) -> list[Path]:
    """Those in the project that importing the module runs."""
    parts = module.split(".")
    stems = [root.joinpath(*parts[: count + 1]) for count in range(len(parts))]
    files = (path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py")))
    return list(filter(Path.is_file, files))


def _entry(root: Path, name: str) -> Path:
    return root / name if (root / name).is_dir() else root / f"{name}.py"


def _places(spec: ModuleSpec | None) -> list[Path]:
    """Where a module comes from, unless that is an installed copy."""
    if spec is None:
        return []
    found = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    places = (Path(each).resolve() for each in found)
    return [each for each in places if not {"site-packages", "dist-packages"} & set(each.parts)]
