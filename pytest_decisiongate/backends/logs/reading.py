"""Holds all that a log says to one question against that question's options."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from functools import lru_cache

from pytest_decisiongate.backends.logs.cells import Said
from pytest_decisiongate.backends.logs.layout import Layout
from pytest_decisiongate.backends.logs.lines import Asked
from pytest_decisiongate.backends.logs.sample import Settings
from pytest_decisiongate.core.distribution import Distribution, Pick
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import YES_OR_NO, Label, Question, members
from pytest_decisiongate.core.secrets import redacted_excerpt
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.core.validation import (
    ARITHMETIC_SLACK,
    TIE,
    InvalidProbabilities,
    read_distribution,
    sums_to_one,
)
from pytest_decisiongate.data.gold import MAX_OPTIONS
from pytest_decisiongate.data.labels import folded
from pytest_decisiongate.data.tables.rows import Table, as_number

_NUMBERED = re.compile(r"(?:label_|class_)?(\d{1,4})", re.IGNORECASE)
_ENOUGH_TO_TELL = 10


class Reading:
    def __init__(
        self,
        asked: Asked,
        said: Iterable[Said | str],
        source: tuple[Table, Layout, Settings],
        *,
        is_open: bool,
    ) -> None:
        """If `is_open`, the model was not given these options, and may know others."""
        self._asked, (self._table, self._layout, self._settings) = asked, source
        self.question, self.added = asked.question, list[str]()
        self.overruled = self.rankings = self.partial_sets = 0
        self.unknown_picks = Counter[str]()
        self._options = asked.place_of_options
        self._by_position, self._never_named = False, list[str]()
        self._use(asked.question)
        answers = [each for each in said if not isinstance(each, str)]
        self._has_numbers = any(each.values or each.confidence is not None for each in answers)
        self._check_lone_chances(answers)
        if is_open:
            self._use(self._widened(answers))
        picks = {
            self._label(n) for each in answers if not each.values for n in members(each.choice)
        }
        if is_open:
            self._check_picks(picks := picks - {self._outside})
        self._known = len({*self._places, *picks, *filter(None, [self._outside])})
        short = sum(0 < len(each.names) < len(self._places) for each in answers)
        self._is_ranked = 2 * short > len(answers)

    def answer(self, said: Said | str) -> Distribution | str:
        """Or the reason why there is none."""
        if isinstance(said, str):
            return said
        try:
            return self._distribution(said) if said.values else self._pick(said)
        except InvalidProbabilities as error:
            return f"invalid: {error}"

    def labels_in(self, said: Said) -> Sequence[str]:
        """Those that it gives a probability, or else picks. They may be no options."""
        if not said.values:
            return self._chosen(said.choice, said.by_key)
        try:
            return self._named(said)[0]
        except InvalidProbabilities:
            return [str(place) for place in range(len(said.values))]

    def notes(self) -> Iterator[str]:
        if self.added:
            yield f"the model also knows {_listed(self.added)}, which the gold labels lack"
        if self._never_named:
            yield f"no answer has a probability for {_listed(self._never_named)} of the gold labels"
        if self._by_position:
            yield f"took its unnamed classes in the order {_listed(self.question.labels)}"

    def _use(self, question: Question) -> None:
        self.question = question
        self._places = {label: place for place, label in enumerate(question.labels)}
        self._spellings = {folded(label): label for label in question.labels}
        sides = {YES_OR_NO.get(name): label for name, label in self._spellings.items()}
        if len(question.labels) == 2 and sides.keys() == {"true", "false"}:
            self._spellings = {word: sides[side] for word, side in YES_OR_NO.items()}
        self._by_number = {f"label_{n}": label for n, label in self._numbered_labels()}
        if self._asked.is_ordered and all(as_number(label) is None for label in question.labels):
            self._by_number |= {str(n): label for n, label in enumerate(question.labels)}
        self._outside = self._asked.out_of_scope and self._label(self._asked.out_of_scope)
        self._meant = lru_cache(maxsize=1024)(self._labels_meant)

    def _numbered_labels(self) -> Iterable[tuple[int, str]]:
        """What `LABEL_2` means, as a Hugging Face model with no names for its classes says it."""
        labels = self.question.labels
        if any(folded(label).startswith("label_") for label in labels):
            return ()
        if self._asked.is_ordered or self.question.type == "noul":
            return enumerate(labels)
        are_numbers = "0" in labels and all(map(str.isdecimal, labels))
        return ((n, str(n)) for n in range(MAX_OPTIONS if are_numbers else 0))

    def _label(self, name: str) -> str:
        outside = self._asked.out_of_scope
        for spelling in (name, name.removeprefix("__label__")):  # fastText's.
            if folded(spelling) in self._spellings:
                return self._spellings[folded(spelling)]
            if outside and folded(spelling) == folded(outside):
                return outside
        if (label := self._by_number.get(folded(name))) is None:
            return spelling
        self._by_position |= self._asked.is_ordered
        return label

    def _labels_meant(self, names: tuple[str, ...], by_key: bool) -> tuple[str, ...]:
        question = self.question
        labels, keyed = (
            tuple(map(self._label, names)),
            dict(zip(question.keys, question.labels, strict=True)),
        )
        if keyed.keys() >= set(names) and (by_key or not self._places.keys() >= set(labels)):
            return tuple(map(keyed.__getitem__, names))
        if by_key and question.type == "score" and not self._places.keys() >= set(labels):
            raise self._error(
                f"has a score with {counted(len(names), 'level')}, and the gold labels have "
                f"{len(keyed)}. To name them all, list them, lowest first, as {self._options}."
            )
        numbers = [int(match[1]) for name in names if (match := _NUMBERED.fullmatch(name))]
        is_numbered = sorted(numbers) == list(range(len(keyed))) and len(numbers) == len(names)
        # Columns 0, 1, 2 for the listed options 1, 2, 3 share two names with them by accident.
        is_shifted = self._asked.is_ordered and self._places.keys() != set(labels)
        if is_numbered and (is_shifted or self._places.keys().isdisjoint(labels)):
            return tuple(self._in_order(len(numbers))[number] for number in numbers)
        return labels

    def _in_order(self, count: int) -> Sequence[str]:
        """The labels of probabilities that have none."""
        labels, numbers = self.question.labels, list(map(str, range(count)))
        if not self._asked.is_ordered and set(labels) <= set(numbers):
            return numbers
        if not self._asked.is_ordered and self.question.type not in ("score", "noul"):
            raise self._error(
                f"does not say which label each probability{self._where} is of. To give their "
                f"order, list them as {self._options}, as the model has them."
            )
        if count != len(labels):
            raise InvalidProbabilities(f"it has {count} probabilities for {len(labels)} options")
        self._by_position = True
        return labels

    def _named(self, said: Said) -> tuple[Sequence[str], Sequence[float]]:
        if said.names:
            return self._meant(said.names, said.by_key), said.values
        if len(said.values) > 1:
            return self._in_order(len(said.values)), said.values
        return self._sides(), (max(round(1 - said.values[0], 15), 0), said.values[0])

    def _check_lone_chances(self, answers: Sequence[Said]) -> None:
        """A column of scores that never falls under a half is more likely that of the picks."""
        if self._settings.positive or not (column := self._layout.probabilities):
            return
        lone = [each.values[0] for each in answers if len(each.values) == 1 and not each.names]
        if len(lone) >= _ENOUGH_TO_TELL and min(lone) >= 0.5:
            spelt = self._settings.spelt
            raise self._error(
                f"has no value under 0.5 in {column!r}. If it is the confidence of a pick, set "
                f"{spelt('predicted')} and {spelt('confidence', column)}. If it is the chance of "
                f"one label, set {spelt('positive', 'LABEL')}."
            )

    def _check_picks(self, picks: Set[str]) -> None:
        if picks and picks.isdisjoint(self._places):
            raise self._mismatch(picks, self.question.labels)
        unknown = [n for n in picks if n not in self._places and _NUMBERED.fullmatch(n)]
        numbers = list(map(str, range(len(self._places) + 1)))
        is_off_by_one = picks == set(numbers[:-1]) and self._places.keys() == set(numbers[1:])
        if is_off_by_one:
            raise self._error(
                f"has picks from 0 to {numbers[-2]}, and the gold labels run from 1 to "
                f"{numbers[-1]}. Number them alike. If 0 is another label, list them all as "
                f"{self._options}."
            )
        if self._by_position and unknown:
            raise self._mismatch(unknown, self.question.labels)

    def _sides(self) -> tuple[str, str]:
        """The other label, and the one whose chance is logged."""
        labels, given = self.question.labels, self._settings.positive
        if len(labels) != 2 or self.question.type == "multi":
            raise self._error(
                f"has one probability a row, which is not enough for {_listed(labels)}. If it "
                f"is that of the pick, set {self._settings.spelt('predicted')} and "
                f"{self._settings.spelt('confidence')}."
            )
        if (positive := self._label(given or "true")) not in labels:
            either = " or ".join(self._settings.spelt("positive", label) for label in labels)
            raise self._error(f"has the chance of one label. Say which, with {either}.")
        return labels[labels[0] == positive], positive

    def _widened(self, answers: Sequence[Said]) -> Question:
        """With the classes that the model knows and no gold row has."""
        question, known, shapes = self.question, dict[str, str](), set[frozenset[str]]()
        examples = {(n.names, len(n.values), n.by_key): n for n in answers if n.values}
        for each in examples.values():
            try:
                labels = self._named(each)[0]
            except InvalidProbabilities:
                continue
            if len(shapes) < 2:
                shapes.add(frozenset(labels))
            known |= {folded(label): label for label in labels}
        new = [label for label in known.values() if label not in self._places]
        lacking = [label for label in question.labels if folded(label) not in known]
        # One set of names throughout is all that the model knows, so these are likely renamed.
        if new and lacking and (len(shapes) == 1 or len(lacking) == len(question.labels)):
            raise self._mismatch(new, lacking)
        self._never_named = lacking if len(shapes) == 1 else []
        choices = {(n.choice, n.by_key) for n in answers if n.values and n.choice}
        chosen = (label for choice, by_key in choices for label in self._chosen(choice, by_key))
        new = sorted({folded(n): n for n in (*chosen, *new) if n not in self._places}.values())
        if len(labels := [*question.labels, *new]) > MAX_OPTIONS:
            raise self._error(f"names more than {MAX_OPTIONS:,} classes, the limit.")
        are_levels = all(re.fullmatch(r"-?\d{1,9}", label) for label in labels)
        if not new or question.type == "noul" or (question.type == "score" and not are_levels):
            return question
        self.added = [label for label in new if label != self._outside]
        if question.type == "score":
            described = dict(zip(question.labels, question.descriptions, strict=True))
            levels = {label: described.get(label) for label in sorted(labels, key=int)}
            return Question.score(question.instructions, levels)
        is_rejection = question.type == "choice" and self._outside in new
        return replace(
            question,
            keys=(*question.keys, *new),
            labels=tuple(labels),
            descriptions=(*question.descriptions, *[None] * len(new)),
            reject=self._outside if is_rejection else question.reject,
        )

    def _chosen(self, choice: Label | None, by_key: bool) -> tuple[str, ...]:
        keys, labels = self.question.keys, self.question.labels
        return tuple(
            labels[keys.index(name)] if by_key and name in keys else self._label(name)
            for name in members(choice)
        )

    def _distribution(self, said: Said) -> Distribution:
        question, (labels, values) = self.question, self._named(said)
        given = dict(zip(labels, values, strict=True))
        if len(given) < len(labels):
            raise InvalidProbabilities("it names an option twice")
        chosen = self._chosen(said.choice, said.by_key)
        for label in (*given.keys() - self._places.keys(), *chosen):
            if label not in self._places:
                raise InvalidProbabilities(f"the option {_listed([label])} was not offered")
        rest = 0.0
        if len(given) < len(self._places):
            if question.type != "multi":
                rest = _share_of_the_rest(values, len(self._places) - len(given))
                self.rankings += bool(rest) or not self._never_named
            elif not self._never_named:
                return self._part_of_a_multi(given, None if said.choice is None else chosen)
        by_key = dict(
            zip(question.keys, [given.get(n, rest) for n in question.labels], strict=True)
        )
        found = read_distribution(by_key, question)
        if said.choice is None:
            return found
        choice = tuple(sorted(set(chosen))) if question.type == "multi" else chosen[0]
        if choice == found.predicted:
            return found
        picked = found.picking(choice)
        self.overruled += abs(found.confidence - picked.confidence) > TIE
        return picked

    def _part_of_a_multi(self, given: dict[str, float], chosen: Sequence[str] | None) -> Pick:
        """The chance of a whole set takes that of every label, so its confidence is not known."""
        if not self._is_ranked:
            lacking = next(label for label in self._places if label not in given)
            raise InvalidProbabilities(f"no probability for {_listed([lacking])}")
        self.partial_sets += 1
        chosen = [n for n, value in given.items() if value >= 0.5] if chosen is None else chosen
        return Pick(self.question.labels, (), tuple(sorted(set(chosen))), math.nan)

    def _pick(self, said: Said) -> Pick:
        """A label that is no option was still acted on, so it is wrong and not missing."""
        question, confidence = self.question, said.confidence
        if confidence is None and self._has_numbers:
            raise InvalidProbabilities("the pick has no confidence")
        confidence = math.nan if confidence is None else min(abs(round(confidence, 15)), 1.0)
        chosen = self._chosen(said.choice, said.by_key)
        for label in chosen:
            if label not in self._places and label != self._outside:
                self.unknown_picks[label] += 1
        if question.type == "multi":
            return Pick(question.labels, (), tuple(sorted(set(chosen))), confidence)
        rejects = chosen[0] == self._outside
        if confidence < 1 / self._known - ARITHMETIC_SLACK - TIE and not rejects:
            raise self._too_low(said.row, confidence)
        return Pick(question.labels, (), chosen[0], confidence, rejects=rejects)

    def _too_low(self, row: int, confidence: float) -> DecisionGateError:
        cause = "Log the probability of the pick"
        if len(labels := self.question.labels) == 2:
            either = " or ".join(self._settings.spelt("positive", label) for label in labels)
            cause = f"If it is the chance of one label, whatever was picked, set {either}"
        return self._table.error(
            row,
            f"the likeliest of {self._known} labels cannot have {confidence:g}. {cause}. If the "
            f"model knows more labels, list them all as {self._options}.",
            self._layout.confidence,
        )

    def _mismatch(self, logged: Collection[str], gold: Collection[str]) -> DecisionGateError:
        remedy = f"If they are different labels, list them all as {self._options}."
        if all(map(_NUMBERED.fullmatch, logged)) and not self._asked.is_ordered:
            remedy = (
                f"If those are class numbers, list the labels in that order as {self._options}."
            )
        return self._error(
            f"has {_listed(sorted(logged))}{self._where} where the gold labels have "
            f"{_listed(gold)}. Spell them alike. {remedy}"
        )

    @property
    def _where(self) -> str:
        column = self._layout.probabilities
        return f" in {column!r}" if column else ""

    def _error(self, problem: str) -> DecisionGateError:
        return DecisionGateError(f"{shown(self._table.path)} {problem}")


def notes_on(readings: Collection[Reading]) -> Iterator[str]:
    yield from Counter(note for each in readings for note in each.notes())
    if rankings := sum(each.rankings for each in readings):
        yield (
            f"{counted(rankings, 'answer')} list only the likeliest options. The others share "
            "what is left, so Brier and log loss are estimates"
        )
    if partial := sum(each.partial_sets for each in readings):
        yield f"{counted(partial, 'answer')} leave out some labels, so their confidence is unknown"
    if overruled := sum(each.overruled for each in readings):
        yield f"scored the logged pick in {counted(overruled, 'answer')} where another is likelier"


def unknown_picks(readings: Collection[Reading]) -> dict[str, int]:
    return dict(sum((each.unknown_picks for each in readings), Counter[str]()).most_common(10))


def _share_of_the_rest(values: Sequence[float], others: int) -> float:
    """Of each option that a ranking leaves out. None of them is likelier than its last."""
    if (left := 1 - math.fsum(values)) <= 0 or sums_to_one(values):
        return 0.0
    if left / others > min(values) + ARITHMETIC_SLACK / others:
        raise InvalidProbabilities(
            f"it leaves out {counted(others, 'option')}, and the others sum to {1 - left:.3f}"
        )
    return left / others


def _listed(labels: Collection[str]) -> str:
    shown_labels = [repr(redacted_excerpt(label, 30)) for label in list(labels)[:5]]
    return ", ".join(shown_labels) + (f" and {len(labels) - 5:,} more" if len(labels) > 5 else "")
