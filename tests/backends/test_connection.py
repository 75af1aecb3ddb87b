"""Certificates, proxies and connections, against servers on loopback."""

import base64
import gzip
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
import trustme

from pytest_decisiongate.backends.connection import Connections
from pytest_decisiongate.backends.http_errors import Fault
from pytest_decisiongate.core.errors import Outage

from support.server import Response, Server

BODY = b'{"state": "Hi", "questions": {}}'


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def post(url, timeout=5):
    with closing(Connections(url, timeout)) as connections:
        return connections.send(f"{url}/v1", BODY, {"Authorization": "Bearer key"})


@pytest.fixture
def secure(tmp_path):
    """Starts a server with a certificate for a name, and gives the file of its authority."""
    authority, servers = trustme.CA(), []
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")

    def start(name="127.0.0.1"):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        servers.append(Server(context))
        return servers[-1], str(tmp_path / "authority.pem")

    yield start
    for server in servers:
        server.close()


def test_a_certificate_must_come_from_a_trusted_authority(secure, monkeypatch):
    server, authority = secure()
    with pytest.raises(Fault, match="certificate verify failed"):
        post(server.url)
    assert not server.requests
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    assert post(server.url).status == 200


def test_a_certificate_must_name_the_server(secure, monkeypatch):
    server, authority = secure("another.test")
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    with pytest.raises(Fault, match="mismatch"):
        post(server.url)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
def test_a_proxy_gets_the_request_and_its_own_login(server, monkeypatch, variable):
    monkeypatch.setenv(variable, server.url.replace("//", "//ann:p%40%C5%9B@"))
    with closing(Server()) as target:
        assert post(target.url).status == 200
        assert (server.paths, target.paths) == ([f"{target.url}/v1"], [])
        login = server.headers[0]["Proxy-Authorization"]
        assert login == f"Basic {base64.b64encode('ann:p@ś'.encode()).decode()}"

        monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.0/8")
        post(target.url)
        assert target.paths == ["/v1"]
        assert "Proxy-Authorization" not in target.headers[0]


def test_https_goes_through_a_tunnel_that_does_not_see_the_key(secure, monkeypatch):
    server, authority = secure()
    seen = []

    def pipe(source, sink):
        with suppress(OSError):
            while piece := source.recv(65536):
                seen.append(piece)
                sink.sendall(piece)

    class Tunnel(StreamRequestHandler):
        def handle(self):
            seen.extend(iter(self.rfile.readline, b"\r\n"))
            with socket.create_connection(server.server_address) as onward:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=pipe, args=(onward, self.connection), daemon=True).start()
                pipe(self.connection, onward)

    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("SSL_CERT_FILE", authority)
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{proxy.server_address[1]}")
        assert post(server.url).status == 200
    assert seen[0].startswith(f"CONNECT 127.0.0.1:{server.server_port} ".encode())
    assert b"Bearer" not in b"".join(seen)


@pytest.mark.parametrize(
    "address", ["ftp://ann:secret@127.0.0.1:9", "http://ann:secret@127.0.0.1:x"]
)
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(server, monkeypatch, address):
    monkeypatch.setenv("HTTP_PROXY", address)
    with pytest.raises(Outage, match="list the server in NO_PROXY") as error:
        post(server.url)
    assert "secret" not in str(error.value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert post(server.url).status == 200


def test_a_missing_file_of_authorities_matters_for_https_only(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    assert post(server.url).status == 200
    with pytest.raises(Outage, match="cannot read SSL_CERT_FILE"):
        post(server.url.replace("http", "https"))


def packed(content, encoding=b"gzip"):
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: %s\r\n\r\n" % encoding
    return lambda _: iter([head, gzip.compress(content, 1)])


def test_the_limit_on_size_is_on_the_unpacked_reply(server):
    server.respond = packed(b"{}")
    assert post(server.url).text == "{}"
    server.respond = packed(b" " * (16 * 2**20 + 1))
    with pytest.raises(Fault, match="over 16 MB"):
        post(server.url)
    server.respond = packed(gzip.compress(b"{}"), b"gzip, gzip")
    with pytest.raises(Fault, match="Content-Encoding"):
        post(server.url)


@pytest.mark.parametrize("start", [b"X-Padding: ", b"\r\n"], ids=["headers", "body"])
def test_a_reply_that_drips_over_tls_is_given_up(secure, monkeypatch, start):
    server, authority = secure()
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    outlasted = []

    def drip(_):
        yield b"HTTP/1.1 200 OK\r\n" + start
        for _ in range(2000):
            time.sleep(0.01)
            yield b"a"
        outlasted.append(True)

    server.respond = drip
    with pytest.raises(Fault, match=r"did not end within 0\.4 seconds"):
        post(server.url, timeout=0.4)
    assert not outlasted


def test_a_redirect_is_not_followed(server):
    server.respond = lambda _: Response(307, "", {"Location": f"{server.url}/elsewhere"})
    assert (post(server.url).status, server.paths) == (307, ["/v1"])


def test_a_connection_is_used_again(server):
    with closing(Connections(server.url, timeout=5)) as connections:
        for _ in range(3):
            connections.send(server.url, BODY, {})
    assert (len(server.requests), server.connections) == (3, 1)


def test_a_reply_that_is_cut_short_is_no_reply(server):
    server.respond = lambda _: iter([b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}"])
    with pytest.raises(Fault, match="complete message body"):
        post(server.url)


@pytest.mark.parametrize("status", [100, 102, 103])
def test_an_interim_reply_is_passed_over(server, status):
    interim = b"HTTP/1.1 %d Wait\r\nLink: </a>\r\n\r\n" % status
    server.respond = lambda _: iter([interim, b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"])
    assert post(server.url)[::2] == (200, "{}")
