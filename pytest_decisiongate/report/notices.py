"""What the gates tell at the end of a run, with those that say the same said once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from pytest_decisiongate.core.text import title
from pytest_decisiongate.report import explanations
from pytest_decisiongate.report.lines import MOST_MODELS, Message
from pytest_decisiongate.report.policy_checks import policy_findings
from pytest_decisiongate.report.result import About, ScorecardRecord
from pytest_decisiongate.scoring.changes import Change
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.gate import Verdict
from pytest_decisiongate.scoring.policy_checks import PolicyCheck
from pytest_decisiongate.scoring.subject import Subject

NO_BASELINE = "there is no baseline yet. Record one, then commit snapshots/:"


class Judged(NamedTuple):
    verdict: Verdict
    against: str | None = None
    """The model whose baseline it was, if another's."""


class Recorded(NamedTuple):
    file: str
    accepted: Sequence[Change]
    """The regressions from the baseline that it replaced."""
    too_small: tuple[int, int] | None = None
    """If an equally good model would often be inconclusive: the items, and how many would do."""


class NoBaseline(NamedTuple):
    pass


class PolicyChecked(NamedTuple):
    file: str
    check: PolicyCheck


class MissedRequired(NamedTuple):
    missed: Decisions
    required: int


class Unjudged(NamedTuple):
    reason: str
    failed: bool
    test: str | None = None
    """Names the gate, where it is of no one model."""


class Failed(NamedTuple):
    """A gate that failed with nothing else to tell of it, as on a team's own assert."""

    reason: str
    test: str | None = None


Event = Failed | Judged | Recorded | NoBaseline | PolicyChecked | MissedRequired | Unjudged


@dataclass(frozen=True)
class Notice:
    suite: str
    condition: str
    model: str
    event: Event
    good: bool = False
    kind: str = "base"
    part: tuple[str, ...] = ()
    left_out: tuple[int, str] | None = None
    """How many items `without` left out, and the digest of their list."""
    undetected: float | None = None
    """For a pass, the loss of accuracy that it could have missed."""
    command: str | None = None
    """The one that accepts this run."""

    @classmethod
    def on(cls, subject: Subject, event: Event, *, good: bool = False) -> Self:
        left_out = (len(subject.left_out), subject.left_out_digest) if subject.left_out else None
        about = subject.suite, subject.condition, subject.model
        return cls(*about, event, good, subject.kind, subject.qualifiers, left_out)

    def __str__(self) -> str:
        return f"{self.subject}: {self.says}"

    @property
    def is_recording(self) -> bool:
        return isinstance(self.event, Recorded)

    @property
    def where(self) -> str:
        if isinstance(self.event, PolicyChecked):  # Its file names the condition.
            return "base"
        # A kind of stress may have a dozen conditions, and is told of missing baselines once.
        return self.kind if isinstance(self.event, NoBaseline) else self.condition

    @property
    def subject(self) -> str:
        if isinstance(self.event, Unjudged | Failed) and self.event.test:
            return self.event.test
        place = ", ".join((title(self.suite, self.where), *self.part))
        left_out = " ({:,}, list {})".format(*self.left_out) if self.left_out else ""
        return f"{self.model} on {place}{left_out}"

    @property
    def says(self) -> str:
        match self.event:
            case Judged(verdict, other):
                if self.undetected is not None:
                    verdict = replace(verdict, undetected=self.undetected)
                told = "; ".join([explanations.headline(verdict), *explanations.notes_on(verdict)])
                is_own = other in (None, self.model)
                told = told if is_own else f"against {other}'s baseline, {told}"
                return f"{told}. To accept this run:" if self.command else told
            case Recorded() as event:
                return f"recorded {event.file}{_remarks(event)}"
            case NoBaseline():
                return NO_BASELINE
            case PolicyChecked(file, check):
                return f"{file} {policy_findings(check)}"
            case MissedRequired(missed, required):
                return explanations.required_rows_missed(missed, required)
            case Failed(reason, _):
                return reason.removeprefix(f"{self.subject}: ")
            case Unjudged(reason, failed, _):
                verb = "failed, as it could not judge" if failed else "skipped"
                return f"the gate {verb}: {reason}"


def recorded_lines(notices: Iterable[Notice]) -> list[str]:
    """The baselines that were written. Those that accept a regression come first."""
    found = {
        (not each.event.accepted, each.subject + _remarks(each.event))
        for each in notices
        if isinstance(each.event, Recorded)
    }
    return [line for _, line in sorted(found)]


def new_baselines(notices: Iterable[Notice]) -> list[About]:
    keys = {(n.suite, n.condition, n.model) for n in notices if isinstance(n.event, Recorded)}
    return [About(suite=s, condition=c, model=m) for s, c, m in sorted(keys)]


def collapsed(notices: Iterable[Notice], cards: Sequence[ScorecardRecord]) -> list[Message]:
    """The bad ones come first."""
    groups = [[each] for _, each in sorted({(str(n), n.command or ""): n for n in notices}.items())]
    groups = _joined(groups, lambda group: (group[0].model, group[0].where == "base"))
    if len({group[0].model for group in groups} - {""}) > MOST_MODELS:
        groups = _joined(groups, lambda group: _conditions(group, cards))
    return sorted((_message(group, cards) for group in groups), key=lambda each: each.good)


def _joined(
    groups: Iterable[list[Notice]], same: Callable[[list[Notice]], object]
) -> list[list[Notice]]:
    """Those that differ at most in the loss that a pass could have missed."""
    alike: dict[object, list[Notice]] = defaultdict(list)
    for group in groups:
        first = group[0]
        loss = None if first.undetected is None else 0
        neutral = replace(first, model="", condition="", kind="", undetected=loss)
        alike[str(neutral), first.good, same(group)] += group
    return list(alike.values())


def _message(group: Sequence[Notice], cards: Sequence[ScorecardRecord]) -> Message:
    models, where = ", ".join(dict.fromkeys(n.model for n in group)), _conditions(group, cards)
    worst = max(group, key=lambda each: each.undetected or 0)
    commands = [each.command for each in group if each.command]
    return Message(
        str(replace(worst, model=models, condition=where, kind=where)), worst.good, commands
    )


def _conditions(group: Sequence[Notice], cards: Sequence[ScorecardRecord]) -> str:
    """A kind is named only if the notice is that of each of its conditions that ran."""
    suite, model = group[0].suite, group[0].model
    names = list(dict.fromkeys(each.where for each in group if each.model == model))
    kinds = defaultdict(list)
    for card in cards:
        if (card.suite, card.model) == (suite, model):
            kinds[card.kind].append(card.condition)
    for kind, conditions in kinds.items():
        if len(conditions) > 1 and set(conditions) <= set(names):
            names = [name for name in names if name not in conditions]
            names.append(f"all {len(conditions)} of {kind}")
    return ", ".join(names)


def _remarks(event: Recorded) -> str:
    worse = "; ".join(explanations.change_text(each) for each in event.accepted)
    remarks = f", accepting {worse}" if worse else ""
    if event.too_small:
        remarks += (
            ". With {:,} items, the gate will often fail an equally good model as inconclusive if "
            "its answers differ. About {:,} would do"
        ).format(*event.too_small)
    return remarks
