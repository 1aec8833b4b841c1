"""A Consul agent of the tests' own, on loopback. Its ACLs deny whatever a token does not allow."""

import json
import subprocess
import tempfile
import urllib.request
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

from . import tools
from .certificates import AUTHORITY, Certificate, Maker
from .cluster import free_ports
from .processes import wait_until

SERVER_NAME = "server.dc1.consul"


@dataclass(frozen=True)
class Agent:
    url: str
    token: str  # It may do anything.
    socket: Path
    tls_host: str  # It asks for a certificate, and has only `SERVER_NAME` in its own.
    root: Certificate
    client: Certificate

    def call(self, method: str, path: str, body: object = None) -> Any:
        """None if it is not there."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/v1/{path}", data, {"X-Consul-Token": self.token}, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return response.read() if path.endswith("?raw") else json.load(response)
        except HTTPError as error:
            if error.code != 404:
                raise
            return None

    def value(self, key: str) -> Any:
        return self.call("GET", f"kv/{quote(key)}?raw")

    def keys(self, prefix: str) -> list[str]:
        return list(self.call("GET", f"kv/{quote(prefix)}?keys") or [])

    def token_with(self, rules: str) -> str:
        policy = self.call("PUT", "acl/policy", {"Name": uuid.uuid4().hex, "Rules": rules})
        return str(self.call("PUT", "acl/token", {"Policies": [{"ID": policy["ID"]}]})["SecretID"])


@contextmanager
def serving() -> Iterator[Agent]:
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="settle-consul-") as scratch:
        folder, token, make = Path(scratch), str(uuid.uuid4()), Maker(Path(scratch))
        http, https, server, serf = free_ports(4)
        root = make(AUTHORITY)
        own, client = make(f"subjectAltName=DNS:{SERVER_NAME}", by=root), make("extendedKeyUsage=clientAuth", by=root)
        agent = Agent(f"http://127.0.0.1:{http}", token, folder / "socket", f"127.0.0.1:{https}", root, client)
        files = {"ca_file": str(root.path), "cert_file": str(own.path), "key_file": str(own.key)}
        settings = {
            "node_name": "test",
            "bind_addr": "127.0.0.1",
            "client_addr": "127.0.0.1",
            "addresses": {"http": f"127.0.0.1 unix://{agent.socket}"},
            "ports": {"http": http, "https": https, "server": server, "serf_lan": serf}
            | dict.fromkeys(["dns", "grpc", "serf_wan"], -1),
            "disable_update_check": True,
            "connect": {"enabled": False},
            "log_level": "error",
            "verify_incoming_https": True,
            "acl": {"enabled": True, "default_policy": "deny", "tokens": {"master": token, "agent": token}},
        }
        (folder / "settings.json").write_text(json.dumps(settings | files))
        argv = [str(tools.folder() / "consul/bin/consul"), "agent", "-dev", "-config-file=settings.json"]
        with subprocess.Popen(argv, cwd=folder, env=tools.environment()) as process:

            def has_started() -> bool:
                assert process.poll() is None, "Consul did not start"
                with suppress(OSError):
                    # A session needs the node's health check.
                    return bool(agent.call("GET", "health/node/test"))
                return False

            try:
                wait_until(has_started, "Consul starts", 0.05)
                yield agent
            finally:
                process.kill()
