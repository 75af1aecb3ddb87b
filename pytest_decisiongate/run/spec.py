"""Model specs: `BACKEND[:MODEL][,key=value...]`, or a name from the settings."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pytest_decisiongate.backends import backend_names
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.text import digest, slug

_LONGEST_NAME = 80
_SECRET_KEY = re.compile(r"(api_?)?key|token|secret|password", re.IGNORECASE)


@dataclass(frozen=True)
class ModelSpec:
    name: str
    backend: str
    settings: Mapping[str, Any]
    """Everything that the backend is given, `model` included."""
    text: str
    """As the user gave it."""
    trained_on: tuple[str, ...] = ()
    hourly_rate: float | None = None


def parse_specs(texts: Sequence[str], named: Mapping[str, Mapping[str, Any]]) -> list[ModelSpec]:
    specs: dict[str, ModelSpec] = {}
    for text in dict.fromkeys(texts):
        spec = parse_spec(text, named)
        # Baseline files carry the name, and some file systems ignore case.
        if specs.setdefault(spec.name.casefold(), spec) is not spec:
            raise DecisionGateError(
                f"two models are named {spec.name!r}. Add ,name=ANOTHER to one of them."
            )
    return list(specs.values())


def parse_spec(text: str, named: Mapping[str, Mapping[str, Any]]) -> ModelSpec:
    head, *pairs = (part.strip() for part in text.split(","))
    backend, _, model = head.partition(":")
    settings: dict[str, Any] = {}
    if head in named:
        settings = {"name": head, **named[head]}
        backend, _, model = str(settings.pop("backend", head)).partition(":")
    if model:
        settings["model"] = model
    for position, pair in enumerate(pairs, start=1):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise DecisionGateError(
                f"setting {position} of the model {head!r} is not key=value. "
                "Write a model as BACKEND[:MODEL][,key=value...]."
            )
        settings[key] = value

    if backend not in backend_names(backend):
        if head in named and "backend" not in named[head]:
            raise DecisionGateError(
                f'[tool.decisiongate.models.{head}] needs a backend, such as backend = "jev".'
            )
        choices = [*named, *backend_names()]
        raise DecisionGateError(
            f"there is no model or backend {backend!r}. {suggest(backend, choices)}"
        )
    if secret := next(filter(_SECRET_KEY.fullmatch, settings), None):
        raise DecisionGateError(
            f"the model {head!r} has a setting {secret!r}, but keys come from the environment "
            "only. Remove it; `api_key_env` names the variable to read."
        )
    name = settings.pop("name", None) or _default_name(backend, settings.get("model"))
    declared = settings.pop("trained_on", [])
    suites = declared if isinstance(declared, list) else str(declared).split("|")
    trained_on = tuple(str(each).strip().lower() for each in suites)
    rate = _hourly_rate(settings.pop("hourly_rate", None), head)
    return ModelSpec(checked_name(str(name)), backend, settings, text, trained_on, rate)


def _hourly_rate(given: Any, model: str) -> float | None:
    with suppress(TypeError, ValueError):
        if given is None or 0 <= (given := float(given)) < math.inf:
            return given  # type: ignore[no-any-return]
    raise DecisionGateError(f"the hourly_rate of {model!r} is in US dollars, as in 0.48.")


def _default_name(backend: str, model: Any) -> str:
    name = slug(f"{backend}-{model or ''}")
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 9]}-{digest(name, 8)}"


def checked_name(name: str) -> str:
    if not re.fullmatch(rf"\w[\w.-]{{0,{_LONGEST_NAME - 1}}}", name, re.ASCII):
        raise DecisionGateError(
            f"{name!r} cannot name a model, since the name goes into test ids and file names. Use "
            f"up to {_LONGEST_NAME} letters, digits, dots, dashes and underscores."
        )
    return name
