"""Which of the paper's conditions are ours too, item for item and option for option."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pytest_decisiongate.backends.logs.matching import Target
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.data.definition import DEFAULT_SEED, BenchmarkDefinition
from pytest_decisiongate.data.frozen import BASE


@dataclass(frozen=True)
class PaperCondition:
    name: str
    question: str
    """The paper's name for the one question of each item."""
    fingerprint: str
    """Of our items that, in the paper's wording, give the SHA-256 of its input file."""
    same_wording: bool = False
    repeat: int = 1


BASES = {
    "clinc": PaperCondition("d2_k150", "intent", "93da36ee15a336c8"),
    "banking77": PaperCondition("d2_banking77", "intent", "bd0ee2e48af81470"),
    "goemotions": PaperCondition("d3_goemotions", "emotion", "73d3620954c80c75"),
    "emotion": PaperCondition("d3_emotion", "emotion", "408d7398f27899e5", same_wording=True),
    "politeness": PaperCondition(
        "d3_wiki_politeness", "wiki_politeness", "c4cb21fa90b665f2", same_wording=True
    ),
    "power": PaperCondition("d3_wiki_corpus", "wiki_corpus", "8f52db22e9b9d4ce"),
    "derailment": PaperCondition("d3_conv_go_awry", "conv_go_awry", "d913691443630403"),
}
"""By benchmark."""
_CLINC_WITH_OOS_OPTION = PaperCondition("d2_k150_oos", "intent", "ad5d763d0ff2a1ef")
_POOLED = "social"


@dataclass(frozen=True)
class Part:
    """The items that one of the paper's files answers."""

    benchmark: str
    condition: PaperCondition
    items: dict[str, Item]
    """By the paper's id."""


def parts_of(target: Target) -> list[Part]:
    """A neutral key means an option only in the paper's order, so other items are refused."""
    definition = target.definition
    benchmark = definition.benchmark if isinstance(definition, BenchmarkDefinition) else None
    if benchmark == "typed_decisions":
        raise Unsupported(
            "the paper's answers to typed_decisions cannot be read, as they name options by "
            "position and our order is not known to be the paper's"
        )
    if benchmark not in (*BASES, _POOLED):
        raise Unsupported(
            f"the paper has no answers for suite {target.suite!r}. They can be read for the "
            f"benchmarks {', '.join(BASES)} and {_POOLED}"
        )
    by_benchmark: dict[str, dict[str, Item]] = defaultdict(dict)
    for item in target.items:
        # The pooled suite names each question after its task, and puts that before each id.
        task = next(iter(item.questions)) if benchmark == _POOLED else benchmark
        prefix = f"{task}_" if benchmark == _POOLED else ""
        by_benchmark[task][item.id.removeprefix(prefix)] = item
    parts = [Part(n, _condition(n, target.condition), items) for n, items in by_benchmark.items()]
    if any(fingerprint(each.items) != each.condition.fingerprint for each in parts):
        raise Unsupported(
            f"suite {target.suite!r} does not have the paper's items and option orders, so the "
            f"paper's answers do not fit it. They need the default seed, {DEFAULT_SEED}: remove "
            f"`seed` from suite.toml and run `decisiongate freeze {target.suite}`"
        )
    return parts


def asked(item: Item) -> tuple[str, Question]:
    """The one question of an item, with our name for it."""
    (only,) = item.questions.items()
    return only


def fingerprint(items: dict[str, Item]) -> str:
    """Of all that gives a key its meaning and makes it right or wrong. The wording is left out."""
    facts: list[Sequence[object]] = []
    for id_, item in items.items():
        name, question = asked(item)
        facts.append((id_, item.state, item.expected(name), question.keys, question.labels))
    return digest(to_json(facts), 16)


def _condition(benchmark: str, ours: str) -> PaperCondition:
    if ours == BASE:
        return BASES[benchmark]
    if ours == "retest":
        return replace(BASES[benchmark], repeat=2)
    if (benchmark, ours) == ("clinc", "oos_option"):
        return _CLINC_WITH_OOS_OPTION
    raise Unsupported(
        f"the paper did not ask the condition {ours!r} as we do. Its answers can be read for "
        "base, retest and, on clinc, oos_option"
    )
