"""A backend that learns, fitted for one suite. All the suite's conditions share the fits."""

import threading
from collections.abc import Mapping, Sequence

from pytest_decisiongate.core.backend import Backend
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.item import Example, Item
from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.data.frozen import BASE, unseen_in
from pytest_decisiongate.run.bundling import bundled_example
from pytest_decisiongate.run.calls import fitted_on
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.suite import Suite

FOLDS = 5
Relabel = Mapping[str, Mapping[str, str]]


class Fits:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self.cross_fitted = not suite.manifest.training.rows
        self._fitted: dict[tuple[int, str], Backend] = {}
        self._fitting = threading.Lock()

    def check(self) -> None:
        if self._suite.is_lazy:
            raise Unsupported(
                f"it learns from examples, and {self._suite.name} has none to learn from. "
                "Name another model with --model"
            )
        if self.cross_fitted and len(set(map(self.fold, self._suite.items(BASE)))) < 2:
            raise Unsupported(
                "the suite has no training rows, and too few items for cross-validation"
            )

    def fold(self, item: Item) -> int:
        """A cluster's fold comes from its name, so adding rows moves no other row."""
        if not self.cross_fitted:
            return 0
        return int(digest(f"{self._suite.manifest.seed}:{item.cluster}", 8), 16) % FOLDS

    def rows_behind(self, item: Item) -> str:
        """Identifies the rows that an item's answer is learnt from."""
        manifest = self._suite.manifest
        rows = manifest.conditions[BASE] if self.cross_fitted else manifest.training
        return f"{rows.sha256}:{manifest.seed}:{self.fold(item)}"

    def backend(self, learner: Model, fold: int, relabel: Relabel) -> Backend:
        key = fold, to_json(relabel)
        with self._fitting:
            if key not in self._fitted:
                examples = self._examples(fold, relabel)
                if not learner.abilities.multi_label:
                    items = self._suite.items(BASE)
                    questions = {q: each for item in items for q, each in item.questions.items()}
                    examples = [bundled_example(each, questions) for each in examples]
                self._fitted[key] = fitted_on(learner.backend, examples)
            return self._fitted[key]

    def rows_left_out(self) -> int:
        """The training rows that were kept from the backend because they repeat an item."""
        if not self.cross_fitted:
            return self._suite.manifest.training.left_out
        return sum(len(self._other_folds(n)) - len(self._rows_outside(n)) for n in range(FOLDS))

    def _examples(self, fold: int, relabel: Relabel) -> Sequence[Example]:
        examples = self._rows_outside(fold)
        if relabel:
            examples = [
                Example(each.state, gold)
                for each in examples
                if (gold := {q: relabel[q][str(each.gold[q])] for q in relabel if q in each.gold})
            ]
        if not examples:
            raise Unsupported("the suite has too few in-scope rows for cross-validation")
        return examples

    def _rows_outside(self, fold: int) -> Sequence[Example]:
        if not self.cross_fitted:
            return self._suite.training()
        inside = (item for item in self._suite.items(BASE) if self.fold(item) == fold)
        return unseen_in(self._other_folds(fold), inside)

    def _other_folds(self, fold: int) -> list[Example]:
        return [
            Example(item.state, gold)
            for item in self._suite.items(BASE)
            if self.fold(item) != fold
            and (gold := {name: label for name, label in item.gold.items() if label is not None})
        ]
