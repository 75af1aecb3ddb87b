"""What must hold before the paper's answers are believed to be read rightly."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_decisiongate.backends.paper.conditions import BASES, Part, asked
from pytest_decisiongate.backends.paper.files import RESTORE, AnswerLine, input_file, input_lines
from pytest_decisiongate.backends.paper.quoted import ROUNDING, quoted_accuracy
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import counted, digest, excerpt

_COMMIT = "9b8cf45ed618"
_REMEDY = f"{RESTORE} The layout and the figures that we know are those of its commit {_COMMIT}."


def outcomes(
    path: Path, lines: Sequence[tuple[int, AnswerLine]], part: Part
) -> dict[str, AnswerLine]:
    """By item, the line that counts. A resumed run adds lines, and the last success wins."""
    condition, hashes = part.condition, _request_hashes(path.parent, part)
    found: dict[str, AnswerLine] = {}
    for number, line in lines:
        id_ = line.key.removeprefix(f"{condition.name}|")
        if problem := _problem(line, id_, part, lines[0][1].model, hashes.get(id_)):
            raise DecisionGateError(f"{shown(path)}, line {number}: {problem}. {_REMEDY}")
        if not line.error or id_ not in found or found[id_].error:
            found[id_] = line
    if lacking := [id_ for id_ in part.items if id_ not in found]:
        raise DecisionGateError(
            f"{shown(path)} has no line for {counted(len(lacking), 'item')} of "
            f"{len(part.items):,}, such as {lacking[0]!r}. {_REMEDY}"
        )
    return found


def checked_accuracy(path: Path, model: str, part: Part, scored: Sequence[bool]) -> str:
    """Compares the accuracy, counted as the paper does, with the published one. Returns a note."""
    quoted = None
    if part.condition == BASES[part.benchmark]:
        quoted = quoted_accuracy(model, part.benchmark)
    if quoted is None:
        return f"the accuracy of {path.name} was not checked, as we have no published figure for it"
    if not scored or abs(sum(scored) / len(scored) - quoted) > ROUNDING:
        raise DecisionGateError(
            f"{shown(path)} reads as {sum(scored):,} right of {len(scored):,} answered, but the "
            f"paper publishes an accuracy of {quoted:.3f} for {model} on {part.benchmark}. Either "
            f"the file has changed or we misread it, so it is not used. {_REMEDY}"
        )
    return f"the answers give the paper's published accuracy on {part.benchmark}, {quoted:.3f}"


def _problem(
    line: AnswerLine, id_: str, part: Part, model: str, request_hash: str | None
) -> str | None:
    condition = part.condition
    if (line.condition, line.rep) != (condition.name, condition.repeat):
        named = f"repeat {line.rep} of {excerpt(line.condition, 40)!r}"
        return f"it says {named}, which does not match the file's name"
    if line.model != model:
        return f"it names the model {excerpt(line.model, 40)!r}, but the first line names another"
    if id_ not in part.items:
        return f"{excerpt(line.key, 60)!r} is not an item of {part.benchmark}"
    if line.error:
        return None
    if line.answers.keys() != {condition.question}:
        return f"it does not answer the one question {condition.question!r}"
    said, keys = line.answers[condition.question], asked(part.items[id_])[1].keys
    if unknown := sorted((said.probs or {}).keys() - keys) if said else None:
        return f"{excerpt(unknown[0], 40)!r} is not one of the keys {keys[0]} to {keys[-1]}"
    # The classifiers' lines have no hash.
    if line.request_hash and request_hash and line.request_hash != request_hash:
        return "its request_hash shows that it answers another text, wording or order of options"
    return None


def _request_hashes(folder: Path, part: Part) -> Mapping[str, str]:
    """By item, where the paper's wording is known: it is ours, or the clone has its requests."""
    condition = part.condition
    if condition.same_wording:
        return {
            id_: _request_hash(item.state, {condition.question: asked(item)[1].wire()})
            for id_, item in part.items.items()
        }
    if not (path := input_file(folder, condition)):
        return {}
    requests = input_lines(path)
    for id_, item in part.items.items():
        (name, question), request = asked(item), requests.get(id_)
        gold = request.gold.get(condition.question) if request else None
        if not request or not gold:
            differing = ["question"]
        else:
            key_of = dict(zip(question.labels, question.keys, strict=True))
            # Rebuilt files of the social tasks spell `true` as `True`.
            labels = [[n.casefold() for n in each] for each in (gold.native_options, key_of)]
            pairs = {
                "text": (request.state, item.state),
                "order of options": ((gold.options, labels[0]), (question.keys, labels[1])),
                "gold label": (gold.label, key_of.get(str(item.expected(name)))),
            }
            differing = [what for what, (theirs, ours) in pairs.items() if theirs != ours]
        if differing:
            raise DecisionGateError(
                f"{shown(path)} does not have our {differing[0]} for the item {id_!r}, so the "
                f"answers to it cannot be read. {_REMEDY}"
            )
    return {id_: _request_hash(each.state, each.questions) for id_, each in requests.items()}


def _request_hash(state: Any, questions: Mapping[str, Any]) -> str:
    return digest(json.dumps({"state": state, "questions": questions}, ensure_ascii=False), 16)
