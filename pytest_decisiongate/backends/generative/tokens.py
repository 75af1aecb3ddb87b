"""Prompts and keys as one checkpoint's tokens."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import chain, islice, takewhile
from typing import Any

from pytest_decisiongate.backends.generative import prompts
from pytest_decisiongate.backends.local.control_tokens import ControlTokens, spellings_in
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import to_json

Tokens = tuple[int, ...]
# Some templates tell the model the date, which would make each day's answers differ.
_TODAY = datetime(2026, 1, 1)
_DATE_CALL = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
# The characters before a key that are tokenised with it. Every prompt ends with the same ones.
_TAIL = 40
# No token spans this mark, and it becomes none. It is half a surrogate pair, so no text has it.
_BREAK = "\ud800"
# A token that goes on with a sentence. The marks stand for a space, or for the lack of one.
_PROSE = re.compile("[\u0120\u2581 ]?[A-Za-z]|##[A-Za-z]|'")


class KeyTrie:
    """The keys of a question as paths of tokens, and each one's likelihood along its path."""

    def __init__(self, paths: Sequence[Tokens], prose: Sequence[int] = ()) -> None:
        """A key does not count where one of the tokens in `prose` follows it."""
        self.paths, self.prose = paths, list(prose)
        children: dict[Tokens, set[int]] = {path: set() for path in paths if prose}
        for path in paths:
            for depth, token in enumerate(path):
                children.setdefault(path[:depth], set()).add(token)
        self.children: Mapping[Tokens, list[int]] = {
            node: sorted(children[node]) for node in sorted(children)
        }
        self.nodes = list(self.children)
        """Each prefix whose next token matters, depth first from the empty one."""

    def deepest_nodes(self) -> list[Tokens]:
        """Every other node lies on the way to one of these."""
        parents = {node[:-1] for node in self.nodes if node}
        return [node for node in self.nodes if node not in parents]

    def probabilities(self, logits: Any) -> list[float]:
        """For each path, given one row of next-token logits for each node."""
        import torch

        logprobs = logits.float().log_softmax(-1)
        row = {node: n for n, node in enumerate(self.nodes)}
        edges = [(node, token) for node in self.nodes for token in self.children[node]]
        places = [row[node] for node, _ in edges], [token for _, token in edges]
        step = dict(zip(edges, logprobs[places].tolist(), strict=True))

        # `o1` is the answer only if no `0` follows. Adding up the other tokens, instead of taking
        # the continuations from 1, stays exact when they hold nearly everything.
        logprobs[places] = -torch.inf
        continued = [path for path in self.paths if path in row]
        ends = logprobs[[row[path] for path in continued]]
        ends[:, self.prose] = -torch.inf
        ending = dict(zip(continued, ends.logsumexp(-1).tolist(), strict=True))

        scores = [
            sum(step[path[:depth], token] for depth, token in enumerate(path)) + ending.get(path, 0)
            for path in self.paths
        ]
        return list(torch.tensor(scores, dtype=torch.float64).softmax(0).tolist())


@dataclass(frozen=True)
class Fork:
    """Where the keys' tokens part from those of the text before them."""

    shared: Tokens
    replaced: Tokens
    """The last tokens of that text, which merge with the start of some key."""
    trie: KeyTrie


class Prompter:
    def __init__(self, tokenizer: Any, use_template: bool, thinking: bool) -> None:
        self.tokenizer = tokenizer
        self._templated = use_template and bool(tokenizer.chat_template)
        template = tokenizer.get_chat_template() if self._templated else ""
        self._template = _DATE_CALL.sub(lambda call: repr(_TODAY.strftime(call[2])), template)
        self._thinking = thinking
        self._controls = ControlTokens(spellings_in(tokenizer, markup=True), _BREAK)
        self._start = () if self._templated else self._opening_tokens()
        self._cached_fork = lru_cache(maxsize=256)(self._fork)

    def encode(self, text: str) -> Tokens:
        return self._encode_all([text])[0]

    def stated(self, state: Any, question: Question) -> tuple[Tokens, str]:
        """The prompt, and the start of the reply that it already holds."""
        prompt = self._controls.in_text(prompts.stated_prompt(state, question))
        text = self._as_chat(prompt) if self._templated else f"{prompt}\n\nReply:\n"
        if self._thinking:
            begun = "<think>" if text.rstrip().endswith("<think>") else ""
            return self._start + self.encode(text), begun
        return self._start + self.encode(text + '{"'), '{"'

    def keys(
        self, state: Any, question: Question, *, whole: bool = False
    ) -> tuple[Tokens, KeyTrie]:
        """The prompt up to where the keys part, and their paths from there.

        Unless `whole`, the keys are tokenised once behind the end that all prompts share.
        """
        if self._templated:
            prompt = self._controls.in_text(prompts.key_prompt(state, question))
            text = self._as_chat(prompt) + prompts.ANSWER_OPENING
        else:
            text = self._controls.in_text(prompts.plain_key_prompt(state, question))
        if not whole:
            tokens, fork = self.encode(text), self._cached_fork(text[-_TAIL:], question.keys)
            end = fork.shared[-1:] + fork.replaced
            if fork.shared and tokens[-len(end) :] == end:
                return self._start + tokens[: len(tokens) - len(fork.replaced)], fork.trie
        fork = self._fork(text, question.keys)
        return self._start + fork.shared, fork.trie

    def _fork(self, text: str, keys: tuple[str, ...]) -> Fork:
        if self._templated:
            written, closing = [to_json(key)[1:-1] for key in keys], prompts.ANSWER_CLOSING
        else:
            written, closing = [f" {key}" for key in keys], "\n"
        spelt = [text + self._controls.in_text(each) for each in written]
        before, *opened = self._encode_all([text, *spelt])
        closed = self._encode_all([each + closing for each in spelt])
        # A key that ends in punctuation can merge with what follows, and is never written apart.
        whole = [a if b[: len(a)] == a else b for a, b in zip(opened, closed, strict=True)]
        columns = zip(before, *whole, strict=False)
        shared = sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, columns))

        owners: dict[Tokens, str] = {}
        for key, tokens in zip(keys, whole, strict=True):
            if tokens == before or len(tokens) == shared:
                raise Unsupported(f"its tokenizer cannot spell the key {key!r}")
            if (other := owners.setdefault(tokens[shared:], key)) != key:
                raise Unsupported(f"its tokenizer spells the keys {other!r} and {key!r} alike")
        for path, key in owners.items():
            if self.tokenizer.unk_token_id in path:
                raise Unsupported(f"its tokenizer cannot spell the key {key!r}")
        # "A refund" is not the key A. All keys are then held to the same rule, to favour none.
        prose = self._prose if any(key.upper() in prompts.WORDS for key in keys) else ()
        return Fork(before[:shared], before[shared:], KeyTrie(list(owners), prose))

    @cached_property
    def _prose(self) -> list[int]:
        return sorted(n for token, n in self.tokenizer.get_vocab().items() if _PROSE.match(token))

    def _as_chat(self, prompt: str) -> str:
        text: str = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            chat_template=self._template,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=self._thinking,
        )
        # Some templates open the thinking whatever they are told.
        if not self._thinking and text.rstrip().endswith("<think>"):
            return f"{text.rstrip()}\n\n</think>\n\n"
        return text

    def _opening_tokens(self) -> Tokens:
        """What the tokenizer puts before a text. What it puts after one would end the prompt."""
        marked = self.tokenizer("a")["input_ids"]
        return tuple(marked[: marked.index(self.encode("a")[0])])

    def _encode_all(self, texts: Sequence[str]) -> list[Tokens]:
        pieces = [text.split(_BREAK) for text in texts]
        every = list(chain.from_iterable(pieces))
        encoded = self.tokenizer(every, add_special_tokens=False, truncation=False, verbose=False)
        ids = iter(encoded["input_ids"])
        return [tuple(chain.from_iterable(islice(ids, len(each)))) for each in pieces]
