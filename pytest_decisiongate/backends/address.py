"""A server's URL, headers and query, whose secrets are read from the environment at each use."""

import os
import re
from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import quote, urlencode, urlsplit

from pytest_decisiongate.core.errors import DecisionGateError, Outage
from pytest_decisiongate.core.secrets import add_secret, without_secret

Pairs = dict[str, str | int] | str
"""A table, or from a spec `NAME=VALUE|NAME=VALUE`."""

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_CREDENTIAL = re.compile(
    r"(.*[-_])?(auth|authorization|cookie|(api)?key|token|secret|password|sig|signature)",
    re.IGNORECASE,
)
_OWN_HEADERS = {
    "content-type": "application/json",
    "accept": "application/json",
    "accept-encoding": "gzip",
    "user-agent": "pytest-decisiongate",
}


class Address:
    """`url` has no query, so that a message may quote it."""

    def __init__(
        self, url: str, key_variable: str, headers: Pairs, query: Pairs, own_headers: dict[str, str]
    ) -> None:
        self.url, self._key_variable = url, key_variable
        self._own_headers = _OWN_HEADERS | own_headers
        self._headers, self._query = _table("headers", headers), _table("query", query)
        # The variables that a refused login may be due to.
        self.logins = [
            variable
            for name, value in (*self._headers.items(), *self._query.items())
            for variable in _VARIABLE.findall(value)
            if _CREDENTIAL.fullmatch(name)
        ]
        self.key_variables = " and ".join(self.logins) or key_variable
        named = _VARIABLE.findall(" ".join((*self._headers.values(), *self._query.values())))
        for variable in (key_variable, *named):
            add_secret(os.environ.get(variable, "").strip())

    def identity(self) -> dict[str, dict[str, str]]:
        """What may change the answers. A variable stands in it by its name."""
        tables = {
            setting: {name: each for name, each in table.items() if not _CREDENTIAL.fullmatch(name)}
            for setting, table in (("headers", self._headers), ("query", self._query))
        }
        return {setting: table for setting, table in tables.items() if table}

    def filled(self, url: str | None, retries: int) -> tuple[str, dict[str, str]]:
        """The URL and headers to send. They are not kept, so that no repr can show a secret."""
        headers = self._own_headers | ({"x-typesafe-retry-count": str(retries)} if retries else {})
        if key := _secret(self._key_variable, spaces=False):
            headers["authorization"] = f"Bearer {key}"
        query = urlencode(_filled(self._query), quote_via=quote)
        return (url or self.url) + (query and f"?{query}"), headers | _filled(self._headers)

    def without_key(self, text: str) -> str:
        """Other secrets go when the text is quoted, since here they could be part of a label."""
        return without_secret(text, os.environ.get(self._key_variable, "").strip())


def checked_base_url(base_url: str, source: str) -> str:
    """The address without trailing slashes. It is never quoted, as it may hold a password."""
    try:
        url = urlsplit(base_url.strip())
        host = url.netloc.lower() if url.netloc.isascii() else url.netloc.encode("idna").decode()
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
        if re.fullmatch(r"(\d+\.){3}\d+", url.hostname or ""):
            ip_address(url.hostname or "")
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"[^!-~]", host):
        raise DecisionGateError(f"{source} must be an address such as http://localhost:8000.")
    if "@" in host or url.query or url.fragment:
        raise DecisionGateError(
            f"{source} must have no user, password or query. Keys come from the environment only, "
            "and the setting `query` takes parameters."
        )
    return f"{url.scheme}://{host}" + quote(url.path, safe="%/!$&'()*+,;=:@").rstrip("/")


def _table(setting: str, given: Pairs) -> dict[str, str]:
    """No message quotes a value, or a name that may be one."""
    if isinstance(given, str):
        pairs = filter(None, re.split(r"[|&]" if setting == "query" else r"\|", given))
        matches = [re.fullmatch(r"([^:=]*)[:=](.*)", pair, re.DOTALL) for pair in pairs]
        given = {each[1].strip() if each else "": each[2] if each else "" for each in matches}
    table = {}
    for name, written in given.items():
        value = str(written).strip()
        if not re.fullmatch(r"[\w.$\[\]-]+" if setting == "query" else r"[\w.-]+", name, re.ASCII):
            raise DecisionGateError(
                f"`{setting}` takes a table, or NAME=VALUE|NAME=VALUE. A name has letters, digits, "
                "dots, dashes and underscores."
            )
        if problem := _problem(name, value, setting == "headers"):
            raise DecisionGateError(f"{name!r} in `{setting}` {problem}")
        table[name.lower() if setting == "headers" else name] = value
    return table


def _problem(name: str, value: str, is_header: bool) -> str | None:
    if not value.isprintable() or (is_header and not value.isascii()):
        return "holds a line break or another character that cannot be sent. Remove it."
    if "${" in _VARIABLE.sub("", value):
        return "has a ${ that names no variable. Write it as in ${MY_API_KEY}."
    if _CREDENTIAL.fullmatch(name) and not _VARIABLE.search(value):
        return (
            "is a key, and keys come from the environment only. Write ${VARIABLE} in its place, "
            "and in a shell put the spec in single quotes."
        )
    if is_header and name.lower() in ("content-length", "transfer-encoding", "accept-encoding"):
        return "is set for each request. Remove it."
    return None


def _filled(table: Mapping[str, str]) -> dict[str, str]:
    def value_of(variable: re.Match[str]) -> str:
        if value := _secret(variable[1], spaces=True):
            return value
        raise Outage(f"{variable[1]} is not set, and the model's headers or query need it. Set it.")

    return {name: _VARIABLE.sub(value_of, value) for name, value in table.items()}


def _secret(variable: str, *, spaces: bool) -> str:
    value = os.environ.get(variable, "").strip()
    add_secret(value)
    if not (value.isascii() and value.isprintable()) or (" " in value and not spaces):
        raise Outage(
            f"{variable} holds {'' if spaces else 'spaces, '}line breaks, control characters or "
            "non-ASCII characters. Set it to the value alone."
        )
    return value
