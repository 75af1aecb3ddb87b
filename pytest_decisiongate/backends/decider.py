"""decider, through the decider-ai package."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import PositiveInt

from pytest_decisiongate.backends.local.computing import softmax
from pytest_decisiongate.backends.local.model import Dtype
from pytest_decisiongate.backends.local.row_model import Prompt, RowModel, Unanswerable
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.question import Question

# A repository also holds a copy of the package's code, which is neither fetched nor run.
_FILES = ("*.json", "*.safetensors", "*.jinja", "*.model", "*.txt")
_TOKENS_IN_A_PASS = 65_536
_TENSORS = ("input_ids", "attention_mask", "slot_idx", "slot_batch", "nopts")
# decider caches token ids under id(tokenizer), which a later tokenizer could take from a freed one.
_KEPT_TOKENIZERS: list[Any] = []


@dataclass(kw_only=True)
class Decider(RowModel):
    """A decider checkpoint in this process, at its stored temperatures and raw."""

    model: str = "Mapika/decider-2b"
    max_state_tokens: PositiveInt = 32_768

    extra: ClassVar[str] = "decider"
    libraries: ClassVar[tuple[str, ...]] = (*RowModel.libraries, "decider-ai")
    pins: ClassVar[Mapping[str, str]] = {
        "Mapika/decider-2b": "d61c1c16089572df5d180329b9fea4997a90090c"
    }
    gpu_dtype: ClassVar[Dtype] = "bfloat16"

    def _load(self) -> Any:
        from decider import infer

        folder = self.checkpoint.folder(_FILES)
        # decider takes a config that it cannot read for none: temperature 1 and another prompt.
        if (config := folder / "decider_config.json").exists():
            try:
                json.loads(config.read_text()).keys()
            except (ValueError, AttributeError):
                raise ValueError(f"{config.name} is not a JSON object") from None
        # The engine with CUDA graphs returns no logits, and compiles for each new shape.
        decider = infer.Decider(
            str(folder), device=self.device, dtype=self.torch_dtype, use_graphs=False
        )
        _KEPT_TOKENIZERS.append(decider.m.tok)
        return decider

    def _tokenizer(self) -> Any:
        return self.loaded.m.tok

    def _check(self, question: Question) -> None:
        from decider.systemone import MAX_CHOICE, MAX_LEVELS

        most, count = MAX_LEVELS if question.type == "score" else MAX_CHOICE, len(question.keys)
        if not 2 <= count <= most:
            raise Unanswerable(
                f"refused: decider takes 2 to {most} options in a {question.type}, not {count}"
            )
        is_described_noul = question.type == "noul" and any(question.descriptions)
        if not (question.instructions or is_described_noul):
            raise Unanswerable("refused: decider needs the question to have `instructions`")

    def _prompt(self, state: Any, question: Question) -> Prompt:
        decider = self.loaded
        rendered, index, rows = decider._system_one_items(  # noqa: SLF001
            state, {"question": question.wire()}, max_state_tokens=self.max_state_tokens
        )
        longest = max(len(row["ids"]) for row in rows)
        config = decider.m.lm.config.get_text_config()
        if longest > (positions := getattr(config, "max_position_embeddings", longest)):
            raise Unanswerable(
                f"too long: {longest:,} tokens, and the model has {positions:,} positions"
            )
        cut = longest > self.max_state_tokens and self._cuts(state)
        dropped = ["descriptions"] if self._loses_a_description(question, rendered) else []
        return Prompt(question, rows, (rendered, index), ["state"] if cut else [], dropped)

    def _cuts(self, state: Any) -> bool:
        """decider's limit includes its heading, and it does not say when it cuts."""
        from decider.systemone import render_state

        context = f"Context:\n{render_state(state)}"
        tokens = self.loaded.m.tok.encode(context, add_special_tokens=False)
        return len(tokens) > self.max_state_tokens

    def _loses_a_description(self, question: Question, rendered: Any) -> bool:
        """For older checkpoints, decider replaces all of a "none of the above" option's text."""
        from decider.infer import neutralize_options

        if not self.loaded.neutralize_none:
            return False
        options = rendered["question"]["options"]
        shown = neutralize_options(options)[0]
        return any(
            description and before != after
            for description, before, after in zip(
                question.descriptions, options, shown, strict=True
            )
        )

    def _fits(self, rows: int, length: int) -> bool:
        return rows <= self.batch_size and rows * length <= _TOKENS_IN_A_PASS

    def _forward(self, rows: Sequence[dict[str, Any]]) -> list[Any]:
        from decider.model import collate

        model = self.loaded.m
        batch = collate(rows, model.tok.pad_token_id)
        return list(model.slot_logits(*(batch[name].to(self.device) for name in _TENSORS)).cpu())

    def _shipped(self, prompt: Prompt) -> Any:
        import torch
        from decider.systemone import assemble
        from decider.temperature import for_items, scaled_softmax, slot_temperatures

        decider, rows = self.loaded, prompt.rows
        temperatures = slot_temperatures(for_items(decider.T, decider.T_by_type, rows), rows)
        probabilities = scaled_softmax(torch.stack(prompt.outputs), temperatures)
        return assemble(*prompt.plan, probabilities.tolist())["question"]

    def _raw(self, prompt: Prompt) -> list[float]:
        from decider.systemone import combine_isolated

        if len(prompt.rows) == 1:
            return softmax(prompt.outputs[0][: len(prompt.question.keys)].tolist())
        # Each level is a yes/no row, and the temperature acts before their yeses are normalised.
        yeses = [softmax(logits[:2].tolist())[1] for logits in prompt.outputs]
        return list(combine_isolated(yeses)[0])

    def _input_tokens(self, rows: Sequence[dict[str, Any]]) -> int:
        from decider.systemone import unique_tokens

        return int(unique_tokens(rows))

    def _predict(self, request: Request) -> Any:
        return self.loaded.system_one(
            request.state, request.wire_questions(), max_state_tokens=self.max_state_tokens
        )
