"""Tiny checkpoints with random weights, in the formats of gliner2, laya and decider."""

import json
import shutil
import string
from itertools import product

import torch
from huggingface_hub import constants
from safetensors.torch import save_file
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    DebertaV2Config,
    LlamaConfig,
    ModernBertConfig,
)

from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.question import Question

from support.checkpoints import character_tokenizer, tiny_size

TEAM = Question.choice("Which team?", {"tech": "Bugs", "billing": "Charges", "other": None})
URGENCY = Question.score("How urgent?", {"low": "Can wait", "mid": "Soon", "high": "Today"})
ANGRY = Question.noul("Are they angry?", yes="They shout")
QUESTIONS = {"team": TEAM, "urgency": URGENCY, "angry": ANGRY}
MANY = Question.choice("Which?", dict.fromkeys(string.ascii_lowercase[:12]), neutral=True)
# Of unlike lengths and questions, so that a batch is padded and reordered.
REQUESTS = [
    Request("App crashes", QUESTIONS),
    Request("I was charged twice this month, and I want it back!", QUESTIONS),
    Request({"subject": "Café 请求", "lines": [1, 2]}, {"angry": ANGRY, "many": MANY}),
    Request("", {"urgency": URGENCY}),
    Request(["Hello", "Where is my refund?"], {"team": TEAM}),
]


def build_gliner(folder, seed=0, absolute_positions=False, **settings):
    from gliner2 import AutoExtractor, ExtractorConfig

    tokenizer = character_tokenizer()
    encoder = DebertaV2Config(
        **tiny_size(tokenizer),
        relative_attention=True,
        position_biased_input=absolute_positions,
        position_buckets=32,
        pos_att_type=["p2c", "c2p"],
    )
    torch.manual_seed(seed)
    config = ExtractorConfig(model_name="tiny", **settings)
    model = AutoExtractor.from_config(config, encoder_config=encoder, tokenizer=tokenizer)
    _sharpen(model.classifier)
    model.save_pretrained(str(folder))
    return folder


def build_laya(folder, seed=0):
    from laya.common import DecisionModel

    tokenizer = character_tokenizer()
    first, last = tokenizer.cls_token_id, tokenizer.sep_token_id
    encoder = ModernBertConfig(
        **tiny_size(tokenizer, hidden_size=64),
        cls_token_id=first,
        bos_token_id=first,
        sep_token_id=last,
        eos_token_id=last,
    )
    torch.manual_seed(seed)
    model = DecisionModel(AutoModel.from_config(encoder), head_layers=1, n_act=1)
    _sharpen(model.scorer)
    encoder.save_pretrained(folder / "encoder")
    tokenizer.save_pretrained(folder / "tokenizer")
    save_file(model.state_dict(), folder / "model.safetensors")
    settings = {
        "encoder": "tiny",
        "head_layers": 1,
        "temperature": [1.6, 0.7, 2.0],
        "temperature_by_options": {"choice:3-5": 2.5},
    }
    (folder / "rl_agent_config.json").write_text(json.dumps(settings))
    return folder


def build_decider(folder, seed=0, **settings):
    # decider names up to 255 options by one token each: a letter, then a pair of letters.
    tokenizer = character_tokenizer(map("".join, product(string.ascii_uppercase, repeat=2)))
    torch.manual_seed(seed)
    AutoModelForCausalLM.from_config(LlamaConfig(**tiny_size(tokenizer))).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    defaults = {
        "temperature": 1.3,
        "temperature_by_type": {"choice": 1.6, "score": 0.7, "noul": 2.0},
        "isolated_levels": True,
    }
    (folder / "decider_config.json").write_text(json.dumps(defaults | settings))
    return folder


def offline_hub(monkeypatch, cache, repository, commits):
    """A Hub cache with a folder's files at each commit. `main` is the last of them."""
    root = cache / f"models--{repository.replace('/', '--')}"
    for commit, folder in commits.items():
        shutil.copytree(folder, root / "snapshots" / commit)
    (root / "refs").mkdir()
    (root / "refs" / "main").write_text(list(commits)[-1])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))


def swap_two_tokens(tokenizer_file):
    """Makes another tokenizer for the same weights, so that a mix of two commits shows."""
    tokenizer = json.loads(tokenizer_file.read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary["##e"], vocabulary["##a"] = vocabulary["##a"], vocabulary["##e"]
    tokenizer_file.write_text(json.dumps(tokenizer))


def scorecard_of(project, spec):
    """A real run on twelve items. The state of the last three is 600 characters long."""
    project.add_suite(size=12, options=3)
    rows = (f"i{n},state {n}{' more' * 120 * (n >= 9)},label{n % 3}\n" for n in range(12))
    project.write("demo.csv", "id,text,team\n" + "".join(rows))
    definition = project.root / "fixtures/demo/suite.toml"
    definition.write_text(definition.read_text() + 'instructions = "Which team?"\n')
    (project.root / "fixtures/demo/manifest.json").unlink()
    assert project.decisiongate("freeze", "demo").status == 0
    result = project.pytest("evals", f"--model={spec}", "--dg-report=report", HF_HUB_OFFLINE="1")
    assert result.status == 0, result
    assert "only part of the input in 3 decisions" in result.text, result
    return project.scorecards()[0]


def _sharpen(head):
    """As initialised, a head gives near-uniform answers, in which a swap would hardly show."""
    for parameter in head.parameters():
        if parameter.dim() > 1:
            torch.nn.init.normal_(parameter, std=0.3)
