"""The base of the backends that put texts through a transformers encoder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import PositiveInt

from pytest_decisiongate.backends.local.computing import batches
from pytest_decisiongate.backends.local.control_tokens import ControlTokens, spellings_in
from pytest_decisiongate.backends.local.model import LocalModel

Tokens = Mapping[str, Sequence[int]]
"""One sequence as the tokenizer gives it, not padded."""

# Past these, a larger batch is no faster, and only takes memory.
_TOKENS_AT_ONCE, _TOKENS_AT_ONCE_ON_CUDA = 1024, 16384


@dataclass(kw_only=True)
class Encoder(LocalModel):
    max_length: PositiveInt | None = None

    served_temperature = 1.0

    @cached_property
    def config(self) -> Any:
        from transformers import AutoConfig

        return self.pretrained(AutoConfig)

    @cached_property
    def tokenizer(self) -> Any:
        return self.pretrained_tokenizer()

    @cached_property
    def controls(self) -> ControlTokens:
        return ControlTokens(spellings_in(self.tokenizer))

    @cached_property
    def most_tokens(self) -> int:
        positions = getattr(self.config, "max_position_embeddings", None) or 512
        if "roberta" in self.config.model_type:  # Its positions start at 2.
            positions -= 2
        return int(min(positions, self.tokenizer.model_max_length, self.max_length or positions))

    def tokenized(self, texts: Sequence[str], seconds: Sequence[str] | None = None) -> list[Tokens]:
        """Texts, or pairs of them, with the first of each cut to fit."""
        sides = [list(map(self.controls.in_text, side)) for side in (texts, seconds) if side]
        columns = self.tokenizer(*sides, truncation="only_first", max_length=self.most_tokens)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def are_cut(self, texts: Sequence[str]) -> list[bool]:
        return longer_than(
            self.most_tokens, list(map(self.controls.in_text, texts)), self.tokenizer
        )

    def batches(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Any]]:
        """Padded batches of like length on the device, each with its rows' places in the input."""
        pads = self.tokenizer.pad_token is not None and self.config.pad_token_id is not None
        most = _TOKENS_AT_ONCE_ON_CUDA if self.on_cuda else _TOKENS_AT_ONCE
        lengths = [len(each["input_ids"]) for each in sequences]
        for rows in batches(lengths, lambda n, length: pads and n * length <= most, most / 8):
            chosen = [sequences[n] for n in rows]
            yield rows, self.tokenizer.pad(chosen, pads, return_tensors="pt").to(self.device)

    def logits(self, sequences: Sequence[Tokens]) -> list[list[float]]:
        import torch

        found: dict[int, list[float]] = {}
        with torch.inference_mode():
            for rows, batch in self.batches(sequences):
                found |= zip(rows, self.loaded(**batch).logits.float().tolist(), strict=True)
        return [found[n] for n in range(len(sequences))]

    def _load(self) -> Any:
        from transformers import AutoModelForSequenceClassification

        model = self.pretrained_network(
            AutoModelForSequenceClassification, "a sequence classifier", dtype=self.torch_dtype
        )
        return model.to(self.device).eval()


def longer_than(limit: int, texts: Sequence[str], tokenizer: Any) -> list[bool]:
    tokens = tokenizer(list(texts), truncation=True, max_length=limit + 1)["input_ids"]
    return [len(each) > limit for each in tokens]
