"""Checks an item against its rendered text alone. It shares no code with the generator."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

from pytest_decisiongate.core.item import Item

_RECORD = re.compile(r"^User (\d{5}) has code (\d{5})\.$", re.MULTILINE)
_ENTRY = re.compile(r"Day (\d+): user (\d{5}) (starts in|joins|leaves) ([A-Za-z, ]+)\.")
_SUMMARY = re.compile(r"\nSummary: user (\d{5}) is now in ([A-Za-z, ]+)\.\Z")
_LINE = re.compile(r"Day (\d+): user (\d{5}) (.+)\.")
_Held = frozenset[str]
_Timeline = list[tuple[int, _Held]]


class Invalid(Exception):
    """The text breaks a rule of the benchmark."""


def solve(text: str, question: Mapping[str, Any]) -> str:
    """The key of the one right option, from a request in wire form."""
    asked, options = question["instructions"], question["criteria"]
    user = _user_in(asked)
    if "Which code" in asked:
        right = [key for key, code in options.items() if code == _codes(text).get(user)]
    elif "Which desk" in asked:
        right = [key for key, desk in options.items() if desk == _desks(text)[user][-1]]
    elif "How many points" in asked:
        right = [key for key, total in options.items() if int(total) == _totals(text)[user][-1]]
    elif "are void" in asked:
        final = _under_the_rules(_events(text)[user])[0]
        right = [key for key, names in options.items() if _held(names) == final]
    else:
        log, summary = _split(text, user)
        timeline = _timelines(log)[user]
        if day := re.search(r"on day (\d+)\?", asked):
            changed = _changes(timeline).get(int(day[1]))
            right = [key for key, project in options.items() if project == changed]
        elif "Is the summary" in asked:
            is_true = summary == timeline[-1][1]
            agreeing = {key for key, said in options.items() if re.search("agrees|bears", said)}
            right = [key for key in options if (key in agreeing) == is_true]
        else:
            right = [key for key, names in options.items() if _held(names) == timeline[-1][1]]
    _require(len(right) == 1, f"{len(right)} options are right")
    return str(right[0])


@lru_cache(maxsize=4096)
def count_by_rule(line: str) -> int:
    """The stated rule, as docs/needle.md words it."""
    words = sum(-(-len(word) // 12) for word in re.findall("[A-Za-z]+", line))
    digits = sum(-(-len(number) // 3) for number in re.findall("[0-9]+", line))
    return words + digits + len(re.findall(r" [0-9]|[^\sA-Za-z0-9]", line))


def validate(item: Item, count: Callable[[str], int] = count_by_rule) -> None:
    """Raises `Invalid` unless the item's gold label and factors are those of its text."""
    ((name, question),) = item.questions.items()
    text, factors, user = item.state, item.segments, _user_in(question.instructions or "")
    key = solve(text, question.wire())
    _require(question.labels[question.keys.index(key)] == item.gold[name], "gold is not right")
    offered = [each or "" for each in question.descriptions]
    expected = int(factors.get("options", 2 if name == "judge_summary" else 4))
    _require(len(set(offered)) == len(offered) == expected, "the options are not as stated")

    context, summary = _split(text, user)
    sizes = _sizes(context, count)
    length = int(factors["length"])
    _require(0.9 * length <= sum(sizes) <= length, f"its length is {sum(sizes)}, not {length}")
    if name in ("conflicts", "overwritten", "running_count"):
        users = set(_events(text))
        _check_story(item, offered, text, user)
    elif "updates" in factors:
        users = set(_timelines(context))
        _check_log(item, offered, context, user, summary)
    else:
        users = set(_codes(text))
        _require(set(offered) <= set(_codes(text).values()), "an option is no user's code")
        if "depth" in factors:
            miss = abs(depth_of(text, user, count) - float(factors["depth"]))
            _require(miss <= max(sizes) / (sum(sizes) - max(sizes)), "its depth is not as stated")
    near, stated = users.intersection(_near(user)), int(factors.get("lookalikes", 0))
    _require(len(near) == stated, f"{len(near)} ids are nearly the target's")
    if near:
        confusable = {_codes(text)[each] for each in near}.intersection(offered)
        _require(len(confusable) == min(stated, 3), "the look-alikes' codes are not offered")


def depth_of(text: str, user: str, count: Callable[[str], int] = count_by_rule) -> float:
    """The share of the other lines' tokens that come before a user's record."""
    place, sizes = text.count("\n", 0, text.index(f"User {user} has")), _sizes(text, count)
    return sum(sizes[:place]) / (sum(sizes) - sizes[place])


def classes_of(text: str, user: str, offered: Iterable[str]) -> dict[str, str | None]:
    """Where in the log each wrong final state comes from."""
    timelines = _timelines(_split(text, user)[0])
    *earlier, final = (held for _, held in timelines[user])
    # Only a project's last update decides whether it is held, so only that can be missed.
    skipped = {final ^ {project} for project in _changes(timelines[user]).values()}
    others = {timeline[-1][1] for timeline in timelines.values()}
    sources = {"earlier state": earlier, "skipped update": skipped, "another user": others}
    return {
        names: next((kind for kind, sets in sources.items() if _held(names) in sets), None)
        for names in offered
        if _held(names) != final
    }


def _check_story(item: Item, offered: list[str], text: str, user: str) -> None:
    lure, level = getattr(item, "lure", None), int(item.segments.get("updates", 0))
    if "conflicts" in item.questions:
        replayed = {each: _under_the_rules(events) for each, events in _events(text).items()}
        _require(replayed[user][1] == int(item.segments["conflicts"]), "its void entries differ")
        (_, start), *moves = (each for each in _events(text)[user] if "locked" not in each[1])
        held = _held(start.removeprefix("starts in "))
        for verb, project in (what.split() for _, what in moves):
            held = held | {project} if verb == "joins" else held - {project}
        nearest = min(offered, key=lambda names: len(_held(names) ^ held))
        _require(nearest == (lure or item.gold["conflicts"]), "the rules make no difference")
        _require((lure is None) == (replayed[user][1] == 0), "void entries have no lure")
    else:
        states = (_desks if "overwritten" in item.questions else _totals)(text)[user]
        _require(len(states) == level + 1, "its updates are not as stated")
        _require(lure in offered and lure == str(states[-2]), "the stale value is not offered")


def _events(log: str) -> dict[str, list[tuple[int, str]]]:
    """What each user does, and on which day."""
    events: dict[str, list[tuple[int, str]]] = {}
    today = 0
    for line in log.split("\n"):
        if not (entry := _LINE.fullmatch(line)):
            raise Invalid(f"{line!r} is no entry")
        day, user, what = int(entry[1]), entry[2], entry[3]
        is_in_turn = what.startswith("starts") == (day == 0) == (user not in events)
        _require(is_in_turn and day >= today, f"{line!r} is not possible")
        events.setdefault(user, []).append((today := day, what))
    return events


def _desks(log: str) -> dict[str, list[str]]:
    return {
        user: [_only(r"(?:starts at|moves to) desk (\d+)", what) for _, what in events]
        for user, events in _events(log).items()
    }


def _totals(log: str) -> dict[str, list[int]]:
    totals = {}
    for user, events in _events(log).items():
        sizes = (_only(r"(?:starts with|gains|loses) (\d+) points?", what) for _, what in events)
        signs = (-1 if what.startswith("loses") else 1 for _, what in events)
        totals[user] = list(accumulate(int(n) * sign for n, sign in zip(sizes, signs, strict=True)))
        _require(min(totals[user]) >= 0, "a total is below 0")
    return totals


def _under_the_rules(events: list[tuple[int, str]]) -> tuple[_Held, int]:
    """One user's final projects, and how many of their entries are void."""
    held, void, is_locked = _held(_only("starts in (.+)", events[0][1])), 0, False
    said = set[tuple[int, str, str]]()
    for day, what in events[1:]:
        verb, name = what.split()
        if verb == "is":
            _require(name == ("unlocked" if is_locked else "locked"), f"{what!r} is not possible")
            is_locked = not is_locked
            continue
        _require((name in held) == (verb == "leaves"), f"{what!r} would change nothing")
        if is_locked or (day, {"joins": "leaves", "leaves": "joins"}[verb], name) in said:
            void += 1
        else:
            held ^= {name}
        said.add((day, verb, name))
    return held, void


def _only(pattern: str, what: str) -> str:
    if not (found := re.fullmatch(pattern, what)):
        raise Invalid(f"{what!r} is no entry")
    return found[1]


def _check_log(item: Item, offered: list[str], log: str, user: str, summary: _Held | None) -> None:
    timelines = _timelines(log)
    *earlier, final = (held for _, held in timelines[user])
    _require(len(earlier) == int(item.segments["updates"]), "its updates are not as stated")
    summaries = {"true": final, "stale": earlier[-1], "": None}
    _require(summary == summaries[item.segments.get("summary", "")], "its summary is not as stated")
    if "event_lookup" in item.questions:
        _require(all(project in log for project in offered), "an option is not in the log")
    elif "judge_summary" not in item.questions:
        classes = classes_of(log, user, offered)
        _require(None not in classes.values(), "an option is of no class")
        stale = getattr(item, "lure", "")
        _require(stale in offered and _held(stale) == earlier[-1], "the stale set is not offered")


@lru_cache(maxsize=2)
def _sizes(text: str, count: Callable[[str], int]) -> list[int]:
    return list(map(count, text.split("\n")))


@lru_cache(maxsize=2)
def _codes(text: str) -> dict[str, str]:
    records = _RECORD.findall(text)
    repeats = Counter(number for record in records for number in record)
    _require(max(repeats.values(), default=0) == 1, "an id or a code is repeated")
    return dict(records)


@lru_cache(maxsize=2)
def _timelines(log: str) -> dict[str, _Timeline]:
    """Each user's projects at the start and after each update, with the day."""
    timelines: dict[str, _Timeline] = {}
    today = 0
    for line in log.split("\n"):
        if not (entry := _ENTRY.fullmatch(line)):
            raise Invalid(f"{line!r} is no entry")
        day, user, verb, names = int(entry[1]), *entry.group(2, 3, 4)
        if verb == "starts in":
            is_legal = day == 0 and user not in timelines
            timelines[user] = [(day, _held(names))]
        elif is_legal := user in timelines:
            before, held = timelines[user][-1]
            is_legal = day > before and (names in held) == (verb == "leaves")
            timelines[user].append((day, held | {names} if verb == "joins" else held - {names}))
        if not is_legal or day < today:
            raise Invalid(f"{line!r} is not possible")
        today = day
    return timelines


def _changes(timeline: _Timeline) -> dict[int, str]:
    return {day: min(before ^ after) for (_, before), (day, after) in pairwise(timeline)}


def _split(text: str, user: str) -> tuple[str, _Held | None]:
    """The text without its summary, and what that says."""
    if not (summary := _SUMMARY.search(text, max(text.rfind("\n"), 0))):
        return text, None
    _require(summary[1] == user, "the summary is of another user")
    return text[: summary.start()], _held(summary[2])


def _held(names: str) -> _Held:
    return frozenset(() if names == "no project" else names.split(", "))


def _user_in(instructions: str) -> str:
    (user,) = re.findall(r"user (\d{5})", instructions)
    return str(user)


def _near(user: str) -> Iterator[str]:
    digits = list(user)
    for at, own in enumerate(digits):
        for other in set("0123456789") - {own}:
            yield "".join([*digits[:at], other, *digits[at + 1 :]])
        if at and digits[at - 1] != own:
            yield "".join([*digits[: at - 1], own, digits[at - 1], *digits[at + 1 :]])


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise Invalid(problem)
