"""A Vault server of the tests' own, in development mode on loopback."""

import json
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection

from . import tools
from .processes import wait_until

ROOT_TOKEN = "the-root-token"


@dataclass(frozen=True)
class Server:
    port: int

    def send(self, method: str, path: str, body: bytes, headers: Mapping[str, str]) -> tuple[int, bytes]:
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, dict(headers))
            response = connection.getresponse()
            return response.status, response.read()

    def write(self, path: str, **fields: object) -> None:
        status, answer = self.send("PUT", f"/v1/{path}", json.dumps(fields).encode(), {"X-Vault-Token": ROOT_TOKEN})
        assert status in (200, 204), answer

    def is_ready(self) -> bool:
        """The root token is made after the server is unsealed."""
        with suppress(OSError):
            return self.send("GET", "/v1/sys/mounts", b"", {"X-Vault-Token": ROOT_TOKEN})[0] == 200
        return False


@contextmanager
def serving() -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Server(listener.getsockname()[1])
    flags = [f"-dev-listen-address=127.0.0.1:{server.port}", f"-dev-root-token-id={ROOT_TOKEN}", "-dev-no-store-token"]
    argv = [str(tools.folder() / "vault/bin/vault"), "server", "-dev", *flags]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(argv, env={"HOME": home}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or server.is_ready(), "Vault starts", pause_seconds=0.1)
            assert process.poll() is None, "Vault did not start"
            yield server
        finally:
            process.kill()
