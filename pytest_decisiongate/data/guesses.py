"""From the label columns that a command line names to questions, by what their cells hold."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.question import YES_OR_NO, QuestionType
from pytest_decisiongate.data.doubts import Rows, is_stray_minus_one
from pytest_decisiongate.data.labels import folded, structured, tidy
from pytest_decisiongate.data.multi_hot import hot_width, is_one_hot
from pytest_decisiongate.data.tables.rows import Row, row_list

_INSTRUCTIONS = {
    "choice": "Which {} fits best?",
    "score": "Rate the {}.",
    "noul": "Does this apply: {}?",
    "multi": "Which {} apply?",
}
_HOLDERS = ("name", "label", "labels", "value", "id")
_OWN_WORDS = ({"yes", "no"}, {"y", "n"}, {"0", "1"})


@dataclass(frozen=True, kw_only=True)
class LabelFlags:
    """`types` and `instructions` have an entry for each of the columns, or none."""

    columns: Sequence[str]
    types: Sequence[str] = ()
    instructions: Sequence[str] = ()
    options: Sequence[str] = ()
    """Each is `A,B`, or `QUESTION=A,B`."""
    separator: str | None = None
    unlabelled: Sequence[str] = ()
    logged_types: Mapping[str, str] = field(default_factory=dict)
    """By folded name, the type that a log's answers give a question."""

    def questions(
        self, rows: Mapping[str, Sequence[Row]], nested: Collection[str]
    ) -> dict[str, Any]:
        """As a suite file has them. `rows` are by column."""
        for flag, values in (("--instructions", self.instructions), ("--type", self.types)):
            if values and len(values) != len(self.columns):
                raise DecisionGateError(
                    f"give one {flag} for each --label, in the same order, or none."
                )
        names = _question_names(self.columns, nested)
        options, questions = self.options_by_question(names), {}
        for number, (name, column) in enumerate(zip(names, self.columns, strict=True)):
            kind = self.types[number] if self.types else self.logged_types.get(folded(name))
            kind = kind or self._likely_type(rows[column], column, name in options)
            wording = _INSTRUCTIONS.get(kind, "").format(name.replace("_", " "))
            questions[name] = {
                "label": column,
                "type": kind,
                "instructions": self.instructions[number] if self.instructions else wording,
                "options": options.get(name),
            } | ({"blank": "none", "separator": self.separator} if kind == "multi" else {})
        return questions

    def ask_about_minus_one(self, questions: Mapping[str, Rows]) -> None:
        for name, rows in () if self.unlabelled else questions.items():
            if is_stray_minus_one(rows) and name not in self.options_by_question(list(questions)):
                raise DecisionGateError(
                    f"what does the label -1 of {name!r} mean, in {row_list(rows['-1'])}? "
                    "Run this again with one of these:\n"
                    "  --unlabelled=-1    the row has no label, and is skipped\n"
                    "  --out-of-scope=-1  no option fits the row\n"
                    '  --unlabelled=""    it is a label like the others'
                )

    def options_by_question(self, names: Sequence[str]) -> dict[str, list[str]]:
        found = {}
        for text in self.options:
            name, _, listed = text.partition("=")
            if name not in names:
                if len(names) > 1:
                    raise DecisionGateError(
                        "with several questions, write --options QUESTION=A,B. "
                        f"{suggest(name, names)}"
                    )
                name, listed = names[0], text
            found[name] = list(map(tidy, listed.split(",")))
        return found

    def _likely_type(self, rows: Sequence[Row], column: str, has_options: bool) -> QuestionType:
        """A choice among the labels as they are, unless the cells cannot mean that."""
        if is_one_hot(rows, column):
            return "choice"
        cells = [structured(row, column) for row in rows]
        if any(isinstance(cell, list) for cell in cells):
            has_one_each = all(isinstance(cell, list) and len(cell) == 1 for cell in cells)
            return "choice" if has_one_each else "multi"
        texts = {row.text(column) for row in rows}
        if self.separator and any(self.separator in text for text in texts):
            return "multi"
        if any(text.startswith(("[", "(")) for text in texts) and hot_width(rows, column):
            return "multi"
        spellings = set(map(folded, texts)) - {"", *map(folded, self.unlabelled)}
        is_yes_or_no = spellings <= YES_OR_NO.keys() and len(spellings) > 1
        return (
            "noul" if is_yes_or_no and spellings not in _OWN_WORDS and not has_options else "choice"
        )


def _question_names(columns: Sequence[str], nested: Collection[str]) -> list[str]:
    """A log answers `team`, not `expected.team`, and `intent`, not `intent.name`."""

    def name(path: str) -> str:
        telling = [p for p in path.split(".") if not p.isdigit() and p.lower() not in _HOLDERS]
        return (telling or [path])[-1]

    names = [name(column) if column in nested else column for column in columns]
    return names if len(set(names)) == len(names) else list(columns)
