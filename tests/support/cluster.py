"""A real Kubernetes API server and etcd on loopback. There are no nodes and no controllers, so no pod ever runs."""

import json
import secrets
import socket
import ssl
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

from . import tools
from .processes import PATIENCE_SECONDS, wait_until

MERGE_PATCH = "application/merge-patch+json"
YAML = "application/yaml"
POLL_SECONDS = 0.1
# With thousands of CRDs, the lazy collector of the tests would let the API server grow past 20 GB.
MEMORY_LIMIT = {"GOMEMLIMIT": "16GiB"}
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


class ApiError(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(f"{status}: {text}")
        self.status, self.text = status, text


@dataclass(frozen=True)
class Call:
    """A request of a service account, as the audit log has it."""

    token_id: str
    verb: str
    resource: str
    name: str
    status: int

    @property
    def is_write(self) -> bool:
        return self.verb not in ("get", "list", "watch")


class Cluster:
    """A client of the server that keeps its files in `folder`. It is the administrator, unless it is given a token."""

    def __init__(self, folder: Path, token: str | None = None) -> None:
        self.folder = folder
        login = json.loads((folder / "login.json").read_text())
        self._port: int = login["port"]
        self.token: str = token or login["token"]
        self.url, self.roots = f"https://127.0.0.1:{self._port}", folder / "apiserver.crt"
        self._thread = threading.local()

    def request(self, method: str, path: str, body: object = None) -> Any:
        """A body of bytes is YAML."""
        content_type = MERGE_PATCH if method == "PATCH" else YAML if isinstance(body, bytes) else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        if not hasattr(self._thread, "connection"):
            trust = ssl.create_default_context(cafile=self.roots)
            self._thread.connection = HTTPSConnection("127.0.0.1", self._port, context=trust, timeout=PATIENCE_SECONDS)
        try:
            reply = self._send(method, path, body, headers)
        except (ConnectionError, ssl.SSLEOFError):  # The server closes idle connections.
            reply = self._send(method, path, body, headers)
        text = reply.read().decode()
        if reply.status >= 400:
            raise ApiError(reply.status, text)
        return json.loads(text)

    def _send(self, method: str, path: str, body: object, headers: dict[str, str]) -> Any:
        connection: HTTPSConnection = self._thread.connection
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body)
        try:
            connection.request(method, path, payload, headers)
            return connection.getresponse()
        except OSError:
            connection.close()
            raise

    def find(self, path: str) -> Any:
        """None if it is not there."""
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def kubectl(self, *arguments: str, given: str = "") -> str:
        argv = [str(_program("kubectl")), f"--cache-dir={self.folder / 'kubectl'}", *arguments]
        environment = tools.environment() | {"KUBECONFIG": str(self.folder / "kubeconfig")}
        result = subprocess.run(argv, input=given, env=environment, capture_output=True, text=True, check=False)
        assert result.returncode == 0, f"kubectl {' '.join(arguments)}: {result.stderr}"
        return result.stdout

    def write_kubeconfig(self, path: Path, namespace: str) -> None:
        server = {"server": self.url, "certificate-authority": str(self.roots)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
        }
        path.write_text(json.dumps(config))

    def as_account(self, namespace: str, name: str) -> "Cluster":
        """Each call gets a new token, which tells its requests apart in the audit log."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        grant = self.request("POST", path, {"spec": {"expirationSeconds": 24 * 3600}})
        return Cluster(self.folder, grant["status"]["token"])

    def own_calls(self) -> list[Call]:
        """What has been asked with this client's token, oldest first."""
        review = self.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
        token_id = _token_id(review["status"]["userInfo"])
        with (self.folder / "audit.log").open() as log:
            calls = [_call(json.loads(line)) for line in log if token_id in line and line.endswith("\n")]
        return [call for call in calls if call.resource != "selfsubjectreviews"]


def _token_id(user: Any) -> str:
    return str(user["extra"]["authentication.kubernetes.io/credential-id"][0])


def _call(entry: Any) -> Call:
    target = entry.get("objectRef", {})
    resource = "/".join(target[part] for part in ("resource", "subresource") if part in target)
    status = entry.get("responseStatus", {}).get("code", 0)
    return Call(_token_id(entry["user"]), entry["verb"], resource, target.get("name", ""), status)


@contextmanager
def serving(folder: Path) -> Iterator[Cluster]:
    """`folder` must be empty."""
    port, store_port, peer_port = free_ports(3)
    token, store = secrets.token_hex(), f"http://127.0.0.1:{store_port}"
    (folder / "login.json").write_text(json.dumps({"port": port, "token": token}))
    (folder / "tokens.csv").write_text(f'{token},admin,1,"system:masters"\n')
    (folder / "audit.json").write_text(json.dumps(AUDIT_POLICY))
    subprocess.run(["openssl", "genrsa", "-out", "accounts.key", "2048"], cwd=folder, capture_output=True, check=True)
    etcd = {
        "data-dir": "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": f"http://127.0.0.1:{peer_port}",
    }
    api_server = {
        "etcd-servers": store,
        "cert-dir": ".",
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": port,
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": "10.0.0.0/24",
        "service-account-key-file": "accounts.key",
        "service-account-signing-key-file": "accounts.key",
        "service-account-issuer": "https://localhost",
        "token-auth-file": "tokens.csv",
        "authorization-mode": "RBAC",
        "audit-policy-file": "audit.json",
        "audit-log-path": "-",
    }
    cluster = Cluster(folder)
    cluster.write_kubeconfig(folder / "kubeconfig", "default")
    with ExitStack() as cleanup:
        servers = [
            _start(cleanup, folder, "etcd", etcd, output="etcd.out"),
            _start(cleanup, folder, "kube-apiserver", api_server, output="audit.log"),
        ]

        def has_started() -> bool:
            assert all(server.poll() is None for server in servers), f"a server ended: see the logs in {folder}"
            try:
                return bool(cluster.find("/api/v1/namespaces/default/services/kubernetes"))
            except (OSError, ApiError):
                return False

        wait_until(has_started, "the API server starts", POLL_SECONDS)
        yield cluster


def _start(
    cleanup: ExitStack, folder: Path, name: str, flags: dict[str, Any], output: str
) -> "subprocess.Popen[bytes]":
    argv = [str(_program(name)), *(f"--{flag}={value}" for flag, value in flags.items())]
    with (folder / output).open("w") as stdout, (folder / f"{name}.log").open("w") as stderr:
        server = subprocess.Popen(
            argv, cwd=folder, env=tools.environment() | MEMORY_LIMIT, stdout=stdout, stderr=stderr
        )
    cleanup.enter_context(server)
    cleanup.callback(server.kill)
    return server


def _program(name: str) -> Path:
    return tools.folder() / "kubernetes" / "bin" / name


def free_ports(count: int) -> list[int]:
    with ExitStack() as listeners:
        sockets = [listeners.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in sockets]
