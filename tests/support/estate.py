"""One provider's operator in a cluster: its CRDs and RBAC as shipped, its processes, and their objects."""

import json
import re
import signal
import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .cluster import POLL_SECONDS, ApiError, Call, Cluster
from .managed import Managed, secret_data
from .processes import Running, is_running, wait_until
from .project import Project
from .result import Result

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Installation:
    """What `settle operator crds` and `manifests` have put into a cluster."""

    types: tuple[str, ...]
    flags: list[str]
    api_versions: dict[str, str]  # By kind.
    collections: dict[str, str]  # Their paths, by kind.
    namespace: str
    account: str


def apply_printed(project: Project, cluster: Cluster, command: str, flags: list[str]) -> list[Any]:
    """Applies what `settle operator COMMAND` prints, and returns the objects."""
    printed = project.start("operator", command, *flags).finish()
    assert printed.code == 0, printed.stderr
    options = ["--server-side", "--force-conflicts", "--validate=false", "--output=json"]
    return list(json.loads(cluster.kubectl("apply", *options, "--filename=-", given=printed.stdout))["items"])


def install_account(project: Project, cluster: Cluster, flags: list[str]) -> Any:
    """Applies the manifests, and returns the metadata of their service account."""
    applied = apply_printed(project, cluster, "manifests", flags)
    (account,) = (item["metadata"] for item in applied if item["kind"] == "ServiceAccount")
    return account


def install(project: Project, cluster: Cluster, source: str, *types: str) -> Installation:
    flags = [f"-provider={source}", *(f"-type={name}" for name in types)]

    api_versions, collections = {}, {}
    for definition in apply_printed(project, cluster, "crds", flags):
        spec, names = definition["spec"], definition["spec"]["names"]
        api_versions[names["kind"]] = version = f"{spec['group']}/{spec['versions'][0]['name']}"
        collections[names["kind"]] = f"/apis/{version}/{names['plural']}"
    return grant(project, cluster, Installation(types, flags, api_versions, collections, "", ""))


def grant(project: Project, cluster: Cluster, kinds: Installation) -> Installation:
    """Applies the manifests, and fills in their namespace and account."""
    project.environment["KUBECONFIG"] = str(cluster.folder / "kubeconfig")
    account = install_account(project, cluster, kinds.flags)
    client = cluster.as_account(account["namespace"], account["name"])

    def is_served() -> bool:
        with suppress(ApiError):
            return all(client.find(path) for path in kinds.collections.values())
        return False

    wait_until(is_served, "the kinds are served to the operator's account", POLL_SECONDS)
    return replace(kinds, namespace=account["namespace"], account=account["name"])


class Operator:
    """One `settle operator run`."""

    def __init__(self, project: Project, process: Running, client: Cluster) -> None:
        self.process, self._project, self._client = process, project, client
        self.is_meant_to_run = True

    def page(self, path: str) -> str:
        self.process.wait_for_output("serving health and metrics")
        address = re.search(r'"address":"(127\.0\.0\.1:\d+)"', self.process.output)
        assert address, self.process.output
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{address[1]}{path}") as reply:
            return str(reply.read().decode())

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        series = re.findall(rf"^settle_operator_{name}(\{{.*\}})? (\S+)$", self.page("/metrics"), re.MULTILINE)
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for present, value in series if all(pair in present for pair in wanted))

    def wait_until_leading(self) -> "Operator":
        wait_until(lambda: self.metric("leader"), "the operator leads", POLL_SECONDS)
        return self

    def wait_for_passes(self, count: int = 3, **labels: str) -> None:
        """For tests of what does not happen."""
        target = self.metric("passes_total", **labels) + count
        wait_until(lambda: self.metric("passes_total", **labels) >= target, f"{count} more passes", POLL_SECONDS)

    def calls(self) -> list[Call]:
        return self._client.own_calls()

    def writes(self) -> list[Call]:
        """To the API server, apart from the renewals of the lease."""
        return [call for call in self.calls() if call.is_write and call.resource != "leases"]

    def wait_for_last_writes(self) -> int:
        """An event may follow the status that it belongs to. Returns how many writes there were."""
        earlier = -1
        for _ in range(30):  # An operator that never stops writing is the caller's to report.
            if (writes := len(self.writes())) == earlier:
                break
            earlier = writes
            time.sleep(1)
        return writes

    def kill(self) -> None:
        self.is_meant_to_run = False
        self.process.kill()

    def terminate(self) -> None:
        self.is_meant_to_run = False
        self.process.send(signal.SIGTERM)

    def finish(self, code: int = 0) -> Result:
        self.is_meant_to_run = False
        return self._project.finish(self.process, code)

    def stop(self) -> Result:
        self.terminate()
        return self.finish()


class Estate:
    """The test acts as the cluster's administrator. Operators have only what the shipped RBAC grants."""

    def __init__(self, project: Project, cluster: Cluster, installation: Installation) -> None:
        self.project, self.cluster, self.installation = project, cluster, installation
        self.operators: list[Operator] = []
        self.expected_refusals: set[tuple[str, str]] = set()  # The verbs and resources that RBAC may forbid.

    def start(self, *flags: str, interval: str = "300ms") -> Operator:
        client = self.cluster.as_account(self.installation.namespace, self.installation.account)
        kubeconfig = self.project.folder / f"kubeconfig-{len(self.operators)}"
        client.write_kubeconfig(kubeconfig, self.installation.namespace)
        self.project.environment["KUBECONFIG"] = str(kubeconfig)
        common = [*self.installation.flags, f"-interval={interval}", "-listen=127.0.0.1:0"]
        self.operators.append(Operator(self.project, self.project.start("operator", "run", *common, *flags), client))
        return self.operators[-1]

    def configure(self, arguments: Row | None, name: str = "default") -> Managed:
        """A ProviderConfig, with a Secret of the same name unless there are no arguments."""
        credentials: Row = {"source": "None"}
        if arguments is not None:
            credentials = {"source": "Secret", "secretRef": self.put_secret(name, credentials=json.dumps(arguments))}
        return self.submit("ProviderConfig", {"name": name}, {"credentials": credentials})

    def create(
        self,
        kind: str,
        name: str,
        for_provider: Row,
        annotations: Row | None = None,
        labels: Row | None = None,
        **spec: object,
    ) -> Managed:
        metadata = {"name": name, "annotations": annotations or {}, "labels": labels or {}}
        return self.submit(kind, metadata, {"forProvider": for_provider} | spec)

    def submit(self, kind: str, metadata: Row, spec: Row) -> Managed:
        names = {"apiVersion": self.installation.api_versions[kind], "kind": kind.rpartition("/")[2]}
        body = names | {"metadata": metadata, "spec": spec}
        stored = self.cluster.request("POST", f"{self.installation.collections[kind]}?fieldValidation=Strict", body)
        return self._managed(kind, stored)

    def get(self, kind: str, name: str) -> Managed:
        return self._managed(kind, self.cluster.request("GET", f"{self.installation.collections[kind]}/{name}"))

    def put_secret(self, name: str, namespace: str = "default", /, **data: str) -> dict[str, str]:
        """Returns a reference to its first key."""
        path, body = f"/api/v1/namespaces/{namespace}/secrets", {"metadata": {"name": name}, "stringData": data}
        if self.cluster.find(f"{path}/{name}"):
            self.cluster.request("PUT", f"{path}/{name}", body)
        else:
            self.cluster.request("POST", path, body)
        return {"name": name, "namespace": namespace, "key": next(iter(data))}

    def secret(self, name: str, namespace: str = "default") -> dict[str, str]:
        return secret_data(self.cluster.find(f"/api/v1/namespaces/{namespace}/secrets/{name}") or {})

    def state_path(self, managed: Managed) -> str:
        return f"/api/v1/namespaces/{self.installation.namespace}/secrets/settle-{managed.uid}"

    def leases(self) -> list[Any]:
        return list(self.cluster.request("GET", self.leases_path)["items"])

    @property
    def leases_path(self) -> str:
        return f"/apis/coordination.k8s.io/v1/namespaces/{self.installation.namespace}/leases"

    def check_operators(self) -> None:
        for operator in self.operators:
            assert not operator.is_meant_to_run or is_running(operator.process.pid), "the operator has ended"

    def close(self) -> None:
        """Ends the operators, and fails if one panicked or asked for more than its RBAC grants."""
        for operator in self.operators:
            operator.kill()
            print(operator.process.output[-20_000:])  # pytest shows this when a test fails.
        self.clear()
        assert not any("panicked at" in operator.process.output for operator in self.operators)
        refused = {(call.verb, call.resource) for it in self.operators for call in it.calls() if call.status == 403}
        assert refused <= self.expected_refusals, f"the shipped RBAC forbids {refused}"

    def clear(self) -> None:
        """No garbage collector runs here, so Secrets are deleted too."""
        for collection in self.installation.collections.values():
            self.cluster.request("DELETE", collection)
            for item in self.cluster.request("GET", collection)["items"]:
                self.cluster.request(
                    "PATCH", f"{collection}/{item['metadata']['name']}", {"metadata": {"finalizers": []}}
                )
        tenants = {kind.partition("/")[0] for kind in self.installation.collections if "/" in kind}
        for namespace in ("default", self.installation.namespace, *tenants):
            self.cluster.request("DELETE", f"/api/v1/namespaces/{namespace}/secrets")
        self.cluster.request("DELETE", self.leases_path)

    def _managed(self, kind: str, stored: Any) -> Managed:
        path = f"{self.installation.collections[kind]}/{stored['metadata']['name']}"
        return Managed(self.cluster, path, stored["metadata"]["uid"], self.check_operators)
