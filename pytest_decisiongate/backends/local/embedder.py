"""The base of the backends that turn texts into vectors, through sentence-transformers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveInt

from pytest_decisiongate.backends.local.control_tokens import ControlTokens, spellings_in
from pytest_decisiongate.backends.local.encoder import longer_than
from pytest_decisiongate.backends.local.model import LocalModel
from pytest_decisiongate.core.backend import announce

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_PIN = {MINILM: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}
_TEXTS_AT_ONCE = 32
_TEXTS_BETWEEN_NEWS = 2048


@dataclass(kw_only=True)
class Embedder(LocalModel):
    model: str = MINILM
    batch_size: PositiveInt = 256
    prefix: str | None = None

    extra: ClassVar[str] = "embed"
    libraries: ClassVar[tuple[str, ...]] = (*LocalModel.libraries, "sentence-transformers")
    pins: ClassVar[Mapping[str, str]] = MINILM_PIN
    served_temperature = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._kept: dict[str, Any] = {}

    @property
    def prompt(self) -> str:
        """What goes before each text. A spec cannot end in the space that it needs."""
        if self.prefix is None:
            return str(self.loaded.prompts.get(self.loaded.default_prompt_name) or "")
        return f"{self.prefix.rstrip()} " if self.prefix else ""

    def vectors(self, texts: Sequence[str]) -> Any:
        """One row of length 1 for each text."""
        found = self.loaded.encode(
            self._plain(texts),
            prompt=self.prompt,
            batch_size=_TEXTS_AT_ONCE,
            show_progress_bar=False,
        ).astype(np.float64)
        return found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1e-12)

    def kept_vectors(self, texts: Sequence[str]) -> Any:
        """For texts that come again and again: options, and training rows in every fold."""
        new = sorted({text for text in texts if text not in self._kept}, key=lambda t: (len(t), t))
        for start in range(0, len(new), _TEXTS_BETWEEN_NEWS):
            if start:
                announce(f"embedded {start:,} of {len(new):,} texts")
            part = new[start : start + _TEXTS_BETWEEN_NEWS]
            self._kept |= zip(part, self.vectors(part), strict=True)
        return np.stack([self._kept[text] for text in texts])

    def are_cut(self, texts: Sequence[str]) -> list[bool]:
        limit = self.loaded.max_seq_length
        if not limit or limit == float("inf"):  # Static embeddings take any length.
            return [False] * len(texts)
        prompted = [self.prompt + text for text in self._plain(texts)]
        return longer_than(limit, prompted, self.loaded.tokenizer)

    def _plain(self, texts: Sequence[str]) -> list[str]:
        return list(map(self._controls.in_text, texts))

    @cached_property
    def _controls(self) -> ControlTokens:
        return ControlTokens(spellings_in(self.loaded.tokenizer))

    def _load(self) -> Any:
        from sentence_transformers import SentenceTransformer

        source, commit = self.checkpoint.source, self.checkpoint.commit
        model = SentenceTransformer(
            source, revision=commit, device=self.device, model_kwargs={"dtype": self.torch_dtype}
        )
        # sentence-transformers does not say which weights it found, so the encoder is read twice.
        if encoder := getattr(model[0], "auto_model", None):
            self.vetted_tokenizer(model.tokenizer)
            self.pretrained_network(type(encoder), "an encoder")
        return model.to(self.torch_dtype).eval()
