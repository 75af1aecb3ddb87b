"""The development split of Fast Decisions (Fastino; Apache-2.0).

Its only published hashes are one third party's, which name no revision. So a user may overrule them
when freezing, and each line is also checked against the documented schema.
"""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from pytest_decisiongate.benchmarks.benchmark import Benchmark, clustered
from pytest_decisiongate.benchmarks.download import cache_folder, locate
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Label, Question
from pytest_decisiongate.data.frozen import BASE, Condition, Contents

DOMAINS = {
    "support_intent": "a293e95915be740dab18e0bba4d9ca1e31ce9ce2f86f127080ad172cdf89ce72",
    "support_topic": "e7f41083889f229bf7eae58c48b42e0587d397dbfc959966bbfc379197102ed6",
    "document_type": "87798b1b7c57a553fa82b1c15495b4bcefcf9552e80185673f00e733d59552d7",
    "review_sentiment": "413e8f6f81ce048d3e17f39ecd11cd28c1443253712a0930cfe8063bd1d82616",
    "agent_handoff": "7c086a3a6a0014fc53d76df3912b93e1b5e4c293d92ab36f1620e5346c3269f8",
    "email_triage": "779fdef3ad22d1f8fc0b8b81a15b7a591546ff2f5df3d4a850884e08033b11e0",
    "ticket_route": "8660f5b7bfc6f2475d5aaf2d3202a62d2c647ed49a950dc2dd04d76d14cffe08",
    "product_feedback": "0b44b04d361cf29fc95728a5c1cae4506f42545fe1cb39af53b835287cba001f",
    "banking_intent": "43af4aafdf6aeca74400505acbe528d1605aacb1097e1e1c0a169e9dfb6b5a77",
    "clinic_request": "84392b5b6de98c6cf7b474b45b6cffd19ab581770b89fab5d3eb5c77e9397652",
    "travel_request": "6e596454de299d765d1d104e90d93543218f06e42b8b55bfc614cd2c8981ebfb",
    "news_topic": "c31f7710592c2f31f3634930da4840b535ceccd14a3092521547bc9c0f0a6b17",
    "paper_field": "bb4513faf7616d2ee21694ee62fdc222b4e0e86a2ac0601298b23c538d23e5d0",
    "sports_recap": "b2e1e6e174650d8b6a114f16dbacbd8b62f93ee77c3967c23d322e9848dac1b3",
    "restaurant_review": "64bf7cd3e498045f337956bfec1e002a456cb9aac02c23cac2911fd902914a67",
    "benefits_request": "a37c96197152006fbb46e8ea0099dc6ab89feafbca424d21bd57b3f7ae3b235b",
    "screen_tags": "5433a6cb7d67e88de2c9b9443bf3291d91ce89be4a7ea631b93d71d8b56e227b",
}
"""With the SHA-256 of each file, as `_PUBLISHER` read it from the main branch on 2026-09-26."""
_PUBLISHER = "tools/fast-decisions.sha256 in github.com/sambawy01/jevistication"
_FOLDER = (
    "https://huggingface.co/datasets/fastino/fast-decisions/resolve/"
    "1a33070cabf94ce2e29105482dd2ef6c157ad7f2"
)


class _Task(BaseModel):
    task: str
    true_label: list[str]
    labels: list[str] = Field(min_length=2)
    multi_label: bool = False

    @model_validator(mode="after")
    def _check_gold(self) -> Self:
        if not set(self.true_label) <= set(self.labels):
            raise ValueError("a true label is not among the labels")
        if not self.multi_label and len(self.true_label) != 1:
            raise ValueError("a task that is not multi-label needs one true label")
        return self

    @property
    def question(self) -> Question:
        """The data has no wording but the names of the task and its labels."""
        lead = f'The task is "{_words(self.task)}".'
        if self.multi_label:
            labels = dict.fromkeys(sorted(self.labels))
            return Question.multi(f"{lead} Which labels fit this text?", labels, if_none="top")
        options = {label: _words(label) for label in self.labels}
        return Question.choice(f"{lead} Which label fits this text best?", options, neutral=True)

    @property
    def gold(self) -> Label:
        return tuple(sorted(set(self.true_label))) if self.multi_label else self.true_label[0]


class _Output(BaseModel):
    classifications: list[_Task] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len({each.task for each in self.classifications}) < len(self.classifications):
            raise ValueError("a task is listed twice")
        return self


class _Document(BaseModel):
    input: str
    output: _Output


def build(seed: int) -> Contents:
    """Every document is used, so the seed changes nothing."""
    items: list[Item] = []
    downloads = {}
    for domain in DOMAINS:
        name, url = _name(domain), f"{_FOLDER}/{domain}.jsonl"
        content = read_bytes(path := locate(name, url))
        downloads[name] = hashlib.sha256(content).hexdigest()
        items += [_item(domain, *numbered) for numbered in _documents(content, path, url)]
    return Contents([Condition(BASE, BASE, clustered(items))], training=[], downloads=downloads)


def _name(domain: str) -> str:
    return f"fast_decisions/{domain}.jsonl"


def _doubt_about(downloads: Mapping[str, str]) -> str | None:
    if not (others := [_name(n) for n, sha256 in DOMAINS.items() if downloads[_name(n)] != sha256]):
        return None
    return (
        f"{len(others)} of the {len(DOMAINS)} files of Fast Decisions, such as {others[0]}, differ "
        f"from the SHA-256 in {_PUBLISHER}. Those hashes come from one third party, and are "
        "probably but not certainly of the revision that we download. If your copies may have been "
        f"edited, delete them from the mirror or from {cache_folder() / 'downloads'} and try again."
    )


def _documents(content: bytes, path: Path, url: str) -> Iterator[tuple[int, _Document]]:
    remedy = f"Delete the file, or replace it with an unchanged copy of {url}"
    if not content.strip():
        raise DecisionGateError(f"{path} is empty. {remedy}")
    for number, line in enumerate(content.splitlines(), start=1):
        try:
            if line.strip():
                yield number, _Document.model_validate_json(line)
        except ValidationError as error:
            first = error.errors()[0]
            place = filter(None, (f"line {number}", ".".join(map(str, first["loc"]))))
            problem = first["msg"].removeprefix("Value error, ")
            raise DecisionGateError(f"{path}, {', '.join(place)}: {problem}. {remedy}") from None


def _item(domain: str, line: int, document: _Document) -> Item:
    # Domains reuse a task's name with other labels.
    tasks = {f"{domain}.{each.task}": each for each in document.output.classifications}
    item_id = f"{domain}_{line:03d}"
    return Item(
        item_id,
        document.input,
        {name: task.question for name, task in tasks.items()},
        {name: task.gold for name, task in tasks.items()},
        cluster=item_id,
        segments={"domain": domain},
    )


def _words(name: str) -> str:
    return name.replace("_", " ")


BENCHMARK = Benchmark(
    build,
    description="1,700 documents of 17 domains, with 29 tasks of which three are multi-label",
    labels="The vendor's own, and not independently checked. This is the development split, so "
    "do not report a score on it as the vendor's benchmark",
    licence="Apache-2.0",
    citation="Fastino, fastino/fast-decisions on Hugging Face; Zaratiana et al., GLiNER2, "
    "arXiv:2507.18546",
    pinned=False,
    doubt_about=_doubt_about,
)
