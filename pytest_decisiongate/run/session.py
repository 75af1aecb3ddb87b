"""One process's part of a run: its suites, its models and a source of answers for each pair."""

import copy
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pytest_decisiongate.backends import BUILT_IN, find_factory
from pytest_decisiongate.backends.cascade import Cascade
from pytest_decisiongate.benchmarks import BENCHMARKS
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.secrets import environment_secrets
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.run.answers import Answers
from pytest_decisiongate.run.board import Board
from pytest_decisiongate.run.budget import Budget
from pytest_decisiongate.run.calls import guarded
from pytest_decisiongate.run.dispatcher import Dispatcher
from pytest_decisiongate.run.escalation import Escalation
from pytest_decisiongate.run.fits import Fits
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.project import Project
from pytest_decisiongate.run.replay import Replay
from pytest_decisiongate.run.responder import Responder
from pytest_decisiongate.run.source import Source
from pytest_decisiongate.run.spec import ModelSpec, parse_spec, parse_specs
from pytest_decisiongate.run.store import AnswerStore, Mode, Scope
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.scoring.settings import Settings, read_settings


@dataclass(frozen=True)
class RunOptions:
    """The same in every process of a run."""

    id: str
    started_at: float
    store: Path
    models: Sequence[str]
    answers: Mode | None
    limit: int | None = None
    concurrency: int | None = None
    max_cost: float | None = None


class Run:
    def __init__(self, project: Project, options: RunOptions, board: Board) -> None:
        environment_secrets()  # Noted before any model's code can remove one.
        self.project, self.options, self.board = project, options, board
        self.budget = Budget(board, options.max_cost)
        self.sources: dict[tuple[str, str, str], Source] = {}
        """By suite, condition and the model's name."""
        self.dispatchers: list[Dispatcher] = []
        """Those among the sources, and the stages of cascades."""
        self._suites: dict[str, Suite] = {}
        self._items: dict[tuple[str, str], dict[str, Item]] = {}
        self._models: dict[str, Model] = {}
        """By the text of their spec."""
        self._fits: dict[tuple[str, str], Fits] = {}
        self._claims: dict[tuple[str, str], bool] = {}
        self._refusals: dict[tuple[str, str, str], DecisionGateError] = {}
        self._plan: set[tuple[str, str]] = set()
        self._planned_alone: set[tuple[str, str]] = set()
        self._askers: dict[tuple[str, str], set[str]] = defaultdict(set)
        """By slot and condition, the names that a model is asked under: its own or a cascade's."""
        self._store: AnswerStore | None = None

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.project.root)

    @cached_property
    def specs(self) -> list[ModelSpec]:
        texts = self.options.models or self.settings.default_models
        return parse_specs(texts, self.settings.models)

    def suite(self, name: str) -> Suite:
        if name not in self._suites:
            self._suites[name] = Suite(self.project.suite_folder(name))
        return self._suites[name]

    def items(self, suite: str, condition: str) -> Mapping[str, Item]:
        """The condition's items by id, or the sample of them that the run is limited to."""
        if (suite, condition) not in self._items:
            by_id = {item.id: item for item in self.suite(suite).items(condition)}
            sample = self.suite(suite).sample(condition, self.options.limit)
            self._items[suite, condition] = {id_: by_id[id_] for id_ in sample}
        return self._items[suite, condition]

    def model(self, spec: ModelSpec) -> Model:
        if spec.text not in self._models:
            known = sorted({*self.project.suites, *BENCHMARKS})
            if unknown := [name for name in spec.trained_on if name not in known]:
                raise DecisionGateError(
                    f"{spec.name} is trained_on {unknown[0]!r}, which is not a known suite. "
                    + suggest(unknown[0], known)
                )
            model = guarded(Model.from_spec, self._placed(spec), self.options.concurrency)
            if isinstance(model.backend, Cascade):
                model = self._with_stages(model, model.backend)
            elif model.reusable and model.hourly_rate is None:
                model = replace(model, hourly_rate=self.settings.hourly_rate)
            self._models[spec.text] = model
        return self._models[spec.text]

    def responder(self, suite: str, condition: str, model: Model) -> Responder:
        fits = None
        if model.abilities.learns:
            fits = self._fits.setdefault((suite, model.identity), Fits(self.suite(suite)))
        return Responder(model, self.suite(suite).manifest.conditions[condition], fits)

    def plan(self, suite: str, condition: str, slot: str, model: Model | None) -> None:
        """Declare what will be asked, so that a run cut short before it is known as unfinished."""
        self.items(suite, condition)
        stages = {each.slot: each.reusable for each in model.stages} if model else {}
        if not stages:
            self._planned_alone.add((slot, f"{suite}/{condition}"))
        for each, reusable in (stages or {slot: bool(model and model.reusable)}).items():
            self._askers[each, f"{suite}/{condition}"].add(model.name if model else "")
            if self._mode(suite, condition, reusable) == "fresh":
                self._plan.add((each, f"{suite}/{condition}"))

    def source(self, suite: str, condition: str, model: Model, selected: Iterable[str]) -> Source:
        """`selected` has the ids that the run will need, in the order that it will need them."""
        key = suite, condition, model.name
        if model.is_asked:
            self._claim_name(model)
        if key in self._refusals:
            raise copy.copy(self._refusals[key])
        if key not in self.sources:
            try:
                items = [self.items(suite, condition)[id_] for id_ in selected]
                self.sources[key] = self._new_source(suite, condition, model, items)
            except DecisionGateError as error:  # Each item test would otherwise find it out anew.
                self._refusals[key] = error
                raise
        if isinstance(source := self.sources[key], Dispatcher):
            # A function-scoped fixture makes a backend for each test, and has closed the last.
            source.answers.responder.model = model
        return source

    def pause(self, grace: float, backend: object = None) -> None:
        """Stop asking one backend, or all. What is in flight gets `grace` seconds to arrive."""
        deadline = time.monotonic() + grace
        paused = [
            each
            for each in self.dispatchers
            if backend is None or each.answers.responder.model.backend is backend
        ]
        for dispatcher in paused:
            dispatcher.pause()
        for dispatcher in paused:
            dispatcher.drain(deadline)

    def finish(self, grace: float) -> None:
        self.pause(grace)
        # A model may be asked both alone and as a stage of a cascade, under one plan.
        named = [(f"{key[0]}/{key[1]}", source) for key, source in self.sources.items()]
        unfinished = self._planned_alone - {(source.model.slot, name) for name, source in named}
        for name, source in named:
            if not source.has_selected():
                unfinished |= {(each.slot, name) for each in source.model.stages or [source.model]}
        for answers in (each.answers for each in self.dispatchers):
            if (answers.scope.slot, answers.scope.condition) not in unfinished:
                answers.finish()

    def close(self) -> None:
        with ExitStack() as closing:  # One that fails must not keep the others open.
            if self._store:
                closing.callback(self._store.close)
            for model in self._models.values():
                closing.callback(guarded, model.abilities.close)

    def _open_store(self) -> AnswerStore:
        if self._store is None:
            self._store = AnswerStore(self.options.store, self._plan)
        return self._store

    def _with_stages(self, model: Model, rule: Cascade) -> Model:
        specs = [parse_spec(text, self.settings.models) for text in (rule.first, rule.second)]
        if any(spec.backend == "cascade" for spec in specs):
            raise DecisionGateError(f"a stage of the cascade {model.name!r} cannot be a cascade.")
        first, second = map(self.model, specs)
        if model.hourly_rate is not None:
            raise DecisionGateError(f"give the hourly_rate to a stage of {model.name!r} instead.")
        seen = model.trained_on | first.trained_on | second.trained_on
        return replace(model, stages=(first, second), trained_on=seen)

    def _placed(self, spec: ModelSpec) -> ModelSpec:
        """The spec with its paths found from the project, wherever the command was typed."""
        root, settings = self.project.root, dict(spec.settings)
        # The `pytest` command, unlike `python -m pytest`, leaves the project off the path.
        if spec.backend in ("python", "sklearn") and str(root) not in sys.path:
            sys.path.insert(0, str(root))
        if spec.backend == "finetune":
            settings.setdefault("cache", self.options.store / "finetuned")
        path = str(settings.get("model", ""))
        factory = find_factory(spec.backend) if spec.backend in BUILT_IN else None
        is_file = spec.backend == "recorded" or getattr(factory, "model_is_path", False)
        in_project = is_file or (hasattr(factory, "checkpoint") and os.path.isdir(root / path))  # noqa: PTH112
        if in_project and not os.path.exists(os.path.expanduser(path) or "."):  # noqa: PTH110, PTH111
            settings["model"] = str(root / path)
        return replace(spec, settings=settings)

    def _new_source(
        self, suite: str, condition: str, model: Model, selected: Sequence[Item]
    ) -> Source:
        if model.stages:
            return Escalation(
                model,
                selected,
                lambda n, items: self._new_source(suite, condition, model.stages[n], items),
            )
        if not model.is_asked:
            return Replay(model, self.suite(suite), condition, selected)
        options, responder = self.options, self.responder(suite, condition, model)
        responder.check(list(self.items(suite, condition).values()))
        subject = model.identity, model.slot, f"{suite}/{condition}"
        mode = self._mode(suite, condition, model.reusable)
        scope = Scope(*subject, options.id, options.started_at, mode)
        answers = Answers(self._open_store(), scope, responder, selected)
        threads = model.abilities.concurrency or 0
        threads = min(threads, options.concurrency or threads)
        one_lock = len(self._askers[scope.slot, scope.condition]) > 1 and not model.is_free
        dispatcher = Dispatcher(answers, self.board, self.budget, threads, one_lock=one_lock)
        self.dispatchers.append(dispatcher)
        return dispatcher

    def _mode(self, suite: str, condition: str, reusable: bool) -> Mode:
        mode = self.options.answers or ("reuse" if reusable else "fresh")
        is_repeat = self.suite(suite).manifest.conditions[condition].repeat
        return "fresh" if is_repeat and mode == "reuse" else mode

    def _claim_name(self, model: Model) -> None:
        """A fixture's backend gets its name late, and another process may hold its namesake."""
        claim = model.name, model.identity + model.slot
        if claim not in self._claims:
            self._claims[claim] = self.board.claim(model.name, digest(claim[1]))
        if not self._claims[claim]:
            raise DecisionGateError(
                f"two models are named {model.name!r}. Give each backend a `name` of its own."
            )
