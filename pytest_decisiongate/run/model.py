"""A model: a backend with its settings, under a name."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from pytest_decisiongate.backends import BUILT_IN, create_backend
from pytest_decisiongate.backends.python import backend_class
from pytest_decisiongate.core.abilities import Abilities
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.run.bundling import bundled, unbundled
from pytest_decisiongate.run.spec import ModelSpec, checked_name

# From the model cards, as Rafe and Das list them. The entailment models' `-c` variants are clean.
_PUBLISHED = {
    r"(^|/)(decider-2b|this-that-(model|1\.0))": ("clinc", "emotion"),
    r"(^|/)kev-": ("banking77",),
    r"^MoritzLaurer/.*-zeroshot-v2\.0$|(^|/)baseline-nli-deberta-v3-base/?$": (
        "emotion",
        "banking77",
    ),
}
_PART_OF = {"emotion": "social"}


@dataclass(frozen=True)
class Model:
    name: str
    backend: Any
    """A `Backend` if the model `is_asked`, and else the settings of a recording or a cascade."""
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

    @cached_property
    def abilities(self) -> Abilities:
        return Abilities(self.backend)

    @property
    def is_asked(self) -> bool:
        return hasattr(self.backend, "answer")

    @property
    def is_free(self) -> bool:
        return self.hourly_rate == 0 or (self.reusable and self.hourly_rate is None)

    @property
    def cost_basis(self) -> str:
        if self.stages:
            return "; ".join(f"{each.name}: {each.cost_basis}" for each in self.stages)
        if self.hourly_rate is not None:
            return f"measured seconds at ${self.hourly_rate:g} an hour"
        if self.reusable:
            return "nothing, as it runs here and has no hourly_rate"
        if prices := self._prices:
            return f"billed tokens at {prices} a million, unless a reply states its cost"
        return "what its replies state"

    @property
    def why_cost_is_unknown(self) -> str:
        if self._prices:
            return (
                "it has a price, but its replies do not say how many tokens they took. Have them "
                "report input_tokens or a cost, or give it an hourly_rate."
            )
        return (
            "its answers have no cost. Give it a price or an hourly_rate, which is 0 if it is free."
        )

    @property
    def _prices(self) -> str:
        prices = self.abilities.price, self.abilities.input_price, self.abilities.output_price
        return " and ".join(f"${price:g}" for price in prices if price is not None)

    def as_sent(self, request: Request) -> Request:
        return request if self.abilities.multi_label else bundled(request)

    def read(self, reply: Reply, questions: Mapping[str, Question]) -> Reply:
        """A reply to what was sent, as one to these questions, with its cost."""
        reply = reply if self.abilities.multi_label else unbundled(reply, questions)
        return reply.priced(self.abilities.price)

    def answer(self, reply: Reply, questions: Mapping[str, Question]) -> Answer:
        return self.timed_cost(Answer.read(self.read(reply, questions), questions))

    def timed_cost(self, answer: Answer) -> Answer:
        if self.hourly_rate is None:
            return answer
        hours = None if answer.seconds is None else answer.seconds / 3600
        return replace(answer, cost=hours and hours * self.hourly_rate)

    @classmethod
    def from_spec(cls, spec: ModelSpec, concurrency: int | None) -> Self:
        source, settings = spec.backend, dict(spec.settings)
        if own_class := source == "python" and backend_class(str(settings.get("model", ""))):
            source = f"python:{settings.pop('model')}"
        backend = create_backend(source, settings, concurrency, own_class or None)
        own = Abilities(backend).identity
        identity = _identity(source, settings if own is None else own)
        reusable = source in BUILT_IN and Abilities(backend).reusable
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
        abilities = Abilities(backend)
        if inner and inner.abilities.learns and not abilities.learns:
            raise DecisionGateError(
                f"{inner.name} learns from examples, so its wrapper needs a fit(examples) of its "
                "own that wraps the fitted backend."
            )
        names = (inner and inner.name, abilities.name)
        name = checked_name("-".join(str(each) for each in names if each) or "custom")
        own = abilities.identity
        identity = _identity(recipe, {"name": name, "inner": inner and inner.identity, "own": own})
        seen = trained_on(backend, inner.trained_on if inner else ())
        rate = inner.hourly_rate if inner else None
        return cls(name, backend, identity, slot, reusable=False, trained_on=seen, hourly_rate=rate)


def _identity(source: str, settings: Mapping[str, Any]) -> str:
    return digest(json.dumps([source, settings], sort_keys=True, default=str), 32)


def trained_on(backend: object, declared: Iterable[str]) -> frozenset[str]:
    """The suites that a model was trained on, as its user or its publisher declares them."""
    model = str(Abilities(backend).model)
    published = [names for pattern, names in _PUBLISHED.items() if re.search(pattern, model)]
    names = {*declared, *(name for each in published for name in each)}
    return frozenset(names | {_PART_OF[name] for name in names & _PART_OF.keys()})
