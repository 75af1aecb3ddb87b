"""What `monitor` found, in words."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_decisiongate.backends.logs.stream import LogTally
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data.tables.rows import row_list
from pytest_decisiongate.report.findings import sentence
from pytest_decisiongate.report.lines import wrapped
from pytest_decisiongate.report.policy_text import percent
from pytest_decisiongate.report.result import Cell, TableRecord
from pytest_decisiongate.report.tables import table_lines
from pytest_decisiongate.scoring.figures import Figure, Measure
from pytest_decisiongate.stats import drift
from pytest_decisiongate.studies.monitoring.monitor import Monitoring, QuestionStatus
from pytest_decisiongate.studies.monitoring.periods import Period
from pytest_decisiongate.studies.monitoring.promises import Estimate, PromiseStatus

_PERIODS_SHOWN, _ANSWERS_SHOWN = 8, 4
_RATES = {
    "risk": "accepted decisions are wrong",
    "false acceptance": "out-of-scope requests are accepted",
    "misses": "the requests that are {label!r} are accepted as something else",
    "risk of a label": "the accepted {label!r} answers are wrong",
}


def monitoring_lines(found: Monitoring) -> Iterator[str]:
    yield from wrapped(headline(found))
    for each in found.questions:
        yield ""
        for text in question_sentences(found, each):
            yield from wrapped(f"{excerpt(each.question, 30)}: {text}.")
        yield from table_lines(_table(found, each))
        yield from wrapped(f"  {_mix(found, each.question)}")
    for number, note in enumerate(notes_on(found)):
        yield from [""] * (not number) + wrapped(f"Note: {note}.")


def headline(found: Monitoring) -> str:
    last = excerpt(found.periods[-1].name, 60)
    drifted = f"The traffic has drifted in {last}." if found.drifted else f"No drift in {last}."
    if found.status == "broken":
        return f"The promise is broken. {drifted}"
    if found.status == "holds":
        promises = (each for question in found.questions for each in question.promises)
        period = found.periods[min(each.estimate.periods[-1] for each in promises)]
        if period is found.periods[-1]:
            return f"{drifted} The promise holds."
        return f"{drifted} The promise held up to {_name(period)}, where the labels end."
    if any(each.is_inconclusive for each in found.questions):
        return f"{drifted} The labels cannot yet tell if the promise is kept."
    if any(each.promises for each in found.questions):
        return f"{drifted} The labels show no breach, and do not yet confirm the promise."
    if found.audits:
        return f"{drifted} The policy promises no error rate."
    return f"{drifted} Only labels can tell if the promise is kept."


def question_sentences(found: Monitoring, status: QuestionStatus) -> Iterator[str]:
    name, periods = status.question, found.periods
    yield from (promise_text(each, periods) for each in status.promises)
    if status.lacks_labels:
        yield "none of the labels can be used for this question"
    elif status.estimate.periods and all(each.figure != "risk" for each in status.promises):
        yield _measured(status.estimate, _RATES["risk"], periods)
    yield from (f"in {_name(periods[-1])}, {sentence(each)}" for each in periods[-1].alarms[name])
    if earlier := [each for each in periods[:-1] if each.alarms[name]]:
        before = counted(len(earlier), "earlier period")
        yield f"there were alarms in {before}, from {_name(earlier[0])} on"


def promise_text(promise: PromiseStatus, periods: Sequence[Period]) -> str:
    what = _RATES[promise.figure].format(label=excerpt(promise.label or "", 40))
    estimate, promised = promise.estimate, f"the promise of at most {percent(promise.promised)}"
    said = [_measured(estimate, what, periods)]
    if promise.status == "broken":
        said.append(f"That breaks {promised}, since about {_name(periods[estimate.periods[0]])}")
    elif promise.status == "holds":
        said.append(f"The labels so far show that {promised} holds")
    else:
        rules_out = "They do" if promise.is_ruled_out else "Nor do they"
        said.append(
            f"The labels do not yet show whether {promised} is kept. {rules_out} show that the "
            f"rate is under {percent(promise.tolerated)}"
        )
        if estimate.rows and estimate.rate.low > promise.promised:
            said.append(
                "The interval is above the promise, but calling it broken takes more evidence, "
                "since it is checked again in every period"
            )
        if promise.blanks_matter:
            said.append("The blank rows could hide a breach, so fill them in")
        elif promise.labels_needed:
            said.append(f"About {promise.labels_needed:,} more labels like these would tell")
        elif estimate.rows:
            said.append("The rate is too near the promise to say how many more labels would tell")
    if promise.was_broken and promise.status != "broken":
        said.append(f"It was broken until {_name(periods[promise.was_broken[-1]])}")
    return ". ".join(said)


def notes_on(found: Monitoring) -> Iterator[str]:
    notes = (note for each in found.periods for note in log_notes(each.path, each.tally))
    yield from dict.fromkeys(notes)
    yield from found.notes


def log_notes(path: Path, tally: LogTally) -> Iterator[str]:
    if count := tally.damage.count:
        lines, rows = counted(count, "damaged line"), row_list(tally.damage.first_rows)
        yield f"skipped {lines} of {excerpt(path.name, 60)}: {rows}"
    yield from tally.notes


def _measured(estimate: Estimate, what: str, periods: Sequence[Period]) -> str:
    first, last = (_name(periods[estimate.periods[end]]) for end in (0, -1))
    when = f"in {first}" if len(estimate.periods) == 1 else f"from {first} to {last}"
    blank = f", with {estimate.blank:,} more left blank" * bool(estimate.blank)
    if not estimate.rows:
        return f"{when}, no labelled row shows how many of {what}{blank}"
    counts = f"weighted from {estimate.events:,} of {counted(estimate.rows, 'labelled row')}"
    return f"{when}, {_share(estimate.rate)} of {what} ({counts}{blank})"


def _table(found: Monitoring, status: QuestionStatus) -> TableRecord:
    name = status.question
    risks = next((each.by_period for each in status.promises if each.figure == "risk"), {})
    expected = f"{found.policy.questions[name].evidence.sample_coverage:.1%}"
    rows: list[list[Cell]] = [["when certified", None, expected, *[None] * 4]]
    for number, period in list(enumerate(found.periods))[-_PERIODS_SHOWN:]:
        counts = period.counts[name]
        figures: list[Cell] = [
            f"{counts.coverage:.1%}",
            f"{counts.unanswered / counts.decisions:.1%}" if counts.unanswered else None,
            f"{drift.quantile(counts.shares_below, 0.5):.2f}",
        ]
        risk = risks[number].rate if number in risks else None
        rows.append(
            [
                excerpt(period.name, 30),
                counts.decisions,
                *(figures if counts.decisions else [None] * len(figures)),
                f"{risk:.1%}" if isinstance(risk, Measure) else None,
                "yes" if period.alarms[name] else None,
            ]
        )
    columns = [
        "period",
        "decisions",
        "accepted",
        "unanswered",
        "median confidence",
        "risk",
        "alarm",
    ]
    return TableRecord(title="", columns=columns, rows=rows)


def _mix(found: Monitoring, question: str) -> str:
    last, then = found.periods[-1], found.policy.questions[question].evidence.mix
    counts = last.counts[question]
    shares = [
        f"{excerpt(label, 30)!r} {count / counts.decisions:.0%}"
        + (f" ({then[label]:.0%} when certified)" if label in then else "")
        for label, count in counts.answers.most_common(_ANSWERS_SHOWN)
    ]
    versions = " and ".join(version for version, _ in last.tally.versions.most_common(3))
    return f"Commonest answers{f' of {versions}' * bool(versions)}: {', '.join(shares) or 'none'}"


def _share(rate: Figure) -> str:
    return f"{rate:.1%} [{rate.low:.1%}, {rate.high:.1%}]"


def _name(period: Period) -> str:
    return excerpt(period.name, 60)
