"""What two logs and the labels of their disagreements show, in words."""

from collections.abc import Iterator

from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.report.monitoring.text import log_notes
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.studies.monitoring.disagreements import LogPair
from pytest_decisiongate.studies.monitoring.shadow import ShadowVerdict


def shadow_sentences(pair: LogPair, verdict: ShadowVerdict, settings: Settings) -> Iterator[str]:
    old, new = (excerpt(each.path.name, 60) for each in pair.logs)
    name, judged, change = verdict.question, verdict.judged, verdict.change
    about = f" on {excerpt(name, 30)}" * (len(pair.questions) > 1)
    yield f"{new} against {old}{about}: {_headline(pair, verdict, settings)}."
    shared, differing = pair.shared[name], pair.differing[name]
    if judged.labelled:
        yield (
            f"Accuracy on all the traffic changes by {change:+z.3f} "
            f"[{change.low:+z.3f}, {change.high:+z.3f}]."
        )
    if differing:
        blank = f" Another {judged.blank:,} are blank or deleted." * bool(judged.blank)
        yield (
            f"They disagree on {differing:,} of {counted(shared, 'decision')} "
            f"({differing / shared:.1%}). Of the {judged.labelled:,} of those that have a label, "
            f"the new model is right on {judged.new:,}, the old one on {judged.old:,} and neither "
            f"on {judged.neither:,}.{blank}"
        )


def pair_notes(pair: LogPair) -> Iterator[str]:
    for log, decisions in zip(pair.logs, pair.decisions, strict=True):
        yield from log_notes(log.path, log.tally)
        if alone := decisions.total() - pair.shared.total():
            only = excerpt(log.path.name, 60)
            yield f"left out {counted(alone, 'decision')} that only {only} has"
    if pair.repeats:
        yield f"{counted(pair.repeats, 'line')} repeat an id, whose first line was used"


def _headline(pair: LogPair, verdict: ShadowVerdict, settings: Settings) -> str:
    name = verdict.question
    match verdict.doubt:
        case "too_little_shared":
            share = pair.shared[name] / (pair.decisions[0][name] or 1)
            return (
                f"inconclusive, as the new log has only {share:.1%} of the old one's decisions, "
                f"and the gate needs {settings.min_shared:.0%}. If it shadows a random part of the "
                "traffic, lower min_shared in [tool.decisiongate]"
            )
        case "too_many_unanswered":
            share = max(each[name] for each in pair.unanswered) / pair.shared[name]
            return (
                f"inconclusive, as a model left {share:.1%} of the decisions unanswered, and the "
                f"limit is {settings.max_unanswered:.0%}"
            )
        case "blank_rows":
            return "inconclusive, as the blank rows could hide a regression. Fill them in"
        case "too_few_labels":
            return (
                f"inconclusive, as an accuracy loss of {verdict.undetected:.3f} cannot be ruled "
                "out. Draw another sheet of disagreements, and have it labelled"
            )
    if verdict.status == "regressed":
        return f"accuracy regressed (p = {max(verdict.p_value, 1e-4):.4f})"
    if not pair.differing[name]:
        return f"passes, as they agree on all {counted(pair.shared[name], 'decision')}"
    return f"passes. An accuracy loss of up to {verdict.undetected:.3f} could have been missed"
