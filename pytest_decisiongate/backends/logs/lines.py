"""What each line of a log says to each question."""

import math
from array import array
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from sys import intern
from typing import Self

from pytest_decisiongate.backends.logs.cells import (
    LACKS_A_PROBABILITY,
    NO_ANSWER,
    Said,
    are_the_same,
    probability_in,
    said_in,
)
from pytest_decisiongate.backends.logs.layout import find_layout
from pytest_decisiongate.backends.logs.sample import Sample, Settings
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import Label, Question
from pytest_decisiongate.core.secrets import redacted_excerpt
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.core.validation import are_probabilities
from pytest_decisiongate.data.definition import Definition, TableDefinition
from pytest_decisiongate.data.labels import folded, is_missing, listed, structured, tidy
from pytest_decisiongate.data.multi_hot import hot_place, hot_places, hot_width, is_list
from pytest_decisiongate.data.tables.rows import Row

MEMBERS = ("question", "answer", "unanswered", "error")
"""Read from any log that has them."""


@dataclass(frozen=True)
class Asked:
    """A question, with what the gold labels' definition says of it."""

    question: Question
    out_of_scope: str | None = None
    separator: str | None = None
    is_ordered: bool = False
    """Whether the user listed the options, so that an answer may go by their order."""
    place_of_options: str = "the question's `options`"

    @classmethod
    def of(cls, name: str, question: Question, definition: Definition) -> Self:
        if not isinstance(definition, TableDefinition):
            return cls(question, is_ordered=True)
        own, place = definition.questions.get(name), definition.place_of("options", name)
        separator, is_ordered = (own.separator, bool(own.options)) if own else (None, False)
        return cls(question, definition.out_of_scope, separator, is_ordered, place)


class LineReader:
    def __init__(
        self, sample: Sample, settings: Settings, asked: Mapping[str, Asked], taken: Collection[str]
    ) -> None:
        self._sample, self._settings, self._asked = sample, settings, asked
        self._names = {folded(name): name for name in asked}
        questions = [each.question for each in asked.values()]
        labels = list(dict.fromkeys(label for each in questions for label in each.labels))
        is_multi = all(each.type == "multi" for each in questions)
        self.layout = layout = find_layout(sample, settings, labels, taken, is_multi)
        self._classes = tuple(map(tidy, layout.classes.values()))
        self._cells = [each for each in layout.columns if each != layout.answers]
        self._hot_width = hot_width(sample.rows, layout.predicted) if layout.predicted else 0
        self._class_numbers = tuple(map(str, range(self._hot_width)))
        # A log's `question` column may as well hold what the user asked.
        self._names_questions = any(map(self._named_question, sample.rows))

    @property
    def columns(self) -> list[str]:
        return [*self.layout.columns, *MEMBERS]

    def check(self, rows: Sequence[Row]) -> None:
        """That these rows answer any of the questions."""
        layout, spelt = self.layout, self._settings.spelt
        said = [*(n for n in layout.columns if n != layout.confidence), "unanswered"]
        if all(row.is_blank(column) for row in rows for column in said) and not any(
            isinstance(structured(row, "answer"), dict) for row in rows
        ):
            names = ", ".join(excerpt(name, 30) for name in self._sample.names[:20])
            raise DecisionGateError(
                f"found no answers in {shown(self._sample.path)}, whose columns are {names}. Name "
                f"the column of picks with {spelt('predicted')}, or that of probabilities, or the "
                f"start of their columns' names, with {spelt('probabilities')}."
            )
        self._names_questions |= any(map(self._named_question, rows))
        if layout.answers:
            cells = (structured(row, layout.answers) for row in rows)
            logged = dict.fromkeys(str(n) for each in cells if isinstance(each, dict) for n in each)
            if logged and self._names.keys().isdisjoint(map(folded, logged)):
                first = next(iter(logged))
                problem = f"there is no question {first!r}. {suggest(first, self._asked)}"
                raise rows[0].error(layout.answers, problem)

    def said(self, row: Row, asked: Mapping[str, Asked]) -> dict[str, Said | str]:
        """For each of the questions that its item was asked, an answer or why it has none."""
        said: dict[str, Said | str] = {}
        if (column := self.layout.answers) and not row.is_blank(column):
            answers = structured(row, column)
            if not isinstance(answers, dict) and not is_missing(str(answers)):
                raise row.error(column, "expected an object with a member for each question.")
            for logged, answer in answers.items() if isinstance(answers, dict) else ():
                if (name := self._names.get(folded(str(logged)), "")) in asked:
                    said[name] = said_in(answer, row.number, asked[name].question)
        elif "answer" in row.cells and isinstance(answer := structured(row, "answer"), dict):
            if (name := self._question_of(row)) in asked:
                said[name] = said_in(answer, row.number, asked[name].question)
        elif self._has_an_answer(row) and (name := self._question_of(row)) in asked:
            return {name: self._in_columns(row, asked[name])}
        if "unanswered" in row.cells and isinstance(reasons := structured(row, "unanswered"), dict):
            return {name: str(reasons[name]) for name in asked if name in reasons} | said
        return said

    def left_open(self, row: Row) -> Collection[str]:
        """For a line with no answer to any of the questions, those that it is about."""
        if self.layout.answers and isinstance(cell := structured(row, self.layout.answers), dict):
            return () if cell else self._asked
        if self._names_questions and not row.is_blank("question"):
            return [name] if (name := self._named_question(row)) else ()
        return self._asked

    def _has_an_answer(self, row: Row) -> bool:
        if not all(map(row.is_blank, self._cells)):
            return True
        # An empty pick of a multi is the empty set, unless the row also lacks its confidence.
        is_multi = [each.question.type for each in self._asked.values()] == ["multi"]
        return is_multi and self._cells == [self.layout.predicted] and self._cells[0] in row.cells

    def _named_question(self, row: Row) -> str:
        cell = row.cells.get("question")
        return "" if cell is None else self._names.get(folded(str(cell)), "")

    def _question_of(self, row: Row) -> str:
        """An empty string if the line is for a question that is not asked."""
        if self._names_questions and not row.is_blank("question"):
            return self._named_question(row)
        if len(self._asked) > 1:
            names = ", ".join(excerpt(name, 30) for name in self._asked)
            raise row.error("question", f"say which of the questions this answers: {names}.")
        return next(iter(self._asked))

    def _in_columns(self, row: Row, asked: Asked) -> Said | str:
        layout, said = self.layout, Said(row.number)
        if layout.classes:
            if (values := _probabilities(row, layout.classes)) is None:
                return LACKS_A_PROBABILITY
            said = Said(row.number, self._classes, values)
        elif (column := layout.probabilities) and not _is_structure(row, column):
            if (values := _probabilities(row, [column])) is None:
                return LACKS_A_PROBABILITY
            said = Said(row.number, (), values)
        elif column:
            if isinstance(found := said_in(row.cells[column], row.number, asked.question), str):
                return found
            said = found
        if not (column := layout.predicted):
            return said if said.values or said.choice is not None else NO_ANSWER
        if _has_scores(row, column):
            found = said_in(row.cells[column], row.number, asked.question)
            if isinstance(found, str) or not said.values:
                return found
            return said._replace(choice=found.choice)
        if (choice := self._choice(row, column, asked)) is None:
            return NO_ANSWER
        stated = _probabilities(row, [layout.confidence]) if layout.confidence else None
        return said._replace(choice=choice, confidence=stated[0] if stated else said.confidence)

    def _choice(self, row: Row, column: str, asked: Asked) -> Label | None:
        # Unless the options were listed, a place in a list of 0 and 1 is only a class number.
        labels = asked.question.labels if asked.is_ordered else self._class_numbers
        if asked.question.type != "multi":
            if (
                self._hot_width
                and is_list(row, column)
                and str(row.cells[column]) not in asked.question.labels
            ):
                return labels[hot_place(row, column, len(labels))]
            texts = listed(row, column, None)[:1] if _is_structure(row, column) else None
            text = intern(tidy(row.text(column) if texts is None else "".join(texts)))
            return None if _is_no_label(text, asked) else text
        if (text := str(row.cells.get(column) or "")).strip() and _is_no_label(text, asked):
            return None
        if self._hot_width:
            return tuple(labels[place] for place in hot_places(row, column, len(labels)))
        return tuple(listed(row, column, asked.separator))


def keep_one(
    earlier: Said | str | None, new: Said | str, row: Row, name: str, id_: str
) -> Said | str:
    """A line may be logged twice, but not with another answer."""
    if earlier is not None and not are_the_same(earlier, new):
        raise row.table.error(
            row.number,
            f"an earlier row has another answer to question {name!r} of item "
            f"{excerpt(id_, 40)!r}. Keep one of them.",
        )
    return new


def why_missing(rows: Sequence[Row]) -> str:
    """Of a question that none of an item's lines answers."""
    if reasons := [each for row in rows if (each := row.cells.get("error"))]:
        return f"refused: {redacted_excerpt(str(reasons[0]), 300)}"
    return NO_ANSWER if rows else "not in the recording"


def _is_no_label(text: str, asked: Asked) -> bool:
    known = (*asked.question.labels, *filter(None, [asked.out_of_scope]))
    return is_missing(text) and folded(text) not in map(folded, known)


def _is_structure(row: Row, column: str) -> bool:
    return isinstance(structured(row, column), dict | list)


def _has_scores(row: Row, column: str) -> bool:
    """As in {"label": "billing", "score": 0.9}, where a list of labels has none."""
    cell = structured(row, column)
    if isinstance(cell, list):
        return any(
            isinstance(n, dict | list | tuple) or (type(n) is float and 0 < n < 1) for n in cell
        )
    return isinstance(cell, dict)


def _probabilities(row: Row, columns: Collection[str]) -> Sequence[float] | None:
    """None if one is missing."""
    with suppress(ValueError, TypeError, KeyError):
        if are_probabilities(values := array("d", [float(row.cells[n]) for n in columns])):
            return values
    values = array("d")
    for column in columns:
        if (value := probability_in(cell := row.cells.get(column))) is None:
            raise row.error(
                column,
                f"{excerpt(str(cell), 40)!r} is not a probability. Write it as 0.75, 0,75 or 75%. "
                "If it is a logit, apply a softmax first.",
            )
        values.append(value)
    return None if any(map(math.isnan, values)) else values
