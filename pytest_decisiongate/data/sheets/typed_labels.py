"""What a person meant by what they typed into a sheet's column of labels."""

import re
from difflib import get_close_matches

from pytest_decisiongate.core.acting import OUT_OF_SCOPE
from pytest_decisiongate.core.errors import suggest
from pytest_decisiongate.core.question import YES_OR_NO, Label, Question
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.labels import folded, is_missing, listed, tidy
from pytest_decisiongate.data.sheets.drawn import NO_LABEL, NOT_NEEDED
from pytest_decisiongate.data.tables.rows import Row, as_number

_SHORTEST_WITH_A_TYPO = 4
_NOT_JUDGED = {"unsure", "not sure", "unclear", "skip", "dont know", "todo"}


class TypedLabels:
    def __init__(self, question: Question, *, is_open: bool) -> None:
        """If it `is_open`, the question may have more labels than are known."""
        self._question, self._is_open = question, is_open
        self.typos: dict[str, str] = {}
        self.new: dict[str, None] = {}
        own = {label: None if label == question.reject else label for label in question.labels}
        sides = {YES_OR_NO.get(folded(label)): label for label in own}
        meanings: dict[str, str | None] = dict.fromkeys((OUT_OF_SCOPE, "oos"))
        if len(own) == 2 and sides.keys() == {"true", "false"}:
            meanings |= {word: sides[side] for word, side in YES_OR_NO.items()}
        self._exact = meanings | {folded(label): meant for label, meant in own.items()}
        self._loose: dict[str, set[str | None]] = {}
        for text, meant in self._exact.items():
            self._loose.setdefault(_loosened(text), set()).add(meant)

    def is_blank(self, row: Row, column: str) -> bool:
        if isinstance(row.cells.get(column), list):
            return False
        text = row.text(column)
        is_a_mark = is_missing(text) or text == NOT_NEEDED or _spelt_out(text) in _NOT_JUDGED
        is_empty_set = self._question.type == "multi" and folded(text) == NO_LABEL
        return is_a_mark and folded(text) not in self._exact and not is_empty_set

    def gold(self, row: Row, column: str) -> Label | None:
        """None is out of scope."""
        if self._question.type != "multi":
            return self._meant(row, column, row.text(column))
        whole = folded(str(row.cells[column]))
        if whole == NO_LABEL and whole not in self._exact:
            return ()
        texts = [whole] if whole in self._exact else listed(row, column, None)
        labels = {self._meant(row, column, text) for text in texts}
        if None in labels and len(labels) > 1:
            raise row.error(column, "a row cannot be out of scope and have a label too.")
        return None if None in labels else tuple(sorted(filter(None, labels)))

    def _meant(self, row: Row, column: str, text: str) -> str | None:
        if folded(text) in self._exact:
            return self._exact[folded(text)]
        loose = _loosened(text)
        if len(found := self._loose.get(loose, set())) == 1:
            return next(iter(found))
        found = found or {n for k, of in self._loose.items() if _is_typo(loose, k) for n in of}
        if len(found) == 1:
            self.typos[text] = (meant := found.pop()) or OUT_OF_SCOPE
            return meant
        if self._is_open and not get_close_matches(loose, self._loose, cutoff=0.8):
            self.new[tidy(text)] = None
            return tidy(text)
        choices = [*self._question.labels, OUT_OF_SCOPE]
        raise row.error(
            column,
            f"{excerpt(text, 40)!r} is not a label. {suggest(folded(text), choices)} Correct it, "
            f'or write "{OUT_OF_SCOPE}" if no label fits.',
        )


def _spelt_out(text: str) -> str:
    return re.sub(r"[^\w ]", "", folded(text))


def _loosened(text: str) -> str:
    """Excel takes the zeros off 007, and people type a space for an underscore."""
    number = as_number(text)
    return re.sub(r"[\s_-]+|[.,;]$", "", folded(text)) if number is None else repr(number)


def _is_typo(typed: str, label: str) -> bool:
    """One letter too many, too few or wrong, or two swapped. Another digit is another label."""
    if len(label) < _SHORTEST_WITH_A_TYPO:
        return False
    while typed and label and typed[0] == label[0]:
        typed, label = typed[1:], label[1:]
    while typed and label and typed[-1] == label[-1]:
        typed, label = typed[:-1], label[:-1]
    is_near = max(len(typed), len(label)) <= 1 or (len(typed) == 2 and typed == label[::-1])
    return is_near and not any(map(str.isdigit, typed + label))
