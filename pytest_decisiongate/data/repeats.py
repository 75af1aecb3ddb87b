"""Rows with the same state: separate requests from the traffic, unless a suite says otherwise."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import counted, digest, to_json
from pytest_decisiongate.data.definition import Repeats
from pytest_decisiongate.data.tables.rows import Row, row_list


def cluster_of(state: Any) -> str:
    """For a row that declares none. Equal states share it, and so are always in one fold."""
    return digest(to_json(state), 12)


def as_separate_draws(items: Sequence[Item]) -> list[Item]:
    seen, separate = set(), []
    for item in items:
        is_repeat = item.cluster in seen and item.cluster == cluster_of(item.state)
        separate.append(replace(item, draw=f"{item.cluster}:{item.id}") if is_repeat else item)
        seen.add(item.cluster)
    return separate


def mostly_repeats(items: Sequence[Item]) -> bool:
    """Such a file was more likely padded than sampled, and would promise more than it shows."""
    return 2 * sum(item.draw is not None for item in items) > len(items)


def notes_on_repeats(tested: Sequence[tuple[Row, Item]], said: Repeats | None) -> Iterator[str]:
    states = [to_json(item.state) for _, item in tested]
    counts, by_state = Counter(states), defaultdict(list)
    for state, pair in zip(states, tested, strict=True):
        if counts[state] > 1:
            by_state[state].append(pair)
    groups = list(by_state.values())
    if repeats := sorted(row.number for group in groups for row, _ in group[1:]):
        yield f"{counted(len(repeats), 'duplicate')} of an earlier state: {row_list(repeats)}"
        if not said and mostly_repeats(as_separate_draws([item for _, item in tested])):
            yield (
                "most rows repeat an earlier one, and each counts as a request of its own. If they "
                'were copied, as to balance the labels, set repeats = "copies" in suite.toml'
            )

    def conflicts(group: Sequence[tuple[Row, Item]]) -> bool:
        labelled = {pair for _, item in group for pair in item.gold.items()}
        return len(labelled) > len(dict(labelled))

    if conflicting := list(filter(conflicts, groups)):
        rows = row_list([row.number for group in conflicting for row, _ in group])
        yield f"{counted(len(conflicting), 'state')} with conflicting labels: {rows}"
