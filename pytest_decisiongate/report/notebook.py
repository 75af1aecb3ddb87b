"""A scorecard in a notebook. It sets no text colour or background, so it suits any theme."""

from collections.abc import Iterator
from html import escape

from pytest_decisiongate.core.text import counted, excerpt, title
from pytest_decisiongate.report.findings import threshold_statement
from pytest_decisiongate.report.notes import weighting
from pytest_decisiongate.report.policy_text import REAL_MIX
from pytest_decisiongate.report.tables import figure_text
from pytest_decisiongate.scoring.figures import Measure
from pytest_decisiongate.scoring.measures import MEASURES
from pytest_decisiongate.scoring.scorecard import Scorecard

_MOST_QUESTIONS = 6
_CELL = "padding:.25em .7em;text-align:left;border-bottom:1px solid #8884"
_FIGURE, _FAINT = "white-space:nowrap;font-variant-numeric:tabular-nums", "opacity:.75"


def html(card: Scorecard) -> str:
    card = card.with_subject(max_unanswered=1) if card.subject.max_unanswered < 1 else card
    about = ", ".join((title(card.suite, card.condition), *card.subject.qualifiers))
    counts = [counted(card.decisions, "decision"), *weighting(card.table.labelled.worth)]
    counts += [f"{card.unanswered:,} unanswered"] * bool(card.unanswered)
    counts += [f"{card.out_of_scope:,} more out of scope"] * bool(card.out_of_scope)
    heading = f"<p><b>{_text(card.model)}</b> on {_text(about)}: {', '.join(counts)}</p>"
    if card.unavailable:
        body = f"<p>{escape(card.unavailable)}.</p>"
    else:
        head = _row("th", "Measure", "Value", "95% interval", "Meaning")
        body = (
            f'<table style="border-collapse:collapse;color:inherit;font:inherit;table-layout:auto">'
            f"<thead>{head}</thead><tbody>{''.join(_rows(card))}</tbody></table>"
            + "".join(f"<p>{each}.</p>" for each in _sentences(card))
        )
    # The classes keep MathJax from reading a user's $ as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{body}</div>'


def _rows(card: Scorecard) -> Iterator[str]:
    for name, each in MEASURES.items():
        is_shown = each.short or name == "majority_accuracy"
        if name == "unanswered_share" and not card.unanswered:
            continue
        if is_shown and isinstance(figure := getattr(card, name), Measure):
            value, low, high = (figure_text(float(n)) for n in (figure, figure.low, figure.high))
            yield _row("td", each.label, f"<b>{value}</b>", f"{low} to {high}", each.meaning)


def _sentences(card: Scorecard) -> Iterator[str]:
    questions = card.table.questions
    for name in questions[:_MOST_QUESTIONS]:
        of = f" for {_text(name)}" if len(questions) > 1 else ""
        yield f"<b>Threshold{of}:</b> {escape(threshold_statement(card.threshold(question=name)))}"
    if card.table.is_balanced:
        yield escape(REAL_MIX)
    if more := len(questions[_MOST_QUESTIONS:]):
        yield f"For {counted(more, 'more question')}, see <code>.question(name)</code>"
    if card.exposed:
        yield "It was trained on this data, so these figures may flatter it"


def _row(tag: str, *cells: str) -> str:
    styles = _FIGURE, _FIGURE, f"{_FIGURE};{_FAINT}", _FAINT
    pairs = zip(styles, cells, strict=True)
    return "<tr>" + "".join(f'<{tag} style="{_CELL};{s}">{c}</{tag}>' for s, c in pairs) + "</tr>"


def _text(theirs: str) -> str:
    return escape(excerpt(theirs, 120))
