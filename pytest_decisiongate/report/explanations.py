"""What a gate found, worded to be read in a few seconds."""

from collections.abc import Iterator, Sequence

import numpy as np

from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.core.question import label_text, members
from pytest_decisiongate.core.text import as_text, counted, excerpt, shown_cut
from pytest_decisiongate.report.places import place_failures, telling
from pytest_decisiongate.scoring.changes import Change
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.gate import Verdict
from pytest_decisiongate.scoring.measures import GATED
from pytest_decisiongate.scoring.pairs import Pairs
from pytest_decisiongate.stats.measures import PROBABILITY_FLOOR

_ITEMS_SHOWN = _NAMES_SHOWN = 3
_MEASURES_SHOWN = 8
_LINES_SHOWN = 12
_REQUIRED_SHOWN = 20
_MUCH_LESS = 2 / 3
_AT_EARLIER_WEIGHTS = " at the baseline's weights"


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
                f"only {verdict.differences.shared:.1%} of the baseline's decisions are still in "
                f"the suite with the same label, and the gate needs {settings.min_shared:.0%}"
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
    if verdict.status == "regressed":
        return "; ".join(_failures(verdict))
    if verdict.unchanged:
        as_known = ", in all that it stores" * verdict.differences.lacks_picks
        return f"unchanged from the baseline{as_known}"
    if verdict.same_answers:
        return "no regression; the decisions that both runs have are answered as before"
    passed = f"no regression in {sample}" if sample else "no regression"
    return f"{passed}; an accuracy loss of up to {undetected:.3f} could have been missed"


def _failures(verdict: Verdict) -> Iterator[str]:
    """A collapse comes first, and what to do about a threshold last."""
    found = regressions(verdict)
    if placed := [each for each in found if each.place]:
        yield from place_failures(placed)
        # A part's other measures fall with its accuracy, and so do those of the whole grid.
        named = {None, *(each.question for each in placed)}
        found = [c for c in found if c.question not in named or c.test == "new_rows"]
    paired = [each for each in found if each.test != "new_rows"]
    labels = [each for each in paired if each.label is not None]
    for each in labels[:_NAMES_SHOWN]:
        rows = counted(each.decisions or 0, "decision")
        yield f"{name_of(each)} fell from {each.before:.2f} to {each.after:.2f} on {rows}"
    if len(labels) > _NAMES_SHOWN:
        yield f"so did that of {counted(len(labels) - _NAMES_SHOWN, 'more label')}"
    ways = {"baseline": "", "anchor": " over several updates, each of which passed"}
    for test, how in (ways | {"earlier_weights": _AT_EARLIER_WEIGHTS}).items():
        if names := [_measure(c) for c in paired if c.test == test and c.measure in GATED]:
            yield f"{_listed(names, _MEASURES_SHOWN)} regressed{how}"
    if new := [each for each in found if each.test == "new_rows"]:
        yield _harder_rows(verdict, new[0], is_worse=bool(paired))
    if risks := [each for each in paired if each.threshold is not None]:
        risk, more = risks[0], len(risks) - 1
        others = f", as it did for {counted(more, 'more question')}" if more else ""
        # Where the picks got worse, another threshold is no cure.
        is_model = labels or any(each.measure == "accuracy" for each in paired)
        remedy = "" if is_model else ". Refit the threshold before you ship this"
        yield (
            f"{name_of(risk)} rose from {risk.before:.1%} to {risk.after:.1%}, past the promised "
            f"{100 * verdict.settings.risk:g}%{others}{remedy}"
        )


def _harder_rows(verdict: Verdict, change: Change, *, is_worse: bool) -> str:
    kind = "accepted " * (change.threshold is not None) + "new or relabelled decision"
    fell = (
        f"on {counted(change.decisions or 0, kind)}, {_measure(change)} is "
        f"{change.after:.3f} against the baseline's {change.before:.3f}"
    )
    if is_worse:
        return fell
    if verdict.same_answers:
        return f"{fell}. The other answers are as before, so this is harder rows, not a worse model"
    return (
        f"{fell}. The others show no regression, so this is likelier harder rows than a worse model"
    )


def regressions(verdict: Verdict) -> list[Change]:
    """What fell since the baseline has fallen since its anchor too, and is told once."""
    found: dict[object, Change] = {}
    for each in verdict.changes:
        if each.regressed and not each.place:
            found.setdefault(
                (each.measure, each.question, each.label, each.test == "new_rows"), each
            )
    # A measure that only one question has is the same figure twice.
    of_one = {(c.measure, c.before, c.after) for c in found.values() if c.question}
    found = {
        k: c for k, c in found.items() if c.question or (c.measure, c.before, c.after) not in of_one
    }
    return [*telling(verdict.changes), *sorted(found.values(), key=lambda c: c.label is None)]


def notes_on(verdict: Verdict) -> Iterator[str]:
    """What the tests could not judge, and what sets the two runs apart besides their answers."""
    found = verdict.differences
    yield from _labels_in_doubt(verdict.changes)
    unpaired = {"added": found.added, "removed": found.removed, "relabelled": found.relabelled}
    if listed := [f"{counted(n, 'decision')} {what}" for what, n in unpaired.items() if n]:
        yield f"since the baseline: {', '.join(listed)}"
    if found.past_limit:
        yield f"not judged: {counted(found.past_limit, 'decision')} refused as too long"
    if found.newly_taken:
        yield (
            f"not judged: {counted(found.newly_taken, 'decision')} at a length that the baseline "
            "did not answer and this run does. Record the baseline again to gate them"
        )
    if found.edited:
        yield f"the text of {counted(found.edited, 'decision')} was edited under the same id"
    old, new = (", ".join(versions) or "unnamed" for versions in found.versions)
    if old != new:
        yield f"the answering version changed from {old} to {new}"
    yield from (f"the wording of question {name!r} changed" for name in found.reworded)
    if found.reweighted:
        yield (
            "the weights changed since the baseline, so both runs are compared at the new weights "
            "and at the old. Refit any threshold for the new mix"
        )
    for name in found.redefined:
        yield (
            f"this run and the baseline differ on whether {name!r} can have no label, which "
            "changes its confidence, so both are judged as the baseline defined it"
        )
    if found.lacks_picks:
        yield (
            "this baseline is from an older release. Record it again to also see changed picks and "
            "edited texts, and to gate how far off a score is and each label of a multi"
        )


def _labels_in_doubt(changes: Sequence[Change]) -> Iterator[str]:
    """Those that lost much, though the tests cannot rule out chance."""
    told = {(each.question, each.label) for each in changes if each.regressed}
    emptied, fallen = [], []
    for each in changes:
        if each.label is None or (each.question, each.label) in told:
            continue
        if each.after == 0 and each.test != "new_rows":
            emptied.append(
                f"{_label(each)} (it had {round(each.before * (each.decisions or 0)):,})"
            )
        elif each.test == "new_rows" or (
            each.is_clearly_worse and each.after < _MUCH_LESS * each.before
        ):
            fallen.append(f"{name_of(each)} went from {each.before:.2f} to {each.after:.2f}")
        else:
            continue
        told.add((each.question, each.label))
    if emptied:
        labels = _listed(emptied, _NAMES_SHOWN)
        yield f"no answer is right any more for {labels}. With so few, that may be chance"
    if fallen:
        yield f"{_listed(fallen, _NAMES_SHOWN)}. That may be chance"


def details(verdict: Verdict) -> Iterator[str]:
    """What moved, and a few of the items that it moved on."""
    if verdict.grounds and not verdict.unchanged:
        found, grounds = regressions(verdict), verdict.grounds
        shown, tests = found or verdict.changes[:1], {each.test for each in found}
        yield from change_lines(shown)
        floor = grounds.pairs.floor
        if floor > PROBABILITY_FLOOR and any(each.measure == "log_loss" for each in shown):
            yield f"  (answers are rounded, so log loss counts no probability below {floor:g})"
        if "anchor" in tests:
            yield "  (the anchor is the first run since an accepted loss or a clear gain)"
        if grounds.with_anchor and "anchor" in tests and "baseline" not in tests:
            yield from _lost(grounds.with_anchor, shown[0].label, grounds.edited)
        elif tests != {"new_rows"}:
            yield from _lost(grounds.pairs, shown[0].label, grounds.edited)
        if "new_rows" in tests:
            wrong = grounds.new[~grounds.new.correct]
            yield f"{len(wrong):,} of the {counted(len(grounds.new), 'new decision')} are wrong:"
            yield from _examples(wrong)
    yield from (f"Note: {note}." for note in notes_on(verdict))


def _lost(pairs: Pairs, label: str | None, edited: Decisions) -> Iterator[str]:
    lost, gained = (pairs.turned(right=now).labelled for now in (False, True))
    if not lost:
        yield "No decision went from right to wrong."
        return
    count = counted(len(lost), "decision")
    yield f"{count} went from right to wrong, {len(gained):,} the other way:"
    yield from _examples(lost[lost.gold.map(lambda gold: label in members(gold), False)] or lost)
    if repeats := int(lost.repeat_of.present.sum()):
        yield (
            f"{repeats:,} of the {len(lost):,} repeat the text of another row, and count as "
            'traffic. If they are copies, set repeats = "copies" in suite.toml.'
        )
    if by_edit := len(lost.joined(edited)[0]):
        cause = "harder rows, not a worse model" if by_edit == len(lost) else "harder rows"
        yield f"{by_edit:,} of the {len(lost):,} have an edited text, which points to {cause}."


def _examples(wrong: Decisions) -> Iterator[str]:
    wrong = wrong[~wrong.repeat_of.present] or wrong
    for row in np.argsort(-wrong.confidence.clip(min=0), kind="stable")[:_ITEMS_SHOWN].tolist():
        gold, now = (excerpt(label_text(each.at(row)), 30) for each in (wrong.gold, wrong.pick))
        now += f" at {wrong.confidence[row]:.2f}" if wrong.confidence[row] >= 0 else ""
        now = now if wrong.is_answered[row] else "unanswered"
        gold = "out of scope" if wrong.is_out_of_scope[row] else gold
        yield f"  {excerpt(str(wrong.id[row]), 40)}: {gold} -> {now}"
        if (state := wrong.state.at(row)) is not None:
            text = as_text(state.state if isinstance(state, LazyItem) else state)
            yield f"    {excerpt(text, 76)}"


def change_lines(changes: Sequence[Change]) -> Iterator[str]:
    yield from (
        f"  {change_text(each, name_width=10, gap='  ')}" for each in changes[:_LINES_SHOWN]
    )
    if len(changes) > _LINES_SHOWN:
        yield f"  and {len(changes) - _LINES_SHOWN:,} more"


def change_text(change: Change, name_width: int = 0, gap: str = " ") -> str:
    chance = f", p = {change.p_value:.4f}" if change.p_value >= 5e-5 else ", p < 0.0001"
    return (
        f"{name_of(change):<{name_width}} {change.before:.3f} -> {change.after:.3f}{gap}"
        f"{change.after - change.before:+z.3f} [{change.low:+z.3f}, {change.high:+z.3f}]"
        f"{chance if change.regressed else ''}"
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


def name_of(change: Change) -> str:
    """As it stands within a sentence."""
    rows = {"baseline": "", "anchor": " since the anchor", "new_rows": " on the new rows"}
    return _measure(change) + (rows | {"earlier_weights": _AT_EARLIER_WEIGHTS})[change.test]


def _measure(change: Change) -> str:
    if change.label is not None:
        return f"recall of {_label(change)}"
    of = f" of {excerpt(change.question, 30)}" if change.question else ""
    of += f" at {change.place}" if change.place else ""
    if change.threshold is not None:
        return f"risk{of} at the earlier threshold of {shown_cut(change.threshold)}"
    return measure_name(change.measure) + of


def measure_name(gated: str) -> str:
    """As it stands within a sentence: in lower case, but for a proper name or initials."""
    if gated not in GATED:  # A later release's.
        return gated
    label = (measure := GATED[gated][0]).label
    return label if label == measure.short else label[0].lower() + label[1:]


def _label(change: Change) -> str:
    within = f" in {excerpt(change.question, 30)}" if change.question else ""
    return f"'{excerpt(change.label or '', 30)}'{within}"


def _listed(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
