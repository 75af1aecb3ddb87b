"""Labels that became options, though they look like a typo, a missing value or a list."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data.definition import TableDefinition
from pytest_decisiongate.data.labels import folded, is_missing
from pytest_decisiongate.data.tables.rows import row_list

Rows = Mapping[str, Sequence[int]]
"""By option, the rows that have it."""

_USUAL_JOINERS, _JOINERS = ";|,", ";|,#+/& "
_UNSEEN = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]")
_DOUBTS_SHOWN = 10


def doubts(name: str, rows: Rows, definition: TableDefinition) -> Iterator[str]:
    """A sentence for each, with its rows and what was likely meant."""
    unlabelled = definition.unlabelled
    found = {
        label: f"may be a misspelling of {_quoted(meant)}. Correct it."
        for label, meant in _misspellings(rows).items()
    }
    for label in rows:
        if is_missing(label) or (label == "-1" and not unlabelled and _may_mark_no_label(rows)):
            remedy = definition.how_to_set(unlabelled=[*filter(None, unlabelled), label])
            found[label] = f"may mean that there is no label. If so, {remedy}."
    doubted = sorted((label for label in found if rows[label]), key=lambda label: rows[label][0])
    for label in doubted[:_DOUBTS_SHOWN]:
        yield f"the option {_quoted(label)} of {name!r} ({row_list(rows[label])}) {found[label]}"
    if more := doubted[_DOUBTS_SHOWN:]:
        yield f"the same goes for {counted(len(more), 'more option')} of {name!r}"
    yield from _joined(name, rows, definition)


def is_stray_minus_one(rows: Rows) -> bool:
    """Whether -1 is there, and is not the low end of a scale such as -1, 0, 1."""
    return _may_mark_no_label(rows) and not set(rows) <= {"-1", "0", "1", "+1"}


def _may_mark_no_label(rows: Rows) -> bool:
    negative = [label for label in rows if re.match(r"-\d", label)]
    return negative == ["-1"] and bool(rows["-1"]) and set(rows) not in ({"-1", "1"}, {"-1", "+1"})


def _misspellings(rows: Rows) -> dict[str, str]:
    """Each label that is a commoner one but for punctuation, or is rare and a letter from it."""
    same: dict[str, str] = {}
    near: dict[str, str] = {}
    meant = {}
    for label in sorted(rows, key=lambda each: (-len(rows[each]), not each.isascii(), len(each))):
        bare = _bare(label)
        if (first := same.setdefault(bare, label)) != label:
            meant[label] = first
            continue
        for slip in _slips(bare):
            other = near.setdefault(slip, label)
            is_rare = len(rows[label]) <= max(1, len(rows[other]) // 10) < len(rows[other])
            if is_rare and re.findall(r"\d", label) == re.findall(r"\d", other):
                meant.setdefault(label, other)
    return meant


def _bare(label: str) -> str:
    """Without accents, width, end punctuation and word breaks. `A-`, `C#` and `-1` keep theirs."""
    text = _UNSEEN.sub("", unicodedata.normalize("NFKD", label)).casefold()
    text = text.strip(" '\"`“”‘’").rstrip(" .,;:!?。") or text
    return re.sub(r"(?<=[^\W\d])[ _-]+(?=\w)", "", text)


def _slips(text: str) -> list[str]:
    """Two words share one of these if a letter is added, lost, changed or swapped."""
    if not 4 <= len(text) <= 60:
        return []
    return [text, *(text[:place] + text[place + 1 :] for place in range(len(text)))]


def _joined(name: str, rows: Rows, definition: TableDefinition) -> Iterator[str]:
    known, question = set(map(folded, rows)), definition.questions[name]
    for joiner in "" if question.separator else _JOINERS:
        for label in (label for label in rows if joiner in label and rows[label]):
            parts = [folded(part) for part in label.split(joiner)]
            # The other joiners are common within one label, so they need more evidence.
            needed = 1 if joiner == "#" else 2 if joiner in _USUAL_JOINERS else len(parts)
            if joiner == " " and question.type != "multi":
                break
            if all(parts) and len(known.intersection(parts)) >= needed:
                settings = {} if question.type == "multi" else {"type": "multi"}
                if not settings or joiner not in _USUAL_JOINERS:
                    settings["separator"] = joiner
                yield (
                    f"the option {_quoted(label)} of {name!r} ({row_list(rows[label])}) looks like "
                    f"a list of labels. If it is, {definition.how_to_set(**settings)}."
                )
                return


def _quoted(label: str) -> str:
    return f"'{excerpt(label, 40)}'"
