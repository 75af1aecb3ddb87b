"""TypeSafe's hosted Jev: System One with its address, key, price and limits."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import NonNegativeFloat, PositiveInt

from pytest_decisiongate.backends.connection import checked_base_url
from pytest_decisiongate.backends.remote import VariableName
from pytest_decisiongate.backends.systemone import SystemOne
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import Outage


def _address() -> str:
    address = os.environ.get("TYPESAFE_BASE_URL", "").strip() or "https://api.typesafe.ai"
    return checked_base_url(address, "TYPESAFE_BASE_URL")


@dataclass(kw_only=True)
class Jev(SystemOne):
    """TypeSafe's hosted Jev."""

    model: str = "jev-latest"
    base_url: str = field(default_factory=_address)
    api_key_env: VariableName = "TYPESAFE_API_KEY"
    price: NonNegativeFloat | None = 0.042
    max_options: PositiveInt | None = 255
    max_levels: PositiveInt | None = 10

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        if not os.environ.get(self.api_key_env, "").strip():
            raise Outage(f"{self.api_key_env} is not set. Set it to your TypeSafe API key.")
        return super().answer(requests)
