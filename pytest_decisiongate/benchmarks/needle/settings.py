"""The `[settings]` table, and the cells that it spans."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from pytest_decisiongate.core.errors import suggest
from pytest_decisiongate.data.toml_file import Section

AXIS_OF_PART = {
    "records": "depth",
    "prose": "depth",
    "selection": "options",
    "event_lookup": "updates",
    "final_state": "updates",
    "with_summary": "updates",
    "judge_summary": "updates",
}
"""What each part varies, beside length."""
MOST_OPTIONS = 255
MOST_REQUESTS = 50_000
_MOST_VALUES = 10
_FULL = {
    "lengths": (1024, 2048, 4096, 8192, 16384, 20480),
    "options": (2, 4, 8, 16, 32, 64),
    "updates": (1, 2, 4, 8, 16),
}
_LONGEST_PROSE_OF_FULL = 28672
EXAMPLE = """\
grid = "default"  # "full" is 7,650 requests; any key below overrides the grid's
parts = ["records", "prose", "selection", "event_lookup", "final_state",
         "with_summary", "judge_summary"]
lengths = [384, 3072]  # in tokens
depths = [0.1, 0.5, 0.9]
options = [4, 16]
updates = [1, 8]
scenarios = 10
orders = 3
filler = "essays.txt"  # your own prose, beside this file
tokenizer = "tokenizer.json"  # or a Hugging Face repository that has one
"""


class Cell(NamedTuple):
    part: str
    length: int
    level: float
    """The depth, option count or number of updates."""
    summary: Literal["true", "stale"] | None

    @property
    def axis(self) -> str:
        return AXIS_OF_PART[self.part]

    @property
    def segments(self) -> dict[str, str]:
        factors = {"part": self.part, "length": str(self.length), self.axis: f"{self.level:g}"}
        return factors | ({"summary": self.summary} if self.summary else {})


def _ascending(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not 1 <= len(values) <= _MOST_VALUES:
        raise ValueError(f"list 1 to {_MOST_VALUES} values")
    return tuple(sorted(set(values)))


_Axis = AfterValidator(_ascending)
_Depth = Annotated[float, Field(ge=0, le=1, strict=True), AfterValidator(lambda x: round(x, 3))]


class Settings(Section):
    grid: Literal["default", "full"] = "default"
    parts: tuple[str, ...] = Field(tuple(AXIS_OF_PART), min_length=1)
    lengths: Annotated[
        tuple[Annotated[int, Field(ge=256, le=131_072, strict=True)], ...], _Axis
    ] = (384, 3072)
    depths: Annotated[tuple[_Depth, ...], _Axis] = (0.1, 0.5, 0.9)
    options: Annotated[
        tuple[Annotated[int, Field(ge=2, le=MOST_OPTIONS, strict=True)], ...], _Axis
    ] = (4, 16)
    updates: Annotated[tuple[Annotated[int, Field(ge=1, le=64, strict=True)], ...], _Axis] = (1, 8)
    scenarios: int = Field(10, ge=1, le=100, strict=True)
    orders: int = Field(3, ge=1, le=4, strict=True)
    filler: str | None = Field(None, min_length=1)
    tokenizer: str | None = Field(None, min_length=1)

    def values(self, axis: str) -> tuple[Any, ...]:
        """An axis as it was set, or else as the grid has it."""
        own: tuple[Any, ...] = getattr(self, axis)
        return _FULL.get(axis, own) if self._from_full_grid(axis) else own

    def cells(self) -> Iterator[Cell]:
        for part in (each for each in AXIS_OF_PART if each in self.parts):
            lengths = self.values("lengths")
            if part == "prose" and self._from_full_grid("lengths"):
                lengths += (_LONGEST_PROSE_OF_FULL,)
            levels = self.values(AXIS_OF_PART[part].removesuffix("s") + "s")
            summaries: tuple[Any, ...] = ("true", "stale") if "summary" in part else (None,)
            for length, level, summary in product(lengths, levels, summaries):
                yield Cell(part, length, level, summary)

    def _from_full_grid(self, axis: str) -> bool:
        return self.grid == "full" and axis not in self.model_fields_set

    @field_validator("parts")
    @classmethod
    def _known_parts(cls, parts: tuple[str, ...]) -> tuple[str, ...]:
        for part in parts:
            if part not in AXIS_OF_PART:
                raise ValueError(f"there is no part {part!r}. {suggest(part, AXIS_OF_PART)}")
        return parts

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        requests = len(list(self.cells())) * self.scenarios * self.orders
        if requests > MOST_REQUESTS:
            raise ValueError(
                f"these make {requests:,} requests, and the limit is {MOST_REQUESTS:,}. "
                "Shorten an axis"
            )
        return self
