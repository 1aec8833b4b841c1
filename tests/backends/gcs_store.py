"""A state in the bucket of a mock Google."""

import pytest

from backends.relay import Relay, Relayed, Step
from backends.stores import Store
from mocks.google.cloud import Google
from mocks.google.server import refusal
from mocks.server import Request
from support.project import Project

STATE, LOCK = "team/a b/default.tfstate", "team/a b/default.tflock"


def without_login(google: Google) -> Store:
    """At Google's own address, which the mock answers for as a proxy."""
    return Store("gcs", {"bucket": google.storage.bucket, "prefix": "team/a b"}, google.environment())


def step_of(request: Request) -> Step | None:
    if request.method == "POST":
        return Step.LOCK if request.query["name"].endswith(".tflock") else Step.WRITE
    if request.path.endswith(".tflock"):
        return Step.UNLOCK if request.method == "DELETE" else None
    return Step.READ if request.query.get("alt") == "media" else None


@pytest.fixture
def gcs(google: Google) -> Store:
    return without_login(google).having(access_token="given-token", storage_custom_endpoint=f"{google.url}/storage/v1/")


@pytest.fixture
def relayed_gcs(project: Project, google: Google, gcs: Store) -> Relayed:
    relay = project.start_server(Relay(google.url))
    store = gcs.having(storage_custom_endpoint=f"{relay.url}/storage/v1/")
    return Relayed(store, relay, step_of, refusal(429, "The rate limit is exceeded."), refusal(403, "Denied."))
