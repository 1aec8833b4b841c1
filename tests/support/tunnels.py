"""An HTTP CONNECT and SOCKS5 proxy that leads to one port on loopback, whatever it is asked for."""

import base64
import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import parse_headers

USER, PASSWORD = "gatekeeper", "proxy-secret"


class Tunnel(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.target_port = self.server_address[1], target_port
        self.asked_for: list[str] = []


class _Handler(socketserver.StreamRequestHandler):
    server: Tunnel

    def handle(self) -> None:
        answer = self._socks() if self.rfile.read(1) == b"\x05" else self._http()
        if answer is None:
            return
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target, suppress(OSError):
            self.wfile.write(answer)
            peers = {target: self.connection, self.connection: target}
            while True:
                for ready in select.select(list(peers), [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    peers[ready].sendall(data)

    def _http(self) -> bytes | None:
        self.server.asked_for.append(self.rfile.readline().split()[1].decode())
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if parse_headers(self.rfile)["Proxy-Authorization"] == f"Basic {login}":
            return b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
        self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
        return None

    def _socks(self) -> bytes | None:
        self._counted()
        self.wfile.write(b"\x05\x02")
        self.rfile.read(1)
        is_known = (self._counted().decode(), self._counted().decode()) == (USER, PASSWORD)
        self.wfile.write(b"\x01\x00" if is_known else b"\x01\x01")
        if not is_known:
            return None
        match self.rfile.read(4)[3]:
            case 1:
                host = socket.inet_ntop(socket.AF_INET, self.rfile.read(4))
            case 4:
                host = f"[{socket.inet_ntop(socket.AF_INET6, self.rfile.read(16))}]"
            case _:
                host = self._counted().decode()
        self.server.asked_for.append(f"{host}:{int.from_bytes(self.rfile.read(2))}")
        return b"\x05\x00\x00\x01" + bytes(6)

    def _counted(self) -> bytes:
        return self.rfile.read(self.rfile.read(1)[0])


@contextmanager
def serving(target_port: int) -> Iterator[Tunnel]:
    with Tunnel(target_port) as tunnel:
        threading.Thread(target=tunnel.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield tunnel
        finally:
            tunnel.shutdown()
