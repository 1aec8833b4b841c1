"""A fresh state in Consul."""

import uuid
from collections.abc import Iterator

import pytest

from backends.relay import Relay, Relayed, Step
from backends.stores import Store
from mocks.server import Reply, Request
from support.consul import Agent, serving
from support.project import Project


class _PatientRelay(Relay):
    """Sessions last an hour, so that the lock of a killed run is still there on a slow machine."""

    def _dispatch(self, request: Request) -> Reply:
        if request.path == "/v1/session/create":
            request.body = request.body.replace(b'"15s"', b'"1h"')
        return super()._dispatch(request)


def _step_of(request: Request) -> Step | None:
    if request.path == "/v1/txn":
        return Step.WRITE if b'"cas"' in request.body else Step.LOCK if b'"lock"' in request.body else Step.UNLOCK
    if request.path.startswith("/v1/session/"):
        return {"create": Step.LOCK, "destroy": Step.UNLOCK}.get(request.path.split("/")[3])
    if "/.lock" in request.path or "keys" in request.query:
        return None
    return Step.READ if request.method == "GET" else Step.WRITE


@pytest.fixture(scope="session")
def consul_agent() -> Iterator[Agent]:
    with serving() as agent:
        yield agent


@pytest.fixture
def relayed_consul(project: Project, consul_agent: Agent) -> Relayed:
    relay = project.start_server(_PatientRelay(consul_agent.url))
    arguments = {"address": relay.host, "path": f"{uuid.uuid4().hex}/a b&é"}
    store = Store("consul", arguments, {"CONSUL_HTTP_TOKEN": consul_agent.token})
    return Relayed(store, relay, _step_of, Reply(429, b"rate limit exceeded"), Reply(403, b"Permission denied"))


@pytest.fixture
def consul(relayed_consul: Relayed) -> Store:
    return relayed_consul.store
