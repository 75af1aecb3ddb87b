"""Reads the TOML files that users write, and words their mistakes."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import read_bytes, shown


class Section(BaseModel):
    """A TOML table in which an unknown key is a mistake."""

    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return table


SectionT = TypeVar("SectionT", bound=Section)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise DecisionGateError(f"{shown(path)} is not UTF-8. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DecisionGateError(f"{shown(path)} is not valid TOML: {error}.") from None


def validated(section: type[SectionT], table: Any, where: str) -> SectionT:
    try:
        return section.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            message = "this key is required"
        ending = "" if message.endswith((".", "?")) else "."
        raise DecisionGateError(f"{where}: {key}{': ' if key else ''}{message}{ending}") from None
