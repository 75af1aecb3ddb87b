"""Turns cells into items, and renders an item's context when it is asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from random import Random

from pytest_decisiongate.benchmarks.needle.filler import Filler, Prose
from pytest_decisiongate.benchmarks.needle.logs import (
    LAST_UPDATE,
    RULES,
    Entry,
    Log,
    bystanders,
    listed,
    log_text,
)
from pytest_decisiongate.benchmarks.needle.records import Records
from pytest_decisiongate.benchmarks.needle.settings import Cell, Settings, options_offered
from pytest_decisiongate.benchmarks.needle.stories import STORIES, Story
from pytest_decisiongate.benchmarks.needle.tokens import Tokenizer
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.core.question import Question

VERSION = 1
"""Raise it with any change to a rendered context, which manifests cannot otherwise see."""
_FILLERS_KEPT = 40
_GOLDEN_RATIO = (1 + 5**0.5) / 2
# Two options have only two orders, so the third and fourth come in other words.
_VERDICTS = (
    {"agrees": "The summary agrees with the log", "differs": "The summary differs from the log"},
    {"agrees": "The log bears the summary out", "differs": "The log proves the summary wrong"},
)


@dataclass(frozen=True, kw_only=True)
class NeedleItem(LazyItem):
    cell: Cell
    order: int


class Generator:
    def __init__(self, seed: int, settings: Settings, tokenizer: Tokenizer, prose: Prose) -> None:
        self._seed, self._settings, self._prose = seed, settings, prose
        self._count = tokenizer.count
        self._scenarios: int = settings.value("scenarios")
        self._orders: int = settings.value("orders")
        self._cells = list(settings.cells())
        self._longest = max(cell.length for cell in self._cells)
        sources = {"filler": prose.sha256, "tokenizer": tokenizer.sha256}
        self.sources = {name: sha256 for name, sha256 in sources.items() if sha256}
        """The SHA-256 of each file of the user's that the contexts depend on."""
        self._recipe = {"generator": "needle", "version": VERSION, "seed": seed, **self.sources}
        self._records = cache(self._new_records)
        self._log = cache(self._new_log)
        self._story = cache(self._new_story)
        self._text_filler = lru_cache(2 * _FILLERS_KEPT)(self._new_text_filler)
        self._log_filler = lru_cache(2 * _FILLERS_KEPT)(self._new_log_filler)

    def items(self) -> Iterator[NeedleItem]:
        """A scenario at a time, so that few fillers need be kept."""
        for scenario in range(self._scenarios):
            for cell in self._cells:
                make = self._log_item if cell.axis == "updates" else self._record_item
                make = self._story_item if cell.part in STORIES else make
                yield from (make(cell, scenario, order) for order in range(self._orders))

    def _record_item(self, cell: Cell, scenario: int, order: int) -> NeedleItem:
        records = self._records(scenario)
        offered, present, lookalikes = options_offered(cell.part, cell.level), 4, 0
        depth = cell.level if cell.axis == "depth" else self._depth(scenario, order)
        if cell.part == "selection":
            present = max(self._settings.value("options"))
        elif cell.part == "lookalikes":
            lookalikes = int(cell.level)
            present = max(present, 1 + lookalikes)
        _check_room(cell, records.size(present, lookalikes), f"{present} records")
        gold, *wrong = records.codes[:offered]
        self._random(scenario, order).shuffle(wrong)
        wrong.insert(self._place(scenario, order, offered), gold)
        question = _choice(f"Which code does user {records.target} have?", wrong)

        def render() -> str:
            filler = self._text_filler(scenario, cell.part == "prose")
            return records.context(filler, cell.length, present, depth, lookalikes)

        return self._item(
            cell, scenario, order, render, question, gold, depth=depth, records=present
        )

    def _log_item(self, cell: Cell, scenario: int, order: int) -> NeedleItem:
        log = self._log(scenario, int(cell.level))
        history, random = log.history, self._random(scenario, order)
        _check_room(cell, log.size, f"{cell.level} updates")
        summary = {"true": history.final, "stale": history.stale, None: None}[cell.summary]

        def render() -> str:
            return log.context(self._log_filler(scenario, bystanders), cell.length, summary)

        make = partial(self._item, cell, scenario, order, render)
        if cell.part == "judge_summary":
            verdicts = list(_VERDICTS[order // 2].items())[:: -1 if (scenario + order) % 2 else 1]
            asked = f"{RULES} Is the summary of user {log.target} right at the end of the log?"
            question = Question.choice(asked, dict(verdicts), neutral=True)
            return make(question, "agrees" if cell.summary == "true" else "differs")

        if cell.part == "event_lookup":
            gold, *wrong = log.lookup_options
            random.shuffle(wrong)
            wrong.insert(self._place(scenario, order, 4), gold)
            asked = f"Which project does user {log.target} join or leave on day {LAST_UPDATE}?"
            return make(_choice(asked, wrong), gold)

        corners = history.final, history.stale, history.sideways, history.opposite
        options = self._square(scenario, order, list(map(listed, corners)))
        asked = f"{RULES} Which projects is user {log.target} in at the end of the log?"
        return replace(
            make(_choice(asked, options), listed(history.final)), lure=listed(history.stale)
        )

    def _story_item(self, cell: Cell, scenario: int, order: int) -> NeedleItem:
        story = self._story(cell.part, scenario, int(cell.level))
        size = sum(self._count(entry.text) for entry in story.entries)
        _check_room(cell, size, f"{cell.level} {cell.axis}")

        def render() -> str:
            filler = self._log_filler(scenario, STORIES[cell.part].bystanders)
            return log_text(story.entries, filler, cell.length - size)

        question = _choice(story.asked, self._square(scenario, order, story.options))
        item = self._item(cell, scenario, order, render, question, story.options[0])
        return replace(item, lure=story.lure)

    def _square(self, scenario: int, order: int, corners: Sequence[str]) -> list[str]:
        """The order to offer them in, from the right one, its two neighbours and its opposite.

        Opposite corners may be of one length. In mirrored places, each comes first as often.
        """
        right, *neighbours, opposite = corners
        options = self._random(scenario, order).sample(neighbours, 2)
        place = self._place(scenario, order, 4)
        for at, option in sorted({place: right, 3 - place: opposite}.items()):
            options.insert(at, option)
        return options

    def _item(
        self,
        cell: Cell,
        scenario: int,
        order: int,
        render: Callable[[], str],
        question: Question,
        gold: str,
        **recipe: float,
    ) -> NeedleItem:
        cluster = f"s{scenario + 1:02d}"
        return NeedleItem(
            id="-".join([cluster, *cell.segments.values(), str(order + 1)]),
            questions={cell.part: question},
            gold={cell.part: gold},
            cluster=cluster,
            segments=cell.segments,
            recipe=self._recipe | {"scenario": scenario + 1} | recipe,
            render=render,
            cell=cell,
            order=order,
        )

    def _spread(self, scenario: int, order: int) -> float:
        """A cell's requests lie evenly from 0 to 1, and a scenario's orders far apart."""
        scenarios = self._scenarios
        return (order * scenarios + scenario + 0.5) / (self._orders * scenarios)

    def _depth(self, scenario: int, order: int) -> float:
        """For a part with no axis of depth: spread evenly, and out of step with gold's place."""
        if self._orders == 1 and self._settings.edition > 1:
            mixed = sorted(range(self._scenarios), key=lambda each: each * _GOLDEN_RATIO % 1)
            return round(self._spread(mixed.index(scenario), 0), 4)
        turn = (order + scenario) % self._orders
        return round(self._spread(self._scenarios - 1 - scenario, turn), 4)

    def _place(self, scenario: int, order: int, options: int) -> int:
        """The same in every cell, so that a liking for one place cannot look like a drop."""
        return int(self._spread(scenario, order) * options)

    def _random(self, scenario: int, order: int) -> Random:
        return Random(f"{self._stream(scenario)}:order:{order}")

    def _stream(self, scenario: int) -> str:
        return f"{self._seed}:{scenario}"

    def _new_records(self, scenario: int) -> Records:
        return Records(self._stream(scenario), self._count)

    def _new_log(self, scenario: int, updates: int) -> Log:
        return Log(self._stream(scenario), updates, _corner(scenario, updates), self._count)

    def _new_story(self, part: str, scenario: int, level: int) -> Story:
        return STORIES[part].draw(self._stream(scenario), level, _corner(scenario, level))

    def _new_text_filler(self, scenario: int, is_prose: bool) -> Filler[str]:
        prose = self._prose.stream(Random(f"{self._stream(scenario)}:prose"))
        lines = prose if is_prose else self._records(scenario).fillers()
        return Filler(lines, self._count, self._longest)

    def _new_log_filler(
        self, scenario: int, source: Callable[[str], Iterator[Entry]]
    ) -> Filler[Entry]:
        entries = source(self._stream(scenario))
        return Filler(entries, lambda entry: self._count(entry.text), self._longest)


def _corner(scenario: int, level: int) -> int:
    """Ten scenarios do not divide among four corners, so each doubling starts two further on."""
    return scenario + 2 * level.bit_length()


def _choice(instructions: str, options: list[str]) -> Question:
    return Question.choice(instructions, {each: each for each in options}, neutral=True)


def _check_room(cell: Cell, needed: int, what: str) -> None:
    if needed > cell.length:
        raise DecisionGateError(
            f"{what} take {needed:,} tokens in {cell.part}, which is more than the length "
            f"{cell.length:,}. In [settings], raise `lengths` or lower `{cell.axis}`."
        )
