"""Models for the needle test, each with one planted fault. They see only what a request holds."""

import re

from pytest_decisiongate import Reply

_LIMIT = 2000
_TOKEN = re.compile(r"[A-Za-z]+|\d{1,3}| (?=\d)|\S")


def faithful(state, questions):
    return _answer(state, questions)


def two_updates(state, questions):
    """It finds any one event, and stops applying them after the second."""
    return _answer(state, questions, most_updates=2)


def trusting(state, questions):
    return _answer(state, questions, trusts=True)


def short_sighted(state, questions):
    return _answer(_start_of(state), questions)


def first_500(state, questions):
    return _answer(_start_of(state, 500), questions)


def cutting(state, questions):
    """As `short_sighted`, but it says so."""
    seen = _start_of(state)
    cut = {name: ["state"] for name in questions if seen != state}
    return Reply(_answer(seen, questions), truncated=cut)


def refusing(state, questions):
    if _start_of(state) == state:
        return _answer(state, questions)
    return Reply(unanswered=dict.fromkeys(questions, "too long: it takes 2,000 tokens"))


def crashing(state, questions):
    """Its error names a length, and is no refusal."""
    if _start_of(state) != state:
        raise KeyError("context_length")
    return _answer(state, questions)


def _start_of(state, limit=_LIMIT):
    lines, tokens = state.split("\n"), 0
    for number, line in enumerate(lines):
        if (tokens := tokens + len(_TOKEN.findall(line))) > limit:
            return "\n".join(lines[:number])
    return state


def _answer(state, questions, most_updates=None, trusts=False):
    """It picks the option that is nearest to what it read, and the first of several."""
    ((name, question),) = questions.items()
    asked, options = question["instructions"], question["criteria"]
    user = re.search(r"user (\d+)", asked)[1]
    start, *updates = re.findall(rf"user {user} (?:starts in|joins|leaves) (.+)\.", state) or [""]
    held = set(start.split(", ")) - {"no project"}
    for project in updates[:most_updates]:
        held ^= {project}
    summary = [set(names.split(", ")) for names in re.findall(r"is now in (.+)\.", state)]
    if trusts and summary:
        (held,) = summary

    if "Which code" in asked:
        held = set(re.findall(rf"User {user} has code (\d+)", state))
    elif day := re.search(r"on day (\d+)\?", asked):
        held = set(re.findall(rf"Day {day[1]}: user {user} \w+ (\w+)", state))
    elif "Is the summary" in asked:
        verdict = "agrees|bears" if summary == [held] else "differs|wrong"
        held = {text for text in options.values() if summary and re.search(verdict, text)}
    pick = min(options, key=lambda key: len(held ^ set(options[key].split(", "))))
    return {name: {key: 0.9 if key == pick else 0.1 / (len(options) - 1) for key in options}}
