"""A relay for PostgreSQL without TLS. Each query is a request, whose `path` is its text."""

import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BufferedIOBase

from backends.relay import HANG_UP, Step
from mocks.server import Mock, Reply, Request

READY, LOGIN, SYNC, QUERY, PARSE, GOODBYE = b"Z", b"R", b"S", b"Q", b"P", b"X"
NEGATIVE_KEY = b"\0\0\0\x08\xff"


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + (len(body) + 4).to_bytes(4) + body


def _error(severity: str, code: str, text: str) -> bytes:
    return _message(b"E", f"S{severity}\0V{severity}\0C{code}\0M{text}\0\0".encode())


DENIED = Reply(403, _error("ERROR", "42501", "permission denied") + _message(READY, b"I"))
# As from a pooler that finds no server for the query, and then hangs up.
THROTTLED = Reply(503, _error("FATAL", "53300", "sorry, too many clients already"))


def step_of(request: Request) -> Step | None:
    if "advisory" in request.path:
        # The lock for new rows has a negative key. It is given back on the way to a row's own.
        return Step.UNLOCK if "unlock" in request.path and NEGATIVE_KEY not in request.body else Step.LOCK
    return Step.READ if request.path.startswith("SELECT data") else Step.WRITE if "INSERT" in request.path else None


@dataclass
class _Peer:
    socket: socket.socket
    incoming: BufferedIOBase

    def next_message(self) -> bytes:
        head = self.incoming.read(5)
        if len(head) < 5 or head.startswith(GOODBYE):
            raise ConnectionResetError
        return head + self.incoming.read(int.from_bytes(head[1:]) - 4)

    def ask(self, question: bytes) -> bytes:
        """What the server says until it is the client's turn again."""
        self.socket.sendall(question)
        answer = b""
        while True:
            answer += (message := self.next_message())
            # 0 and 12 end a login, and the other codes ask for more.
            if message.startswith(READY) or (message.startswith(LOGIN) and message[8] not in (0, 12)):
                return answer


@dataclass
class _Query(Request):
    server: _Peer | None = None


class PgRelay(Mock):
    def __init__(self, upstream_port: int) -> None:
        super().__init__()
        self.host, self.upstream_port = "", upstream_port

    def _dispatch(self, request: Request) -> Reply:
        assert isinstance(request, _Query) and request.server
        return Reply(200, request.server.ask(request.body))

    @contextmanager
    def serving(self, tls: ssl.SSLContext | None = None) -> Iterator[str]:
        assert not tls
        with _Server(("127.0.0.1", 0), _Connection) as server:
            server.relay, self.host = self, f"127.0.0.1:{server.server_address[1]}"
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield self.host
            finally:
                server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    relay: PgRelay


class _Connection(socketserver.StreamRequestHandler):
    server: _Server

    def handle(self) -> None:
        address = ("127.0.0.1", self.server.relay.upstream_port)
        with socket.create_connection(address) as upstream, upstream.makefile("rb") as incoming, suppress(OSError):
            self.converse(_Peer(self.connection, self.rfile), _Peer(upstream, incoming))
            # The server ends its side once the session's locks are gone. Only then does the client find out.
            upstream.shutdown(socket.SHUT_WR)
            incoming.read()

    def converse(self, client: _Peer, server: _Peer) -> None:
        length = self.rfile.read(4)
        self.wfile.write(answer := server.ask(length + self.rfile.read(int.from_bytes(length) - 4)))
        while not answer.endswith(_message(READY, b"I")):
            self.wfile.write(answer := server.ask(client.next_message()))
        while True:
            messages = [client.next_message()]
            while not messages[-1].startswith((SYNC, QUERY)):
                messages.append(client.next_message())
            texts = (it[5:].strip(b"\0").partition(b"\0")[0] for it in messages if it.startswith((PARSE, QUERY)))
            query = _Query("SQL", next(texts, b"").decode(), {}, {}, b"".join(messages), server=server)
            reply = self.server.relay.answer(query)
            self.wfile.write(reply.payload)
            if reply in (HANG_UP, THROTTLED):
                return
