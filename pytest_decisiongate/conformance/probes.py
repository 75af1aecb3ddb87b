"""Questions so easy that any model with a grasp of English, or a word match, gets them right."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.question import Label, Question

Form = Literal["choice", "neutral", "score", "multi"]

# No group is in alphabetical order or its reverse, so a sort always moves something.
TOPICS = (
    ("weather", "bread", "taxes", "football"),
    ("trains", "medicine", "chess", "pizza"),
    ("music", "volcanoes", "insurance", "dogs"),
    ("shoes", "elections", "tennis", "coffee"),
    ("planets", "rent", "cheese", "guitars"),
    ("horses", "printers", "wine", "banking"),
    ("swimming", "flowers", "airports", "poetry"),
    ("rivers", "dentists", "software", "cinema"),
)
SCALES = (
    ("freezing", "cool", "warm", "boiling"),
    ("tiny", "small", "large", "enormous"),
    ("terrible", "mediocre", "good", "superb"),
    ("silent", "quiet", "loud", "deafening"),
    ("motionless", "slow", "fast", "supersonic"),
    ("free", "cheap", "expensive", "unaffordable"),
    ("trivial", "easy", "hard", "impossible"),
    ("black", "dim", "bright", "blinding"),
)
PAIRS = tuple((group[n], group[n + 1]) for group in TOPICS for n in (0, 2))
_TRAINING_SENTENCES = (
    "Here is a note on {} for you.",
    "We talked of {} all day.",
    "I read of {} again.",
)


def about(topic: str) -> str:
    return f"I have a question about {topic} today."


def described_as(level: str) -> str:
    return f"The reviewer found it {level} overall."


def with_options(form: Form, group: int) -> tuple[str, Question, list[str]]:
    """A question's name, the question, and for each option a state that it is right for."""
    if form == "score":
        levels = SCALES[group]
        question = Question.score("How did the reviewer find it?", dict.fromkeys(levels))
        return f"level{group}", question, list(map(described_as, levels))
    states = list(map(about, TOPICS[group]))
    options = {topic: f"a question about {topic}" for topic in TOPICS[group]}
    if form == "multi":
        return f"topics{group}", Question.multi("What does it mention?", options, "empty"), states
    choice = Question.choice("What is the message about?", options, neutral=form == "neutral")
    return f"topic{group}", choice, states


def noul(topic: str, *, described: bool) -> tuple[str, Question]:
    sides = ("It is on another subject.", f"It is about {topic}.") if described else (None, None)
    return f"about_{topic}", Question.noul(f"Is the message about {topic}?", *sides)


def multis() -> Mapping[str, Question]:
    """The questions that `examples` has lists of labels for."""
    return dict(with_options("multi", group)[:2] for group in range(len(TOPICS)))


def examples() -> Iterator[Example]:
    """Training rows for a backend that learns. None has the text of a probe."""
    for sentence in _TRAINING_SENTENCES:
        for group, (topics, levels) in enumerate(zip(TOPICS, SCALES, strict=True)):
            for topic, level in zip(topics, levels, strict=True):
                gold: dict[str, Label] = {f"topic{group}": topic, f"topics{group}": (topic,)}
                gold |= {f"about_{each}": str(each == topic).lower() for each in topics}
                yield Example(sentence.format(topic), gold)
                yield Example(sentence.format(level), {f"level{group}": level})
