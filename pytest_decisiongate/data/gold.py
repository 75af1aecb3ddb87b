"""Turns a table's label columns into a question, and each row into its gold label."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.question import YES_OR_NO, Label, Question
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.core.validation import InvalidProbabilities, read_distribution
from pytest_decisiongate.data.definition import TableDefinition
from pytest_decisiongate.data.doubts import Rows, doubts
from pytest_decisiongate.data.labels import folded, listed, look_up, structured, tidy
from pytest_decisiongate.data.multi_hot import hot_place, hot_places, hot_width, is_list, is_one_hot
from pytest_decisiongate.data.tables.rows import Row

MAX_OPTIONS = 1000


class GoldColumns:
    def __init__(self, name: str, table: TableDefinition, rows: Sequence[Row]) -> None:
        self._name, self._table = name, table
        self._definition = definition = table.questions[name]
        self._column, self._soft_columns = definition.label_column(name), definition.soft_columns
        self._unlabelled = set(map(folded, table.unlabelled)) - {""}
        self._outside = folded(table.out_of_scope) if table.out_of_scope else None
        self._meanings: dict[str, str | None] = {self._outside: None} if self._outside else {}
        self._options = table.place_of("options", name)
        unlabelled = table.place_of("unlabelled")
        self._remedy = f"Correct it, or if it means no label, add it to {unlabelled}."
        self.is_multi_hot = False
        kind, instructions, options = definition.type, definition.instructions, definition.options
        if kind == "noul":
            sides = options or {}
            self.question = Question.noul(instructions, sides.get("false"), sides.get("true"))
            self._meanings |= YES_OR_NO
            return

        if width := self._hot_width(rows):
            self.is_multi_hot = True
            options = options or dict.fromkeys(map(str, range(width)))
        options = options or dict.fromkeys(self._found(rows))
        self._check_options(options)
        self._meanings = {folded(label): label for label in options} | self._meanings
        self._remedy = f"Correct it, or add it to {self._options}."
        if kind == "multi":
            self.question = Question.multi(instructions, options, definition.if_none or "empty")
        elif kind == "score":
            self.question = Question.score(instructions, options)
        else:
            reject = next((label for label in options if folded(label) == self._outside), None)
            self.question = replace(Question.choice(instructions, options), reject=reject)

    def notes(self, rows: Rows) -> Iterator[str]:
        """On the options that were found. Listing the `options` says that each is meant."""
        if self._definition.options or self.question.type == "noul":
            return
        if self.is_multi_hot:
            yield (
                f"read the lists of 0 and 1 in {self._column!r} by position, as labels 0 to "
                f"{len(rows) - 1}. To name them, list them in that order as {self._options}."
            )
        else:
            yield from doubts(self._name, rows, self._table)

    def groups(self) -> dict[str, list[str]]:
        """The labels in each group that the suite file lists. Each must be in exactly one."""
        where = self._table.place_of("groups", self._name)
        labels = {folded(label): label for label in self.question.labels}
        groups: dict[str, list[str]] = {}
        for group, members in (self._definition.groups or {}).items():
            for each in members:
                if folded(each) not in labels:
                    known = suggest(each, labels.values())
                    raise DecisionGateError(
                        f"{where} list {each!r}, which is not among the options. {known}"
                    )
                groups.setdefault(group, []).append(labels[folded(each)])
        counts = Counter(label for members in groups.values() for label in members)
        if wrong := [label for label in labels.values() if counts[label] != 1]:
            raise DecisionGateError(
                f"{where} list {wrong[0]!r} {counted(counts[wrong[0]], 'time')}. Put each option "
                "in exactly one group."
            )
        return groups

    def is_labelled(self, row: Row) -> bool:
        if self._column is None:
            return not all(map(row.is_blank, self._soft_columns))
        if self._unlabelled and self._word(row) in self._unlabelled:
            return False
        if (is_filled := not row.is_blank(self._column)) or self.question.type != "multi":
            return is_filled
        if self._definition.blank is None:
            raise row.error(
                self._column,
                "an empty cell could mean that no label applies, or that the row is not labelled. "
                f'Give question {self._name!r} in suite.toml blank = "none" or blank = "skip".',
            )
        return self._definition.blank == "none"

    def gold(self, row: Row) -> Label | None:
        """The row's label, or None if the row is out of scope."""
        if self._column is None:
            soft = self.soft(row) or {}
            likeliest = max(soft, key=soft.__getitem__)
            return None if likeliest == self.question.reject else likeliest
        options, is_multi = self.question.labels, self.question.type == "multi"
        if self.is_multi_hot and self._word(row) != self._outside:
            if not is_multi:
                return options[hot_place(row, self._column, len(options))]
            return tuple(sorted(options[n] for n in hot_places(row, self._column, len(options))))
        if not is_multi:
            text = _only_label(row, self._column)
            return look_up(row, self._column, self._meanings, self._remedy, text)
        texts = listed(row, self._column, self._definition.separator)
        labels = {look_up(row, self._column, self._meanings, self._remedy, text) for text in texts}
        if None in labels and len(labels) > 1:
            raise row.error(self._column, "a row cannot be out of scope and have a label too.")
        return None if None in labels else tuple(sorted(filter(None, labels)))

    def soft(self, row: Row) -> dict[str, float] | None:
        """The probability of each label, if the row has them. A label that is left out has 0."""
        if not (columns := self._soft_columns) or all(map(row.is_blank, columns)):
            return None
        shares = dict.fromkeys(self.question.labels, 0.0)
        for column, text, share in self._soft_cells(row):
            label = look_up(row, column, self._meanings, self._remedy, text) or self.question.reject
            if label is None:
                raise row.error(column, "soft gold has no share for being out of scope.")
            shares[label] += share
        try:
            returned = dict(zip(self.question.keys, shares.values(), strict=True))
            values = read_distribution(returned, self.question).values
        except InvalidProbabilities as error:
            raise row.error(columns[0], f"{error}. Soft gold must sum to 1.") from None
        return {label: round(value, 12) for label, value in zip(shares, values, strict=True)}

    def _hot_width(self, rows: Sequence[Row]) -> int:
        if not (column := self._column):
            return 0
        is_multi = self._definition.type == "multi"
        if not is_multi and not any(is_list(row, column) for row in rows):
            return 0
        special = (self._outside, *self._unlabelled)
        filled = [
            row for row in rows if not row.is_blank(column) and self._word(row) not in special
        ]
        return hot_width(filled, column) if is_multi or is_one_hot(filled, column) else 0

    def _word(self, row: Row) -> str:
        """The label cell as one folded label, to hold against those that have a meaning."""
        cell = row.cells[self._column] if self._column else None
        if isinstance(cell, list) and len(cell) == 1:
            return folded(str(cell[0]))
        return "" if cell is None or isinstance(cell, list | dict) else folded(str(cell))

    def _soft_cells(self, row: Row) -> Iterator[tuple[str, str, float]]:
        """Each share's column, label and value."""
        soft = self._definition.soft
        if isinstance(soft, Mapping):
            for label, column in soft.items():
                yield column, label, 0.0 if row.is_blank(column) else row.probability(column)
        elif soft and not row.is_blank(soft):
            cell = structured(row, soft)
            if isinstance(cell, dict):
                yield from ((soft, str(k), row.probability(soft, v or 0)) for k, v in cell.items())
            elif self._definition.type == "noul":
                yield from (
                    (soft, "true", p := row.probability(soft)),
                    (soft, "false", round(1 - p, 15)),
                )
            else:
                raise row.error(soft, 'expected an object such as {"billing": 0.7, "access": 0.3}.')

    def _found(self, rows: Sequence[Row]) -> list[str]:
        typed = Counter(map(cache(tidy), self._typed(rows)))
        spellings: dict[str, str] = {}
        # The commonest spelling names the option; between equally common ones, the lower-case one.
        for text in sorted(typed, key=lambda text: (-typed[text], text.swapcase())):
            if text and folded(text) not in self._meanings:
                spellings.setdefault(folded(text), text)
        if self._definition.type != "score":
            return [spellings[key] for key in sorted(spellings)]
        if words := {text for text in spellings if not re.fullmatch(r"-?\d{1,9}", text)}:
            row, word = next(
                (row, text) for row in rows for text in self._typed([row]) if folded(text) in words
            )
            raise row.error(
                self._column or self._soft_columns[0],
                f"the levels of question {self._name!r} are not whole numbers, as "
                f"{excerpt(word, 40)!r} shows, so their order is unknown. Correct it, or list the "
                f"levels, lowest first, as {self._options}.",
            )
        return sorted(spellings.values(), key=int)

    def _typed(self, rows: Sequence[Row]) -> Iterator[str]:
        for row in rows:
            if self._unlabelled and self._word(row) in self._unlabelled:
                continue
            if self._column and self._definition.type == "multi":
                yield from listed(row, self._column, self._definition.separator)
            elif self._column:
                yield _only_label(row, self._column)
            if self._soft_columns:
                yield from (label for _, label, _ in self._soft_cells(row))

    def _check_options(self, options: Mapping[str, str | None]) -> None:
        name = self._name
        if not 2 <= len(options) <= MAX_OPTIONS:
            raise DecisionGateError(
                f"question {name!r} has {counted(len(options), 'option')}, and needs from 2 to "
                f"{MAX_OPTIONS:,}, the limit. Check that {self._column or name!r} is the column of "
                f"labels, or list them as {self._options}."
            )
        for key, count in Counter(map(folded, options)).items():
            if key == self._outside and self._definition.type != "choice":
                raise DecisionGateError(
                    f"{key!r} is both `out_of_scope` and an option of question {name!r}, which "
                    f"only a choice allows. Remove it from {self._options}."
                )
            if count > 1 or not key:
                raise DecisionGateError(
                    f"the options of question {name!r} must not be empty or differ only in case "
                    f"or spaces. Rename {key!r} in {self._options}."
                )


def _only_label(row: Row, column: str) -> str:
    """Labelling tools export even a single label as a list."""
    cell = structured(row, column)
    is_wrapped = isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], str | int)
    return tidy(str(cell[0])) if is_wrapped else row.text(column)
