"""A question asked directly, against its answer as a rule composes it from the others."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pytest_decisiongate.analysis.composition.pairs import PAIR_FIGURES, pair_figures, pairs_of
from pytest_decisiongate.analysis.decisions import Decisions
from pytest_decisiongate.analysis.rows import Row, by_key, difference, share
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.summary import FINDING_LEVEL, Cell, Summary, Table
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.suites.question_rule import QuestionRule

_WAYS = ("direct", "composed")
_PERTURBATION = "perturbation"
_TESTS_A_QUESTION = 2
_NEARLY_ALWAYS = 0.9
_LISTED, _IDS_LISTED = 8, 3


def summary(scorecard: Scorecard) -> Summary | None:
    if scorecard._subject.qualifiers:
        return None
    rules = [
        rule for rule in scorecard._subject.rules() if rule.name in scorecard._scored.questions
    ]
    tables: list[Table] = []
    findings: dict[str, str] = {}
    notes: list[str] = []
    for rule in rules:
        comparison = _Comparison.of(scorecard, rule)
        tables += comparison.tables()
        for name, sentence in comparison.remarks(FINDING_LEVEL / (_TESTS_A_QUESTION * len(rules))):
            if name is None:
                notes.append(sentence)
            else:
                findings[name] = f"{findings[name]}; {sentence}" if name in findings else sentence
    return Summary("composition", tables, findings, notes) if rules else None


@dataclass(frozen=True)
class _Comparison:
    rule: QuestionRule
    decisions: Decisions
    direct: Sequence[Row]
    composed: Sequence[Row]

    @classmethod
    def of(cls, scorecard: Scorecard, rule: QuestionRule) -> "_Comparison":
        direct, composed = (
            card._scored.where(lambda each: each.question == rule.name)
            for card in (scorecard, scorecard._composed)
        )
        return cls(rule, direct, list(map(Row.of, direct)), list(map(Row.of, composed)))

    @property
    def _name(self) -> str:
        return excerpt(self.rule.name, 30)

    def tables(self) -> Iterator[Table]:
        ways = self.direct, self.composed
        accuracies = (share(each, lambda row: row.correct) for each in ways)
        rows: list[list[Cell]] = [["accuracy", *accuracies]]
        title = f"{self._name}, asked directly and composed by its rule"
        if pairs := pairs_of(self.direct):
            title += f", on {counted(len(pairs), 'pair')}"
            figures = zip(PAIR_FIGURES, *(pair_figures(pairs_of(e)) for e in ways), strict=True)
            rows += [list(each) for each in figures if each[1] is not None]
        yield Table(title, ("", *_WAYS), rows)
        if pairs and (by_perturbation := list(self._by_perturbation())):
            columns = (_PERTURBATION, "way", "both right", "changes", "stays")
            title = f"the pairs of {self._name}, by what differs"
            yield Table(title, columns, by_perturbation, detail=True)
        title = f"how often each {self._name} is given"
        yield Table(title, ("", "gold", *_WAYS), self._counts(), detail=True)

    def remarks(self, level: float) -> Iterator[tuple[str | None, str]]:
        """Each sentence with the name of its finding, or None for a note."""
        direct = by_key(self.direct)
        gain, p_value = difference(self.composed, lambda row: row.correct - direct[row.key].correct)
        change = (
            f"composing {self._name} by its rule changes accuracy by {gain:+.3f} "
            f"[{gain.low:+.3f}, {gain.high:+.3f}]"
        )
        if p_value <= level:
            yield "compose" if gain > 0 else "ask_directly", change
        else:
            yield None, f"{change}, which may be noise"
        if constant := self._constant_answer(level):
            yield "constant_action", constant
        label, count = _commonest_first(Counter(row.gold for row in self.direct))[0]
        best = f"{excerpt(label, 30)!r}, scores {count / len(self.direct):.3f}"
        yield None, f"the best constant {self._name}, {best}"
        if disagreement := self._disagreement():
            yield None, disagreement

    def _by_perturbation(self) -> Iterator[list[Cell]]:
        kinds = {each.item.id: each.item.segments.get(_PERTURBATION) for each in self.decisions}
        for kind, _ in _commonest_first(Counter(kinds.values()))[:_LISTED]:
            for way, rows in zip(_WAYS, (self.direct, self.composed), strict=True):
                if pairs := [p for p in pairs_of(rows) if kinds[p[0].id] == kinds[p[1].id] == kind]:
                    yield [excerpt(kind, 30), way, *pair_figures(pairs)]

    def _counts(self) -> list[list[Cell]]:
        columns = [
            Counter(row.gold for row in self.direct),
            *(Counter(row.predicted for row in rows) for rows in (self.direct, self.composed)),
        ]
        labels = [label for label, _ in _commonest_first(sum(columns, Counter()))]
        groups: list[tuple[str, Sequence[str | None]]] = [(e, [e]) for e in labels[:_LISTED]]
        groups += [("(others)", labels[_LISTED:]), ("(unanswered)", [None])]
        lines: list[list[Cell]] = [
            [title, *(sum(column[label] for label in group) for column in columns)]
            for title, group in groups
        ]
        return [line for line in lines if any(line[1:])]

    def _constant_answer(self, level: float) -> str | None:
        """One label nearly always, even where it is wrong: skewed gold alone is no finding."""
        if not (answered := [row for row in self.direct if row.predicted is not None]):
            return None
        label, count = _commonest_first(Counter(row.predicted for row in answered))[0]
        elsewhere = [row.predicted == label for row in answered if row.gold != label]
        if count < _NEARLY_ALWAYS * len(answered):
            return None
        if sum(elsewhere) < _NEARLY_ALWAYS * len(elsewhere):
            return None
        _, p_value = difference(answered, lambda r: (r.predicted == label) - (r.gold == label))
        if p_value > level:
            return None
        return (
            f"asked directly, {self._name} is {excerpt(label, 30)!r} in {count:,} of "
            f"{len(answered):,} answers, where gold has it in {len(answered) - len(elsewhere):,}"
        )

    def _disagreement(self) -> str | None:
        """No model is involved, so this is a count and not a finding."""
        from_gold = [(each, self.rule.apply(each.item.gold)[0]) for each in self.decisions]
        checked = [(each, label) for each, label in from_gold if label is not None]
        if not (ids := [each.item.id for each, label in checked if label != each.gold]):
            return None
        listed = ", ".join(excerpt(each, 30) for each in ids[:_IDS_LISTED])
        return (
            f"on the gold answers to the other questions, the rule disagrees with the gold "
            f"{self._name} of {len(ids):,} of {counted(len(checked), 'item')}, so the rule or "
            f"the labels are wrong: {listed}{', ...' if len(ids) > _IDS_LISTED else ''}"
        )


def _commonest_first(counts: Mapping[str | None, int]) -> list[tuple[str, int]]:
    """Without None. Equal counts go by name, so that no order of the rows shows."""
    named = [(name, count) for name, count in counts.items() if name is not None]
    return sorted(named, key=lambda each: (-each[1], each[0]))
