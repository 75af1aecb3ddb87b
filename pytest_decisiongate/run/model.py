"""A model: a backend with its settings, under a name."""

import inspect
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pytest_decisiongate.backends import BUILT_IN, create_backend
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Backend
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.run.spec import ModelSpec, checked_name

# From the model cards, as Rafe and Das list them. The entailment models' `-c` variants are clean.
_PUBLISHED = {
    r"(^|/)(decider-2b|this-that-model)": ("clinc", "emotion"),
    r"(^|/)kev-": ("banking77",),
    r"^MoritzLaurer/.*-zeroshot-v2\.0$": ("emotion", "banking77"),
}
_PART_OF = {"emotion": "social"}


@dataclass(frozen=True)
class Model:
    name: str
    backend: Backend
    identity: str
    """A digest of all that is known to decide the answers. The store keys on it."""
    slot: str
    """Stands for the model in a run's plan, which is made before any fixture has run."""
    reusable: bool
    """Whether the identity is complete, so that a stored answer cannot be stale."""
    trained_on: frozenset[str] = frozenset()
    """The suites and benchmarks that it is declared to have seen."""
    hourly_rate: float | None = None
    """If set, an answer costs its measured seconds at this many US dollars an hour."""
    stages: tuple["Model", ...] = ()
    """Of a cascade."""

    @property
    def is_free(self) -> bool:
        return self.hourly_rate == 0 or (self.reusable and self.hourly_rate is None)

    @property
    def may_hang(self) -> bool:
        """Our backends have timeouts or say how far they are. Other code may do neither."""
        is_ours = type(self.backend).__module__.startswith("pytest_decisiongate.")
        return getattr(self.backend, "may_hang", not is_ours)

    @property
    def cost_basis(self) -> str:
        if self.stages:
            return "; ".join(f"{each.name}: {each.cost_basis}" for each in self.stages)
        if self.hourly_rate is not None:
            return f"measured seconds at ${self.hourly_rate:g} an hour"
        if self.reusable:
            return "nothing, as it runs here and has no hourly_rate"
        prices = [
            getattr(self.backend, name, None) for name in ("price", "input_price", "output_price")
        ]
        if stated := " and ".join(f"${price:g}" for price in prices if price is not None):
            return f"billed tokens at {stated} a million, unless a reply states its cost"
        return "what its replies state"

    def timed_cost(self, answer: Answer) -> Answer:
        if self.hourly_rate is None:
            return answer
        hours = None if answer.seconds is None else answer.seconds / 3600
        return replace(answer, cost=hours and hours * self.hourly_rate)

    @classmethod
    def from_spec(cls, spec: ModelSpec, concurrency: int | None) -> Self:
        backend = create_backend(spec.backend, spec.settings, concurrency)
        identity = _identity(spec.backend, getattr(backend, "identity", spec.settings))
        reusable = spec.backend in BUILT_IN and getattr(backend, "reusable", False)
        seen = trained_on(backend, spec.trained_on)
        return cls(spec.name, backend, identity, identity, reusable, seen, spec.hourly_rate)

    @classmethod
    def from_object(cls, backend: Any, recipe: str, slot: str, inner: "Model | None") -> Self:
        """A backend that a user's fixtures made, perhaps around the `inner` model's backend."""
        if not callable(getattr(backend, "answer", None)):
            raise DecisionGateError(
                f"a {type(backend).__name__} has no answer(requests) method. Add one, or rename "
                "the fixture if it is not for evals."
            )
        if inner and learns(inner.backend) and not learns(backend):
            raise DecisionGateError(
                f"{inner.name} learns from examples, so its wrapper needs a fit(examples) of its "
                "own that wraps the fitted backend."
            )
        names = (inner and inner.name, getattr(backend, "name", None))
        name = checked_name("-".join(str(each) for each in names if each) or "custom")
        own = getattr(backend, "identity", None)
        identity = _identity(recipe, {"name": name, "inner": inner and inner.identity, "own": own})
        seen = trained_on(backend, inner.trained_on if inner else ())
        rate = inner.hourly_rate if inner else None
        return cls(name, backend, identity, slot, reusable=False, trained_on=seen, hourly_rate=rate)


def learns(backend: Backend) -> bool:
    """A `fit` that `__getattr__` passes through does not count: it would drop the wrapper."""
    return inspect.getattr_static(backend, "fit", None) is not None


def _identity(source: str, settings: Mapping[str, Any]) -> str:
    return digest(json.dumps([source, settings], sort_keys=True, default=str), 32)


def trained_on(backend: Backend, declared: Iterable[str]) -> frozenset[str]:
    """The suites that a model was trained on, as its user or its publisher declares them."""
    model = str(getattr(backend, "model", ""))
    published = [names for pattern, names in _PUBLISHED.items() if re.search(pattern, model)]
    names = {*declared, *(name for each in published for name in each)}
    return frozenset(names | {_PART_OF[name] for name in names & _PART_OF.keys()})
