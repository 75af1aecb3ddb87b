"""What one recorded line says, in any of its three forms."""

from collections.abc import Sequence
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
        self._questions = {folded(name): name for item in items for name in item.questions}
        # A log's `question` column may as well hold what the user asked.
        self._names_questions = any(self._named_question(row) for row in rows)
        answers = [each for row in rows if isinstance(each := structured(row, "answers"), dict)]
        logged = [name for each in answers for name in each]
        if logged and not any(folded(name) in self._questions for name in logged):
            known = suggest(logged[0], self._questions.values())
            raise rows[0].error("answers", f"the suite asks no question {logged[0]!r}. {known}")

    def said(self, row: Row, item: Item) -> dict[str, Any]:
        """For the item's questions: probabilities by key, a pick, or why there is no answer."""
        answers, reasons = structured(row, "answers"), structured(row, "unanswered")
        if not row.is_blank("answers") and not isinstance(answers, dict):
            raise row.error("answers", "expected an object with a member for each question.")
        said = {self._questions.get(folded(key), ""): each for key, each in (answers or {}).items()}
        has_object = isinstance(answer := structured(row, "answer"), dict)
        if not answers and (
            has_object or not all(map(row.is_blank, (self._predicted, self._confidence)))
        ):
            name = self._question_of(row)
            if has_object:
                said[name] = answer
            elif name in item.questions:
                return {name: self._pick(row, name, item.questions[name])}
        stated = {q: str(why) for q, why in reasons.items()} if isinstance(reasons, dict) else {}
        return {
            name: _by_key(said[name], question) if name in said else stated[name]
            for name, question in item.questions.items()
            if name in said or name in stated
        }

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
    names, keys = _names(question), dict(zip(question.labels, question.keys, strict=True))
    by_key = {keys.get(names.get(folded(name), ""), name): value for name, value in said.items()}
    return by_key if set(by_key) == set(question.keys) and len(by_key) == len(said) else said
