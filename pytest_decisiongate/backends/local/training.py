"""Fine-tunes an encoder with a linear head for each question."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_decisiongate.backends.local.encoder import Encoder, Tokens
from pytest_decisiongate.backends.local.trained import (
    FEWEST_VALIDATION_ROWS,
    Scores,
    is_for_validation,
)
from pytest_decisiongate.core.backend import announce
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.text import as_text

_ROWS_A_STEP = 32
_WARM_UP = 0.1
# A new head has everything to learn, in what may be a few dozen steps.
_HEAD_RATE = 3e-3
_NO_LABEL = -100


class Network:
    """The weights stay in float32. The encoder's `dtype` is the precision of the arithmetic."""

    def __init__(self, encoder: Encoder, labels: Mapping[str, Sequence[str]]) -> None:
        import torch
        from transformers import AutoModel

        self.encoder, self.labels = encoder, labels
        self.body = encoder.pretrained_network(AutoModel, "an encoder", dtype=torch.float32)
        width = encoder.config.hidden_size
        self.heads = torch.nn.ModuleList(torch.nn.Linear(width, len(of)) for of in labels.values())
        self.modules = torch.nn.ModuleList([self.body, self.heads]).to(encoder.device).eval()

    def logits(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], list[Any]]]:
        """For each batch, its rows' places in the input and the logits of each head."""
        import torch

        half = self.encoder.dtype != "float32"
        precision = self.encoder.torch_dtype if half else None
        for rows, batch in self.encoder.batches(sequences):
            with torch.autocast(torch.device(self.encoder.device).type, precision, enabled=half):
                states = self.body(**batch).last_hidden_state
            present = batch["attention_mask"].unsqueeze(-1)
            mean = (states.float() * present).sum(1) / present.sum(1).clamp(min=1)
            yield rows, [head(mean) for head in self.heads]

    def scores(self, texts: Sequence[str]) -> list[Scores]:
        import torch

        scores: list[dict[str, dict[str, float]]] = [{} for _ in texts]
        with torch.inference_mode():
            for rows, logits in self.logits(self.encoder.tokenized(texts)):
                for (name, labels), each in zip(self.labels.items(), logits, strict=True):
                    chances = each.cpu().double().softmax(-1).tolist()
                    for row, values in zip(rows, chances, strict=True):
                        scores[row][name] = dict(zip(labels, values, strict=True))
        return list(scores)


def train(network: Network, examples: Sequence[Example], epochs: int, rate: float | None) -> None:
    """Leaves the network at its best epoch on held-out rows, or at its last if they are too few."""
    held_out = [each for each in examples if is_for_validation(as_text(each.state))]
    if not FEWEST_VALIDATION_ROWS <= len(held_out) < len(examples):
        held_out = []
    seen = [each for each in examples if not (held_out and is_for_validation(as_text(each.state)))]
    trainer = _Trainer(network, seen, epochs, rate or _usual_rate(network.body.num_parameters()))
    best, weights, so_far = (-math.inf, -math.inf), None, ""
    for epoch in range(1, epochs + 1):
        for share in trainer.epoch():
            announce(f"fine-tuning, epoch {epoch} of {epochs} at {share:.0%}{so_far}")
        if held_out and (merit := _merit(network, held_out)) > best:
            best, so_far = merit, f", validation accuracy {merit[0]:.3f}"
            state = network.modules.state_dict()
            weights = {name: tensor.to("cpu", copy=True) for name, tensor in state.items()}
    if weights:
        network.modules.load_state_dict(weights)


class _Trainer:
    def __init__(
        self, network: Network, examples: Sequence[Example], epochs: int, rate: float
    ) -> None:
        import torch
        from transformers import get_linear_schedule_with_warmup

        encoder, self._network = network.encoder, network
        self._sequences = encoder.tokenized([as_text(each.state) for each in examples])
        places = {q: {label: n for n, label in enumerate(of)} for q, of in network.labels.items()}
        self._golds = torch.tensor(
            [
                [of[str(each.gold[q])] if q in each.gold else _NO_LABEL for q, of in places.items()]
                for each in examples
            ]
        )
        groups = [
            {"params": network.body.parameters(), "lr": rate},
            {"params": network.heads.parameters(), "lr": max(rate, _HEAD_RATE)},
        ]
        device = torch.device(encoder.device).type
        # On a CPU torch defaults to its slowest AdamW, which copies each weight twice a step.
        fused = True if device == "cpu" else None
        self._optimizer = torch.optim.AdamW(groups, weight_decay=0.01, fused=fused)
        steps = epochs * math.ceil(len(examples) / _ROWS_A_STEP)
        warm_up = int(_WARM_UP * steps)
        self._schedule = get_linear_schedule_with_warmup(self._optimizer, warm_up, steps)
        self._scaler = torch.amp.GradScaler(device, enabled=encoder.dtype == "float16")

    def epoch(self) -> Iterator[float]:
        """Yields the share that is done after each step."""
        import torch

        self._network.modules.train()
        steps = torch.randperm(len(self._sequences)).split(_ROWS_A_STEP)
        for number, rows in enumerate(steps, start=1):
            self._step(rows)
            yield number / len(steps)
        self._network.modules.eval()

    def _step(self, rows: Any) -> None:
        import torch

        golds = self._golds[rows].to(self._network.encoder.device)
        decisions = (golds != _NO_LABEL).sum()
        for part, logits in self._network.logits([self._sequences[n] for n in rows]):
            loss: Any = sum(
                torch.nn.functional.cross_entropy(each, gold, reduction="sum")
                for each, gold in zip(logits, golds[part].T, strict=True)
            )
            if not loss.isfinite():
                raise Outage("fine-tuning diverged. Lower learning_rate, or set dtype=float32.")
            self._scaler.scale(loss / decisions).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._network.modules.parameters(), 1.0)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._schedule.step()
        self._optimizer.zero_grad()


def _merit(network: Network, examples: Sequence[Example]) -> tuple[float, float]:
    """Accuracy, and to break its ties the mean log probability of gold."""
    scores = network.scores([as_text(each.state) for each in examples])
    decisions = [
        (row[name][str(gold)], max(row[name].values()))
        for row, example in zip(scores, examples, strict=True)
        for name, gold in example.gold.items()
    ]
    right = sum(of_gold == top for of_gold, top in decisions)
    likelihood = sum(math.log(max(of_gold, 1e-12)) for of_gold, _ in decisions)
    return right / len(decisions), likelihood / len(decisions)


def _usual_rate(parameters: int) -> float:
    """Large encoders diverge at the rates that small ones need."""
    return 1.5e-5 if parameters > 300e6 else 4e-5 if parameters > 50e6 else 1e-4
