"""One exchange with a server, bounded in time and size, through the environment's proxy."""

import http.client
import os
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote
from urllib.request import getproxies

import certifi
import urllib3
from urllib3.exceptions import HTTPError, LocationParseError, ProxySchemeUnknown
from urllib3.util import Url, parse_url

from pytest_decisiongate.core.errors import DecisionGateError, Outage

MAX_REPLY_BYTES = 16 * 2**20


class NoReply(Exception):
    """The message names the fault, and may quote what the server sent."""


class TooLarge(Exception):
    pass


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str


def checked_base_url(base_url: str, source: str) -> str:
    """The address without trailing slashes. It is never quoted, as it may hold a password."""
    try:
        url = parse_url(base_url.strip())
    except LocationParseError:
        url = Url()
    if url.scheme not in ("http", "https") or not url.host:
        raise DecisionGateError(f"{source} must be an address such as http://localhost:8000.")
    if url.auth or url.query or url.fragment:
        raise DecisionGateError(
            f"{source} must have no user, password or query. Keys come from the environment only."
        )
    return str(url).rstrip("/?#")


class Connections:
    """To one URL. Any number of threads may post at once."""

    def __init__(self, url: str, most: int, timeout: float) -> None:
        self._url = url
        self._settings: dict[str, Any] = {"maxsize": most, "timeout": timeout, "retries": False}
        self._opened: urllib3.PoolManager | None = None
        self._opening = threading.Lock()

    def post(self, body: bytes, headers: Mapping[str, str]) -> Response:
        content = bytearray()
        try:
            response = self.open().urlopen(
                "POST", self._url, body=body, headers=headers, redirect=False, preload_content=False
            )
            for chunk in response.stream():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    response.close()
                    raise TooLarge
        except HTTPError as error:
            raise NoReply(_cause(error)) from None
        return Response(response.status, response.headers, content.decode(errors="replace"))

    def close(self) -> None:
        if self._opened:
            self._opened.clear()

    def open(self) -> urllib3.PoolManager:
        """On first use: certificates are slow to load, and an offline run needs none."""
        with self._opening:
            if self._opened is None:
                is_secure = self._url.startswith("https:")
                tls = {"ssl_context": _trusting_the_usual()} if is_secure else {}
                self._opened = _manager(self._url, self._settings | tls)
                pool = self._opened.connection_from_url(self._url)
                ours = {"response_class": _Response}
                pool.ConnectionCls = type("Connection", (pool.ConnectionCls,), ours)
            return self._opened


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        """A socket's timeout is for each read, so a reply that drips would have no end."""
        super().__init__(sock, *arguments, **options)
        raw, deadline = self.fp.raw, time.monotonic() + (sock.gettimeout() or 0)
        read_into = raw.readinto

        def in_time(buffer: Any) -> int | None:
            if time.monotonic() > deadline:
                raise TimeoutError("the reply did not end in time")
            return read_into(buffer)

        raw.readinto = in_time  # type: ignore[method-assign]

    def _read_status(self) -> tuple[str, int, str]:
        """Of the interim replies that may precede the real one, the library skips only 100."""
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if 101 < status < 200 else status, reason


def _manager(url: str, settings: Mapping[str, Any]) -> urllib3.PoolManager:
    if not getproxies():
        return urllib3.PoolManager(**settings)
    from requests.utils import get_environ_proxies, select_proxy

    if not (address := select_proxy(url, get_environ_proxies(url))):
        return urllib3.PoolManager(**settings)
    try:
        proxy = parse_url(address if "://" in address else f"http://{address}")
        login = proxy.auth and unquote(proxy.auth if ":" in proxy.auth else f"{proxy.auth}:")
        headers = urllib3.make_headers(proxy_basic_auth=login, proxy_basic_auth_encoding="utf-8")
        return urllib3.ProxyManager(
            str(proxy._replace(auth=None)), proxy_headers=headers, **settings
        )
    except (LocationParseError, ProxySchemeUnknown):
        raise Outage(
            "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is no http:// or https:// address. "
            "Correct it, or list the server in NO_PROXY."
        ) from None


def _trusting_the_usual() -> ssl.SSLContext:
    """The system's authorities, which SSL_CERT_FILE replaces, and Mozilla's where it has none."""
    context = ssl.create_default_context()
    if not os.environ.get("SSL_CERT_FILE"):
        context.load_verify_locations(certifi.where())
    return context


def _cause(error: BaseException) -> str:
    """The library's own messages are mostly the reprs of its objects."""
    while (inner := error.__cause__ or error.__context__) is not None:
        error = inner
    return f"{type(error).__name__}: {error}"
