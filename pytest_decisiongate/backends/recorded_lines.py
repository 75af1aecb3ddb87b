"""What one recorded line says, in any of its three forms."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from pytest_decisiongate.backends.wire import read_answer
from pytest_decisiongate.core.distribution import Pick
from pytest_decisiongate.core.errors import suggest
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import YES_OR_NO, Question
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.definition import Definition, TableDefinition
from pytest_decisiongate.data.labels import folded, listed, structured, tidy
from pytest_decisiongate.data.tables.rows import Row


class LineReader:
    def __init__(
        self,
        items: Sequence[Item],
        rows: Sequence[Row],
        definition: Definition,
        predicted: str,
        confidence: str,
    ) -> None:
        self._predicted, self._confidence = predicted, confidence
        self._table = definition if isinstance(definition, TableDefinition) else None
        asked = dict.fromkeys(name for item in items for name in item.questions)
        self._questions = {folded(name): name for name in asked}
        # A log's `question` column may as well hold what the user asked.
        self._names_questions = any(self._named_question(r) for r in rows if "question" in r.cells)
        answers = (each for row in rows if isinstance(each := structured(row, "answers"), dict))
        logged = (name for each in answers for name in each)
        first, known = next(logged, None), self._questions.keys()
        if first is not None and known.isdisjoint(map(folded, chain([first], logged))):
            hint = suggest(first, self._questions.values())
            raise rows[0].error("answers", f"the suite asks no question {first!r}. {hint}")

    def said(self, row: Row, item: Item) -> dict[str, Any]:
        """For the item's questions: probabilities by key, a pick, or why there is no answer."""
        answers, said = structured(row, "answers"), {}
        if not isinstance(answers, dict) and not row.is_blank("answers"):
            raise row.error("answers", "expected an object with a member for each question.")
        if answers and isinstance(answers, dict):
            for logged, answer in answers.items():
                if (name := self._questions.get(folded(logged), "")) in item.questions:
                    said[name] = _by_key(answer, item.questions[name])
        elif isinstance(answer := structured(row, "answer"), dict):
            if (name := self._question_of(row)) in item.questions:
                said[name] = _by_key(answer, item.questions[name])
        elif not all(map(row.is_blank, (self._predicted, self._confidence))):
            name = self._question_of(row)
            if name in item.questions:
                return {name: self._pick(row, name, item.questions[name])}
        if isinstance(reasons := structured(row, "unanswered"), dict):
            return {name: str(reasons[name]) for name in item.questions if name in reasons} | said
        return said

    def _named_question(self, row: Row) -> str:
        return self._questions.get(folded(str(row.cells.get("question"))), "")

    def _question_of(self, row: Row) -> str:
        """An empty string if the line is for a question that the suite does not ask."""
        if self._names_questions and not row.is_blank("question"):
            return self._named_question(row)
        if len(self._questions) > 1:
            names = ", ".join(excerpt(name, 30) for name in self._questions.values())
            raise row.error(
                "question", f"say which of the suite's questions this answers: {names}."
            )
        return next(iter(self._questions.values()))

    def _pick(self, row: Row, name: str, question: Question) -> Pick | str:
        if row.is_blank(self._predicted) and question.type != "multi":
            return "no answer in its line"
        if row.is_blank(self._confidence):
            return f"invalid: the pick has no {self._confidence}"
        confidence, names = row.probability(self._confidence), _names(question)
        if question.type == "multi":
            separator = self._table.questions[name].separator if self._table else None
            texts = listed(row, self._predicted, separator)
            chosen = tuple(sorted({names.get(folded(each), each) for each in texts}))
            return Pick(question.labels, (), chosen, confidence)
        if confidence < 0.5 and names.keys() <= YES_OR_NO.keys():
            raise row.error(
                self._confidence,
                f"the likelier of yes and no cannot have {confidence:g}. Log the probability of "
                "the pick, which for a no is 1 minus that of yes.",
            )
        # A label that is no option was still acted on, so it is wrong and not missing.
        text = tidy(row.text(self._predicted))
        outside = self._table.out_of_scope if self._table else None
        rejects = outside is not None and folded(text) == folded(outside)
        return Pick(question.labels, (), names.get(folded(text), text), confidence, rejects=rejects)


@lru_cache(maxsize=256)
def _names(question: Question) -> dict[str, str]:
    """Each label, by any spelling of it."""
    return (
        YES_OR_NO if question.type == "noul" else {folded(each): each for each in question.labels}
    )


def _by_key(said: Any, question: Question) -> Any:
    """Probabilities under the question's keys, or the reason why a logged answer has none."""
    if question.type == "noul" and not isinstance(said, dict):
        said = {"noul": said}
    if not isinstance(said, dict):
        return "invalid: expected a probability for each option"
    # A label may be called "type" too, but then its value is a number.
    is_wire = isinstance(said.get("type"), str) or isinstance(said.get("probabilities"), dict)
    if is_wire or (question.type == "noul" and "noul" in said):
        said = read_answer(said, question)
        if not isinstance(said, dict) or set(said) == set(question.keys):
            return said
    keys = _keys_meant(question, *said)
    return said if keys is None else dict(zip(keys, said.values(), strict=True))


@lru_cache(maxsize=256)
def _keys_meant(question: Question, *logged: str) -> tuple[str, ...] | None:
    """None if there is nothing to rename, or the names are not one for each option."""
    names, keys = _names(question), dict(zip(question.labels, question.keys, strict=True))
    meant = tuple(keys.get(names.get(folded(name), ""), name) for name in logged)
    return meant if meant != logged and sorted(meant) == sorted(question.keys) else None
