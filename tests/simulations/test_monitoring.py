"""Years of weekly monitoring, on traffic that is drawn from a known population."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pytest_decisiongate as dg
from pytest_decisiongate.backends.logs.stream import Batch, LogTally
from pytest_decisiongate.data.sheets.drawn import FilledRow, FilledSheet
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats import drift
from pytest_decisiongate.stats.sequential import FALSE_ALARMS_A_YEAR, Sampled
from pytest_decisiongate.studies.monitoring import drawing
from pytest_decisiongate.studies.monitoring.labels import Finder
from pytest_decisiongate.studies.monitoring.monitor import Monitoring
from pytest_decisiongate.studies.monitoring.periods import Counts, Period, raise_alarms
from pytest_decisiongate.studies.monitoring.promises import audited, judged
from pytest_decisiongate.studies.monitoring.refit import fits_of, refitted
from pytest_decisiongate.studies.monitoring.shadow import Judged, verdict_on

from support.banking import banking_probabilities, clinc_probabilities
from support.policies import applied

WEEKS = 52


def status_after(risks, rng, labels=200):
    """Of a 5% promise, after a uniform sample of the accepted decisions in each week."""
    every, none = np.ones(labels, dtype=bool), np.zeros(labels, dtype=bool)
    samples = {
        week: [Sampled(np.ones(labels), every, rng.random(labels) < risk, every, every, none)]
        for week, risk in enumerate(risks)
    }
    return judged("risk", None, 0.05, samples, (FALSE_ALARMS_A_YEAR, 0.1), 0.1)


def test_a_promise_that_is_exactly_kept_is_seldom_called_broken_in_a_year(simulation):
    years = [status_after([0.05] * WEEKS, np.random.default_rng(n)) for n in simulation.draws(40)]
    simulation.at_most(0.02, [bool(each.was_broken) for each in years], "years with an alarm")


def test_a_promise_that_is_just_broken_is_seldom_said_to_hold(simulation):
    said = [
        status_after([0.0505] * (1 + n % 12), np.random.default_rng(n)).status == "holds"
        for n in simulation.draws(100)
    ]
    simulation.at_most(0.1, said, "holds")


def test_a_rise_from_four_to_ten_percent_is_seen_within_weeks(simulation):
    delays, misdated = [], []
    for seed in simulation.draws(40):
        found = status_after([0.04] * 20 + [0.1] * 12, np.random.default_rng(seed))
        delays.append(min(found.was_broken) - 19)
        misdated.append(abs(found.estimate.periods[0] - 20) > 2)
    print(f"\nseen after {np.mean(delays):.2f} weeks on average", end="")
    assert np.mean(delays) <= 3
    simulation.at_most(0.1, [each > 4 for each in delays], "not seen within four")
    simulation.at_most(0.1, misdated, "dated more than two weeks off")


@cache
def population(mirror, name):
    """The gold labels, the card of all the rows, and how to score some of them."""
    gold, rows, classes = (clinc_probabilities if name == "clinc" else banking_probabilities)(
        mirror
    )

    def card_of(some):
        outside = "oos" if name == "clinc" else None
        return dg.score(gold[some], rows[some], labels=classes, out_of_scope=outside)

    card = card_of(np.arange(len(gold)))
    gold, rows = gold[card.table.id], rows[card.table.id]  # A table has an order of its own.
    return gold, card, card_of


def mix(gold, outside=0.05, by_label=None):
    """Each row's share of the traffic."""
    weights = np.array([(by_label or {}).get(label, 1.0) for label in gold]) * (gold != "oos")
    weights /= weights.sum()
    is_outside = gold == "oos"
    return (
        weights * (1 - outside) + is_outside * outside / is_outside.sum()
        if is_outside.any()
        else weights
    )


@cache
def deployed(mirror, name, seed):
    """A policy from 2,000 labelled rows, with the picks and what it accepts of all the rows."""
    gold, card, card_of = population(mirror, name)
    rows = np.random.default_rng(seed).choice(len(gold), 2000, p=mix(gold))
    policy = card_of(rows).policy(risk=0.05)
    return policy, *applied(policy, card)


def weeks_with_alarms(mirror, name, seed, mixes, size):
    policy, table, accepted = deployed(mirror, name, seed % 20)
    rng, periods = np.random.default_rng(seed), []
    for shares in mixes:
        times = rng.multinomial(size, shares)
        counts = Counts(size, int(times @ accepted), 0, drift.counts_below(table.score, times))
        periods.append(
            Period(Path(), LogTally(other_options={"label": Counter()}), {"label": counts})
        )
    raise_alarms(policy, periods)
    return [week for week, each in enumerate(periods) if each.alarms["label"]]


@pytest.mark.full
@pytest.mark.parametrize("size", [2000, 50_000])
def test_steady_traffic_raises_no_alarm_and_more_out_of_scope_does(simulation, mirror, size):
    gold = population(mirror, "clinc")[0]
    steady, seeds = mix(gold), simulation.draws(20)
    years = [weeks_with_alarms(mirror, "clinc", n, [steady] * WEEKS, size) for n in seeds]
    simulation.at_most(0.02, list(map(bool, years)), "steady years with an alarm")
    for before in (4, 1):
        mixes = [steady] * before + [mix(gold, 0.15)]
        missed = [before not in weeks_with_alarms(mirror, "clinc", n, mixes, size) for n in seeds]
        simulation.at_most(0.05, missed, f"5% to 15% missed in its first week, after {before}")
    missed = [not weeks_with_alarms(mirror, "clinc", n, [mix(gold, 0.15)], size) for n in seeds]
    simulation.at_most(0.15, missed, "missed with no earlier week")


@pytest.mark.full
@pytest.mark.parametrize("name", ["clinc", "banking"])
@pytest.mark.parametrize("size", [2000, 50_000])
def test_another_mix_of_the_same_labels_raises_no_alarm(simulation, mirror, name, size):
    """Each label becomes up to twice or half as common, at random."""
    gold, alarms = population(mirror, name)[0], []
    for seed in simulation.draws(20):
        labels = sorted(set(gold))
        factors = 2 ** np.random.default_rng(seed).uniform(-1, 1, len(labels))
        mixes = [mix(gold)] * 4 + [mix(gold, by_label=dict(zip(labels, factors, strict=True)))] * 4
        alarms.append(bool(weeks_with_alarms(mirror, name, seed, mixes, size)))
    simulation.at_most(0.02, alarms, "alarms")


def sampled_week(mirror, name, rng, budget, outside=0.05, rows=None):
    """A labelled sample of 10,000 lines, and the rows of the population that those are."""
    gold, card, _ = population(mirror, name)
    rows = rng.choice(len(gold), 10_000, p=mix(gold, outside)) if rows is None else rows
    lines = np.arange(len(rows))
    week = {"label": replace(card.table[rows], id=lines)}
    batch = Batch(lines, list(map(str, lines)), [None] * len(rows), week)
    filled = [
        FilledRow(each.draw, each.id, {"label": card.table.gold.at(rows[each.draw.row])})
        for each in drawing.for_a_policy(deployed(mirror, name, 0)[0], [batch], budget, rng)
    ]
    finder = Finder([FilledSheet([Path()], filled)])
    finder.look_in(0, batch)
    return next(finder.audits([])), rows


def audit(mirror, name, seed, budget):
    """The estimate of the risk from one sample of a week, and that week's risk and coverage."""
    policy, table, accepted = deployed(mirror, name, 0)
    sample, rows = sampled_week(mirror, name, np.random.default_rng(seed), budget)
    estimate = audited(policy, "label", [sample], 0.1)[0].rate
    return estimate, 1 - table.correct[rows][accepted[rows]].mean(), accepted[rows].mean()


@pytest.mark.full
@pytest.mark.parametrize("name", ["clinc", "banking"])
@pytest.mark.parametrize("budget", [100, 200])
def test_a_sampled_label_is_worth_more_and_its_interval_covers(simulation, mirror, name, budget):
    found = [audit(mirror, name, seed, budget) for seed in simulation.draws(40)]
    risk, coverage = np.mean([each[1:] for each in found], axis=0)
    errors = np.array([estimate - truth for estimate, truth, _ in found])
    of_accepted = risk * (1 - risk) / budget / np.mean(errors**2)
    print(
        f"\nrisk {risk:.3f}, bias {errors.mean():+.4f}; a label is worth "
        f"{of_accepted / coverage:.2f} from all the lines, {of_accepted:.2f} from the accepted",
        end="",
    )
    assert abs(errors.mean()) < 3 * errors.std() / np.sqrt(len(errors))
    assert of_accepted / coverage > 1.5 * (1 - 2.5 * np.sqrt(2 / len(errors)))
    simulation.at_most(0.06, [not n.low <= truth <= n.high for n, truth, _ in found], "not covered")


@pytest.mark.full
def test_a_policy_that_is_refitted_when_it_breaks_keeps_its_promise(simulation, mirror):
    """Out-of-scope traffic has gone from 5% to 25%. Once that shows, 1,000 more are labelled."""
    gold, card, _ = population(mirror, "clinc")
    old, shares, found = deployed(mirror, "clinc", 0)[0], mix(gold, 0.25), []
    for seed in simulation.draws(8):
        rng, audits = np.random.default_rng(seed), []
        while not audits or audited(old, "label", audits, 0.1)[1][0].status != "broken":
            sample, rows = sampled_week(mirror, "clinc", rng, 200, outside=0.25)
            audits.append(replace(sample, period=len(audits)))
        periods = [Period(Path(), LogTally(), {})] * len(audits)
        more = sampled_week(mirror, "clinc", rng, 1000, rows=rows)[0]
        audits.append(replace(more, period=len(audits) - 1))
        watched = Monitoring(old, periods, [], audits)
        with suppress(dg.DecisionGateError):
            table, accepted = applied(refitted(watched, *fits_of(watched, "new")), card)
            risk = np.average(~table.correct, weights=shares * accepted)
            found.append((len(periods), shares @ accepted, risk))
    weeks, coverage, risks = np.transpose(found)
    print(f"\n{len(found)} refitted after {weeks.mean():.1f} weeks; coverage {coverage.mean():.2f}")
    assert len(found) >= 0.7 * len(simulation.draws(8))
    simulation.at_most(0.1, risks > 0.05, "over the risk")


def shadowed(rng, shares, labels=200):
    """`shares` of the traffic have the old model right, the new one, or neither of two answers."""
    differing = rng.multinomial(20_000, [*shares, 1 - sum(shares)])[:3]
    pair = SimpleNamespace(
        questions={"q": None},
        shared={"q": 20_000},
        differing={"q": differing.sum()},
        decisions=[{"q": 20_000}],
        unanswered=[{"q": 0}],
    )
    drawn = rng.multivariate_hypergeometric(differing, labels).tolist()
    return verdict_on(pair, "q", Judged(*drawn, 0), Settings())


def test_a_label_where_two_models_disagree_is_worth_many(simulation):
    found = [shadowed(np.random.default_rng(n), [0.05, 0.03, 0.02]) for n in simulation.draws(400)]
    errors = np.array([each.change + 0.02 for each in found])
    worth = (0.08 - 0.02**2) / 200 / np.mean(errors**2)
    print(f"\na label is worth {worth:.1f}", end="")
    assert worth >= 7
    simulation.at_most(
        0.06, [not n.change.low <= -0.02 <= n.change.high for n in found], "not covered"
    )
    simulation.at_most(0.3, [each.status != "regressed" for each in found], "two points missed")


def test_an_equally_good_shadow_passes(simulation):
    found = [shadowed(np.random.default_rng(n), [0.04, 0.04, 0.02]) for n in simulation.draws(400)]
    simulation.at_most(0.01, [each.status != "passed" for each in found], "false alarms")
