"""Typed Decisions (LocalLLaMA; Apache-2.0): five questions on each state, with soft gold.

The upstream Parquet file and a mirror's JSON Lines conversion of it make the same suite. Their
keys may be in different orders, which would reach the model, so we sort them in both.
"""

import gzip
import hashlib
import io
import json
import math
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_decisiongate.benchmarks.benchmark import Benchmark
from pytest_decisiongate.benchmarks.download import MIRROR_VARIABLE, Download, mirrored, pins
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import read_bytes
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.frozen import BASE, Condition, Contents

DATA = Download(
    path="typed_decisions/test-00000-of-00001.parquet",
    url="https://huggingface.co/datasets/LocalLLaMA/typed-decisions/resolve/"
    "c76749ec58bd8c3d2ea706b31c333a9059c38f90/all/test-00000-of-00001.parquet",
    sha256="4f294f218ea1da27f3efef936359389c62ea4d3973a41457732990f1d31b647c",
)
CONVERSION = "typed_decisions/test.jsonl.gz"
_UNZIPPED_SHA256 = "78a228c8be4244389a9977f8bafa8068cadac20ba8879c94116c963e0902831f"
_JSON_COLUMNS = ("state", "questions", "gold")


def build(seed: int) -> Contents:
    """Every test row is used, so the seed changes nothing."""
    conversion = mirrored(CONVERSION)
    rows = _conversion_rows(conversion) if conversion else _parquet_rows()
    items = [_item(json.loads(json.dumps(row, sort_keys=True))) for row in rows]
    # The conversion stands for the upstream file, so that one manifest fits both.
    return Contents([Condition(BASE, BASE, items)], training=[], downloads=pins(DATA))


def _conversion_rows(path: Path) -> list[dict[str, Any]]:
    try:
        content = gzip.decompress(read_bytes(path))
    except (OSError, EOFError, zlib.error):
        content = b""
    if hashlib.sha256(content).hexdigest() != _UNZIPPED_SHA256:
        raise DecisionGateError(
            f"{path}, in the mirror that {MIRROR_VARIABLE} names, does not unzip to the SHA-256 "
            f"{_UNZIPPED_SHA256}. Remove it, and {DATA.url} is read instead."
        )
    return [json.loads(line) for line in content.splitlines()]


def _parquet_rows() -> list[dict[str, Any]]:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise DecisionGateError(
            "reading the benchmark typed_decisions needs pyarrow. "
            "Run: python -m pip install pyarrow"
        ) from None
    table = ParquetFile(io.BytesIO(DATA.read())).read(columns=["id", "workflow", *_JSON_COLUMNS])
    return [
        row | {column: json.loads(row[column]) for column in _JSON_COLUMNS}
        for row in table.to_pylist()
    ]


def _item(row: Mapping[str, Any]) -> Item:
    questions, gold, soft = {}, {}, {}
    for question_id, wire in row["questions"].items():
        # Workflows reuse an id with other options.
        name, answer = f"{row['workflow']}.{question_id}", row["gold"][question_id]
        questions[name] = _question(wire)
        # Where the probabilities tie, the label is not always the first of them.
        gold[name] = answer["label"]
        shares = {label: answer["probabilities"][label] for label in questions[name].labels}
        total = math.fsum(shares.values())
        soft[name] = {label: round(share / total, 12) for label, share in shares.items()}
    segments = {"workflow": row["workflow"]}
    return Item(row["id"], row["state"], questions, gold, row["id"], segments=segments, soft=soft)


def _question(wire: Mapping[str, Any]) -> Question:
    instructions, criteria = wire["instructions"], wire.get("criteria") or {}
    if wire["type"] == "choice":
        return Question.choice(instructions, criteria, neutral=True)
    if wire["type"] == "noul":
        return Question.noul(instructions, criteria.get("false"), criteria.get("true"))
    if isinstance(criteria, dict):  # Some editions key the levels "0", "1" and so on.
        criteria = [criteria[str(level)] for level in range(len(criteria))]
    return Question.score(instructions, {str(level): text for level, text in enumerate(criteria)})


BENCHMARK = Benchmark(
    build,
    description="400 synthetic states of four workflows, with 2,000 choice, noul and score "
    "decisions",
    labels="The mean of three samples from a teacher model, which agrees with itself on 73.5%",
    licence="Apache-2.0",
    citation="The LocalLLaMA organisation, LocalLLaMA/typed-decisions on Hugging Face",
    stress=("naming", "reorder", "retest"),
)
