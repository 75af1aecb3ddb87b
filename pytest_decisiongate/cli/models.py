"""`decisiongate models`: the backends, their settings and what is installed."""

import inspect
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any

from pytest_decisiongate.backends import backend_names, find_factory
from pytest_decisiongate.backends.local.model import install_command, missing
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.report.lines import wrapped
from pytest_decisiongate.scoring.settings import read_settings


def add_models(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("models", help="list the backends, their settings and what is installed")
    parser.set_defaults(run=_models)


def _models(_: Namespace) -> int:
    print("A spec reads BACKEND[:MODEL][,key=value...]. A setting with * must be given.")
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
    absent = missing(getattr(factory, "libraries", ())) if hasattr(factory, "checkpoint") else []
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
