"""A front for a `StateServer`, which may speak TLS, act as a proxy, and answer in the server's place."""

import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from backends.stores import StateServer, Store
from support.certificates import Certificate


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: list[tuple[str, str]]
    body: bytes

    def header(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name.lower()]


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    has_length: bool = True


def server_context(certificate: Certificate, version: ssl.TLSVersion = ssl.TLSVersion.TLSv1_3) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = context.maximum_version = version
    # It is for the clients to refuse what is weak.
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    chain = certificate.path.with_name("chain.pem")
    chain.write_text(certificate.chain)
    context.load_cert_chain(chain, certificate.key)
    return context


class Front(ThreadingHTTPServer):
    """As a proxy it connects to nothing: it answers for every host itself."""

    def __init__(self, states: StateServer) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.states = states
        self.host = f"127.0.0.1:{self.server_port}"
        self.tls: ssl.SSLContext | None = None
        self.requests: list[Request] = []
        self.answer: Callable[[Request], Response] = self.forward

    def store(self, origin: str = "") -> Store:
        url = f"{origin or f'http://{self.host}'}/state"
        return Store("http", dict.fromkeys(["address", "lock_address", "unlock_address"], url) | {"retry_wait_min": 0})

    def forward(self, request: Request) -> Response:
        with self.states.guard:
            return Response(*self.states.answer(request.method, parse_qs(urlsplit(request.target).query), request.body))


class _Connection(BaseHTTPRequestHandler):
    server: Front

    def handle(self) -> None:
        # Clients hang up on the certificates that they refuse.
        with suppress(OSError):
            if self.connection.recv(1, socket.MSG_PEEK) == b"\x05":
                self.greet_as_socks()
            if self.connection.recv(1, socket.MSG_PEEK) == b"\x16":
                self.start_tls()
            super().handle()

    def finish(self) -> None:
        super().finish()
        self.request.close()

    def greet_as_socks(self) -> None:
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        name = self.rfile.read(self.rfile.read(5)[4] + 2)[:-2]
        self.server.requests.append(Request("SOCKS", name.decode(), [], b""))
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))

    def start_tls(self) -> None:
        assert self.server.tls
        self.request = self.server.tls.wrap_socket(self.connection, server_side=True)
        self.setup()

    def note(self) -> Request:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers.items(), body)
        self.server.requests.append(request)
        return request

    def do_CONNECT(self) -> None:
        self.note()
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.start_tls()
        self.handle_one_request()

    def respond(self) -> None:
        response = self.server.answer(self.note())
        self.send_response(response.status)
        length = {"Content-Length": str(len(response.body))} if response.has_length else {}
        for name, value in (response.headers | length).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_LOCK = do_UNLOCK = respond

    def log_message(self, format: str, *args: object) -> None:
        pass
