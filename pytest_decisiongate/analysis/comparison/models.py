"""The comparison of all the models that answered one condition."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations

from pytest_decisiongate.analysis.comparison.cascade import DEFAULT_MARGIN, Cascade, Per, unit_of
from pytest_decisiongate.analysis.comparison.entrant import Entrant
from pytest_decisiongate.analysis.comparison.pair import Pair
from pytest_decisiongate.analysis.measure import NoVerdict
from pytest_decisiongate.analysis.rows import Row, by_key
from pytest_decisiongate.core.errors import DecisionGateError, UnknownModel, suggest
from pytest_decisiongate.stats.cascade import Goal
from pytest_decisiongate.stats.contrast import holm


class Comparison(NoVerdict):
    """Members without a leading underscore are public."""

    _instead = 'comparison.pair("new", "old").not_worse(0.02)'

    def __init__(self, rows: Mapping[str, Sequence[Row]]) -> None:
        """Only the decisions that every model has, with the same gold label, are compared."""
        golds = [{(r.key, r.gold) for r in each if r.gold is not None} for each in rows.values()]
        shared = sorted(key for key, _ in set.intersection(*golds))
        if not shared:
            raise DecisionGateError(f"{' and '.join(rows)} have no scored decision in common.")
        self._shared_share = len(shared) / max(map(len, golds))
        found = {name: by_key(each) for name, each in rows.items()}
        self._entrants = {n: Entrant(n, [of[key] for key in shared]) for n, of in found.items()}
        self._pairs: dict[tuple[str, str], Pair] = {}
        self.models = sorted(rows, key=lambda name: (-self._entrants[name].accuracy, name))
        """The most accurate first."""

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.models)}>"

    @property
    def valid(self) -> "Comparison":
        """The same on the decisions that every model answered."""
        if self._valid is None:
            raise DecisionGateError("no decision was answered by every model.")
        return self._valid

    def pair(self, first: str, second: str) -> Pair:
        pair = self._pair(first, second)
        pair.adjusted_p_value = self._adjusted[frozenset((first, second))]
        return pair

    def cascade(
        self,
        first: str,
        second: str,
        *,
        goal: Goal = "cheapest",
        margin: float = DEFAULT_MARGIN,
        per: Per = "decision",
    ) -> Cascade:
        stages = self._two(first, second)
        return Cascade(stages, unit_of(stages), goal, margin, per)

    @cached_property
    def _valid(self) -> "Comparison | None":
        entrants = self._entrants.values()
        gaps = {row.key for each in entrants for row in each.rows if row.predicted is None}
        if not gaps:
            return self
        rows = {each.name: [row for row in each.rows if row.key not in gaps] for each in entrants}
        return Comparison(rows) if all(rows.values()) else None

    @cached_property
    def _adjusted(self) -> dict[frozenset[str], float]:
        family = list(combinations(self.models, 2))
        adjusted = holm([self._pair(*names).p_value for names in family])
        return dict(zip(map(frozenset, family), adjusted, strict=True))

    def _pair(self, first: str, second: str) -> Pair:
        if (first, second) not in self._pairs:
            ours, theirs = self._two(first, second)
            rows = list(zip(ours.rows, theirs.rows, strict=True))
            self._pairs[first, second] = Pair(first, second, rows)
        return self._pairs[first, second]

    def _two(self, first: str, second: str) -> tuple[Entrant, Entrant]:
        for name in (first, second):
            if name not in self._entrants:
                known = suggest(name, self.models)
                raise UnknownModel(f"no model named {name!r} is in this run. {known}")
        if first == second:
            raise DecisionGateError(f"name two models, and not {first!r} twice.")
        return self._entrants[first], self._entrants[second]
