"""A fresh container on Azurite, which the engines reach at its usual address through a proxy."""

import uuid
from collections.abc import Iterator

import pytest

from backends.azure_cloud import Azure, site_certificate, storage_error
from backends.relay import Relayed, Step
from backends.stores import Store
from mocks.server import Request
from support.azurite import ACCOUNT, KEY, Azurite, serving
from support.certificates import Certificate
from support.project import Project


@pytest.fixture(scope="session")
def azurite() -> Iterator[Azurite]:
    with serving() as server:
        yield server


@pytest.fixture(scope="session")
def azure_certificate(tmp_path_factory: pytest.TempPathFactory) -> Certificate:
    return site_certificate(tmp_path_factory.mktemp("azure"))


@pytest.fixture
def azure(project: Project, azurite: Azurite, azure_certificate: Certificate) -> Azure:
    return project.start_server(Azure(azurite.host, azure_certificate))


@pytest.fixture
def azurerm(azurite: Azurite, azure: Azure) -> Store:
    container = f"team-{uuid.uuid4().hex}"
    azurite.send("PUT", f"{container}?restype=container")
    place = {"storage_account_name": ACCOUNT, "container_name": container, "key": "team/a b&é+%41.tfstate"}
    return Store("azurerm", place | {"access_key": KEY, "use_cli": False}, azure.environment)


def step_of(request: Request) -> Step | None:
    if "comp" in request.query:
        return {"acquire": Step.LOCK, "release": Step.UNLOCK}.get(request.headers.get("x-ms-lease-action", ""))
    return Step.READ if request.method == "GET" else Step.WRITE if request.body else None


@pytest.fixture
def relayed_azurerm(azure: Azure, azurerm: Store) -> Relayed:
    denied = storage_error(403, "AuthorizationPermissionMismatch")
    return Relayed(azurerm, azure, step_of, storage_error(503, "ServerBusy"), denied)
