"""Laya, through the laya package."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveInt

from pytest_decisiongate.backends.local.computing import softmax
from pytest_decisiongate.backends.local.row_model import Prompt, RowModel, Unanswerable
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage
from pytest_decisiongate.core.question import Question

_CONFIG, _WEIGHTS = "rl_agent_config.json", "model.safetensors"
# Without these, laya would fetch the base encoder's files, at whatever revision is the newest.
_FOLDERS = ("tokenizer", "encoder")

Subfolder = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


@dataclass(frozen=True)
class _Reader:
    """What decides how much of a prompt the model sees."""

    tokenizer: Any
    max_len: int
    head_max_len: int

    def count(self, text: str) -> int:
        return len(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


@dataclass(kw_only=True)
class Laya(RowModel):
    """A Laya checkpoint in this process, at its stored temperatures and raw."""

    model: str = "convaiinnovations/laya"
    subfolder: Subfolder | None = None
    max_len: PositiveInt | None = None
    """Tokens for a question and the state together. Default: the checkpoint's."""
    head_max_len: PositiveInt | None = None
    """Tokens for the instructions and the options. Default: the checkpoint's."""

    extra: ClassVar[str] = "laya"
    libraries: ClassVar[tuple[str, ...]] = (*RowModel.libraries, "laya")
    pins: ClassVar[Mapping[str, str]] = {
        "convaiinnovations/laya": "55cf4c4ebb4ebe31b2550e8bdf3bd21b99753851"
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.device, self.dtype) == ("cpu", "float16"):
            raise DecisionGateError("laya has no float16 on a CPU. Use float32 or bfloat16.")
        self._cuts = lru_cache(maxsize=4096)(self._find_cuts)

    def reply(self, probabilities: Mapping[str, Any], **members: Any) -> Reply:
        reply = super().reply(probabilities, **members)
        if self.subfolder is None:
            return reply
        return replace(reply, version=f"{reply.version}/{self.subfolder}")

    def _load(self) -> Any:
        import laya

        with self._scratch_copy(with_weights=True) as folder:
            agent = laya.load(str(folder), device=self.device)
        if str(agent.device) != self.device:
            raise Outage(f"laya could not put {self.model} on {self.device}. Try device=cpu.")
        # laya keeps float32 weights and autocasts, to a type that it picks from the environment.
        agent.model.float()
        agent.dtype, agent.amp_enabled = self.torch_dtype, self.dtype != "float32"
        agent.mps_amp_min_rows = 1
        return agent

    @cached_property
    def _reader(self) -> _Reader:
        from laya.agent import _fix_tokenizer_config
        from transformers import AutoTokenizer

        with self.loading(), self._scratch_copy(with_weights=False) as folder:
            _fix_tokenizer_config(str(folder))
            config = json.loads((folder / _CONFIG).read_bytes())
            return _Reader(
                AutoTokenizer.from_pretrained(folder / "tokenizer", trust_remote_code=False),
                self.max_len or config.get("max_len", 512),
                self.head_max_len or config.get("head_max_len", 192),
            )

    @contextmanager
    def _scratch_copy(self, *, with_weights: bool) -> Iterator[Path]:
        """Loading rewrites the tokenizer's config, which would change a folder's digest."""
        names = [_CONFIG, *_FOLDERS, *([_WEIGHTS] if with_weights else [])]
        prefix = f"{self.subfolder}/" if self.subfolder else ""
        patterns = [f"{prefix}{name}{'/*' if name in _FOLDERS else ''}" for name in names]
        source = self.checkpoint.folder(patterns) / prefix
        if absent := [prefix + name for name in names if not (source / name).exists()]:
            raise FileNotFoundError(f"it has no {', '.join(absent)}")
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            copy = Path(scratch)
            shutil.copyfile(source / _CONFIG, copy / _CONFIG)
            for name in _FOLDERS:
                shutil.copytree(source / name, copy / name, copy_function=shutil.copyfile)
                (copy / name).chmod(0o700)  # The source may be read-only.
            if with_weights:
                try:
                    (copy / _WEIGHTS).symlink_to((source / _WEIGHTS).resolve())
                except OSError:  # Windows reserves links for some users.
                    shutil.copyfile(source / _WEIGHTS, copy / _WEIGHTS)
            yield copy

    def _tokenizer(self) -> Any:
        return self._reader.tokenizer

    def _check(self, question: Question) -> None:
        if not (question.instructions or "").strip():
            raise Unanswerable("refused: laya needs the question to have `instructions`")
        self._cuts(question)

    def _find_cuts(self, question: Question) -> tuple[str, ...]:
        """laya reports neither cut, so its tokens are counted against those of the whole texts."""
        from laya.common import build_head, render_options

        reader, asked = self._reader, _internal(question)
        head, markers, _ = build_head(reader.tokenizer, asked, reader.head_max_len)
        if len(head) + 1 >= reader.max_len:
            raise Unanswerable(
                f"too long: with {len(markers)} options it takes {len(head) + 1} of laya's "
                f"{reader.max_len} tokens, which leaves none for the state; raise `max_len`"
            )
        # The head is [CLS] instructions [SEP], then a marker before each option, then [SEP].
        seen = {
            "instructions": markers[0] - 2,
            "options": len(head) - 1 - markers[0] - len(markers),
        }
        whole = {
            "instructions": [f"{question.type} question: {question.instructions}"],
            "options": [f" {option}" for option in render_options(asked)],
        }
        return tuple(
            part for part, texts in whole.items() if seen[part] < sum(map(reader.count, texts))
        )

    def _prompt(self, state: Any, question: Question) -> Prompt:
        plan = {"question": _internal(question)}
        rows = self.loaded._encode_state(state, list(plan), plan, self.max_len, self.head_max_len)  # noqa: SLF001
        cut = rows[0]["state_stats"]["truncated"]
        return Prompt(question, rows, plan, [*(["state"] if cut else []), *self._cuts(question)])

    def _forward(self, rows: Sequence[dict[str, Any]]) -> list[tuple[Any, Any]]:
        from laya.common import collate_items

        agent = self.loaded
        logits, actions = agent._forward(collate_items([rows], agent.tok.pad_token_id))  # noqa: SLF001
        # After a fall back, answers would be stored under a device or dtype that did not give them.
        if agent.cpu_fallback_count:
            raise Outage(f"laya ran out of memory on {self.device}. Lower batch_size.")
        if agent._amp_failures:  # noqa: SLF001
            raise Outage(f"laya cannot compute in {self.dtype} on {self.device}. Use float32.")
        return [(logits[n : n + 1], actions[n : n + 1]) for n in range(len(rows))]

    def _shipped(self, prompt: Prompt) -> Any:
        logits, actions = prompt.outputs[0]
        plan = prompt.plan
        answers = self.loaded._decode_answers(logits, actions, prompt.rows, list(plan), plan, 0)  # noqa: SLF001
        return answers["question"]

    def _raw(self, prompt: Prompt) -> list[float]:
        logits, _ = prompt.outputs[0]
        return softmax(logits[0, : len(prompt.question.keys)].tolist())

    def _predict(self, request: Request) -> Any:
        budgets = {"max_len": self.max_len, "head_max_len": self.head_max_len}
        return self.loaded.predict(request.state, request.wire_questions(), **budgets)


def _internal(question: Question) -> Any:
    from laya import Agent

    return Agent._to_internal(question.wire())  # noqa: SLF001
