"""`report_text = false`: takes out of a report the states, and each message that may quote one."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import deepcopy

from pytest_decisiongate.core.answer import LEFT_OUT, kind_of
from pytest_decisiongate.core.text import to_json
from pytest_decisiongate.report.lines import Record


def document_without_text(document: Record) -> Record:
    document = deepcopy(document)
    listings = [card.get("misses") for card in document["scorecards"]]
    listings += [c.get(name) for c in document["changes"] for name in ("now_wrong", "now_right")]
    for listing in filter(None, listings):
        for each in listing["listed"]:
            each |= {"state": LEFT_OUT, "unanswered": _kind(each["unanswered"])}
    for card in document["scorecards"]:
        for suspect in card["suspects"]:
            suspect["state"] = LEFT_OUT
        kinds: Counter[str | None] = Counter()
        for reason, count in card["unanswered_reasons"].items():
            kinds[_kind(reason)] += count
        card["unanswered_reasons"] = dict(kinds.most_common())
    for each in (*document["stopped"], *document["gates"]):
        if each.get("reason"):
            each["reason"] = LEFT_OUT
    return document


def lines_without_text(lines: Iterable[str]) -> Iterator[str]:
    for text in lines:
        line = json.loads(text)
        yield to_json(line | {"unanswered": _kind(line["unanswered"])})


def _kind(reason: str | None) -> str | None:
    return None if reason is None else kind_of(reason)
