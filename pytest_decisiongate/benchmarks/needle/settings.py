"""The `[settings]` table, and the cells that it spans."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from pytest_decisiongate.core.errors import suggest
from pytest_decisiongate.data.toml_file import Section

_USUAL_PARTS = {
    "records": "depth",
    "prose": "depth",
    "selection": "options",
    "event_lookup": "updates",
    "final_state": "updates",
    "with_summary": "updates",
    "judge_summary": "updates",
}
AXIS_OF_PART = _USUAL_PARTS | {
    "lookalikes": "lookalikes",
    "conflicts": "conflicts",
    "overwritten": "updates",
    "running_count": "updates",
}
"""What each part varies, beside length."""
MOST_OPTIONS = 255
MOST_REQUESTS = 50_000
_MOST_VALUES = 10
_FULL: dict[str, Any] = {
    "lengths": (1024, 2048, 4096, 8192, 16384, 20480),
    "options": (2, 4, 8, 16, 32, 64),
    "updates": (1, 2, 4, 8, 16),
    "scenarios": 10,
    "orders": 3,
}
_LONGEST_PROSE_OF_FULL = 28672
EXAMPLE = """\
grid = "default"  # "full" is 7,650 requests; any key below overrides the grid's
parts = ["records", "prose", "selection", "event_lookup", "final_state",
         "with_summary", "judge_summary"]
# More parts: "lookalikes", "conflicts", "overwritten" and "running_count"
lengths = [384, 3072]  # in tokens
depths = [0.1, 0.5, 0.9]
options = [4, 16]
updates = [1, 8]
scenarios = 40
orders = 1
filler = "essays.txt"  # your own prose, beside this file
tokenizer = "tokenizer.json"  # or a Hugging Face repository that has one
"""


class Cell(NamedTuple):
    part: str
    length: int
    level: float
    """Its value on the part's own axis."""
    summary: Literal["true", "stale"] | None

    @property
    def axis(self) -> str:
        return AXIS_OF_PART[self.part]

    @property
    def segments(self) -> dict[str, str]:
        factors = {"part": self.part, "length": str(self.length), self.axis: f"{self.level:g}"}
        return factors | ({"summary": self.summary} if self.summary else {})


def options_offered(part: str, level: float) -> int:
    return {"selection": int(level), "judge_summary": 2}.get(part, 4)


def _ascending(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not 1 <= len(values) <= _MOST_VALUES:
        raise ValueError(f"list 1 to {_MOST_VALUES} values")
    return tuple(sorted(set(values)))


_Axis = AfterValidator(_ascending)
_Depth = Annotated[float, Field(ge=0, le=1, strict=True), AfterValidator(lambda x: round(x, 3))]


class Settings(Section):
    edition: ClassVar[int] = 2

    grid: Literal["default", "full"] = "default"
    parts: tuple[str, ...] = Field(tuple(_USUAL_PARTS), min_length=1)
    lengths: Annotated[
        tuple[Annotated[int, Field(ge=256, le=131_072, strict=True)], ...], _Axis
    ] = (384, 3072)
    depths: Annotated[tuple[_Depth, ...], _Axis] = (0.1, 0.5, 0.9)
    options: Annotated[
        tuple[Annotated[int, Field(ge=2, le=MOST_OPTIONS, strict=True)], ...], _Axis
    ] = (4, 16)
    updates: Annotated[tuple[Annotated[int, Field(ge=1, le=64, strict=True)], ...], _Axis] = (1, 8)
    lookalikes: Annotated[tuple[Annotated[int, Field(ge=0, le=32, strict=True)], ...], _Axis] = (
        0,
        8,
    )
    conflicts: Annotated[tuple[Annotated[int, Field(ge=0, le=16, strict=True)], ...], _Axis] = (
        0,
        4,
    )
    # With fewer, a gate cannot rule out a loss of 0.10 once a few answers have changed.
    scenarios: int = Field(40, ge=1, le=100, strict=True)
    orders: int = Field(1, ge=1, le=4, strict=True)
    filler: str | None = Field(None, min_length=1)
    tokenizer: str | None = Field(None, min_length=1)

    def value(self, key: str) -> Any:
        """A setting as it was given, or else as the grid has it."""
        own = getattr(self, key)
        return _FULL.get(key, own) if self._from_full_grid(key) else own

    def cells(self) -> Iterator[Cell]:
        # Two parts are named after their axes, and setting one of those switches its part on.
        chosen = {*self.parts, *self.model_fields_set}
        for part in (each for each in AXIS_OF_PART if each in chosen):
            lengths = self.value("lengths")
            if part == "prose" and self._from_full_grid("lengths"):
                lengths += (_LONGEST_PROSE_OF_FULL,)
            levels = self.value(AXIS_OF_PART[part].removesuffix("s") + "s")
            summaries: tuple[Any, ...] = ("true", "stale") if "summary" in part else (None,)
            for length, level, summary in product(lengths, levels, summaries):
                yield Cell(part, length, level, summary)

    def _from_full_grid(self, key: str) -> bool:
        return self.grid == "full" and key not in self.model_fields_set

    @field_validator("parts")
    @classmethod
    def _known_parts(cls, parts: tuple[str, ...]) -> tuple[str, ...]:
        for part in parts:
            if part not in AXIS_OF_PART:
                raise ValueError(f"there is no part {part!r}. {suggest(part, AXIS_OF_PART)}")
        return parts

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        requests = len(list(self.cells())) * self.value("scenarios") * self.value("orders")
        if requests > MOST_REQUESTS:
            raise ValueError(
                f"these make {requests:,} requests, and the limit is {MOST_REQUESTS:,}. "
                "Shorten an axis"
            )
        return self


class FirstSettings(Settings):
    """Those of a suite whose manifest has no `edition`."""

    edition: ClassVar[int] = 1

    scenarios: int = Field(10, ge=1, le=100, strict=True)
    orders: int = Field(3, ge=1, le=4, strict=True)
