"""`decisiongate suites` and `models`: what there is to choose from. They read no rows."""

import inspect
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any

from pytest_decisiongate.backends import backend_names, find_factory
from pytest_decisiongate.backends.local.model import install_command, missing
from pytest_decisiongate.benchmarks import BENCHMARKS, find_benchmark
from pytest_decisiongate.benchmarks.benchmark import Benchmark
from pytest_decisiongate.cli.freezing import size_of
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.definition import BenchmarkDefinition
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.report.lines import WIDTH, wrapped
from pytest_decisiongate.run.project import Project
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.scoring.settings import read_settings

_INDENT = 11
_Facts = Iterator[tuple[str, str]]


def add_suites(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("suites", help="list the built-in benchmarks and this project's suites")
    parser.set_defaults(run=_suites)


def _suites(_: Namespace) -> int:
    print("Built-in benchmarks. To add one: decisiongate init --benchmark NAME")
    for name in BENCHMARKS:
        benchmark = find_benchmark(name)
        _show(name, _benchmark_facts(benchmark))
    if project := Project.find([Path.cwd()]):
        print("\nSuites of this project. To run one: pytest evals -m NAME")
        for name in project.suites:
            _show(name, _suite_facts(project, name))
    return 0


def _benchmark_facts(benchmark: Benchmark) -> _Facts:
    yield "size", benchmark.description
    yield "labels", benchmark.labels
    yield "licence", benchmark.licence
    yield "cite", benchmark.citation
    if not benchmark.pinned:
        yield "note", "The first freeze checks its files against a third party's hashes"


def _suite_facts(project: Project, name: str) -> _Facts:
    """One suite's mistake is listed with it, and hides no other suite."""
    try:
        suite = Suite(project.suite_folder(name))
        if isinstance(definition := suite.definition, BenchmarkDefinition):
            yield "source", f"the benchmark {definition.benchmark}"
        else:
            yield "source", definition.data
            if definition.description:
                yield "about", definition.description
        if not suite.manifest_path.exists():
            yield "size", f"not frozen yet. Run: decisiongate freeze {name}"
            return
        yield "size", size_of(suite.manifest)
        if others := [each for each in suite.manifest.conditions if each != BASE]:
            yield "also", ", ".join(others)
    except DecisionGateError as error:
        yield "error", str(error)


def _show(name: str, facts: _Facts) -> None:
    print(f"\n{excerpt(name, WIDTH)}")
    for heading, text in facts:
        first = f"  {heading}".ljust(_INDENT)
        lines = textwrap.wrap(
            excerpt(text, 10 * WIDTH),
            WIDTH,
            initial_indent=first,
            subsequent_indent=" " * _INDENT,
            break_on_hyphens=False,
        )
        print(*lines, sep="\n")


def add_models(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("models", help="list the backends, their settings and what is installed")
    parser.set_defaults(run=_models)


def _models(_: Namespace) -> int:
    print("Write a model as BACKEND[:MODEL][,key=value...]. A setting with * must be given.")
    for name in dict.fromkeys(backend_names()):
        try:
            factory = find_factory(name)
        except DecisionGateError as error:
            print("", *wrapped(f"{name}: {error}"), sep="\n")
        else:
            print("", *_described(name, factory), sep="\n")
    settings = read_settings(Path.cwd())
    print("", *wrapped(f"Default: {', '.join(settings.default_models)}"), sep="\n")
    if settings.models:
        print(*wrapped(f"Named in pyproject.toml: {', '.join(settings.models)}"), sep="\n")
    return 0


def _described(name: str, factory: Any) -> Iterator[str]:
    absent = missing(getattr(factory, "libraries", ())) if hasattr(factory, "extra") else []
    about = (factory.__doc__ or "").strip().partition("\n")[0]
    yield from wrapped(f"{name} ({'not installed' if absent else 'installed'}): {about}")
    yield from wrapped(f"  settings: {', '.join(_settings(factory)) or 'none'}")
    if absent:
        yield f"  {install_command(factory.extra)}"


def _settings(factory: Any) -> Iterator[str]:
    own = fields(factory) if is_dataclass(factory) else ()
    computed = {each.name for each in own if each.default_factory is not MISSING}
    for key, parameter in inspect.signature(factory).parameters.items():
        default = parameter.default
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            yield "..."
        elif default is parameter.empty:
            yield f"{key}*"
        elif default in (None, "") or key in computed:
            yield key
        else:
            yield f"{key}={str(default).lower() if isinstance(default, bool) else default}"
