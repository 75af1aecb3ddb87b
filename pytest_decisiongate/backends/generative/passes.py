"""Runs a causal model: for the logits at each node of a key trie, or to let it write a reply."""

import inspect
import json
from collections.abc import Sequence
from typing import Any

from pytest_decisiongate.backends.generative.tokens import KeyTrie, Tokens

_CONTEXT_SETTINGS = ("max_position_embeddings", "max_seq_len", "seq_length")
# Past any of these a layer attends to part of the text only, which a mask of ours would undo.
_WINDOW_SETTINGS = (
    "sliding_window",
    "attention_chunk_size",
    "attention_window_size",
    "window_size",
    "keep_window_size",
    "index_topk",
)
_DECOY_LENGTH = 24
_LEAK = 1e-4
# In total variation over the vocabulary. Half precision moves a logit by up to an eighth.
_FLOAT32_GAP, _HALF_PRECISION_GAP = 1e-4, 0.15
# Greedy thinking tends to loop. These are Qwen's recommended settings.
_THINKING = {"do_sample": True, "temperature": 0.6, "top_p": 0.95, "top_k": 20}
# A checkpoint's own penalties would bend the digits of the probabilities.
_UNBENT = {"repetition_penalty": 1.0, "no_repeat_ngram_size": 0, "num_beams": 1}


class Passes:
    def __init__(self, network: Any) -> None:
        self.network = network
        self._parameters = inspect.signature(network.forward).parameters
        config = network.config.get_text_config()
        self.context = _smallest(config, _CONTEXT_SETTINGS)
        """The most tokens that the model takes, if it has a limit."""
        self._longest_packed = _smallest(config, _CONTEXT_SETTINGS + _WINDOW_SETTINGS)
        self._takes_positions = "position_ids" in self._parameters and not getattr(
            config, "alibi", False
        )
        single = network.dtype.itemsize >= 4
        self._allowed_gap = _FLOAT32_GAP if single else _HALF_PRECISION_GAP
        self.packs = False

    def is_causal(self, sample: Tokens) -> bool:
        """Whether the first token's logits stay put when the tokens after it change."""
        first, second = (
            self.plain(sample[:1] + rest, 5)[0].float().softmax(-1)
            for rest in (sample[1:5], sample[-4:])
        )
        return bool((first - second).abs().sum() / 2 <= self._allowed_gap)

    def try_packing(self, sample: Tokens) -> None:
        """Use packed passes from now on, if they match plain ones on these tokens."""
        try:
            self.packs = self._takes_positions and self._packing_holds(sample)
        except Exception:  # Each architecture has its own way to refuse a 4D mask.
            self.packs = False

    def at_nodes(self, prompt: Tokens, trie: KeyTrie) -> Any:
        """One row of logits for each node."""
        length = len(prompt) + len(trie.nodes) - 1
        if self.packs and length <= (self._longest_packed or length):
            return self._packed(prompt, trie)
        return self._unpacked(prompt, trie)

    def plain(self, tokens: Tokens, last: int) -> Any:
        """The logits after each of the last few tokens."""
        return self._forward(tokens, last)

    def _packed(self, prompt: Tokens, trie: KeyTrie) -> Any:
        """The nodes follow the prompt in one sequence, and each sees only its own ancestors."""
        import torch

        nodes, start = trie.nodes[1:], len(prompt)
        length, device, dtype = start + len(nodes), self.network.device, self.network.dtype
        place = {node: n for n, node in enumerate(nodes)}
        lineage = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
        for node in nodes:
            lineage[place[node], [place[node[: n + 1]] for n in range(len(node))]] = True
        sees = torch.ones(length, length, dtype=torch.bool, device=device).tril()
        sees[start:, start:] = lineage.to(device)
        # Eager attention adds the mask to its scores, so it cannot be boolean.
        mask = torch.zeros_like(sees, dtype=dtype).masked_fill(~sees, torch.finfo(dtype).min)
        positions = [*range(start), *(start + len(node) - 1 for node in nodes)]
        return self._forward(
            prompt + tuple(node[-1] for node in nodes),
            len(trie.nodes),
            attention_mask=mask[None, None],
            position_ids=torch.tensor([positions], device=device),
        )

    def _unpacked(self, prompt: Tokens, trie: KeyTrie) -> Any:
        import torch

        rows = {}
        for deepest in trie.deepest_nodes():
            for depth, row in enumerate(self.plain(prompt + deepest, len(deepest) + 1)):
                rows[deepest[:depth]] = row
        return torch.stack([rows[node] for node in trie.nodes])

    def _forward(self, tokens: Tokens, last: int, **inputs: Any) -> Any:
        import torch

        savings = {"logits_to_keep": last, "use_cache": False}
        inputs |= {name: value for name, value in savings.items() if name in self._parameters}
        ids = torch.tensor([tokens], device=self.network.device)
        with torch.no_grad():
            return self.network(input_ids=ids, **inputs).logits[0, -last:]

    def _packing_holds(self, sample: Tokens) -> bool:
        """A branch must not notice the one packed before it, and must match its plain pass."""
        decoy = min(_DECOY_LENGTH, (self._longest_packed or len(sample)) // 2, len(sample))
        prompt, branch = sample[:2], (max(sample), *sample[:2])
        first, second = (
            self._packed(prompt, KeyTrie([(min(sample), *tokens[:decoy]), branch]))[-2:].float()
            for tokens in (sample, sample[::-1])
        )
        plain = self.plain(prompt + branch[:-1], 2).float()
        gap = (first.softmax(-1) - plain.softmax(-1)).abs().sum(-1).max() / 2
        # The two packed passes have one shape, so their rounding is the same in any precision.
        return bool((first - second).abs().max() <= _LEAK and gap <= self._allowed_gap)


def _smallest(config: Any, settings: Sequence[str]) -> int | None:
    values = (getattr(config, name, None) for name in settings)
    return min((value for value in values if isinstance(value, int) and value > 0), default=None)


def write(
    network: Any, tokenizer: Any, prompt: Tokens, begun: str, most: int, thinking: bool
) -> tuple[str, int, bool]:
    """The reply from `begun` on, the tokens written, and whether it ended within `most`."""
    import torch

    def text_of(ids: Any) -> str:
        tokens = [token for token in ids[0, len(prompt) :].tolist() if token not in ends]
        return begun + str(tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def is_complete(ids: Any, _scores: Any = None, **_: Any) -> Any:
        # A backbone never ends its turn, so its reply ends with its JSON.
        complete = not thinking and _starts_with_json(text_of(ids))
        return torch.tensor([complete], device=ids.device)

    own = network.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(own if isinstance(own, list) else [own])} - {None}
    given = torch.tensor([prompt], device=network.device)
    devices: list[int] | None = [] if network.device.type == "cpu" else None
    with torch.random.fork_rng(devices, device_type=network.device.type):
        torch.manual_seed(0)
        ids = network.generate(
            input_ids=given,
            attention_mask=torch.ones_like(given),
            max_new_tokens=most,
            eos_token_id=sorted(ends) or None,
            pad_token_id=min(ends, default=0),
            stopping_criteria=[is_complete],
            **_UNBENT,
            **(_THINKING if thinking else {"do_sample": False}),
        )
    ended = int(ids[0, -1]) in ends or bool(is_complete(ids))
    return text_of(ids), ids.shape[1] - len(prompt), ended


def _starts_with_json(text: str) -> bool:
    if "}" not in text:
        return False
    try:
        json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return False
    return True
