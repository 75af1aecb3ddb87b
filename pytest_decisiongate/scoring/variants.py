"""The same decisions as shipped, at temperature 1, at a fitted temperature and at fitted cuts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.label_cuts import LabelCuts
from pytest_decisiongate.scoring.temperatures import InScopeTemperatures, Temperatures

Variant = Literal["shipped", "raw", "scaled", "scaled_in_scope", "tuned"]


@dataclass(eq=False)
class Variants:
    shipped: Decisions
    calibration: Decisions | None = None
    """Rows that were set aside to fit temperatures on. Without them, those are cross-fitted."""
    served_temperature: float | None = None
    stated_raw: Decisions | None = None
    """The model's own answers at temperature 1."""
    stored_scalings: dict[Variant, Mapping[str, Scaling]] = field(default_factory=dict)
    """By variant and question, what calibration rows gave that are no longer at hand."""
    scaled_means: Variant = "scaled"
    """An earlier report has the figures of `scaled_in_scope` under the name `scaled`."""

    def __getstate__(self) -> dict[str, object]:
        """Without what is quicker to compute again than to keep."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def unavailable(self, variant: Variant) -> str | None:
        """Why there is no such variant, if there is none."""
        if variant != "shipped" and self.shipped.has_picks:
            return f"{variant} is not available, as the log lacks the probabilities of most labels"
        if variant == "tuned" and not self.cuts.questions:
            return "tuned is not available, as only a multi-label question has a cut for each label"
        if variant != "raw" or self.served_temperature == 1 or self._has_raw_answers:
            return None
        if self.shipped.rounding:
            return "raw is not available, as the answers are rounded"
        if self.served_temperature is None:
            return "raw is not available, as the model's served_temperature is not set"
        return None

    @cached_property
    def raw(self) -> Decisions:
        if self.stated_raw and self._has_raw_answers:
            return self.stated_raw
        if self.unavailable("raw"):
            return self.shipped
        return self.shipped.scaled_by(self.undo_served_temperature)

    @property
    def undo_served_temperature(self) -> Scaling:
        return Scaling(1 / (self.served_temperature or 1))

    @cached_property
    def scaled(self) -> Decisions:
        return self.temperatures("scaled").held_out()

    @cached_property
    def scaled_in_scope(self) -> Decisions:
        return self.temperatures("scaled_in_scope").held_out()

    @cached_property
    def cuts(self) -> LabelCuts:
        return LabelCuts(self.shipped, self.calibration)

    @cached_property
    def tuned(self) -> Decisions:
        return self.shipped if self.unavailable("tuned") else self.cuts.held_out()

    def temperatures(
        self, variant: Variant, out_of_scope_share: float | None = None
    ) -> InScopeTemperatures:
        """Those that a scorecard of this variant reports."""
        if "scaled_in_scope" in (variant, self.scaled_means):
            return self._in_scope
        return self.deployed(out_of_scope_share)

    def deployed(self, out_of_scope_share: float | None = None) -> Temperatures:
        """Those of a policy. `out_of_scope_share` is that of real traffic, or else the rows'."""
        if out_of_scope_share not in self._deployed:
            self._deployed[out_of_scope_share] = Temperatures(
                self.shipped,
                self.calibration,
                self.stored_scalings.get("scaled"),
                out_of_scope_share,
            )
        return self._deployed[out_of_scope_share]

    @cached_property
    def _deployed(self) -> dict[float | None, Temperatures]:
        return {}

    @cached_property
    def _in_scope(self) -> InScopeTemperatures:
        stored = self.stored_scalings.get("scaled_in_scope")
        return InScopeTemperatures(self.shipped, self.calibration, stored)

    @cached_property
    def _has_raw_answers(self) -> bool:
        raw, answered = self.stated_raw, self.shipped.is_answered
        return raw is not None and bool(answered.any() and raw.is_answered[answered].all())
