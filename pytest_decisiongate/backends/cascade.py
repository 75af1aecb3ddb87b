"""Two models in a row, as one model. `run/escalation.py` does the asking."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field


@dataclass(kw_only=True)
class Cascade:
    """The model `first`, and below a confidence of `threshold` the model `second`."""

    first: str
    second: str
    threshold: Annotated[float, Field(ge=0, le=1)]
    per: Literal["decision", "request"] = "decision"
