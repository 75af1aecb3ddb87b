"""A question asked directly, against its answer as a rule composes it from the others."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pytest_decisiongate.core.question import Label, label_text
from pytest_decisiongate.core.text import counted, excerpt
from pytest_decisiongate.data.question_rule import ComposingRule
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding, Measure, share
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.stats.resampling import Ints
from pytest_decisiongate.studies.summary import (
    FINDING_LEVEL,
    Cell,
    Summary,
    Table,
    commonest,
    difference,
)

_WAYS = ("direct", "composed")
_PAIR_FIGURES = ("both right", "changes when it should", "stays when it should")
_PERTURBATION = "perturbation"
_TESTS_A_QUESTION = 2
_NEARLY_ALWAYS = 0.9
_LISTED, _IDS_LISTED = 8, 3


def summary(card: Scorecard) -> Summary | None:
    rules = [rule for rule in card.subject.rules if rule.name in card.table.labelled.questions]
    if card.subject.qualifiers or not rules:
        return None
    composed = card.with_subject(max_unanswered=1).composed.table.labelled
    level = FINDING_LEVEL / (_TESTS_A_QUESTION * len(rules))
    tables: list[Table] = []
    findings: list[Finding] = []
    notes: list[Finding] = []
    for rule in rules:
        direct, by_rule = (t[t.question.equals(rule.name)] for t in (card.table.labelled, composed))
        tables += _tables(excerpt(rule.name, 30), direct, by_rule)
        gain, p_value = difference(by_rule.correct, direct.correct, direct.clusters, direct.weight)
        if p_value <= level:
            name = "compose" if gain > 0 else "ask_directly"
            findings.append(Finding.of("composed", name, question=rule.name, gain=gain))
        else:
            notes.append(Finding.of("composed_within_noise", question=rule.name, gain=gain))
        findings += _constant_answer(rule.name, direct.answered, level)
        best = commonest(direct.gold, direct)
        label, accuracy = label_text(best), direct.mean(direct.gold.equals(best))
        notes.append(
            Finding.of("best_constant", question=rule.name, label=label, accuracy=accuracy)
        )
        notes += _disagreement(rule, card.table, direct)
    return Summary("composition", tables, findings, notes)


def _tables(name: str, direct: Decisions, composed: Decisions) -> Iterator[Table]:
    ways, pairs = (direct, composed), _pairs(direct)
    rows: list[list[Cell]] = [
        ["accuracy", *(share(way.correct, way.clusters, weights=way.weight) for way in ways)]
    ]
    title = f"{name}, asked directly and composed by its rule"
    if len(pairs):
        title += f", on {counted(len(pairs), 'pair')}"
        figures = zip(_PAIR_FIGURES, *(_pair_figures(way, pairs) for way in ways), strict=True)
        rows += [list(each) for each in figures if each[1] is not None]
    yield Table(title, ("", *_WAYS), rows, name="ways", subject=name)

    kinds = direct.segments.get(_PERTURBATION, Column[str].filled(None, len(direct)))
    rows = [
        [excerpt(kind, 30), way, *_pair_figures(table, alike)]
        for kind, _ in _commonest_first(kinds.counts())[:_LISTED]
        if len(alike := pairs[kinds.equals(kind)[pairs].all(axis=1)])
        for way, table in zip(_WAYS, ways, strict=True)
    ]
    if rows:
        columns = (_PERTURBATION, "way", "both right", "changes", "stays")
        yield Table(f"the pairs of {name}, by what differs", columns, rows, detail=True)

    counts = [_counts(each) for each in (direct.gold, direct.pick, composed.pick)]
    labels = [label for label, _ in _commonest_first(sum(counts, Counter()))]
    groups = [*((each, [each]) for each in labels[:_LISTED]), ("(others)", labels[_LISTED:])]
    rows = [[row, *(sum(each[n] for n in group) for each in counts)] for row, group in groups]
    rows.append(["(unanswered)", 0, *(int((~way.is_answered).sum()) for way in ways)])
    rows = [row for row in rows if any(row[1:])]
    yield Table(f"how often each {name} is given", ("", "gold", *_WAYS), rows, detail=True)


def _pairs(table: Decisions) -> Ints:
    """The two rows of each cluster of two, if the suite is made of such. A sample breaks a few."""
    clusters = [rows for _, rows in table.cluster.groups()]
    pairs = [rows for rows in clusters if len(rows) == 2]
    is_paired = 4 * len(pairs) > len(table) and max(map(len, clusters)) == 2
    return np.array(pairs if is_paired else [], dtype=np.intp).reshape(-1, 2)


def _pair_figures(table: Decisions, pairs: Ints) -> list[Measure | None]:
    """Does the answer move when the right one does, and only then? Unanswered fails each."""
    same_gold, same_pick = (np.equal(*each.codes[pairs].T) for each in (table.gold, table.pick))
    follows = table.is_answered[pairs].all(axis=1) & (same_pick == same_gold)
    clusters = table.clusters[pairs[:, 0]]
    weights = None if table.weight is None else table.weight[pairs].mean(axis=1)
    both = share(np.logical_and(*table.correct[pairs].T), clusters, weights=weights)
    return [both, *(share(follows, clusters, rows, weights) for rows in (~same_gold, same_gold))]


def _constant_answer(question: str, answered: Decisions, level: float) -> Iterator[Finding]:
    """One label nearly always, even where it is wrong: skewed gold alone is no finding."""
    for label, count in _commonest_first(_counts(answered.pick))[:1]:
        picked, gold = answered.pick.equals(label), answered.gold.equals(label)
        is_constant = all(n.sum() >= _NEARLY_ALWAYS * len(n) for n in (picked, picked[~gold]))
        if is_constant and difference(picked, gold, answered.clusters, answered.weight)[1] <= level:
            counts = {"count": count, "answers": len(answered), "gold": int(gold.sum())}
            yield Finding.of("constant_action", question=question, label=label, **counts)


def _disagreement(rule: ComposingRule, whole: Decisions, direct: Decisions) -> Iterator[Finding]:
    """No model is involved, so this is a count and not a test."""
    gold: dict[str, dict[str, Label | None]] = defaultdict(dict)
    for (id_, question), label in zip(whole.keys, whole.gold.tolist(), strict=True):
        gold[id_][question] = label
    ruled = {
        id_: label for id_, _ in direct.keys if (label := rule.apply(gold[id_])[0]) is not None
    }
    if ids := [id_ for id_, label in ruled.items() if label != gold[id_][rule.name]]:
        listed = [*ids[:_IDS_LISTED], *["..."] * (len(ids) > _IDS_LISTED)]
        counts = {"count": len(ids), "items": len(ruled)}
        yield Finding.of("rule_disagrees", question=rule.name, ids=listed, **counts)


def _counts(labels: Column[Label]) -> Counter[str]:
    return Counter({label_text(label): count for label, count in labels.counts().items()})


def _commonest_first(counts: Counter[str]) -> Sequence[tuple[str, int]]:
    """Equal counts go by name, so that no order of the rows shows."""
    return sorted(counts.items(), key=lambda each: (-each[1], each[0]))
