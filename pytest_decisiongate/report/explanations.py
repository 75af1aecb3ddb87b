"""Why a gate failed, worded to be read in a few seconds."""

from collections.abc import Iterable, Iterator, Sequence

from pytest_decisiongate.analysis.decisions import Decisions, unanswered_reasons
from pytest_decisiongate.analysis.policy import Finding
from pytest_decisiongate.analysis.regression import Change, Status, Verdict
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.core.text import as_text, counted, excerpt
from pytest_decisiongate.run.settings import Settings
from pytest_decisiongate.stats.measures import PROBABILITY_FLOOR

_NAMES = {
    "ece": "ECE",
    "brier": "Brier",
    "log_loss": "log loss",
    "false_acceptance": "false acceptance",
}
_ITEMS_SHOWN = 3
_REQUIRED_SHOWN = 20


def too_many_unanswered(scorecard: Scorecard, settings: Settings) -> str | None:
    """Why the scorecard is no evidence, if too few of its decisions were answered."""
    for name, sheet in scorecard._subject.sheets.items():
        gaps = sum(row.predicted is None for row in sheet.scored)
        if (
            name != scorecard.condition
            and gaps > settings.max_unanswered * len(sheet.scored) + 1e-9
        ):
            return (
                f"{scorecard.model} left {gaps:,} of {len(sheet.scored):,} decisions of {name} "
                f"unanswered, which {scorecard.condition} is held against; max_unanswered is "
                f"{settings.max_unanswered:.1%}."
            )
    # Out-of-scope items count too, but answering them cannot make up for the others.
    for decisions in (scorecard._scored, scorecard._decisions):
        missing = decisions.where(lambda each: each.distribution is None)
        if len(missing) > settings.max_unanswered * len(decisions) + 1e-9:
            break
    else:
        return None
    part = "".join(f"with {step} " for step in scorecard._subject.part)
    lines = [
        f"{scorecard.model} left {len(missing):,} of {len(decisions):,} decisions {part}unanswered "
        f"({len(missing) / len(decisions):.1%}); max_unanswered is {settings.max_unanswered:.1%}."
    ]
    for reason, count in unanswered_reasons(missing)[:_ITEMS_SHOWN]:
        lines.append(f"  {count:,} x {excerpt(reason, 300)}")
    first = next(iter(missing))
    if traceback := first.answer.unanswered[first.question].partition("\n")[2]:
        lines += [f"The traceback for item {excerpt(first.item.id)}:", traceback]
    return "\n".join(lines)


def headline(verdict: Verdict, settings: Settings) -> str:
    """The verdict in one sentence."""
    if verdict.status is Status.UNPAIRED:
        return (
            f"only {verdict.pairing.shared:.1%} of the decisions are shared with the baseline, "
            f"and the gate needs {settings.min_shared:.0%}"
        )
    if verdict.status is Status.UNDEFINED:
        return (
            "calibration has become undefined, as no decision was answered in both runs or the "
            "answers are now picks alone"
        )
    if verdict.status is Status.REGRESSED:
        worse = dict.fromkeys(_name(each) for each in verdict.changes if each.regressed)
        return f"{', '.join(worse)} regressed"
    if verdict.unchanged:
        return "the answers are the baseline's"
    undetected = max(verdict.undetected or 0, 0)
    sample = "a sample of {:,} of {:,} items".format(*verdict.sample) if verdict.sample else ""
    if verdict.status is Status.INCONCLUSIVE and verdict.sample:
        is_enough = (verdict.items_needed or 0) < verdict.sample[1]
        larger = f"Raise --dg-limit to about {verdict.items_needed:,}, or leave it out"
        return (
            f"inconclusive: {sample} cannot rule out an accuracy loss of {undetected:.3f} "
            f"(max_undetected is {settings.max_undetected:g}). "
            + (larger if is_enough else "Leave out --dg-limit")
        )
    if verdict.status is Status.INCONCLUSIVE:
        return (
            f"inconclusive: answers changed, and an accuracy loss of {undetected:.3f} cannot be "
            f"ruled out (max_undetected is {settings.max_undetected:g}). "
            f"About {verdict.items_needed:,} items would do"
        )
    passed = f"no regression in {sample}" if sample else "no regression"
    return f"{passed}; an accuracy loss of up to {undetected:.3f} could have been missed"


def required_rows_missed(missed: Decisions, required: int) -> str:
    rows = len({each.item.id for each in missed})
    lines = [f"missed {rows:,} of {counted(required, 'required row')}"]
    for each in list(missed)[:_REQUIRED_SHOWN]:
        expected = each.item.expected(each.question)
        wanted = "any answer" if expected is None else excerpt(label_text(expected), 30)
        got = excerpt(label_text(each.predicted), 30) if each.distribution else "no answer"
        where = f"row {excerpt(each.item.id, 40)}, {excerpt(each.question, 30)}"
        lines.append(f"  {where}: expected {wanted}, got {got}")
    if len(missed) > _REQUIRED_SHOWN:
        lines.append(f"  and {len(missed) - _REQUIRED_SHOWN:,} more, which the item tests list")
    return "\n".join(lines)


def details(verdict: Verdict) -> Iterator[str]:
    """What moved, and a few of the items that it moved on."""
    shown = [each for each in verdict.changes if each.regressed] or verdict.changes[:1]
    yield from change_lines(shown)
    floor = verdict.log_loss_floor
    if floor > PROBABILITY_FLOOR and any(each.measure == "log_loss" for each in shown):
        yield f"  (answers are rounded, so log loss counts no probability below {floor:g})"
    if verdict.lost:
        lost = counted(len(verdict.lost), "decision")
        yield f"{lost} went from right to wrong, {verdict.gained:,} the other way:"
    elif verdict.changes:
        yield "No decision went from right to wrong."
    for each in verdict.lost[:_ITEMS_SHOWN]:
        now = (
            f"{excerpt(label_text(each.predicted), 30)} at {each.confidence:.2f}"
            if each.distribution
            else "unanswered"
        )
        yield f"  {excerpt(each.item.id, 40)}: {excerpt(label_text(each.gold), 30)} -> {now}"
        yield f"    {excerpt(as_text(each.item.state), 76)}"
    for note in verdict.pairing.notes:
        yield f"Note: {note}."


def change_lines(changes: Iterable[Change]) -> Iterator[str]:
    for each in changes:
        chance = f", p = {each.p_value:.4f}" if each.regressed else ""
        yield (
            f"  {_name(each):<10} {each.before:.3f} -> {each.after:.3f}  "
            f"{each.after - each.before:+.3f} [{each.low:+.3f}, {each.high:+.3f}]{chance}"
        )


def policy_findings(findings: Sequence[Finding]) -> str:
    """What follows the policy's name: the verdict, then one line for each figure."""
    if not findings:
        return "accepts nothing, so it holds"
    verdict = "holds"
    if any(each.broken for each in findings):
        verdict = "no longer holds"
    elif any(each.inconclusive for each in findings):
        verdict = "is inconclusive: too few decisions to rule out a rise of max_undetected"
    lines = [verdict]
    for each in findings:
        now = "undefined" if each.now is None else f"{each.now:.3f}"
        promise = "certified at" if each.figure == "coverage" else "promised at most"
        mark = "  <- beyond chance" if each.broken else "  <- too few" if each.inconclusive else ""
        question = excerpt(each.question, 30)
        lines.append(f"  {question}: {each.figure} {now}, {promise} {each.promised:.3f}{mark}")
    return "\n".join(lines)


def _name(change: Change) -> str:
    name = _NAMES.get(change.measure, change.measure)
    return f"{name} of {excerpt(change.question, 30)}" if change.question else name
