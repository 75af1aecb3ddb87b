"""An encoder that is fine-tuned on the suite's training rows, and kept on disk."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from filelock import FileLock
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from pytest_decisiongate.backends.local import trained
from pytest_decisiongate.backends.local.computing import limit_torch_threads
from pytest_decisiongate.backends.local.embedder import MINILM, MINILM_PIN
from pytest_decisiongate.backends.local.encoder import Encoder
from pytest_decisiongate.backends.local.model import Dtype
from pytest_decisiongate.backends.local.training import Network, train
from pytest_decisiongate.core.backend import Reply, Request, announce
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.text import digest

_LARGE = "microsoft/deberta-v3-large"


@dataclass(kw_only=True)
class Finetune(Encoder):
    """An encoder, fine-tuned on the suite's training rows."""

    model: str = ""
    epochs: PositiveInt = 4
    learning_rate: PositiveFloat | None = None
    seed: NonNegativeInt = 0
    cache: Path = field(default=Path(".decisiongate/finetuned"), compare=False)

    pins: ClassVar[Mapping[str, str]] = MINILM_PIN | {
        _LARGE: "64a8c8eab3e352a784c658aef62be1662607476f"
    }
    gpu_dtype: ClassVar[Dtype] = "bfloat16"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.model = self.model or (_LARGE if self.on_cuda else MINILM)

    def fit(self, examples: Sequence[Example]) -> trained.Fitted:
        import torch

        limit_torch_threads()
        rows = [[example.state, example.gold] for example in examples]
        name = digest(json.dumps([self.identity, rows]), 32)
        labels = {q: sorted(set(golds)) for q, _, golds in trained.by_question(examples)}
        announce(f"loading {self.model}")
        # The seed must not leak into the user's other tests.
        with torch.random.fork_rng(devices=[torch.device(self.device)] if self.on_cuda else []):
            torch.manual_seed(self.seed)
            network = Network(self, labels)
            self._train_or_restore(network, examples, self.cache / f"{name}.safetensors")
        return trained.Fitted(self, network.scores)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        raise Outage("finetune was asked before it was fitted on any example.")

    def _train_or_restore(self, network: Network, examples: Sequence[Example], file: Path) -> None:
        from safetensors import SafetensorError
        from safetensors.torch import load_model, save_model

        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            # One xdist worker trains, and the others wait for its weights.
            with FileLock(file.with_suffix(".lock")):
                if not file.exists():
                    train(network, examples, self.epochs, self.learning_rate)
                    save_model(network.modules, str(partial := file.with_suffix(".partial")))
                    partial.replace(file)
            load_model(network.modules, file)
        except (OSError, SafetensorError) as error:
            raise Outage(
                f"cannot keep the fine-tuned weights in {shown(file)}: {error}. Remove that file "
                "if it exists, or name another folder with cache=."
            ) from None
