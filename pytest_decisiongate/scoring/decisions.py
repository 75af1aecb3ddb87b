"""The table that everything is computed from. Each row is one question of one item."""

import math
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_decisiongate.core.acting import accepts
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.distribution import (
    Distribution,
    Independent,
    NeverEmpty,
    Pick,
    Scaling,
)
from pytest_decisiongate.core.item import Item, LazyItem
from pytest_decisiongate.core.question import Label, Question, members
from pytest_decisiongate.core.text import digest
from pytest_decisiongate.scoring import probabilities as matrix
from pytest_decisiongate.scoring.column import Column, Rows
from pytest_decisiongate.stats import balance, rates
from pytest_decisiongate.stats.measures import ranked_probability_score
from pytest_decisiongate.stats.resampling import Bools, Floats, Ints, codes
from pytest_decisiongate.stats.traffic import Traffic

Amount = Literal["input_tokens", "output_tokens", "cost", "seconds"]
FOLDS = 5


class GoldStatus(IntEnum):
    LABELLED = 0
    OUT_OF_SCOPE = 1
    UNLABELLED = 2


class Usage(NamedTuple):
    """What one request took. The decisions of an item share one, as do items that are alike."""

    questions: int
    answered: bool
    input_tokens: float | None
    output_tokens: float | None
    cost: float | None
    seconds: float | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Decisions:
    """The rows are in an order that does not depend on the order in which they were given."""

    id: NDArray[Any]
    question: Column[str]
    form: Column[Question]
    """How the question was asked, with its options in order."""
    cluster: Column[str]
    """Ranked. Rows that share one depend on each other, and are resampled together."""
    repeat_of: Column[str]
    """For a row that repeats the state of another: that one's cluster, whose folds it shares."""
    gold_status: NDArray[np.int8]
    gold: Column[Label]
    pick: Column[Label]
    """It shares its values with `gold`. An unanswered decision has none."""
    confidence: Floats
    """-1 when unanswered, and NaN for a pick that came without one."""
    rejected: Bools
    """Whether the pick says "out of scope"."""
    probabilities: Column[Any]
    """Its values are a matrix, padded with NaN. A logged pick has no row in it."""
    step: Floats
    """The step that the model rounded to, or 0."""
    adjusted: Bools
    """Whether the model's values missed a sum of 1."""
    gold_probability: Floats
    """NaN, like `brier`, without gold or without probabilities."""
    brier: Floats
    weight: Floats | None
    """How much traffic each row stands for, if that was declared."""
    from_balanced: Bools | None
    """Whether the row was sampled from rows whose labels are equally common, if that is known."""
    segments: Mapping[str, Column[str]]
    soft: Column[Mapping[str, float]]
    state: Column[Any]
    """A `LazyItem` stands for its own state."""
    lure: Column[str]
    """The wrong option that a generated state is made to suggest."""
    reason: Column[str]
    """Why it is unanswered."""
    truncated: Column[tuple[str, ...]]
    dropped: Column[tuple[str, ...]]
    version: Column[str]
    usage: Column[Usage]
    flipped: Floats
    """1 if the pick differs from that in a reference condition, 0 if not, or else NaN."""

    @classmethod
    def build(cls, **columns: Any) -> "Decisions":
        """From the columns up to `adjusted`, and any of those after `brier`."""
        rows = len(columns["id"])
        nothing, unknown = Column[Any].filled(None, rows), np.broadcast_to(np.nan, rows)
        defaults: dict[str, Any] = {"segments": {}, "flipped": unknown}
        defaults |= dict.fromkeys(("weight", "from_balanced"))
        defaults |= dict.fromkeys(("soft", "state", "reason", "truncated", "dropped"), nothing)
        defaults |= dict.fromkeys(("repeat_of", "lure", "version", "usage"), nothing)
        return cls(**defaults | columns, gold_probability=unknown, brier=unknown).with_losses()

    @classmethod
    def of(cls, items: Iterable[Item], answers: Iterable[Answer], raw: bool = False) -> "Decisions":
        """A model's answers to a suite's items; with `raw`, those at temperature 1."""
        pairs = sorted(zip(items, answers, strict=True), key=lambda pair: pair[0].id)
        names = [name for item, _ in pairs for name in sorted(item.questions)]
        asked = [item for item, _ in pairs for _ in item.questions]
        said = [answer for item, answer in pairs for _ in item.questions]

        def cells(owners: Sequence[Item | Answer], member: str) -> list[Any]:
            """For each row, what a mapping of its item or answer has for its question."""
            mappings = map(attrgetter(member), owners)
            return [each.get(name) for each, name in zip(mappings, names, strict=True)]

        given, requests = cells(said, "raw" if raw else "distributions"), Column.of_objects(said)
        usage = [
            Usage(len(a.questions), bool(a.distributions), *_amounts(a)) for a in requests.values
        ]
        truncated, dropped = (
            Column.of(d and parts(each) for d, each in zip(given, cells(said, n), strict=True))
            for n in ("truncated", "dropped")
        )
        return cls.build(
            id=np.array([item.id for item in asked], dtype=object),
            question=Column.ranked(names),
            cluster=Column.ranked([item.draw or item.cluster for item in asked]),
            repeat_of=Column.of(item.draw and item.cluster for item in asked),
            **answer_columns(cells(said, "questions"), cells(asked, "gold"), given),
            weight=np.array([item.weight for item in asked]) if asked and asked[0].weight else None,
            segments={
                column: Column.of(item.segments.get(column) for item in asked)
                for column in dict.fromkeys(name for item, _ in pairs for name in item.segments)
            },
            soft=Column.of_objects(cells(asked, "soft")),
            state=Column.of_objects([i if isinstance(i, LazyItem) else i.state for i in asked]),
            lure=Column.of(i.lure if isinstance(i, LazyItem) else None for i in asked),
            reason=Column.of(cells(said, "unanswered")),
            truncated=truncated,
            dropped=dropped,
            version=Column.of(answer.version or None for answer in said),
            usage=Column(usage, requests.codes),
        )

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: Rows) -> "Decisions":
        # Most filters keep everything, and what has been worked out for this table then serves.
        if rows.dtype == bool and rows.all():
            return self
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns = {each.name: getattr(self, each.name) for each in fields(self)}
        segments = {name: column[rows] for name, column in columns.pop("segments").items()}
        kept: dict[str, Any] = {name: c if c is None else c[rows] for name, c in columns.items()}
        return Decisions(**kept, segments=segments)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def keys(self) -> list[tuple[str, str]]:
        """The id and question of each row, which is what tables are joined on."""
        return list(zip(map(str, self.id.tolist()), self.question.tolist(), strict=True))

    def places_in(self, keys: Iterable[tuple[str, str]]) -> Ints:
        """For each row, where its key is among these, or -1."""
        places = {key: place for place, key in enumerate(keys)}
        return np.array([places.get(key, -1) for key in self.keys], dtype=np.intp)

    def joined(self, other: "Decisions") -> tuple["Decisions", "Decisions"]:
        """The rows that both tables have, in this one's order."""
        places = self.places_in(other.keys)
        return self[places >= 0], other[places[places >= 0]]

    @cached_property
    def is_labelled(self) -> Bools:
        return np.asarray(self.gold_status == GoldStatus.LABELLED)

    @cached_property
    def is_out_of_scope(self) -> Bools:
        return np.asarray(self.gold_status == GoldStatus.OUT_OF_SCOPE)

    @cached_property
    def is_answered(self) -> Bools:
        return self.pick.present

    @cached_property
    def can_reject(self) -> Bools:
        """Whether an option says "out of scope"."""
        return self.form.map(lambda form: form.reject is not None, False)

    @cached_property
    def correct(self) -> Bools:
        """The pick is the gold label, or rightly says "out of scope"."""
        right = self.is_labelled & (self.pick.codes == self.gold.codes)
        return np.asarray(right | (self.is_out_of_scope & self.rejected))

    @cached_property
    def missed(self) -> Bools:
        """As an item test has it: where no option is right, any answer will do."""
        has_right_option = self.is_labelled | (self.is_out_of_scope & self.can_reject)
        return ~self.is_answered | (has_right_option & ~self.correct)

    def accepted(self, threshold: float | None) -> Bools:
        return accepts(threshold, self.confidence, self.is_answered & ~self.rejected)

    @cached_property
    def score(self) -> Floats:
        """The highest threshold that accepts the decision, or -1 if none does."""
        return np.where(self.accepted(0), self.confidence, -1.0)

    @cached_property
    def labelled(self) -> "Decisions":
        return self[self.is_labelled]

    @cached_property
    def answered(self) -> "Decisions":
        return self[self.is_answered]

    @cached_property
    def questions(self) -> list[str]:
        return sorted(self.question.distinct())

    @cached_property
    def options(self) -> dict[str, set[str]]:
        """The labels that each question can be answered with."""
        return {
            name: {label for form in self.form[rows].distinct() for label in form.labels}
            for name, rows in self.question.groups()
        }

    @cached_property
    def clusters(self) -> Ints:
        return codes(self.cluster.codes)

    @cached_property
    def has_picks(self) -> bool:
        """Whether any answer is a label and a confidence, with no other probability."""
        return bool((self.is_answered & ~self.probabilities.present).any())

    @cached_property
    def has_confidence(self) -> bool:
        return not np.isnan(self.confidence).any()

    @cached_property
    def rounding(self) -> float:
        """The step that the answers are rounded to, or 0 if most are not rounded.

        A model that states two decimals may now and then say a third, or have its sum rescaled.
        """
        steps = self.step[self.step > 0]
        return float(steps.min()) if 2 * len(steps) > self.is_answered.sum() else 0.0

    @cached_property
    def sizes(self) -> Ints:
        """The number of options."""
        return self.form.map(lambda form: len(form.labels), 0)

    @cached_property
    def never_empty(self) -> Bools:
        return self.form.map(lambda form: form.never_empty, False)

    @property
    def is_balanced(self) -> bool:
        """Whether a question's labels were made equally common, and no weights undo that.

        Its figures are then for traffic with that mix, which real traffic seldom has.
        """
        return self.weight is None and bool(self.balanced_questions)

    @cached_property
    def balanced_questions(self) -> list[str]:
        rows = self.is_labelled & ~self.is_type("multi")
        gold, sizes, known = self.gold[rows], self.sizes[rows], self.from_balanced
        return [
            name
            for name, own in self.question[rows].groups()
            if (known is not None and known[rows][own].all())
            or balance.is_balanced(gold[own].counts().values(), int(sizes[own].max()))
        ]

    def sampled_from_balanced(self, questions: Collection[str]) -> "Decisions":
        """A random sample of balanced rows is as uneven as any, so it has to be told."""
        return replace(self, from_balanced=self.question.map(questions.__contains__, False))

    def is_type(self, kind: str) -> Bools:
        return self.form.map(lambda form: form.type == kind, False)

    def folds(self, purpose: str) -> Ints:
        """From each cluster's name, so that adding rows moves no other row."""
        own, shared = (
            names.map(lambda name: int(digest(f"{purpose}:{name}", 8), 16) % FOLDS, 0)
            for names in (self.cluster, self.repeat_of)
        )
        return np.where(self.repeat_of.present, shared, own)

    def matrix(self) -> Floats:
        """The probabilities, for a table in which every row has them."""
        values = np.asarray(self.probabilities.values)
        return np.asarray(values[self.probabilities.codes, : self.sizes.max(initial=0)])

    def places(self, labels: Column[Label]) -> Ints:
        """Where each row's label is among its options, or -1."""
        pairs, rows = self._distinct_pairs(labels)
        found = [options.index(label) if label in options else -1 for options, label in pairs]
        return np.array(found, dtype=np.intp)[rows]

    def marks(self, labels: Column[Label]) -> Bools:
        """A row for each decision, true at the options that its label names."""
        pairs, rows = self._distinct_pairs(labels)
        marks = np.zeros((len(pairs), self.sizes.max(initial=0)), dtype=bool)
        for line, (options, label) in zip(marks, pairs, strict=True):
            line[[options.index(each) for each in members(label) if each in options]] = True
        return np.asarray(marks[rows])

    def distribution(self, row: int) -> Distribution | None:
        """One row's answer, as production would hold it."""
        form, pick, values = self.form.at(row), self.pick.at(row), self.probabilities.at(row)
        if form is None or pick is None:
            return None
        said = pick, float(self.confidence[row]), float(self.step[row]), bool(self.adjusted[row])
        if values is None:
            return Pick(form.labels, (), *said, rejects=bool(self.rejected[row]))
        of_multi = NeverEmpty if form.never_empty else Independent
        kind = of_multi if form.type == "multi" else Distribution
        return kind(form.labels, array("d", values[: len(form.labels)]), *said)

    def scaled_by(self, scaling: Scaling) -> "Decisions":
        return self.scaled(Column.filled(scaling, len(self)))

    def scaled(self, scalings: Column[Scaling]) -> "Decisions":
        """Each row at its own temperature. No pick changes."""
        moves = scalings.map(lambda each: each != Scaling(), False) & self.probabilities.present
        if not moves.any():
            return self
        values = np.full((len(self), self.sizes.max()), np.nan)
        still = self.probabilities.present & ~moves
        values[still, : self.sizes[still].max(initial=0)] = self[still].matrix()
        confidence, is_multi = self.confidence.copy(), self.is_type("multi")
        for rows in matrix.blocks(moves & is_multi, moves & ~is_multi, width=values.shape[1]):
            part, scaling = self[rows], scalings[rows]
            new = matrix.scaled(part.matrix(), part.step, scaling, multi=is_multi[rows[0]])
            values[rows, : new.shape[1]] = new
            confidence[rows], unsure = matrix.rounded(part.chance_of(part.pick, new))
            for row in rows[unsure]:
                exact, at = self.distribution(row), scalings.at(row)
                assert exact
                assert at
                confidence[row] = exact.scaled(at).confidence
        rows = np.where(self.probabilities.present, np.arange(len(self)), -1)
        changed = {"confidence": confidence, "step": np.where(moves, 0.0, self.step)}
        return replace(self, probabilities=Column(values, rows), **changed).with_losses()  # type: ignore[arg-type]

    def with_flips(self, reference: "Decisions", *, repeat: bool) -> "Decisions":
        """Flips count among the decisions that are asked anew, and were answered both times."""
        places = self.places_in(reference.keys)
        before = reference[np.maximum(places, 0)]
        counted = self.is_labelled & (places >= 0) & self.is_answered & before.is_answered
        counted &= repeat or differ(self.form, before.form)
        return replace(self, flipped=np.where(counted, differ(self.pick, before.pick), np.nan))

    def compact(self) -> "Decisions":
        """Without what is large and no comparison needs: states, and long rows of probabilities."""
        nothing = Column[Any].filled(None, len(self))
        chances = self.probabilities if self.sizes.max(initial=0) <= 2 else nothing
        return replace(self, state=nothing, soft=nothing, probabilities=chances)

    @property
    def worth(self) -> int | None:
        """With weights, how many equal rows would measure as precisely (Kish)."""
        if self.weight is None or not len(self):
            return None
        return round(rates.worth(np.arange(len(self)), self.weight))

    def mean(self, values: Floats | Bools) -> float:
        """Of a value for each row, as it would be in the traffic."""
        return float(np.average(values, weights=self.weight))

    def traffic(self, out_of_scope_share: float | None = None) -> Traffic:
        columns = self.score, ~self.correct, self.is_out_of_scope, self.clusters
        return Traffic.at_share(*columns, out_of_scope_share, weights=self.weight)

    def shares(self, amount: Amount) -> Floats:
        """Each decision's share of its request's amount, or NaN."""

        def share(usage: Usage) -> float:
            whole = getattr(usage, amount)
            return math.nan if whole is None else float(whole / usage.questions)

        return self.usage.map(share, math.nan)

    def total(self, amount: Amount) -> float | None:
        """Of the shares. None unless every answered decision has one, as it would be too low."""
        shares = self.shares(amount)
        known = ~np.isnan(shares)
        return None if (self.is_answered & ~known).any() else math.fsum(shares[known].tolist())

    def unanswered_reasons(self) -> list[tuple[str, int]]:
        """The first line of each reason with its count, commonest first."""
        counts = Counter[str]()
        for reason, count in self.reason[~self.is_answered].counts().items():
            counts[reason.partition("\n")[0].partition(" (request ")[0]] += count
        return counts.most_common()

    def with_losses(self) -> "Decisions":
        chance, brier = np.full((2, len(self)), np.nan)
        usable, is_multi = self.is_labelled & self.probabilities.present, self.is_type("multi")
        width = self.sizes.max(initial=0)
        for rows in matrix.blocks(usable & is_multi, usable & ~is_multi, width=width):
            part = self[rows]
            values = part.matrix()
            chance[rows] = part.chance_of(part.gold, values)
            brier[rows] = matrix.sum_of_squares(values, multi=is_multi[rows[0]])
            if (some := part.never_empty).any():
                brier[rows[some]] = matrix.sum_of_squares_given_some(values[some])
        brier = np.clip(brier - 2 * chance + 1, 0, 2)
        return replace(self, gold_probability=chance, brier=brier)

    def ranked_losses(self, soft_gold: Floats | None = None) -> Floats:
        """The ranked probability score of answers on levels. A bare pick counts as certain."""
        gold = self.marks(self.gold).astype(np.float64) if soft_gold is None else soft_gold
        losses, stated = np.zeros(len(self)), self.marks(self.pick).astype(np.float64)
        if given := self[self.probabilities.present]:
            stated[self.probabilities.present, : given.sizes.max()] = given.matrix()
        for size in np.unique(self.sizes):
            alike = self.sizes == size
            losses[alike] = ranked_probability_score(stated[alike, :size], gold[alike, :size])
        return losses

    def chance_of(self, labels: Column[Label], values: Floats) -> Floats:
        """For rows that are all multis, or none. A multi is a choice among all its subsets."""
        if self.is_type("multi")[0]:
            return matrix.chance_of_sets(values, self.marks(labels), self.never_empty)
        return np.asarray(values[np.arange(len(self)), self.places(labels)])

    def _distinct_pairs(
        self, labels: Column[Label]
    ) -> tuple[list[tuple[tuple[str, ...], Label | None]], Ints]:
        """Each pairing of options with a label that occurs, and which one each row has."""
        width, known = len(labels.values) + 1, [None, *labels.values]
        found, rows = np.unique(self.form.codes * width + labels.codes + 1, return_inverse=True)
        forms = self.form.values
        return [(forms[n // width].labels, known[n % width]) for n in found.tolist()], rows


AMOUNTS: tuple[Amount, ...] = ("input_tokens", "output_tokens", "cost", "seconds")
_amounts = attrgetter(*AMOUNTS)


def answer_columns(
    forms: Sequence[Question], gold: Sequence[Label | None], given: Sequence[Distribution | None]
) -> dict[str, Any]:
    """The columns from `form` to `adjusted`, but for `cluster`. No gold means out of scope."""
    picks = [each and each.predicted for each in given]
    labels = Column.of([*gold, *picks])
    golds, picked = (Column(labels.values, half) for half in np.split(labels.codes, 2))
    asked = Column.of_objects(forms)
    alike = Column.of(asked.values)
    rows = [each.values for each in given if each and each.values]
    has_row = np.array([bool(each and each.values) for each in given], dtype=bool)
    rejected = [
        each is not None and (each.predicted == form.reject or getattr(each, "rejects", False))
        for each, form in zip(given, forms, strict=True)
    ]
    return {
        "form": alike[asked.codes],
        "gold_status": np.where(golds.present, 0, GoldStatus.OUT_OF_SCOPE).astype(np.int8),
        "gold": golds,
        "pick": picked,
        "confidence": np.array([each.confidence if each else -1.0 for each in given], np.float64),
        "rejected": np.array(rejected, dtype=bool),
        "probabilities": Column(matrix.padded(rows), np.where(has_row, has_row.cumsum() - 1, -1)),  # type: ignore[arg-type]
        "step": np.array([each.step if each else 0.0 for each in given], np.float64),
        "adjusted": np.array([bool(each and each.adjusted) for each in given], dtype=bool),
    }


def differ(ours: Column[Any], theirs: Column[Any]) -> Bools:
    """Row by row, for columns of two tables."""
    both = Column.of([*ours.values, None, *theirs.values, None]).codes
    split = len(ours.values) + 1
    return np.asarray(both[:split][ours.codes] != both[split:][theirs.codes])


def parts(unseen: Sequence[str] | None) -> tuple[str, ...] | None:
    return tuple(unseen) if unseen else None
