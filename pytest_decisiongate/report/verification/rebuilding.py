"""Makes a report's result again from its lines and its inputs, by the functions that made it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from pytest_decisiongate.core.costs import Costs
from pytest_decisiongate.core.text import title, to_json
from pytest_decisiongate.data.recorded_rule import RecordedRule
from pytest_decisiongate.data.terms import Terms
from pytest_decisiongate.report.folder import DECISIONS, VERIFICATION
from pytest_decisiongate.report.gathering import (
    add_check,
    add_required_miss,
    add_scorecard,
    add_summaries,
)
from pytest_decisiongate.report.inputs import AS_THEY_ARE, CheckInputs, Inputs, ScorecardInputs
from pytest_decisiongate.report.result import Key, RunResult
from pytest_decisiongate.report.verification.differences import Differences
from pytest_decisiongate.scoring.baseline_file import baseline_in
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decision_lines import Impossible, Line, line_name, variants_of
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.scoring.subject import Part, Subject


class Rebuilding:
    def __init__(self, inputs: Inputs, texts: Mapping[Key, Sequence[bytes]]) -> None:
        """`texts` has the lines of each scorecard. All of them parsed could take gigabytes."""
        self._inputs, self._texts = inputs, texts
        known = inputs.settings.keys() & Settings.model_fields.keys()
        self._settings = Settings(**{name: inputs.settings[name] for name in known})
        self._described = {each.key: each for each in (*inputs.references, *inputs.scorecards)}
        self._rules = {name: list(map(RecordedRule, each)) for name, each in inputs.rules.items()}
        self._references: dict[Key, Scorecard] = {}
        self.faults: list[str] = []
        """Of the lines themselves."""
        self.is_whole = True
        """Whether the lines of every scorecard could be read."""

    def result(self) -> RunResult:
        result = RunResult(**self._inputs.run)
        for each in self._inputs.scorecards:
            self.faults += (f"{name_of(each.key)}: {fault}" for fault in self._add(result, each))
        for each in self._inputs.required:
            rows = self.scorecard(each, each.lines)
            add_required_miss(result, rows, rows.table)
        if self.is_whole:
            result.put_in_order()
            add_summaries(result, self._settings)
        return result

    def scorecard(self, described: ScorecardInputs, lines: Sequence[Line]) -> Scorecard:
        suite, _, model = described.key
        variants = variants_of(lines)
        if described.calibration:
            variants.calibration = variants_of(described.calibration).shipped
            variants.stored_scalings = {}
        subject = Subject(
            *described.key,
            **{name: getattr(described, name) for name in AS_THEY_ARE},
            references={n: self._reference((suite, n, model)) for n in described.references},
            rules=self._rules[suite] if described.has_rules else (),
            terms={
                question: Terms(n["max_miss"], n["max_risk"], n["costs"] and Costs(**n["costs"]))
                for question, n in described.terms.items()
            },
            checked_labels=described.checked_labels,
            suite_ids=() if described.has_suite else None,
        )
        return Scorecard(subject, variants)

    def lines(self, key: Key) -> list[Line]:
        return self._described[key].lines or list(map(json.loads, self._texts.get(key, ())))

    def _reference(self, key: Key) -> Scorecard:
        if key not in self._references:
            if not (lines := self.lines(key)):
                raise _NoLines(f"{DECISIONS} has no lines for {key[1]}, which it is compared with")
            self._references[key] = self.scorecard(self._described[key], lines).compact()
        return self._references[key]

    def _add(self, result: RunResult, described: ScorecardInputs) -> Iterator[str]:
        """Yields what is wrong with its lines."""
        try:
            if not (lines := self.lines(key := described.key)):
                raise _NoLines(f"{DECISIONS} has no lines for it")
            for one, other in pairwise(sorted(lines, key=_place)):
                if _place(one) == _place(other):
                    raise _NoLines(f"{line_name(one)} is there twice")
            card = self.scorecard(described, lines)
        except (Impossible, _NoLines) as error:
            self.is_whole = False
            yield str(error)
            return
        about = self._settings, described.provenance
        add_scorecard(result, card, *about, is_compared=described.is_compared, for_report=True)
        for check in (each for each in self._inputs.checks if each.key == key):
            self._add_check(result, card, check)
        del result.unwritten.inputs[key], result.unwritten.checks[:]
        written = self._texts[key], result.unwritten.decision_lines.pop(key)
        for line, text, text_again in zip(lines, *written, strict=True):
            if text != text_again.encode():
                again, of_line = json.loads(text_again), Differences()
                if card.variants.scaled_means != "scaled":
                    again.pop("traffic_scaling", None)
                of_line.compare("line", {name: line.get(name) for name in again}, again)
                yield from (f"{line_name(line)}: {each}" for each in of_line.found)

    def _add_check(self, result: RunResult, whole: Scorecard, check: CheckInputs) -> None:
        before = baseline_in(to_json(check.baseline).encode(), Path(VERIFICATION))
        ids = {id_ for id_, _ in (*before.keys, *whole.table.keys)}.difference(check.gone)
        # Any state differs from the mark that the baseline has for an edited one.
        states, variants = Column.filled("", len(whole.table)), whole.variants
        raw = variants.stated_raw and replace(variants.stated_raw, state=states)
        variants = replace(variants, shipped=replace(whole.table, state=states), stated_raw=raw)
        card = Scorecard(replace(whole.subject, suite_ids=ids), variants)
        parts = tuple(Part(kind, column, frozenset(values)) for kind, column, values in check.parts)
        card = card.composed if check.composed else card
        card = card.with_subject(variant=check.variant, parts=parts)
        add_check(
            result,
            card,
            before,
            self._settings,
            among=check.among,
            named=check.named,
            command=check.command,
            for_report=True,
        )


class _NoLines(Exception):
    """A scorecard's lines are missing or repeated."""


def name_of(key: Key) -> str:
    suite, condition, model = key
    return f"{model} on {title(suite, condition)}"


def _place(line: Line) -> tuple[str, str]:
    return line["id"], line["question"]
