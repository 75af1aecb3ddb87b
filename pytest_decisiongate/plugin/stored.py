"""Finds the baselines and policies that gates will read."""

import ast
import glob
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes, shown
from pytest_decisiongate.core.policy import Policy
from pytest_decisiongate.run.project import EVALS, SNAPSHOTS

if TYPE_CHECKING:
    from pytest_decisiongate.scoring.baseline import Baseline

DEFAULT_POLICY = "policy.json"


class BaselineFolder:
    """`snapshots/`. A baseline is known by its name, whichever subfolder it lies in."""

    def __init__(self, root: Path) -> None:
        self.path = root / SNAPSHOTS
        self._read: dict[Path, tuple[int, Baseline]] = {}

    def read(self, path: Path) -> "Baseline":
        from pytest_decisiongate.scoring.baseline_file import read_baseline

        written = path.stat().st_mtime_ns
        if path not in self._read or self._read[path][0] != written:
            self._read[path] = written, read_baseline(path)
        return self._read[path][1]

    def candidates(self, name: str, module: str) -> list[Path]:
        """The one in the test module's own subfolder, or else all that have the name."""
        own = self.path / module / f"{name}.json"
        return [own] if own.exists() else self._files.get(name, [])

    def find(self, name: str, test_file: Path, *, may_borrow: bool = True) -> Path | None:
        """Unless it `may_borrow`, it passes over those of other test modules that still exist."""
        copies = self.candidates(name, test_file.stem)
        copies = [each for each in copies if may_borrow or not self._is_anothers(each, test_file)]
        if len(set(map(read_bytes, copies))) > 1:
            raise DecisionGateError(
                f"{' and '.join(map(shown, copies))} are different baselines of the same thing. "
                f"Delete all but one, or move the right one to {shown(self.path / test_file.stem)}."
            )
        return copies[0] if copies else None

    def _is_anothers(self, path: Path, test_file: Path) -> bool:
        module, folders = path.parent.name, {test_file.parent, self.path.parent / EVALS}
        pattern = f"{glob.escape(module)}.py"
        return module != test_file.stem and any(any(each.rglob(pattern)) for each in folders)

    def names(self, suite: str, condition: str, model: str | None) -> list[str]:
        """Of the whole scorecard and of its parts. With no `model`, those of every model."""
        start = f"{suite}-{condition}-"
        return [
            name
            for name in self._files
            if name.startswith(start) and model in (None, _model_in(name, start))
        ]

    def models(self, suite: str, condition: str) -> list[str]:
        start = f"{suite}-{condition}-"
        return sorted({_model_in(name, start) for name in self.names(suite, condition, None)})

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in sorted(self.path.rglob("*.json")):
            files[path.stem].append(path)
        return dict(files)


def _model_in(name: str, start: str) -> str:
    return name.removeprefix(start).partition("+")[0]


def policies_named_in(module: Path, root: Path) -> Iterator[Policy]:
    """Raises if one is damaged.

    A test names its policy only when it runs, by which time its answers are paid for. So this
    reads each file that the module's text could mean, and passes over those that are no policy.
    """
    patterns = {DEFAULT_POLICY, *_json_names(ast.parse(read_bytes(module)))}
    found = {
        folder / name
        for folder, pattern in product((root, module.parent), patterns)
        for name in glob.glob(pattern, root_dir=folder)  # noqa: PTH207
    }
    for path in sorted(filter(Path.is_file, found)):
        content = read_bytes(path)
        if all(member in content for member in (b'"suite"', b'"guarantee"', b'"versions"')) and (
            b'"scorecards"' not in content
        ):
            yield Policy.load(path)


def _json_names(module: ast.AST) -> Iterator[str]:
    for node in ast.walk(module):
        if isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp):
            pattern = _pattern(node).removeprefix("*/")
            if pattern.endswith(".json") and "\0" not in pattern:
                yield pattern


def _pattern(node: ast.AST) -> str:
    """A string, an f-string or a path joined by `/`, with a wildcard for each unknown part."""
    match node:
        case ast.Constant(value=str(text)):
            return glob.escape(text)
        case ast.JoinedStr(values=parts):
            return "".join(map(_pattern, parts))
        case ast.BinOp(left=folder, op=ast.Div(), right=name):
            return f"{_pattern(folder)}/{_pattern(name)}"
        case ast.Call(args=[ast.Constant() as only]):
            return _pattern(only)
    return "*"
