"""The APIs behind the workloads. Each listens on loopback, and yields the variables that point a provider at it."""

import json
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import BaseRequestHandler, TCPServer

from .results import BenchmarkError

LATENCY_SECONDS = 0.2


class Store(ThreadingHTTPServer):
    request_queue_size = 256
    objects: dict[str, bytes]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Store

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.objects[f"{self.path}/{json.loads(body)['id']}"] = body
        self.answer(body)

    def do_GET(self) -> None:
        self.answer(self.server.objects.get(self.path))

    def answer(self, body: bytes | None) -> None:
        time.sleep(LATENCY_SECONDS)
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_: object) -> None:
        pass


class Tripwire(TCPServer):
    was_called = False

    def finish_request(self, *_: object) -> None:
        self.was_called = True


@contextmanager
def slow_api() -> Iterator[dict[str, str]]:
    with Store(("127.0.0.1", 0), Handler) as store:
        store.objects = {}
        threading.Thread(target=store.serve_forever, daemon=True).start()
        try:
            yield {"TF_VAR_api": f"http://127.0.0.1:{store.server_port}"}
        finally:
            store.shutdown()


@contextmanager
def moto(program: Path, environment: dict[str, str], record: Path | None = None) -> Iterator[dict[str, str]]:
    """It appends each request to `record`, as a line of JSON."""
    recording = {"MOTO_ENABLE_RECORDING": "true", "MOTO_RECORDER_FILEPATH": str(record)} if record else {}
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        [program, "-H", "127.0.0.1", "-p", str(port)],
        env=environment | recording | {"MOTO_IAM_LOAD_MANAGED_POLICIES": "true"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        deadline = time.monotonic() + 60
        while not is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise BenchmarkError(f"moto did not start: run {program} to see why")
            time.sleep(0.1)
        yield aws_at(port)
    finally:
        server.kill()
        server.wait()


@contextmanager
def unused_aws() -> Iterator[dict[str, str]]:
    """For a mocked provider: any call is hung up on, and is an error."""
    with Tripwire(("127.0.0.1", 0), BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield aws_at(server.server_address[1]) | {"AWS_MAX_ATTEMPTS": "1"}
        finally:
            server.shutdown()
    if server.was_called:
        raise BenchmarkError("a provider that should be mocked called the AWS endpoint")


def aws_at(port: int) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "eu-west-1",
    }


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
