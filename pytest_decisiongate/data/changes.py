"""What a new freeze of a team's own rows changes, row by row and option by option."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data.frozen import BASE, Contents
from pytest_decisiongate.data.labels import folded
from pytest_decisiongate.data.manifest import FrozenLabels, Manifest
from pytest_decisiongate.data.tables.rows import row_list

_IDS_SHOWN = 6
_LINES_SHOWN = 10


def what_changed(before: Manifest, now: Manifest, contents: Contents) -> Iterator[str]:
    if not (places := contents.places) or not now.changes_since(before):
        return
    old_ids, ids = before.conditions[BASE].items, now.conditions[BASE].items
    if added := sorted(places.items[id_] for id_ in set(ids) - set(old_ids)):
        yield f"added {counted(len(added), 'row')}: {row_list(added)}"
    if removed := sorted(set(old_ids) - set(ids)):
        listed = [excerpt(id_, 40) for id_ in removed[:_IDS_SHOWN]]
        listed += ["..."] if len(removed) > _IDS_SHOWN else []
        noun = "id" if len(removed) == 1 else "ids"
        yield f"removed {counted(len(removed), 'row')}: {noun} {', '.join(listed)}"
    if before.training.rows != now.training.rows:
        yield f"training rows: {now.training.rows:,}, from {before.training.rows:,}"
    if not before.labels:
        yield "the earlier manifest has no labels, so the next freeze is the first to compare them"
        return
    for name in before.labels:
        if name not in now.labels:
            yield f"removed the question {name!r}"
    for name, labels in now.labels.items():
        if (earlier := before.labels.get(name)) is None:
            yield f"added the question {name!r}"
            continue
        old_gold = dict(zip(old_ids, earlier.in_words(), strict=False))
        moves: dict[str, list[int]] = defaultdict(list)
        for id_, gold in zip(ids, labels.in_words(), strict=True):
            if old_gold.get(id_, gold) != gold:
                moves[f"{excerpt(old_gold[id_])} to {excerpt(gold)}"].append(places.items[id_])
        yield from _relabelled(name, moves)
        yield from _options(name, earlier, places.options[name])


def _relabelled(name: str, moves: Mapping[str, Sequence[int]]) -> Iterator[str]:
    if moves:
        yield f"relabelled {counted(sum(map(len, moves.values())), 'row')} in {name!r}:"
    commonest = sorted(moves, key=lambda move: (-len(moves[move]), move))
    for move in commonest[:_LINES_SHOWN]:
        yield f"  {move}: {row_list(sorted(moves[move]))}"
    if rest := commonest[_LINES_SHOWN:]:
        yield f"  in other ways: {row_list(sorted(row for move in rest for row in moves[move]))}"


def _options(name: str, earlier: FrozenLabels, rows: Mapping[str, Sequence[int]]) -> Iterator[str]:
    known = {folded(label): label for label in earlier.options}
    for label, numbers in rows.items():
        if label not in earlier.options:
            where = f"{counted(len(numbers), 'row')}" + (
                f": {row_list(numbers)}" if numbers else ""
            )
            near = get_close_matches(folded(label), known, n=1, cutoff=0.7)
            hint = f". Did you mean {excerpt(known[near[0]], 40)!r}?" if near else ""
            yield f"new option {excerpt(label, 40)!r} of {name!r}, in {where}{hint}"
    for label in earlier.options:
        if label not in rows:
            yield f"{excerpt(label, 40)!r} is no longer an option of {name!r}"
