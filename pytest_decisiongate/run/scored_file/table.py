"""Scores a table of answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pytest_decisiongate.backends.logs.lines import MEMBERS
from pytest_decisiongate.backends.logs.reading import notes_on, unknown_picks
from pytest_decisiongate.backends.logs.sample import Sample, Settings
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.data.sheets.uniform import require_uniform
from pytest_decisiongate.data.tables.formulas import DRAW_COLUMN
from pytest_decisiongate.run.scored_file.answers import Answers, logged_types, shared_id
from pytest_decisiongate.run.scored_file.gold import Gold, Roles
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions, answer_columns
from pytest_decisiongate.scoring.score import in_an_order_of_its_own


@dataclass(frozen=True)
class Scored:
    table: Decisions
    gold: Gold | None
    answers: Answers | None
    """With `gold`, what was read as a table."""
    took: str
    """Which columns served as what."""
    provenance: dict[str, Any]


def score_table(path: Path, gold_path: Path, settings: Settings, roles: Roles) -> Scored:
    log = Sample(path, settings, (*roles.named, *MEMBERS))
    of_gold = settings if gold_path == path else settings.of_the_file
    labels = log if gold_path == path else Sample(gold_path, of_gold, roles.named)
    if labels.has(DRAW_COLUMN):
        require_uniform(labels.table)
    roles = replace(roles, labels=replace(roles.labels, logged_types=logged_types(log, settings)))
    if labels is not log:
        roles = replace(roles, id=shared_id(log, labels, roles.id))
    gold = Gold(labels, of_gold, roles, needs_ids=labels is not log)
    answers = Answers(log, settings, gold)
    readings = [each.reading for each in answers.questions.values()]
    provenance = {
        "unmatched": answers.unmatched,
        "unknown_picks": unknown_picks(readings),
        "reading": [*dict.fromkeys([*gold.notes, *answers.notes]), *notes_on(readings)],
    }
    table = _decisions(gold, answers)
    if not table.is_answered.any():
        reason = table.unanswered_reasons()[0][0]
        raise DecisionGateError(
            f"no answer in {shown(path)} can be scored. The commonest reason: {reason}. "
            f"It took {_took(gold, answers)}. To name other columns, see --help."
        )
    return Scored(table, gold, answers, _took(gold, answers), provenance)


def _decisions(gold: Gold, answers: Answers) -> Decisions:
    labelled, answered = gold.questions.values(), answers.questions.values()
    places, sizes = np.concatenate([n.places for n in labelled]), [len(n.places) for n in labelled]
    said = [answer for each in answered for answer in each.answers]
    forms = [each.reading.question for each in answered for _ in each.answers]
    labels = [label for each in labelled for label in each.labels]
    columns = answer_columns(forms, labels, [None if isinstance(n, str) else n for n in said])
    reasons = Column.of(each if isinstance(each, str) else None for each in said)
    for each in (said, *(each.answers for each in answered)):
        each.clear()
    ids = np.array(gold.ids, dtype=object) if gold.ids else np.asarray(gold.numbers)
    groups = gold.clusters or gold.ids or (list(map(str, ids)) if len(sizes) > 1 else None)
    nothing = Column[Any].filled(None, len(places))
    table = Decisions.build(
        id=ids[places],
        question=Column.ranked(list(gold.questions))[np.repeat(np.arange(len(sizes)), sizes)],
        cluster=Column.ranked(groups)[places] if groups else nothing,
        weight=gold.weights(places),
        segments={name: column[places] for name, column in gold.segments.items()},
        state=Column.of_objects(gold.states)[places] if gold.states else nothing,
        reason=reasons,
        **columns,
    )
    return in_an_order_of_its_own(table, by_id=bool(gold.ids))[0]


def _took(gold: Gold, answers: Answers) -> str:
    return ", ".join(filter(None, _parts_taken(gold, answers)))


def _parts_taken(gold: Gold, answers: Answers) -> Iterator[str]:
    definition, layout = gold.definition, answers.layout
    yield f"labels from {' and '.join(map(repr, definition.label_columns))}"
    yield str(layout) or f"answers from {layout.answers!r}"
    if definition.state:
        yield f"texts from {' and '.join(map(repr, definition.state))}"
    if definition.weight:
        yield f"weights from {definition.weight!r}"
    if answers.is_apart and not answers.id_column:
        yield "and paired the two files' rows in order"
    elif definition.id:
        columns = dict.fromkeys([definition.id, answers.id_column or definition.id])
        yield f"ids from {' and '.join(map(repr, columns))}"
