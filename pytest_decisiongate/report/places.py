"""Where in a grid a model regressed: in which parts, and along which axis."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_decisiongate.scoring.changes import Change


def telling(changes: Sequence[Change]) -> list[Change]:
    """Of the regressions at a place, those that say best where each part broke.

    A fall at one length also shows at every depth. So a part is told by an axis along which it
    fell unevenly, and of several by the one that explains the most in all the parts.
    """
    at_a_place = [each for each in changes if each.place]
    told: dict[str | None, list[Change]] = {}
    for test in dict.fromkeys(each.test for each in at_a_place):
        of_test = [each for each in at_a_place if each.test == test]
        for part in dict.fromkeys(each.question for each in of_test if _is_refusal(each)):
            told.setdefault(part, [c for c in of_test if _is_refusal(c) and c.question == part])
        wholes = {c.question for c in changes if c.regressed and c.test == test and not c.place}
        for part, found in _by_axis(of_test, wholes):
            told.setdefault(part, found)
    return [change for found in told.values() for change in found]


def _by_axis(
    changes: Sequence[Change], wholes: set[str | None]
) -> Iterator[tuple[str | None, list[Change]]]:
    """`wholes` are the parts that regressed as a whole, and are named even with no axis."""
    lines: dict[tuple[str, str | None], list[Change]] = defaultdict(list)
    for each in changes:
        if each.place and not _is_refusal(each):
            lines[each.place.axis, each.question].append(each)
    explained: dict[str, float] = defaultdict(float)
    for (axis, _), line in lines.items():
        explained[axis] += _unevenness(line)
    for (_, part), line in sorted(lines.items(), key=lambda each: -explained[each[0][0]]):
        is_uneven = _unevenness(line) >= max(each.worsening for each in line) / 2
        fell = [each for each in line if each.regressed]
        if fell and (is_uneven or part not in wholes):
            yield part, fell


def _unevenness(line: Sequence[Change]) -> float:
    falls = [each.worsening for each in line]
    return max(falls) - min(falls)


def _is_refusal(change: Change) -> bool:
    return change.measure == "unanswered"


def place_failures(told: Sequence[Change]) -> Iterator[str]:
    """A sentence for each axis. The lines under the headline have the figures."""
    found: dict[tuple[bool, str, str], dict[str, list[str]]] = defaultdict(dict)
    for each in told:
        assert each.place
        parts = found[_is_refusal(each), each.place.axis, each.test]
        parts.setdefault(str(each.question), []).append(each.place.value)
    for (is_refusal, axis, test), parts in found.items():
        alike: dict[str, list[str]] = defaultdict(list)
        for part, values in parts.items():
            alike[" and ".join(sorted(values, key=lambda v: (len(v), v)))].append(part)
        where = ", and ".join(f"at {axis}={v} in {', '.join(names)}" for v, names in alike.items())
        since = " over several updates" if test == "anchor" else ""
        if is_refusal:
            yield f"the model's limit shrank{since}: it now refuses input as too long {where}"
        else:
            yield f"accuracy fell{since} {where}"
