"""From a model's folder in the paper's repository to replies to our items."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pytest_decisiongate.backends.logs.matching import Target
from pytest_decisiongate.backends.paper.checks import checked_accuracy, outcomes
from pytest_decisiongate.backends.paper.conditions import Part, asked, parts_of
from pytest_decisiongate.backends.paper.files import (
    AnswerLine,
    Said,
    answer_file,
    answer_lines,
    check_is_a_models_folder,
)
from pytest_decisiongate.backends.wire import amount
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.secrets import redacted_excerpt
from pytest_decisiongate.core.text import counted, excerpt

_PARSE_FAILURES = ("could not parse the requested JSON", "no JSON object after the reasoning")
_UNREADABLE = "unreadable"


class Replies(NamedTuple):
    by_id: dict[str, Reply]
    notes: list[str]


def read_folder(folder: Path, target: Target) -> Replies:
    check_is_a_models_folder(folder)
    replies, notes = dict[str, Reply](), list[str]()
    for part in parts_of(target):
        path = answer_file(folder, part.condition)
        lines, broken = answer_lines(path)
        counting = outcomes(path, lines, part)
        own = {
            item.id: _reply(counting[id_], part.condition.question, item)
            for id_, item in part.items.items()
        }
        scored = list(_as_the_paper_scores(part, own))
        notes.append(checked_accuracy(path, lines[0][1].model, part, scored))
        if failures := sum(bool(each.unanswered) for each in own.values()):
            notes.append(
                f"{counted(failures, 'failed request')} on {part.benchmark}: we count a failure "
                "as wrong, where the paper leaves it out or takes the first option"
            )
        if broken:
            notes.append(f"left out {counted(broken, 'half-written line')} of {path.name}")
        if not part.condition.same_wording:
            notes.append(f"the paper's wording of the {part.benchmark} question differs from ours")
        replies |= own
    return Replies(replies, notes)


def _reply(line: AnswerLine, question_id: str, item: Item) -> Reply:
    name, question = asked(item)
    if line.error:
        kind = _UNREADABLE if any(each in line.error for each in _PARSE_FAILURES) else "refused"
        return Reply(unanswered={name: f"{kind}: {redacted_excerpt(line.error, 300)}"})
    said = line.answers[question_id] or Said()
    raw = said.raw if isinstance(said.raw, dict) else {}
    at_temperature_1 = raw.get("probs_t1")
    # The latency of a batched request is only the time to look its answer up.
    batch, size = amount(raw.get("batch_wall_s")), amount(raw.get("n_requests"))

    def by_question(given: object) -> dict[str, dict[str, float]]:
        """A key that is left out has no probability."""
        if not given or not isinstance(given, dict):
            return {}
        return {name: dict.fromkeys(question.keys, 0.0) | given}

    return Reply(
        by_question(said.probs),
        {} if said.probs else {name: "refused: the paper has no probabilities for it"},
        version=excerpt(line.revision or line.model, 200),
        input_tokens=None if amount(line.usage_in) is None else line.usage_in,
        seconds=batch / size if batch and size else amount(line.latency_s),
        raw=by_question(at_temperature_1),
    )


def _as_the_paper_scores(part: Part, replies: Mapping[str, Reply]) -> Iterator[bool]:
    """It leaves refusals out, and gives an unreadable reply and a tie to the first option."""
    for item in part.items.values():
        (name, question), reply = asked(item), replies[item.id]
        if (gold := item.expected(name)) is None:
            continue
        if name in reply.probabilities:
            values = [reply.probabilities[name][key] for key in question.keys]
            yield question.labels[values.index(max(values))] == gold
        elif reply.unanswered[name].startswith(_UNREADABLE):
            yield question.labels[0] == gold
