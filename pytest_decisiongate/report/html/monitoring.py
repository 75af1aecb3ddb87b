"""The page of `decisiongate monitor`."""

from collections import Counter
from collections.abc import Iterator

from pytest_decisiongate.report.html.environment import rendered
from pytest_decisiongate.report.html.plots import Pen, Plot
from pytest_decisiongate.report.html.timelines import Values, axis_of, timeline
from pytest_decisiongate.report.monitoring.record import MonitoringRecord, QuestionRecord

_ANSWERS_DRAWN = 6
_QUANTILES = {
    "0.75": "upper quartile",
    "0.5": "median",
    "0.25": "lower quartile",
    "0.05": "lowest 5%",
}
_TITLES = {
    "risk": "Wrong among the accepted",
    "false acceptance": "Out-of-scope requests accepted",
    "misses": "{label} accepted as something else",
    "risk of a label": "Wrong among the accepted {label}",
}


def monitoring_page(record: MonitoringRecord) -> str:
    tone = "failed" if record.exit_code == 1 else "passed" if record.status == "holds" else "open"
    plots = {each.question: list(_plots(each)) for each in record.questions}
    return rendered("monitoring.html", record=record, tone=tone, plots=plots, pens={})


def _plots(question: QuestionRecord) -> Iterator[Plot]:
    periods = question.periods
    names = [each.log for each in periods]
    times = axis_of("Period", [name.partition(".")[0] for name in names])
    alarms = {
        n: "alarm" * (not n or not periods[n - 1].alarms)
        for n, each in enumerate(periods)
        if each.alarms
    }

    def plot(title: str, lines: dict[str, Values], **levels: float) -> Plot:
        pens = {name: (Pen.numbered(n), each) for n, (name, each) in enumerate(lines.items())}
        return timeline(title, times, names, pens, levels=levels, events=alarms)

    for each in question.promises:
        title = _TITLES[each.figure].format(label=repr(each.label))
        yield plot(title, {"from the labels": each.by_period}, promised=each.promised)
    coverage = [each.coverage for each in periods]
    yield plot(
        "Accepted share of the traffic",
        {"accepted": coverage},
        certified=question.expected_coverage,
    )
    yield plot(
        "Confidence",
        {n: [each.confidence.get(q) for each in periods] for q, n in _QUANTILES.items()},
    )
    if any(unanswered := [each.unanswered_share for each in periods]):
        yield plot("Unanswered", {"unanswered": unanswered})
    totals = sum((Counter(each.mix) for each in periods), Counter[str]())
    common = [label for label, _ in totals.most_common(_ANSWERS_DRAWN)]
    yield plot("The commonest answers", {n: [each.mix.get(n) for each in periods] for n in common})
