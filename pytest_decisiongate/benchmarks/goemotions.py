"""GoEmotions (Demszky et al., 2020) in Ekman's six groups, sampled as Rafe and Das sample it."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from pytest_decisiongate.benchmarks.benchmark import Benchmark, clustered
from pytest_decisiongate.benchmarks.download import Download, pins
from pytest_decisiongate.core.item import Example, Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.frozen import BASE, Condition, Contents


def _file(name: str, sha256: str) -> Download:
    url = (
        "https://raw.githubusercontent.com/google-research/google-research/"
        f"ee4298226f21649f45c0d0427f7c0f3f682d2a20/goemotions/data/{name}"
    )
    return Download(f"goemotions/{name}", url, sha256)


TEST = _file("test.tsv", "0587b2dd8b27b97352adbfc3fb083d46005c8946657fdc2b1ca8b1cc7f1f8be4")
TRAIN = _file("train.tsv", "1c254a142be5c00e80d819b9ae1bbd36d94b2eeb8f4b1271846508d57e57d9c5")
NAMES = _file("emotions.txt", "45c3ef86782d2a4d7fedcd6d8c111aa0d0e94720689bd164fac94fefb4495a89")
GROUPS = _file(
    "ekman_mapping.json", "d6b1fea382917c1685c42e1324a0344106be9390f52a3850ce032656d103a328"
)
# The paper borrows the prompt of `emotion`, whose file is under a restricted licence.
_INSTRUCTIONS = "Which of these emotions does the writer of this comment express?"
_PER_GROUP = 84
_TRAINING_ROWS = 10_000


class _Comment(NamedTuple):
    id: str
    text: str
    group: str


def build(seed: int) -> Contents:
    tested = _by_group(TEST)
    options = {group: group.capitalize() for group in tested}
    questions = {"emotion": Question.choice(_INSTRUCTIONS, options, neutral=True)}
    random = Random(f"{seed}-goemotions")
    items = [
        Item(each.id, each.text, questions, {"emotion": each.group}, cluster=each.id)
        for comments in tested.values()
        for each in random.sample(comments, min(_PER_GROUP, len(comments)))
    ]
    balanced = _balanced(_by_group(TRAIN), Random(f"{seed}-goemotions-training"))
    training = [Example(each.text, {"emotion": each.group}) for each in balanced]
    contents = Contents.without_leaks([Condition(BASE, BASE, clustered(items))], training)
    return replace(contents, downloads=pins(TEST, TRAIN, NAMES, GROUPS))


def _by_group(split: Download) -> dict[str, list[_Comment]]:
    """The comments whose labels all lie in one group, sorted. `neutral` lies in none."""
    groups, names = json.loads(GROUPS.read()), NAMES.read().decode().split()
    group_of = {name: group for group, members in groups.items() for name in members}
    found: dict[str, list[_Comment]] = {group: [] for group in sorted(groups)}
    rows = csv.reader(io.StringIO(split.read().decode(), newline=""), delimiter="\t")
    for text, numbers, comment_id in rows:
        group, *others = {group_of.get(names[int(n)]) for n in numbers.split(",")}
        if group and not others:
            found[group].append(_Comment(comment_id, text, group))
    return {group: sorted(comments) for group, comments in found.items()}


def _balanced(groups: Mapping[str, Sequence[_Comment]], random: Random) -> list[_Comment]:
    """Equal shares, as in the test sample. What a small group cannot fill goes to the others."""
    chosen: list[_Comment] = []
    for done, comments in enumerate(sorted(groups.values(), key=len)):
        share = (_TRAINING_ROWS - len(chosen)) // (len(groups) - done)
        chosen += random.sample(comments, min(share, len(comments)))
    return sorted(chosen)


BENCHMARK = Benchmark(
    build,
    description="492 Reddit comments over Ekman's six emotions",
    labels="Three to five raters read each comment, and a label needs two of them",
    licence="CC BY 4.0 by its repository's README; also published as Apache-2.0",
    citation="Demszky et al., GoEmotions: A Dataset of Fine-Grained Emotions, ACL 2020",
    balanced=True,
)
