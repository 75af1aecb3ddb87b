"""The `baseline` fixture: finds, judges against and records the files in `snapshots/`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from syrupy.assertion import SnapshotAssertion
from syrupy.data import SnapshotCollection, SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension
from syrupy.location import PyTestLocation

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import NewerFormat, shown, write_lines
from pytest_decisiongate.core.secrets import redact
from pytest_decisiongate.core.shell import command_line
from pytest_decisiongate.core.text import digest, slug
from pytest_decisiongate.data.frozen import BASE, CALIBRATION
from pytest_decisiongate.plugin.case import EXPLAINED, SKIP_IF_PASSED, Case, in_ci
from pytest_decisiongate.plugin.handles import fail
from pytest_decisiongate.plugin.remote import GROUP_PREFIX
from pytest_decisiongate.plugin.state import State, state_of
from pytest_decisiongate.report.explanations import details, headline, regressions
from pytest_decisiongate.report.gathering import add_check
from pytest_decisiongate.report.notices import Judged, NoBaseline, Notice, Recorded
from pytest_decisiongate.scoring.baseline import Baseline
from pytest_decisiongate.scoring.baseline_file import baseline_text, merged, read_baseline
from pytest_decisiongate.scoring.gate import items_to_clear_an_equal, updated
from pytest_decisiongate.scoring.scorecard import Scorecard


class BaselineFile(SingleFileSnapshotExtension):
    """Stores bytes, so that line endings are LF everywhere. An assertion is named by its path."""

    file_extension = "json"

    @classmethod
    def dirname(cls, *, test_location: PyTestLocation) -> str:
        return str(state_of(test_location.item).evaluation.baselines.path)

    @classmethod
    def get_file_basename(cls, *, test_location: PyTestLocation, index: int | str) -> str:
        return str(index)

    @classmethod
    def matches_test_location(cls, **_: Any) -> bool:
        return True

    @classmethod
    def write_snapshot_collection(
        cls, *, snapshot_collection: SnapshotCollection, **_: Any
    ) -> None:
        """syrupy's own way leaves a file that only its owner can read."""
        (snapshot,) = snapshot_collection
        assert isinstance(snapshot.data, bytes)
        write_lines(Path(snapshot_collection.location), [snapshot.data.decode().removesuffix("\n")])

    def discover_snapshots(self, **_: Any) -> SnapshotCollections:
        """None, or syrupy would delete as unused the baseline of a model that did not run."""
        return SnapshotCollections()


class BaselineGate:
    def __init__(
        self, state: State, case: Case, snapshot: SnapshotAssertion, test: pytest.Function
    ) -> None:
        self._state = state
        self._case = case
        self._snapshot = snapshot
        self._test = test
        self._option = state.config.option
        self._settings = state.evaluation.run.settings
        self._folder = state.evaluation.baselines

    def __repr__(self) -> str:
        return f"<Baseline in {shown(self._folder.path)}>"

    def check(self, scorecard: Scorecard) -> None:
        """Fail if the scorecard is worse than its baseline. `--snapshot-update` records it."""
        __tracebackhide__ = True
        self._state.evaluation.judging.require_evidence(scorecard)
        model, module = self._option.dg_baseline or scorecard.model, self._test.path.stem
        name = _name(scorecard, model)
        try:
            # The `backend` fixtures of two modules may share a name, and must not share a file.
            writes = self._option.update_snapshots or self._option.update_new_snapshots_only
            may_borrow = self._option.dg_baseline or not (writes or self._case.override)
            path = self._folder.find(name, self._test.path, may_borrow=may_borrow)
            if not self._option.update_snapshots:
                path = path or self._find_shared(scorecard, model)
            if self._option.update_snapshots or (
                self._option.update_new_snapshots_only and not path
            ):
                self._record(scorecard, path or self._folder.path / module / f"{name}.json")
            elif path:
                self._judge(scorecard, path)
            else:
                self._report_missing(scorecard)
        except DecisionGateError as error:
            fail(str(error))

    def _judge(self, scorecard: Scorecard, path: Path) -> None:
        other = self._option.dg_baseline
        verdict = add_check(
            self._state.result,
            scorecard,
            self._folder.read(path),
            self._settings,
            among=self._sharing_the_rate(scorecard),
            named=other,
            command=redact(self._command()),
            for_report=bool(self._option.dg_report),
        )
        # The grounds are large, and a worker would send them.
        event = Judged(replace(verdict, grounds=None), other)
        notice = Notice.on(scorecard.subject, event, good=bool(verdict))
        if verdict:
            self._tell(replace(notice, undetected=verdict.undetected))
        else:
            self._tell(replace(notice, command=self._command()))
            self._test.stash[EXPLAINED] = True
            lines = [
                f"{notice.subject}: {headline(verdict)}",
                *details(verdict),
                f"Baseline: {shown(path)}. To accept this run as {scorecard.model}'s baseline:",
                f"  {self._command()}",
            ]
            fail("\n".join(lines))

    def _record(self, scorecard: Scorecard, path: Path) -> None:
        recorded, accepted = scorecard.as_baseline(), []
        if earlier := _to_be_replaced(path, recorded):
            among = self._sharing_the_rate(scorecard)
            recorded, verdict = updated(earlier, scorecard, self._settings, among=among)
            accepted = regressions(verdict)
        snapshot = self._snapshot.use_extension(BaselineFile)
        name = path.relative_to(self._folder.path).as_posix().removesuffix(".json")
        if snapshot(name=name) != baseline_text(recorded).encode():
            error = snapshot.executions[0].exception
            is_worded = isinstance(error, DecisionGateError)
            fail(str(error) if is_worded else f"cannot write {shown(path)}: {error}")
        event = Recorded(shown(path), accepted, items_to_clear_an_equal(scorecard, self._settings))
        self._tell(Notice.on(scorecard.subject, event, good=True))

    def _sharing_the_rate(self, scorecard: Scorecard) -> int:
        """All of a suite's stress conditions, so that no verdict depends on which are selected."""
        if scorecard.subject.kind == BASE:
            return 1
        conditions = self._state.evaluation.run.suite(scorecard.suite).manifest.conditions
        return len(conditions.keys() - {BASE, CALIBRATION})

    def _report_missing(self, scorecard: Scorecard) -> None:
        if other := self._option.dg_baseline:
            fail(
                f"--dg-baseline: {shown(self._folder.path)} has no baseline "
                f"{_name(scorecard, other)}.json. Record it with that model first."
            )
        # A kind of stress may have a dozen conditions, and is told once.
        kind = scorecard.subject.kind
        command = self._command(kind if kind != scorecard.condition else None)
        self._tell(notice := replace(Notice.on(scorecard.subject, NoBaseline()), command=command))
        message = f"{notice.says}\n  {command}"
        if in_ci():
            fail(message)
        self._test.stash[SKIP_IF_PASSED] = message
        self._test.stash[EXPLAINED] = True

    def _find_shared(self, scorecard: Scorecard, model: str) -> Path | None:
        """Format 1 named every `without` alike. Its file is this one's if it lacks these ids."""
        left_out = scorecard.subject.left_out
        name = _name(scorecard, model, with_ids=False)
        if not left_out or not (path := self._folder.find(name, self._test.path)):
            return None
        stored = {id_ for id_, _ in self._folder.read(path).keys}
        return path if stored.isdisjoint(left_out) else None

    def _command(self, kind: str | None = None) -> str:
        """Records the stored answers, so that the baseline is the run that the user reviewed."""
        config, option = self._state.config, self._option
        file = Path(os.path.relpath(self._test.path, config.invocation_params.dir)).as_posix()
        # xdist adds a group's name to the id.
        test = f"{file}::{self._test.nodeid.partition('::')[2].partition(GROUP_PREFIX)[0]}"
        words = ["pytest", test]
        if kind:
            words = ["pytest", test.partition("[")[0], "-m", kind]
        if self._case.spec and self._state.evaluation.run.options.models:
            flag = "--model" if hasattr(option, "dg_plain_model") else "--dg-model"
            words.append(f"{flag}={self._case.spec.text}")
        if option.dg_store:
            words.append(f"--dg-store={option.dg_store}")
        # A sample's answers are too few, and older ones must not make up the rest.
        words.append(f"--dg-answers={'fresh' if option.dg_limit else 'offline'}")
        words.append("--snapshot-update-new-only" if kind else "--snapshot-update")
        return command_line(words)

    def _tell(self, notice: Notice) -> None:
        self._state.unwritten.notices.append(notice)


def _to_be_replaced(path: Path, run: Baseline) -> Baseline | None:
    try:
        both = merged(path, dict(zip(run.keys, run.gold.tolist(), strict=True)))
        return both.baseline if both else read_baseline(path)
    except NewerFormat:
        raise
    except DecisionGateError:  # There is none yet, or it is damaged and about to be mended.
        return None


def _name(scorecard: Scorecard, model: str, *, with_ids: bool = True) -> str:
    """Named by what it holds and not by the test, which `--dg-baseline` could not find."""
    name = f"{scorecard.suite}-{scorecard.condition}-{model}"
    if part := " ".join(scorecard.subject.qualifiers):
        name += f"+{slug(part)[:40]}-{digest(part, 6)}"
    if with_ids and scorecard.subject.left_out:
        name += f"-{scorecard.subject.left_out_digest}"
    return name
