"""Simulated answers in the layout of the repository of Rafe and Das."""

import gzip
import hashlib
import json
import random


def request_of(item, question_id, instructions=None):
    (question,) = item.questions.values()
    wording = {"instructions": instructions} if instructions else {}
    return {"state": item.state, "questions": {question_id: question.wire() | wording}}


def input_lines(items, condition, question_id, instructions):
    for item in items:
        ((name, question),) = item.questions.items()
        label = dict(zip(question.labels, question.keys, strict=True)).get(item.expected(name))
        gold = {"label": label, "options": question.keys, "native_options": question.labels}
        request = request_of(item, question_id, instructions)
        yield {"key": f"{condition}|{item.id}", "item_id": item.id, "gold": {question_id: gold}} | (
            request
        )


def answer_lines(items, model, condition, question_id, right, *, rep=1, instructions=None):
    """The first `right` items that have a label are answered rightly. The lines are shuffled."""
    lines = []
    for item in items:
        ((name, question),) = item.questions.items()
        gold, place = item.expected(name), 0
        if gold is not None:
            place = (question.labels.index(gold) + (right <= 0)) % len(question.keys)
            right -= 1
        probs = dict.fromkeys(question.keys, 0.0)
        probs |= {question.keys[place]: 0.8, question.keys[place - 1]: 0.2}
        request = json.dumps(request_of(item, question_id, instructions), ensure_ascii=False)
        lines.append(
            {
                "key": f"{condition}|{item.id}",
                "condition": condition,
                "rep": rep,
                "model": model,
                "revision": "abc123",
                "model_returned": model,
                "served_temperature": None,
                "run_date": "2030-01-01",
                "latency_s": 0.1,
                "usage_in": 1000,
                "request_hash": hashlib.sha256(request.encode()).hexdigest()[:16],
                "answers": {question_id: {"probs": probs, "raw": None}},
            }
        )
    random.Random(0).shuffle(lines)
    return lines


def write(path, lines):
    """A line that is a string is written as it is. Gives the SHA-256 of what was zipped."""
    texts = (n if isinstance(n, str) else json.dumps(n, ensure_ascii=False) for n in lines)
    content = "".join(f"{text}\n" for text in texts).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content, 1))
    return hashlib.sha256(content).hexdigest()


def write_answers(clone, lines):
    first = lines[0]
    folder = clone / "results/answers" / first["model"]
    write(folder / f"{first['condition']}__rep{first['rep']}.jsonl.gz", lines)
    return folder
