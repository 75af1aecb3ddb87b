"""The gate on a grid: limits of length, and where a loss is said to be."""

from dataclasses import replace

import pytest

from pytest_decisiongate import compare
from pytest_decisiongate.report.explanations import headline
from pytest_decisiongate.report.records import change_record
from pytest_decisiongate.scoring.evidence import unanswered_beyond
from pytest_decisiongate.scoring.gate import judge, updated
from pytest_decisiongate.scoring.settings import Settings

from support.needle import card_of, items_of, picking, question_of, unanswered

ITEMS = [each for each in items_of("default") if each.cell.part in ("records", "final_state")]


def run(
    refuses=lambda item: False,
    errs=lambda item: False,
    reason="too long",
    items=ITEMS,
    confidence=0.9,
):
    def said(item):
        if refuses(item):
            return unanswered(item, reason)
        gold = item.gold[item.cell.part]
        wrong = next(each for each in question_of(item).labels if each != gold)
        return picking(item, wrong if errs(item) else gold, confidence)

    return card_of(map(said, items), items)


def is_long(item):
    return item.cell.length == 3072


def test_a_stated_limit_is_no_missing_evidence():
    verdict = compare(run(is_long), run(is_long))
    assert verdict.unchanged
    assert verdict
    assert "not judged: 200 decisions refused as too long" in repr(verdict)


@pytest.mark.parametrize(
    "reason", ["raised KeyError: 'context_length'", "refused: too many tokens"]
)
def test_any_other_reason_is_missing_evidence(reason):
    card = run(is_long, reason=reason)
    assert compare(card, card).doubt == "too_many_unanswered"


def test_a_model_that_takes_nothing_has_given_no_evidence():
    assert unanswered_beyond(run(lambda item: True).table, 0.05)


def test_outside_a_grid_input_that_is_too_long_is_missing_evidence():
    items = [replace(each, segments={"length": each.segments["length"]}) for each in ITEMS]
    assert unanswered_beyond(run(is_long, items=items).table, 0.05)


@pytest.mark.parametrize("scenarios", [2, 40])
def test_a_limit_that_shrinks_is_a_regression(scenarios):
    items = ITEMS[: 10 * scenarios]
    before, after = run(items=items), run(is_long, items=items)
    verdict = compare(before, after)
    assert (verdict.status, headline(verdict)) == (
        "regressed",
        "the model's limit shrank: it now refuses input as too long at length=3072 in "
        "final_state, records",
    )
    accepted, _ = updated(before.as_baseline(), after, Settings())
    assert judge(accepted, after, Settings())


def test_a_limit_that_grows_neither_fails_nor_offsets_a_loss():
    verdict = compare(run(is_long), run())
    assert (verdict.status, verdict.unchanged) == ("passed", False)
    assert "Record the baseline again" in repr(verdict)
    worse = compare(run(is_long), run(errs=lambda item: item.cluster < "s05" and not is_long(item)))
    assert not worse
    assert worse.changes[0].after == pytest.approx(0.9)


def test_a_new_length_past_the_limit_is_no_harder_row():
    assert compare(run(items=[each for each in ITEMS if not is_long(each)]), run(is_long))


def test_a_loss_is_told_by_the_axis_along_which_it_is_uneven():
    verdict = compare(run(), card := run(errs=lambda item: item.cell.level in (0.5, 0.9)))
    assert headline(verdict) == "accuracy fell at depth=0.5 and 0.9 in records"
    first, *_ = change_record(card, verdict, whole=False).other_regressions
    assert (first.name, first.place) == ("accuracy of records at depth=0.5", "depth=0.5")


def test_a_part_that_falls_everywhere_is_blamed_on_no_axis():
    said = headline(compare(run(), run(errs=lambda item: item.cell.part == "records")))
    assert "accuracy of records" in said
    assert "=" not in said


def test_the_room_for_noise_does_not_excuse_a_loss_of_calibration():
    verdict = compare(run(), run(errs=lambda item: item is ITEMS[0], confidence=0.8))
    assert (verdict.status, "Brier" in headline(verdict)) == ("regressed", True)
