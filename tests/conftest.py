"""The fixtures of the end-to-end tests."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from mocks.github import GitHub
from mocks.google.cloud import Google, Lasting
from mocks.moto_front import MotoFront
from mocks.rest import Rest
from mocks.toy.cloud import Cloud
from support import gcs_emulator, moto
from support.cluster import Cluster, serving
from support.project import Project
from support.toy import install as install_toy


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Servers that last to the end of the run are busy even when idle, so the tests that start them come last."""
    items.sort(key=lambda item: item.nodeid.startswith(("tests/backends/", "tests/operator/")))


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Each run starts with no cached checksums or schemas, and its workers share those that it makes."""
    base = tmp_path_factory.getbasetemp()
    os.environ["XDG_CACHE_HOME"] = str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """One API server for each worker."""
    with serving(tmp_path_factory.mktemp("cluster")) as server:
        yield server


@pytest.fixture
def project(tmp_path: Path) -> Iterator[Project]:
    with ExitStack() as cleanup:
        yield Project(tmp_path, cleanup)


@pytest.fixture
def github(project: Project) -> GitHub:
    return project.serve(GitHub())


@pytest.fixture
def rest(project: Project) -> Rest:
    return project.serve(Rest())


@pytest.fixture
def aws(project: Project) -> Iterator[MotoFront]:
    with moto.serving() as url:
        yield project.serve(MotoFront(url))


@pytest.fixture(scope="session")
def lasting_google(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lasting]:
    with gcs_emulator.serving() as emulator:
        yield Lasting.make(emulator, tmp_path_factory.mktemp("google"))


@pytest.fixture
def google(project: Project, lasting_google: Lasting) -> Google:
    mock = project.start_server(Google(lasting_google))
    project.environment |= mock.environment()
    return mock


@pytest.fixture
def toy(project: Project) -> Cloud:
    return install_toy(project)
