"""The base of every backend that loads a checkpoint into torch."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import PositiveInt

from pytest_decisiongate.backends.local.checkpoint import Checkpoint
from pytest_decisiongate.backends.local.computing import find_device, limit_torch_threads
from pytest_decisiongate.core.backend import Reply, Request, announce
from pytest_decisiongate.core.errors import DecisionGateError, Outage
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import redacted_excerpt
from pytest_decisiongate.core.text import digest

Dtype = Literal["float32", "bfloat16", "float16"]


@dataclass(kw_only=True)
class LocalModel:
    """A subclass has `_load()`, reads its result as `self.loaded`, and replies by `self.reply`."""

    model: str
    revision: str | None = None
    device: str | None = None
    dtype: Dtype | None = None
    batch_size: PositiveInt = 32

    extra: ClassVar[str] = "transformers"
    libraries: ClassVar[tuple[str, ...]] = ("torch", "transformers", "tokenizers")
    """The distributions that it needs, whose versions can change its answers."""
    pins: ClassVar[Mapping[str, str]] = {}
    """The default revision of each repository that has one."""
    gpu_dtype: ClassVar[Dtype] = "float32"
    reusable: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if absent := missing(self.libraries):
            raise DecisionGateError(
                f"this model needs {', '.join(absent)}. Run: {install_command(self.extra)}"
            )
        self.device = find_device(self.device)
        self.dtype = self.dtype or (self.gpu_dtype if self.on_cuda else "float32")

    @property
    def on_cuda(self) -> bool:
        return str(self.device).startswith("cuda")

    @property
    def torch_dtype(self) -> Any:
        import torch

        return getattr(torch, str(self.dtype))

    @property
    def tolerance(self) -> float:
        """How far arithmetic alone may move a probability."""
        return 1e-4 if self.dtype == "float32" else 0.05

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.find(self.model, self.revision or self.pins.get(self.model))

    @property
    def identity(self) -> Mapping[str, Any]:
        settings = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        # Another spelling of the same files, as from another folder, is the same model.
        settings |= {"model": self.checkpoint.version, "revision": None}
        return settings | code_identity(self.libraries)

    @cached_property
    def loaded(self) -> Any:
        limit_torch_threads()
        announce(f"loading {self.model}")
        with self.loading():
            return self._load()

    def load(self) -> None:
        self.loaded  # noqa: B018

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Turns a library's complaint about the checkpoint into a message."""
        try:
            yield
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            cause = redacted_excerpt(f"{type(error).__name__}: {error}", 400).rstrip(".")
            raise Outage(
                f"cannot load {self.model}: {cause}. Check that it is a model for this backend, "
                "and that it can be downloaded or is in the cache."
            ) from None

    def pretrained(self, loader: Any, **arguments: Any) -> Any:
        """A transformers config, tokenizer or model, at the checkpoint's commit."""
        from transformers.utils import find_adapter_config_file

        source, commit = self.checkpoint.source, self.checkpoint.commit
        with self.loading():
            if find_adapter_config_file(source, revision=commit):
                raise Outage(
                    f"{self.model} is an adapter, and its base model could change unnoticed. Save "
                    "the result of merge_and_unload(), and name that."
                )
            return loader.from_pretrained(
                source, revision=commit, trust_remote_code=False, **arguments
            )

    def pretrained_tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return self.vetted_tokenizer(self.pretrained(AutoTokenizer))

    def vetted_tokenizer(self, tokenizer: Any) -> Any:
        """Given no files, transformers makes a tokenizer to which every word is unknown."""
        if len(tokenizer) <= len(getattr(tokenizer, "added_tokens_decoder", ())):
            raise Outage(f"{self.model} has no tokenizer. Save the tokenizer into the same folder.")
        return tokenizer

    def pretrained_network(self, loader: Any, kind: str, **arguments: Any) -> Any:
        """Given too few weights, transformers fills in the rest at random."""
        network, report = self.pretrained(loader, output_loading_info=True, **arguments)
        # A bare encoder's pooler is often left out, and is not used.
        absent = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
        if absent:
            raise Outage(
                f"{self.model} lacks weights that {kind} needs, such as {absent[0]}, so its "
                "answers would be random."
            )
        return network

    def reply(self, probabilities: Mapping[str, Any], **members: Any) -> Reply:
        return Reply(probabilities, **self.provenance | members)

    @property
    def provenance(self) -> dict[str, Any]:
        """The members that all its replies share."""
        return {"version": self.checkpoint.version, "cost": 0.0}

    def _load(self) -> Any:
        raise NotImplementedError


def check_each(requests: Iterable[Request], check: Callable[[str, Question], None]) -> None:
    """For an `answer` that would be wrong unchecked: a user's wrapper may not pass `check` on."""
    for request in requests:
        for name, question in request.questions.items():
            check(name, question)


def missing(libraries: tuple[str, ...]) -> list[str]:
    return [name for name in libraries if _installed_version(name) is None]


def install_command(extra: str) -> str:
    return f'python -m pip install "pytest-decisiongate[{extra}]"'


@cache
def code_identity(libraries: tuple[str, ...]) -> dict[str, str | None]:
    """The source that turns a request into an answer, and the versions of what it calls."""
    package = Path(__file__).parents[2]
    files = sorted(file for part in ("backends", "core") for file in (package / part).rglob("*.py"))
    source = digest("".join(file.read_text(encoding="utf-8") for file in files))
    return {"source": source} | {name: _installed_version(name) for name in libraries}


def _installed_version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
