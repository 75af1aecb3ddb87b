"""Certificates, proxies and connections, against servers on loopback."""

import base64
import socket
import ssl
import threading
from contextlib import closing, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
import trustme

from pytest_decisiongate.backends.connection import Connections, NoReply
from pytest_decisiongate.core.errors import Outage

from support.server import Server

BODY = b'{"state": "Hi", "questions": {}}'


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def post(url):
    with closing(Connections(f"{url}/v1", most=1, timeout=5)) as connections:
        return connections.post(BODY, {"Authorization": "Bearer key"})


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
    with pytest.raises(NoReply, match="certificate verify failed"):
        post(server.url)
    assert not server.requests
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    assert post(server.url).status == 200


def test_a_certificate_must_name_the_server(secure, monkeypatch):
    server, authority = secure("another.test")
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    with pytest.raises(NoReply, match="mismatch"):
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


@pytest.mark.parametrize("address", ["socks5://ann:secret@127.0.0.1:9", "http://ann:secret@["])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(server, monkeypatch, address):
    monkeypatch.setenv("HTTP_PROXY", address)
    with pytest.raises(Outage, match="list the server in NO_PROXY") as error:
        post(server.url)
    assert "secret" not in str(error.value)


def test_a_connection_is_used_again(server):
    with closing(Connections(server.url, most=4, timeout=5)) as connections:
        for _ in range(3):
            connections.post(BODY, {})
    assert (len(server.requests), server.connections) == (3, 1)


def test_a_reply_that_is_cut_short_is_no_reply(server):
    server.respond = lambda _: iter([b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}"])
    with pytest.raises(NoReply, match="IncompleteRead"):
        post(server.url)


@pytest.mark.parametrize("status", [100, 102, 103])
def test_an_interim_reply_is_passed_over(server, status):
    interim = b"HTTP/1.1 %d Wait\r\nLink: </a>\r\n\r\n" % status
    server.respond = lambda _: iter([interim, b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"])
    assert post(server.url)[::2] == (200, "{}")
