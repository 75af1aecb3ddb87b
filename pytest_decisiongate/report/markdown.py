"""`summary.md`: the verdict and the main figures, sized for a pull-request comment.

It quotes no state, and so no error message, which may hold one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pytest_decisiongate.core.text import counted, excerpt, printable, title
from pytest_decisiongate.report.findings import BALANCED
from pytest_decisiongate.report.lines import said_once
from pytest_decisiongate.report.notes import any_balanced, blind_spot_notes, doubts, weighting
from pytest_decisiongate.report.policy_text import REAL_MIX
from pytest_decisiongate.report.records import pooled_change
from pytest_decisiongate.report.result import (
    About,
    ChangeRecord,
    RunResult,
    ScorecardRecord,
    SummaryRecord,
)
from pytest_decisiongate.report.run_verdict import MARKS, missed_rows, verdict, what_fell
from pytest_decisiongate.report.summaries import finding_sentences
from pytest_decisiongate.report.tables import figure_text, filled_columns
from pytest_decisiongate.scoring.measures import MEASURES

LIMIT = 65_536
"""GitHub's, in characters. It is kept in bytes, which holds however those are counted."""
_SHOWN = ("accuracy", "ece", "brier", "false_acceptance", "unanswered_share")
_LEGEND = (
    "In brackets: 95% intervals. {}ECE is the mean gap between confidence and accuracy, and Brier "
    "the squared error of the probabilities; lower is better. The rest is in `index.html`."
)
_OF_CHANGES = "In parentheses: the change from the baseline, on the decisions that both have. "
_LONGEST_TEXT = 400
_FOR_THE_VERDICT_AND_THE_END = 3_000
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~]")
_STARTS_A_BLOCK = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?!\d))")
# GitHub finds mentions, references, links, mathematics and emoji after escapes are undone, but
# leaves code alone.
_ACTED_ON = re.compile(r"[@#$]|//|www\.|:[\w+-]+:|gh-\d|[0-9a-f]{40}", re.IGNORECASE)
_BETWEEN_WORDS = re.compile(r"([ \\`|]+)")


class _Block(NamedTuple):
    """A heading, and lines that can be left out from the last up."""

    what: str
    head: Sequence[str]
    lines: Sequence[str]


def summary_markdown(result: RunResult, name: str = "decisiongate") -> str:
    cards = result.scorecards
    plain = [card for card in cards if card.kind == "base"]
    stressed = [card for card in cards if card.kind != "base"]
    deployable = [card for card in cards if card.kind in ("base", "oos_option")]
    blocks = [
        *_verdicts(result),
        *_measures("Measures", plain, result.changes),
        _listed("Read with care", _doubts(cards)),
        _thresholds(deployable),
        _listed("Policies", _policies(deployable)),
        _listed("What the thresholds are for", _mix(deployable)),
        _listed("What the thresholds get wrong", _blind_spots(deployable)),
        _listed("Findings", _findings(result.summaries)),
        *_comparisons(result.summaries),
        *_measures("Under stress", stressed, result.changes),
    ]
    tone, headline, detail = verdict(result)
    # Stopped models are named, and there may be any number.
    headline = escaped(excerpt(headline, _LONGEST_TEXT // 2))
    lines = [f"## {MARKS[tone]} {escaped(name)}: {headline}", "", escaped(detail)]
    kept, left_out = _fitted(blocks, LIMIT - _FOR_THE_VERDICT_AND_THE_END)
    lines += kept
    if left_out:
        parts = ", ".join(f"{counted(count, 'line')} of {what}" for what, count in left_out.items())
        lines += ["", f"**Left out to fit a comment:** {parts}."]
    legend = _LEGEND.format(_OF_CHANGES if result.changes else "")
    return "\n".join([*lines, "", legend] if cards else lines)


def escaped(text: str) -> str:
    """Somebody's text as Markdown that shows it and does nothing else."""
    words = _BETWEEN_WORDS.split(printable(" ".join(text.split())))
    line = "".join(
        f"`{word}`" if _ACTED_ON.search(word) else _MARKUP.sub(r"\\\g<0>", word) for word in words
    )
    return _STARTS_A_BLOCK.sub(r"\1\\\2", line)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """The cells are escaped here."""
    yield _row(columns)
    yield "|" + "---|" * len(columns)
    yield from map(_row, rows)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(escaped, cells))} |"


def _verdicts(result: RunResult) -> Iterator[_Block]:
    def told(changes: Iterable[ChangeRecord]) -> Iterator[str]:
        for each in changes:
            subject = ", ".join([_subject(each), *each.part])
            subject += f", against {each.baseline}" if each.baseline else ""
            said = [
                each.headline,
                *(what_fell(each) if each.status != "passed" else ()),
                *each.notes,
            ]
            yield f"{subject}: {'; '.join(said)}"

    def gates(outcome: str) -> Iterator[str]:
        found = (each for each in result.gates if each.outcome == outcome)
        return (": ".join(filter(None, (each.test, each.reason))) for each in found)

    changes = result.changes
    yield _listed(
        "What failed",
        [
            *(f"{each.model} stopped early; the log says why" for each in result.stopped),
            *told(each for each in changes if each.status != "passed"),
            *(f"{_subject(each)}: {missed_rows(each)}" for each in result.required_misses),
            *gates("failed"),
        ],
    )
    yield _accepting(dict.fromkeys(each.command for each in changes if each.command))
    yield _listed("Not judged", gates("skipped"))
    passed = (each for each in changes if each.status == "passed")
    yield _listed("Against the baselines", told(c for c in passed if c.condition == "base"))


def _accepting(commands: Iterable[str]) -> _Block:
    """An indented line is code, whatever it holds."""
    advice = (
        "`index.html` lists the decisions that flipped, with their old and new answers. If the "
        "change is intended, run this where the answers are stored, and commit `snapshots/`:"
    )
    lines = [f"    {printable(each)}" for each in commands]
    return _Block("Accepting the change", ["", "### Accepting the change", "", advice, ""], lines)


def _measures(
    what: str, cards: Sequence[ScorecardRecord], changes: Sequence[ChangeRecord]
) -> Iterator[_Block]:
    by_subject = {_subject(each): each for each in changes if not each.part}
    for suite, group in groupby(cards, key=lambda card: card.suite):
        of_suite = list(group)
        names = [name for name in _SHOWN if any(card.measures.get(name) for card in of_suite)]
        rows = [
            [
                title(card.model, card.condition),
                ", ".join([f"{card.decisions:,}", *weighting(card.effective_decisions)]),
                *(_measure(card, name, by_subject.get(_subject(card))) for name in names),
            ]
            for card in of_suite
        ]
        columns = ["Model", "Decisions", *(MEASURES[name].label for name in names)]
        yield _tabled(what, f"### {what}: {escaped(suite)}", columns, rows)


def _measure(card: ScorecardRecord, name: str, change: ChangeRecord | None) -> str:
    figure = figure_text(card.measures.get(name))
    if not (moved := pooled_change(change, name)) or moved.after == moved.before:
        return figure
    return (
        f"{figure} ({moved.after - moved.before:+z.3f}{', regressed' if moved.regressed else ''})"
    )


def _doubts(cards: Sequence[ScorecardRecord]) -> Iterator[str]:
    for (suite, condition), group in groupby(cards, key=lambda c: (c.suite, c.condition)):
        noted = [(c.model, note) for c in group for note in (*_sample(c), *doubts(c))]
        for sentence in said_once(noted):
            yield f"{title(suite, condition)}, {sentence}"


def _sample(card: ScorecardRecord) -> Iterator[str]:
    if card.sampled_from:
        yield f"a sample of {card.items:,} of {card.sampled_from:,} items"


def _thresholds(cards: Sequence[ScorecardRecord]) -> _Block:
    """Those that cannot be had come last, and so are the first to be left out."""
    found = [(card, each) for card in cards for each in card.thresholds]
    rows = [
        [
            _subject(card),
            each.question,
            each.shown,
            figure_text(each.measures["coverage"]) if each.acts else "-",
            f"{100 * risk:g}%" if (risk := (each.policy or each).risk) else "-",
            f"{100 * (each.guarantee or 0):g}%",
        ]
        for card, each in sorted(found, key=lambda pair: not pair[1].acts)
    ]
    columns = ["Model", "Question", "Act from", "Share accepted", "Wrong, at most", "Certainty"]
    return _tabled("Thresholds", "### Thresholds", columns, rows)


def _policies(cards: Sequence[ScorecardRecord]) -> Iterator[str]:
    for card in cards:
        for each in (each for each in card.thresholds if each.policy):
            yield f"{_subject(card)}, {each.question}: {each.statement}"


def _mix(cards: Sequence[ScorecardRecord]) -> Iterator[str]:
    if suites := dict.fromkeys(card.suite for card in cards if any_balanced([card])):
        yield f"{', '.join(suites)}: {BALANCED}. {REAL_MIX}"


def _blind_spots(cards: Sequence[ScorecardRecord]) -> Iterator[str]:
    return (f"{_subject(card)}: {note}" for card in cards for note in blind_spot_notes(card, None))


def _findings(summaries: Sequence[SummaryRecord]) -> Iterator[str]:
    """The advice comes first, and then what it was drawn from."""
    of_models: dict[str, list[tuple[str | None, str]]] = defaultdict(list)
    for each in summaries:
        if each.kind == "findings":
            yield from (f"{each.suite}, {text}" for text in finding_sentences(each))
        elif each.kind != "comparison":
            of_models[each.suite] += [(each.model, t) for t in each.findings.values()]
    for suite, found in of_models.items():
        yield from (f"{suite}, {text}" for text in said_once(found))


def _comparisons(summaries: Sequence[SummaryRecord]) -> Iterator[_Block]:
    for each in (summary for summary in summaries if summary.kind == "comparison"):
        sentences = [*each.findings.values(), *each.notes]
        listed = _listed("Comparison", sentences)
        yield listed._replace(head=["", f"### Comparison: {escaped(each.suite)}", ""])
        for shown in each.tables:
            texts = [
                [c if isinstance(c, str) else figure_text(c, shown.decimals) for c in column]
                for column in filled_columns(shown)
            ]
            if texts:
                columns, *rows = zip(*texts, strict=True)
                yield _tabled("Comparison", f"{escaped(shown.title)}:", columns, rows)


def _listed(what: str, sentences: Iterable[str]) -> _Block:
    lines = [f"- {escaped(excerpt(each, 4 * _LONGEST_TEXT))}" for each in sentences]
    return _Block(what, ["", f"### {what}", ""], lines)


def _tabled(
    what: str, heading: str, columns: Sequence[str], rows: Iterable[Sequence[str]]
) -> _Block:
    cells = [[excerpt(cell, _LONGEST_TEXT) for cell in row] for row in rows]
    names, rule, *lines = table(columns, cells)
    return _Block(what, ["", heading, "", names, rule], lines)


def _fitted(blocks: Sequence[_Block], room: int) -> tuple[list[str], Counter[str]]:
    """Every block is cut to the same number of lines, so that a long one crowds out no other."""

    def cut_to(most: int) -> list[list[str]]:
        return [[*each.head, *each.lines[:most]] for each in blocks]

    def size(lines: Iterable[str]) -> int:
        return sum(len(line.encode()) + 1 for line in lines)

    blocks = [each for each in blocks if each.lines]
    most = max((len(each.lines) for each in blocks), default=0)
    while most > 1 and sum(map(size, cut_to(most))) > room:
        most = most * 9 // 10
    kept: list[str] = []
    left_out: Counter[str] = Counter()
    for block, lines in zip(blocks, cut_to(most), strict=True):
        room -= size(lines)
        kept += lines if room >= 0 else []
        left_out[f'"{block.what}"'] += len(block.lines[most if room >= 0 else 0 :])
    return kept, +left_out


def _subject(record: About) -> str:
    return f"{record.model} on {title(record.suite, record.condition)}"
