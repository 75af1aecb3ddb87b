"""Code that gets probabilities from a kind of model: each imported when chosen."""

import inspect
from collections.abc import Callable, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pytest_decisiongate.core.backend import Backend
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.secrets import redact

_GROUP = "decisiongate.backends"
BUILT_IN = {
    "tfidf": "tfidf:Tfidf",
    "jev": "systemone:Jev",
    "systemone": "systemone:SystemOne",
    "decisions": "decisions:Decisions",
    "recorded": "recorded:Recorded",
    "sklearn": "sklearn:Sklearn",
    "python": "python:PythonFunction",
    "cascade": "cascade:Cascade",
    "chat": "chat:Chat",
    "gliner": "gliner:Gliner",
    "laya": "laya:Laya",
    "decider": "decider:Decider",
    "llm": "llm:Llm",
    "nli": "nli:Nli",
    "embed": "embed:Embed",
    "embed-lr": "embed_lr:EmbedLr",
    "finetune": "finetune:Finetune",
    "hf": "hf:Classifier",
}


def backend_names(wanted: str | None = None) -> list[str]:
    """The names of the backends. Other packages are searched only if `wanted` is not ours."""
    installed = [] if wanted in BUILT_IN else sorted(entry_points(group=_GROUP).names)
    return [*BUILT_IN, *installed]


def find_factory(name: str) -> Callable[..., Backend]:
    if name in BUILT_IN:
        entry = EntryPoint(name, f"{__name__}.{BUILT_IN[name]}", _GROUP)
    else:
        entry = entry_points(group=_GROUP)[name]
    try:
        factory: Callable[..., Backend] = entry.load()
    except Exception as error:  # Importing another package's backend runs its code.
        raise DecisionGateError(redact(f"cannot load the backend {name!r}: {error}.")) from None
    return factory


def create_backend(
    name: str,
    settings: Mapping[str, Any],
    concurrency: int | None,
    factory: Callable[..., Backend] | None = None,
) -> Backend:
    """Call a backend's factory, with each setting converted to the type of its parameter.

    `concurrency` is the limit for the whole run. It reaches any factory with such a parameter.
    """
    factory = factory or find_factory(name)
    parameters = inspect.signature(factory, eval_str=True).parameters
    arguments = {key: _converted(name, key, value, parameters) for key, value in settings.items()}
    if concurrency and "concurrency" in parameters:
        arguments["concurrency"] = min(arguments.get("concurrency", concurrency), concurrency)
    for key, parameter in parameters.items():
        gathers = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if key not in arguments and parameter.default is parameter.empty and not gathers:
            example = f"{name}:MODEL" if key == "model" else f"{name},{key}=VALUE"
            raise DecisionGateError(f"the backend {name!r} needs `{key}`, as in {example}.")
    return factory(**arguments)


def _converted(
    backend: str, key: str, value: Any, parameters: Mapping[str, inspect.Parameter]
) -> Any:
    if key not in parameters:
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            return value
        known = suggest(key, ["name", "trained_on", "hourly_rate", *parameters])
        raise DecisionGateError(f"the backend {backend!r} has no setting {key!r}. {known}")
    if parameters[key].annotation is inspect.Parameter.empty:
        return value
    try:
        return TypeAdapter(parameters[key].annotation).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise DecisionGateError(f"the setting {key!r} of {backend!r}: {problem}.") from None
