"""embed-lr and finetune, on MiniLM."""

import pytest
import torch

from pytest_decisiongate.backends.embed_lr import EmbedLr
from pytest_decisiongate.backends.finetune import Finetune
from pytest_decisiongate.conformance import probes
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request, listening
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.question import Question

from support.checkpoints import MINILM, build_classifier

pytestmark = pytest.mark.full

TOPICS = probes.TOPICS[0]
EXAMPLES = [
    Example(f"{topic} note {n}", {"topic": topic, "food": str(topic == "bread").lower()})
    for topic in TOPICS
    for n in range(30)
] + [Example(f"it is {size} {n}", {"size": size}) for size in ("tiny", "huge") for n in range(20)]
QUESTIONS = {
    "topic": Question.choice(None, dict.fromkeys(["unseen", "taxes", "bread"]), neutral=True),
    "food": Question.noul("Food?"),
    "size": Question.score(None, dict.fromkeys(["tiny", "huge"])),
    "untrained": Question.noul("?"),
}


def ask(fitted, state):
    return Answer.read(fitted.answer([Request(state, QUESTIONS)])[0], QUESTIONS)


def assert_has_learnt(fitted):
    answer = ask(fitted, "a note on bread")
    assert [answer.predicted(name) for name in ("topic", "food", "untrained")] == [
        "bread",
        "true",
        None,
    ]
    assert (ask(fitted, "it is huge").predicted("size"), answer.truncated) == ("huge", {})
    assert ask(fitted, "taxes " * 600).truncated["topic"] == ["state"]


def test_embed_lr_takes_every_type_and_any_subset_under_any_keys():
    assert_has_learnt(EmbedLr().fit(EXAMPLES))


def test_finetune_learns_shows_progress_and_is_restored_without_pickle(tmp_path):
    def fitted():
        with listening(news.append):
            return Finetune(model=MINILM, cache=tmp_path).fit(EXAMPLES)

    news, seed = [], torch.random.get_rng_state()
    first = fitted()
    assert_has_learnt(first)
    assert "epoch 4 of 4 at 100%, validation accuracy" in news[-1]
    assert torch.equal(seed, torch.random.get_rng_state())

    news.clear()
    assert ask(fitted(), "bread").probabilities == ask(first, "bread").probabilities
    assert not any("epoch" in each for each in news)
    assert {path.suffix for path in tmp_path.iterdir()} - {".lock"} == {".safetensors"}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_finetune_trains_again_for_other_rows_or_settings(tmp_path, dtype):
    folder, cache = build_classifier(tmp_path / "tiny", "ab"), tmp_path / "cache"
    for rows, seed in ((EXAMPLES, 0), (EXAMPLES[1:], 0), (EXAMPLES, 1), (EXAMPLES, 0)):
        fitted = Finetune(model=folder, cache=cache, seed=seed, epochs=1, dtype=dtype).fit(rows)
    files = list(cache.glob("*.safetensors"))
    assert len(files) == 3
    assert list(ask(fitted, "bread").distributions) == ["topic", "food", "size"]
    for file in files:
        file.write_bytes(b"half a file")
    with pytest.raises(Outage, match="Remove that file"):
        Finetune(model=folder, cache=cache, epochs=1, dtype=dtype).fit(EXAMPLES)


def test_workers_train_each_fold_once(project):
    project.add_suite()
    build_classifier(project.root / "tiny", "ab")
    result = project.pytest("evals", "--model=finetune:tiny,epochs=1", "-n", "2")
    assert (result.status, "by cross-validation" in result.text) == (0, True)
    assert len(list(project.root.glob(".decisiongate/finetuned/*.safetensors"))) == 5


def test_embed_lr_on_clinc(hub_project, mirror):
    hub_project.copy_shipped_evals()
    command = ("evals/test_clinc.py", "-m", "clinc and gate", "--model=embed-lr")
    hub_project.pytest(*command, "--dg-report=report", DECISIONGATE_DATA=str(mirror))
    assert hub_project.scorecards()[0]["measures"]["accuracy"]["value"] >= 0.93
