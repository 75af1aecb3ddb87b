"""The base of every backend that asks a server."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from pytest_decisiongate.backends.address import Address, Pairs
from pytest_decisiongate.backends.http import Endpoint

# Upper case only, so that a key given here by mistake is refused instead of printed.
VariableName = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]


@dataclass(kw_only=True)
class RemoteModel:
    """A subclass calls `_connect` once, and then posts to `self._endpoint`."""

    model: str
    base_url: str
    api_key_env: VariableName
    headers: Pairs = field(default_factory=dict)
    query: Pairs = field(default_factory=dict)
    concurrency: PositiveInt = 32
    timeout: PositiveFloat = 60.0
    retries: NonNegativeInt = 4
    max_wait: PositiveFloat = 90.0
    served_temperature: PositiveFloat | None = None

    def close(self) -> None:
        self._endpoint.close()

    def _connect(self, url: str, own_headers: dict[str, str]) -> None:
        self._address = Address(url, self.api_key_env, self.headers, self.query, own_headers)
        self._endpoint = Endpoint(
            self._address, self.concurrency, self.timeout, self.retries, self.max_wait
        )
