"""What a rule decided along each of its paths. It stands in where no team's code may run."""

from collections.abc import Callable, Mapping
from typing import Any

from pytest_decisiongate.data.question_rule import Atom, ComposingRule, Path


def rule_as_json(rule: ComposingRule) -> dict[str, Any]:
    """A path has its label, and for each thing that it read, its place in `reads` and its value."""
    places = {atom: place for place, atom in enumerate(rule.atoms)}
    return {
        "question": rule.name,
        "reads": [[*atom, rule.values(atom)] for atom in rule.atoms],
        "paths": [
            [path.label, [[places[atom], value] for atom, value in path.read.items()]]
            for path in rule.paths
        ],
    }


class RecordedRule(ComposingRule):
    def __init__(self, written: Mapping[str, Any]) -> None:
        self.name = written["question"]
        self._values = {Atom(name, member): tuple(of) for name, member, of in written["reads"]}
        self.atoms = list(self._values)
        self.paths = [
            Path({self.atoms[place]: value for place, value in steps}, label)
            for label, steps in written["paths"]
        ]
        # By the values seen so far: what it reads next, or the path that ends there.
        self._next: dict[tuple[str, ...], Atom | Path] = {}
        for path in self.paths:
            seen = tuple(path.read.values())
            self._next |= {seen[:depth]: atom for depth, atom in enumerate(path.read)}
            self._next[seen] = path

    def values(self, atom: Atom) -> tuple[str, ...]:
        return self._values[atom]

    def _follow(self, look_up: Callable[[Atom], str]) -> Path:
        seen: tuple[str, ...] = ()
        while isinstance(step := self._next[seen], Atom):
            seen += (look_up(step),)
        return step
