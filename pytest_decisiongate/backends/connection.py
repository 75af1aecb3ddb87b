"""One exchange with a server, bounded in time and size, through the environment's proxy."""

import logging
import math
import os
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple
from urllib.request import getproxies

import httpx

from pytest_decisiongate.backends.http_errors import Fault, Meaning
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.secrets import redacted_excerpt

_MAX_REPLY_BYTES = 16 * 2**20
# httpx unpacks each read whole, and with other encodings one read can fill the memory.
_ENCODINGS = ("", "identity", "gzip", "deflate")

# These log URLs and headers, which may hold keys. Only our own requests are kept out of them.
_IS_OURS = ContextVar("is_ours", default=False)
for _log in ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy", "httpcore.socks"):
    logging.getLogger(_log).addFilter(lambda _: not _IS_OURS.get())


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str
    seconds: float


class Connections:
    """To one server, with a client for each request in flight: one big pool is far slower."""

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._parsed_url, self._timeout = url, httpx.URL(url), timeout
        self._tls = _tls_context(url)
        self._idle: list[_Line] = []
        self._busy: set[_Line] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="decisiongate-deadlines", daemon=True).start()

    def send(self, url: str, body: bytes | None, headers: Mapping[str, str]) -> Response:
        """A POST, or with no `body` a GET. Raises `Fault` if no whole reply comes."""
        try:
            line = self._idle.pop()
        except IndexError:
            line = _Line(self._client(), self._timeout)
        self._busy.add(line)
        ours = _IS_OURS.set(True)
        try:
            return line.exchange(self._parsed_url if url == self._url else url, body, headers)
        finally:
            _IS_OURS.reset(ours)
            self._busy.remove(line)
            self._idle.append(line)
            if self._closed.is_set():
                self.close()

    def close(self) -> None:
        self._closed.set()
        with suppress(IndexError):
            while True:
                self._idle.pop().client.close()

    def _client(self) -> httpx.Client | httpx.HTTPTransport:
        """With no proxy, the bare transport spares a client's work on cookies and redirects."""
        if not getproxies() or _is_in_no_proxy(self._parsed_url.host):
            return httpx.HTTPTransport(verify=self._tls)
        try:
            return httpx.Client(verify=self._tls)
        except (ValueError, ImportError, httpx.InvalidURL):
            raise Outage(
                "the proxy settings in HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY cannot be "
                "used. Correct them (SOCKS needs httpx[socks]), or list the server in NO_PROXY."
            ) from None

    def _watch(self) -> None:
        """httpx's timeout is for each read, so a reply that drips would have no end."""
        while not self._closed.wait(min(self._timeout / 10, 1)):
            for line in self._busy.copy():
                if line.socket and time.monotonic() > line.deadline:
                    with suppress(OSError):  # A TLS socket's own method is not safe from here.
                        socket.socket.shutdown(line.socket, socket.SHUT_RDWR)


class _Line:
    def __init__(self, client: httpx.Client | httpx.HTTPTransport, timeout: float) -> None:
        self.client, self._timeout, self.deadline = client, timeout, math.inf
        self.socket: socket.socket | None = None
        self._extensions = {"trace": self._trace, "timeout": httpx.Timeout(timeout).as_dict()}

    def exchange(
        self, url: httpx.URL | str, body: bytes | None, headers: Mapping[str, str]
    ) -> Response:
        started, self.deadline, problem = time.monotonic(), math.inf, None
        method, extensions = "GET" if body is None else "POST", self._extensions
        try:
            sent = httpx.Request(method, url, content=body, headers=headers, extensions=extensions)
            if isinstance(self.client, httpx.Client):
                response = self.client.send(sent, stream=True)
            else:
                response = self.client.handle_request(sent)
            text = _text(response)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            problem = redacted_excerpt(f"{type(error).__name__}: {error}", 200).rstrip(":. ")
        if time.monotonic() > self.deadline:
            problem = f"the reply did not end within {self._timeout:g} seconds"
        if problem:
            raise Fault(Meaning.TRANSIENT, problem)
        return Response(response.status_code, response.headers, text, time.monotonic() - started)

    def _trace(self, event: str, details: Mapping[str, Any]) -> None:
        if event == "http11.send_request_headers.started":
            self.deadline = time.monotonic() + self._timeout
        elif event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self.socket = details["return_value"].get_extra_info("socket")


def _text(response: httpx.Response) -> str:
    content = bytearray()
    try:
        if response.headers.get("content-encoding", "").lower() not in _ENCODINGS:
            raise Fault(Meaning.UNSURE, "the reply has a Content-Encoding that was not asked for")
        for chunk in response.iter_bytes():
            if len(content) + len(chunk) > _MAX_REPLY_BYTES:
                raise Fault(Meaning.BLOCKED, "the reply is over 16 MB, the limit")
            content += chunk
    finally:
        response.close()
    return content.decode(errors="replace")


def _is_in_no_proxy(host: str) -> bool:
    """httpx reads the other forms, but no ranges such as 10.0.0.0/8."""
    for entry in map(str.strip, getproxies().get("no", "").split(",")):
        with suppress(ValueError):
            if entry == host or ip_address(host) in ip_network(entry, strict=False):
                return True
    return False


def _tls_context(url: str) -> ssl.SSLContext:
    """Mozilla's authorities and the system's, unless SSL_CERT_FILE names others."""
    if not url.startswith("https:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Certificates are slow to load.
    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        raise Outage(f"cannot read SSL_CERT_FILE: {error}. Correct it, or unset it.") from None
    if not os.environ.get("SSL_CERT_FILE"):
        context.load_default_certs()
    return context
