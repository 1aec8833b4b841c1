"""A fresh state in a namespace of its own."""

import uuid

import pytest

from backends.relay import Relay, Relayed, Step
from backends.stores import Store
from mocks.server import Reply, Request
from support.cluster import Cluster
from support.project import Project


def _step_of(request: Request) -> Step | None:
    if "/leases" in request.path:
        return None if request.method == "GET" else Step.LOCK if request.json["spec"]["holderIdentity"] else Step.UNLOCK
    if "/secrets" not in request.path or "labelSelector" in request.query:
        return None
    return Step.READ if request.method == "GET" else Step.WRITE


def refusal(status: int, reason: str) -> Reply:
    return Reply(status, {"kind": "Status", "metadata": {}, "reason": reason, "message": reason, "code": status})


@pytest.fixture
def kubernetes(cluster: Cluster) -> Store:
    namespace = f"team-{uuid.uuid4().hex}"
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    login = {"config_path": str(cluster.folder / "kubeconfig")}
    return Store("kubernetes", {"secret_suffix": "app", "namespace": namespace, "labels": {"team": "a"}} | login)


@pytest.fixture
def relayed_kubernetes(project: Project, cluster: Cluster, kubernetes: Store) -> Relayed:
    relay = project.start_server(Relay(cluster.url, trust=cluster.roots))
    store = kubernetes.having(host=relay.url)
    return Relayed(store, relay, _step_of, refusal(429, "TooManyRequests"), refusal(403, "Forbidden"))
