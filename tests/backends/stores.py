"""The servers that keep states, each with the `backend` block that points at it."""

import json
import re
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from support import moto
from support.project import Project

# Each has a fixture of its name, and one called `relayed_NAME`.
REMOTE = [
    "consul",
    "kubernetes",
    "s3",
    "dynamodb",
    "gcs",
    "pg",
    "http",
    "azurerm",
]
ENCRYPTION = """
    terraform {
      encryption {
        key_provider "pbkdf2" "main" { passphrase = "long enough to be accepted" }
        method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
        state { method = method.aes_gcm.main }
      }
    }
"""


@dataclass(frozen=True)
class Store:
    kind: str
    arguments: dict[str, Any]
    environment: dict[str, str] = field(default_factory=dict)

    def having(self, **arguments: Any) -> "Store":
        return replace(self, arguments=self.arguments | arguments)

    def declare(self, project: Project) -> None:
        lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in self.arguments.items())
        project.write("backend.tf", f'terraform {{\nbackend "{self.kind}" {{\n{lines}}}\n}}\n')
        project.environment |= self.environment


def lock_id(message: str) -> str:
    found = re.search(r"force-unlock\s+([\w-]+)", message)
    assert found, message
    return found[1]


@dataclass(frozen=True)
class Moto:
    url: str

    def send(self, method: str, path: str, body: bytes | None = None, service: str = "s3", **headers: str) -> Any:
        # moto finds the service in the signature's scope, and does not check the rest.
        scope = f"AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request, Signature=0"
        headers = {name.replace("_", "-"): value for name, value in headers.items()} | {"Authorization": scope}
        return urllib.request.urlopen(urllib.request.Request(self.url + path, body, headers, method=method))

    def store(self, name: str) -> Store:
        """A new bucket, and a table of the same name."""
        self.send("PUT", f"/{name}")
        table = {
            "TableName": name,
            "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
            "AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}],
            "BillingMode": "PAY_PER_REQUEST",
        }
        target, form = "DynamoDB_20120810.CreateTable", "application/x-amz-json-1.0"
        self.send("POST", "/", json.dumps(table).encode(), "dynamodb", X_Amz_Target=target, Content_Type=form)
        endpoints = dict.fromkeys(["s3", "dynamodb", "sts", "iam"], self.url)
        login = {"access_key": "test", "secret_key": "test", "region": "us-east-1"}
        return Store(
            "s3", {"bucket": name, "key": "team/a b.tfstate", "use_path_style": True, "endpoints": endpoints} | login
        )


@contextmanager
def serving_moto() -> Iterator[Moto]:
    with moto.serving() as url:
        yield Moto(url)


class StateServer(ThreadingHTTPServer):
    """The protocol of the `http` backend, for one state."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.state, self.lock = b"", b""
        self.writes, self.uploaded_bytes = 0, 0
        self.failures = 0  # How many of the next writes fail.
        self.guard = threading.Lock()

    @property
    def store(self) -> Store:
        url = f"http://127.0.0.1:{self.server_port}/state"
        addresses = dict.fromkeys(["address", "lock_address", "unlock_address"], url)
        return Store("http", addresses | {"retry_wait_min": 0, "headers": {"X-Team": 'a "b"'}})

    def answer(self, method: str, query: dict[str, list[str]], body: bytes) -> tuple[int, bytes]:
        held_id = json.loads(self.lock)["ID"] if self.lock else None
        if method == "GET":
            return (200 if self.state else 404), self.state
        if method == "POST":
            if self.failures:
                self.failures -= 1
                return 503, b"out of order"
            if query.get("ID", [None]) != [held_id]:
                return 409, self.lock
            self.state, self.writes = body, self.writes + 1
            self.uploaded_bytes += len(body)
        elif self.lock and (method == "LOCK" or json.loads(body)["ID"] != held_id):
            return 423, self.lock
        else:
            self.lock = body if method == "LOCK" else b""
        return 200, b""


class _Connection(BaseHTTPRequestHandler):
    server: StateServer

    def respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.guard:
            status, payload = self.server.answer(self.command, parse_qs(urlsplit(self.path).query), body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_LOCK = do_UNLOCK = respond

    def log_message(self, format: str, *args: object) -> None:
        pass
