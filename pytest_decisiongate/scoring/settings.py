"""`[tool.decisiongate]` in `pyproject.toml`. A run reads it before it has imported numpy."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from pytest_decisiongate.core.errors import suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.data.toml_file import Section, read_toml, validated

Share = Annotated[float, Field(ge=0, le=1)]


class Settings(Section):
    default_models: list[str] = Field(default=["tfidf"], min_length=1)
    models: dict[str, dict[str, Any]] = Field(default={})
    max_unanswered: Share = 0.05
    max_undetected: float = Field(default=0.10, gt=0, le=1)
    min_shared: Share = 0.8
    # A smaller level takes more swaps to resolve than a gate has time for.
    false_alarm_rate: float = Field(default=0.01, ge=0.001, le=0.5)
    risk: float = Field(default=0.05, gt=0, lt=1)
    guarantee: float = Field(default=0.9, gt=0, lt=1)
    comparison_margin: float = Field(default=0.02, ge=0, lt=1)
    hourly_rate: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    report_text: bool = True
    margins: dict[str, Annotated[float, Field(ge=0)]] = Field(default={})

    @property
    def policy_risk(self) -> float | Literal["auto"]:
        """A question with costs is promised a risk only if one was asked for."""
        return self.risk if "risk" in self.model_fields_set else "auto"

    def margin(self, measure: str) -> float:
        """How much worse a measure must be, beyond chance, for a gate to fail."""
        return (_default_margins() | self.margins)[measure]

    @field_validator("margins")
    @classmethod
    def _name_measures(cls, margins: dict[str, float]) -> dict[str, float]:
        if unknown := sorted(margins.keys() - _default_margins().keys()):
            known = suggest(unknown[0], _default_margins())
            raise ValueError(f"{unknown[0]!r} is not a measure that a gate tests. {known}")
        return margins


def _default_margins() -> dict[str, float]:
    from pytest_decisiongate.scoring.measures import GATED

    others = {"recall": 0.1, "coverage": 0.01, "grid": 0.03}
    return {name: gate.margin for name, (_, gate) in GATED.items()} | others


def read_settings(root: Path) -> Settings:
    """The settings in the nearest `pyproject.toml` at or above `root`."""
    for folder in (root, *root.parents):
        if (path := folder / "pyproject.toml").is_file():
            table = read_toml(path).get("tool", {}).get("decisiongate", {})
            return validated(Settings, table, f"{shown(path)}, [tool.decisiongate]")
    return Settings()
