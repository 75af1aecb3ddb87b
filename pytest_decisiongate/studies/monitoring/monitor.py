"""`monitor()`: a policy against its logs, and against any labels that were drawn from them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_decisiongate.backends.logs.stream import Progress, StreamSettings
from pytest_decisiongate.core.errors import BadInput, DecisionGateError, suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.policy import Policy
from pytest_decisiongate.data.sheets.reading import read_sheets
from pytest_decisiongate.scoring.figures import Figure, Undefined
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.studies.monitoring.labels import Audit, Finder
from pytest_decisiongate.studies.monitoring.logs import fitted_on, log_of, questions_of, rulings
from pytest_decisiongate.studies.monitoring.periods import Counts, Period, raise_alarms
from pytest_decisiongate.studies.monitoring.promises import Estimate, PromiseStatus, Status, audited

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclass(frozen=True)
class QuestionStatus:
    """What the logs and labels show of one question.

    Attributes
    ----------
    question : str
    status : {"holds", "broken", "unknown"}
        The worst of its promises. With no labels it is "unknown".
    drifted : bool
        Whether the last period raised an alarm.
    risk : Measure
        The wrong share of what was accepted lately. With no labels it is `Undefined`.
    promises : list of PromiseStatus
    """

    question: str
    drifted: bool
    estimate: Estimate
    promises: list[PromiseStatus]
    lacks_labels: bool
    """Whether labels were given, and none bears on a promise that it has."""

    @property
    def status(self) -> Status:
        found = {each.status for each in self.promises}
        return "broken" if "broken" in found else "holds" if found == {"holds"} else "unknown"

    @property
    def risk(self) -> Figure:
        if self.estimate.periods:
            return self.estimate.rate
        return Undefined("risk", "it cannot be known without labels")

    @property
    def is_inconclusive(self) -> bool:
        return self.lacks_labels or not all(each.is_ruled_out for each in self.promises)


@dataclass(frozen=True, repr=False)
class Monitoring:
    """What `monitor` found. Printing it explains it.

    It is true unless a promise is broken, the traffic has drifted, or the labels that were given
    cannot rule out twice a promised rate.

    Attributes
    ----------
    questions : list of QuestionStatus
    status : {"holds", "broken", "unknown"}
    drifted : bool
    """

    policy: Policy
    periods: list[Period]
    questions: list[QuestionStatus]
    audits: list[Audit]
    notes: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return not self.exit_code

    def __repr__(self) -> str:
        from pytest_decisiongate.report.monitoring.text import monitoring_lines

        return "\n".join(monitoring_lines(self))

    @property
    def status(self) -> Status:
        """The worst of any promise."""
        found = {each.status for each in self.questions if each.promises or each.lacks_labels}
        return "broken" if "broken" in found else "holds" if found == {"holds"} else "unknown"

    @property
    def drifted(self) -> bool:
        """Whether the last period raised an alarm."""
        return any(each.drifted for each in self.questions)

    @property
    def exit_code(self) -> int:
        """That of `decisiongate monitor`."""
        if self.status == "broken" or self.drifted:
            return 1
        return 3 if any(each.is_inconclusive for each in self.questions) else 0

    def question(self, name: str) -> QuestionStatus:
        """The one with this `name`."""
        found = {each.question: each for each in self.questions}
        if name not in found:
            raise DecisionGateError(f"the policy has no question {name!r}. {suggest(name, found)}")
        return found[name]

    def to_dict(self) -> dict[str, Any]:
        """What `decisiongate monitor --json` prints."""
        from pytest_decisiongate.report.monitoring.record import monitoring_record

        return monitoring_record(self).as_json()

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write the page of `--report` into `folder`, and return its path."""
        from pytest_decisiongate.report.monitoring import files, record

        return files.write_report(record.monitoring_record(self), Path(folder))


def monitor(
    policy: Policy | str | os.PathLike[str],
    logs: Paths,
    labels: Paths = (),
    *,
    random_labels: Paths = (),
    **columns: str,
) -> Monitoring:
    """Does production still look like what a policy was fitted on, and does its promise hold?

    Parameters
    ----------
    policy : Policy or path
    logs : path, or list of paths
        One file for each period, the oldest first.
    labels : path, or list of paths
        Sheets that `decisiongate sample` wrote and people filled in, or folders of them.
    random_labels : path, or list of paths
        Labelled rows that you declare to be a uniform random sample of the logs.
    **columns
        Where the logs have what, if their columns' names leave doubt: `id`, `text`, and the
        settings of `recorded:`, such as `probabilities`.

    Returns
    -------
    Monitoring
        It is true unless something is amiss, so a test can end in `assert result, result`.
    """
    known = StreamSettings.__dataclass_fields__.keys() - {"spelling"}
    for name in columns.keys() - known:
        raise TypeError(f"monitor() has no setting {name!r}. {suggest(name, sorted(known))}")
    policy = policy if isinstance(policy, Policy) else Policy.load(policy)
    files = _paths(logs), _paths(labels), _paths(random_labels)
    return watch(policy, *files, StreamSettings.among(columns), Settings())


def watch(
    policy: Policy,
    logs: Sequence[Path],
    labels: Sequence[Path],
    random_labels: Sequence[Path],
    reading: StreamSettings,
    settings: Settings,
    progress: Progress | None = None,
) -> Monitoring:
    _check(logs)
    returned = read_sheets(labels, questions_of(policy), random_labels)
    finder, periods = Finder(returned.sheets), []
    for number, path in enumerate(logs):
        log = log_of(policy, path, reading, progress)
        counts = {name: Counts() for name in policy.questions}
        for batch, ruled in rulings(policy, log):
            finder.look_in(number, batch)
            for name, each in ruled.items():
                counts[name].add(each)
        periods.append(Period(path, log.tally, counts))
    raise_alarms(policy, periods)

    notes, audits = [*_doubts_on_the_order(logs), *returned.notes], list[Audit]()
    for audit in finder.audits(notes):
        if audit.sample in fitted_on(policy):
            name = periods[audit.period].name
            notes.append(f"left out a sample of {name}, as this policy was fitted on it")
        else:
            audits.append(audit)
    questions = []
    for name, part in policy.questions.items():
        estimate, promises = audited(policy, name, audits, settings.max_undetected)
        is_owed = bool(labels or random_labels) and part.can_act and not estimate.periods
        drifted = bool(periods[-1].alarms[name])
        questions.append(QuestionStatus(name, drifted, estimate, promises, is_owed))
    return Monitoring(policy, periods, questions, audits, notes)


def _check(logs: Sequence[Path]) -> None:
    if not logs:
        raise BadInput("there is no log to read. Name at least one file.")
    seen: set[Path] = set()
    for path in logs:
        if path.is_dir():
            raise BadInput(
                f"{shown(path)} is a folder. Name its logs, the oldest first, as in "
                f"{shown(path / '*.jsonl')}."
            )
        if path.resolve() in seen:
            raise BadInput(f"{shown(path)} is named twice, and each log is one period.")
        if not path.exists():  # Before an hour is spent on the others.
            raise BadInput(f"cannot read {shown(path)}: there is no such file.")
        seen.add(path.resolve())


def _doubts_on_the_order(logs: Sequence[Path]) -> Iterator[str]:
    """A shell puts week-10 before week-2, and only the last period's alarm sets the exit code."""
    names = list(map(shown, logs))
    newest = max(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    if names == sorted(names) and newest != names[-1]:
        yield (
            f"took {names[-1]} as the latest period, since it was named last. If that is "
            f"{newest}, name the logs oldest first, or number them as 01, 02, ..."
        )


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))
