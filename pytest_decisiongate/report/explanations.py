"""What a gate found, worded to be read in a few seconds."""

from collections.abc import Iterable, Iterator

import numpy as np

from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.core.text import as_text, counted, excerpt
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.gate import Change, Verdict
from pytest_decisiongate.scoring.measures import GATED
from pytest_decisiongate.stats.measures import PROBABILITY_FLOOR

_ITEMS_SHOWN = 3
_REQUIRED_SHOWN = 20


def explained(verdict: Verdict) -> str:
    return "\n".join([headline(verdict), *details(verdict)])


def headline(verdict: Verdict) -> str:
    """The verdict in one sentence."""
    settings, undetected = verdict.settings, max(verdict.undetected or 0, 0)
    sample = "a sample of {:,} of {:,} items".format(*verdict.sample) if verdict.sample else ""
    limit = f"(max_undetected is {settings.max_undetected:g})"
    match verdict.doubt:
        case "too_little_shared":
            return (
                f"only {verdict.differences.shared:.1%} of the decisions are shared with the "
                f"baseline, and the gate needs {settings.min_shared:.0%}"
            )
        case "rows_differ":
            return (
                "inconclusive: rows are paired by their numbers, and their gold labels differ. "
                "Score both models on rows in one order, or pass `ids` to score()"
            )
        case "no_calibration":
            return (
                "calibration has become undefined, as no decision was answered in both runs or "
                "the answers are now picks alone"
            )
        case "too_many_unanswered":
            share = f"{settings.max_unanswered:.0%} of its decisions"
            return f"inconclusive: a model left more than {share} unanswered"
        case "too_few_items" if verdict.sample:
            is_enough = (verdict.items_needed or 0) < verdict.sample[1]
            larger = f"Raise --dg-limit to about {verdict.items_needed:,}, or leave it out"
            return (
                f"inconclusive: {sample} cannot rule out an accuracy loss of {undetected:.3f} "
                f"{limit}. {larger if is_enough else 'Leave out --dg-limit'}"
            )
        case "too_few_items":
            return (
                f"inconclusive: answers changed, and an accuracy loss of {undetected:.3f} cannot "
                f"be ruled out {limit}. About {verdict.items_needed:,} items would do"
            )
    if worse := dict.fromkeys(_name(each) for each in verdict.changes if each.regressed):
        return f"{', '.join(worse)} regressed"
    if verdict.unchanged:
        return "the answers are the baseline's"
    passed = f"no regression in {sample}" if sample else "no regression"
    return f"{passed}; an accuracy loss of up to {undetected:.3f} could have been missed"


def notes_on(verdict: Verdict) -> Iterator[str]:
    """What sets the two runs apart besides their answers."""
    found = verdict.differences
    unpaired = {"added": found.added, "removed": found.removed, "relabelled": found.relabelled}
    if listed := [f"{counted(n, 'decision')} {what}" for what, n in unpaired.items() if n]:
        yield f"not compared: {', '.join(listed)}"
    old, new = (", ".join(versions) or "unnamed" for versions in found.versions)
    if old != new:
        yield f"the answering version changed from {old} to {new}"
    yield from (f"question {name!r} is not asked as it was" for name in found.reworded)


def details(verdict: Verdict) -> Iterator[str]:
    """What moved, and a few of the items that it moved on."""
    if verdict.pairs and not verdict.unchanged:
        shown = [each for each in verdict.changes if each.regressed] or verdict.changes[:1]
        yield from change_lines(shown)
        floor = verdict.pairs.floor
        if floor > PROBABILITY_FLOOR and any(each.measure == "log_loss" for each in shown):
            yield f"  (answers are rounded, so log loss counts no probability below {floor:g})"
        yield from _lost(*(verdict.turned(right=now).labelled for now in (False, True)))
    yield from (f"Note: {note}." for note in notes_on(verdict))


def _lost(lost: Decisions, gained: Decisions) -> Iterator[str]:
    if not lost:
        yield "No decision went from right to wrong."
        return
    count = counted(len(lost), "decision")
    yield f"{count} went from right to wrong, {len(gained):,} the other way:"
    for row in np.argsort(-lost.confidence.clip(min=0), kind="stable")[:_ITEMS_SHOWN].tolist():
        gold, now = (excerpt(label_text(each.at(row)), 30) for each in (lost.gold, lost.pick))
        now += f" at {lost.confidence[row]:.2f}" if lost.confidence[row] >= 0 else ""
        now = now if lost.is_answered[row] else "unanswered"
        yield f"  {excerpt(str(lost.id[row]), 40)}: {gold} -> {now}"
        if (state := lost.state.at(row)) is not None:
            text = as_text(state.state if isinstance(state, LazyItem) else state)
            yield f"    {excerpt(text, 76)}"


def change_lines(changes: Iterable[Change]) -> Iterator[str]:
    return (f"  {change_text(each, name_width=10, gap='  ')}" for each in changes)


def change_text(change: Change, name_width: int = 0, gap: str = " ") -> str:
    chance = f", p = {change.p_value:.4f}" if change.regressed else ""
    return (
        f"{_name(change):<{name_width}} {change.before:.3f} -> {change.after:.3f}{gap}"
        f"{change.after - change.before:+.3f} [{change.low:+.3f}, {change.high:+.3f}]{chance}"
    )


def required_rows_missed(missed: Decisions, required: int) -> str:
    lines = [f"missed {len(set(missed.id)):,} of {counted(required, 'required row')}"]
    for row, form in enumerate(missed.form.tolist()[:_REQUIRED_SHOWN]):
        expected = missed.gold.at(row) if missed.is_labelled[row] else form.reject
        wanted = "any answer" if expected is None else excerpt(label_text(expected), 30)
        got = (
            excerpt(label_text(missed.pick.at(row)), 30) if missed.is_answered[row] else "no answer"
        )
        id_, question = (excerpt(each, 40) for each in missed.keys[row])
        lines.append(f"  row {id_}, {question}: expected {wanted}, got {got}")
    if len(missed) > _REQUIRED_SHOWN:
        lines.append(f"  and {len(missed) - _REQUIRED_SHOWN:,} more, which the item tests list")
    return "\n".join(lines)


def _name(change: Change) -> str:
    """As it stands within a sentence."""
    measure = GATED[change.measure][0]
    # A row of the terminal is in lower case, but for a proper name or initials.
    name = measure.label if measure.label == measure.short else measure.label.lower()
    return f"{name} of {excerpt(change.question, 30)}" if change.question else name
