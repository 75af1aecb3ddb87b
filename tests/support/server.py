"""A System One server on loopback, whose behaviour each test sets."""

import json
import socket
import struct
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)


class HangUp(Exception):
    """Raise this from `respond` to close the connection with no reply."""


class Reset(HangUp):
    """As `HangUp`, with a TCP reset."""


def answered(probabilities, version="simulated-1"):
    """A reply to choice questions. Like Jev's, its keys are not in the order asked."""
    answers = {
        name: {
            "type": "choice",
            "choice": max(values, key=values.get),
            "probabilities": dict(reversed(values.items())),
            "confidence": 0.123,
        }
        for name, values in probabilities.items()
    }
    usage = {"input_tokens": 1000, "output_tokens": 2}
    return Response(body={"model": version, "answers": answers, "usage": usage})


def first_option(request):
    return answered(
        {
            name: {key: float(n == 0) for n, key in enumerate(question.get("criteria", "?"))}
            for name, question in request["questions"].items()
        }
    )


class Server(ThreadingHTTPServer):
    """`respond` returns a `Response`, or an iterator of bytes to send as they are."""

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.respond = first_option
        self.pages = {}
        self.requests, self.headers, self.paths = [], [], []
        self.connections = self.in_flight = self.most_in_flight = 0
        self.counting = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def take_count(self):
        """The number of requests since the last call."""
        count, self.requests = len(self.requests), []
        return count

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that give up are part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(self.server.pages.get(self.path, Response(404, "")))

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.counting:
            server.requests.append(request)
            server.headers.append(self.headers)
            server.paths.append(self.path)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        try:
            response = server.respond(request)
        except HangUp as fault:
            self.close_connection = True
            if isinstance(fault, Reset):
                no_linger = struct.pack("ii", 1, 0)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
                self.connection.close()
            return
        finally:
            with server.counting:
                server.in_flight -= 1
        self._send(response)

    def _send(self, response):
        if isinstance(response, Iterator):
            self.close_connection = True
            for piece in response:
                self.wfile.write(piece)
            return
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        for name, value in {"Content-Length": len(text.encode()), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
