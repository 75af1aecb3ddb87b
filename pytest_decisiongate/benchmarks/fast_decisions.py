"""The development split of Fast Decisions (Fastino; Apache-2.0).

No SHA-256 of its files is known, so each line is checked against the documented schema, and the
manifest records the files as they were first frozen.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from pytest_decisiongate.benchmarks.benchmark import Benchmark, clustered
from pytest_decisiongate.benchmarks.download import locate
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Label, Question
from pytest_decisiongate.data.frozen import BASE, Condition, Contents

DOMAINS = (
    *("support_intent", "support_topic", "document_type", "review_sentiment", "agent_handoff"),
    *("email_triage", "ticket_route", "product_feedback", "banking_intent", "clinic_request"),
    *("travel_request", "news_topic", "paper_field", "sports_recap", "restaurant_review"),
    *("benefits_request", "screen_tags"),
)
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
        name, url = f"fast_decisions/{domain}.jsonl", f"{_FOLDER}/{domain}.jsonl"
        content = read_bytes(path := locate(name, url))
        downloads[name] = hashlib.sha256(content).hexdigest()
        items += [_item(domain, *numbered) for numbered in _documents(content, path, url)]
    return Contents([Condition(BASE, BASE, clustered(items))], training=[], downloads=downloads)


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
)
